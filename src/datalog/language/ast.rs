//! Declarations and clauses, with names resolved to numbers.

use std::fmt;
use std::sync::Arc;

use crate::base::grid::{Place, Tile};
use crate::base::source::{Source, Span};
use crate::base::wording::joined;

/// An index into a rule set's relations.
pub type RelationId = usize;
/// An index into a body's variables.
pub type VariableId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Op,
    Link,
    Tile,
    Place,
    Int,
    Text,
    /// The outcome of a comparison. No column has this type.
    Truth,
}

impl Type {
    /// `Time` and `Step` are integers under a name that tells the reader more.
    pub const NAMES: [(&str, Self); 8] = [
        ("Op", Self::Op),
        ("Link", Self::Link),
        ("Tile", Self::Tile),
        ("Place", Self::Place),
        ("Time", Self::Int),
        ("Step", Self::Int),
        ("Int", Self::Int),
        ("Text", Self::Text),
    ];

    pub fn is_number(self) -> bool {
        matches!(self, Self::Op | Self::Link | Self::Int)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Op => "an operation (`Op`)",
            Self::Link => "a link (`Link`)",
            Self::Tile => "a tile (`Tile`)",
            Self::Place => "a register or port (`Place`)",
            Self::Int => "an integer",
            Self::Text => "text (`Text`)",
            Self::Truth => "a comparison",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub columns: Vec<Field>,
    pub doc: String,
    /// Its name and columns are kept in every release.
    pub is_public: bool,
    /// Filled from the finished program, after the rules have run.
    pub is_for_queries: bool,
    pub source: Arc<Source>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub type_name: &'static str,
}

impl Declaration {
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.columns.iter().map(|column| column.ty)
    }

    /// The declaration and its place, as a note under an error.
    pub fn reminder(&self) -> String {
        format!("relation {self}, declared at {}", self.source.cite(self.span))
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.columns.iter().map(|it| format!("{}: {}", it.name, it.type_name));
        write!(f, "{}({})", self.name, joined(columns, ", "))
    }
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub head: Atom,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub premises: Vec<Premise>,
    /// In order of first appearance.
    pub variables: Vec<Variable>,
    pub source: Arc<Source>,
    /// The rule's head, or the whole query.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// `None` for a name that only an aggregate uses, and that therefore has no value outside it.
    pub ty: Option<Type>,
}

#[derive(Clone, Debug)]
pub enum Premise {
    Holds(Atom),
    Absent(Atom),
    Condition(Term),
    Let(VariableId, Term),
    Aggregate(Aggregate),
}

impl Premise {
    pub fn atom(&self) -> Option<&Atom> {
        match self {
            Self::Holds(atom) | Self::Absent(atom) | Self::Aggregate(Aggregate { atom, .. }) => {
                Some(atom)
            }
            Self::Condition(_) | Self::Let(..) => None,
        }
    }

    /// The variables that it gives a value.
    pub fn outputs(&self) -> Vec<VariableId> {
        match self {
            Self::Holds(atom) => atom.terms.iter().filter_map(Term::as_variable).collect(),
            Self::Let(variable_id, _) | Self::Aggregate(Aggregate { result: variable_id, .. }) => {
                vec![*variable_id]
            }
            Self::Absent(_) | Self::Condition(_) => Vec::new(),
        }
    }

    /// The first variable that it needs and that has no value yet.
    pub fn missing_input(
        &self,
        is_bound: impl Fn(VariableId) -> bool,
    ) -> Option<(VariableId, Span)> {
        let (terms, own) = match self {
            Self::Holds(atom) => (atom.terms.as_slice(), self.outputs()),
            Self::Absent(atom) | Self::Aggregate(Aggregate { atom, .. }) => {
                (atom.terms.as_slice(), Vec::new())
            }
            Self::Condition(term) | Self::Let(_, term) => (std::slice::from_ref(term), Vec::new()),
        };
        terms.iter().find_map(|term| {
            term.unbound(&|variable_id| is_bound(variable_id) || own.contains(&variable_id))
        })
    }
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub result: VariableId,
    pub function: Function,
    /// The column that is folded. `count` has none.
    pub column: Option<usize>,
    pub atom: Atom,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Count,
    Min,
    Max,
    Sum,
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Count, Self::Min, Self::Max, Self::Sum];

    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Min => "min",
            Self::Max => "max",
            Self::Sum => "sum",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub relation: RelationId,
    pub terms: Vec<Term>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    Wildcard,
    Variable(VariableId),
    Constant(Constant),
    Binary(Operator, Box<Term>, Box<Term>),
}

impl Term {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        let span = left.span.through(right.span);
        Self { kind: TermKind::Binary(operator, Box::new(left), Box::new(right)), span }
    }

    pub fn as_variable(&self) -> Option<VariableId> {
        match self.kind {
            TermKind::Variable(variable_id) => Some(variable_id),
            _ => None,
        }
    }

    pub fn is_wildcard(&self) -> bool {
        matches!(self.kind, TermKind::Wildcard)
    }

    /// The first variable in it that has no value.
    pub fn unbound(&self, is_bound: &dyn Fn(VariableId) -> bool) -> Option<(VariableId, Span)> {
        match &self.kind {
            TermKind::Variable(variable_id) if !is_bound(*variable_id) => {
                Some((*variable_id, self.span))
            }
            TermKind::Binary(_, left, right) => {
                left.unbound(is_bound).or_else(|| right.unbound(is_bound))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Constant {
    /// Also an operation or a link, where a column wants one.
    Number(i64),
    Text(String),
    Tile(Tile),
    Place(Place),
    /// An operation's SSA name, which only a kernel can resolve.
    Name(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// Each with its symbol and how tightly it binds, as in Rust.
    const TABLE: [(Self, &str, u8); 13] = [
        (Self::Or, "||", 0),
        (Self::And, "&&", 1),
        (Self::Equal, "==", 2),
        (Self::NotEqual, "!=", 2),
        (Self::Less, "<", 2),
        (Self::LessOrEqual, "<=", 2),
        (Self::Greater, ">", 2),
        (Self::GreaterOrEqual, ">=", 2),
        (Self::Add, "+", 3),
        (Self::Subtract, "-", 3),
        (Self::Multiply, "*", 4),
        (Self::Divide, "/", 4),
        (Self::Remainder, "%", 4),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::TABLE.iter().find(|row| row.1 == symbol).map(|row| row.0)
    }

    pub fn symbol(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn precedence(self) -> u8 {
        Self::TABLE[self as usize].2
    }

    pub fn is_arithmetic(self) -> bool {
        self.precedence() >= Self::Add.precedence()
    }

    /// Truth is 1 or 0. `None` on overflow or division by zero.
    #[inline]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = match self {
            Self::Add => return left.checked_add(right),
            Self::Subtract => return left.checked_sub(right),
            Self::Multiply => return left.checked_mul(right),
            Self::Divide => return left.checked_div(right),
            Self::Remainder => return left.checked_rem(right),
            Self::Or => left != 0 || right != 0,
            Self::And => left != 0 && right != 0,
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        };
        Some(truth.into())
    }
}
