//! The sizes of a kernel's local arrays. Neura drops the type of an `alloca` unless it is a memref.

use super::llvm::Listing;
use super::locations::locations;
use super::recovered::Recovery;
use crate::analysis::dataflow::Node;
use crate::base::bounds;
use crate::base::source::Source;
use crate::model::bindings::{BoundArray, Origin, OwnArray};
use crate::read::mlir::pieces::{attribute, inside};

/// One whose size is not known is left out, and so needs a binding.
pub fn read(recovery: &Recovery, source: Option<&Source>) -> Vec<OwnArray> {
    let listing = std::cell::LazyCell::new(|| source.map(Listing::of));
    let nodes = recovery.graph.nodes.iter().enumerate();
    let locals = nodes.filter(|(_, node)| node.part.is_some()).filter_map(|(index, node)| {
        let name = node.op.local_name()?;
        let text = recovery.kernel.source.slice(node.extent);
        let line = locations(text, recovery.aliases).first().map(|place| place.line);
        let words = memref_words(text)
            .or_else(|| llvm_words(recovery, (*listing).as_ref()?, line?, index))?;
        let counts = sizes(recovery, node)?;
        let length = usize::try_from(counts.into_iter().try_fold(words, i64::checked_mul)?).ok()?;
        let array = BoundArray { name, length, shape: vec![length], ..BoundArray::default() };
        (length <= bounds::ARRAY_WORDS).then_some(OwnArray { array, origin: Origin::Local(line) })
    });
    locals.collect()
}

/// The values of its operands, which multiply its size.
fn sizes(recovery: &Recovery, node: &Node) -> Option<Vec<i64>> {
    node.sources[1..].iter().map(|&source| recovery.constants[source]).collect()
}

/// The product of the sizes that are fixed.
fn memref_words(operation: &str) -> Option<i64> {
    let shape = &operation[operation.rfind("memref<")? + "memref<".len()..];
    let sizes = shape.split('x').filter(|&size| size != "?").map_while(|size| size.parse().ok());
    sizes.into_iter().try_fold(1, i64::checked_mul)
}

fn llvm_words(recovery: &Recovery, listing: &Listing, line: usize, node: usize) -> Option<i64> {
    let original = listing.on_line(line).filter(|original| original.name == "llvm.alloca")?;
    let own = &*original.pieces;
    let element = match own {
        [first, ..] if inside(first, '(').is_some() => attribute(own, "elem_type")?,
        _ => own.iter().copied().skip_while(|&piece| piece != "x").skip(1).collect(),
    };
    let shape = listing.layout.shape(&element)?;
    let accessed = recovery.elements.behind(node).first();
    let word = accessed
        .map_or(shape.first_scalar_size(), |&(scalar, _)| listing.layout.scalar(scalar).size);
    shape.size.checked_div(word)
}
