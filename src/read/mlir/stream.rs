//! Cuts a whole text into statements, on every core if it is large.
//!
//! Chunks are read at once on the guess that each starts between two statements. A guess is
//! kept only if the chunk before ends there, so the result is that of reading in order.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::log::start_of_mlir;
use super::statement::{Kind, Statement};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};

/// Below this, starting threads costs more than it saves.
const CHUNK_BYTES: usize = 256 << 10;
/// How much is given to the grammar at once: enough to spread its set-up, and still in cache.
const WINDOW_BYTES: usize = 8 << 10;

#[derive(Default)]
struct Run {
    statements: Vec<Statement>,
    errors: Vec<Diagnostic>,
    end: usize,
}

/// A syntax error skips its line, until more than `tolerated_errors` have been found.
pub fn statements(
    source: &Arc<Source>,
    tolerated_errors: usize,
) -> (impl Iterator<Item = Statement> + use<>, Vec<Diagnostic>) {
    let mut position = start_of_mlir(&source.text);
    let chunks = chunks(&source.text, position);
    let read = |range| read_run(source, range, tolerated_errors);
    let guesses: Vec<Run> = match chunks.as_slice() {
        [only] => vec![read(only.clone())],
        several => several.par_iter().cloned().map(read).collect(),
    };
    let (mut runs, mut errors) = (Vec::new(), Vec::new());
    for (chunk, guess) in chunks.into_iter().zip(guesses) {
        let guessed_right = source.text.get(position..chunk.start).is_some_and(is_blank);
        let run = if guessed_right { guess } else { read(position..chunk.end) };
        position = run.end;
        runs.push(run.statements);
        errors.extend(run.errors);
        if errors.len() > tolerated_errors {
            break;
        }
    }
    (runs.into_iter().flatten(), errors)
}

/// Reads the statements that start within `range`.
fn read_run(source: &Arc<Source>, range: Range<usize>, tolerated_errors: usize) -> Run {
    let mut run = Run { end: range.start, ..Run::default() };
    while run.errors.len() <= tolerated_errors
        && source.text.get(run.end..range.end).is_some_and(|rest| !is_blank(rest))
    {
        let window_end = source.text.floor_char_boundary(range.end.min(run.end + WINDOW_BYTES));
        let start = run.end;
        for statement in Statement::parse_printed(source, Span::new(start, window_end)) {
            run.end = statement.extent.end();
            run.statements.push(statement);
        }
        if run.end > start {
            continue;
        }
        match Statement::parse(source, run.end) {
            Ok(statement) => {
                run.end = statement.extent.end();
                if !matches!(statement.kind, Kind::Skipped | Kind::EndOfInput) {
                    run.statements.push(statement);
                }
            }
            Err(error) => {
                run.errors.push(error);
                let rest = source.text[run.end..].trim_start();
                run.end = source.text.len() - rest.find('\n').map_or(0, |at| rest.len() - at);
            }
        }
    }
    run
}

fn is_blank(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_whitespace())
}

fn chunks(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    while text.len() - start > 2 * CHUNK_BYTES
        && let Some(to_line_end) = memchr::memchr(b'\n', &text.as_bytes()[start + CHUNK_BYTES..])
    {
        let end = start + CHUNK_BYTES + to_line_end;
        chunks.push(start..end);
        start = end;
    }
    chunks.push(start..text.len());
    chunks
}
