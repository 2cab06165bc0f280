//! Reports how often each rule fired: for `batch --coverage`, and to a log for any command.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::table;
use crate::Compiler;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;
use crate::engine::{Layer, RuleCount, Rules};

const LOG_VARIABLE: &str = "TILERULES_COVERAGE";
const LAYERS: [(Layer, &str); 3] =
    [(Layer::BuiltIn, "built-in"), (Layer::Target, "target"), (Layer::User, "user")];

/// The sets of rules in this process that count their firings.
static COUNTING: Mutex<Vec<Rules>> = Mutex::new(Vec::new());

/// The file to which every command adds its counts.
fn log() -> Option<PathBuf> {
    std::env::var_os(LOG_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn start_if_logged(compiler: &mut Compiler) {
    if log().is_some() {
        start(compiler);
    }
}

pub fn start(compiler: &mut Compiler) {
    let rules = &mut compiler.driver.rules;
    if !rules.counts_firings() {
        rules.count_firings();
        COUNTING.lock().unwrap_or_else(PoisonError::into_inner).push(rules.clone());
    }
}

/// One line, in one write, so that processes can share the file.
pub fn append_to_log() -> Result<(), Diagnostic> {
    let counting = COUNTING.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(path) = log().filter(|_| !counting.is_empty()) else { return Ok(()) };
    let line = format!("{}\n", as_json(&summed(&counting)));
    let file = File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(|error| {
        Diagnostic::error(format!("cannot write {}: {error}", path.display()))
            .help(format!("set `{LOG_VARIABLE}` to a file that you can write to"))
    })
}

fn layer_name(count: &RuleCount) -> &'static str {
    LAYERS.iter().find(|(layer, _)| *layer == count.layer).map_or("", |(_, name)| name)
}

/// The rules that generating a program can make fire.
pub fn of_batch(sets: &[Rules]) -> Vec<RuleCount<'_>> {
    summed(sets).into_iter().filter(|count| !count.awaits_question).collect()
}

/// A rule that several sets have is listed once.
fn summed(sets: &[Rules]) -> Vec<RuleCount<'_>> {
    let mut sums: Vec<RuleCount> = Vec::new();
    for rules in sets {
        // A rule with two heads may have one key twice.
        let mut unmatched = Vec::from_iter(0..sums.len());
        for count in rules.coverage() {
            let is_same = |it: &RuleCount| {
                (it.line, it.file, it.head) == (count.line, count.file, count.head)
            };
            match unmatched.iter().position(|&earlier| is_same(&sums[earlier])) {
                Some(found) => {
                    let sum = &mut sums[unmatched.remove(found)];
                    sum.firings += count.firings;
                    sum.awaits_question &= count.awaits_question;
                }
                None => sums.push(count),
            }
        }
    }
    sums.sort_by_key(|count| LAYERS.iter().position(|(layer, _)| *layer == count.layer));
    sums
}

pub fn as_json(counts: &[RuleCount]) -> Value {
    let entry = |count: &RuleCount| {
        let RuleCount { file, line, head, firings, .. } = count;
        json!({ "file": file, "line": line, "head": head, "layer": layer_name(count), "fired": firings })
    };
    counts.iter().map(entry).collect()
}

/// The user's own rules come last in each list, where a terminal leaves them in sight.
pub fn as_text(counts: &[RuleCount]) -> String {
    let (fired, idle): (Vec<_>, Vec<_>) = counts.iter().partition(|count| count.firings > 0);
    let place = |count: &RuleCount| format!("{}:{}", count.file, count.line);
    let row = |count: &&RuleCount| vec![place(count), count.head.into(), count.firings.to_string()];
    let header = ["rule", "derives", "fired"].map(String::from).into();
    let mut text = table::table(header, fired.iter().map(row));
    if !idle.is_empty() {
        let header = ["never fired", "derives"].map(String::from).into();
        let rows = idle.iter().map(|count| vec![place(count), count.head.into()]);
        text = text + "\n" + &table::table(header, rows);
    }
    let shares = LAYERS.iter().filter_map(|&(layer, name)| {
        let all = counts.iter().filter(|count| count.layer == layer).count();
        let fired = fired.iter().filter(|count| count.layer == layer).count();
        (all > 0).then(|| format!("{fired} of {all} {name} rules"))
    });
    format!("{text}\nfired: {}\n", joined(shares, ", "))
}
