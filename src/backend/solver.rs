//! Finds the earliest cycles that respect some least gaps, and keep some nodes in different slots.
//!
//! Times only ever rise. Two nodes in one slot are parted by making either wait for the other, so
//! a depth-first search over those choices misses no schedule, given the budget.

use std::collections::VecDeque;

use crate::base::grid::Cycle;

/// Node `to` is at least `cycles` + `rounds` × II cycles after node `from`.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub from: usize,
    pub to: usize,
    pub cycles: Cycle,
    pub rounds: i64,
}

#[derive(Default)]
pub struct Problem {
    /// The first and the last cycle that each node may have.
    pub ranges: Vec<(Cycle, Cycle)>,
    pub gaps: Vec<Gap>,
    /// Gaps to keep where the II allows, the most wanted first.
    pub wishes: Vec<Gap>,
    /// The nodes of each group are in different slots. Later ones give way to earlier ones.
    pub groups: Vec<Vec<usize>>,
}

/// How often a wish may start the search afresh, which bounds the time on a large program.
const FRESH_SEARCHES: usize = 48;

enum Change {
    Time { node: usize, earlier: Cycle },
    Edge { from: usize },
}

struct Solver<'a> {
    problem: &'a Problem,
    ii: Cycle,
    times: Vec<Cycle>,
    edges: Vec<Vec<(usize, Cycle)>>,
    trail: Vec<Change>,
    /// Where the last clash was, and so where the next is likely.
    group: usize,
}

impl Problem {
    pub fn solve(&self, ii: Cycle) -> Option<Vec<Cycle>> {
        let times = self.ranges.iter().map(|range| range.0).collect();
        let edges = vec![Vec::new(); self.ranges.len()];
        let mut solver = Solver { problem: self, ii, times, edges, trail: Vec::new(), group: 0 };
        if !self.gaps.iter().all(|&gap| solver.require(gap)) {
            return None;
        }
        let bare = solver.trail.len();
        self.wishes.iter().for_each(|&wish| _ = solver.require(wish));
        if solver.part_all() {
            return Some(solver.times);
        }
        solver.undo(bare);
        solver.part_all().then(|| solver.with_wishes(bare))
    }
}

impl Solver<'_> {
    /// Grants the wishes one by one, starting from a schedule that has none.
    fn with_wishes(mut self, bare: usize) -> Vec<Cycle> {
        let (mut granted, mut fresh_searches) = (Vec::new(), 0);
        let mut best = self.times.clone();
        for &wish in &self.problem.wishes {
            let mark = self.trail.len();
            let mut holds = self.require(wish) && self.part_all();
            if !holds {
                self.undo(mark);
            }
            if !holds && fresh_searches < FRESH_SEARCHES {
                fresh_searches += 1;
                self.undo(bare);
                granted.iter().for_each(|&earlier| _ = self.require(earlier));
                let mark = self.trail.len();
                holds = self.require(wish) && self.part_all();
                if !holds {
                    self.undo(mark);
                }
            }
            if holds {
                granted.push(wish);
                best.clone_from(&self.times);
            }
        }
        best
    }

    /// Adds a gap, or changes nothing if it cannot be kept.
    fn require(&mut self, Gap { from, to, cycles, rounds }: Gap) -> bool {
        let (mark, least) = (self.trail.len(), cycles + rounds * self.ii);
        self.edges[from].push((to, least));
        self.trail.push(Change::Edge { from });
        let mut raised = VecDeque::new();
        let mut next = Some((to, self.times[from] + least));
        while let Some((node, time)) = next {
            if time > self.times[node] {
                // Back at its own start, the gap would push itself on for ever.
                if node == from || time > self.problem.ranges[node].1 {
                    self.undo(mark);
                    return false;
                }
                let earlier = std::mem::replace(&mut self.times[node], time);
                self.trail.push(Change::Time { node, earlier });
                raised.extend(self.edges[node].iter().map(|&(to, least)| (to, time + least)));
            }
            next = raised.pop_front();
        }
        true
    }

    fn undo(&mut self, mark: usize) {
        for change in self.trail.drain(mark..).rev() {
            match change {
                Change::Time { node, earlier } => self.times[node] = earlier,
                Change::Edge { from } => _ = self.edges[from].pop(),
            }
        }
    }

    /// Parts every two nodes of a group that share a slot.
    fn part_all(&mut self) -> bool {
        let mut budget = 500 + 4 * self.times.len();
        // Each choice whose other way is untried, with the length of the trail before it.
        let mut untried = Vec::new();
        while let Some((mut stays, mut waits)) = self.clash() {
            untried.push((self.trail.len(), waits, stays));
            loop {
                let Some(left) = budget.checked_sub(1) else { return false };
                budget = left;
                let cycles = self.times[waits] - self.times[stays] + 1;
                if self.require(Gap { from: stays, to: waits, cycles, rounds: 0 }) {
                    break;
                }
                let Some(other_way) = untried.pop() else { return false };
                self.undo(other_way.0);
                (_, stays, waits) = other_way;
            }
        }
        true
    }

    fn clash(&mut self) -> Option<(usize, usize)> {
        let groups = &self.problem.groups;
        let mut slots = Vec::new();
        for group in (self.group..groups.len()).chain(0..self.group) {
            slots.clear();
            slots.extend(groups[group].iter().map(|&node| (self.times[node] % self.ii, node)));
            slots.sort_by_key(|&(slot, _)| slot);
            if let Some(pair) = slots.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                self.group = group;
                return Some((pair[0].1, pair[1].1));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;

    fn gap(from: usize, to: usize, cycles: Cycle, rounds: i64) -> Gap {
        Gap { from, to, cycles, rounds }
    }

    /// Three nodes in a row, of which the first waits for the last of the iteration before.
    fn recurrence() -> Problem {
        let gaps = vec![gap(0, 1, 1, 0), gap(1, 2, 1, 0), gap(2, 0, 1, -1)];
        Problem { ranges: vec![(0, Cycle::MAX); 3], gaps, ..Problem::default() }
    }

    #[test]
    fn a_recurrence_bounds_ii() {
        assert_eq!(recurrence().solve(2), None);
        assert_eq!(recurrence().solve(3), Some(vec![0, 1, 2]));
    }

    #[test]
    fn a_node_that_cannot_wait_makes_the_other_do_so() {
        let mut problem = recurrence();
        problem.ranges.push((1, 1));
        problem.groups.push(vec![1, 3]);
        assert_eq!(problem.solve(3), Some(vec![1, 2, 3, 1]));
    }

    #[test]
    fn a_wish_is_kept_only_where_ii_allows() {
        let problem = Problem { wishes: vec![gap(0, 2, 3, 0)], ..recurrence() };
        assert_eq!(problem.solve(3), Some(vec![0, 1, 2]));
        assert_eq!(problem.solve(4), Some(vec![0, 1, 3]));
    }
}
