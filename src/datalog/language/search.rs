//! Finds relations by the words in their names, columns and comments.

use super::{Declaration, RuleSet};
use crate::base::wording::{closest, joined};

/// How many relations an error suggests.
const SUGGESTIONS: usize = 4;

/// Where a relation has a word, the most telling place first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hit {
    WholeName,
    StartOfName,
    InName,
    Column,
    Comment,
}

impl RuleSet {
    /// The relations that have every word of `text`, the likeliest first. If there are none, it is
    /// the one whose name `text` may be a misspelling of.
    pub fn search(&self, text: &str) -> Vec<&Declaration> {
        let found = self.having(text);
        if found.is_empty() { Vec::from_iter(self.spelt_like(text)) } else { found }
    }

    /// The help for a name that no relation has.
    pub(super) fn suggestion(&self, name: &str) -> String {
        let (found, alike) = (self.having(name), self.spelt_like(name));
        // If the best has it in its name, those that only mention it would be noise.
        let is_in_name = |relation: &Declaration| relation.name.contains(name);
        let by_name = found.first().is_some_and(|best| is_in_name(best));
        let others = found.iter().copied().filter(|it| !by_name || is_in_name(it));
        let others = others.filter(|it| alike.is_none_or(|own| own.name != it.name));
        let names = alike.into_iter().chain(others).take(SUGGESTIONS);
        let mut names: Vec<_> = names.map(|relation| format!("`{}`", relation.name)).collect();
        let Some(last) = names.pop() else {
            return "`tilerules relations WORD` searches them; `relation name(op: Op);` adds one"
                .into();
        };
        let or = if names.is_empty() { "" } else { " or " };
        let question = format!("did you mean {}{or}{last}?", joined(names, ", "));
        match found.len() {
            0..=SUGGESTIONS => question,
            count => format!("{question} `tilerules relations {name}` lists all {count}"),
        }
    }

    /// After the relation of just that name come the public ones and the user's, and then the rest.
    fn having(&self, text: &str) -> Vec<&Declaration> {
        let text = text.to_lowercase();
        let ranked = self.visible().filter_map(|(_, relation)| {
            let mut hits = words(&text).map(|word| hit(relation, word));
            let weakest = hits.try_fold(Hit::WholeName, |weakest, hit| Some(weakest.max(hit?)))?;
            let is_named = weakest == Hit::WholeName || relation.name == text;
            let is_internal = !relation.is_public && relation.source.name.starts_with("rules/");
            Some(((!is_named, is_internal, weakest), relation))
        });
        let mut ranked: Vec<_> = ranked.filter(|_| words(&text).next().is_some()).collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, relation)| relation).collect()
    }

    fn spelt_like(&self, text: &str) -> Option<&Declaration> {
        let name = closest(text, self.visible().map(|(_, relation)| relation.name.as_str()))?;
        Some(&self.relations[self.find(name)?])
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// `word` is in lower case. It finds the words that start with it, and a plural finds its singular.
fn hit(relation: &Declaration, word: &str) -> Option<Hit> {
    let singular = word.strip_suffix('s').filter(|singular| singular.len() > 2);
    let is_meant = |own: &str| own.starts_with(word) || Some(own) == singular;
    let has = |text: &str| words(&text.to_lowercase()).any(is_meant);
    let name = relation.name.to_lowercase();
    let has_column = relation.columns.iter().any(|it| has(&it.name) || has(it.type_name));
    let places = [
        (Hit::WholeName, name == word || Some(&*name) == singular),
        (Hit::StartOfName, name.starts_with(word)),
        (Hit::InName, has(&name) || word.len() > 3 && name.contains(word)),
        (Hit::Column, has_column),
        (Hit::Comment, has(&relation.doc)),
    ];
    places.into_iter().find_map(|(place, is_there)| is_there.then_some(place))
}
