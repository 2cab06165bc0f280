//! The `#name = …` and `!name = …` lines of a file.

use rustc_hash::FxHashMap;

use super::pieces::pieces;
use crate::base::bounds;
use crate::model::literal::is_symbol_char;

pub struct Aliases<'a>(FxHashMap<&'a str, &'a str>);

impl<'a> Aliases<'a> {
    pub fn of(text: &'a str) -> Self {
        let lines = text.split(['\n', '\r']).map(str::trim_start);
        let definitions = lines.filter(|line| line.starts_with(['#', '!'])).filter_map(|line| {
            let (name, value) = line.split_once('=')?;
            let name = name.trim_end();
            name[1..].chars().all(is_symbol_char).then_some((name, value))
        });
        Self(definitions.collect())
    }

    /// What `spelt` stands for: itself, unless it starts with an alias.
    pub fn expand(&self, spelt: &[&'a str]) -> Vec<&'a str> {
        let mut expanded = spelt.to_vec();
        for _ in 0..bounds::NESTING {
            let Some(value) = expanded.first().and_then(|name| self.0.get(name)) else { break };
            expanded = pieces(value).collect();
        }
        expanded
    }
}
