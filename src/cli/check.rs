//! `tilerules check`.

use super::args::Check;
use super::verdict::{self, Verdict};
use super::{Failure, against, setup};
use crate::read::mlir;

pub fn run(arguments: &Check) -> Result<(), Failure> {
    let Check { input, program, against, format } = arguments;
    if let Some(path) = against {
        return against::run(arguments, path);
    }
    let verdicts = setup::compiler(&input.loading).and_then(|compiler| {
        let opened = setup::open(&compiler, input, program.as_deref(), mlir::read)?;
        let each = opened.units().map(|unit| Verdict::of(unit, &mut unit.compile()));
        Ok([Verdict::of_input(&opened.remarks)].into_iter().chain(each).collect())
    });
    verdict::conclude(verdicts, *format, |verdict, _| verdict.summarise(input.path.is_some()))
}
