//! The files that this process has read, known by identity, so that no link or other spelling hides one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use file_id::{FileId, get_file_id};

static NAMES: Mutex<BTreeMap<FileId, (PathBuf, String)>> = Mutex::new(BTreeMap::new());

/// Only a regular file is recorded: writing to a terminal or a pipe replaces nothing.
pub fn record(path: &Path, name: &str) {
    if path.is_file()
        && name_of(path).is_none()
        && let Ok(id) = get_file_id(path)
    {
        names().insert(id, (path.into(), name.into()));
    }
}

/// The name under which the file at `path` was recorded.
pub fn name_of(path: &Path) -> Option<String> {
    let id = get_file_id(path).ok()?;
    let (recorded, name) = names().get(&id).cloned()?;
    // A new file may have been given the identity of one that is gone.
    (get_file_id(recorded).ok() == Some(id)).then_some(name)
}

fn names() -> MutexGuard<'static, BTreeMap<FileId, (PathBuf, String)>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}
