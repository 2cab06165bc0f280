//! Finds the inputs among files and folders, and works on them in parallel.

use std::collections::BTreeSet;
use std::io;
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use file_id::{FileId, get_file_id};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::args::Loading;
use crate::api::compiler::KernelReader;
use crate::api::reading;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::model::kernel::Kernel;
use crate::read::{mlir, sketch};
use crate::{Compiler, Text};

/// The extensions of the files that a search for kernels finds.
pub const KERNELS: &[&str] = &["mlir", sketch::KERNELS];

pub struct Item {
    pub input: PathBuf,
    /// Its path from the folder in which it was found, or else its file name.
    pub name: PathBuf,
    /// Found in a folder, and so not necessarily meant to be a mapped kernel.
    was_found: bool,
    /// Why this, a folder, could not be searched.
    pub fault: Option<Diagnostic>,
}

impl Item {
    pub fn input(&self) -> Text {
        Text::from(&self.input)
    }

    pub fn text(&self) -> Result<Arc<Source>, Diagnostic> {
        self.fault.clone().map_or_else(|| reading::read(&self.input), Err)
    }

    /// A file that was only found may have no unit.
    pub fn kernels(
        &self,
        compiler: &Compiler,
        text: &Arc<Source>,
        read_named: KernelReader,
    ) -> Result<Vec<Kernel>, Error> {
        compiler.kernels(
            &self.input(),
            text,
            if self.was_found { mlir::find_units } else { read_named },
        )
    }

    /// From the root, and with the names that links have, as far as no `..` has to be followed.
    pub fn whole_path(&self) -> PathBuf {
        let path = path::absolute(&self.input).unwrap_or_else(|_| self.input.clone());
        let climbs = |folder: &&Path| folder.components().next_back() == Some(Component::ParentDir);
        let resolved = path.ancestors().find(climbs).and_then(|folder| {
            Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?))
        });
        resolved.unwrap_or(path)
    }
}

/// The files that Neura read to make some kernels. Those have no mapped unit, and are not missed.
#[derive(Default)]
pub struct Sources(BTreeSet<FileId>);

impl Sources {
    pub fn of(item: &Item, kernels: &[Kernel]) -> Self {
        let names = kernels.iter().filter_map(mlir::typing::source_name);
        Self(names.filter_map(|name| get_file_id(item.input.with_file_name(name)).ok()).collect())
    }

    /// With that of `--source`.
    pub fn all<'a>(loading: &Loading, parts: impl Iterator<Item = &'a Self>) -> Self {
        let named = loading.source.iter().filter_map(|path| get_file_id(path).ok());
        Self(parts.flat_map(|part| &part.0).copied().chain(named).collect())
    }

    pub fn has(&self, item: &Item) -> bool {
        get_file_id(&item.input).is_ok_and(|id| self.0.contains(&id))
    }
}

/// The results are in the order of the items. `jobs` is one for each core by default.
pub fn map<I: Sync, T: Send>(
    items: &[I],
    jobs: Option<u16>,
    shows_progress: bool,
    work: impl Fn(&I) -> T + Sync,
) -> Result<Vec<T>, Diagnostic> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).build();
    let pool = pool.map_err(|error| {
        Diagnostic::error(format!("cannot start the threads: {error}"))
            .help("ask for fewer with `-j`")
    })?;
    // indicatif draws only on a terminal.
    let progress =
        if shows_progress { ProgressBar::new(items.len() as u64) } else { ProgressBar::hidden() };
    if let Ok(style) = ProgressStyle::with_template("{bar:40} {pos}/{len} files, {eta} left") {
        progress.set_style(style);
    }
    let results =
        pool.install(|| items.par_iter().map(&work).inspect(|_| progress.inc(1)).collect());
    progress.finish_and_clear();
    Ok(results)
}

/// As [`find`], with each file once however often it is named.
pub fn find_distinct(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<Item>, Diagnostic> {
    let (mut items, mut seen) = (find(paths, extensions)?, BTreeSet::new());
    items.retain(|item| seen.insert(item.whole_path()));
    Ok(items)
}

/// A folder that cannot be searched becomes an item too, so that it gets a row.
pub fn find(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<Item>, Diagnostic> {
    let is_wanted = |path: &Path| {
        path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
    };
    let mut items = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let name = Path::new(path.file_name().unwrap_or("input".as_ref()));
            items.push(Item {
                input: path.clone(),
                name: name.into(),
                was_found: false,
                fault: None,
            });
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let (input, fault) = match &entry {
                Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => {
                    (entry.path(), None)
                }
                Ok(_) => continue,
                Err(error) => {
                    let input = error.path().unwrap_or(path);
                    match unsearched(path, error) {
                        _ if is_wanted(input) && !input.is_dir() => (input, None),
                        None => continue,
                        fault => (input, fault),
                    }
                }
            };
            let name = input.strip_prefix(path).unwrap_or(input).into();
            items.push(Item { input: input.into(), name, was_found: true, fault });
        }
    }
    if items.is_empty() {
        return Err(Diagnostic::error(format!("no `*.{}` file was found", extensions[0]))
            .help("name such files, or folders that hold them"));
    }
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert((item.whole_path(), item.name.clone())));
    Ok(items)
}

/// A link that leads nowhere or back up hides no kernel, but a folder that is closed to us may.
fn unsearched(root: &Path, error: &walkdir::Error) -> Option<Diagnostic> {
    let cause = error.io_error()?;
    let Some(path) = error.path() else {
        return Some(reading::unreadable_folder(
            &format!("behind a link in {}", root.display()),
            cause,
        ));
    };
    (path.is_dir() || cause.kind() == io::ErrorKind::PermissionDenied)
        .then(|| reading::unreadable_folder(&path.display().to_string(), cause))
}
