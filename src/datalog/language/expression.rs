//! Builds the terms of a clause from the grammar's tokens, by precedence climbing.

use std::iter::Peekable;

use super::clause::Builder;
use super::syntax::{self, Rule, Token, children, span_of, unquote};
use super::{Constant, Operator, Style, Term, TermKind, Type};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::base::source::Span;
use crate::base::wording::{closest, shortened};

impl Builder<'_> {
    pub(super) fn term(&mut self, term: Token) -> Result<Term, Diagnostic> {
        self.operations(&mut children(term).peekable(), 0)
    }

    /// Reads operands while the operators between them bind at least as tightly as `weakest`.
    fn operations<'t>(
        &mut self,
        tokens: &mut Peekable<impl Iterator<Item = Token<'t>>>,
        weakest: u8,
    ) -> Result<Term, Diagnostic> {
        let mut left = self.operand(tokens)?;
        while let Some(operator) =
            tokens.peek().and_then(|next| Operator::from_symbol(next.as_str()))
            && operator.precedence() >= weakest
        {
            tokens.next();
            left =
                Term::binary(operator, left, self.operations(tokens, operator.precedence() + 1)?);
        }
        Ok(left)
    }

    fn operand<'t>(
        &mut self,
        tokens: &mut Peekable<impl Iterator<Item = Token<'t>>>,
    ) -> Result<Term, Diagnostic> {
        let token = tokens.next().expect("the grammar puts an operand after each operator");
        if token.as_rule() != Rule::minus {
            return self.value(token);
        }
        let zero = Term { kind: TermKind::Constant(Constant::Number(0)), span: span_of(&token) };
        Ok(Term::binary(Operator::Subtract, zero, self.operand(tokens)?))
    }

    /// An operand without a sign.
    pub(super) fn value(&mut self, token: Token) -> Result<Term, Diagnostic> {
        let span = span_of(&token);
        let kind = match token.as_rule() {
            Rule::term => return self.term(token),
            Rule::name => self.word(token.as_str(), span)?,
            Rule::leaf => TermKind::Leaf(self.term(token)?.into()),
            Rule::format => TermKind::Format(self.format(token)?),
            Rule::application => {
                let mut parts = children(token);
                let name = parts.next().expect("a term starts with its name").as_str();
                let arguments = parts.map(|argument| self.term(argument));
                TermKind::Apply(name.into(), arguments.collect::<Result<_, _>>()?)
            }
            _ => TermKind::Constant(self.constant(&token).ok_or_else(|| {
                self.error(span, "this number is out of range").help("use a smaller one")
            })?),
        };
        Ok(Term { kind, span })
    }

    fn constant(&mut self, token: &Token) -> Option<Constant> {
        let text = token.as_str();
        match token.as_rule() {
            Rule::integer => syntax::number(token).map(Constant::Number),
            Rule::register => Place::parse(text).map(Constant::Place),
            Rule::tile => {
                syntax::coordinates(token).and_then(|(x, y)| Tile::new(x, y)).map(Constant::Tile)
            }
            Rule::ssa_name => {
                self.names_an_operation = true;
                text.split('#').next().map(|name| Constant::Name(name.into()))
            }
            _ => Some(Constant::Text(unquote(text).into())),
        }
    }

    fn word(&mut self, word: &str, span: Span) -> Result<TermKind, Diagnostic> {
        if word == "_" {
            return Ok(TermKind::Wildcard);
        }
        if let Some(position) = word.strip_prefix("source").and_then(|digits| digits.parse().ok())
            && self.deals_in_terms()
        {
            return Ok(TermKind::Constant(Constant::Source(position)));
        }
        if !word.contains(char::is_lowercase) && !word.starts_with('_') {
            if let Some(place) = self.rules.place(word) {
                return Ok(TermKind::Constant(Constant::Place(place)));
            }
            // As a variable, a misspelt port or an unquoted opcode would silently match anything.
            if word.len() > 2 {
                return Err(self.unknown_constant(word, span));
            }
        }
        Ok(TermKind::Variable(self.variable_id(word, span)))
    }

    /// In a rule without terms, `source0` is a variable like any other.
    fn deals_in_terms(&self) -> bool {
        let mut tokens = self.whole.iter().flat_map(|whole| whole.clone().into_inner().flatten());
        tokens.any(|token| match token.as_rule() {
            Rule::application | Rule::leaf => true,
            Rule::atom => children(token)
                .next()
                .and_then(|name| self.rules.find(name.as_str()))
                .is_some_and(|id| self.rules.relations[id].types().any(|ty| ty == Type::Term)),
            _ => false,
        })
    }

    fn unknown_constant(&self, word: &str, span: Span) -> Diagnostic {
        let names: Vec<_> = self.rules.named_places().map(|place| place.to_string()).collect();
        let word = shortened(word);
        let help = match closest(&word, names.iter().map(String::as_str)) {
            Some(name) if self.rules.place(name).is_some_and(Place::is_storage) => {
                format!("did you mean the place `{name}`?")
            }
            Some(name) => format!("did you mean the port `{name}`?"),
            None => format!(
                "write text in quotes, \"{word}\", a term as `{word}()`, and variables in lower case"
            ),
        };
        self.error(span, format!("unknown constant `{word}`")).help(help)
    }

    fn styled(&self, style: &str, value: Term, template: Span) -> Result<Term, Diagnostic> {
        let style = Style::parse(style).ok_or_else(|| {
            self.error(template, format!("`:{}` is not a known format", shortened(style)))
                .help("write `<`, `>` or `0`, a width of up to 1024, and `x`, `X` or `b`, as in `{word:08x}`")
        })?;
        Ok(Term { span: value.span, kind: TermKind::Styled(style, value.into()) })
    }

    /// The pieces of a `format!`, in the order in which they are printed.
    fn format(&mut self, format: Token) -> Result<Vec<Term>, Diagnostic> {
        let mut arguments = children(format);
        let template = arguments.next().expect("`format!` starts with its text");
        let (quoted, span) = (template.as_str(), span_of(&template));
        let source = self.source;
        let fault = |span, message: &str| {
            Diagnostic::error(message).at(source, span).help(
                "write `{name}` for a variable, `{}` for the next argument, and `{{` or `}}` for a brace",
            )
        };
        let words = |text: &str| Term {
            kind: TermKind::Constant(Constant::Text(text.to_owned().into())),
            span,
        };
        let text = unquote(quoted);
        let (mut pieces, mut rest, mut searched) = (Vec::new(), text.as_str(), 0);
        while let Some(at) = rest.find(['{', '}']) {
            if pieces.len() > bounds::RULE_SIZE {
                return Err(fault(span, "this text has too many braces"));
            }
            let (plain, brace) = rest.split_at(at);
            if brace.starts_with("{{") || brace.starts_with("}}") {
                pieces.push(words(&rest[..=at]));
                rest = &brace[2..];
                continue;
            }
            let hole = brace.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let hole = hole.map(|(inside, after)| {
                (inside, inside.split_once(':').unwrap_or((inside, "")), after)
            });
            let Some((inside, (name, style), after)) =
                hole.filter(|(_, (name, _), _)| is_name_or_empty(name))
            else {
                return Err(fault(span, "a brace in this text encloses no variable's name"));
            };
            pieces.push(words(plain));
            let value = if name.is_empty() {
                let argument = arguments.next();
                self.term(
                    argument.ok_or_else(|| fault(span, "a `{}` in this text has no argument"))?,
                )?
            } else {
                searched +=
                    quoted[searched..].find(&format!("{{{inside}}}")).map_or(0, |at| at + 1);
                let start = span.start() + searched;
                let span = Span::new(start, start + name.len());
                Term { kind: self.word(name, span)?, span }
            };
            pieces.push(if style.is_empty() { value } else { self.styled(style, value, span)? });
            rest = after;
        }
        pieces.push(words(rest));
        match arguments.next() {
            Some(spare) => Err(fault(span_of(&spare), "the text has no `{}` for this argument")),
            None => Ok(pieces),
        }
    }
}

fn is_name_or_empty(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
