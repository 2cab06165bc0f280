//! Reports how often each rule fired: for `batch --coverage`, and to a log for any command.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::table;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::joined;
use crate::engine::{Layer, RuleCount, Rules};

const LOG_VARIABLE: &str = "TILERULES_COVERAGE";
const LAYERS: [(Layer, &str); 3] =
    [(Layer::BuiltIn, "built-in"), (Layer::Target, "target"), (Layer::User, "user")];

/// The rules of this process, if they count their firings.
static COUNTING: OnceLock<Rules> = OnceLock::new();

/// The file to which every command adds its counts.
pub fn log() -> Option<PathBuf> {
    std::env::var_os(LOG_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn start(rules: &mut Rules) {
    rules.count_firings();
    COUNTING.get_or_init(|| rules.clone());
}

/// One line, in one write, so that processes can share the file.
pub fn append_to_log() -> Result<(), Diagnostic> {
    let Some((rules, path)) = COUNTING.get().zip(log()) else { return Ok(()) };
    let line = format!("{}\n", as_json(&rules.coverage()));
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
pub fn of_batch(rules: &Rules) -> Vec<RuleCount<'_>> {
    rules.coverage().into_iter().filter(|count| !count.awaits_question).collect()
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
