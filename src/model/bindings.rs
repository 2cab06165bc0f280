//! Values for the names in a kernel: numbers, addresses and arrays.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::literal::Literal;
use super::word::Scalar;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};

/// One `--bind`.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub value: Literal,
}

#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// The name of an array has its address here.
    pub values: BTreeMap<String, Bound>,
    /// In the file's order.
    pub arrays: Vec<BoundArray>,
    pub file: Option<Arc<Source>>,
    /// The names whose values the kernel's own file gives, and not the user.
    pub origins: BTreeMap<String, Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A constant input, or a global that is never written.
    Constant,
    Global,
    /// An `alloca`, with its line in the source, if it has one.
    Local(Option<usize>),
}

/// An array that a kernel brings along.
#[derive(Clone, Debug)]
pub struct OwnArray {
    /// With no `scalars` if any type will do.
    pub array: BoundArray,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub value: Literal,
    /// Its name in the file. `None` for a `--bind`.
    pub span: Option<Span>,
    /// Its position among the arrays, if it is one.
    pub array: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct BoundArray {
    pub name: String,
    pub span: Span,
    pub length: usize,
    /// The sides that it was given with, outermost first. Their product is `length`.
    pub shape: Vec<usize>,
    /// Empty for `{zeros: N}`. An `Arc<[_]>` would need a second copy while it is made.
    pub numbers: Arc<Vec<(Number, Span)>>,
    /// The type of each element, or one for all. Empty until a kernel has typed them.
    pub scalars: Arc<[Scalar]>,
    /// The error if a kernel reads floats from it, as its file then has a second reading.
    pub ambiguity_as_floats: Option<Diagnostic>,
}

/// An immediate, an element of an array, or a returned value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer of any width.
    Integer(i128),
    /// A float of any precision.
    Float(f64),
}

/// What a run should give.
pub struct Expected {
    pub file: Arc<Source>,
    /// `None` if the file does not say. The number is `None` for a kernel without a value.
    pub returned: Option<(Option<Number>, Span)>,
    pub arrays: Vec<BoundArray>,
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Number {
    pub(crate) fn of(literal: &Literal) -> Option<Self> {
        match literal {
            Literal::Integer(integer) => Some(
                integer.value().map_or_else(|| Self::Float(integer.nearest_f64()), Self::Integer),
            ),
            Literal::Float(float) => Some(Self::Float(float.value())),
            _ => None,
        }
    }

    /// `None` for a fraction.
    pub(crate) fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    pub(crate) fn bits(self, scalar: Scalar) -> u64 {
        match self {
            Self::Integer(value) => scalar.wrap(value),
            Self::Float(value) => scalar.round(value),
        }
    }

    /// A word of a 32-bit machine, for an element of this type.
    pub(crate) fn word(self, scalar: Scalar) -> u32 {
        let bits = if scalar.is_float() {
            scalar.convert(self.bits(scalar), Scalar::F32)
        } else {
            self.bits(Scalar::I32)
        };
        bits as u32
    }
}

impl BoundArray {
    pub fn number(&self, element: usize) -> Number {
        self.numbers.get(element).map_or(Number::Integer(0), |&(number, _)| number)
    }

    pub fn scalar(&self, element: usize) -> Scalar {
        self.scalars.get(element).or(self.scalars.first()).copied().unwrap_or(Scalar::I32)
    }

    pub fn elements(&self) -> impl Iterator<Item = (Number, Scalar)> {
        (0..self.length).map(|element| (self.number(element), self.scalar(element)))
    }
}

impl Bindings {
    /// Later bindings win. One that names an array moves it, and leaves the others where they are.
    pub fn with(mut self, overrides: &[Binding]) -> Self {
        for Binding { name, value } in overrides {
            let array = self.values.get(name).and_then(|earlier| earlier.array);
            self.values.insert(name.clone(), Bound { value: value.clone(), span: None, array });
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether the user has bound any array.
    pub fn has_data(&self) -> bool {
        self.arrays.iter().any(|array| !self.origins.contains_key(&array.name))
    }

    /// Whether the kernel's caller can see the array change.
    pub fn is_result(&self, array: &BoundArray) -> bool {
        self.origins.get(&array.name).is_none_or(|&origin| origin == Origin::Global)
    }

    pub fn value_of(&self, literal: &Literal) -> Option<&Literal> {
        match literal {
            Literal::Name(name) => Some(&self.values.get(&**name)?.value),
            _ => None,
        }
    }

    /// Its value if it is a name that is bound, and otherwise itself.
    pub fn resolved<'a>(&'a self, literal: &'a Literal) -> &'a Literal {
        self.value_of(literal).unwrap_or(literal)
    }

    /// The address after the last word of the last array.
    pub fn end(&self) -> i64 {
        self.arrays.iter().map(|array| self.extent(array).end).max().unwrap_or(0)
    }

    pub fn address_of(&self, name: &str) -> Option<i64> {
        self.values.get(name)?.value.as_integer()
    }

    /// The words that an array takes.
    pub fn extent(&self, array: &BoundArray) -> Range<i64> {
        let start = self.address_of(&array.name).unwrap_or(0);
        start..start.saturating_add(array.length as i64)
    }

    pub fn array_named(&self, name: &str) -> Option<&BoundArray> {
        Some(&self.arrays[self.values.get(name)?.array?])
    }

    /// The array that a name is, or points into.
    pub fn array_at(&self, name: &str) -> Option<&BoundArray> {
        self.array_named(name).or_else(|| {
            let address = self.address_of(name)?;
            self.arrays.iter().find(|array| self.extent(array).contains(&address))
        })
    }

    /// Two names are taken to point into different arrays, unless their values say otherwise.
    pub fn may_alias(&self, first: &str, second: &str) -> bool {
        first == second
            || match (self.array_at(first), self.array_at(second)) {
                (Some(first), Some(second)) => first.name == second.name,
                _ => self.address_of(first).is_some_and(|at| self.address_of(second) == Some(at)),
            }
    }

    /// Points a diagnostic into the file, if `span` is there.
    pub fn locate(&self, diagnostic: Diagnostic, span: Option<Span>) -> Diagnostic {
        match (&self.file, span) {
            (Some(file), Some(span)) => diagnostic.at(file, span),
            _ => diagnostic,
        }
    }
}
