//! Which values can be valid together: reachability over the kernel's control states.
//!
//! Neura turns control flow into validity, so the set of back edges that hold a valid value says
//! where in the source the next iteration starts. This explores those sets from the first
//! iteration on. Within an iteration each branch condition is free to be true or false, and a
//! node's validity is a binary decision diagram over the conditions.
//!
//! Invariant: whatever happens in some run is possible here. So "impossible" is a proof, and a
//! part of the kernel that was not fully explored answers "possible" to everything.

use petgraph::unionfind::UnionFind;
use ruddy::VariableId;
use ruddy::split::Bdd;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dataflow::{Dataflow, Kind, Node};
use super::nest::Nest;
use super::use_def::ExpectedValue;
use crate::model::kernel::Value;
use crate::model::meaning::Meaning;

/// A sound kernel has one state for each loop, and two more.
const MOST_STATES: usize = 256;
const LARGEST_DIAGRAM: usize = 1 << 10;

/// Why a kernel cannot be what its source was. Each holds a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miscompile {
    /// The phi can see two valid sources: two iterations of the source run at once.
    TwoValidSources(usize),
    /// Every back edge can run empty before the return has fired.
    NeverReturns(usize),
    /// The node's control flow has more states or paths than a loop nest needs.
    Unexplored(usize),
}

pub struct Validity {
    components: Vec<Component>,
    /// For each node, its component and its position there.
    places: Vec<(usize, usize)>,
    /// Found only in a kernel that returns. One that does not may stream for ever by design.
    pub miscompile: Option<Miscompile>,
}

/// Nodes that no value links to the others. Exploring each alone keeps their states from multiplying.
#[derive(Default)]
struct Component {
    nodes: Vec<usize>,
    /// For each reachable state, when each node is valid. `None` if some state was not explored.
    iterations: Option<Vec<Vec<Bdd>>>,
    /// Those states.
    states: Vec<State>,
    /// When each node is valid in the first iteration, which is known even if not all is explored.
    first: Option<Vec<Bdd>>,
}

#[derive(Clone, PartialEq)]
struct State {
    is_first: bool,
    has_returned: bool,
    /// The nodes of the back edges that hold a valid value, ascending.
    carried: Vec<usize>,
    /// The kernel's counters were invalid in the iteration before, and so they stay.
    has_counted_out: bool,
}

impl State {
    const FIRST: Self =
        Self { is_first: true, has_returned: false, carried: Vec::new(), has_counted_out: false };
}

/// Whether a value is valid. `None` where that depends on data.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownValidity {
    pub at_first: Option<bool>,
    pub later: Option<bool>,
}

impl KnownValidity {
    pub const ALWAYS: Self = Self { at_first: Some(true), later: Some(true) };

    pub fn during(self, is_first: bool) -> Option<bool> {
        if is_first { self.at_first } else { self.later }
    }
}

/// That of each result in a kernel.
pub struct KnownValidities(FxHashMap<Value, KnownValidity>);

impl KnownValidities {
    pub fn of(graph: &Dataflow) -> Self {
        let validity = Validity::of(graph);
        Self(graph.values.iter().map(|(&value, &node)| (value, validity.known(node))).collect())
    }

    pub fn of_operand(&self, expected: ExpectedValue) -> KnownValidity {
        let value = Value { op: expected.producer.id, result: expected.result };
        match expected.distance {
            0 => self.0.get(&value).copied().unwrap_or_default(),
            _ => KnownValidity { at_first: Some(false), later: None },
        }
    }
}

impl Validity {
    pub fn of(graph: &Dataflow) -> Self {
        let nest = Nest::of(graph).filter(|nest| !nest.counters.is_empty());
        let (mut components, places) = components(graph, nest.as_ref());
        let explorer = Explorer { graph, places: &places, nest, constants: graph.constants() };
        let returns = graph.nodes.iter().any(is_return);
        let mut miscompile = None;
        for component in &mut components {
            // An unknown operation may keep apart what looks valid together.
            let is_unknown = |&node: &usize| matches!(graph.nodes[node].kind, Kind::Unknown);
            let is_judged = returns && !component.nodes.iter().any(is_unknown);
            component.first = explorer.iterate(&component.nodes, &State::FIRST);
            match explorer.explore(&component.nodes, is_judged) {
                Ok(explored) => {
                    let (states, iterations) = explored.into_iter().unzip();
                    (component.states, component.iterations) = (states, Some(iterations));
                }
                Err(found) if is_judged => miscompile = miscompile.or(Some(found)),
                Err(_) => {}
            }
        }
        Self { components, places, miscompile }
    }

    /// Whether some iteration can have two of `nodes` valid.
    pub fn may_overlap(&self, nodes: &[usize]) -> bool {
        self.is_possible(nodes, |valid| overlap(valid.iter().copied()))
    }

    /// Whether `other` is valid whenever `node` is.
    pub fn implies(&self, node: usize, other: usize) -> bool {
        !self.is_possible(&[node, other], |valid| !valid[0].and(&valid[1].not()).is_false())
    }

    /// The stores that can be valid in an iteration after the one that returns.
    pub fn stores_after_return(&self, graph: &Dataflow) -> Vec<usize> {
        let returns = graph.nodes.iter().any(is_return);
        let is_late = |&node: &usize| {
            let (component, position) = self.places[node];
            let Component { iterations, states, .. } = &self.components[component];
            // A part of the kernel without a return of its own goes on regardless.
            if !states.iter().any(|state| state.has_returned) {
                return returns && iterations.is_some() && self.known(node).later != Some(false);
            }
            let mut states = iterations.iter().flatten().zip(states);
            states.any(|(valid, state)| state.has_returned && !valid[position].is_false())
        };
        let is_store = |&node: &usize| graph.nodes[node].meaning().is_some_and(Meaning::is_store);
        (0..graph.nodes.len()).filter(is_store).filter(is_late).collect()
    }

    /// How many loops the part of the kernel that `node` is in has. Each has its own back edges.
    pub fn loops_around(&self, node: usize) -> Option<usize> {
        let component = &self.components[self.places[node].0];
        let carried = component.states.iter().map(|state| &state.carried);
        let loops: FxHashSet<_> = carried.filter(|carried| !carried.is_empty()).collect();
        component.iterations.is_some().then_some(loops.len())
    }

    pub fn known(&self, node: usize) -> KnownValidity {
        let (component, position) = self.places[node];
        let Component { first, iterations, .. } = &self.components[component];
        let constant = |valid: &Vec<Bdd>| {
            let own = &valid[position];
            (own.is_true() || own.is_false()).then(|| own.is_true())
        };
        let later = iterations.iter().flatten().skip(1).map(constant);
        let later = later.reduce(|known, next| if known == next { known } else { None });
        KnownValidity { at_first: first.as_ref().and_then(constant), later: later.flatten() }
    }

    fn is_possible(&self, nodes: &[usize], holds: impl Fn(&[&Bdd]) -> bool) -> bool {
        let component = self.places[nodes[0]].0;
        let Some(iterations) = &self.components[component].iterations else { return true };
        nodes.iter().any(|&node| self.places[node].0 != component)
            || iterations.iter().any(|valid| {
                holds(&Vec::from_iter(nodes.iter().map(|&node| &valid[self.places[node].1])))
            })
    }
}

fn components(graph: &Dataflow, nest: Option<&Nest>) -> (Vec<Component>, Vec<(usize, usize)>) {
    let mut linked = UnionFind::new(graph.nodes.len());
    for (index, node) in graph.nodes.iter().enumerate() {
        node.sources.iter().for_each(|&source| _ = linked.union(index, source));
        if let Some(nest) = nest.filter(|nest| is_counted(nest, node)) {
            linked.union(index, nest.counters[0]);
        }
    }
    let (mut components, mut numbers) = (Vec::<Component>::new(), FxHashMap::default());
    let place = |node| {
        let number = *numbers.entry(linked.find(node)).or_insert(components.len());
        components.resize_with(numbers.len(), Component::default);
        components[number].nodes.push(node);
        (number, components[number].nodes.len() - 1)
    };
    let places = (0..graph.nodes.len()).map(place).collect();
    (components, places)
}

/// Whether the node is valid only while the counters are, whatever its sources.
fn is_counted(nest: &Nest, node: &Node) -> bool {
    node.is_counter() || nest.ends_kernel && node.is_access()
}

struct Explorer<'a> {
    graph: &'a Dataflow<'a>,
    places: &'a [(usize, usize)],
    nest: Option<Nest>,
    constants: Vec<Option<i64>>,
}

impl Explorer<'_> {
    /// Breadth first, so that a miscompile is met before the states that follow from it. Gives
    /// each state, and when each node is valid in it.
    fn explore(
        &self,
        nodes: &[usize],
        is_judged: bool,
    ) -> Result<Vec<(State, Vec<Bdd>)>, Miscompile> {
        let unexplored = Miscompile::Unexplored(nodes[0]);
        let mut states = vec![State::FIRST];
        let mut iterations = Vec::new();
        while let Some(state) = states.get(iterations.len()) {
            let valid = self.iterate(nodes, state).ok_or(unexplored)?;
            if is_judged && let Some(found) = self.miscompile(nodes, state, &valid) {
                return Err(found);
            }
            for next in self.successors(nodes, state, &valid).ok_or(unexplored)? {
                if !states.contains(&next) {
                    states.push(next);
                }
            }
            if states.len() > MOST_STATES {
                return Err(unexplored);
            }
            iterations.push(valid);
        }
        Ok(states.into_iter().zip(iterations).collect())
    }

    /// When each of `nodes` is valid in an iteration that starts in `state`.
    fn iterate(&self, nodes: &[usize], state: &State) -> Option<Vec<Bdd>> {
        use Meaning::*;
        let (mut valid, mut conditions) = (Vec::<Bdd>::new(), Vec::<Bdd>::new());
        let counting = match &self.nest {
            Some(nest) if !state.has_counted_out => variable(2 * nest.counters[0] + 1),
            _ => truth(false),
        };
        for &index in nodes {
            let node = &self.graph.nodes[index];
            let sources = || self.sources(node, &valid);
            let own = match (node.kind, node.meaning()) {
                (Kind::Carried, _) => truth(state.carried.binary_search(&index).is_ok()),
                (Kind::Unknown, _) => variable(2 * index + 1),
                (_, Some(Counter)) => counting.clone(),
                _ if self.nest.as_ref().is_some_and(|nest| is_counted(nest, node)) => {
                    all(sources().chain([&counting]))?
                }
                (_, Some(GrantAlways | ExtractPredicate)) => truth(true),
                (_, Some(GrantOnce)) if !state.is_first => truth(false),
                (_, Some(PhiStart)) if state.is_first => all(sources().take(1))?,
                (_, Some(Phi | PhiStart)) => any(sources())?,
                (_, Some(GrantPredicate)) => {
                    all(sources().chain(self.sources(node, &conditions).skip(1)))?
                }
                _ => all(sources())?,
            };
            conditions.push(self.condition(index, &valid, &conditions));
            valid.push(own);
        }
        Some(valid)
    }

    /// When a node is not zero: a variable of its own, unless it follows from an earlier node.
    fn condition(&self, index: usize, valid: &[Bdd], conditions: &[Bdd]) -> Bdd {
        use Meaning::*;
        let node = &self.graph.nodes[index];
        let first = || self.places[node.sources[0]].1;
        match (node.meaning(), self.constants[index]) {
            (_, Some(value)) => truth(value != 0),
            (Some(Not), _) => conditions[first()].not(),
            (Some(Copy | Constant | GrantOnce | GrantAlways | GrantPredicate), _) => {
                conditions[first()].clone()
            }
            (Some(ExtractPredicate), _) => valid[first()].clone(),
            _ => variable(2 * index),
        }
    }

    fn miscompile(&self, nodes: &[usize], state: &State, valid: &[Bdd]) -> Option<Miscompile> {
        if state.has_returned {
            return None;
        }
        let node = |&index: &usize| &self.graph.nodes[index];
        let mut phis = nodes.iter().filter(|index| node(index).is_phi());
        if let Some(&phi) = phis.find(|phi| overlap(self.sources(node(phi), valid))) {
            return Some(Miscompile::TwoValidSources(phi));
        }
        let mut returns = nodes.iter().filter(|index| is_return(node(index))).peekable();
        let &first_return = *returns.peek()?;
        let is_counting =
            !state.has_counted_out && nodes.iter().any(|index| node(index).is_counter());
        let is_drained = !state.is_first && state.carried.is_empty() && !is_counting;
        let is_stuck = is_drained && returns.all(|&index| valid[self.places[index].1].is_false());
        is_stuck.then_some(Miscompile::NeverReturns(first_return))
    }

    /// Splits the iteration's outcomes by what each return and each back edge gets.
    fn successors(&self, nodes: &[usize], state: &State, valid: &[Bdd]) -> Option<Vec<State>> {
        let empty = State { is_first: false, carried: Vec::new(), ..*state };
        let mut outcomes = vec![(truth(true), empty)];
        for (&index, own) in nodes.iter().zip(valid) {
            let node = &self.graph.nodes[index];
            let happens = match node.kind {
                Kind::Carried => any(self.sources(node, valid))?,
                _ if is_return(node) => own.clone(),
                _ if node.is_counter() => own.not(),
                _ => continue,
            };
            for (when, next) in std::mem::take(&mut outcomes) {
                let mut taken = next.clone();
                match node.kind {
                    Kind::Carried => taken.carried.push(index),
                    _ if node.is_counter() => taken.has_counted_out = true,
                    _ => taken.has_returned = true,
                }
                let both =
                    [(all([&when, &happens])?, taken), (all([&when, &happens.not()])?, next)];
                outcomes.extend(both.into_iter().filter(|(when, _)| !when.is_false()));
            }
            if outcomes.len() > MOST_STATES {
                return None;
            }
        }
        Some(outcomes.into_iter().map(|(_, next)| next).collect())
    }

    fn sources<'v>(&self, node: &Node, valid: &'v [Bdd]) -> impl Iterator<Item = &'v Bdd> {
        node.sources.iter().map(|&source| &valid[self.places[source].1])
    }
}

fn is_return(node: &Node) -> bool {
    node.meaning().is_some_and(Meaning::is_return)
}

fn truth(value: bool) -> Bdd {
    if value { Bdd::new_true() } else { Bdd::new_false() }
}

fn variable(number: usize) -> Bdd {
    Bdd::new_literal(VariableId::new(number as u32), true)
}

fn all<'a>(terms: impl IntoIterator<Item = &'a Bdd>) -> Option<Bdd> {
    combine(terms, true, Bdd::and)
}

fn any<'a>(terms: impl IntoIterator<Item = &'a Bdd>) -> Option<Bdd> {
    combine(terms, false, Bdd::or)
}

/// `None` if the diagram grows too large.
fn combine<'a>(
    terms: impl IntoIterator<Item = &'a Bdd>,
    neutral: bool,
    operator: fn(&Bdd, &Bdd) -> Bdd,
) -> Option<Bdd> {
    let mut terms = terms.into_iter();
    let first = terms.next().map_or_else(|| truth(neutral), Bdd::clone);
    terms.try_fold(first, |sum, term| {
        Some(operator(&sum, term)).filter(|sum| sum.node_count() <= LARGEST_DIAGRAM)
    })
}

/// Whether two of `terms` can hold at once.
fn overlap<'a>(mut terms: impl Iterator<Item = &'a Bdd>) -> bool {
    let earlier = terms.try_fold(truth(false), |earlier, term| {
        if earlier.and(term).is_false() { any([&earlier, term]) } else { None }
    });
    earlier.is_none()
}
