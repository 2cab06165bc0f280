//! Whether a kernel fits the array that it was read with.

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;
use crate::model::array::Array;
use crate::model::kernel::{Kernel, Resource};
use crate::model::machine::Machine;

/// What is wrong with the kernel before any rule runs.
pub fn input_faults(kernel: &Kernel, array: &Array) -> Vec<Diagnostic> {
    let faults = kernel.diagnostics.iter().cloned().chain(larger_than_stated(kernel, array));
    faults.chain(tiles_outside(kernel, array)).collect()
}

/// A warning if a route takes a link that the file makes slower than `machine` does.
pub fn ignored_latency(kernel: &Kernel, array: &Array, machine: &Machine) -> Option<Diagnostic> {
    // On an elastic machine a tile waits for its words, however long they take.
    if machine.is_elastic || !array.has_slow_links() {
        return None;
    }
    let mut slow = FxHashMap::default();
    array.for_each_link(|link| {
        let port = machine.port_between(link.from, link.to, array.size());
        if array.stated_latency(link) > port.map_or(1, |port| machine.link_latency(link.from, port))
        {
            slow.insert(link.id, link);
        }
    });
    let steps = kernel.operations.iter().filter_map(|op| op.route()).flatten();
    let mut used = steps.filter_map(|step| match step.resource {
        Resource::Link(id) => Some((step.span, slow.remove(&id)?)),
        _ => None,
    });
    let (span, link) = used.next()?;
    let (latency, file) = (array.stated_latency(link), array.file.as_deref().unwrap_or_default());
    let message = format!(
        "the link from {} to {} has latency {latency} in {file}, which the mapper ignored",
        link.from, link.to
    );
    let warning = Diagnostic::warning(message)
        .at(&kernel.source, span)
        .label("this step allows one cycle")
        .help("the program is right only where the link takes one cycle, or tiles wait for it");
    Some(match used.count() {
        0 => warning,
        more => warning.note(format!("the same goes for {} in use", counted(more, "more link"))),
    })
}

/// A kernel may be mapped onto a part of the file's array, but more than all of it is suspect.
fn larger_than_stated(kernel: &Kernel, array: &Array) -> Option<Diagnostic> {
    let (columns, rows) = array.stated_size;
    let sides = [(columns, array.columns, "column"), (rows, array.rows, "row")];
    let (stated, noun) = sides.into_iter().find_map(|(stated, mapped, noun)| {
        Some((stated.filter(|&stated| stated < mapped.into())?, noun))
    })?;
    let message = format!(
        "the kernel is mapped for {}x{} tiles, but {} has only {}",
        array.columns,
        array.rows,
        array.file.as_deref()?,
        counted(stated as usize, noun)
    );
    let warning = Diagnostic::warning(message).at(&kernel.source, kernel.span);
    Some(warning.note("the kernel's size is used").help(array.mismatch_help()))
}

/// An error for each operation that is placed on a tile that the array lacks.
fn tiles_outside(kernel: &Kernel, array: &Array) -> Vec<Diagnostic> {
    let outside = kernel.placed().filter(|(_, placed)| !array.has_tile(placed.tile));
    outside
        .map(|(op, placed)| {
            let span = super::mlir::field_span(&kernel.source, placed.span, "x");
            kernel
                .error_at(span, format!("tile {} is not in the array", placed.tile))
                .label(format!("{} is placed there", kernel.describe(op)))
                .help(array.mismatch_help())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::grid::Direction;
    use crate::base::source::Source;
    use crate::model::architecture::Architecture;

    #[test]
    fn a_latency_that_the_machine_declares_is_not_ignored() {
        let mlir = r#"func.func @f(%a: i32) attributes {mapping_info = {compiled_ii = 1}} {
            neura.data_mov %a {dfg_id = 1, mapping_locs = [{resource = "link", id = 0, time_step = 0}]}
        }"#;
        let kernel = &crate::read::mlir::read(&Source::new("k.mlir", mlir)).unwrap()[0];
        let architecture = Architecture::parse("a.yaml", "link_defaults: {latency: 3}").unwrap();
        let array = Array::new(&architecture, kernel);
        let warns = |port, latency| {
            let mut machine = Machine::default();
            machine.slow_links.insert((None, port), latency);
            ignored_latency(kernel, &array, &machine).is_some()
        };
        assert!(!warns(Direction::East, 3));
        assert!(warns(Direction::East, 2));
        assert!(warns(Direction::North, 3));
    }
}
