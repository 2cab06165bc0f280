//! Runs the binary in a scratch folder, and panics unless it ends as a command may.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// Cargo sets this for the test suite, and `run.sh` for the fuzzers.
const BINARY: &str = env!("CARGO_BIN_EXE_tilerules");
/// Low, so that runaway rules end quickly.
const MAX_ROWS: &str = "--max-rows=5000";

/// How one command ended.
#[derive(Debug)]
pub struct Exit {
    pub command: String,
    pub code: i32,
    /// Standard output, then standard error.
    pub output: String,
}

pub struct Scratch {
    folder: TempDir,
    pub exits: Vec<Exit>,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), exits: Vec::new() }
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// `command` is split at spaces. Returns whether it succeeded.
    pub fn run(&mut self, command: &str) -> bool {
        self.run_with(command, None)
    }

    /// Passes `question` as one last argument, unless it has a NUL, which no argument can.
    pub fn ask(&mut self, command: &str, question: &str) {
        if !question.contains('\0') {
            // The space keeps it from being taken for a flag or a path.
            self.run_with(command, Some(format!(" {question}")));
        }
    }

    fn run_with(&mut self, command: &str, last: Option<String>) -> bool {
        let output = Command::new(BINARY)
            .args(command.split_whitespace())
            .arg(MAX_ROWS)
            .args(last)
            .current_dir(self.folder.path())
            .env("HOME", self.folder.path())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let Some(code @ 0..=2) = output.status.code() else {
            panic!("`tilerules {command}` ended with {}:\n{stderr}", output.status);
        };
        assert!(!stderr.contains(" panicked at "), "`tilerules {command}` panicked:\n{stderr}");
        let output = format!("{}{stderr}", String::from_utf8_lossy(&output.stdout));
        self.exits.push(Exit { command: command.into(), code, output });
        code == 0
    }
}
