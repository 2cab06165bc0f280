//! Replaces files so that a failed or killed run leaves the earlier ones whole.
//!
//! Each file is first written under a temporary name beside its own. Only when all of a run's
//! files are complete are they renamed, and a rename replaces a file atomically. A symbolic link
//! stays, and the file that it leads to is replaced. A FIFO or a device is written in place.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::derived::Files;
use super::memory;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::diagnostic::Diagnostic;
use crate::model::program::Program;
use crate::write::{Format, Printer};

/// A complete file that is not at `path` yet. Dropping it leaves nothing behind.
struct Staged {
    path: PathBuf,
    content: Content,
}

enum Content {
    Replacement { temporary: TempPath, target: PathBuf },
    Stream(Vec<u8>),
}

/// What one unit leaves in its folder.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub program: &'a Program,
    /// The verifier's result, if there is one to reuse.
    pub reaching_defs: Option<&'a ReachingDefs>,
    /// The memory file if there is one, and the files that rules have derived.
    pub further: &'a Files,
    pub folder: &'a Path,
}

/// The files that no rule derives.
pub fn standard_names<'a>() -> impl Iterator<Item = &'a str> {
    Format::ALL.map(Format::file_name).into_iter().chain([memory::FILE_NAME])
}

impl Output<'_> {
    pub fn paths(self) -> impl Iterator<Item = PathBuf> {
        let names = standard_names().chain(self.further.keys().map(String::as_str));
        names.map(|name| self.folder.join(name))
    }
}

/// Each folder is at or below `root`. Runs that share a root take turns.
pub fn write_programs(
    root: &Path,
    outputs: &[Output],
    is_input: impl Fn(&Path) -> bool,
) -> Result<(), Diagnostic> {
    let mut staged = Vec::new();
    for Output { program, reaching_defs, further, folder } in outputs {
        staged.extend(stage_program(&Printer::new(program, *reaching_defs), folder)?);
        for (name, text) in *further {
            staged.push(stage(folder.join(name), |sink| sink.write_all(text.as_bytes()))?);
        }
    }
    let _turn = take_turn(root);
    // An earlier run's further files would be taken for this program's.
    let mut stale = Vec::new();
    for Output { folder, .. } in outputs {
        stale.extend(
            memory::derived_files(folder).into_iter().chain([folder.join(memory::FILE_NAME)]),
        );
    }
    stale.retain(|path| {
        path.is_file() && !is_input(path) && staged.iter().all(|new| new.path != *path)
    });
    commit(staged)?;
    stale.iter().try_for_each(|path| remove(path))
}

/// Other runs into `folder` wait until the result is dropped. Not every file system can lock a
/// folder, which is no reason to refuse a run.
pub fn take_turn(folder: &Path) -> Option<File> {
    File::open(folder.join(".")).ok().filter(|folder| folder.lock().is_ok())
}

pub fn remove(path: &Path) -> Result<(), Diagnostic> {
    fs::remove_file(path).map_err(|error| unwritable(path, error))
}

/// Writes all of the files, or none. Their folders must exist.
pub fn write_files(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<(), Diagnostic> {
    let stage_one = |(path, content): &(PathBuf, _)| {
        stage(path.clone(), |sink| sink.write_all(AsRef::as_ref(content)))
    };
    commit(files.iter().map(stage_one).collect::<Result<_, _>>()?)
}

pub fn create_folder(folder: &Path) -> Result<(), Diagnostic> {
    let create = || fs::create_dir_all(link_chain(folder).last().unwrap_or_default());
    create().map_err(|error| match folder.ancestors().find(|path| path.is_file()) {
        Some(file) => unwritable(folder, format!("{} is a file, not a folder", file.display())),
        None => unwritable(folder, error),
    })
}

fn stage_program(printer: &Printer, folder: &Path) -> Result<Vec<Staged>, Diagnostic> {
    create_folder(folder)?;
    let stage_one =
        |format: Format| stage(folder.join(format.file_name()), |sink| printer.print(format, sink));
    Format::ALL.into_iter().map(stage_one).collect()
}

fn stage(
    path: PathBuf,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Staged, Diagnostic> {
    let content = content(&path, write).map_err(|error| unwritable(&path, error))?;
    Ok(Staged { path, content })
}

fn content(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Content> {
    let earlier = match fs::metadata(path) {
        // Check now: later, this would fail one rename after others had happened.
        Ok(earlier) if earlier.is_dir() => return Err(io::Error::other("it is a folder")),
        Ok(earlier) => Some(earlier),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let mut links: Vec<_> = link_chain(path).collect();
    let target = links.pop().unwrap_or_default();
    // `/dev/stdout` stands for an open file, whose holder would never see a replacement.
    let is_descriptor = |link: &PathBuf| link.starts_with("/dev/fd") || link.starts_with("/proc");
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) || links.iter().any(is_descriptor)
    {
        let mut bytes = Vec::new();
        return write(&mut bytes).map(|()| Content::Stream(bytes));
    }
    let create = |path: &Path| File::create_new(path);
    let folder = target.parent().unwrap_or(Path::new(""));
    // Unlike tempfile's own, a file created this way has the usual permissions.
    let mut file = tempfile::Builder::new().prefix(".tilerules-").make_in(folder, create)?;
    if let Some(earlier) = earlier
        && earlier.permissions() != file.as_file().metadata()?.permissions()
    {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    write(file.as_file_mut())?;
    Ok(Content::Replacement { temporary: file.into_temp_path(), target })
}

/// `path`, and then where each symbolic link leads. The last need not exist.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    /// More than any system follows, so only a circle of links is cut short.
    const MOST_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.into()), follow).take(MOST_LINKS)
}

fn commit(mut files: Vec<Staged>) -> Result<(), Diagnostic> {
    // A stream can still fail, so those go before any file is replaced.
    files.sort_by_key(|file| matches!(file.content, Content::Replacement { .. }));
    files.into_iter().try_for_each(|Staged { path, content }| {
        let written = match content {
            Content::Replacement { temporary, target } => {
                temporary.persist(target).map_err(|failure| failure.error)
            }
            Content::Stream(bytes) => fs::write(&path, bytes),
        };
        match written {
            // A reader that closes the pipe early, such as `head`, is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(unwritable(&path, error))
            }
            _ => Ok(()),
        }
    })
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
        .help("choose a place that you can write to with `-o`")
}
