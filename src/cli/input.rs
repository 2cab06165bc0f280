//! Reads a run's files: the kernel, and the architecture, bindings and rules that go with it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{ConsumerFlags, Loading};
use super::{Failure, inputs_read};
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::{self, Source};
use crate::base::wording::{closest, joined};
use crate::consumers::Consumer;
use crate::derive::Rules;
use crate::driver::Pipeline;
use crate::model::architecture::Architecture;
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;
use crate::model::program::Program;
use crate::read::bindings::Bindings;

const ARCHITECTURE: &str = "architecture.yaml";
const BINDINGS: &str = "bindings.yaml";
const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file, or standard input for `-`. A byte order mark selects UTF-8 or UTF-16.
pub fn read(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let name = if is_stdin(path) { "<stdin>".into() } else { path.display().to_string() };
    inputs_read::record(if is_stdin(path) { Path::new("/dev/stdin") } else { path }, &name);
    let bytes = read_bytes(path).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => source::too_large(&name),
        io::ErrorKind::PermissionDenied if path.is_dir() => unreadable_folder(&name, &error),
        _ if path.is_dir() => {
            Diagnostic::error(format!("cannot read {name}: it is a directory, not a file"))
                .help("name a file in it; `tilerules batch` takes folders of kernels")
        }
        _ => Diagnostic::error(format!("cannot read {name}: {error}"))
            .help("check the path and its permissions"),
    })?;
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(Diagnostic::error(format!("{name} is MLIR bytecode, not text")).help(
            "run `mlir-neura-opt` without `--emit-bytecode`, or pass the file through it once",
        ));
    }
    // Plain UTF-8 keeps its buffer: a copy would double the memory that a large input needs.
    let text = match encoding_rs::UTF_8.decode(&bytes).0 {
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).unwrap_or_default()
        }
        text => text.into_owned(),
    };
    Ok(Source::new(name, text))
}

pub fn unreadable_folder(name: &str, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read the folder {name}: {cause}"))
        .help("check its permissions")
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if is_stdin(path) {
        (Box::new(io::stdin().lock()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let within_limit =
        |size| if size > bounds::INPUT_BYTES { Err(io::ErrorKind::FileTooLarge) } else { Ok(size) };
    let mut bytes = Vec::with_capacity(within_limit(size)? as usize + 1);
    within_limit(reader.take(bounds::INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

/// The file of that name beside `input`, if there is one. A broken link counts, to be reported.
fn read_beside(input: &Path, name: &str) -> Result<Option<Arc<Source>>, Diagnostic> {
    let path = input.with_file_name(name);
    (!is_stdin(input) && path.symlink_metadata().is_ok()).then(|| read(&path)).transpose()
}

pub fn rules(files: &[PathBuf], max_rows: usize) -> Result<Rules, Error> {
    let sources: Vec<_> = files.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let rules = Rules::load(&sources, max_rows)?;
    super::console::report(&rules.set.warnings);
    Ok(rules)
}

/// What a run's flags give, read once for all its inputs.
pub struct Setup<'a> {
    architecture: Option<Architecture>,
    rules: Option<Rules>,
    loading: &'a Loading,
}

impl<'a> Setup<'a> {
    pub fn new(loading: &'a Loading) -> Result<Self, Error> {
        let architecture =
            loading.architecture_spec.as_deref().map(|path| Architecture::read(&read(path)?));
        let rules = (!loading.rules.is_empty()).then(|| rules(&loading.rules, loading.max_rows));
        Ok(Self { architecture: architecture.transpose()?, rules: rules.transpose()?, loading })
    }

    /// Records the files that work on `input` will read, before other work can write to them.
    pub fn reserve(&self, input: &Path) {
        let beside =
            [BINDINGS].into_iter().chain(self.architecture.is_none().then_some(ARCHITECTURE));
        for path in beside.map(|name| input.with_file_name(name)).chain([input.into()]) {
            inputs_read::record(&path, &path.display().to_string());
        }
    }

    pub fn architecture(&self, input: &Path) -> Result<Architecture, Diagnostic> {
        if let Some(stated) = &self.architecture {
            return Ok(stated.clone());
        }
        read_beside(input, ARCHITECTURE)?
            .as_ref()
            .map_or(Ok(Architecture::default()), Architecture::read)
    }

    /// The rules for the evaluator, whether or not a user adds any.
    pub fn all_rules(&self) -> Result<Rules, Error> {
        self.rules.clone().map_or_else(|| Rules::load(&[], self.loading.max_rows), Ok)
    }

    pub fn pipeline(&self, input: &Path, flags: &ConsumerFlags) -> Result<Pipeline, Diagnostic> {
        let own = read_beside(input, BINDINGS)?.as_ref().map(Bindings::read).transpose()?;
        let bindings = own.unwrap_or_default().with(&flags.bind);
        let consumer = Consumer { target: flags.target, bindings, allowed: flags.allow.clone() };
        Ok(Pipeline { rules: self.rules.clone(), consumer, skips_check: false })
    }

    /// The units that `--kernel` picks, or all. A function's name picks the kernels inside it.
    pub fn matching<'k>(&self, kernels: &'k [Kernel]) -> Vec<&'k Kernel> {
        let Some(name) = &self.loading.kernel else { return kernels.iter().collect() };
        let name = name.trim_start_matches('@');
        let is_inside = |kernel: &&Kernel| {
            kernel.name.rsplit_once('.').is_some_and(|(function, _)| function == name)
        };
        match kernels.iter().find(|kernel| kernel.name == name) {
            Some(exact) => vec![exact],
            None => kernels.iter().filter(is_inside).collect(),
        }
    }

    pub fn select<'k>(&self, kernels: &'k [Kernel]) -> Result<Vec<&'k Kernel>, Failure> {
        let selected = self.matching(kernels);
        let Some(name) = self.loading.kernel.as_ref().filter(|_| selected.is_empty()) else {
            return Ok(selected);
        };
        let names = kernels.iter().map(Kernel::name);
        let guess = closest(name, names.clone())
            .map(|name| format!("did you mean `{name}`? "))
            .unwrap_or_default();
        let help = format!("{guess}the units are: {}", joined(names, ", "));
        Err(Failure::Usage(Diagnostic::error(format!("no unit is named `{name}`")).help(help)))
    }

    /// A `--program` is that of one unit.
    pub fn select_with_program<'k>(
        &self,
        kernels: &'k [Kernel],
        program: Option<&Path>,
    ) -> Result<(Vec<&'k Kernel>, Option<Program>), Failure> {
        Ok(match program {
            Some(path) => (vec![self.select_one(kernels)?], Some(Program::read(&read(path)?)?)),
            None => (self.select(kernels)?, None),
        })
    }

    pub fn select_one<'k>(&self, kernels: &'k [Kernel]) -> Result<&'k Kernel, Failure> {
        match self.select(kernels)?.as_slice() {
            [only] => Ok(only),
            several => {
                let names = joined(several.iter().map(|kernel| kernel.name()), ", ");
                let error = Diagnostic::error(format!("the input has several units: {names}"));
                Err(Failure::Usage(error.help("pick one with `--kernel NAME`")))
            }
        }
    }
}

/// The names, such as `arg0`, that these units leave to the host.
pub fn names_in<'k>(kernels: &[&'k Kernel]) -> impl Iterator<Item = &'k str> {
    let literals =
        kernels.iter().flat_map(|kernel| kernel.placed()).flat_map(|(_, placed)| &placed.literals);
    literals.filter_map(|folded| match &folded.literal {
        Literal::Name(name) => Some(&**name),
        _ => None,
    })
}

/// A `--bind` that nothing uses is a typo, which would otherwise leave its name unbound in silence.
pub fn refuse_unused_bindings<'n>(
    flags: &ConsumerFlags,
    used: impl Iterator<Item = &'n str>,
) -> Result<(), Diagnostic> {
    if flags.bind.is_empty() {
        return Ok(());
    }
    let used: std::collections::BTreeSet<&str> = used.collect();
    let unused: Vec<_> =
        flags.bind.iter().map(|it| it.name.as_str()).filter(|name| !used.contains(name)).collect();
    if unused.is_empty() {
        return Ok(());
    }
    let help = if used.is_empty() {
        "there are no names to bind".into()
    } else {
        format!("the names are: {}", joined(used, ", "))
    };
    Err(Diagnostic::error(format!("`--bind` names {}, which no unit uses", joined(unused, ", ")))
        .help(help))
}
