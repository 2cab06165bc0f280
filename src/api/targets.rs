//! Finds the targets and the limits that the options name.

use std::sync::Arc;

use super::options::{Options, Text};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::{closest, joined};
use crate::engine::{self, Rules, embedded};

/// A built-in target by its name, or else a user's file.
pub fn files_of(target: &Text) -> Result<Vec<Arc<Source>>, Diagnostic> {
    let name = target.path.to_string_lossy();
    let is_a_word = target.file().is_some_and(|path| !name.contains(['.', '/']) && !path.is_file());
    match target.file().and_then(|_| engine::built_in_target(&name)) {
        Some(files) => Ok(files),
        None if is_a_word => Err(unknown(&name)),
        None => {
            let file = target.read()?;
            if file.text.trim().is_empty() {
                let error = Diagnostic::error(format!("the target {} is empty", file.name));
                return Err(error.help("a target lists at least its `opcodes`"));
            }
            Ok(vec![file])
        }
    }
}

pub fn unknown(name: &str) -> Diagnostic {
    let names = embedded::TARGETS.iter().map(|(name, _)| *name);
    let guess = closest(name, names.clone())
        .map(|name| format!("did you mean `{name}`? "))
        .unwrap_or_default();
    let help = format!(
        "{guess}the built-in targets are {}; `--target FILE.dl` loads your own",
        joined(names, " and ")
    );
    Diagnostic::error(format!("there is no target `{name}`")).help(help).misuse()
}

/// One script may serve several targets, so the limits of any built-in one count too.
pub fn refuse_unknown_limits<'r>(
    options: &Options,
    loaded: impl Iterator<Item = &'r Rules>,
) -> Result<(), Diagnostic> {
    let mut unknown: Vec<_> = options.allow.iter().collect();
    let built_in = embedded::TARGETS.iter().filter_map(|(name, _)| {
        Rules::load(engine::built_in_target(name).as_deref(), &[], options.max_rows).ok()
    });
    let (mut known, mut candidates) = (Vec::new(), loaded.cloned().chain(built_in));
    while let Some(&first) = unknown.first() {
        let Some(rules) = candidates.next() else {
            let error = Diagnostic::error(format!("`--allow` names `{first}`, which is no limit"));
            return Err(error.help(format!("the limits are {}", joined(known, ", "))).misuse());
        };
        unknown.retain(|code| !rules.limits.iter().any(|limit| limit.eq_ignore_ascii_case(code)));
        for code in rules.limits {
            known.extend((!known.contains(&code)).then_some(code));
        }
    }
    Ok(())
}
