//! The prompt of `tilerules query`: queries, `why` and new rules, on a kernel that is read once.

use std::io::{self, IsTerminal};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter, Validator};

use super::args::{ReportFormat, RowFormat};
use super::{Failure, console, inspect, report};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Direction;
use crate::base::source::Source;
use crate::datalog::Depth;
use crate::datalog::language::RuleSet;
use crate::driver::{Driver, Unit};
use crate::inspect::Workbench;

const HELP: &str = "\
deposit(mov, tile, _, _, $0)    a query: any rule body, or a relation's name
why %35                         explain an instruction, an operation or a fact; add --full for all
relation slow(mov: Op);         declare a relation
slow(m) <-- time(m, 8, _);      add a rule
relations                       list the relations
quit                            leave, as Ctrl-D does
";

#[derive(Helper, Highlighter, Hinter, Validator)]
struct Words(Vec<String>);

impl Words {
    fn of(rules: &RuleSet) -> Self {
        let relations = rules.visible().map(|(_, relation)| relation.name.as_str());
        let fixed = ["why", "relations", "help", "quit"]
            .into_iter()
            .chain(Direction::ALL.map(Direction::name));
        Self(relations.chain(fixed).map(String::from).collect())
    }
}

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start =
            line[..cursor].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        Ok((
            start,
            self.0.iter().filter(|word| word.starts_with(&line[start..cursor])).cloned().collect(),
        ))
    }
}

pub fn run<'a>(
    mut bench: Workbench<'a>,
    mut driver: Driver,
    unit: Unit<'a>,
    format: RowFormat,
) -> Result<(), Failure> {
    let unreadable = |error| Diagnostic::error(format!("cannot read from the terminal: {error}"));
    let config =
        Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<Words, DefaultHistory> =
        Editor::with_config(config).map_err(unreadable)?;
    let is_interactive = io::stdin().is_terminal();
    let history =
        std::env::home_dir().filter(|_| is_interactive).map(|home| home.join(".tilerules_history"));
    if is_interactive {
        console::tell(&format!("{} is loaded. Type a query, or `help`.\n", bench.kernel.name));
    }
    // The history is a convenience: a missing or read-only file must not stop the prompt.
    _ = history.as_ref().map(|path| editor.load_history(path));
    let mut entry = String::new();
    loop {
        editor.set_helper(Some(Words::of(&bench.session.rules.set)));
        let invitation = if entry.is_empty() { "?- " } else { "   " };
        match editor.readline(if is_interactive { invitation } else { "" }) {
            Ok(line) if matches!(line.trim(), "quit" | "exit") => break,
            Ok(line) => entry = entry + &line + "\n",
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(unreadable(error).into()),
        }
        if !entry.trim_end().ends_with(',') && !entry.trim_end().ends_with("<--") {
            match answer(&mut bench, &mut driver, unit, std::mem::take(&mut entry).trim(), format) {
                Ok(text) => console::print(&text)?,
                Err(error) => console::report(error.diagnostics()),
            }
        }
    }
    _ = history.as_ref().map(|path| editor.save_history(path));
    Ok(())
}

fn answer<'a>(
    bench: &mut Workbench<'a>,
    driver: &mut Driver,
    unit: Unit<'a>,
    entry: &str,
    format: RowFormat,
) -> Result<String, Error> {
    let (word, rest) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
    let is_declaration = matches!(word, "relation" | "port" | "place") && !rest.starts_with('(');
    match word {
        _ if entry.is_empty() || entry.starts_with("//") => Ok(String::new()),
        "help" | "?" => Ok(HELP.into()),
        "relations" => Ok(inspect::list_relations(&bench.session.rules.set, ReportFormat::Text)),
        "why" => {
            let depth = if rest.contains("--full") { Depth::FULL } else { Depth::SHORT };
            let explanation =
                bench.why(rest.replace("--full", "").trim().trim_matches('\''), depth)?;
            console::report(&explanation.warnings);
            Ok(explanation.text)
        }
        _ if is_declaration || entry.contains("<--") => {
            add_rule(bench, driver, unit, entry).map(|()| String::new())
        }
        _ => {
            let answer = bench.query(entry)?;
            console::report(&answer.warnings);
            Ok(report::rows(&bench.session.database, &answer, format))
        }
    }
}

/// A rule that fails leaves everything as it was.
fn add_rule<'a>(
    bench: &mut Workbench<'a>,
    driver: &mut Driver,
    unit: Unit<'a>,
    rule: &str,
) -> Result<(), Error> {
    let source = Source::new("prompt", format!("{};", rule.trim_end_matches(';')));
    let rules = &bench.session.rules;
    let extended = rules.amended(&[source])?;
    console::report(&extended.set.warnings[rules.set.warnings.len()..]);
    let extended = Driver { rules: Some(extended), ..driver.clone() };
    let reopened = Workbench::open(&extended, unit)?;
    let key = |it: &Diagnostic| (it.message.clone(), it.line());
    let known: std::collections::HashSet<_> = bench.diagnostics.iter().map(key).collect();
    let fresh: Vec<_> =
        reopened.diagnostics.iter().filter(|it| !known.contains(&key(it))).cloned().collect();
    console::report_as_warnings(&fresh);
    (*bench, *driver) = (reopened, extended);
    Ok(())
}
