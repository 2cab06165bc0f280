//! Replaces files so that a failed or killed run leaves the earlier ones whole.
//!
//! Each file is first written under a temporary name beside its own. Only when all of a run's
//! files are complete are they renamed, and a rename replaces a file atomically.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::diagnostic::Diagnostic;
use crate::base::parallel;
use crate::model::program::Program;
use crate::write::{Format, Printer};

/// A complete file that does not have its name yet. Dropping it removes it.
pub struct Staged {
    temporary: TempPath,
    path: PathBuf,
}

pub fn stage_program(program: &Program, folder: &Path) -> Result<Vec<Staged>, Diagnostic> {
    create_folder(folder)?;
    let printer = Printer::new(program);
    let stage_one =
        |format: Format| stage(folder.join(format.file_name()), |file| printer.print(format, file));
    parallel::map(program.instructions.len(), Format::ALL, stage_one).into_iter().collect()
}

pub fn create_folder(folder: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(folder).map_err(|error| {
        match folder.ancestors().find(|path| path.is_file()) {
            Some(file) => unwritable(folder, format!("{} is a file, not a folder", file.display())),
            None => unwritable(folder, error),
        }
    })
}

pub fn stage(
    path: PathBuf,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<Staged, Diagnostic> {
    // Found now, this cannot fail one rename after others have happened.
    if path.is_dir() {
        return Err(unwritable(&path, "it is a folder"));
    }
    let create = |path: &Path| File::create_new(path);
    let folder = path.parent().unwrap_or(Path::new(""));
    // Unlike tempfile's own, a file created this way has the usual permissions.
    let temporary = tempfile::Builder::new().prefix(".tilerules-").make_in(folder, create);
    let written =
        temporary.and_then(|mut file| write(file.as_file_mut()).map(|()| file.into_temp_path()));
    Ok(Staged { temporary: written.map_err(|error| unwritable(&path, error))?, path })
}

pub fn commit(files: impl IntoIterator<Item = Staged>) -> Result<(), Diagnostic> {
    let rename = |Staged { temporary, path }| {
        temporary.persist(&path).map_err(|it| unwritable(&path, it.error))
    };
    files.into_iter().try_for_each(rename)
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
        .help("choose a place that you can write to with `-o`")
}
