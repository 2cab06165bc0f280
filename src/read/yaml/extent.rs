//! Refuses YAML that would cost too much to load, by streaming its events first.
//!
//! serde_yaml loads a whole document before it applies any limit, in time that is quadratic in the
//! depth, and then copies a node for each alias. This uses the same parser, so the two cannot disagree.

use libyaml::Event;
use rustc_hash::FxHashMap;

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::shortened;

/// The events up to the first syntax error, which serde_yaml reports later.
fn events(text: &str) -> impl Iterator<Item = Event> {
    libyaml::Parser::new(text.as_bytes()).into_iter().flatten().map_while(Result::ok)
}

pub fn refuse_excess(source: &Source) -> Result<(), Diagnostic> {
    // Each level takes one of these marks, so the usual small file needs no second parse.
    let mut marks = source.text.matches(['[', '{', '-', ':', '?']);
    if marks.nth(bounds::NESTING).is_none() && !source.text.contains('*') {
        return Ok(());
    }
    let limit = bounds::expanded_bytes(source.text.len());
    // The bytes so far with every alias written out, and those of each anchored node.
    let (mut size, mut anchored) = (0_u64, FxHashMap::default());
    let mut open = Vec::new();
    for event in events(&source.text) {
        match event {
            Event::SequenceStart { anchor, .. } | Event::MappingStart { anchor, .. } => {
                // An alias inside its own node has no end.
                anchored.extend(anchor.clone().map(|anchor| (anchor, u64::MAX)));
                open.push((anchor, size));
                size += 2;
                if open.len() > bounds::NESTING {
                    return Err(too_deep(source));
                }
            }
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some((Some(anchor), start)) = open.pop() {
                    anchored.entry(anchor).and_modify(|bytes| {
                        // A node inside this one may have taken the name over.
                        *bytes = if *bytes == u64::MAX { size - start } else { *bytes };
                    });
                }
            }
            Event::Scalar { anchor, value, .. } => {
                let bytes = value.len() as u64 + 1;
                anchored.extend(anchor.map(|anchor| (anchor, bytes)));
                size += bytes;
            }
            Event::Alias { anchor } => {
                size = size.saturating_add(anchored.get(&anchor).copied().unwrap_or(0));
                if size > limit {
                    return Err(too_expanded(source, &anchor, limit));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn too_deep(source: &Source) -> Diagnostic {
    let (name, limit) = (&source.name, bounds::NESTING);
    Diagnostic::error(format!("nesting in {name} is deeper than the limit of {limit} levels"))
        .help("look for brackets that are never closed")
}

fn too_expanded(source: &Source, anchor: &str, limit: u64) -> Diagnostic {
    let (name, limit) = (&source.name, limit >> 20);
    Diagnostic::error(format!("the aliases in {name} expand it past the limit of {limit} MiB"))
        .note(format!("the limit is passed at `*{}`", shortened(anchor)))
        .help("look for aliases of nodes that are full of aliases, or that hold the alias itself")
}
