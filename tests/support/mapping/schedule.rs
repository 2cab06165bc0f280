//! Places operations at the ends of random walks, never giving a resource two values in a slot.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::Shape;
use super::fabric::{Fabric, REGISTERS, Tile};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Link { id: usize, to: Tile },
    Register { tile: Tile, number: usize },
}

impl Step {
    fn tile_after(self) -> Tile {
        match self {
            Self::Link { to: tile, .. } | Self::Register { tile, .. } => tile,
        }
    }
}

/// An operation's index, and one of its results.
pub type Value = (usize, usize);

#[derive(Clone)]
pub struct Route {
    pub value: Value,
    pub start: i64,
    pub steps: Vec<Step>,
}

pub struct Operation {
    pub tile: Tile,
    pub start: i64,
    pub latency: i64,
    pub results: usize,
    pub operands: Vec<Route>,
    pub back_edge: Option<Route>,
}

struct Scheduler<'a> {
    shape: &'a Shape,
    fabric: &'a Fabric,
    rng: Rng,
    operations: Vec<Operation>,
    busy_units: HashSet<(Tile, i64)>,
    /// What each resource holds in each slot: a value, at one cycle.
    occupants: HashMap<(Step, i64), (Value, i64)>,
    routes: HashMap<Value, Vec<Route>>,
}

pub fn random(shape: &Shape, fabric: &Fabric, rng: Rng) -> Vec<Operation> {
    let (operations, busy_units, occupants, routes) = Default::default();
    let mut scheduler = Scheduler { shape, fabric, rng, operations, busy_units, occupants, routes };
    for _ in 0..shape.operations * 20 {
        if scheduler.operations.len() == shape.operations {
            break;
        }
        if scheduler.operations.is_empty() || scheduler.rng.usize(..12) == 0 {
            scheduler.add_constant();
        } else if scheduler.add_consumer().is_some() {
            scheduler.close_loop();
        }
    }
    scheduler.operations
}

impl Scheduler<'_> {
    fn add_constant(&mut self) {
        let tile = self.fabric.tiles[self.rng.usize(..self.fabric.tiles.len())];
        let start = self.rng.i64(0..2 * self.shape.ii);
        if !self.busy_units.contains(&(tile, start % self.shape.ii)) {
            self.place(tile, start, Vec::new());
        }
    }

    fn add_consumer(&mut self) -> Option<()> {
        let value = self.recent_value();
        let length = self.rng.usize(1..=self.shape.longest_route);
        let first = self.walk(value, length, None)?;
        let (tile, start) = (first.steps[length - 1].tile_after(), first.start + length as i64);
        if self.busy_units.contains(&(tile, start % self.shape.ii)) {
            return None;
        }
        self.claim(&first);
        let mut operands = vec![first];
        operands.extend((0..4).find_map(|_| {
            let value = self.recent_value();
            self.route_to(value, tile, start)
        }));
        self.place(tile, start, operands);
        Some(())
    }

    /// Gives a recent operation a back edge from the newest, which may be itself.
    fn close_loop(&mut self) {
        let (consumer, _) = self.recent_value();
        let Operation { tile, start, operands, back_edge, .. } = &self.operations[consumer];
        if operands.len() == 1 && back_edge.is_none() {
            let (tile, due) = (*tile, start + self.shape.ii);
            self.operations[consumer].back_edge =
                self.route_to((self.operations.len() - 1, 0), tile, due);
        }
    }

    fn place(&mut self, tile: Tile, start: i64, operands: Vec<Route>) {
        let is_free = |time: &i64| !self.busy_units.contains(&(tile, time % self.shape.ii));
        let wanted = if self.rng.usize(..8) == 0 { self.shape.ii.min(3) } else { 1 };
        let latency = (start..start + wanted).take_while(is_free).count() as i64;
        self.busy_units.extend((start..start + latency).map(|time| (tile, time % self.shape.ii)));
        let results = if operands.len() == 2 && self.rng.usize(..8) == 0 { 2 } else { 1 };
        self.operations.push(Operation {
            tile,
            start,
            latency,
            results,
            operands,
            back_edge: None,
        });
    }

    fn recent_value(&mut self) -> Value {
        let count = self.operations.len();
        let operation = count - 1 - self.rng.usize(..count.min(5));
        (operation, self.rng.usize(..self.operations[operation].results))
    }

    fn route_to(&mut self, value: Value, tile: Tile, due: i64) -> Option<Route> {
        let producer = &self.operations[value.0];
        let length = usize::try_from(due - (producer.start + producer.latency - 1)).ok()?;
        let is_short = (1..=self.shape.longest_route).contains(&length);
        let route = is_short.then(|| self.walk(value, length, Some(tile)))??;
        self.claim(&route);
        Some(route)
    }

    /// Half of the walks begin like an earlier route of the value, as a fan-out's do.
    fn walk(&mut self, value: Value, length: usize, goal: Option<Tile>) -> Option<Route> {
        let producer = &self.operations[value.0];
        let (origin, start) = (producer.tile, producer.start + producer.latency - 1);
        let mut route = Route { value, start, steps: Vec::new() };
        if let Some(earlier) = self.routes.get(&value).filter(|_| self.rng.bool()) {
            let earlier = &earlier[self.rng.usize(..earlier.len())].steps;
            route.steps.extend(&earlier[..self.rng.usize(..=earlier.len().min(length))]);
        }
        let here = |route: &Route| route.steps.last().map_or(origin, |step| step.tile_after());
        while route.steps.len() < length {
            let steps_left = (length - route.steps.len() - 1) as i32;
            let can_arrive = |(x, y): Tile| {
                goal.is_none_or(|goal| (goal.0 - x).abs() + (goal.1 - y).abs() <= steps_left)
            };
            let options = self.options(here(&route), route.steps.last());
            let step = options
                .into_iter()
                .find(|&step| can_arrive(step.tile_after()) && self.is_free(&route, step))?;
            route.steps.push(step);
        }
        goal.is_none_or(|goal| goal == here(&route)).then_some(route)
    }

    /// In random order, with holds about as likely as links.
    fn options(&mut self, tile: Tile, last: Option<&Step>) -> Vec<Step> {
        let mut options: Vec<_> =
            self.fabric.links[&tile].iter().map(|&(id, to)| Step::Link { id, to }).collect();
        options
            .extend((0..2).map(|_| Step::Register { tile, number: self.rng.usize(..REGISTERS) }));
        if let Some(&held @ Step::Register { .. }) = last {
            options.extend([held; 5]);
        }
        self.rng.shuffle(&mut options);
        options
    }

    fn is_free(&self, route: &Route, step: Step) -> bool {
        let time = route.start + route.steps.len() as i64;
        let mut same_slot = route
            .steps
            .iter()
            .rev()
            .skip(self.shape.ii as usize - 1)
            .step_by(self.shape.ii as usize);
        let occupant = self.occupants.get(&(step, time % self.shape.ii));
        occupant.is_none_or(|&occupant| occupant == (route.value, time))
            && same_slot.all(|&own| own != step)
    }

    fn claim(&mut self, route: &Route) {
        for (&step, time) in route.steps.iter().zip(route.start..) {
            self.occupants.insert((step, time % self.shape.ii), (route.value, time));
        }
        self.routes.entry(route.value).or_default().push(route.clone());
    }
}
