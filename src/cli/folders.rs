//! Gives each input of a batch an output folder that no other writes into.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::sweep::Item;
use crate::api::reading;
use crate::base::diagnostic::Diagnostic;
use crate::engine;
use crate::read::{mlir, sketch};

/// For each item, a path relative to the output folder.
pub fn assign(items: &[Item]) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut folders: Vec<_> = items.iter().map(|item| folder_for(&item.name)).collect();
    let mut namesakes: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    for (index, folder) in folders.iter().enumerate() {
        namesakes.entry(folder.clone()).or_default().push(index);
    }
    for group in namesakes.values().filter(|group| group.len() > 1) {
        tell_apart(items, group, &mut folders);
    }
    // The longer names may be taken too, and so may the folders of a file's units.
    if refuse_collisions(items, &folders).is_err() {
        tell_apart(items, &Vec::from_iter(0..items.len()), &mut folders);
        refuse_collisions(items, &folders)?;
    }
    Ok(folders)
}

/// The name of each target, for its rows and its folder: a built-in one's own, or its file's stem.
pub fn of_targets(targets: &[String]) -> Result<Vec<String>, Diagnostic> {
    let mut names: Vec<String> = Vec::new();
    for target in targets {
        let name = match engine::built_in_target(target) {
            Some(_) => target.to_lowercase(),
            None => {
                let file = Path::new(target).file_name().unwrap_or("target".as_ref());
                folder_for(file.as_ref()).display().to_string()
            }
        };
        if names.iter().any(|earlier| earlier.eq_ignore_ascii_case(&name)) {
            return Err(Diagnostic::error(format!("two targets have the name `{name}`"))
                .help("each has its own rows and folder: leave one out, or rename its file"));
        }
        names.push(name);
    }
    Ok(names)
}

/// Names each of `group` by its path from the deepest folder that holds them all.
fn tell_apart(items: &[Item], group: &[usize], folders: &mut [PathBuf]) {
    let paths: Vec<_> = group.iter().map(|&index| items[index].whole_path()).collect();
    let mut above = paths[0].ancestors().skip(1);
    let shared = above.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
    for (&index, path) in group.iter().zip(&paths) {
        let below = shared.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path);
        let names = below.components().filter(|part| matches!(part, Component::Normal(_)));
        folders[index] = folder_for(&names.collect::<PathBuf>());
    }
}

/// The path without its extension, unless that leaves `.` or `..`.
fn folder_for(relative: &Path) -> PathBuf {
    match relative.file_stem() {
        Some(stem) if stem != "." && stem != ".." => relative.with_file_name(stem),
        _ => relative.into(),
    }
}

fn refuse_collisions(items: &[Item], folders: &[PathBuf]) -> Result<(), Diagnostic> {
    let mut owners: BTreeMap<PathBuf, &Path> = BTreeMap::new();
    let mut claim = |folder: PathBuf, input| match owners.insert(folder.clone(), input) {
        None => Ok(()),
        Some(other) => {
            let (first, second, folder) = (other.display(), Path::display(input), folder.display());
            Err(Diagnostic::error(format!(
                "{first} and {second} would collide in the output folder {folder}"
            ))
            .help("rename one, or give each its own run"))
        }
    };
    let parents: BTreeSet<&Path> = folders.iter().filter_map(|folder| folder.parent()).collect();
    for (item, folder) in items.iter().zip(folders).filter(|(item, _)| item.fault.is_none()) {
        claim(folder.clone(), &item.input)?;
        // `a.mlir` with several units makes folders beside those of the files in `a/`.
        if parents.contains(folder.as_path()) {
            unit_names(&item.input)
                .into_iter()
                .try_for_each(|name| claim(folder.join(name), &item.input))?;
        }
    }
    Ok(())
}

/// The subfolders that a file's units get. A file that cannot be read gets none.
fn unit_names(path: &Path) -> Vec<String> {
    let units = reading::read(path).ok().and_then(|source| {
        if !sketch::is_sketch(path) {
            return mlir::find_units(&source).ok();
        }
        let sketches = sketch::read(&source, &Default::default(), &Default::default()).ok()?;
        Some(sketches.into_iter().map(|sketch| sketch.kernel).collect())
    });
    units.filter(|units| units.len() > 1).into_iter().flatten().map(|unit| unit.name).collect()
}
