//! Leads from a wrong result to its cause, by running the kernel and the program again, side by side.
//!
//! An instruction's k-th firing belongs to iteration k. Only a window of the kernel's iterations is
//! kept, so memory stays level however long the loop is.

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Break, Continue};

use super::memory::{Actor, Ram, Touch};
use super::reference::KernelRun;
use super::step::{Action, Loaded};
use super::values::Typed;
use super::watcher::{Firing, Watcher};
use super::{Job, findings};
use crate::analysis::dataflow::Dataflow;
use crate::base::diagnostic::{Diagnostic, Mismatch};
use crate::base::grid::Cycle;
use crate::model::kernel::{Operation, Value};
use crate::model::word::{Scalar, Word};

const WINDOW_WORDS: usize = 1 << 20;

struct Iteration {
    words: Vec<Word>,
    touches: Vec<Touch>,
}

/// The nodes that an instruction's sources and results stand for, as far as that is known.
#[derive(Default)]
struct Counterpart {
    sources: Vec<usize>,
    results: Vec<usize>,
}

pub struct Comparison<'a> {
    job: &'a Job<'a>,
    graph: &'a Dataflow<'a>,
    loaded: &'a Loaded<'a>,
    counterparts: Vec<Counterpart>,
    reference: KernelRun<'a>,
    last_iteration: u64,
    window: VecDeque<Iteration>,
    /// The number of the window's first iteration.
    oldest: u64,
    /// The iterations that every watched instruction had fired, and when that was found.
    slowest: (u64, Cycle),
    wrong: Option<Diagnostic>,
    /// A valid word where the kernel has none. A target makes some that do no harm.
    surplus: Option<Diagnostic>,
}

impl<'a> Comparison<'a> {
    /// Compares the kernel's first `iterations`.
    pub fn new(
        job: &'a Job<'a>,
        graph: &'a Dataflow<'a>,
        loaded: &'a Loaded<'a>,
        iterations: u64,
    ) -> Self {
        let counterparts = loaded.steps.iter().map(|step| {
            let Some((op, own)) = step.op.and_then(|op| Some((op, job.kernel.signature(op.id)?)))
            else {
                return Counterpart::default();
            };
            let is_intact = *op.plain_opcode() == *step.instruction.opcode
                && own.sources.len() == step.instruction.sources.len();
            let count =
                if is_intact || own.results.len() == 1 { own.results.len() as u32 } else { 0 };
            let results =
                (0..count).filter_map(|result| graph.values.get(&Value { op: op.id, result }));
            // A repair may change what an instruction reads, and keep its opcode.
            let reads_the_same = is_intact && matches!(step.action, Action::Means(_));
            let results: Vec<usize> = results.copied().collect();
            let operands =
                op.operands.iter().map(|operand| graph.values.get(&operand.value?).copied());
            let sources = match results.first() {
                Some(_) if reads_the_same && own.body.is_some() => operands.collect(),
                Some(&node) if reads_the_same => Some(graph.nodes[node].sources.to_vec()),
                _ => None,
            };
            Counterpart { sources: sources.unwrap_or_default(), results }
        });
        Self {
            job,
            graph,
            loaded,
            counterparts: counterparts.collect(),
            reference: KernelRun::new(job.kernel, graph, job.bindings, true),
            last_iteration: iterations,
            window: VecDeque::new(),
            oldest: 0,
            slowest: (0, -1),
            wrong: None,
            surplus: None,
        }
    }

    /// The first operation that went wrong or, if all that fired were right, the store that the
    /// word at `differing` lacks.
    pub fn cause(
        mut self,
        differing: Option<(usize, i64)>,
        ram: &Ram,
        fired: &[u64],
    ) -> Option<Diagnostic> {
        if self.wrong.is_some() {
            return self.wrong;
        }
        while self.reference.iterations < self.last_iteration && self.reference.step().is_ok() {}
        let lost = differing.and_then(|(word, address)| {
            let (wanted, place) = (self.reference.ram.writer_of(word)?, ram.describe(address));
            let store = self.graph.nodes[wanted.index].op;
            let (what, help) = match ram.writer_of(word) {
                _ if !self.has_fired(store, wanted.iteration, fired) => (
                    "the run stops before it".to_string(),
                    "the return must wait for the last store",
                ),
                Some(last)
                    if self.op_of(last) != Some(store.id.0)
                        || last.iteration != wanted.iteration =>
                {
                    (
                        format!(
                            "{} comes after it, and should come before",
                            self.instruction(last)
                        ),
                        findings::MEMORY_ORDER,
                    )
                }
                _ => return None,
            };
            let message =
                format!("{} should be the last to write {place}, but {what}", self.node(wanted));
            Some(self.job.kernel.error_at(store.span, message).help(help))
        });
        lost.or(self.surplus)
    }

    /// Makes the window hold an iteration, unless the kernel has none or it is too far ahead.
    fn reach(&mut self, iteration: u64, cycle: Cycle, fired: &[u64]) -> Option<usize> {
        while self.reference.iterations <= iteration {
            if self.reference.iterations >= self.last_iteration {
                return None;
            }
            if self.window.len() * self.graph.nodes.len() > WINDOW_WORDS && self.window.len() > 1 {
                if self.slowest.0 <= self.oldest && self.slowest.1 < cycle {
                    let watched = fired
                        .iter()
                        .zip(&self.counterparts)
                        .filter(|(_, own)| !own.results.is_empty());
                    self.slowest = (watched.map(|(&count, _)| count).min()?, cycle);
                }
                if self.slowest.0 <= self.oldest {
                    return None;
                }
                self.window.pop_front();
                self.oldest += 1;
            }
            self.reference.step().ok()?;
            let (words, touches) =
                (self.reference.interpreter.words.clone(), self.reference.ram.touches.clone());
            self.window.push_back(Iteration { words, touches });
        }
        iteration.checked_sub(self.oldest).map(|position| position as usize)
    }

    /// What is wrong with a firing, and whether that is only a surplus word.
    fn judge(
        &self,
        firing: &Firing,
        wanted: &Iteration,
        fired: &[u64],
    ) -> Option<(Diagnostic, bool)> {
        let op = firing.step.op?;
        let own = self.job.kernel.signature(op.id)?;
        let counterpart = &self.counterparts[firing.actor.index];
        let is_target = self.job.program.machine.is_target;
        let first_difference = |nodes: &[usize], scalars: &[Scalar], actual: &[Typed]| {
            let triples = nodes.iter().zip(scalars).zip(actual).enumerate();
            let pairs = triples.map(|(position, ((&node, &scalar), actual))| {
                let narrowed = if is_target { scalar.on_target() } else { scalar };
                (
                    position,
                    Typed { word: wanted.words[node], scalar },
                    Typed { scalar: narrowed, ..*actual },
                )
            });
            pairs.into_iter().find(|&(_, wanted, actual)| !actual.agrees_with(wanted))
        };
        let finding = |predicate: String| {
            let message = format!(
                "in iteration {}, {} {predicate}",
                firing.actor.iteration,
                self.job.kernel.describe(op)
            );
            findings::about(self.job.kernel, firing.step, message)
                .label("the first operation that goes wrong")
                .note(format!("at cycle {}: {}", firing.cycle, findings::describe_firing(firing)))
        };
        let with_values =
            |mut finding: Diagnostic, (operand, wanted, actual): (usize, Typed, Typed)| {
                finding.details.mismatch = Some(Mismatch {
                    operand,
                    expected: wanted.to_string(),
                    actual: actual.to_string(),
                });
                finding
            };
        // A word that is absent in the kernel does no harm until a result shows it.
        let sources = first_difference(&counterpart.sources, &own.sources, firing.sources);
        let result = first_difference(&counterpart.results, &own.results, firing.results);
        let touches = wanted
            .touches
            .iter()
            .filter(|touch| self.graph.nodes[touch.actor.index].op.id == op.id);
        let touches: Vec<&Touch> = touches.collect();
        let touches =
            || touches.iter().zip(firing.touches).filter(|_| touches.len() == firing.touches.len());
        let is_misplaced = |(wanted, actual): &(&&Touch, &Touch)| wanted.address != actual.address;
        if let Some(difference @ (position, wanted, actual)) = sources
            && (result.is_some() || touches().any(|pair| is_misplaced(&pair)))
        {
            let finding =
                finding(format!("gets {actual} as source {position}, and in the kernel {wanted}"));
            return Some((with_values(finding, difference).help(findings::SEE_CHECK), false));
        }
        let ram = &self.reference.ram;
        for (wanted, actual) in touches() {
            let (place, scalar) = (ram.describe(wanted.address), self.scalar_of(wanted.actor));
            if wanted.address != actual.address {
                let predicate =
                    format!("touches {}, and in the kernel {place}", ram.describe(actual.address));
                return Some((finding(predicate).help(findings::SEE_CHECK), false));
            }
            let narrowed = if is_target { scalar.on_target() } else { scalar };
            let (theirs, ours) =
                (Typed::valid(wanted.bits, scalar), Typed::valid(actual.bits, narrowed));
            if !wanted.is_store && !ours.agrees_with(theirs) {
                let cause = self.misordered(wanted, actual, fired);
                let finding = finding(format!(
                    "loads {ours} from {place}, and in the kernel {theirs}: {cause}"
                ));
                return Some((
                    with_values(finding, (0, theirs, ours)).help(findings::MEMORY_ORDER),
                    false,
                ));
            }
        }
        let difference @ (_, wanted, actual) = result?;
        let verb = if own.meaning.is_store() { "stores" } else { "gives" };
        let finding = finding(format!("{verb} {actual}, and in the kernel {wanted}"));
        Some((
            with_values(finding, difference).help(findings::SEE_CHECK),
            is_target && !wanted.word.is_valid,
        ))
    }

    /// Why a load from the right address saw the wrong word.
    fn misordered(&self, wanted: &Touch, actual: &Touch, fired: &[u64]) -> String {
        let is_late = |store: &Actor| {
            !self.has_fired(self.graph.nodes[store.index].op, store.iteration, fired)
        };
        let is_wanted = |store: Actor| {
            wanted.writer.is_some_and(|own| {
                own.iteration == store.iteration
                    && self.op_of(store) == Some(self.graph.nodes[own.index].op.id.0)
            })
        };
        match (wanted.writer.filter(is_late), actual.writer) {
            (Some(store), _) => format!("it overtook {}", self.node(store)),
            (_, Some(store)) if !is_wanted(store) => {
                format!("{} wrote there out of turn", self.instruction(store))
            }
            _ => "its tile's memory does not hold that word".into(),
        }
    }

    fn has_fired(&self, op: &Operation, iteration: u64, fired: &[u64]) -> bool {
        let mut steps = self.loaded.steps.iter().zip(fired);
        steps.any(|(step, &count)| step.op.is_some_and(|own| own.id == op.id) && count > iteration)
    }

    fn op_of(&self, instruction: Actor) -> Option<i64> {
        Some(self.loaded.steps[instruction.index].op?.id.0)
    }

    fn scalar_of(&self, node: Actor) -> Scalar {
        self.graph.nodes[node.index]
            .signature()
            .map_or(Scalar::I32, |signature| signature.results[0])
    }

    fn node(&self, Actor { index, iteration }: Actor) -> String {
        let (kernel, node) = (self.job.kernel, &self.graph.nodes[index]);
        format!(
            "{} of iteration {iteration} ({})",
            kernel.describe(node.op),
            kernel.source.cite(node.span)
        )
    }

    fn instruction(&self, Actor { index, iteration }: Actor) -> String {
        let instruction = self.loaded.steps[index].instruction;
        format!("{} {} of iteration {iteration}", instruction.opcode, instruction.id)
    }
}

impl Watcher for Comparison<'_> {
    fn is_watching(&self) -> bool {
        true
    }

    fn fired(&mut self, firing: &Firing, fired: &[u64]) -> ControlFlow<()> {
        if self.counterparts[firing.actor.index].results.is_empty() {
            return Continue(());
        }
        let Some(position) = self.reach(firing.actor.iteration, firing.cycle, fired) else {
            return Continue(());
        };
        match self.judge(firing, &self.window[position], fired) {
            Some((finding, true)) => drop(self.surplus.get_or_insert(finding)),
            Some((finding, false)) => self.wrong = Some(finding),
            None => {}
        }
        if self.wrong.is_some() { Break(()) } else { Continue(()) }
    }
}
