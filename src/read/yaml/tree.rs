//! YAML of any shape, for the keys where Neura passes over a value that it does not expect.

use libyaml::Event;
use rustc_hash::FxHashMap;

use super::extent;

/// The nodes in document order. An alias is its node's index, so nothing is copied.
pub struct Tree(Vec<Content>);

enum Content {
    Scalar(String),
    Sequence(Vec<usize>),
    /// Keys and values in turn.
    Mapping(Vec<usize>),
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    index: usize,
}

impl Tree {
    pub fn parse(text: &str) -> Self {
        let (mut nodes, mut open, mut anchors) = (Vec::new(), Vec::new(), FxHashMap::default());
        for event in extent::events(text) {
            let (anchor, content) = match event {
                Event::Scalar { anchor, value, .. } => (anchor, Content::Scalar(value)),
                Event::SequenceStart { anchor, .. } => (anchor, Content::Sequence(Vec::new())),
                Event::MappingStart { anchor, .. } => (anchor, Content::Mapping(Vec::new())),
                Event::SequenceEnd | Event::MappingEnd => {
                    open.pop();
                    continue;
                }
                Event::Alias { anchor } => {
                    adopt(&mut nodes, &open, anchors.get(&anchor).copied());
                    continue;
                }
                _ => continue,
            };
            let index = nodes.len();
            adopt(&mut nodes, &open, Some(index));
            anchors.extend(anchor.map(|anchor| (anchor, index)));
            open.extend((!matches!(content, Content::Scalar(_))).then_some(index));
            nodes.push(content);
        }
        Self(nodes)
    }

    /// A key at the top of the document.
    pub fn section(&self, key: &str) -> Option<Node<'_>> {
        self.0.first().and_then(|_| Node { tree: self, index: 0 }.get(key))
    }
}

fn adopt(nodes: &mut [Content], open: &[usize], child: Option<usize>) {
    if let Some(Content::Sequence(children) | Content::Mapping(children)) =
        open.last().map(|&parent| &mut nodes[parent])
    {
        children.extend(child);
    }
}

impl<'a> Node<'a> {
    pub fn scalar(self) -> Option<&'a str> {
        match &self.tree.0[self.index] {
            Content::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        match &self.tree.0[self.index] {
            Content::Sequence(items) => {
                Some(items.iter().map(move |&index| Self { index, ..self }))
            }
            _ => None,
        }
    }

    /// Of a repeated key, the last counts.
    pub fn get(self, key: &str) -> Option<Self> {
        let Content::Mapping(children) = &self.tree.0[self.index] else { return None };
        let node = |index| Self { index, ..self };
        let entry = children.chunks_exact(2).rfind(|entry| node(entry[0]).scalar() == Some(key));
        entry.map(|entry| node(entry[1]))
    }

    pub fn integer(self, key: &str) -> Option<i64> {
        self.get(key)?.scalar()?.parse().ok()
    }
}
