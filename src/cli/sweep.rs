//! Finds the inputs of a batch, and gives each a folder that no other writes into.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::input;
use crate::base::diagnostic::Diagnostic;
use crate::read::mlir;

pub struct Item {
    pub input: PathBuf,
    /// Relative to the output folder.
    pub folder: PathBuf,
    /// Found in a folder, and so not necessarily meant to be a mapped kernel.
    pub was_found: bool,
    /// Why this, a folder, could not be searched.
    pub fault: Option<Diagnostic>,
}

/// A folder that cannot be searched becomes an item too, so that it gets a row.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Item>, Diagnostic> {
    let mut items = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let name = Path::new(path.file_name().unwrap_or("input".as_ref()));
            items.push(Item {
                input: path.clone(),
                folder: folder_for(name),
                was_found: false,
                fault: None,
            });
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let (input, fault) = match &entry {
                Ok(entry) if entry.file_type().is_file() && is_mlir(entry.path()) => {
                    (entry.path(), None)
                }
                Ok(_) => continue,
                Err(error) => {
                    let input = error.path().unwrap_or(path);
                    match unsearched(path, error) {
                        _ if is_mlir(input) && !input.is_dir() => (input, None),
                        None => continue,
                        fault => (input, fault),
                    }
                }
            };
            let folder = folder_for(input.strip_prefix(path).unwrap_or(input));
            items.push(Item { input: input.into(), folder, was_found: true, fault });
        }
    }
    if items.is_empty() {
        return Err(Diagnostic::error("no `*.mlir` file was found")
            .help("name mapped kernels, or folders that hold them"));
    }
    without_collisions(items)
}

/// A link that leads nowhere or back up hides no kernel, but a folder that is closed to us may.
fn unsearched(root: &Path, error: &walkdir::Error) -> Option<Diagnostic> {
    let cause = error.io_error()?;
    let Some(path) = error.path() else {
        return Some(input::unreadable_folder(
            &format!("behind a link in {}", root.display()),
            cause,
        ));
    };
    (path.is_dir() || cause.kind() == io::ErrorKind::PermissionDenied)
        .then(|| input::unreadable_folder(&path.display().to_string(), cause))
}

fn is_mlir(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mlir"))
}

/// The path without its extension, unless that leaves `.` or `..`.
fn folder_for(relative: &Path) -> PathBuf {
    match relative.file_stem() {
        Some(stem) if stem != "." && stem != ".." => relative.with_file_name(stem),
        _ => relative.into(),
    }
}

fn without_collisions(mut items: Vec<Item>) -> Result<Vec<Item>, Diagnostic> {
    let mut seen = std::collections::BTreeSet::new();
    items.retain(|item| seen.insert((item.input.clone(), item.folder.clone())));
    let mut owners: BTreeMap<PathBuf, &Path> = BTreeMap::new();
    let mut claim = |folder: PathBuf, input| match owners.insert(folder.clone(), input) {
        None => Ok(()),
        Some(other) => {
            let (first, second, folder) = (other.display(), Path::display(input), folder.display());
            Err(Diagnostic::error(format!(
                "{first} and {second} would collide in the output folder {folder}"
            ))
            .help("name a folder above both, or give each its own run"))
        }
    };
    let parents: std::collections::BTreeSet<&Path> =
        items.iter().filter_map(|item| item.folder.parent()).collect();
    for item in items.iter().filter(|item| item.fault.is_none()) {
        claim(item.folder.clone(), &item.input)?;
        // `a.mlir` with several units makes folders beside those of the files in `a/`.
        if parents.contains(item.folder.as_path()) {
            unit_names(&item.input)
                .into_iter()
                .try_for_each(|name| claim(item.folder.join(name), &item.input))?;
        }
    }
    Ok(items)
}

/// The subfolders that a file's units get. A file that cannot be read gets none.
fn unit_names(path: &Path) -> Vec<String> {
    let units = input::read(path).ok().and_then(|source| mlir::find_units(&source).ok());
    units.filter(|units| units.len() > 1).into_iter().flatten().map(|unit| unit.name).collect()
}
