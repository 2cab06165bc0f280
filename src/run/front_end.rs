//! Finds what a program should give: runs the kernel, and holds it to its source.

use std::collections::VecDeque;

use super::findings::{self, Results};
use super::reference::{KernelFault, KernelRun};
use super::source::SourceRun;
use super::values::Typed;
use super::watcher::{STRETCH, Watcher};
use super::{Job, Verdict};
use crate::analysis::dataflow::{Dataflow, Node};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::model::llvm::Function;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::word::Scalar;

const MISCOMPILED: &str = "Neura's front end has miscompiled the source: the data is not the cause";

impl<'a> Job<'a> {
    /// The kernel's run to its end. Fails with the verdict if there is none to judge a program by.
    pub(super) fn reference<'g>(
        &'g self,
        graph: &'g Dataflow,
        most_iterations: u64,
        watcher: &mut impl Watcher,
    ) -> Result<KernelRun<'g>, Verdict> {
        let source = self.source.map(|function| self.run_source(function, most_iterations));
        let source = source.transpose().map_err(Verdict::Undecided)?;
        // An iteration runs at least one block of the source, apart from a last one that returns.
        let needed = source.as_ref().map_or(u64::MAX, |source| source.blocks_run + 2);
        let mut kernel = KernelRun::new(self.kernel, graph, self.bindings, false);
        let mut fault = None;
        while !kernel.has_ended && kernel.iterations < most_iterations.min(needed) {
            fault = kernel.step().err();
            if kernel.iterations.is_multiple_of(STRETCH as u64) {
                watcher.progressed(kernel.iterations as Cycle * self.kernel.ii);
            }
        }
        if !kernel.has_ended && kernel.iterations < needed {
            return Err(Verdict::Undecided(findings::out_of_cycles(self, "kernel")));
        }
        let Some((function, source)) = self.source.zip(source) else {
            return match fault {
                None => Ok(kernel),
                Some(KernelFault { cause: Undefined::TwoValidSources, finding }) => {
                    Err(Verdict::Wrong(vec![finding.help(MISCOMPILED)]))
                }
                Some(KernelFault { finding, .. }) => Err(Verdict::Undecided(finding)),
            };
        };

        let at_unit = |message| self.kernel.error_at(self.kernel.span, message);
        let (finding, notes) = match fault {
            Some(KernelFault { finding, .. }) => {
                (finding.note("the source runs well on this data"), Vec::new())
            }
            None if !kernel.has_ended => {
                (at_unit("the kernel runs on after its source has returned"), Vec::new())
            }
            None => {
                let ours = Results {
                    of: "kernel",
                    returned: kernel.returned,
                    contents: &kernel.ram.contents,
                };
                let theirs = Results {
                    of: "source",
                    returned: source.returned,
                    contents: &source.contents(),
                };
                let notes = findings::differences(ours, theirs, 0.0).notes;
                if notes.is_empty() {
                    return Ok(kernel);
                }
                (at_unit("the kernel's result is not its source's"), notes)
            }
        };
        let finding = self.first_wrong_store(graph, function, kernel.iterations).unwrap_or(finding);
        let finding = notes.into_iter().fold(finding, Diagnostic::note);
        Err(Verdict::Wrong(vec![self.blame(finding, graph, function)]))
    }

    fn run_source(
        &self,
        function: &'a Function,
        most_iterations: u64,
    ) -> Result<SourceRun<'a>, Diagnostic> {
        let most_blocks = most_iterations.saturating_mul(function.blocks.len() as u64);
        let mut source = SourceRun::new(function, self.bindings);
        while !source.has_ended() {
            if source.blocks_run >= most_blocks {
                return Err(findings::out_of_cycles(self, "source"));
            }
            source.step()?;
        }
        Ok(source)
    }

    /// Runs both again, store by store, for the kernel's first `iterations`.
    fn first_wrong_store(
        &self,
        graph: &Dataflow,
        function: &Function,
        iterations: u64,
    ) -> Option<Diagnostic> {
        let mut kernel = KernelRun::new(self.kernel, graph, self.bindings, true);
        let (mut source, mut due) = (SourceRun::new(function, self.bindings), VecDeque::new());
        while kernel.iterations < iterations && kernel.step().is_ok() {
            for store in kernel.ram.touches.iter().filter(|touch| touch.is_store) {
                while due.is_empty() && !source.has_ended() {
                    source.step().ok()?;
                    due.extend(source.stores.iter().copied());
                }
                let node = &graph.nodes[store.actor.index];
                let value = Typed::valid(store.bits, node.signature()?.results[0]);
                let wanted = match due.pop_front() {
                    Some(own) if own.address == store.address && own.value.agrees_with(value) => {
                        continue;
                    }
                    Some(own) => format!(
                        "{} in {} ({})",
                        own.value,
                        kernel.ram.describe(own.address),
                        function.text.cite(own.span)
                    ),
                    None => "nothing more".into(),
                };
                let message = format!(
                    "in iteration {} of the kernel, {} stores {value} in {}, where the source stores {wanted}",
                    store.actor.iteration,
                    self.kernel.describe(node.op),
                    kernel.ram.describe(store.address),
                );
                return Some(
                    self.kernel.error_at(node.span, message).label("the first store that differs"),
                );
            }
        }
        None
    }

    fn blame(&self, finding: Diagnostic, graph: &Dataflow, function: &Function) -> Diagnostic {
        let compares_pointers = |node: &Node| {
            node.meaning().is_some_and(Meaning::is_comparison)
                && node.signature().is_some_and(|own| own.sources[0] == Scalar::Pointer)
        };
        let source = &function.text.name;
        let finding = finding.note(format!("the cause is Neura's front end, or {source} is stale"));
        match self.bindings.arrays.iter().find(|array| self.bindings.extent(array).start == 0) {
            Some(first) if graph.nodes.iter().any(compares_pointers) => {
                finding.help(format!(
                    "first move `{0}` off word 0, where it equals null and no address is below it: `--bind {0}={1}`",
                    first.name,
                    self.bindings.end()
                ))
            }
            _ => finding
                .help(format!("map {source} again; if the two still differ, rewrite the loop")),
        }
    }
}
