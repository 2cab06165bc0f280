//! One statement's pieces as spans, straight from the grammar's tokens.

use std::sync::Arc;

use pest::Parser;
use pest::iterators::Pair;
use smallvec::SmallVec;

use super::attribute::{Attribute, Attributes, Entries, unquoted};
use super::grammar::{Grammar, Rule, span_of};
use super::{alias, step, syntax_error};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::model::kernel::Step;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    Operation,
    /// A region's `}`, with the part of its operation that follows.
    RegionEnd,
    BlockLabel,
    #[default]
    Skipped,
    EndOfInput,
}

#[derive(Debug, Default)]
pub struct Statement {
    pub kind: Kind,
    pub extent: Span,
    /// The operation's name, with its quotes in the generic form.
    pub name: Span,
    pub results: SmallVec<[Span; 2]>,
    pub uses: SmallVec<[Span; 2]>,
    /// The first `@symbol` of a custom form.
    pub symbol: Option<Span>,
    pub attributes: Entries,
    /// The entries of `mapping_locs`. A bad one matters only if the operation is in a unit.
    pub steps: Option<Result<Vec<Step>, Diagnostic>>,
    pub opens_region: bool,
}

impl Statement {
    pub fn parse(source: &Arc<Source>, offset: usize) -> Result<Self, Diagnostic> {
        let pairs = Grammar::parse(Rule::statement, &source.text[offset..])
            .map_err(|error| syntax_error::diagnose(source, offset, &error))?;
        Ok(pairs.map(|whole| Self::of(source, offset, whole)).next().unwrap_or_default())
    }

    fn of(source: &Arc<Source>, offset: usize, whole: Pair<'_, Rule>) -> Self {
        let end = span_of(&whole, offset).end();
        let mut statement = Self { extent: Span::at(end), ..Self::default() };
        for pair in whole.into_inner() {
            statement.absorb(source, offset, pair);
        }
        statement.extent = Span::new(statement.extent.start(), end);
        statement
    }

    fn absorb(&mut self, source: &Arc<Source>, offset: usize, pair: Pair<'_, Rule>) {
        let span = span_of(&pair, offset);
        match pair.as_rule() {
            Rule::step => self.add_step(step::read(source, span, pair)),
            Rule::result => {
                self.begin(Kind::Operation, span);
                self.results.push(span);
            }
            Rule::quoted_name | Rule::bare_name => {
                self.begin(Kind::Operation, span);
                self.name = span;
            }
            Rule::value_use => self.uses.push(span),
            Rule::symbol => self.symbol = self.symbol.or(Some(span)),
            Rule::route_key => {
                self.attributes.push(Attribute::without_value(span));
                self.steps = Some(Ok(Vec::new()));
            }
            Rule::route_alias => {
                if let Err(error) = self.absorb_aliased_route(source, span) {
                    self.steps = Some(Err(error));
                }
            }
            Rule::region_start => self.opens_region = true,
            Rule::closing_brace => self.begin(Kind::RegionEnd, span),
            Rule::block_label => {
                self.begin(Kind::BlockLabel, span);
                let arguments = pair.into_inner().filter(|pair| pair.as_rule() == Rule::value_use);
                self.uses.extend(arguments.map(|pair| span_of(&pair, offset)));
            }
            Rule::EOI => self.begin(Kind::EndOfInput, span),
            rule => Attribute::absorb(&mut self.attributes, rule, span),
        }
    }

    fn absorb_aliased_route(&mut self, source: &Arc<Source>, name: Span) -> Result<(), Diagnostic> {
        let list = alias::resolve(source, name)?;
        let steps = Grammar::parse(Rule::whole_route, source.slice(list)).map_err(|_| {
            Diagnostic::error("`mapping_locs` must be a list of dictionaries")
                .at(source, name)
                .help("correct the alias, or map the kernel again")
        })?;
        steps.for_each(|step| self.absorb(source, list.start(), step));
        Ok(())
    }

    /// The first token decides what the statement is and where it starts.
    fn begin(&mut self, kind: Kind, span: Span) {
        if self.kind == Kind::Skipped {
            self.kind = kind;
            self.extent = span;
        }
    }

    fn add_step(&mut self, step: Result<Step, Diagnostic>) {
        match (&mut self.steps, step) {
            (Some(Ok(steps)), Ok(step)) => steps.push(step),
            (Some(Ok(_)), Err(error)) => self.steps = Some(Err(error)),
            _ => {}
        }
    }

    /// Adds what follows one of this operation's regions.
    pub fn resume(&mut self, tail: Self) {
        self.extent = self.extent.through(tail.extent);
        self.uses.extend(tail.uses);
        self.attributes.extend(tail.attributes);
        self.steps = self.steps.take().or(tail.steps);
        self.opens_region = tail.opens_region;
    }

    pub fn name<'a>(&self, source: &'a Source) -> &'a str {
        unquoted(source.slice(self.name))
    }

    pub fn is_generic(&self, source: &Source) -> bool {
        source.slice(self.name).starts_with('"')
    }

    /// The results and the name.
    pub fn head(&self) -> Span {
        self.extent.through(self.name)
    }

    /// How many operands a generic form's `segment`-th list has.
    pub fn segment_size(&self, source: &Arc<Source>, segment: usize) -> Option<u32> {
        let sizes = source.slice(self.attributes(source).get("operandSegmentSizes")?.value);
        let (_, sizes) = alias::expand(source, sizes).split_once(':')?;
        sizes.trim_end_matches('>').split(',').nth(segment)?.trim().parse().ok()
    }

    pub fn attributes<'a>(&'a self, source: &'a Arc<Source>) -> Attributes<'a> {
        Attributes { source, entries: &self.attributes }
    }
}
