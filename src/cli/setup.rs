//! What a run's flags give, read once for all its inputs, and the files that go with each input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{Input, Loading};
use super::input::{self, is_stdin, read};
use super::strictness::Strictness;
use super::{Failure, coverage, inputs_read, selection};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::base::wording::{closest, joined};
use crate::engine::{self, Rules, embedded};
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::bindings::{Bindings, Expected};
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::{Driver, Outcome, Unit};
use crate::read::mlir::typing::{self, SourceFile};
use crate::read::sketch::{self, Sketch};

const ARCHITECTURE: &str = "architecture.yaml";
const BINDINGS: &str = "bindings.yaml";

#[derive(Clone)]
pub struct Setup<'a> {
    pub loading: &'a Loading,
    pub driver: Driver,
    pub strictness: Strictness<'a>,

    target: Option<Vec<Arc<Source>>>,
    rule_files: Vec<Arc<Source>>,
    architecture: Option<Architecture>,
    bindings: Option<Bindings>,
    source: Option<SourceFile>,
}

/// The chosen units of one input, with all that goes with them.
pub struct Units {
    /// The warnings about the architecture file, which are errors where they are denied.
    pub remarks: Vec<Diagnostic>,
    /// The input has several units, whether or not all are chosen.
    has_several: bool,
    bindings: Bindings,
    given: Option<Program>,
    pub expected: Option<Expected>,
    chosen: Vec<(Kernel, Array, Option<SourceFile>)>,
}

impl Units {
    pub fn iter(&self) -> impl Iterator<Item = Unit<'_>> {
        let (bindings, given) = (&self.bindings, self.given.as_ref());
        self.chosen.iter().map(move |(kernel, array, source)| Unit {
            kernel,
            array,
            bindings,
            source: source.as_ref(),
            given,
            expected: self.expected.as_ref(),
        })
    }

    /// Where a unit's files go. Each of several units has a subfolder.
    pub fn folder(&self, unit: Unit, out_dir: &Path) -> PathBuf {
        if self.has_several { out_dir.join(&unit.kernel.name) } else { out_dir.into() }
    }

    pub fn only(&self) -> Result<Unit<'_>, Failure> {
        selection::require_one(&Vec::from_iter(self.iter().map(|unit| unit.kernel)))?;
        Ok(self.iter().next().expect("there is one"))
    }
}

/// How a command takes kernels from a text: strictly, or whatever can be salvaged.
pub type KernelReader = fn(&Arc<Source>) -> Result<Vec<Kernel>, Error>;

impl<'a> Setup<'a> {
    pub fn new(loading: &'a Loading) -> Result<Self, Failure> {
        Ok(Self::for_each_target(loading)?.remove(0))
    }

    /// One for each `--target`, or one without any. Each file is read once, since it may be a pipe.
    pub fn for_each_target(loading: &'a Loading) -> Result<Vec<Self>, Failure> {
        let first = Self::read(loading)?;
        let mut all = vec![first.clone()];
        for target in loading.targets.iter().skip(1) {
            all.push(
                Self { target: Some(target_files(target)?), ..first.clone() }
                    .with_rule_files(&[])?,
            );
        }
        refuse_unknown_limits(loading, all.iter().map(|setup| &setup.driver.rules))?;
        if coverage::log().is_some() {
            all.iter_mut().for_each(Self::count_firings);
        }
        Ok(all)
    }

    /// The same, with its rules loaded again and `more` among them. Only new warnings are shown.
    pub fn with_rule_files(&self, more: &[Arc<Source>]) -> Result<Self, Error> {
        let files = [&self.rule_files, more].concat();
        let mut rules = Rules::load(self.target.as_deref(), &files, self.loading.max_rows)?;
        if self.driver.is_inspecting {
            rules = rules.with_analysis()?;
        }
        let known =
            Vec::from_iter(self.driver.rules.set.warnings.iter().map(Diagnostic::to_string));
        let fresh = rules.set.warnings.iter().filter(|it| !known.contains(&it.to_string()));
        self.strictness.warn(&Vec::from_iter(fresh.cloned()))?;
        Ok(Self { driver: Driver { rules, ..self.driver.clone() }, ..self.clone() })
    }

    fn read(loading: &'a Loading) -> Result<Self, Failure> {
        let strictness =
            Strictness { denies_warnings: loading.deny_warnings, allowed: &loading.allow };
        let target = loading.targets.first().map(|name| target_files(name)).transpose()?;
        let rule_files =
            loading.rules.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        let rules = Rules::load(target.as_deref(), &rule_files, loading.max_rows)?;
        strictness.warn(&rules.set.warnings)?;
        let read_stated = |path: &Option<PathBuf>| path.as_deref().map(read).transpose();
        Ok(Self {
            loading,
            strictness,
            driver: Driver {
                allowed: loading.allow.clone(),
                skips_repairs: loading.no_repair,
                runs_data: true,
                tolerance: loading.tolerance,
                ..Driver::new(rules)
            },

            target,
            rule_files,
            architecture: read_stated(&loading.architecture_spec)?
                .as_ref()
                .map(Architecture::read)
                .transpose()?,
            bindings: loading.bindings.as_deref().map(input::read_bindings).transpose()?,
            source: read_stated(&loading.source)?.map(|text| SourceFile { text, is_named: true }),
        })
    }

    /// For the commands that go on past errors, and ask the evaluator.
    pub fn for_inspection(loading: &'a Loading) -> Result<Self, Failure> {
        let mut setup = Self::read(loading)?;
        refuse_unknown_limits(loading, [&setup.driver.rules].into_iter())?;
        setup.driver.rules = setup.driver.rules.with_analysis()?;
        (setup.driver.is_inspecting, setup.driver.runs_data) = (true, false);
        if coverage::log().is_some() {
            setup.count_firings();
        }
        Ok(setup)
    }

    pub fn count_firings(&mut self) {
        coverage::start(&mut self.driver.rules);
    }

    /// Takes a unit through the stages. A warning that is denied comes out as an error.
    pub fn run<'u>(&self, unit: Unit<'u>) -> Outcome<'u> {
        let mut outcome = self.driver.run(unit);
        self.strictness.apply(&mut outcome.diagnostics);
        outcome
    }

    /// Records the files that work on `input` will read, before other work can write to them.
    pub fn reserve(&self, input: &Path) {
        let names = [
            self.bindings.is_none().then_some(BINDINGS),
            self.architecture.is_none().then_some(ARCHITECTURE),
        ];
        for path in
            names.into_iter().flatten().map(|name| input.with_file_name(name)).chain([input.into()])
        {
            inputs_read::record(&path, &path.display().to_string());
        }
    }

    /// Reads a command's one input, or its `--program` alone, and hands the units to `work`.
    pub fn with_units<T>(
        &self,
        input: &Input,
        program: Option<&Path>,
        read_kernels: KernelReader,
        work: impl FnOnce(&Units) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let read_given = |path| read(path).and_then(|text| Ok((Program::read(&text)?, text)));
        let (kernels, given, beside) = match (input.path.as_deref(), program) {
            (Some(path), _) => (
                self.kernels(path, &read(path)?, read_kernels)?,
                program.map(read_given).transpose()?,
                path,
            ),
            (None, Some(path)) => {
                let (program, text) = read_given(path)?;
                (vec![crate::read::absent_kernel(&text, &program)?], Some((program, text)), path)
            }
            (None, None) => {
                let error = Diagnostic::error("there is no input")
                    .help("name a mapped MLIR file, or give `--program`");
                return Err(Failure::Usage(error));
            }
        };
        let selected = selection::select(self.loading, &kernels)?;
        if given.is_some() {
            selection::require_one(&selected)?;
        }
        let given = given.map(|(program, _)| program);
        if input.path.is_some() {
            selection::refuse_unused_bindings(&self.loading.bind, selection::names_in(&selected))?;
        }
        work(&Units { given, ..self.units(beside, kernels)? })
    }

    /// The extension of `input` tells whether its `text` is a sketch or MLIR.
    pub fn kernels(
        &self,
        input: &Path,
        text: &Arc<Source>,
        read_mlir: KernelReader,
    ) -> Result<Vec<Kernel>, Error> {
        if !sketch::is_sketch(input) {
            return read_mlir(text);
        }
        Ok(self.sketches(input, text)?.into_iter().map(|sketch| sketch.kernel).collect())
    }

    pub fn sketches(&self, input: &Path, text: &Arc<Source>) -> Result<Vec<Sketch>, Diagnostic> {
        sketch::read(text, &self.architecture(input)?, &self.driver.rules.machine)
    }

    fn architecture(&self, input: &Path) -> Result<Architecture, Diagnostic> {
        match &self.architecture {
            Some(stated) => Ok(stated.clone()),
            None => input::beside(input, ARCHITECTURE)
                .map_or(Ok(Architecture::default()), |path| Architecture::read(&read(&path)?)),
        }
    }

    /// Finds the files for those of `kernels` that the flags pick, and infers their types.
    pub fn units(&self, input: &Path, mut kernels: Vec<Kernel>) -> Result<Units, Diagnostic> {
        let architecture = self.architecture(input)?;
        let bindings = match &self.bindings {
            Some(stated) => stated.clone(),
            None => input::beside(input, BINDINGS)
                .map_or(Ok(Bindings::default()), |path| input::read_bindings(&path))?,
        };
        let bindings = bindings.with(&self.loading.bind);
        let has_several = kernels.len() > 1;
        let picked = selection::matching(self.loading, &kernels);
        let picked: BTreeSet<_> = picked.iter().map(|kernel| kernel.name.clone()).collect();
        kernels.retain(|kernel| picked.contains(&kernel.name));
        let unit = |mut kernel| {
            let source = self.source.clone().or_else(|| found_source(input, &kernel));
            typing::infer_types(&mut kernel, source.as_ref());
            let array = Array::new(&architecture, &kernel);
            (kernel, array, source)
        };
        let chosen = kernels.into_iter().map(unit).collect();
        let mut remarks = architecture.warnings().to_vec();
        self.strictness.apply(&mut remarks);
        Ok(Units { remarks, has_several, bindings, given: None, expected: None, chosen })
    }
}

/// The file beside the input that the kernel's locations name. One that cannot be read is passed over.
fn found_source(input: &Path, kernel: &Kernel) -> Option<SourceFile> {
    let path = input.with_file_name(typing::source_name(kernel)?);
    let text =
        (!is_stdin(input) && !is_stdin(&path) && path.is_file()).then(|| read(&path).ok())??;
    Some(SourceFile { text, is_named: false })
}

pub fn rules(
    target: Option<&str>,
    files: &[PathBuf],
    max_rows: usize,
    strictness: &Strictness,
) -> Result<Rules, Failure> {
    let target = target.map(target_files).transpose()?;
    let files: Vec<_> = files.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let rules = Rules::load(target.as_deref(), &files, max_rows)?;
    strictness.warn(&rules.set.warnings)?;
    Ok(rules)
}

/// A built-in target by its name, or else a user's file.
fn target_files(target: &str) -> Result<Vec<Arc<Source>>, Failure> {
    match engine::built_in_target(target) {
        Some(files) => Ok(files),
        None if target.contains(['.', '/']) || Path::new(target).is_file() => {
            let file = read(Path::new(target))?;
            if file.text.trim().is_empty() {
                let error = Diagnostic::error(format!("the target {} is empty", file.name));
                return Err(error.help("a target lists at least its `opcodes`").into());
            }
            Ok(vec![file])
        }
        None => Err(unknown_target(target)),
    }
}

pub fn unknown_target(name: &str) -> Failure {
    let names = embedded::TARGETS.iter().map(|(name, _)| *name);
    let guess = closest(name, names.clone())
        .map(|name| format!("did you mean `{name}`? "))
        .unwrap_or_default();
    let help = format!(
        "{guess}the built-in targets are {}; `--target FILE.dl` loads your own",
        joined(names, " and ")
    );
    Failure::Usage(Diagnostic::error(format!("there is no target `{name}`")).help(help))
}

/// One script may serve several targets, so the limits of any built-in one count too.
fn refuse_unknown_limits<'r>(
    loading: &Loading,
    loaded: impl Iterator<Item = &'r Rules>,
) -> Result<(), Failure> {
    let mut unknown: Vec<_> = loading.allow.iter().collect();
    let built_in = embedded::TARGETS.iter().filter_map(|(name, _)| {
        Rules::load(engine::built_in_target(name).as_deref(), &[], loading.max_rows).ok()
    });
    let (mut known, mut candidates) = (Vec::new(), loaded.cloned().chain(built_in));
    while let Some(&first) = unknown.first() {
        let Some(rules) = candidates.next() else {
            let error = Diagnostic::error(format!("`--allow` names `{first}`, which is no limit"));
            return Err(Failure::Usage(
                error.help(format!("the limits are {}", joined(known, ", "))),
            ));
        };
        unknown.retain(|code| !rules.limits.iter().any(|limit| limit.eq_ignore_ascii_case(code)));
        for code in rules.limits {
            known.extend((!known.contains(&code)).then_some(code));
        }
    }
    Ok(())
}
