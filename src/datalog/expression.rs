//! What a rule computes and what it matches, with its constants turned into cells.
//!
//! The recursive cases are separate functions, so that the simple ones are inlined into a join.

use super::language::{Operator, Style, Type, VariableId};
use super::term::{Node, Symbol, Terms};
use super::{Cell, Column, Texts, value};
use crate::base::bounds;

#[derive(Clone)]
pub enum Expression {
    Cell(Cell),
    Variable(VariableId),
    Binary(Operator, Box<Expression>, Box<Expression>),
    Leaf(Box<Expression>),
    Apply(Symbol, Vec<Expression>),
    Format(Vec<(Type, Expression)>),
    Styled(Style, Type, Box<Expression>),
}

/// Why an expression has no value.
#[derive(Clone, Copy)]
pub enum Failure {
    Arithmetic,
    LargeTerm,
    LongText,
}

impl Expression {
    pub fn is_known(&self, bound: &[bool]) -> bool {
        match self {
            Self::Cell(_) => true,
            Self::Variable(variable_id) => bound[*variable_id],
            Self::Binary(_, left, right) => left.is_known(bound) && right.is_known(bound),
            Self::Leaf(value) | Self::Styled(.., value) => value.is_known(bound),
            Self::Apply(_, arguments) => arguments.iter().all(|part| part.is_known(bound)),
            Self::Format(pieces) => pieces.iter().all(|(_, piece)| piece.is_known(bound)),
        }
    }
}

/// Matching a pattern raises no error: each computed part is a variable, with a goal of its own.
#[derive(Clone)]
pub enum Pattern {
    Any,
    Cell(Cell),
    /// Equals the variable's value.
    Variable(VariableId),
    /// Gives the variable its value.
    Bind(VariableId),
    Leaf(Box<Pattern>),
    Apply(Symbol, Vec<Pattern>),
}

impl Pattern {
    /// Whether it matches just one value.
    pub fn is_known(&self, bound: &[bool]) -> bool {
        match self {
            Self::Any | Self::Bind(_) => false,
            Self::Cell(_) => true,
            Self::Variable(variable_id) => bound[*variable_id],
            Self::Leaf(value) => value.is_known(bound),
            Self::Apply(_, arguments) => arguments.iter().all(|part| part.is_known(bound)),
        }
    }

    /// Whether any of its variables passes the test.
    pub fn mentions(&self, test: &mut impl FnMut(VariableId) -> bool) -> bool {
        match self {
            Self::Any | Self::Cell(_) => false,
            Self::Variable(variable_id) | Self::Bind(variable_id) => test(*variable_id),
            Self::Leaf(value) => value.mentions(test),
            Self::Apply(_, arguments) => arguments.iter().any(|part| part.mentions(test)),
        }
    }

    /// The same pattern, in which the first mention of each unbound variable binds it.
    pub fn binding(&self, bound: &mut [bool]) -> Self {
        match self {
            &Self::Variable(variable_id) if !bound[variable_id] => {
                bound[variable_id] = true;
                Self::Bind(variable_id)
            }
            Self::Leaf(value) => Self::Leaf(value.binding(bound).into()),
            Self::Apply(name, arguments) => {
                Self::Apply(*name, arguments.iter().map(|part| part.binding(bound)).collect())
            }
            _ => self.clone(),
        }
    }

    #[inline(always)]
    fn matches(&self, cell: Cell, values: &mut [Cell], terms: &Terms) -> bool {
        match self {
            Self::Any => true,
            Self::Cell(expected) => cell == *expected,
            Self::Variable(variable_id) => cell == values[*variable_id],
            Self::Bind(variable_id) => {
                values[*variable_id] = cell;
                true
            }
            Self::Leaf(_) | Self::Apply(..) => self.matches_term(terms.node(cell), values, terms),
        }
    }

    #[inline(never)]
    fn matches_term(&self, node: &Node, values: &mut [Cell], terms: &Terms) -> bool {
        match (self, node) {
            (Self::Leaf(value), Node::Literal(own)) => value.matches(*own, values, terms),
            (Self::Apply(name, arguments), Node::Apply(own, cells)) => {
                let mut pairs = arguments.iter().zip(cells);
                own == name
                    && cells.len() == arguments.len()
                    && pairs.all(|(argument, &cell)| argument.matches(cell, values, terms))
            }
            _ => false,
        }
    }
}

/// The values of a body's variables, and the texts and terms that cells refer to.
pub struct Scope<'a> {
    pub values: Vec<Cell>,
    pub texts: &'a mut Texts,
    pub terms: &'a mut Terms,
}

impl Scope<'_> {
    #[inline(always)]
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Cell, Failure> {
        match expression {
            Expression::Cell(cell) => Ok(*cell),
            Expression::Variable(variable_id) => Ok(self.values[*variable_id]),
            _ => self.compute(expression),
        }
    }

    #[inline(never)]
    fn compute(&mut self, expression: &Expression) -> Result<Cell, Failure> {
        let node = match expression {
            Expression::Cell(_) | Expression::Variable(_) => return self.evaluate(expression),
            Expression::Binary(operator, left, right) => {
                return match (operator, self.evaluate(left)?) {
                    (Operator::And, 0) => Ok(0),
                    (Operator::Or, 1) => Ok(1),
                    (_, left) => {
                        operator.apply(left, self.evaluate(right)?).ok_or(Failure::Arithmetic)
                    }
                };
            }
            Expression::Format(pieces) => {
                let pieces = pieces.iter().map(|(ty, piece)| Ok((*ty, self.evaluate(piece)?)));
                let values: Vec<_> = pieces.collect::<Result<_, _>>()?;
                return self.text_of(values, "");
            }
            Expression::Styled(style, ty, value) => {
                let text = match self.evaluate(value)? {
                    number if ty.is_number() => style.number(number),
                    cell => style.text(&value::show(*ty, cell, self.texts, self.terms)),
                };
                return self.intern(text);
            }
            Expression::Leaf(value) => Node::Literal(self.evaluate(value)?),
            Expression::Apply(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.evaluate(argument));
                Node::Apply(*name, arguments.collect::<Result<_, _>>()?)
            }
        };
        self.terms.build(node).ok_or(Failure::LargeTerm)
    }

    /// The text that prints these values.
    pub fn text_of(
        &mut self,
        values: impl IntoIterator<Item = (Type, Cell)>,
        separator: &str,
    ) -> Result<Cell, Failure> {
        let mut text = String::new();
        for (index, (ty, cell)) in values.into_iter().enumerate() {
            text += if index > 0 { separator } else { "" };
            text += &value::show(ty, cell, self.texts, self.terms);
            if text.len() > bounds::TEXT_BYTES {
                return Err(Failure::LongText);
            }
        }
        self.intern(text)
    }

    fn intern(&mut self, text: String) -> Result<Cell, Failure> {
        if self.texts.current_memory_usage() > bounds::ALL_TEXT_BYTES {
            return Err(Failure::LongText);
        }
        Ok(self.texts.get_or_intern(text).cell())
    }

    #[inline(always)]
    pub fn matches(&mut self, pattern: &Pattern, cell: Cell) -> bool {
        pattern.matches(cell, &mut self.values, self.terms)
    }

    /// The value that a known pattern matches, unless that is a term which nothing has built.
    #[inline(always)]
    pub fn only_match(&self, pattern: &Pattern) -> Option<Cell> {
        match pattern {
            Pattern::Cell(cell) => Some(*cell),
            Pattern::Variable(variable_id) => Some(self.values[*variable_id]),
            _ => self.only_term(pattern),
        }
    }

    #[inline(never)]
    fn only_term(&self, pattern: &Pattern) -> Option<Cell> {
        match pattern {
            Pattern::Leaf(value) => self.terms.find(&Node::Literal(self.only_match(value)?)),
            Pattern::Apply(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.only_match(argument));
                self.terms.find(&Node::Apply(*name, arguments.collect::<Option<_>>()?))
            }
            _ => None,
        }
    }
}
