//! `tilerules generate`, whose work on one file `batch` shares.

use std::path::{Path, PathBuf};

use super::args::{Generate, Writing};
use super::input::{self, Setup};
use super::{Failure, console, output};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::wording::counted;
use crate::driver::{Outcome, Pipeline};
use crate::model::array::Array;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::read::mlir;

pub fn run(arguments: &Generate) -> Result<(), Failure> {
    let Generate { input, out_dir, writing } = arguments;
    let setup = Setup::new(&input.loading)?;
    let kernels = mlir::read(&input::read(&input.path)?)?;
    let selected = setup.select(&kernels)?;
    input::refuse_unused_bindings(&writing.consumer, input::names_in(&selected))?;
    let job = Job {
        setup: &setup,
        writing,
        input: &input.path,
        out_dir,
        has_several_units: kernels.len() > 1,
    };
    let units = job.run(&selected)?;
    units.iter().for_each(|unit| console::report(&unit.diagnostics));
    if units.iter().any(Unit::has_failed) {
        return Err(Failure::Reported);
    }
    if !writing.quiet {
        console::tell(&units.iter().filter_map(Unit::summary).collect::<String>());
    }
    // The process is about to end, which frees these faster than dropping them.
    std::mem::forget(units);
    std::mem::forget(kernels);
    Ok(())
}

/// One input file, and where its programs go.
pub struct Job<'a> {
    pub setup: &'a Setup<'a>,
    pub writing: &'a Writing,
    pub input: &'a Path,
    pub out_dir: &'a Path,
    pub has_several_units: bool,
}

pub struct Unit<'k> {
    pub kernel: &'k Kernel,
    pub array: Array,
    pub folder: PathBuf,
    pub program: Option<Program>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Job<'_> {
    /// Writes every unit's files, or, if any unit fails, none.
    pub fn run<'k>(&self, kernels: &[&'k Kernel]) -> Result<Vec<Unit<'k>>, Failure> {
        let architecture = self.setup.architecture(self.input)?;
        let pipeline = self.setup.pipeline(self.input, &self.writing.consumer)?;
        let pipeline = Pipeline { skips_check: self.writing.no_check, ..pipeline };
        let generate = |&kernel: &&'k Kernel| {
            self.generate(&pipeline, kernel, Array::new(&architecture, kernel))
        };
        let mut units: Vec<_> = kernels.iter().map(generate).collect();
        if let Some(first) = units.first_mut() {
            first.diagnostics.splice(0..0, architecture.warnings().iter().cloned());
        }
        if !units.iter().any(Unit::has_failed) {
            let programs: Vec<_> = units
                .iter()
                .filter_map(|unit| Some((unit.program.as_ref()?, unit.folder.as_path())))
                .collect();
            output::write_programs(self.out_dir, &programs)?;
        }
        Ok(units)
    }

    fn generate<'k>(&self, pipeline: &Pipeline, kernel: &'k Kernel, array: Array) -> Unit<'k> {
        let (program, diagnostics) = match pipeline.generate(kernel, &array) {
            Ok(Outcome { program, diagnostics }) => (Some(program), diagnostics),
            Err(Error(diagnostics)) => (None, diagnostics),
        };
        let folder = if self.has_several_units {
            self.out_dir.join(&kernel.name)
        } else {
            self.out_dir.into()
        };
        Unit { kernel, array, folder, program, diagnostics }
    }
}

impl Unit<'_> {
    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn summary(&self) -> Option<String> {
        let description = describe(self.kernel, &self.array, self.program.as_ref()?);
        Some(format!("{description}, written to {}\n", self.folder.display()))
    }
}

/// `dot: 4x4 mesh (architecture.yaml), II 5, 9 tiles, 24 instructions`.
pub fn describe(kernel: &Kernel, array: &Array, program: &Program) -> String {
    let tiles = counted(program.tile_count(), "tile");
    let instructions = counted(program.instruction_count(), "instruction");
    format!("{}: {}, II {}, {tiles}, {instructions}", kernel.name, array.describe(), program.ii)
}
