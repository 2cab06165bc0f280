//! Reads files.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inputs_read;
use super::options::Text;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::model::bindings::{Bindings, Expected};
use crate::read::bindings::DataFiles;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file, or standard input for `-`. A byte order mark selects UTF-8 or UTF-16.
pub fn read(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let (name, bytes) = (name_of(path), read_binary(path)?);
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(Diagnostic::error(format!("{name} is MLIR bytecode, not text")).help(
            "run `mlir-neura-opt` without `--emit-bytecode`, or pass the file through it once",
        ));
    }
    // Plain UTF-8 keeps its buffer: a copy would double the memory that a large input needs.
    let text = match encoding_rs::UTF_8.decode(&bytes).0 {
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).unwrap_or_default()
        }
        text => text.into_owned(),
    };
    Ok(Source::new(name, text))
}

/// A text that needs no file, held to the same limit, and without its byte order mark.
pub fn of_text(name: &str, text: &str) -> Result<Arc<Source>, Diagnostic> {
    if text.len() as u64 > bounds::INPUT_BYTES {
        return Err(bounds::too_large(name));
    }
    Ok(Source::new(name, text.trim_start_matches('\u{feff}')))
}

fn name_of(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".into() } else { path.display().to_string() }
}

fn read_binary(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let name = name_of(path);
    inputs_read::record(if is_stdin(path) { Path::new("/dev/stdin") } else { path }, &name);
    read_bytes(path).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => bounds::too_large(&name),
        io::ErrorKind::PermissionDenied if path.is_dir() => unreadable_folder(&name, &error),
        _ if path.is_dir() => {
            Diagnostic::error(format!("cannot read {name}: it is a directory, not a file"))
                .help("name a file in it; `tilerules batch` takes folders of kernels")
        }
        _ => Diagnostic::error(format!("cannot read {name}: {error}"))
            .help("check the path and its permissions"),
    })
}

pub fn unreadable_folder(name: &str, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read the folder {name}: {cause}"))
        .help("check its permissions")
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if is_stdin(path) {
        (Box::new(io::stdin().lock()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let within_limit =
        |size| if size > bounds::INPUT_BYTES { Err(io::ErrorKind::FileTooLarge) } else { Ok(size) };
    let mut bytes = Vec::with_capacity(within_limit(size)? as usize + 1);
    within_limit(reader.take(bounds::INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

/// The file of that name beside `input`, if there is one. A broken link counts, to be reported.
pub fn beside(input: &Path, name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = Beside(input).path(name);
    (!is_stdin(input) && path.symlink_metadata().is_ok()).then_some(path)
}

pub fn bindings(text: &Text) -> Result<Bindings, Diagnostic> {
    Bindings::read(&text.read()?, &Beside(&text.path))
}

pub fn expected(path: &Path) -> Result<Expected, Diagnostic> {
    Expected::read(&read(path)?, &Beside(path))
}

/// The files that one file names, from its own folder.
struct Beside<'a>(&'a Path);

impl Beside<'_> {
    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.0.parent().unwrap_or(Path::new("")).join(name);
        if is_stdin(&path) { Path::new(".").join(path) } else { path }
    }
}

impl DataFiles for Beside<'_> {
    fn text(&self, name: &str) -> Result<Arc<Source>, Diagnostic> {
        read(&self.path(name))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>, Diagnostic> {
        read_binary(&self.path(name))
    }
}
