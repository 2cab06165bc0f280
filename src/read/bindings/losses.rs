//! Finds the numbers that a target's 32-bit words do not hold.

use super::fitting::readings;
use crate::analysis::dataflow::{Dataflow, Kind};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;
use crate::model::bindings::{Bindings, Number};
use crate::model::kernel::Kernel;
use crate::model::word::Scalar;

const HELP: &str = "on a target, integers and floats of any width have 32 bits";

/// Warnings for the literals of a described kernel, and for bindings that are fitted to it.
pub fn losses_on_target(bindings: &Bindings, kernel: &Kernel) -> Vec<Diagnostic> {
    let warning =
        |what: String, loss: String| Diagnostic::warning(format!("{what} {loss}")).help(HELP);
    let graph = Dataflow::of(kernel);
    let literals = graph.nodes.iter().filter_map(|node| {
        let Kind::Literal(literal, _) = node.kind else { return None };
        let number = Number::of(literal)?;
        let scalar = if matches!(number, Number::Float(_)) { Scalar::F64 } else { Scalar::I64 };
        Some(warning("this literal".into(), loss(number, scalar)?).at(&kernel.source, node.span))
    });
    let scalars = readings(kernel).into_iter().filter_map(|(name, (scalar, _))| {
        let bound = bindings.values.get(name)?;
        let loss = loss(Number::of(&bound.value)?, scalar)?;
        Some(bindings.locate(warning(format!("the value of `{name}`"), loss), bound.span))
    });
    let arrays = bindings.arrays.iter().filter_map(|array| {
        let mut losses =
            array.numbers.iter().enumerate().filter_map(|(element, &(number, span))| {
                Some((element, span, loss(number, array.scalar(element))?))
            });
        let (element, span, loss) = losses.next()?;
        let first = warning(format!("element {element} of `{}`", array.name), loss);
        let first = bindings.locate(first, Some(span));
        Some(match losses.count() {
            0 => first,
            more => first.note(format!("the same goes for {}", counted(more, "more element"))),
        })
    });
    literals.chain(scalars).chain(arrays).collect()
}

/// What becomes of a number of this type, as the end of a sentence, unless it stays the same.
fn loss(number: Number, scalar: Scalar) -> Option<String> {
    if scalar.is_float() {
        let exact = scalar.to_f64(number.bits(scalar));
        let kept = exact as f32;
        (f64::from(kept) != exact && !exact.is_nan())
            .then(|| format!("does not fit binary32: {exact:?} becomes {:?}", f64::from(kept)))
    } else {
        let whole =
            number.whole().filter(|&whole| scalar.width() > 32 && !Scalar::I32.holds(whole))?;
        Some(format!("does not fit 32 bits: {whole} becomes {}", whole as i32))
    }
}
