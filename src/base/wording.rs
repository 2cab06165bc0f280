//! Small pieces of English for messages.

use std::borrow::Cow;
use std::fmt::Display;

/// `1 tile`, `2 tiles`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The start of a piece of input, short enough to quote in a message.
pub fn shortened(text: &str) -> String {
    const LENGTH: usize = 48;
    let line = text.lines().next().unwrap_or_default();
    let start: String = line.chars().take(LENGTH).collect();
    if start.len() < text.len() { format!("{start}...") } else { start }
}

/// Whether a terminal would act on `character`, or reorder the text around it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each control character that is not `kept`, as JSON does, so that JSON stays valid.
pub fn printable<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let is_spelt = |character| is_control(character) && !kept.contains(&character);
    if !text.contains(is_spelt) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for character in text.chars() {
        if is_spelt(character) {
            spelt += &format!("\\u{:04x}", u32::from(character));
        } else {
            spelt.push(character);
        }
    }
    spelt.into()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = shortened(word).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= word.len().div_ceil(3))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
