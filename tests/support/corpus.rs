//! Whole kernels with their right outputs: the fixtures, and a larger corpus where one is present.
//!
//! A case is a folder with `mapped.mlir`, `architecture.yaml`, `expected/` and perhaps a
//! `faulty.yaml`. Under `same/` Neura's output is right; under `corrected/` it is not.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixtures() -> PathBuf {
    project().join("tests/fixtures")
}

/// The fixtures, then the larger corpus if it is there.
pub fn roots() -> Vec<PathBuf> {
    static TOLD: Once = Once::new();
    let larger = std::env::var_os("TILERULES_CASES").unwrap_or("../shared/cases".into());
    let larger = project().join(larger);
    if larger.is_dir() {
        return vec![fixtures(), larger];
    }
    // Written directly, because the test harness hides what a passing test prints.
    let note =
        "note: the larger corpus is absent, so only the fixtures run (see TILERULES_CASES)\n";
    TOLD.call_once(|| std::io::stderr().write_all(note.as_bytes()).unwrap());
    vec![fixtures()]
}

/// The entries of a folder, sorted.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut entries: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

/// The cases under `root` that have an expected output.
pub fn cases_in(root: &Path) -> Vec<PathBuf> {
    let groups = entries(root).into_iter().filter(|group| group.is_dir());
    let cases = groups.flat_map(|group| entries(&group));
    let cases: Vec<_> = cases.filter(|case| case.join("expected").is_dir()).collect();
    assert!(!cases.is_empty(), "{root:?} has no cases");
    cases
}

pub fn cases() -> Vec<PathBuf> {
    roots().iter().flat_map(|root| cases_in(root)).collect()
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}
