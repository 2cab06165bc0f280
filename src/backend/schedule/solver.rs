//! Solves difference constraints, together with groups whose members differ modulo II.
//!
//! Times start at their least and only ever rise, by incremental Bellman-Ford. Two members of a
//! group that share a slot are parted by making one wait for the other, earliest first, in a depth-first
//! search with a budget of steps. Soft constraints are added as far as they leave a solution.
//!
//! Parts of a problem that share no constraint are solved one by one, so their costs add.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use super::Conflict;
use crate::base::grid::Cycle;

/// How many nodes, over all its fresh searches, a part may spend on its wanted edges.
const FRESH_SEARCH_NODES: usize = 2000;
/// The steps that the search may take to fit in one more soft constraint.
const STEPS_PER_SOFT_EDGE: usize = 40;

/// How many times a soft constraint may raise. One that drags much of a large kernel along is not
/// worth it, and trying each in full would take quadratic time.
const REACH_OF_WANTED: usize = 400;
const REACH_OF_PREFERRED: usize = 80;

/// Node `to` is at least `least` cycles after node `from`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub least: Cycle,
}

impl Edge {
    /// Node `to` is at most `least` cycles after node `from`.
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, least: -self.least }
    }
}

#[derive(Clone, Default)]
pub struct Problem {
    pub ii: Cycle,
    /// The first and the last cycle that each node may have.
    pub ranges: Vec<(Cycle, Cycle)>,
    pub hard: Vec<Edge>,
    /// Soft, and worth a new search. The most wanted come first.
    pub wanted: Vec<Edge>,
    /// Soft, and kept only where that is easy.
    pub preferred: Vec<Edge>,
    /// The nodes of each group are in different slots. Later ones give way to earlier ones.
    pub groups: Vec<Vec<usize>>,
}

/// A connected part of a problem.
#[derive(Default)]
struct Part {
    nodes: Vec<usize>,
    hard: Vec<Edge>,
    wanted: Vec<Edge>,
    preferred: Vec<Edge>,
    groups: Vec<usize>,
}

impl Problem {
    pub fn is_met_by(&self, times: &[Cycle]) -> bool {
        self.hard.iter().all(|edge| times[edge.to] >= times[edge.from] + edge.least)
            && (0..self.groups.len()).all(|group| self.clash_in(group, times).is_none())
    }

    /// Makes `times` the least, and drops the soft edges that those have already failed to meet.
    pub fn start_from(&mut self, times: &[Cycle]) {
        self.ranges.iter_mut().zip(times).for_each(|((first, _), &time)| *first = time);
        let is_met = |edge: &Edge| times[edge.to] >= times[edge.from] + edge.least;
        self.wanted.retain(is_met);
        self.preferred.retain(is_met);
    }

    pub fn has_no_positive_cycle(&self) -> bool {
        let mut solver = Solver::new(self);
        self.hard.iter().all(|&edge| solver.require(edge))
    }

    /// The cycle of each node, or what stands in the way in each part that has none.
    pub fn solve(&self) -> Result<Vec<Cycle>, Vec<Conflict<usize>>> {
        let (mut solver, mut conflicts) = (Solver::new(self), Vec::new());
        for part in self.parts() {
            conflicts.extend(solver.solve(&part).err().into_iter().flatten());
        }
        if conflicts.is_empty() { Ok(solver.times) } else { Err(conflicts) }
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let mut sets = UnionFind::new(self.ranges.len());
        for edge in self.hard.iter().chain(&self.wanted).chain(&self.preferred) {
            sets.union(edge.from, edge.to);
        }
        for pair in self.groups.iter().flat_map(|group| group.windows(2)) {
            sets.union(pair[0], pair[1]);
        }
        let labels = sets.into_labeling();
        let mut parts: BTreeMap<usize, Part> = BTreeMap::new();
        for (node, &label) in labels.iter().enumerate() {
            parts.entry(label).or_default().nodes.push(node);
        }
        for (index, group) in self.groups.iter().enumerate() {
            parts.entry(labels[group[0]]).or_default().groups.push(index);
        }
        let mut share = |edges: &[Edge], list: fn(&mut Part) -> &mut Vec<Edge>| {
            edges
                .iter()
                .for_each(|&edge| list(parts.entry(labels[edge.from]).or_default()).push(edge));
        };
        share(&self.hard, |part| &mut part.hard);
        share(&self.wanted, |part| &mut part.wanted);
        share(&self.preferred, |part| &mut part.preferred);
        parts.into_values()
    }
}

/// Two nodes in one slot. `waits` is the later one, at `time`, or else the later in their group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Clash {
    time: Cycle,
    stays: usize,
    waits: usize,
    group: usize,
}

impl Problem {
    /// The earliest clash in a group.
    fn clash_in(&self, group: usize, times: &[Cycle]) -> Option<Clash> {
        let keyed =
            self.groups[group].iter().map(|&node| (times[node] % self.ii, times[node], node));
        let mut members: SmallVec<[_; 32]> = keyed.collect();
        members.sort_by_key(|&(slot, time, _)| (slot, time));
        let clashes =
            members.array_windows().filter_map(|&[(slot, _, stays), (same, time, waits)]| {
                (slot == same).then_some(Clash { time, stays, waits, group })
            });
        clashes.min()
    }
}

/// One step of the trail, by which the search backtracks.
enum Change {
    Time { node: usize, earlier: Cycle },
    Edge { from: usize },
}

struct Solver<'a> {
    problem: &'a Problem,
    times: Vec<Cycle>,
    edges: Vec<Vec<(usize, Cycle)>>,
    trail: Vec<Change>,
    /// For each node, the one that last pushed it.
    pushers: Vec<usize>,
    /// The last node on the cycle that made an edge fail.
    closer: usize,
    groups_of: Vec<Vec<usize>>,
    /// The groups whose members have moved since `open` was last brought up to date.
    unchecked: Vec<usize>,
    is_unchecked: Vec<bool>,
    /// The earliest clash of each group, in order of time and by group.
    open: BTreeSet<Clash>,
    open_by_group: Vec<Option<Clash>>,
    /// How often each pair has clashed in the present search.
    clashes: BTreeMap<[usize; 2], usize>,
}

impl<'a> Solver<'a> {
    fn new(problem: &'a Problem) -> Self {
        let count = problem.ranges.len();
        let mut groups_of = vec![Vec::new(); count];
        for (index, group) in problem.groups.iter().enumerate() {
            group.iter().for_each(|&node| groups_of[node].push(index));
        }
        Self {
            problem,
            times: problem.ranges.iter().map(|&(first, _)| first).collect(),
            edges: vec![Vec::new(); count],
            trail: Vec::new(),
            pushers: vec![0; count],
            closer: 0,
            groups_of,
            unchecked: Vec::new(),
            is_unchecked: vec![false; problem.groups.len()],
            open: BTreeSet::new(),
            open_by_group: vec![None; problem.groups.len()],
            clashes: BTreeMap::new(),
        }
    }

    fn solve(&mut self, part: &Part) -> Result<(), Vec<Conflict<usize>>> {
        let groups = part.groups.iter().map(|&group| &self.problem.groups[group]);
        let overfull = groups.filter(|group| group.len() as Cycle > self.problem.ii);
        let mut conflicts: Vec<_> = overfull.cloned().map(Conflict::Resource).collect();
        for &edge in &part.hard {
            if !self.require(edge) {
                conflicts.push(Conflict::Recurrence(self.failed_cycle(edge)));
            }
        }
        self.unchecked.drain(..).for_each(|group| self.is_unchecked[group] = false);
        self.open.clear();
        if !conflicts.is_empty() {
            return Err(conflicts);
        }
        part.nodes.iter().rev().for_each(|&node| self.touch(node));

        let (bare, budget) = (self.trail.len(), 200 + 4 * part.nodes.len());
        if self.try_with(bare, &part.wanted, &part.preferred, budget) {
            return Ok(());
        }
        if !self.try_with(bare, &part.wanted, &[], budget) {
            if !self.try_with(bare, &[], &[], budget) {
                let worst = self.clashes.iter().max_by_key(|&(_, count)| count);
                let pair = worst.map(|(pair, _)| Conflict::Resource(pair.to_vec()));
                return Err(Vec::from_iter(pair));
            }
            self.add_wanted(part, bare, budget);
        }
        part.preferred.iter().for_each(|&edge| _ = self.try_adding(edge, REACH_OF_PREFERRED));
        Ok(())
    }

    /// Searches afresh, with as many of the soft edges as form no cycle.
    fn try_with(
        &mut self,
        bare: usize,
        wanted: &[Edge],
        preferred: &[Edge],
        budget: usize,
    ) -> bool {
        self.undo(bare);
        self.clashes.clear();
        wanted.iter().for_each(|&edge| _ = self.require_within(edge, REACH_OF_WANTED));
        preferred.iter().for_each(|&edge| _ = self.require_within(edge, REACH_OF_PREFERRED));
        self.resolve_slot_conflicts(budget)
    }

    /// Adds an edge to a solution, or changes nothing.
    fn try_adding(&mut self, edge: Edge, reach: usize) -> bool {
        let mark = self.trail.len();
        let holds =
            self.require_within(edge, reach) && self.resolve_slot_conflicts(STEPS_PER_SOFT_EDGE);
        if !holds {
            self.undo(mark);
        }
        holds
    }

    /// Adds the wanted edges to a solution one by one, and searches afresh where one does not fit.
    fn add_wanted(&mut self, part: &Part, bare: usize, budget: usize) {
        let (mut granted, mut searches) = (Vec::new(), 0);
        for &edge in &part.wanted {
            granted.push(edge);
            if self.try_adding(edge, REACH_OF_WANTED) {
                continue;
            }
            searches += 1;
            if searches * part.nodes.len() > FRESH_SEARCH_NODES {
                granted.pop();
                continue;
            }
            let solution: Vec<_> = part.nodes.iter().map(|&node| self.times[node]).collect();
            if !self.try_with(bare, &granted, &[], budget) {
                granted.pop();
                self.undo(bare);
                part.nodes.iter().zip(solution).for_each(|(&node, time)| self.set(node, time));
                granted.iter().for_each(|&edge| _ = self.try_adding(edge, REACH_OF_WANTED));
            }
        }
    }

    /// Adds an edge, or changes nothing if it cannot be kept.
    fn require(&mut self, edge: Edge) -> bool {
        self.require_within(edge, usize::MAX)
    }

    /// The same, but it also fails if it would raise more than `reach` times.
    fn require_within(&mut self, Edge { from, to, least }: Edge, reach: usize) -> bool {
        let mark = self.trail.len();
        self.edges[from].push((to, least));
        self.trail.push(Change::Edge { from });
        let mut pending = VecDeque::new();
        let mut next = Some((from, to, self.times[from] + least));
        while let Some((pusher, node, time)) = next {
            if time > self.times[node] {
                // Back at its own start, the edge would push itself on for ever.
                if node == from
                    || time > self.problem.ranges[node].1
                    || self.trail.len() - mark > reach
                {
                    self.closer = pusher;
                    self.undo(mark);
                    return false;
                }
                self.set(node, time);
                self.pushers[node] = pusher;
                pending
                    .extend(self.edges[node].iter().map(|&(to, least)| (node, to, time + least)));
            }
            next = pending.pop_front();
        }
        true
    }

    /// The nodes on the cycle for which `edge` has just failed.
    fn failed_cycle(&self, edge: Edge) -> Vec<usize> {
        let pushed = |&node: &usize| (node != edge.from).then(|| self.pushers[node]);
        std::iter::successors(Some(self.closer), pushed).take(self.times.len()).collect()
    }

    fn set(&mut self, node: usize, time: Cycle) {
        let earlier = std::mem::replace(&mut self.times[node], time);
        self.trail.push(Change::Time { node, earlier });
        self.touch(node);
    }

    fn touch(&mut self, node: usize) {
        for &group in &self.groups_of[node] {
            if !std::mem::replace(&mut self.is_unchecked[group], true) {
                self.unchecked.push(group);
            }
        }
    }

    fn undo(&mut self, mark: usize) {
        while self.trail.len() > mark {
            match self.trail.pop() {
                Some(Change::Time { node, earlier }) => {
                    self.times[node] = earlier;
                    self.touch(node);
                }
                Some(Change::Edge { from }) => _ = self.edges[from].pop(),
                None => {}
            }
        }
    }

    fn resolve_slot_conflicts(&mut self, mut budget: usize) -> bool {
        // Each choice whose other way is untried, with the length of the trail before it.
        let mut untried = Vec::new();
        while let Some(Clash { mut stays, mut waits, .. }) = self.next_clash() {
            *self.clashes.entry([stays, waits]).or_default() += 1;
            untried.push((self.trail.len(), waits, stays));
            loop {
                let Some(left) = budget.checked_sub(1) else { return false };
                budget = left;
                let least = self.times[waits] - self.times[stays] + 1;
                if self.require(Edge { from: stays, to: waits, least }) {
                    break;
                }
                let Some((mark, first, second)) = untried.pop() else { return false };
                self.undo(mark);
                (stays, waits) = (first, second);
            }
        }
        true
    }

    /// The earliest, since parting two nodes moves only what comes after them.
    fn next_clash(&mut self) -> Option<Clash> {
        while let Some(group) = self.unchecked.pop() {
            self.is_unchecked[group] = false;
            let clash = self.problem.clash_in(group, &self.times);
            if let Some(outdated) = std::mem::replace(&mut self.open_by_group[group], clash) {
                self.open.remove(&outdated);
            }
            self.open.extend(clash);
        }
        self.open.first().copied()
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;

    fn edge(from: usize, to: usize, least: Cycle) -> Edge {
        Edge { from, to, least }
    }

    /// Three nodes in a row, of which the first waits for the last of the iteration before.
    fn recurrence(ii: Cycle) -> Problem {
        let hard = vec![edge(0, 1, 1), edge(1, 2, 1), edge(2, 0, 1 - ii)];
        Problem { ii, ranges: vec![(0, Cycle::MAX); 3], hard, ..Problem::default() }
    }

    #[test]
    fn a_recurrence_that_is_longer_than_ii_is_named() {
        let Err([Conflict::Recurrence(cycle)]) =
            recurrence(2).solve().map_err(|all| <[_; 1]>::try_from(all).ok().unwrap())
        else {
            panic!("three cycles fit in two")
        };
        assert_eq!(cycle, [1, 0, 2]);
        assert_eq!(recurrence(3).solve().ok(), Some(vec![0, 1, 2]));
    }

    #[test]
    fn a_node_that_cannot_wait_makes_the_other_do_so() {
        let mut problem = recurrence(3);
        problem.ranges.push((1, 1));
        problem.groups.push(vec![1, 3]);
        assert_eq!(problem.solve().ok(), Some(vec![1, 2, 3, 1]));
    }

    #[test]
    fn a_soft_edge_is_kept_only_where_ii_allows() {
        let solve = |ii| Problem { wanted: vec![edge(0, 2, 3)], ..recurrence(ii) }.solve().ok();
        assert_eq!(solve(3), Some(vec![0, 1, 2]));
        assert_eq!(solve(4), Some(vec![0, 1, 3]));
    }
}
