//! `tilerules check`.

use super::args::Check;
use super::setup::Setup;
use super::verdict::{self, Verdict};
use super::{Failure, against};
use crate::read::mlir;

pub fn run(arguments: &Check) -> Result<(), Failure> {
    let Check { input, program, against, format } = arguments;
    if let Some(path) = against {
        return against::run(arguments, path);
    }
    let verdicts = Setup::new(&input.loading).and_then(|setup| {
        setup.with_units(input, program.as_deref(), mlir::read, |units| {
            let each = units.iter().map(|unit| Verdict::of(unit, &mut setup.run(unit)));
            Ok([Verdict::of_input(&units.remarks)].into_iter().chain(each).collect())
        })
    });
    verdict::conclude(verdicts, *format, |verdict, _| verdict.summarise(input.path.is_some()))
}
