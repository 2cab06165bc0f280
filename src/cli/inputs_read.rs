//! The files that this run reads, known by identity, so that no link or other spelling hides one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use file_id::{FileId, get_file_id};

static NAMES: Mutex<BTreeMap<FileId, String>> = Mutex::new(BTreeMap::new());

/// Only a regular file is recorded: writing to a terminal or a pipe replaces nothing.
pub fn record(path: &Path, name: &str) {
    if path.is_file()
        && let Ok(id) = get_file_id(path)
    {
        names().entry(id).or_insert_with(|| name.into());
    }
}

/// The name under which the file at `path` was recorded.
pub fn name_of(path: &Path) -> Option<String> {
    let id = get_file_id(path).ok()?;
    names().get(&id).cloned()
}

fn names() -> MutexGuard<'static, BTreeMap<FileId, String>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}
