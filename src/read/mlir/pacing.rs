//! Warns where the iterations of a unit would not keep pace with each other.

use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;
use crate::model::kernel::{Kernel, Role};

pub fn warnings(kernel: &Kernel) -> Vec<Diagnostic> {
    uneven_queues(kernel).into_iter().chain(back_edge(kernel)).collect()
}

fn uneven_queues(kernel: &Kernel) -> Option<Diagnostic> {
    let mut queues = kernel
        .configured()
        .filter_map(|(op, folded, configured)| Some((op, folded.span, configured.queue_length()?)));
    let (first, _, expected) = queues.next()?;
    let (op, span, length) = queues.find(|&(_, _, length)| length != expected)?;
    let (op, first) = (kernel.describe(op), kernel.describe(first));
    let message = format!("{op} has {}, and {first} has {expected}", counted(length, "offset"));
    Some(
        Diagnostic::warning(message)
            .at(&kernel.source, span)
            .note("each iteration takes one offset of every list, so one list runs out early")
            .help("give all the `constants` of a unit the same length"),
    )
}

fn back_edge(kernel: &Kernel) -> Option<Diagnostic> {
    let operations = if kernel.is_self_timed() { &kernel.operations[..] } else { &[] };
    let mov = operations.iter().find(|op| matches!(op.role, Role::ControlMove(_)))?;
    Some(
        Diagnostic::warning("a self-timed kernel has a back edge")
            .at(&kernel.source, mov.span)
            .label("the first iteration may wait for a word that nothing has sent")
            .note("a `spatial-only` kernel with a `mac` and an II of 1 skips no firing")
            .help("remove the back edge, or map the kernel with `mapping-mode=spatial-temporal`"),
    )
}
