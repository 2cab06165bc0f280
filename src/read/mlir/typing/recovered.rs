//! Recovers the strides and the signs that Neura's front end drops, from the source.

use std::sync::Arc;

use super::aliases::Aliases;
use super::elements::Elements;
use super::llvm::{Gep, Listing, Original};
use super::locations::locations;
use super::sizes::Members;
use super::types::Type;
use crate::analysis::dataflow::{Dataflow, Kind, Node};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::shortened;
use crate::model::kernel::Kernel;
use crate::model::meaning::Meaning;
use crate::model::signature::{Formula, Index, Signature};

pub struct Recovery<'a> {
    pub kernel: &'a Kernel,
    pub aliases: &'a Aliases<'a>,
    pub graph: &'a Dataflow<'a>,
    pub elements: &'a Elements,
    pub constants: &'a [Option<i64>],
}

/// A node, with its true signature or with why it has none.
pub type Correction = (usize, Result<Signature, Diagnostic>);

impl Recovery<'_> {
    /// Fails if `source` is not the file that the locations are in, which they call `file`.
    pub fn corrections(
        &self,
        source: &Arc<Source>,
        file: &str,
    ) -> Result<Vec<Correction>, Diagnostic> {
        let listing = Listing::of(source);
        let mut corrections = Vec::new();
        for (index, node) in self.graph.nodes.iter().enumerate() {
            let Some(signature) = node.signature() else { continue };
            let mut places = locations(self.kernel.source.slice(node.extent), self.aliases);
            places.retain(|place| place.file == file);
            let Some(first) = places.first() else { continue };
            let mut originals = places.iter().filter_map(|place| listing.on_line(place.line));
            let Some(original) = originals.find(|original| self.matches(&listing, node, original))
            else {
                return Err(self.mismatch(source, node, first.line, listing.on_line(first.line)));
            };
            let is_unsigned =
                ["udiv", "urem", "divui", "remui"].map(|end| original.name.ends_with(end));
            let corrected = match signature.meaning {
                signed @ (Meaning::Div | Meaning::Rem) => {
                    let unsigned =
                        if signed == Meaning::Div { Meaning::Udiv } else { Meaning::Urem };
                    let meaning = if is_unsigned.contains(&true) { unsigned } else { signed };
                    Ok(Signature { meaning, is_sign_assumed: false, ..signature.clone() })
                }
                _ => match (&signature.address, gep_of(&listing, signature, &original)) {
                    (Some(formula), Some(gep)) if formula.is_assumed => self
                        .formula(&listing, index, formula, &gep)
                        .map(|formula| Signature { address: Some(formula), ..signature.clone() })
                        .map_err(|error| {
                            error.note(format!("it stems from {}:{}", source.name, original.line))
                        }),
                    _ => continue,
                },
            };
            corrections.push((index, corrected));
        }
        Ok(corrections)
    }

    fn matches<'s>(&self, listing: &Listing<'s>, node: &Node, original: &Original<'s>) -> bool {
        use Meaning::*;
        let Some(signature) = node.signature() else { return true };
        // Other dialects lower one operation to several, and keep their sizes in their types.
        let Some(name) = original.name.strip_prefix("llvm.") else {
            let is_dialect = |dialect| original.name.starts_with(dialect);
            return original.name.starts_with('^') && signature.address.is_none()
                || [
                    "arith.",
                    "memref.",
                    "affine.",
                    "func.",
                    "cf.",
                    "scf.",
                    "math.",
                    "neura.",
                    "taskflow.",
                    "builtin.",
                    "return",
                ]
                .into_iter()
                .any(is_dialect);
        };
        let has_same_indices = || {
            let (Some(gep), Some(formula)) =
                (gep_of(listing, signature, original), &signature.address)
            else {
                return false;
            };
            let own =
                formula.indices.iter().map(|index| self.constants[node.sources[index.source]]);
            own.len() == gep.indices.len()
                && own
                    .zip(gep.indices)
                    .all(|(own, stated)| own.zip(stated).is_none_or(|(a, b)| a == b))
        };
        let loads_same_type = || {
            let loaded = Type::of_results(&original.pieces, &listing.layout.aliases);
            loaded.first().and_then(Type::scalar) == Some(signature.results[0])
        };
        match signature.meaning {
            Gep if node.op.local_name().is_some() => name == "alloca",
            Gep => has_same_indices(),
            Load => name == "load" && loads_same_type(),
            LoadIndexed => name == "load" && loads_same_type() && has_same_indices(),
            Store => name == "store",
            StoreIndexed => name == "store" && has_same_indices(),
            Div => matches!(name, "sdiv" | "udiv"),
            Rem => matches!(name, "srem" | "urem"),
            Add | Sub | Mul | And | Or | Shl | Fadd | Fsub | Fmul | Fdiv => {
                name.eq_ignore_ascii_case(signature.meaning.name())
            }
            _ => true,
        }
    }

    fn mismatch(
        &self,
        source: &Source,
        node: &Node,
        line: usize,
        found: Option<Original>,
    ) -> Diagnostic {
        let found = found.map_or("no operation".into(), |original| {
            format!("`{}`", shortened(&format!("{} {}", original.name, original.pieces.join(" "))))
        });
        self.kernel
            .error_at(node.span, format!("{} does not match this kernel", source.name))
            .label(format!("this stems from line {line} of the source, which has {found}"))
            .help("pass the very file that `mlir-neura-opt` read: its lines must not have moved")
    }

    fn formula<'s>(
        &self,
        listing: &Listing<'s>,
        index: usize,
        assumed: &Formula,
        gep: &Gep<'s>,
    ) -> Result<Formula, Diagnostic> {
        let node = &self.graph.nodes[index];
        let error = |message: String| {
            let help = "each element takes one word, so keep to one size of element in an array";
            self.kernel.error_at(node.span, message).help(help)
        };
        let unreadable = || error(format!("cannot lay out `{}`", shortened(&gep.element.concat())));
        let whole = listing.layout.shape(&gep.element).ok_or_else(unreadable)?;
        let accessed = self.elements.reached_by(self.graph, index);
        let size_of = |&(scalar, _): &_| listing.layout.scalar(scalar).size;
        let word = accessed.first().map_or(whole.first_scalar_size().max(1), size_of);
        if let Some(other) = accessed.iter().find(|access| size_of(access) != word) {
            let note = |&(scalar, access): &(_, usize)| {
                let place = self.kernel.source.cite(self.graph.nodes[access].span);
                format!("`{scalar}` is accessed at {place}")
            };
            let error = error("elements of several sizes are accessed through this pointer".into());
            return Err(error.note(note(&accessed[0])).note(note(other)));
        }

        let (mut shape, mut bytes, mut indices) = (&whole, 0_i64, Vec::new());
        for (number, (own, &stated)) in assumed.indices.iter().zip(&gep.indices).enumerate() {
            let operand = node.sources[own.source];
            let constant = stated.or(self.constants[operand]);
            let stride = match &shape.members {
                _ if number == 0 => shape.size,
                Members::Elements(element) => {
                    shape = element;
                    shape.size
                }
                Members::Fields(fields) => {
                    let field = constant.and_then(|field| fields.get(usize::try_from(field).ok()?));
                    let (offset, field) = field.ok_or_else(unreadable)?;
                    (shape, bytes) = (field, bytes.wrapping_add(*offset));
                    0
                }
                Members::None => return Err(unreadable()),
            };
            let is_literal = matches!(self.graph.nodes[operand].kind, Kind::Literal(..));
            let divides = |value: i64| is_literal && value % (word / stride) == 0;
            let (multiplier, divisor) = match constant {
                _ if stride % word == 0 => (stride / word, 1),
                _ if word % stride == 0 && constant.is_none_or(divides) => (1, word / stride),
                Some(value) => {
                    bytes = bytes.wrapping_add(value.wrapping_mul(stride));
                    (0, 1)
                }
                None => return Err(error(indivisible("a stride", stride, word))),
            };
            indices.push(Index { source: own.source, multiplier, divisor });
        }
        if bytes % word != 0 {
            return Err(error(indivisible("an offset", bytes, word)));
        }
        Ok(Formula { base: assumed.base, indices, offset: bytes / word, ..Formula::default() })
    }
}

fn indivisible(what: &str, bytes: i64, word: i64) -> String {
    format!("{what} of {bytes} bytes does not divide into elements of {word} bytes")
}

/// An indexed access has the location of its load or store, whose address the `GEP` made.
fn gep_of<'s>(
    listing: &Listing<'s>,
    signature: &Signature,
    original: &Original<'s>,
) -> Option<Gep<'s>> {
    match signature.meaning {
        Meaning::Gep => listing.gep(original),
        Meaning::LoadIndexed => listing.gep(&listing.defining(original, 0)?),
        Meaning::StoreIndexed => listing.gep(&listing.defining(original, 1)?),
        _ => None,
    }
}
