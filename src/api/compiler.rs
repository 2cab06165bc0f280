//! What the options give, read once for all inputs, and the files that go with each input.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::options::{Options, Text};
use super::unit::Input;
use super::{inputs_read, reading, selection, targets};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::engine::Rules;
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::Driver;
use crate::read::mlir::typing::{self, SourceFile};
use crate::read::sketch::{self, Sketch};
use crate::read::{self, mlir};

const ARCHITECTURE: &str = "architecture.yaml";
const BINDINGS: &str = "bindings.yaml";

/// A target, its rules and the other [`Options`], loaded once for any number of inputs and threads.
#[derive(Clone)]
pub struct Compiler {
    pub(crate) options: Options,
    pub(crate) driver: Driver,
    target: Option<Vec<Arc<Source>>>,
    rule_files: Vec<Arc<Source>>,
    architecture: Option<Architecture>,
    bindings: Option<Bindings>,
    source: Option<SourceFile>,
}

/// How to take kernels from a text: strictly, or whatever can be salvaged.
pub type KernelReader = fn(&Arc<Source>) -> Result<Vec<Kernel>, Error>;

impl Compiler {
    /// Reads the files that `options` name.
    ///
    /// # Errors
    /// If one of them cannot be read or is faulty, or if no target or limit has a name that is given.
    pub fn new(options: Options) -> Result<Self, Error> {
        Ok(Self::for_each_target(options, &[])?.remove(0))
    }

    /// The warnings about the rule files.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.driver.rules.set.warnings
    }

    /// Reads mapped MLIR or a sketch, with the files that go with it.
    ///
    /// # Errors
    /// If one of them cannot be read or is faulty, or if the options name what the input does not have.
    pub fn open(&self, input: impl Into<Text>) -> Result<Input, Error> {
        self.open_with(&input.into(), mlir::read)
    }

    /// One for the options' target, and one for each of the `others`. Each file is read once, since it may be a pipe.
    pub(crate) fn for_each_target(options: Options, others: &[Text]) -> Result<Vec<Self>, Error> {
        let mut all = vec![Self::read(options)?];
        for other in others {
            let next = Self { target: Some(targets::files_of(other)?), ..all[0].clone() };
            all.push(next.with_rule_files(&[])?);
        }
        targets::refuse_unknown_limits(&all[0].options, all.iter().map(|it| &it.driver.rules))?;
        Ok(all)
    }

    fn read(options: Options) -> Result<Self, Error> {
        if let Some(wrong) = options.tolerance.filter(|it| !(0.0..1.0).contains(it)) {
            let error =
                Diagnostic::error(format!("the tolerance {wrong} is not from 0 to below 1"));
            return Err(error.misuse().into());
        }
        let target = options.target.as_ref().map(targets::files_of).transpose()?;
        let rule_files = options.rules.iter().map(Text::read).collect::<Result<Vec<_>, _>>()?;
        let driver = Driver {
            allowed: options.allow.clone(),
            skips_repairs: options.no_repair,
            denies_warnings: options.deny_warnings,
            runs_data: true,
            tolerance: options.tolerance,
            ..Driver::new(Rules::load(target.as_deref(), &rule_files, options.max_rows)?)
        };
        driver.tolerate(&driver.rules.set.warnings)?;
        let read_stated = |text: &Option<Text>| text.as_ref().map(Text::read).transpose();
        let architecture = read_stated(&options.architecture_spec)?;
        Ok(Self {
            driver,
            target,
            rule_files,
            architecture: architecture.as_ref().map(Architecture::read).transpose()?,
            bindings: options.bindings.as_ref().map(reading::bindings).transpose()?,
            source: read_stated(&options.source)?.map(|text| SourceFile { text, is_named: true }),
            options,
        })
    }

    /// The same, with its rules loaded again and `more` among them.
    pub(crate) fn with_rule_files(&self, more: &[Arc<Source>]) -> Result<Self, Error> {
        let files = [&self.rule_files, more].concat();
        let rules = Rules::load(self.target.as_deref(), &files, self.options.max_rows)?;
        self.driver.tolerate(&rules.set.warnings)?;
        let rules = if self.driver.is_inspecting { rules.with_analysis()? } else { rules };
        Ok(Self { driver: Driver { rules, ..self.driver.clone() }, ..self.clone() })
    }

    /// Records the files that work on `input` will read, before other work can write to them.
    pub(crate) fn reserve(&self, input: &Path) {
        let names = [
            self.bindings.is_none().then_some(BINDINGS),
            self.architecture.is_none().then_some(ARCHITECTURE),
        ];
        let beside = names.into_iter().flatten().map(|name| input.with_file_name(name));
        for path in beside.chain([input.into()]) {
            inputs_read::record(&path, &path.display().to_string());
        }
    }

    pub(crate) fn open_with(&self, input: &Text, read_mlir: KernelReader) -> Result<Input, Error> {
        let kernels = self.kernels(input, &input.read()?, read_mlir)?;
        let selected = selection::select(&self.options, &kernels)?;
        selection::refuse_unused_bindings(&self.options.bind, selection::names_in(&selected))?;
        Ok(self.input(input, kernels)?)
    }

    /// Reads a program that has no kernel.
    pub(crate) fn open_program(&self, program: &Text) -> Result<Input, Error> {
        let text = program.read()?;
        let given = Program::read(&text)?;
        let kernels = vec![read::absent_kernel(&text, &given)?];
        selection::select(&self.options, &kernels)?;
        Ok(Input { given: Some(given), ..self.input(program, kernels)? })
    }

    /// The extension of `input` tells whether its `text` is a sketch or MLIR.
    pub(crate) fn kernels(
        &self,
        input: &Text,
        text: &Arc<Source>,
        read_mlir: KernelReader,
    ) -> Result<Vec<Kernel>, Error> {
        if !sketch::is_sketch(&input.path) {
            return read_mlir(text);
        }
        Ok(self.sketches(input, text)?.into_iter().map(|sketch| sketch.kernel).collect())
    }

    pub(crate) fn sketches(
        &self,
        input: &Text,
        text: &Arc<Source>,
    ) -> Result<Vec<Sketch>, Diagnostic> {
        sketch::read(text, &self.architecture(input)?, &self.driver.rules.machine)
    }

    fn architecture(&self, input: &Text) -> Result<Architecture, Diagnostic> {
        match (&self.architecture, input.beside(ARCHITECTURE)) {
            (Some(stated), _) => Ok(stated.clone()),
            (None, Some(path)) => Architecture::read(&reading::read(&path)?),
            (None, None) => Ok(Architecture::default()),
        }
    }

    /// Finds the files for those of `kernels` that the options pick, and infers their types.
    pub(crate) fn input(
        &self,
        input: &Text,
        mut kernels: Vec<Kernel>,
    ) -> Result<Input, Diagnostic> {
        let architecture = self.architecture(input)?;
        let bindings = match (&self.bindings, input.beside(BINDINGS)) {
            (Some(stated), _) => stated.clone(),
            (None, Some(path)) => reading::bindings(&path.into())?,
            (None, None) => Bindings::default(),
        };
        let has_several = kernels.len() > 1;
        let picked = selection::matching(&self.options, &kernels);
        let picked: BTreeSet<_> = picked.iter().map(|kernel| kernel.name.clone()).collect();
        kernels.retain(|kernel| picked.contains(&kernel.name));
        let unit = |mut kernel| {
            let source = self.source.clone().or_else(|| found_source(input, &kernel));
            typing::infer_types(&mut kernel, source.as_ref());
            let array = Array::new(&architecture, &kernel);
            (kernel, array, source)
        };
        let mut remarks = architecture.warnings().to_vec();
        self.driver.deny(&mut remarks);
        Ok(Input {
            driver: self.driver.clone(),
            max_cycles: self.options.max_cycles,
            remarks,
            has_several,
            bindings: bindings.with(&self.options.bind),
            given: None,
            expected: None,
            chosen: kernels.into_iter().map(unit).collect(),
        })
    }
}

/// The file beside the input that the kernel's locations name. One that cannot be read is passed over.
fn found_source(input: &Text, kernel: &Kernel) -> Option<SourceFile> {
    let path = input.beside(typing::source_name(kernel)?).filter(|path| path.is_file())?;
    Some(SourceFile { text: reading::read(&path).ok()?, is_named: false })
}
