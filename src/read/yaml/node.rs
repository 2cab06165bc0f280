//! YAML as a tree that keeps its spellings, its aliases and its repeated keys.

use super::events::{Event, Events, Scalar};
use crate::base::diagnostic::Diagnostic;

pub enum Node {
    Scalar(Scalar),
    List(Vec<Node>),
    Mapping(Vec<(Node, Node)>),
    Alias(Box<Node>),
}

impl Node {
    /// `None` at the end of the open list or mapping.
    fn next(events: &mut Events) -> Result<Option<Self>, Diagnostic> {
        Ok(Some(match events.next()? {
            Event::End => return Ok(None),
            Event::Scalar(scalar) => Self::Scalar(scalar),
            Event::Alias => Self::Alias(Self::read(events)?.into()),
            Event::List => {
                let items = std::iter::from_fn(|| Self::next(events).transpose());
                Self::List(items.collect::<Result<_, _>>()?)
            }
            Event::Mapping => {
                let mut entries = Vec::new();
                while let Some(key) = Self::next(events)? {
                    entries.push((key, Self::read(events)?));
                }
                Self::Mapping(entries)
            }
        }))
    }

    /// Reads a document's root, or a key's value.
    pub fn read(events: &mut Events) -> Result<Self, Diagnostic> {
        Self::next(events)?.ok_or_else(|| events.error(events.here(), "a value is missing"))
    }

    /// What an alias stands for, or else the node itself.
    pub fn resolved(&self) -> &Self {
        match self {
            Self::Alias(node) => node,
            node => node,
        }
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match self.resolved() {
            Self::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Empty unless it is a list.
    pub fn items(&self) -> &[Self] {
        match self.resolved() {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// Looks `key` up as most YAML libraries do: the last of a repeated key counts, and a mapping's
    /// own keys come before those that it merges with `<<`.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Mapping(entries) = self.resolved() else { return None };
        let own = |key| {
            let mut entries = entries.iter();
            let entry = entries.rfind(|(name, _)| name.scalar().is_some_and(|it| it.text == key));
            entry.map(|(_, value)| value)
        };
        own(key).or_else(|| {
            let merged = own("<<")?;
            std::iter::once(merged).chain(merged.items()).find_map(|mapping| mapping.get(key))
        })
    }
}
