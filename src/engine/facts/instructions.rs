//! The facts of `rules/program/instructions.dl`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::signatures;
use super::{Context, Loader, Sink, put};
use crate::analysis::order::{self, Order};
use crate::analysis::reaching_defs::{DefUse, ReachingDefs};
use crate::base::grid::Place;
use crate::datalog::term::Tree;
use crate::engine::facts::legalize::Spelling;
use crate::model::kernel::{Annotation, OpId};
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, OperandKind, Program, Quirk};

/// How an instruction stands to the kernel.
#[derive(Clone, Copy)]
pub enum Role {
    /// It writes the result of this placed operation.
    Performs(OpId),
    Serves(OpId),
    Unknown,
}

/// A program, as the rules are to see it.
pub struct ProgramFacts<'a> {
    pub program: &'a Program,
    /// Distinct, though those of a foreign program may not be.
    pub ids: Vec<i64>,
    pub roles: Vec<Role>,
    /// The sources that go wrong where latencies are ignored.
    pub latency_hazards: Vec<(usize, usize)>,
    /// The constraints that it does not meet, each with its instruction's id, if it has one.
    pub unmet: Vec<(Option<i64>, String)>,
}

impl<'a> ProgramFacts<'a> {
    pub fn new(program: &'a Program, roles: Vec<Role>) -> Self {
        let stated = program.instructions.iter().map(|instruction| instruction.id);
        let mut taken = FxHashSet::from_iter(stated.clone());
        let mut spare = (0..).filter(move |&id| taken.insert(id));
        let mut seen = FxHashSet::default();
        let ids =
            stated.filter_map(|id| if seen.insert(id) { Some(id) } else { spare.next() }).collect();

        Self { program, ids, roles, latency_hazards: Vec::new(), unmet: Vec::new() }
    }

    fn each(&self) -> impl Iterator<Item = (i64, &'a Instruction)> {
        self.ids.iter().copied().zip(&self.program.instructions)
    }

    fn sources(&self) -> impl Iterator<Item = (i64, usize, &'a Operand)> {
        let of_one = |(id, instruction): (i64, &'a Instruction)| {
            instruction
                .sources
                .iter()
                .enumerate()
                .map(move |(position, source)| (id, position, source))
        };
        self.each().flat_map(of_one)
    }

    fn destinations(&self) -> impl Iterator<Item = (i64, &'a Operand)> {
        self.each()
            .flat_map(|(id, instruction)| instruction.destinations.iter().map(move |to| (id, to)))
    }

    fn orders<'c>(&self, context: &'c Context) -> Vec<Order<'c>> {
        let performers = self.roles.iter().enumerate().filter_map(|(index, role)| match *role {
            Role::Performs(op) => Some((op, index)),
            _ => None,
        });
        let performers: FxHashMap<_, _> = performers.collect();
        order::orders(context.kernel, self.program, context.dependences(), |op| {
            performers.get(&op).copied()
        })
    }

    /// Each instruction that performs an operation, with that.
    fn performers(&self) -> impl Iterator<Item = (i64, OpId)> {
        self.ids.iter().zip(&self.roles).filter_map(|(&id, role)| match *role {
            Role::Performs(op) => Some((id, op)),
            _ => None,
        })
    }
}

/// These add to relations that the array fills too, so their rows stay when the program changes.
pub fn lasting_loaders<'a>() -> [Loader<ProgramFacts<'a>>; 1] {
    [("register", |_, facts, sink| {
        for number in facts
            .each()
            .flat_map(|(_, it)| it.reads().chain(it.writes()))
            .filter_map(Place::register)
        {
            put!(sink, Place::Register(number), i64::from(number));
        }
    })]
}

pub fn loaders<'a>() -> [Loader<ProgramFacts<'a>>; 29] {
    [
        ("instruction", |_, facts, sink| {
            for ((id, instruction), role) in facts.each().zip(&facts.roles) {
                let (Role::Performs(OpId(op)) | Role::Serves(OpId(op))) = role else {
                    put!(sink, id, id, instruction.tile, instruction.time, instruction.slot);
                    continue;
                };
                put!(sink, id, *op, instruction.tile, instruction.time, instruction.slot);
            }
        }),
        ("executes", |_, facts, sink| {
            facts.each().for_each(|(id, instruction)| put!(sink, id, &*instruction.opcode))
        }),
        ("source", |_, facts, sink| {
            for (id, position, source) in facts.sources() {
                source.place().into_iter().for_each(|place| put!(sink, id, position, place));
            }
        }),
        ("literal", |context, facts, sink| {
            for (id, position, source) in facts.sources() {
                let value = source
                    .literal()
                    .and_then(|literal| context.bindings.resolved(literal).as_integer());
                value.into_iter().for_each(|value| put!(sink, id, position, value));
            }
        }),
        ("destination", |_, facts, sink| {
            for (id, to) in facts.destinations() {
                to.place()
                    .into_iter()
                    .for_each(|place| put!(sink, id, i64::from(to.result), place));
            }
        }),
        ("other_literal", |_, facts, sink| {
            for (id, position, source) in facts.sources() {
                other_kind(source)
                    .into_iter()
                    .for_each(|kind| put!(sink, id, position, kind, source.to_string().as_str()));
            }
        }),
        ("source_count", |_, facts, sink| {
            facts.each().for_each(|(id, instruction)| put!(sink, id, instruction.sources.len()))
        }),
        ("program_ii", |_, facts, sink| put!(sink, facts.program.ii)),
        ("reaches", |_, facts, sink| {
            let ProgramFacts { program, ids, .. } = facts;
            for DefUse { writer, place, reader, position, distance, wait } in
                ReachingDefs::of(program).def_uses(program)
            {
                put!(sink, ids[writer], place, ids[reader], position, distance, wait);
            }
        }),
        ("copies", |context, facts, sink| {
            facts
                .each()
                .filter(|(_, instruction)| context.machine.is_move(&instruction.opcode))
                .for_each(|(id, _)| put!(sink, id));
        }),
        ("performs", |_, facts, sink| facts.performers().for_each(|(id, op)| put!(sink, id, op))),
        ("invalid_iterations", |_, facts, sink| {
            facts
                .each()
                .for_each(|(id, instruction)| put!(sink, id, instruction.invalid_iterations));
        }),
        ("latency", |_, facts, sink| {
            let slow = facts.each().filter(|(_, instruction)| instruction.latency > 1);
            slow.for_each(|(id, instruction)| put!(sink, id, instruction.latency));
        }),
        ("attribute", |_, facts, sink| {
            for (id, instruction) in facts.each() {
                for Annotation { key, value } in &instruction.annotations {
                    put!(sink, id, *key, value.to_string().as_str());
                }
            }
        }),
        ("listed", |_, facts, sink| {
            facts.ids.iter().enumerate().for_each(|(rank, &id)| put!(sink, id, rank))
        }),
        ("reads_colour", |_, facts, sink| {
            facts.sources().for_each(|(id, _, source)| put_colour(sink, id, source))
        }),
        ("writes_colour", |_, facts, sink| {
            facts.destinations().for_each(|(id, to)| put_colour(sink, id, to))
        }),
        ("repeats_id", |_, facts, sink| {
            facts
                .each()
                .filter(|(id, instruction)| *id != instruction.id)
                .for_each(|(id, instruction)| put!(sink, id, instruction.id));
        }),
        ("nondecimal", |_, facts, sink| {
            for (id, position, source) in facts.sources() {
                if matches!(source.literal(), Some(Literal::Integer(integer)) if !integer.spelt_in_decimal)
                {
                    put!(sink, id, position);
                }
            }
        }),
        ("stray_destination", |_, facts, sink| {
            facts
                .destinations()
                .filter(|(_, to)| to.place().is_none())
                .for_each(|(id, to)| put!(sink, id, to.to_string().as_str()));
        }),
        ("quirk", |_, facts, sink| {
            for (tile, quirk) in &facts.program.quirks {
                quirk_name(quirk).into_iter().for_each(|name| put!(sink, *tile, name));
            }
        }),
        ("omitted_key", |_, facts, sink| {
            facts.program.omitted_keys.iter().for_each(|&key| put!(sink, key))
        }),
        ("spelt", |_, facts, sink| {
            for (tile, quirk) in &facts.program.quirks {
                if let Quirk::Spells(place, text) = quirk {
                    put!(sink, *tile, *place, &**text);
                }
            }
        }),
        ("needs_latency", |_, facts, sink| {
            facts
                .latency_hazards
                .iter()
                .for_each(|&(index, position)| put!(sink, facts.ids[index], position));
        }),
        ("unmet", |_, facts, sink| {
            for (id, message) in &facts.unmet {
                id.iter().for_each(|&id| put!(sink, id, message.as_str()));
            }
        }),
        ("unmet_by_whole", |_, facts, sink| {
            let whole = facts.unmet.iter().filter(|(id, _)| id.is_none());
            whole.for_each(|(_, message)| put!(sink, message.as_str()));
        }),
        ("must_precede", |context, facts, sink| {
            for Order { first, second, dependence, needed, .. } in facts.orders(context) {
                put!(sink, facts.ids[first], facts.ids[second], dependence.distance, needed);
            }
        }),
        ("happens_before", |context, facts, sink| {
            for Order { first, second, dependence, guaranteed, .. } in facts.orders(context) {
                if let Some(cycles) = guaranteed.filter(|&cycles| cycles >= 0) {
                    put!(sink, facts.ids[first], facts.ids[second], dependence.distance, cycles);
                }
            }
        }),
        ("computes", computes),
    ]
}

/// The term of each operation's instruction.
fn computes(context: &Context, facts: &ProgramFacts, sink: &mut Sink) {
    let ids: FxHashMap<_, _> = facts.performers().map(|(id, op)| (op, id)).collect();
    for (op, signature) in signatures(context) {
        let term: Tree = Spelling::of(context, op).term(signature);
        ids.get(&op.id).into_iter().for_each(|&id| put!(sink, id, &term));
    }
}

fn put_colour(sink: &mut Sink, id: i64, operand: &Operand) {
    if let Some(port @ Place::Port(_)) = operand.place() {
        put!(sink, id, port, operand.colour.name());
    }
}

fn other_kind(source: &Operand) -> Option<&'static str> {
    match &source.kind {
        OperandKind::Place(_) => None,
        OperandKind::Unknown(_) => Some("unknown"),
        OperandKind::Literal(literal) => match &**literal {
            Literal::Integer(_) => literal.as_integer().is_none().then_some("wide"),
            Literal::Float(_) => Some("float"),
            Literal::Name(_) => Some("name"),
            Literal::Vector(_) => Some("vector"),
            Literal::Configured(_) => Some("configured"),
        },
    }
}

fn quirk_name(quirk: &Quirk) -> Option<&'static str> {
    Some(match quirk {
        Quirk::NoSlots => "no slots",
        Quirk::ListedTwice => "repeated",
        Quirk::SlotsOutOfOrder => "unordered",
        Quirk::SeveralEntries => "several entries",
        Quirk::BadCoreId => "bad core_id",
        Quirk::Spells(..) | Quirk::Retimed => return None,
    })
}
