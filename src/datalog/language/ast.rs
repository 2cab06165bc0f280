//! Declarations and clauses, with names resolved to numbers.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::snapshot::no_source;
use super::{Operator, Style};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::base::source::{Source, Span};
use crate::base::wording::joined;

/// An index into a rule set's relations.
pub type RelationId = usize;
/// An index into a body's variables.
pub type VariableId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Op,
    Link,
    Tile,
    Place,
    Int,
    Text,
    Term,
    /// The outcome of a comparison. No column has this type.
    Truth,
}

impl Type {
    /// `Time` and `Step` are integers under a name that tells the reader more.
    pub const NAMES: [(&str, Self); 9] = [
        ("Op", Self::Op),
        ("Link", Self::Link),
        ("Tile", Self::Tile),
        ("Place", Self::Place),
        ("Time", Self::Int),
        ("Step", Self::Int),
        ("Int", Self::Int),
        ("Text", Self::Text),
        ("Term", Self::Term),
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
            Self::Term => "a term (`Term`)",
            Self::Truth => "a comparison",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub columns: Vec<Field>,
    #[serde(borrow)]
    pub doc: Cow<'static, str>,
    /// Its name and columns are kept in every release.
    pub is_public: bool,
    /// Only plain facts may fill it.
    pub is_stated: bool,
    /// It describes the input, so a row that a rule adds changes no instruction.
    pub is_loaded: bool,

    /// 0 if it is built in.
    pub layer: usize,
    #[serde(skip, default = "no_source")]
    pub source: Arc<Source>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    #[serde(borrow)]
    pub name: Cow<'static, str>,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Clause {
    pub head: Atom,
    pub body: Body,
    /// The code of the limit that this rule works around.
    pub mends: Option<String>,

    /// 0 if it is built in.
    pub layer: usize,
}

impl Clause {
    /// `file:line`.
    pub fn cite(&self) -> String {
        self.body.source.cite(self.body.span)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Body {
    pub premises: Vec<Premise>,
    /// In order of first appearance.
    pub variables: Vec<Variable>,
    #[serde(skip, default = "no_source")]
    pub source: Arc<Source>,
    /// The rule's head, or the whole query.
    pub span: Span,
    /// It holds an SSA name, which only a kernel can tell from a typo.
    pub names_an_operation: bool,
    /// The warnings about a query. Those about a rule are kept in its rule set.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

impl Body {
    /// The type of a term that has been checked. `_` has none.
    pub fn type_of(&self, term: &Term) -> Option<Type> {
        Some(match &term.kind {
            TermKind::Wildcard => return None,
            TermKind::Variable(variable_id) => self.variables[*variable_id].ty?,
            TermKind::Binary(operator, ..) if !operator.is_arithmetic() => Type::Truth,
            TermKind::Binary(..) | TermKind::Constant(Constant::Number(_)) => Type::Int,
            TermKind::Format(_) | TermKind::Styled(..) | TermKind::Constant(Constant::Text(_)) => {
                Type::Text
            }
            TermKind::Constant(Constant::Tile(_)) => Type::Tile,
            TermKind::Constant(Constant::Place(_)) => Type::Place,
            TermKind::Constant(Constant::Name(_)) => Type::Op,
            TermKind::Apply(..) | TermKind::Leaf(_) | TermKind::Constant(Constant::Source(_)) => {
                Type::Term
            }
        })
    }

    /// The relations that its premises read.
    pub fn relations(&self) -> impl Iterator<Item = RelationId> {
        self.premises.iter().filter_map(Premise::atom).map(|atom| atom.relation)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    #[serde(borrow)]
    pub name: Cow<'static, str>,
    /// `None` for a name that only an aggregate uses, and that therefore has no value outside it.
    pub ty: Option<Type>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub enum Premise {
    Holds(Atom),
    Absent(Atom),
    Condition(Term),
    Let(VariableId, Term),
    /// `let PATTERN = term`.
    Match(Term, Term),
    Aggregate(Aggregate),
    /// `for variable in first..end`.
    Range(VariableId, [Term; 2]),
}

impl Premise {
    pub fn atom(&self) -> Option<&Atom> {
        match self {
            Self::Holds(atom) | Self::Absent(atom) | Self::Aggregate(Aggregate { atom, .. }) => {
                Some(atom)
            }
            Self::Condition(_) | Self::Let(..) | Self::Match(..) | Self::Range(..) => None,
        }
    }

    /// The atom for which it needs a row.
    pub fn scanned(&self) -> Option<&Atom> {
        match self {
            Self::Holds(atom) => Some(atom),
            _ => None,
        }
    }

    /// The terms that it matches against values, and so may give their variables a value.
    pub fn patterns(&self) -> &[Term] {
        match self {
            Self::Holds(atom) => &atom.terms,
            Self::Match(pattern, _) => std::slice::from_ref(pattern),
            _ => &[],
        }
    }

    /// The variables that it gives a value.
    pub fn outputs(&self) -> Vec<VariableId> {
        let mut outputs = Vec::new();
        match self {
            Self::Let(result, _)
            | Self::Range(result, _)
            | Self::Aggregate(Aggregate { result, .. }) => outputs.push(*result),
            _ => self.patterns().iter().for_each(|term| term.add_matched(&mut outputs)),
        }
        outputs
    }

    /// The first variable that it needs and that has no value yet.
    pub fn missing_input(
        &self,
        is_bound: impl Fn(VariableId) -> bool,
    ) -> Option<(VariableId, Span)> {
        let needed = match self {
            Self::Holds(_) => &[],
            Self::Range(_, bounds) => bounds.as_slice(),
            Self::Absent(atom) | Self::Aggregate(Aggregate { atom, .. }) => atom.terms.as_slice(),
            Self::Condition(term) | Self::Let(_, term) | Self::Match(_, term) => {
                std::slice::from_ref(term)
            }
        };
        needed.iter().find_map(|term| term.unbound(&is_bound)).or_else(|| {
            let mut computed = self.patterns().iter().filter(|term| term.as_variable().is_none());
            computed.find_map(|term| {
                term.unbound(&|variable| is_bound(variable) || self.outputs().contains(&variable))
            })
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Aggregate {
    pub result: VariableId,
    pub function: Function,
    /// The column that is folded. `count` has none.
    pub column: Option<usize>,
    /// What `join` puts between two values.
    pub separator: String,
    /// The column by which `join` sorts, if that is not the one that it joins.
    pub order: Option<usize>,
    pub atom: Atom,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    Count,
    Min,
    Max,
    Sum,
    Join,
}

impl Function {
    pub const ALL: [Self; 5] = [Self::Count, Self::Min, Self::Max, Self::Sum, Self::Join];

    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Min => "min",
            Self::Max => "max",
            Self::Sum => "sum",
            Self::Join => "join",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Atom {
    pub relation: RelationId,
    pub terms: Vec<Term>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub enum TermKind {
    Wildcard,
    Variable(VariableId),
    Constant(Constant),
    Binary(Operator, Box<Term>, Box<Term>),
    /// `ADD(a, b)`.
    Apply(Arc<str>, Vec<Term>),
    /// `#k`.
    Leaf(Box<Term>),
    /// The values that `format!` prints one after the other, its own words among them.
    Format(Vec<Term>),
    /// One of those values, padded or in another radix.
    Styled(Style, Box<Term>),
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

    /// The terms that it is made of.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (pair, list): (_, &[Self]) = match &self.kind {
            TermKind::Binary(_, left, right) => (Some([&**left, &**right]), &[]),
            TermKind::Leaf(value) | TermKind::Styled(_, value) => {
                (None, std::slice::from_ref(value))
            }
            TermKind::Apply(_, parts) | TermKind::Format(parts) => (None, parts),
            TermKind::Wildcard | TermKind::Variable(_) | TermKind::Constant(_) => (None, &[]),
        };
        pair.into_iter().flatten().chain(list)
    }

    /// Whether `test` holds of it or of any term inside it.
    pub fn contains(&self, test: &dyn Fn(&TermKind) -> bool) -> bool {
        test(&self.kind) || self.parts().any(|part| part.contains(test))
    }

    /// Adds the variables that get a value when it is matched as a pattern.
    pub fn add_matched(&self, variables: &mut Vec<VariableId>) {
        match self.kind {
            TermKind::Variable(variable_id) => variables.push(variable_id),
            TermKind::Apply(..) | TermKind::Leaf(_) => {
                self.parts().for_each(|part| part.add_matched(variables));
            }
            _ => {}
        }
    }

    /// The first variable in it that has no value.
    pub fn unbound(&self, is_bound: &dyn Fn(VariableId) -> bool) -> Option<(VariableId, Span)> {
        match self.kind {
            TermKind::Variable(variable_id) if !is_bound(variable_id) => {
                Some((variable_id, self.span))
            }
            _ => self.parts().find_map(|part| part.unbound(is_bound)),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Constant {
    /// Also an operation or a link, where a column wants one.
    Number(i64),
    Text(#[serde(borrow)] Cow<'static, str>),
    Tile(Tile),
    Place(Place),
    /// An operation's SSA name, which only a kernel can resolve.
    Name(String),
    /// The term `source0`, `source1`, and so on.
    Source(usize),
}
