//! `tilerules generate`, whose work on one file `batch` shares.

use std::path::{Path, PathBuf};

use super::args::Generate;
use super::setup::{Setup, Units};
use super::verdict::{self, Verdict};
use super::{Failure, console, output};
use crate::analysis::layout::Layout;
use crate::pipeline::Outcome;
use crate::read::mlir;
use crate::write::files::Output;
use crate::write::memory;

pub fn run(Generate { input, out_dir, writing, format }: &Generate) -> Result<(), Failure> {
    let mut folders = Vec::new();
    let verdicts = Setup::new(&input.loading).and_then(|mut setup| {
        setup.driver.skips_check = writing.no_check;

        setup.with_units(input, None, mlir::read, |units| {
            let take = |Generated { verdict, folder, .. }| {
                folders.push(folder);
                verdict
            };
            let generated = compile(&setup, units, out_dir);
            write(&generated, out_dir)?;
            Ok(generated.into_iter().map(take).collect())
        })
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
    memory: Option<String>,
}

pub fn compile<'u>(setup: &Setup, units: &'u Units, out_dir: &Path) -> Vec<Generated<'u>> {
    let each = units.iter().map(|unit| {
        let mut outcome = setup.run(unit);
        let has_memory_file = !outcome.bindings.arrays.is_empty() || outcome.needs_shared_memory();
        Generated {
            memory: outcome.program.as_ref().filter(|_| has_memory_file).map(|program| {
                memory::render(&Layout::of(outcome.kernel, &outcome.bindings, program))
            }),
            verdict: Verdict::of(unit, &mut outcome),
            folder: units.folder(unit, out_dir),
            outcome,
        }
    });
    let mut generated: Vec<_> = each.collect();
    if let Some(first) = generated.first_mut() {
        first.verdict.findings.splice(0..0, units.remarks.iter().cloned());
    }
    generated
}

/// Writes every unit's files, or, if any unit fails, none.
pub fn write(generated: &[Generated], out_dir: &Path) -> Result<(), Failure> {
    if generated.iter().all(|unit| unit.verdict.errors() == 0) {
        let outputs =
            generated.iter().filter_map(|Generated { outcome, folder, memory, .. }| {
                Some(Output {
                    program: outcome.program.as_ref()?,
                    reaching_defs: outcome.reaching_defs.as_ref(),
                    memory: memory.as_deref(),
                    folder,
                })
            });
        output::write_programs(out_dir, &Vec::from_iter(outputs))?;
    }
    Ok(())
}
