//! The LLVM-dialect file that Neura read, line by line: MLIR prints each operation on its own.

use rustc_hash::FxHashMap;

use super::sizes::DataLayout;
use crate::base::source::Source;
use crate::read::mlir::attribute::unquoted;
use crate::read::mlir::pieces::{attribute, inside, integers, items, pieces};

/// What the generic form lists in the place of an index that is an operand.
const VARIABLE_INDEX: i64 = i32::MIN as i64;

pub struct Listing<'a> {
    /// Each line, with the number of the function that it is in.
    lines: Vec<(&'a str, usize)>,
    /// By function and SSA name.
    definitions: FxHashMap<(usize, &'a str), usize>,
    pub layout: DataLayout<'a>,
}

/// An operation, without its results.
pub struct Original<'a> {
    pub name: &'a str,
    pub pieces: Vec<&'a str>,
    /// From 1.
    pub line: usize,
}

pub struct Gep<'a> {
    pub element: Vec<&'a str>,
    /// The value of each index that is a constant.
    pub indices: Vec<Option<i64>>,
}

impl<'a> Listing<'a> {
    pub fn of(source: &'a Source) -> Self {
        let (mut lines, mut definitions, mut function) = (Vec::new(), FxHashMap::default(), 0);
        for line in source.lines().map(str::trim) {
            let first = pieces(line).next().unwrap_or_default();
            function += usize::from(unquoted(first).ends_with(".func"));
            lines.push((line, function));
            if first.starts_with('%') {
                definitions.insert((function, first), lines.len());
            }
        }
        Self { lines, definitions, layout: DataLayout::of(source) }
    }

    pub fn on_line(&self, line: usize) -> Option<Original<'a>> {
        let &(text, _) = self.lines.get(line.checked_sub(1)?)?;
        let text = if text.starts_with('%') { text.split_once('=')?.1 } else { text };
        let mut pieces = pieces(text);
        Some(Original { name: unquoted(pieces.next()?), pieces: pieces.collect(), line })
    }

    /// The operation that defines an operand of `user`.
    pub fn defining(&self, user: &Original<'a>, operand: usize) -> Option<Original<'a>> {
        self.named(user, user.operands().get(operand)?)
    }

    fn named(&self, user: &Original<'a>, name: &str) -> Option<Original<'a>> {
        self.on_line(*self.definitions.get(&(self.lines[user.line - 1].1, name))?)
    }

    pub fn gep(&self, original: &Original<'a>) -> Option<Gep<'a>> {
        if original.name != "llvm.getelementptr" {
            return None;
        }
        let constant = |name: &str| self.named(original, name)?.integer();
        let own = &*original.pieces;
        if let Some(element) = attribute(own, "elem_type") {
            let mut operands = original.operands().into_iter().skip(1);
            let listed = integers(&attribute(own, "rawConstantIndices")?)?.into_iter();
            let index = |listed| match listed {
                VARIABLE_INDEX => constant(operands.next()?),
                _ => Some(listed),
            };
            return Some(Gep { element, indices: listed.map(index).collect() });
        }
        let listed = items(own.iter().find_map(|piece| inside(piece, '['))?);
        let index = |index: &Vec<&str>| index[0].parse().ok().or_else(|| constant(index[0]));
        let element = own[own.iter().rposition(|&piece| piece == ",")? + 1..].to_vec();
        Some(Gep { element, indices: listed.iter().map(index).collect() })
    }
}

impl<'a> Original<'a> {
    fn operands(&self) -> Vec<&'a str> {
        let generic = self.pieces.first().and_then(|first| inside(first, '('));
        let among = generic.map_or_else(|| self.pieces.clone(), |list| pieces(list).collect());
        among.into_iter().filter(|piece| piece.starts_with('%')).collect()
    }

    fn integer(&self) -> Option<i64> {
        let inline = || pieces(inside(self.pieces.first()?, '(')?).next();
        let value = attribute(&self.pieces, "value").and_then(|value| value.first().copied());
        self.name.ends_with(".constant").then(|| value.or_else(inline)?.parse().ok())?
    }
}
