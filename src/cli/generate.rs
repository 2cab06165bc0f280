//! `tilerules generate`, whose work on one file `batch` shares.

use std::path::{Path, PathBuf};

use super::args::Generate;
use super::verdict::{self, Verdict};
use super::{Failure, console, setup};
use crate::Input;
use crate::api::writing;
use crate::pipeline::Outcome;
use crate::read::mlir;
use crate::write::derived::Files;
use crate::write::files::Output;

pub fn run(Generate { input, out_dir, writing, format }: &Generate) -> Result<(), Failure> {
    let mut folders = Vec::new();
    let verdicts = setup::compiler(&input.loading).and_then(|mut compiler| {
        compiler.driver.skips_check = writing.no_check;

        let input = setup::open(&compiler, input, None, mlir::read)?;
        let generated = compile(&input, out_dir);
        write(&generated, out_dir)?;
        let take = |Generated { verdict, folder, .. }| {
            folders.push(folder);
            verdict
        };
        Ok(generated.into_iter().map(take).collect())
    });
    let mut folders = folders.iter();
    verdict::conclude(verdicts, *format, |verdict, is_written| {
        if let Some(folder) = folders.next().filter(|_| is_written && !writing.quiet) {
            console::tell(&format!("{}, written to {}\n", verdict.description, folder.display()));
        }
        Ok(())
    })
}

pub struct Generated<'u> {
    pub verdict: Verdict,
    pub folder: PathBuf,
    pub outcome: Outcome<'u>,
    further: Files,
}

pub fn compile<'u>(input: &'u Input, out_dir: &Path) -> Vec<Generated<'u>> {
    let each = input.units().map(|unit| {
        let mut outcome = unit.compile();
        Generated {
            further: outcome.further_files(),
            verdict: Verdict::of(unit, &mut outcome),
            folder: unit.folder(out_dir),
            outcome,
        }
    });
    let mut generated: Vec<_> = each.collect();
    if let Some(first) = generated.first_mut() {
        first.verdict.findings.splice(0..0, input.remarks.iter().cloned());
    }
    generated
}

/// Writes every unit's files, or, if any unit fails, none.
pub fn write(generated: &[Generated], out_dir: &Path) -> Result<(), Failure> {
    if generated.iter().all(|unit| unit.verdict.errors() == 0) {
        let outputs =
            generated.iter().filter_map(|Generated { outcome, folder, further, .. }| {
                Some(Output {
                    program: outcome.program.as_ref()?,
                    reaching_defs: outcome.reaching_defs.as_ref(),
                    further,
                    folder,
                })
            });
        writing::programs(out_dir, &Vec::from_iter(outputs))?;
    }
    Ok(())
}
