//! The prompt of `tilerules query`: queries, `why` and new rules, on a kernel that is read once.

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter, Validator};

use super::args::{ReportFormat, Shape};
use super::table::Table;
use super::{Failure, console, relations};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Direction;
use crate::base::source::Source;
use crate::datalog::Depth;
use crate::datalog::language::RuleSet;
use crate::inspect::DebugSession;
use crate::pipeline::Driver;
use crate::{Facts, Unit};

const HELP: &str = "\
deposit(mov, tile, _, _, $0)    a query: any rule body, or a relation's name
why %35                         explain an instruction, an operation, a fact or ii; add --full for all
relation slow(mov: Op);         declare a relation
slow(m) <-- time(m, 8, _);      add a rule
relations slot                  search the relations for a word; without one, list them all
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

/// One unit, with the rules that have been typed so far.
struct Prompt<'a, 's> {
    facts: Facts<'a>,
    driver: Driver,
    unit: Unit<'a>,
    shape: &'s Shape,

    has_failed: bool,
}

/// A script that is piped in fails if any of its entries does.
pub fn run<'a>(facts: Facts<'a>, unit: Unit<'a>, shape: &Shape) -> Result<(), Failure> {
    let driver = unit.input.driver.clone();
    let mut prompt = Prompt { facts, driver, unit, shape, has_failed: false };
    let unreadable = |error| Diagnostic::error(format!("cannot read from the terminal: {error}"));
    let config =
        Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<Words, DefaultHistory> =
        Editor::with_config(config).map_err(unreadable)?;
    let is_interactive = io::stdin().is_terminal();
    let history =
        std::env::home_dir().filter(|_| is_interactive).map(|home| home.join(".tilerules_history"));
    if is_interactive {
        console::tell(&format!("{} is loaded. Type a query, or `help`.\n", unit.name()));
    }
    // The history is a convenience: a missing or read-only file must not stop the prompt.
    _ = history.as_ref().map(|path| editor.load_history(path));
    let mut entry = String::new();
    loop {
        editor.set_helper(Some(Words::of(&prompt.facts.debug.session.rules.set)));
        let invitation = if entry.is_empty() { "?- " } else { "   " };
        match editor.readline(if is_interactive { invitation } else { "" }) {
            Ok(line) if matches!(line.trim(), "quit" | "exit") => break,
            Ok(line) => entry = entry + &line + "\n",
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(unreadable(error).into()),
        }
        if !entry.trim_end().ends_with(',') && !entry.trim_end().ends_with("<--") {
            prompt.enter(&std::mem::take(&mut entry))?;
        }
    }
    _ = history.as_ref().map(|path| editor.save_history(path));
    if is_interactive {
        return Ok(());
    }
    // A script may end in the middle of an entry.
    prompt.enter(&entry)?;
    if prompt.has_failed { Err(Failure::Reported) } else { Ok(()) }
}

impl Prompt<'_, '_> {
    fn enter(&mut self, entry: &str) -> Result<(), Failure> {
        match self.answer(entry.trim()) {
            Ok(text) => console::print(&text)?,
            Err(error) => {
                console::report(error.diagnostics());
                self.has_failed = true;
            }
        }
        Ok(())
    }

    fn answer(&mut self, entry: &str) -> Result<String, Error> {
        let debug = &mut self.facts.debug;
        let (word, rest) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let is_declaration =
            matches!(word, "relation" | "port" | "place") && !rest.starts_with('(');
        match word {
            _ if entry.is_empty() || entry.starts_with("//") => Ok(String::new()),
            "help" | "?" => Ok(HELP.into()),
            "relations" => Ok(relations::list(&debug.session.rules.set, rest, ReportFormat::Text)),
            "why" => {
                let depth = if rest.contains("--full") { Depth::FULL } else { Depth::SHORT };
                let explanation =
                    debug.why(rest.replace("--full", "").trim().trim_matches('\''), depth)?;
                console::warn(&self.driver, &explanation.warnings)?;
                Ok(explanation.text)
            }
            _ if is_declaration || entry.contains("<--") => {
                self.add_rule(entry).map(|()| String::new())
            }
            _ => {
                let rows = self.facts.query(entry)?;
                console::warn(&self.driver, &rows.warnings)?;
                Ok(Table::from(rows).shaped(self.shape)?.render(self.shape.format))
            }
        }
    }

    /// A rule that fails leaves everything as it was.
    fn add_rule(&mut self, rule: &str) -> Result<(), Error> {
        let source = Source::new("prompt", format!("{};", rule.trim_end_matches(';')));
        let rules = &self.facts.debug.session.rules;
        let extended = rules.amended(&[source])?;
        console::warn(&self.driver, &extended.set.warnings[rules.set.warnings.len()..])?;
        let extended = Driver { rules: extended, ..self.driver.clone() };
        let reopened = DebugSession::open(&extended, self.unit.parts)?;
        let key = |finding: &Diagnostic| (finding.message.clone(), finding.line());
        let known: HashSet<_> = self.facts.debug.diagnostics.iter().map(key).collect();
        let fresh = reopened.diagnostics.iter().filter(|finding| !known.contains(&key(finding)));
        console::warn(&self.driver, &Vec::from_iter(fresh.cloned()))?;
        (self.facts.debug, self.driver) = (reopened, extended);
        Ok(())
    }
}
