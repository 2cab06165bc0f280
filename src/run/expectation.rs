//! Compares a run's results with those in a file.

use super::findings::{more, show};
use super::values::Typed;
use super::{Job, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::counted;
use crate::model::bindings::{BoundArray, Expected, Number};
use crate::model::word::Scalar;

impl Job<'_> {
    /// How the results differ from `expected`. A run that was cut short has none.
    pub fn unexpected(&self, outcome: &Outcome, expected: &Expected) -> Vec<Diagnostic> {
        if !outcome.has_returned {
            return Vec::new();
        }
        let error = |span, message| Diagnostic::error(message).at(&expected.file, span);
        let tolerance = self.tolerance();
        // Without a kernel a word has no type, so the spelling of the expected number tells it.
        let typed = |actual: Typed, wanted: Number| match wanted {
            Number::Float(_) if self.kernel.is_absent() => Typed { scalar: Scalar::F32, ..actual },
            _ => actual,
        };
        let returned = expected.returned.and_then(|(wanted, span)| {
            let (actual, agrees) = match (outcome.returned, wanted) {
                (Some(actual), Some(wanted)) => {
                    let actual = typed(actual, wanted);
                    (Some(actual), actual.is(wanted, tolerance))
                }
                (actual, wanted) => (actual, actual.is_none() && wanted.is_none()),
            };
            let wanted = wanted.as_ref().map_or("nothing".into(), Number::to_string);
            let message = format!("the program returns {}, but {wanted} is expected", show(actual));
            (!agrees).then(|| error(span, message))
        });
        let arrays = expected.arrays.iter().filter_map(|wanted| {
            let BoundArray { name, span, length, .. } = wanted;
            let mut arrays = outcome.contents.arrays();
            let Some((array, elements)) = arrays.find(|(array, _)| array.name == *name) else {
                let message = format!("`{name}` is expected, but no array is bound to it");
                return Some(error(*span, message));
            };
            if array.length != *length {
                let own = counted(array.length, "element");
                let message = format!("`{name}` has {own}, but the expected number is {length}");
                return Some(error(*span, message));
            }
            let elements =
                elements.enumerate().map(|(at, own)| (at, typed(own, wanted.number(at))));
            let mut wrong = elements.filter(|&(at, own)| !own.is(wanted.number(at), tolerance));
            let (element, actual) = wrong.next()?;
            let message = format!(
                "{name}[{element}] ends as {actual}, but {} is expected{}",
                wanted.number(element),
                more(wrong.count())
            );
            Some(error(wanted.numbers.get(element).map_or(*span, |&(_, span)| span), message))
        });
        returned.into_iter().chain(arrays).collect()
    }
}
