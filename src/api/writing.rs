//! Writes files, none of which may replace a file that was read.

use std::path::{Path, PathBuf};

use super::inputs_read;
use crate::base::diagnostic::Diagnostic;
use crate::write::files::{self, Output};
use crate::write::manifest;

/// Writes each program into its folder, at or below `out_dir`: all of them, or none.
pub fn programs(out_dir: &Path, outputs: &[Output]) -> Result<(), Diagnostic> {
    // `new/..` names a folder only once `new` exists.
    files::create_folder(out_dir)?;
    spare_inputs(outputs.iter().copied().flat_map(Output::paths))?;
    files::write_programs(out_dir, outputs, |path| inputs_read::name_of(path).is_some())
}

/// Writes each text to its path: all of them, or none.
pub fn texts(texts: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<(), Diagnostic> {
    // `new/../input` names the input only once `new` exists.
    for (path, _) in texts {
        files::create_folder(path.parent().unwrap_or(Path::new("")))?;
    }
    spare_inputs(texts.iter().map(|(path, _)| path.clone()))?;
    files::write_files(texts)
}

/// Writes the `.facts` files of the `folders` at or below `out_dir`, in place of an earlier run's.
pub fn facts(
    out_dir: &Path,
    folders: &[PathBuf],
    texts: &[(PathBuf, String)],
) -> Result<(), Diagnostic> {
    files::create_folder(out_dir)?;
    let _turn = files::take_turn(out_dir);
    let stays = |path: &Path| {
        texts.iter().any(|(new, _)| new == path) || inputs_read::name_of(path).is_some()
    };
    let leftovers: Vec<_> = folders.iter().flat_map(|it| manifest::leftovers(it, stays)).collect();
    self::texts(texts)?;
    leftovers.iter().try_for_each(|path| files::remove(path))
}

fn spare_inputs(outputs: impl IntoIterator<Item = PathBuf>) -> Result<(), Diagnostic> {
    outputs.into_iter().try_for_each(|output| {
        let Some(input) = inputs_read::name_of(&output) else { return Ok(()) };
        let message = format!("writing {} would replace the input {input}", output.display());
        Err(Diagnostic::error(message).help("name another place with `-o`").misuse())
    })
}
