//! Runs the binary in a scratch folder, and looks at what it did.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pretty_assertions::assert_eq;
use serde_json::Value;
use tempfile::TempDir;

use crate::mapping::{self, Shape};
use crate::{corpus, sketch};

pub const YAML: &str = "tmp-generated-instructions.yaml";
pub const ASM: &str = "tmp-generated-instructions.asm";
pub const DOT: &str = "tmp-generated-dfg.dot";

/// One value from (0,0) to (2,0), by way of each kind of move.
pub const EVERY_MOVE: &str = "
    %a = constant at 0,0 0 {value = 7}
    %m = data_mov %a via $0 EAST EAST $1 $1 $2
    %b = not %m at 2,0 6";

pub struct Workspace(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the sketch as `k.mlir`.
    pub fn sketch(ii: i64, sketch: &str) -> Self {
        Self::empty().with("k.mlir", sketch::mlir(ii, sketch))
    }

    /// With the case's kernel as `k.mlir`, beside its architecture.
    pub fn case(case: impl AsRef<Path>) -> Self {
        let read = |name| fs::read(corpus::fixtures().join(&case).join(name)).unwrap();
        Self::empty()
            .with("k.mlir", read("mapped.mlir"))
            .with("architecture.yaml", read("architecture.yaml"))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Fills `in/` with every case, and with so many random mappings.
    pub fn write_suite(&self, random: u64) {
        for seed in 0..random {
            let mapping = mapping::generate(&Shape::random(seed), seed);
            self.write(&format!("in/{seed}/k.mlir"), mapping.mlir);
            self.write(&format!("in/{seed}/architecture.yaml"), mapping.architecture);
        }
        for (index, case) in corpus::cases().iter().enumerate() {
            for name in ["mapped.mlir", "architecture.yaml"] {
                self.write(&format!("in/case{index}/{name}"), corpus::read(case.join(name)));
            }
        }
    }

    pub fn read(&self, name: &str) -> String {
        corpus::read(self.path(name))
    }

    /// Replaces the first occurrence, which must exist.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        assert_contains(&self.read(name), old);
        self.write(name, self.read(name).replacen(old, new, 1));
        self
    }

    /// The arguments are split at spaces, except between single quotes.
    pub fn command(&self, arguments: &str) -> Command {
        let pieces = arguments.split('\'').zip([false, true].into_iter().cycle());
        let words = pieces.flat_map(|(piece, is_quoted)| {
            if is_quoted { vec![piece] } else { piece.split_whitespace().collect() }
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_tilerules"));
        command.args(words).current_dir(self.0.path()).env("HOME", self.0.path());
        command.env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: &str, arguments: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// The instructions generated for `k.mlir`, one a line, each after its id and tile.
    #[track_caller]
    pub fn listing(&self, flags: &str) -> String {
        self.run(&format!("generate k.mlir {flags}")).succeeds();
        let program = crate::mutation::Program::parse(&self.read(YAML));
        let mut instructions = program.instructions;
        instructions.sort_by_key(|it| (it.time, it.id));
        instructions.iter().map(|it| format!("{it}\n")).collect()
    }

    /// `generate`, `check` and `batch` all refuse `k.mlir` with these words, and write nothing.
    #[track_caller]
    pub fn refuses(&self, words: &[&str]) {
        for command in ["generate k.mlir -o out", "check k.mlir", "batch k.mlir -o out"] {
            let run = self.run(command).exits(1).says("error").says("help: ");
            words.iter().for_each(|words| assert_contains(&run.stderr, words));
            assert!(run.stderr.lines().all(|line| line.len() < 400), "{}", run.stderr);
            assert_eq!(files(&self.path("out")), BTreeMap::new());
        }
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// On standard error.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert_contains(&self.stderr, words);
        self
    }

    /// On standard output.
    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert_contains(&self.stdout, words);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The findings of `check --format json` that have this severity.
    #[track_caller]
    pub fn findings(&self, severity: &str) -> Vec<Value> {
        let all = self.json()["findings"].as_array().unwrap().clone();
        all.into_iter().filter(|finding| finding["severity"] == severity).collect()
    }
}

#[track_caller]
pub fn assert_contains(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in:\n{text}");
}

/// Compares line by line, so that the expected text can be indented.
#[track_caller]
pub fn assert_lines(text: &str, expected: &str) {
    let lines = |text: &str| text.trim().lines().map(|it| it.trim().to_owned()).collect::<Vec<_>>();
    assert_eq!(lines(text), lines(expected));
}

/// The text of each file below a folder, by its path from there.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    files.map(|path| (path.strip_prefix(folder).unwrap().into(), corpus::read(path))).collect()
}

/// A case has no expected `.dot` file.
#[track_caller]
pub fn assert_expected(written: &Path, case: &Path) {
    let (mut written, expected) = (files(written), files(&case.join("expected")));
    assert_eq!(written.len(), expected.len() / 3 * 4, "{case:?}: {:?}", written.keys());
    written.retain(|path, _| !path.ends_with(DOT));
    for ((path, text), (expected_path, expected)) in written.iter().zip(&expected) {
        assert_eq!((path, text), (expected_path, expected), "{case:?}");
    }
}
