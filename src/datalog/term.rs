//! Hash-consed terms, such as `ADD(source0, #1)`.
//!
//! Invariant: each term is stored once, so two terms are equal exactly if their cells are.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Cell;
use crate::base::bounds;
use crate::base::wording::joined;

/// Terms of one name are ordered by their arguments, and literals by their values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tree {
    Literal(i64),
    /// An instruction's source, by its position.
    Source(usize),
    Apply(Arc<str>, Vec<Tree>),
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(value) => write!(f, "#{value}"),
            Self::Source(position) => write!(f, "source{position}"),
            Self::Apply(name, arguments) => write!(f, "{name}({})", joined(arguments, ", ")),
        }
    }
}

/// The name of an operation in a term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol(usize);

impl Symbol {
    /// What [`head`] gives for the terms that apply it. Leaves have 0.
    pub fn head(self) -> Cell {
        self.0 as Cell + 1
    }
}

/// A term's cell holds its operation above its number, so that an index can sort terms by it.
pub(super) fn head(cell: Cell) -> Cell {
    cell >> 32
}

fn number(cell: Cell) -> usize {
    cell as u32 as usize
}

/// The top of a term, whose arguments are cells.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Literal(i64),
    Source(usize),
    Apply(Symbol, SmallVec<[Cell; 3]>),
}

struct Entry {
    node: Node,
    depth: usize,
    /// The nodes of its tree, in which a shared part counts each time.
    size: usize,
}

#[derive(Default)]
pub(super) struct Terms {
    entries: Vec<Entry>,
    cells: FxHashMap<Node, Cell>,
    names: Vec<Arc<str>>,
    symbols: FxHashMap<Arc<str>, Symbol>,
}

impl Terms {
    pub fn symbol(&mut self, name: &Arc<str>) -> Symbol {
        *self.symbols.entry(Arc::clone(name)).or_insert_with(|| {
            self.names.push(Arc::clone(name));
            Symbol(self.names.len() - 1)
        })
    }

    pub fn has_symbol(&self, name: &str) -> bool {
        self.symbols.contains_key(name)
    }

    pub fn node(&self, cell: Cell) -> &Node {
        &self.entries[number(cell)].node
    }

    pub fn find(&self, node: &Node) -> Option<Cell> {
        self.cells.get(node).copied()
    }

    pub fn intern(&mut self, node: Node) -> Cell {
        *self.cells.entry(node).or_insert_with_key(|node| {
            let (mut depth, mut size, mut head) = (1, 1, 0);
            if let Node::Apply(name, arguments) = node {
                head = name.head();
                for argument in arguments.iter().map(|&cell| &self.entries[number(cell)]) {
                    (depth, size) = (depth.max(argument.depth + 1), size + argument.size);
                }
            }
            self.entries.push(Entry { node: node.clone(), depth, size });
            head << 32 | (self.entries.len() as Cell - 1)
        })
    }

    /// For rules, which could go on building for ever. `None` beyond the bounds.
    pub fn build(&mut self, node: Node) -> Option<Cell> {
        let cell = self.intern(node);
        let Entry { depth, size, .. } = self.entries[number(cell)];
        (depth <= bounds::NESTING && size <= bounds::TERM_SIZE).then_some(cell)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn cell(&mut self, tree: &Tree) -> Cell {
        let node = match tree {
            Tree::Literal(value) => Node::Literal(*value),
            Tree::Source(position) => Node::Source(*position),
            Tree::Apply(name, arguments) => Node::Apply(
                self.symbol(name),
                arguments.iter().map(|tree| self.cell(tree)).collect(),
            ),
        };
        self.intern(node)
    }

    pub fn tree(&self, cell: Cell) -> Tree {
        match self.node(cell) {
            Node::Literal(value) => Tree::Literal(*value),
            Node::Source(position) => Tree::Source(*position),
            Node::Apply(Symbol(name), arguments) => {
                let arguments = arguments.iter().map(|&cell| self.tree(cell));
                Tree::Apply(Arc::clone(&self.names[*name]), arguments.collect())
            }
        }
    }
}
