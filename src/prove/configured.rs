//! Says in what a source differs from the configured operand that the kernel gives it.

use crate::model::configured::{Access, Configured};
use crate::model::kernel::{Kernel, Operation};
use crate::model::literal::Literal;

pub fn difference(
    kernel: &Kernel,
    op: &Operation,
    wanted: &Configured,
    written: Option<&Literal>,
) -> Option<String> {
    if wanted.access == Access::Value {
        let tile = op.placement()?.tile;
        let element = kernel.stationary.as_ref()?.describe(tile)?;
        let offset = wanted.offsets[0];
        return Some(format!(
            "the stationary value of tile {tile} is {element}, at offset {offset}"
        ));
    }
    let written = written?.as_configured().filter(|written| written.access == wanted.access)?;
    let mut pairs = written.offsets.iter().zip(&wanted.offsets).enumerate();
    match pairs.find(|(_, (written, wanted))| written != wanted) {
        Some((iteration, (written, wanted))) => Some(format!(
            "the offset of iteration {iteration} is {written}, and should be {wanted}"
        )),
        None => {
            let (written, wanted) = (written.offsets.len(), wanted.offsets.len());
            (written != wanted).then(|| format!("the kernel has {wanted} offsets, not {written}"))
        }
    }
}
