//! Turns the lines of one sketch into operations, with those that the lines only imply.
//!
//! A route from a tile implies a `CONSTANT`, and one that nothing reads a `NOT`. An operand that is
//! defined further down implies a `reserve` and a `ctrl_mov`. Ids count from 1, in the order made.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::routes::{Network, Position};
use super::syntax::{Rule, Token, error, numbers, part, span_of};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::kernel::{
    FoldedLiteral, OpId, Operation, Placement, ResultGroup, Role, Step, Use, Value,
};
use crate::model::literal::Literal;
use crate::read::mlir::typing;

const LAST_RESULT: i64 = 63;

pub struct Built {
    pub operations: Vec<Operation>,
    /// What the first back edge needs or, without one, enough for iterations not to overlap.
    pub implied_ii: Cycle,
}

#[derive(Clone, Copy)]
enum Named {
    /// With where it writes its results.
    Operation(OpId, Position),
    /// With where it arrives.
    Route(OpId, Position),
}

/// An operand that comes from the iteration before.
struct BackEdge<'a> {
    route: Token<'a>,
    reserve: Use,
    read_at: Cycle,
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    network: Network<'a>,
    operations: Vec<Operation>,
    names: FxHashMap<&'a str, Named>,
    /// The names that some route or operand starts with.
    used: FxHashSet<&'a str>,
    /// Those that have no `ctrl_mov` yet.
    back_edges: Vec<BackEdge<'a>>,
    loop_ii: Option<Cycle>,
    last_cycle: Cycle,
}

pub fn build<'a>(
    source: &'a Arc<Source>,
    network: Network<'a>,
    definitions: &[&Token<'a>],
) -> Result<Built, Diagnostic> {
    let tokens = definitions.iter().flat_map(|&it| it.clone().into_inner().flatten());
    let used = tokens.filter_map(|token| origin_name(&token)).collect();
    let (operations, names, back_edges, loop_ii, last_cycle) = Default::default();
    let mut builder =
        Builder { source, network, operations, names, used, back_edges, loop_ii, last_cycle };
    definitions.iter().try_for_each(|definition| builder.define(definition))?;
    for edge in std::mem::take(&mut builder.back_edges) {
        builder.close_loop(&edge.route, &edge)?;
    }
    let implied_ii = builder.loop_ii.unwrap_or(builder.last_cycle + 1).clamp(1, bounds::II);
    Ok(Built { operations: builder.operations, implied_ii })
}

/// The `%a` that a route starts with.
fn origin_name<'a>(route: &Token<'a>) -> Option<&'a str> {
    Some(part(&part(route, Rule::value)?, Rule::name)?.as_str())
}

fn use_of(op: OpId, token: &Token) -> Use {
    Use { span: span_of(token), value: Some(Value { op, result: 0 }) }
}

impl<'a> Builder<'a> {
    fn define(&mut self, definition: &Token<'a>) -> Result<(), Diagnostic> {
        let name = part(definition, Rule::name);
        let named = match (part(definition, Rule::operation), part(definition, Rule::route)) {
            (Some(operation), _) => self.operation(&operation)?,
            (None, route) => {
                let route = route.expect("a definition is an operation or a route");
                self.route_line(&route, name.as_ref().map(Token::as_str))?
            }
        };
        let Some(name) = name else { return Ok(()) };
        if self.names.insert(name.as_str(), named).is_some() {
            let message = format!("`{}` is defined twice", shortened(name.as_str()));
            return Err(error(self.source, &name, message).help("rename one of them"));
        }
        let (Named::Operation(id, _) | Named::Route(id, _)) = named;
        let (op, name) = (self.made(id), span_of(&name));
        op.results.push(ResultGroup { name, count: 1 });
        (op.span, op.extent) = (name.through(op.span), name.through(op.extent));
        Ok(())
    }

    fn route_line(&mut self, route: &Token<'a>, name: Option<&str>) -> Result<Named, Diagnostic> {
        let is_awaited = |edge: &BackEdge| name.is_some() && origin_name(&edge.route) == name;
        if let Some(awaited) = self.back_edges.iter().position(is_awaited) {
            let edge = self.back_edges.remove(awaited);
            self.refuse_steps(&edge.route)?;
            return self.close_loop(route, &edge);
        }
        let (mov, arrival) = self.data_move(route)?;
        if name.is_none_or(|name| !self.used.contains(name)) {
            let span = span_of(route);
            self.place("NOT", span, smallvec![use_of(mov, route)], Vec::new(), arrival, 1);
        }
        Ok(Named::Route(mov, arrival))
    }

    fn operation(&mut self, operation: &Token<'a>) -> Result<Named, Diagnostic> {
        let opcode = part(operation, Rule::opcode).expect("an operation starts with its opcode");
        if matches!(opcode.as_str(), "DATA_MOV" | "CTRL_MOV" | "RESERVE" | "YIELD") {
            let message = format!("`{}` is not placed on a tile", opcode.as_str());
            return Err(
                error(self.source, &opcode, message).help("write only the route: `%m = %a EAST`")
            );
        }
        let (mut operands, mut literals, mut arrival) = (SmallVec::new(), Vec::new(), None);
        let earlier_edges = self.back_edges.len();
        for token in operation.clone().into_inner() {
            match token.as_rule() {
                Rule::route => operands.push(self.operand(&token, &mut arrival)?),
                Rule::literal => {
                    let (position, span) = (operands.len() + literals.len(), span_of(&token));
                    literals.push(FoldedLiteral { position, literal: self.literal(&token)?, span });
                }
                // Type inference reads it from the operation's text, as it does in MLIR.
                Rule::type_name if !typing::is_scalar(token.as_str()) => {
                    let message = format!("there is no type `{}`", shortened(token.as_str()));
                    let help = "write one such as `i1`, `i32`, `i64`, `f32` or `ptr`";
                    return Err(error(self.source, &token, message).help(help));
                }
                _ => {}
            }
        }
        let (start, latency) = self.placement(operation, arrival)?;
        self.back_edges[earlier_edges..].iter_mut().for_each(|edge| edge.read_at = start.time);
        let id = self.place(opcode.as_str(), span_of(&opcode), operands, literals, start, latency);
        self.made(id).extent = span_of(operation);
        Ok(Named::Operation(id, Position { time: start.time + latency - 1, ..start }))
    }

    /// Its start and its latency. What `at` leaves out follows from the first `arrival`.
    fn placement(
        &self,
        operation: &Token,
        arrival: Option<Position>,
    ) -> Result<(Position, Cycle), Diagnostic> {
        let stated = |rule| part(&part(operation, Rule::placement)?, rule);
        let tile = stated(Rule::tile).map(|tile| self.network.tile(&tile)).transpose()?;
        let tile = tile.or(arrival.map(|at| at.tile)).ok_or_else(|| {
            let message = "no route from above says where this operation is";
            error(self.source, operation, message).help("add its tile: `at (0,0)` or `at (0,0)@2`")
        })?;
        let Some(cycles) = stated(Rule::cycles) else {
            return Ok((Position { tile, time: arrival.map_or(0, |at| at.time) }, 1));
        };
        let times = numbers(self.source, &cycles, 0..=bounds::NUMBER)?;
        let latency = times[times.len() - 1] - times[0] + 1;
        if !(1..=bounds::SKETCH_STAY).contains(&latency) {
            let message = format!("an operation takes from 1 to {} cycles", bounds::SKETCH_STAY);
            return Err(
                error(self.source, &cycles, message).help("write its first and last: `@2..4`")
            );
        }
        Ok((Position { tile, time: times[0] }, latency))
    }

    fn literal(&self, token: &Token) -> Result<Literal, Diagnostic> {
        Literal::parse(token.as_str()).ok_or_else(|| {
            error(self.source, token, format!("`{}` is no literal", shortened(token.as_str())))
                .help("write one such as `#7`, `#1.5`, `arg0` or `@table`")
        })
    }

    /// Keeps the first `arrival` of an operand of this iteration.
    fn operand(
        &mut self,
        route: &Token<'a>,
        arrival: &mut Option<Position>,
    ) -> Result<Use, Diagnostic> {
        let (mov, at) = match origin_name(route).map(|name| self.names.get(name).copied()) {
            Some(Some(Named::Route(mov, at))) => self.refuse_steps(route).map(|()| (mov, at))?,
            Some(None) => {
                let id = self.add("RESERVE", span_of(route), SmallVec::new(), Role::Reserve);
                let reserve = use_of(id, route);
                self.back_edges.push(BackEdge { route: route.clone(), reserve, read_at: 0 });
                return Ok(reserve);
            }
            _ => self.data_move(route)?,
        };
        arrival.get_or_insert(at);
        Ok(use_of(mov, route))
    }

    /// For an operand that names a route.
    fn refuse_steps(&self, route: &Token) -> Result<(), Diagnostic> {
        part(route, Rule::step).map_or(Ok(()), |step| {
            let message = "this step follows the name of a route, which is complete";
            Err(error(self.source, &step, message).help("add it where the route is defined"))
        })
    }

    fn data_move(&mut self, route: &Token) -> Result<(OpId, Position), Diagnostic> {
        let (value, steps, arrival) = self.follow(route)?;
        Ok((self.add("DATA_MOV", span_of(route), smallvec![value], Role::DataMove(steps)), arrival))
    }

    fn close_loop(&mut self, route: &Token, edge: &BackEdge) -> Result<Named, Diagnostic> {
        let (value, steps, arrival) = self.follow(route)?;
        self.loop_ii.get_or_insert(arrival.time - edge.read_at);
        let (operands, role) = (smallvec![value, edge.reserve], Role::ControlMove(steps));
        Ok(Named::Route(self.add("CTRL_MOV", span_of(route), operands, role), arrival))
    }

    /// What a route carries, its steps, and where it arrives.
    fn follow(&mut self, route: &Token) -> Result<(Use, Vec<Step>, Position), Diagnostic> {
        let first = route.clone().into_inner().next().expect("a route starts somewhere");
        let (value, start) = match origin_name(route) {
            Some(name) => self.result(&first, name)?,
            None => {
                let time = numbers(self.source, route, 0..=bounds::NUMBER)?.pop().unwrap_or(0);
                let (start, span) =
                    (Position { tile: self.network.tile(&first)?, time }, span_of(&first));
                // Its value is its own id, which tells it from the others.
                let literal = FoldedLiteral { position: 0, literal: self.next_id().0.into(), span };
                let id = self.place("CONSTANT", span, SmallVec::new(), vec![literal], start, 1);
                self.made(id).results.push(ResultGroup { name: Span::at(span.start()), count: 1 });
                (use_of(id, &first), start)
            }
        };
        let (steps, arrival) = self.network.follow(route, start)?;
        Ok((value, steps, arrival))
    }

    /// `%a` or `%a#1`. An operation has as many results as its uses need.
    fn result(&mut self, value: &Token, name: &str) -> Result<(Use, Position), Diagnostic> {
        let (op, start) = match self.names.get(name) {
            Some(&Named::Operation(op, start)) => (op, start),
            other => {
                let fault = if other.is_some() { "is a route" } else { "is not defined" };
                let help =
                    "start a route at a tile, or at an operation that has a name and is above it";
                let message = format!("`{}` {fault}", shortened(name));
                return Err(error(self.source, value, message).help(help));
            }
        };
        let result = numbers(self.source, value, 0..=LAST_RESULT)?.pop().unwrap_or(0) as u32;
        let group = &mut self.made(op).results[0];
        group.count = group.count.max(result + 1);
        Ok((Use { span: span_of(value), value: Some(Value { op, result }) }, start))
    }

    fn place(
        &mut self,
        opcode: &str,
        span: Span,
        operands: SmallVec<[Use; 2]>,
        literals: Vec<FoldedLiteral>,
        Position { tile, time: start }: Position,
        latency: Cycle,
    ) -> OpId {
        let placement = Placement { tile, start, latency, span, literals, annotations: Vec::new() };
        self.last_cycle = self.last_cycle.max(placement.finish());
        self.add(opcode, span, operands, Role::Placed(placement.into()))
    }

    fn add(&mut self, opcode: &str, span: Span, operands: SmallVec<[Use; 2]>, role: Role) -> OpId {
        let (id, opcode, results) = (self.next_id(), opcode.into(), SmallVec::new());
        self.operations.push(Operation { id, opcode, span, extent: span, results, operands, role });
        id
    }

    fn next_id(&self) -> OpId {
        OpId(self.operations.len() as i64 + 1)
    }

    fn made(&mut self, id: OpId) -> &mut Operation {
        &mut self.operations[id.0 as usize - 1]
    }
}
