//! The list of the `.facts` files that a run wrote into a folder, by which the next run knows them.
//!
//! Each line has a file's hash and name. A file that no longer matches was edited, and is left
//! alone.

use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;

pub const FILE_NAME: &str = ".facts-manifest";

pub fn line(name: &str, bytes: &[u8]) -> String {
    format!("{} {name}\n", hash(bytes))
}

pub fn hash(bytes: &[u8]) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(bytes))
}

/// Follows no link, and reads no FIFO, which would wait for ever.
pub fn read_regular(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok()?.is_file().then(|| fs::read(path).ok())?
}

/// The regular files of `folder` that are as its manifest lists them, but for those that `stay`.
pub fn leftovers(folder: &Path, stays: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let path = folder.join(FILE_NAME);
    // Reading a FIFO would wait for ever.
    let manifest = if path.is_file() { fs::read_to_string(path).ok() } else { None };
    let leftover = |listed: &str| {
        let name = listed.split_once(' ')?.1.trim_end();
        let path = folder.join(Path::new(name).file_name()?);
        if !name.ends_with(".facts") || stays(&path) {
            return None;
        }
        (line(name, &read_regular(&path)?) == listed).then_some(path)
    };
    manifest.iter().flat_map(|text| text.split_inclusive('\n')).filter_map(leftover).collect()
}
