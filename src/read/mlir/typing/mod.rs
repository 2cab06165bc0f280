//! Reads what each operation means: its types, its strides and its body.
//!
//! `stated` reads what the mapped kernel says, and `recovered` adds what only its source does.

pub(super) mod aliases;
mod compound;
mod elements;
mod foreign;
mod globals;
mod llvm;
mod locals;
mod locations;
mod plain;
mod recovered;
pub(super) mod sizes;
mod stated;
pub(super) mod types;

use std::sync::Arc;

use crate::analysis::dataflow::{Dataflow, Node};
use crate::analysis::nest::Nest;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::counted;
use crate::model::kernel::{Kernel, Types};
use crate::model::meaning::Meaning;
use crate::model::signature::{Formula, Signature, Signatures};
use crate::read::mlir::pieces;
use crate::read::mlir::unmapped;
use aliases::Aliases;
use elements::Elements;
pub use foreign::foreign_type;
pub use plain::NO_BASE;
use recovered::{Correction, Recovery};

const KEEP_LOCATIONS: &str = "run `mlir-neura-opt` with `--mlir-print-debuginfo`";

/// The LLVM-dialect file that Neura read.
#[derive(Clone)]
pub struct SourceFile {
    pub text: Arc<Source>,
    /// The user named it. One that was only found is passed over if it does not match.
    pub is_named: bool,
}

/// The name of the file that the kernel's locations are in. It has no folders, and is no `..`.
pub fn source_name(kernel: &Kernel) -> Option<String> {
    memchr::memmem::find(kernel.source.text.as_bytes(), b"loc(")?;
    let aliases = Aliases(&kernel.source);
    let texts = kernel.placed().map(|(op, _)| kernel.source.slice(op.extent));
    let mut files =
        texts.flat_map(|text| locations::locations(text, &aliases)).map(|place| place.file);
    files.find(|file| !file.trim_matches('.').is_empty() && !file.contains([':', '\0']))
}

/// The names in the bodies of fused operations, which no instruction shows until they are taken apart.
pub fn names_in_bodies(kernel: &Kernel) -> impl Iterator<Item = String> {
    let fused = kernel.placed().filter(|(op, _)| *op.opcode == *Meaning::Fused.name());
    let bodies = fused.filter_map(|(op, _)| unmapped::region(&kernel.source, op.extent).ok());
    let literals = bodies.flat_map(|body| body.operations).flat_map(|(_, literals)| literals);
    let locals = kernel.operations.iter().filter_map(|op| op.local_name());
    literals.filter_map(|folded| folded.literal.host_name().map(String::from)).chain(locals)
}

/// Whether `name` is a type that a word holds, such as `i32`.
pub fn is_scalar(name: &str) -> bool {
    types::scalar_named(name).is_some()
}

/// Type inference: the stage that gives the kernel its signatures.
pub fn infer_types(kernel: &mut Kernel, source: Option<&SourceFile>) {
    kernel.types = types(kernel, source);
}

fn types(kernel: &Kernel, source: Option<&SourceFile>) -> Types {
    let mut errors = Vec::new();
    let aliases = Aliases(&kernel.source);
    let stated = stated::signatures(kernel, &aliases);
    let graph = Dataflow::with(kernel, &stated);
    let (elements, constants) = (&Elements::of(&graph), &graph.constants());
    let recovery = Recovery { kernel, aliases: &aliases, graph: &graph, elements, constants };
    let mut corrections = suspect_constants(&recovery);
    let mut matching = None;
    if let Some(source) = source {
        match recover(&recovery, source) {
            Ok(recovered) => {
                corrections.extend(recovered);
                matching = Some(&*source.text);
            }
            Err(mismatch) => errors.extend(source.is_named.then_some(mismatch)),
        }
    }
    let mut signatures = stated.clone();
    for (node, corrected) in corrections {
        match corrected {
            Ok(corrected) => replace(&mut signatures, &graph.nodes[node], corrected),
            Err(error) => errors.push(error),
        }
    }
    if let Some(nest) = Nest::of(&graph)
        && let Some(fault) = nest.fault(&graph)
    {
        for op in nest.dependants(&graph).into_iter().map(|node| graph.nodes[node].op) {
            let message = format!("{} has no meaning: {fault}", kernel.describe(op));
            signatures.insert(
                op.id.0,
                Err(kernel
                    .error_at(op.span, message)
                    .help("map the loops one by one, and without `--fuse-loop-control`")),
            );
        }
    }
    let inputs = kernel.constant_inputs.iter().filter_map(|(_, constant)| constant.host_name());
    let names = graph.nodes.iter().filter_map(Node::name).chain(inputs).collect();
    let own_arrays =
        [globals::read(&kernel.source, &names), locals::read(&recovery, matching)].concat();
    Types { signatures, errors, own_arrays }
}

/// The warning that a kernel's strides or signs are only assumed. `source` is what it
/// was given.
pub fn assumptions(kernel: &Kernel, source: Option<&SourceFile>) -> Option<Diagnostic> {
    let graph = Dataflow::of(kernel);
    let has_stride = |node: &Node| formula(node).is_some_and(|own| own.is_assumed);
    let has_sign = |node: &Node| node.signature().is_some_and(|own| own.is_sign_assumed);
    let mut assumed = graph.nodes.iter().filter(|node| has_stride(node) || has_sign(node));
    let first = assumed.next()?;
    let (message, lost) = if has_stride(first) {
        (
            "without the source, every stride is taken as one word",
            "the type of its elements is lost",
        )
    } else {
        ("without the source, every division is taken as signed", "its sign is lost")
    };
    let label = match assumed.count() {
        0 => lost.into(),
        more => format!("{lost}, with the strides or signs of {}", counted(more, "more operation")),
    };
    let warning = Diagnostic::warning(message)
        .at(&kernel.source, first.span)
        .label(label)
        .note("`a[i + 1]`, `m[i][j]`, `p[i].y` and unsigned divisions then go wrong");
    Some(match (source_name(kernel), source) {
        (None, _) => warning
            .help(format!("{KEEP_LOCATIONS}, and pass the file that it read with `--source`")),
        (Some(name), None) => {
            warning.help(format!("put {name} beside the input, or pass it with `--source`"))
        }
        (Some(_), Some(SourceFile { text, .. })) => warning
            .note(format!("{} does not match this operation", text.name))
            .help("pass the file that `mlir-neura-opt` read with `--source`"),
    })
}

/// The warnings for a program that no target repairs: its instructions do not say their strides.
/// A kernel that states none costs one search of its text.
pub fn unwritten_strides(kernel: &Kernel) -> Vec<Diagnostic> {
    let has_strides = |text: &str| memchr::memmem::find(text.as_bytes(), b"strides").is_some();
    if !has_strides(&kernel.source.text) {
        return Vec::new();
    }
    let has_wide_stride = |text: &str| {
        let stated = pieces::attribute(&pieces::pieces(text).collect::<Vec<_>>(), "strides");
        let strides = stated.and_then(|stated| pieces::integers(&stated));
        strides.is_some_and(|strides| strides.iter().any(|&stride| stride != 1))
    };
    let wide = kernel.placed().filter(|(op, _)| has_wide_stride(kernel.source.slice(op.extent)));
    let warning = |(op, _)| {
        Diagnostic::warning(format!(
            "the instruction for {} omits its `strides`",
            kernel.describe(op)
        ))
        .at(&kernel.source, op.span)
        .label("a machine adds its indices as they are")
        .help("generate with `--target`, which multiplies each index by its stride")
    };
    wide.map(warning).collect()
}

fn formula<'a>(node: &Node<'a>) -> Option<&'a Formula> {
    node.signature()?.address.as_ref()
}

fn recover(recovery: &Recovery, source: &SourceFile) -> Result<Vec<Correction>, Diagnostic> {
    let kernel = recovery.kernel;
    let file = source_name(kernel).ok_or_else(|| {
        let message =
            format!("{} cannot be matched: the kernel has no locations", source.text.name);
        kernel.error_at(kernel.span, message).help(KEEP_LOCATIONS)
    })?;
    recovery.corrections(&source.text, &file)
}

fn suspect_constants(Recovery { graph, elements, constants, .. }: &Recovery) -> Vec<Correction> {
    let suspects = graph.nodes.iter().enumerate().filter_map(|(index, node)| {
        let assumed = formula(node).filter(|formula| formula.is_assumed)?;
        let mut values =
            assumed.indices.iter().filter_map(|own| constants[node.sources[own.source]]);
        let accessed = elements.reached_by(graph, index);
        let is_of_bytes =
            !accessed.is_empty() && accessed.iter().all(|(scalar, _)| scalar.width() <= 8);
        let is_suspect = values.any(|value| value != 0) && !is_of_bytes;
        let address =
            is_suspect.then(|| Formula { has_suspect_constant: true, ..assumed.clone() })?;
        Some((index, Ok(Signature { address: Some(address), ..node.signature()?.clone() })))
    });
    suspects.collect()
}

fn replace(signatures: &mut Signatures, node: &Node, corrected: Signature) {
    let Some(Ok(signature)) = signatures.get_mut(&node.op.id.0) else { return };
    match (&mut signature.body, node.part) {
        (Some(body), Some(part)) => body.parts[part].signature = corrected,
        _ => *signature = corrected,
    }
}
