//! Expansion: builds the kernel in which the rules' terms stand for the operations that have state.
//!
//! A term reads the kernel through `SOURCE(op, position)`, and its own past through `EARLIER(name)`,
//! which becomes a back edge. The root of a term keeps its operation's id, so that the routes from it
//! stay. The other parts get new ids in an order that depends only on the kernel and the rules, which
//! lets a check of the program's file build the same kernel again.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::definitions::{Definitions, EARLIER};
use crate::analysis::dataflow::Dataflow;
use crate::analysis::nest::Nest;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{Reason, Session, rows};
use crate::model::kernel::{
    FoldedLiteral, Input, Kernel, OpId, Operation, Placement, Role, Types, Use, Value,
};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::program::Program;
use crate::model::signature::{Signature, Signatures};
use crate::model::word::Scalar;

/// The session's kernel as the rules expand it, and the first row that asks for that.
pub fn expansion<'a>(
    session: &mut Session<'a>,
    program: &Program,
) -> Result<Option<(&'a Kernel, Reason)>, Diagnostic> {
    let kernel = session.context.kernel;
    let mut signatures = kernel.placed().filter_map(|(op, _)| kernel.signature(op.id));
    let counter = signatures.find(|it| it.meaning == Meaning::Counter);
    if counter.is_none() && kernel.unused_loops.is_empty() {
        return Ok(None);
    }
    let graph = Dataflow::of(kernel);
    if !Nest::of(&graph).is_some_and(|nest| nest.can_count(&graph, &session.context.bindings)) {
        return Ok(None);
    }
    let view = &mut session.look_at_own(program);
    let (results, sources) = (view.rows::<rows::Expands>()?, view.rows::<rows::ExpandsSource>()?);
    let reasons =
        results.iter().map(|row| &row.reason).chain(sources.iter().map(|row| &row.reason));
    let Some(reason) = reasons.into_iter().next().cloned() else { return Ok(None) };

    let mut expander = Expander {
        kernel,
        definitions: Definitions::read(view, Scalar::I64)?,
        index: counter.map_or(Scalar::I64, |it| it.results[0]),
        results: results.iter().map(|row| (OpId(row.op), row.term.clone())).collect(),
        sources: sources
            .iter()
            .map(|row| ((OpId(row.op), row.position as usize), row.term.clone()))
            .collect(),
        owners: results.iter().rev().map(|row| (row.term.clone(), OpId(row.op))).collect(),
        operations: Vec::new(),
        signatures: kernel.types.signatures.clone(),
        added: FxHashSet::default(),
        made: FxHashMap::default(),
        back_edges: Vec::new(),
        next_id: first_free_id(kernel),
    };
    let appended = view.rows::<rows::Appends>()?;
    let expanded = expander.expand(appended.iter().map(|row| (OpId(row.op), &row.term)));
    let expanded =
        expanded.ok_or_else(|| reason.refused("its term is not made of known meanings"))?;
    Ok(Some((kernel.expansions.keep(expanded), reason)))
}

/// Above the ids of the kernel, and those that Neura derives from its moves.
fn first_free_id(kernel: &Kernel) -> i64 {
    let above =
        |op: &Operation| (op.id.0 + 1) * if op.route().is_some() { OpId::STRIDE } else { 1 };
    kernel.operations.iter().map(above).max().unwrap_or(0)
}

/// A source of a new operation.
#[derive(Clone)]
enum Source {
    Literal(Literal),
    Value(Value),
}

/// With its type, unless it takes that of its reader.
type Typed = (Source, Option<Scalar>);

struct Expander<'a> {
    kernel: &'a Kernel,
    definitions: Definitions,
    /// The type of the counters.
    index: Scalar,
    results: FxHashMap<OpId, Tree>,
    sources: FxHashMap<(OpId, usize), Tree>,
    /// For each term of `results`, the first operation that it stands for.
    owners: FxHashMap<Tree, OpId>,
    operations: Vec<Operation>,
    signatures: Signatures,
    /// The kernel's operations that are among `operations`, or have been replaced there.
    added: FxHashSet<OpId>,
    made: FxHashMap<Tree, Typed>,
    /// Each `reserve` that has no `ctrl_mov` yet, with the name that it carries.
    back_edges: Vec<(Value, Tree, &'a Operation)>,
    next_id: i64,
}

impl<'a> Expander<'a> {
    fn expand<'t>(&mut self, appended: impl Iterator<Item = (OpId, &'t Tree)>) -> Option<Kernel> {
        let kernel = self.kernel;
        kernel.operations.iter().try_for_each(|op| self.add(op))?;
        for (op, term) in appended {
            self.source(term, kernel.operation(op)?)?;
        }
        while let Some((reserve, name, served)) = self.back_edges.pop() {
            let (Source::Value(next), _) = self.source(&name, served)? else { return None };
            let operands =
                [next, reserve].map(|value| Use { span: served.span, value: Some(value) });
            self.push(served, None, "CTRL_MOV", operands.into(), Role::ControlMove(Vec::new()));
        }
        self.remove_unread();

        let original = Kernel {
            types: kernel.types.clone(),
            ..kernel.remapped(kernel.ii, kernel.operations.clone())
        };
        Some(Kernel {
            types: Types { signatures: std::mem::take(&mut self.signatures), ..Types::default() },
            expanded_from: Some(Box::new(original)),
            unused_loops: Vec::new(),
            ..kernel.remapped(kernel.ii, std::mem::take(&mut self.operations))
        })
    }

    /// Adds an operation of the kernel, after what it reads.
    fn add(&mut self, op: &'a Operation) -> Option<()> {
        if !self.added.insert(op.id) {
            return Some(());
        }
        if let Some(term) = self.results.get(&op.id).cloned() {
            let term = self.definitions.simplified(&term);
            let made = self.apply(&term, op, Some(op))?;
            self.made.entry(term).or_insert(made);
            return Some(());
        }

        if !(0..op.inputs().count()).any(|position| self.sources.contains_key(&(op.id, position))) {
            op.operands.iter().try_for_each(|operand| self.add_maker(operand))?;
            self.operations.push(op.clone());
            return Some(());
        }
        let source = |position| match self.sources.get(&(op.id, position)).cloned() {
            Some(term) => self.source(&term, op),
            None => self.own_source(op, position),
        };
        let sources: Vec<_> = (0..op.inputs().count()).map(source).collect::<Option<_>>()?;
        let (operands, literals) = split(op, &sources);
        let role = Role::Placed(Box::new(Placement { literals, ..op.placement()?.clone() }));
        self.operations.push(Operation { operands, role, ..op.clone() });
        Some(())
    }

    fn add_maker(&mut self, operand: &Use) -> Option<()> {
        self.add(self.kernel.operation(operand.value?.op)?)
    }

    fn own_source(&mut self, op: &'a Operation, position: usize) -> Option<Typed> {
        let scalar = self.kernel.signature(op.id).map(|signature| signature.sources[position]);
        match op.inputs().nth(position)? {
            Input::Literal(folded) => Some((Source::Literal(folded.literal.clone()), scalar)),
            Input::Operand(_, operand) => {
                self.add_maker(operand)?;
                Some((Source::Value(operand.value?), scalar))
            }
        }
    }

    /// What gives `term`. New operations start out on the tile of `served`.
    fn source(&mut self, term: &Tree, served: &'a Operation) -> Option<Typed> {
        let term = self.definitions.simplified(term);
        if let Some(&owner) = self.owners.get(&term) {
            self.add(self.kernel.operation(owner)?)?;
        }
        if let Some(made) = self.made.get(&term) {
            return Some(made.clone());
        }
        let made = match &term {
            Tree::Literal(value) => (Source::Literal((*value).into()), None),
            Tree::Apply(name, arguments) => match (&**name, &**arguments) {
                ("SOURCE", &[Tree::Literal(op), Tree::Literal(position)]) => {
                    self.own_source(self.kernel.operation(OpId(op))?, position as usize)?
                }
                (EARLIER, [name]) => {
                    let reserve = self.push(served, None, "RESERVE", smallvec![], Role::Reserve);
                    self.back_edges.push((reserve, name.clone(), served));
                    (Source::Value(reserve), None)
                }
                _ if let Some(definition) = self.definitions.get(&term).cloned() => {
                    self.source(&definition, served)?
                }
                _ => self.apply(&term, served, None)?,
            },
            Tree::Source(_) => return None,
        };
        self.made.insert(term, made.clone());
        Some(made)
    }

    /// Adds the operation at the root of `term`, in the place of `replaced` if there is one.
    fn apply(
        &mut self,
        term: &Tree,
        served: &'a Operation,
        replaced: Option<&Operation>,
    ) -> Option<Typed> {
        use Meaning::*;
        let Tree::Apply(name, arguments) = self.definitions.get(term).unwrap_or(term).clone()
        else {
            return None;
        };
        let meaning = Meaning::from_name(&name).filter(|it| it.arity() == arguments.len())?;
        let sources: Vec<_> =
            arguments.iter().map(|it| self.source(it, served)).collect::<Option<_>>()?;

        let own = |position: usize| sources[position].1.unwrap_or(self.index);
        let scalars: SmallVec<_> = match meaning {
            GrantPredicate | Not | And | ReturnVoid => (0..sources.len()).map(own).collect(),
            Sel => smallvec![own(0), self.index, self.index],
            _ => smallvec![self.index; sources.len()],
        };
        let result = match meaning {
            _ if meaning == Not || meaning.is_comparison() => Scalar::Int(1),
            Sel => self.index,
            _ => scalars[0],
        };
        let (operands, literals) = split(served, &sources);
        let placement =
            Placement { latency: 1, literals, annotations: Vec::new(), ..*served.placement()? };
        let value = self.push(served, replaced, &name, operands, Role::Placed(Box::new(placement)));
        let (results, address, body) = (smallvec![result], None, None);
        let signature =
            Signature { meaning, sources: scalars, results, address, body, is_sign_assumed: false };
        self.signatures.insert(value.op.0, Ok(signature));
        Some((Source::Value(value), Some(result)))
    }

    fn push(
        &mut self,
        served: &Operation,
        replaced: Option<&Operation>,
        opcode: &str,
        operands: SmallVec<[Use; 2]>,
        role: Role,
    ) -> Value {
        let id = replaced.map_or(OpId(self.next_id), |op| op.id);
        self.next_id += i64::from(replaced.is_none());
        let results = replaced.map(|op| op.results.clone()).unwrap_or_default();
        self.operations.push(Operation {
            id,
            opcode: opcode.into(),
            results,
            operands,
            role,
            ..*served
        });
        Value { op: id, result: 0 }
    }

    /// Such as what gave a counter a bound that is now a literal.
    fn remove_unread(&mut self) {
        let mut read = FxHashSet::default();
        for op in std::mem::take(&mut self.operations).into_iter().rev() {
            let is_pure = match self.signatures.get(&op.id.0) {
                Some(Ok(signature)) => signature.plain_parts().map(|part| part.meaning).all(|it| {
                    !(it.is_load() || it.is_store() || it.is_return() || it == Meaning::Counter)
                }),
                _ => matches!(op.role, Role::DataMove(_)),
            };
            if !is_pure || read.contains(&op.id) {
                read.extend(op.operands.iter().filter_map(|operand| Some(operand.value?.op)));
                self.operations.push(op);
            }
        }
        self.operations.reverse();
    }
}

fn split(at: &Operation, sources: &[Typed]) -> (SmallVec<[Use; 2]>, Vec<FoldedLiteral>) {
    let (mut operands, mut literals, span) = (SmallVec::new(), Vec::new(), at.span);
    for (position, (source, _)) in sources.iter().enumerate() {
        match source.clone() {
            Source::Value(value) => operands.push(Use { span, value: Some(value) }),
            Source::Literal(literal) => literals.push(FoldedLiteral { position, literal, span }),
        }
    }
    (operands, literals)
}
