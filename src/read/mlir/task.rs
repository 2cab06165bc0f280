//! What the regions around a `neura.kernel` tell of it: which of its inputs are constants, and
//! which loops it runs in.

use std::sync::Arc;

use super::folded;
use super::regions::Frame;
use super::statement::Statement;
use crate::base::bounds;
use crate::base::source::{Source, Span};
use crate::model::kernel::{AnnotationValue, Kernel, UnusedLoop};
use crate::model::literal::Literal;

const TASK: &str = "taskflow.task";

/// The open regions around a kernel, outermost first.
pub struct Surroundings<'a> {
    pub source: &'a Arc<Source>,
    pub frames: &'a [Frame<'a>],
}

impl Surroundings<'_> {
    /// The constant that an operand in the innermost region is, through any tasks around it.
    pub fn constant(&self, operand: Span) -> Option<Literal> {
        let source = self.source;
        let mut name = source.slice(operand);
        for frame in self.frames.iter().rev() {
            if let Some(&leaf) = frame.leaves.get(name) {
                return folded::constant(source, &frame.body[leaf]);
            }
            match frame.arguments.iter().position(|&argument| source.slice(argument) == name) {
                Some(number) if frame.owner.name(source) == TASK => {
                    name = source.slice(*frame.owner.uses.get(number)?)
                }
                _ if frame.names.contains(name) => return None,
                _ => {}
            }
        }
        None
    }

    /// Neura gives the kernel a counter only for the loops whose index it reads.
    pub fn unused_loops(&self, kernel: &Kernel) -> Vec<UnusedLoop> {
        let counted =
            Vec::from_iter(kernel.operations.iter().filter_map(|op| op.annotation("counter_id")));
        // Such a kernel runs a loop of its own, or ends with its queues of addresses.
        if counted.is_empty() && (kernel.has_return() || kernel.configured().next().is_some()) {
            return Vec::new();
        }
        let task = self.frames.last().filter(|frame| frame.owner.name(self.source) == TASK);
        let counters = task
            .iter()
            .flat_map(|task| &task.body)
            .filter(|op| op.name(self.source) == "taskflow.counter");
        let loops = counters.filter_map(|counter| self.task_loop(counter));
        loops.filter(|it| !counted.contains(&&AnnotationValue::Number(it.depth))).collect()
    }

    fn task_loop(&self, counter: &Statement) -> Option<UnusedLoop> {
        let id = counter.attributes(self.source).get("counter_id")?;
        let bounds = counter.uses.last_chunk().and_then(|operands: &[Span; 3]| {
            let [lower, upper, step] = operands.map(|operand| self.constant(operand)?.as_integer());
            Some([lower?, upper?, step?])
        });
        Some(UnusedLoop { depth: id.integer(self.source, 0..=bounds::NUMBER).ok()?, bounds })
    }
}
