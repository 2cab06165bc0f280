//! Which units of an input the options pick, and whether the options fit them.

use std::collections::BTreeSet;

use super::options::Options;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{closest, joined};
use crate::model::bindings::Binding;
use crate::model::kernel::Kernel;
use crate::read::mlir::typing;

/// The units that `--kernel` picks, or all. A function's name picks the kernels inside it.
pub fn matching<'k>(options: &Options, kernels: &'k [Kernel]) -> Vec<&'k Kernel> {
    let Some(name) = &options.kernel else { return kernels.iter().collect() };
    let name = name.trim_start_matches('@');
    let is_inside = |kernel: &&Kernel| {
        kernel.name.rsplit_once('.').is_some_and(|(function, _)| function == name)
    };
    match kernels.iter().find(|kernel| kernel.name == name) {
        Some(exact) => vec![exact],
        None => kernels.iter().filter(is_inside).collect(),
    }
}

pub fn select<'k>(options: &Options, kernels: &'k [Kernel]) -> Result<Vec<&'k Kernel>, Diagnostic> {
    let selected = matching(options, kernels);
    let Some(name) = options.kernel.as_ref().filter(|_| selected.is_empty()) else {
        return Ok(selected);
    };
    let names = kernels.iter().map(Kernel::name);
    let guess = closest(name, names.clone())
        .map(|name| format!("did you mean `{name}`? "))
        .unwrap_or_default();
    let help = format!("{guess}the units are: {}", joined(names, ", "));
    Err(Diagnostic::error(format!("no unit is named `{name}`")).help(help).misuse())
}

/// Why a file of a sweep has no unit to work on.
pub fn why_none(kernels: &[Kernel]) -> &'static str {
    if kernels.is_empty() { "no mapped unit" } else { "no unit of that name" }
}

/// The errors for a `--bind` or a `--kernel` that fits no file of a sweep, whose units use `names`.
pub fn unused_flags(
    options: &Options,
    names: &BTreeSet<String>,
    has_units: bool,
) -> Vec<Diagnostic> {
    let unbound = refuse_unused_bindings(&options.bind, names.iter().cloned());
    let unknown = options.kernel.as_ref().filter(|_| !has_units).map(|name| {
        Diagnostic::error(format!("no unit is named `{name}`"))
            .help("leave `--kernel` out to list them")
    });
    unbound.err().into_iter().chain(unknown).collect()
}

pub fn require_one(selected: &[&Kernel]) -> Result<(), Diagnostic> {
    if selected.len() == 1 {
        return Ok(());
    }
    let names = joined(selected.iter().map(|kernel| kernel.name()), ", ");
    let error = Diagnostic::error(format!("the input has several units: {names}"));
    Err(error.help("pick one with `--kernel NAME`").misuse())
}

/// The names, such as `arg0`, that these units leave to the host.
pub fn names_in(kernels: &[&Kernel]) -> impl Iterator<Item = String> {
    let literals =
        kernels.iter().flat_map(|kernel| kernel.placed()).flat_map(|(_, placed)| &placed.literals);
    let own = literals.filter_map(|folded| folded.literal.host_name().map(String::from));
    own.chain(kernels.iter().flat_map(|kernel| typing::names_in_bodies(kernel)))
}

/// A `--bind` that nothing uses is a typo, which would otherwise leave its name unbound in silence.
pub fn refuse_unused_bindings(
    bindings: &[Binding],
    used: impl Iterator<Item = String>,
) -> Result<(), Diagnostic> {
    if bindings.is_empty() {
        return Ok(());
    }
    let used: BTreeSet<String> = used.collect();
    let unused: Vec<_> =
        bindings.iter().map(|it| it.name.as_str()).filter(|name| !used.contains(*name)).collect();
    if unused.is_empty() {
        return Ok(());
    }
    let help = if used.is_empty() {
        "there are no names to bind".into()
    } else {
        format!("the names are: {}", joined(used, ", "))
    };
    Err(Diagnostic::error(format!("`--bind` names {}, which no unit uses", joined(unused, ", ")))
        .help(help))
}
