//! Addresses as sums, and the distance at which two of them can meet.

use std::collections::BTreeMap;

use super::dataflow::{Dataflow, Kind, Node};

use crate::model::meaning::Meaning;
use crate::model::signature::Formula;

/// A longer sum counts as a term of its own, which keeps the work linear.
const MOST_TERMS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Term<'a> {
    Name(&'a str),
    /// What a node has in iteration 0.
    Initial(usize),
    Iteration,
    /// What a node has in this iteration.
    Node(usize),
}

/// The least distance at which two addresses can be equal.
#[derive(Clone, Copy)]
pub struct Meeting {
    pub distance: i64,
    /// They are known to be equal there.
    pub is_exact: bool,
}

/// A constant, plus a multiple of each term.
#[derive(Clone, Debug, Default)]
pub struct Sum<'a> {
    constant: i64,
    terms: BTreeMap<Term<'a>, i64>,
}

impl<'a> Sum<'a> {
    fn of(term: Term<'a>) -> Self {
        Self { constant: 0, terms: [(term, 1)].into() }
    }

    fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for (&term, &multiple) in &other.terms {
            let sum = self.terms.entry(term).or_default();
            *sum = sum.wrapping_add(multiple.wrapping_mul(factor));
        }
        self.terms.retain(|_, multiple| *multiple != 0);
        self
    }

    /// The address of the access `node`, of which nothing is known.
    pub fn unknown(node: usize) -> Self {
        Self::of(Term::Node(node))
    }

    /// How many iterations later, and at least `least`, the address `later` can first equal this one.
    pub fn meeting(&self, later: &Self, least: i64) -> Option<Meeting> {
        let varies = |term: &Term| matches!(term, Term::Node(_) | Term::Iteration);
        let difference = self.clone().plus(later, -1);
        let possibly = |distance| Some(Meeting { distance, is_exact: false });
        if !difference.terms.keys().all(varies) {
            return possibly(least);
        }
        // The GCD test: what varies changes both addresses only by multiples of `period`.
        let varying = self.terms.iter().chain(&later.terms).filter(|(term, _)| varies(term));
        let period = varying.fold(0, |period, (_, multiple)| gcd(period, multiple.unsigned_abs()));
        if !difference.constant.unsigned_abs().is_multiple_of(period) {
            return None;
        }

        let is_affine = !self.terms.keys().any(|term| matches!(term, Term::Node(_)));
        match (difference.as_constant(), self.terms.get(&Term::Iteration)) {
            (None, _) => possibly(least),
            (Some(ahead), Some(&step)) if is_affine => {
                let distance = ahead.checked_div(step)?;
                (distance >= least).then_some(Meeting { distance, is_exact: true })
            }
            (Some(0), _) => Some(Meeting { distance: least, is_exact: is_affine || least == 0 }),
            (Some(_), _) => possibly(least.max(1)),
        }
    }

    /// Whether this address may be that of an element of the array `name`.
    pub fn may_reach(&self, name: &str, element: i64) -> bool {
        let is_base = |term: &Term, multiple| {
            matches!(*term, Term::Name(own) if own == name) && multiple == 1
        };
        let others = self.terms.iter().filter(|&(term, &multiple)| !is_base(term, multiple));
        let period = others.fold(0, |period, (_, multiple)| gcd(period, multiple.unsigned_abs()));
        element.abs_diff(self.constant).is_multiple_of(period)
    }
}

fn gcd(first: u64, second: u64) -> u64 {
    if second == 0 { first } else { gcd(second, first % second) }
}

/// What each node of a graph has whenever it is valid.
pub struct Sums<'a, 'g> {
    graph: &'g Dataflow<'a>,
    sums: Vec<Sum<'a>>,
    is_only_in_first_iteration: Vec<bool>,
}

impl<'a, 'g> Sums<'a, 'g> {
    pub fn of(graph: &'g Dataflow<'a>) -> Self {
        let mut all = Self { graph, sums: Vec::new(), is_only_in_first_iteration: Vec::new() };
        for (index, node) in graph.nodes.iter().enumerate() {
            let sum = all.sum(node).filter(|sum| sum.terms.len() <= MOST_TERMS);
            all.sums.push(sum.unwrap_or_else(|| Sum::of(Term::Node(index))));
            let is_early = |&source: &usize| all.is_only_in_first_iteration[source];
            let is_early = match node.meaning() {
                Some(Meaning::GrantOnce) => true,
                Some(Meaning::Phi | Meaning::PhiStart) => node.sources.iter().all(is_early),
                Some(Meaning::GrantAlways | Meaning::ExtractPredicate | Meaning::Counter)
                | None => false,
                Some(_) => node.sources.iter().any(is_early),
            };
            all.is_only_in_first_iteration.push(is_early);
        }
        all
    }

    /// The address of an access, with each counter as its start plus its steps.
    pub fn address(&self, access: usize) -> Sum<'a> {
        let node = &self.graph.nodes[access];
        let formula = node.signature().and_then(|signature| signature.address.as_ref());
        let Some(address) = formula.and_then(|formula| self.formula(node, formula)) else {
            return Sum::of(Term::Node(access));
        };
        address.terms.iter().fold(Sum::constant(address.constant), |sum, (&term, &multiple)| {
            sum.plus(&self.counted(term).unwrap_or_else(|| Sum::of(term)), multiple)
        })
    }

    /// A `PHI` that starts once, and then takes its own value plus a constant.
    fn counted(&self, term: Term<'a>) -> Option<Sum<'a>> {
        let Term::Node(index) = term else { return None };
        let phi = &self.graph.nodes[index];
        let (Meaning::Phi | Meaning::PhiStart, &[first, second]) = (phi.meaning()?, &*phi.sources)
        else {
            return None;
        };
        let is_carried = |node: usize| matches!(self.graph.nodes[node].kind, Kind::Carried);
        let (start, back) = if is_carried(first) { (second, first) } else { (first, second) };
        let &[next] = &*self.graph.nodes[back].sources else { return None };
        if !is_carried(back) || !self.is_only_in_first_iteration[start] {
            return None;
        }
        let step = self.sums[next].clone().plus(&Sum::of(term), -1).as_constant()?;
        let initial = |(&term, &multiple): (&Term<'a>, &i64)| match term {
            Term::Node(node) => (Term::Initial(node), multiple),
            _ => (term, multiple),
        };
        let start = &self.sums[start];
        let start =
            Sum { constant: start.constant, terms: start.terms.iter().map(initial).collect() };
        Some(start.plus(&Sum::of(Term::Iteration), step))
    }

    fn sum(&self, node: &Node<'a>) -> Option<Sum<'a>> {
        use Meaning::*;
        if node.is_counter() {
            return self.lone_counter(node);
        } else if node.configured().is_some() {
            // Its name says where its offsets count from, not what it is.
            return None;
        } else if let Kind::Literal(literal, _) = node.kind {
            return literal
                .as_integer()
                .map(Sum::constant)
                .or(node.name().map(Term::Name).map(Sum::of));
        }
        let signature = node.signature()?;
        // A narrow index may wrap around within an array.
        if signature.results[0].width() < 32 || signature.sources.first()?.width() < 32 {
            return None;
        }
        let source = |position: usize| &self.sums[node.sources[position]];
        let times = |position, factor| Sum::default().plus(source(position), factor);
        Some(match signature.meaning {
            Copy | Constant | GrantOnce | GrantPredicate | Sext | Zext | Trunc => source(0).clone(),
            Add => source(0).clone().plus(source(1), 1),
            Sub => source(0).clone().plus(source(1), -1),
            Mul => match source(0).as_constant() {
                Some(factor) => times(1, factor),
                None => times(0, source(1).as_constant()?),
            },
            Shl => times(0, 1 << source(1).as_constant().filter(|count| (0..31).contains(count))?),
            Gep => self.formula(node, signature.address.as_ref()?)?,
            _ => return None,
        })
    }

    /// The `counter` of a loop that is no nest goes from its lower bound in equal steps.
    fn lone_counter(&self, node: &Node<'a>) -> Option<Sum<'a>> {
        let &[lower, _, step] = &*node.sources else { return None };
        let (lower, step) = (self.sums[lower].as_constant()?, self.sums[step].as_constant()?);
        let is_alone = self.graph.unused_loops.is_empty()
            && self.graph.nodes.iter().filter(|node| node.is_counter()).count() == 1;
        is_alone.then(|| Sum::constant(lower).plus(&Sum::of(Term::Iteration), step))
    }

    fn formula(&self, node: &Node<'a>, formula: &Formula) -> Option<Sum<'a>> {
        if formula.has_suspect_constant || formula.is_assumed && formula.indices.len() > 1 {
            return None;
        }
        let source = |position: usize| &self.sums[node.sources[position]];
        let start = Sum::constant(formula.offset).plus(source(formula.base), 1);
        formula.indices.iter().try_fold(start, |sum, index| match source(index.source) {
            value if index.divisor == 1 => Some(sum.plus(value, index.multiplier)),
            value => Some(sum.plus(&Sum::constant(index.words(value.as_constant()?)), 1)),
        })
    }
}
