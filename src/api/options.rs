//! What a caller can ask for. Each option is the command's flag of the same name.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reading;
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::model::bindings::Binding;

/// The text of an input. Any path converts into one, and its file is read when it is needed.
#[derive(Clone, Debug)]
pub struct Text {
    pub(crate) path: PathBuf,
    contents: Option<Arc<str>>,
}

impl Text {
    /// A text in memory. Diagnostics call it `name`, and no file counts as being beside it.
    pub fn new(name: &str, contents: &str) -> Self {
        Self { path: name.into(), contents: Some(contents.into()) }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.contents.is_none().then_some(&self.path)
    }

    pub(crate) fn read(&self) -> Result<Arc<Source>, Diagnostic> {
        match &self.contents {
            Some(contents) => reading::of_text(&self.path.to_string_lossy(), contents),
            None => reading::read(&self.path),
        }
    }

    pub(crate) fn beside(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        reading::beside(self.file()?, name)
    }
}

impl<P: AsRef<Path>> From<P> for Text {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), contents: None }
    }
}

/// The settings of a [`Compiler`](crate::Compiler). Each is the command's flag of the same name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) target: Option<Text>,
    pub(crate) rules: Vec<Text>,
    pub(crate) architecture_spec: Option<Text>,
    pub(crate) bindings: Option<Text>,
    pub(crate) bind: Vec<Binding>,
    pub(crate) source: Option<Text>,
    pub(crate) kernel: Option<String>,
    pub(crate) allow: Vec<String>,
    pub(crate) no_repair: bool,
    pub(crate) deny_warnings: bool,
    pub(crate) tolerance: Option<f64>,
    pub(crate) max_rows: usize,
    pub(crate) max_cycles: i64,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// No target and no rule file. The architecture, the bindings and the source are the files beside each input.
    pub fn new() -> Self {
        Self {
            target: None,
            rules: Vec::new(),
            architecture_spec: None,
            bindings: None,
            bind: Vec::new(),
            source: None,
            kernel: None,
            allow: Vec::new(),
            no_repair: false,
            deny_warnings: false,
            tolerance: None,
            max_rows: bounds::DEFAULT_MAX_ROWS,
            max_cycles: bounds::DEFAULT_MAX_CYCLES,
        }
    }

    /// Generates for a machine: `zeonica`, `vectorcgra`, or a rule file that describes one.
    pub fn target(self, target: impl Into<Text>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Adds a rule file.
    pub fn rules(mut self, rules: impl Into<Text>) -> Self {
        self.rules.push(rules.into());
        self
    }

    /// The array's YAML.
    pub fn architecture_spec(self, yaml: impl Into<Text>) -> Self {
        Self { architecture_spec: Some(yaml.into()), ..self }
    }

    /// The YAML with the values and arrays for the kernel's names.
    pub fn bindings(self, yaml: impl Into<Text>) -> Self {
        Self { bindings: Some(yaml.into()), ..self }
    }

    /// Gives a name such as `arg0` its value, over any in the bindings.
    ///
    /// # Errors
    /// If no kernel can have that name, or the value is no number.
    pub fn bind(mut self, name: &str, value: impl Display) -> Result<Self, Error> {
        self.bind.push(format!("{name}={value}").parse::<Binding>().map_err(Diagnostic::error)?);
        Ok(self)
    }

    /// The LLVM-dialect file that Neura read.
    pub fn source(self, mlir: impl Into<Text>) -> Self {
        Self { source: Some(mlir.into()), ..self }
    }

    /// Keeps only this unit: a function's name, or `FUNCTION.K` for its K-th kernel.
    pub fn kernel(self, name: &str) -> Self {
        Self { kernel: Some(name.into()), ..self }
    }

    /// Makes the errors of a limit warnings.
    pub fn allow(mut self, limit: &str) -> Self {
        self.allow.push(limit.into());
        self
    }

    /// Leaves the program as routing gives it.
    pub fn no_repair(self) -> Self {
        Self { no_repair: true, ..self }
    }

    /// Makes every warning an error, except those of the allowed limits.
    pub fn deny_warnings(self) -> Self {
        Self { deny_warnings: true, ..self }
    }

    /// How far two floats may differ, relative to the larger: from 0 to below 1.
    pub fn tolerance(self, fraction: f64) -> Self {
        Self { tolerance: Some(fraction), ..self }
    }

    /// Stops a rule or a query that makes more rows than this.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Gives up on a run that has not returned after this many cycles.
    pub fn max_cycles(self, cycles: u32) -> Self {
        Self { max_cycles: cycles.into(), ..self }
    }
}
