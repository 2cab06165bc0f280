//! The file that tells a test bench what to load, what to provide, and how to read the results.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::derived::{Files, is_plain_name};
use super::manifest::{self, read_regular};
use crate::analysis::layout::{Layout, Placed};
use crate::base::grid::Tile;
use crate::base::wording::joined;
use crate::model::word::Scalar;

pub const FILE_NAME: &str = "tmp-generated-memory.json";

/// One array a line. `files` are those that rules have derived.
pub fn render(layout: &Layout, files: &Files) -> String {
    let tiles = |tiles: &[Tile]| json!(tiles.iter().map(Tile::to_string).collect::<Vec<_>>());
    let line = |placed: &Placed| {
        let words = placed.array.elements().map(|(number, scalar)| number.word(scalar));
        let describe = |&scalar| described(scalar, placed.is_unsigned);
        let element = match &*placed.array.scalars {
            [only] => describe(only),
            each => each.iter().map(describe).collect(),
        };
        format!(
            r#"  {{"name": {}, "address": {}, "element": {element}, "words": {}, "loads": {}, "stores": {}}}"#,
            json!(placed.array.name),
            placed.address,
            serde_json::to_string(&words.collect::<Vec<_>>()).unwrap_or_default(),
            tiles(&placed.loads),
            tiles(&placed.stores),
        )
    };
    let hashes = files.iter().map(|(name, text)| (name.as_str(), manifest::hash(text.as_bytes())));
    let entries = [
        ("needs_shared_memory", json!(layout.needs_shared_memory)),
        ("memory_words", json!(layout.words)),
        ("registers", json!(layout.registers)),
        ("returns", json!(layout.returned.map(|scalar| described(scalar, false)))),
        ("wait_after_return", json!(layout.wait_after_return)),
        ("files", hashes.collect()),
    ];
    let entries = joined(entries.map(|(key, value)| format!("\"{key}\": {value}")), ", ");
    format!("{{{entries}, \"arrays\": [\n{}\n]}}\n", joined(layout.arrays.iter().map(line), ",\n"))
}

/// As a word of a 32-bit machine holds it.
fn described(scalar: Scalar, is_unsigned: bool) -> Value {
    let is_signed = scalar.is_float() || !is_unsigned && scalar != Scalar::Int(1);
    json!({ "kind": scalar.kind(), "bits": scalar.on_target().width(), "signed": is_signed })
}

/// The files that rules derived for the program in `folder`, and that nobody has changed since.
pub fn derived_files(folder: &Path) -> Vec<PathBuf> {
    #[derive(serde::Deserialize)]
    struct Listed {
        files: Files,
    }
    let listed = read_regular(&folder.join(FILE_NAME))
        .and_then(|bytes| serde_json::from_slice::<Listed>(&bytes).ok());
    let listed =
        listed.into_iter().flat_map(|listed| listed.files).filter(|(name, _)| is_plain_name(name));
    let paths = listed.map(|(name, hash)| (folder.join(name), hash));
    paths
        .filter(|(path, hash)| {
            read_regular(path).is_some_and(|bytes| manifest::hash(&bytes) == *hash)
        })
        .map(|(path, _)| path)
        .collect()
}
