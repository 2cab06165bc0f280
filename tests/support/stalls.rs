//! Replays only the timing of an instruction YAML on an elastic machine whose tiles stall at random.
//!
//! An order between two instructions that the program enforces holds for every seed. One that only
//! its schedule suggests fails for some. This shares no code with the product.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::Value;

pub type Id = i64;
pub type Cycle = i64;
/// By instruction, the cycle of its firing in each iteration.
pub type Firings = BTreeMap<Id, Vec<Cycle>>;

type Tile = (i64, i64);
/// The tiles that send and receive, and the colour.
type Link = (Tile, Tile, String);

/// A long stall lasts up to this many IIs, which lets other tiles run as far ahead as links allow.
const LONGEST_STALL: i64 = 24;

#[derive(Clone, Copy)]
pub struct Machine {
    pub link_depth: usize,
    /// An empty slot takes a cycle. Otherwise a tile runs only the slots that are listed.
    pub runs_empty_slots: bool,
}

struct Instruction {
    id: Id,
    invalid_iterations: i64,
    is_phi_start: bool,
    /// Each with its position among the sources.
    reads: Vec<(usize, Link)>,
    writes: Vec<Link>,
}

impl Instruction {
    /// The links whose words it takes in its tile's `visit` of its slot.
    fn takes(&self, visit: i64) -> impl Iterator<Item = &Link> {
        let has_no_back_edge = self.is_phi_start && visit == self.invalid_iterations;
        let taken = self.reads.iter().filter(move |read| !(has_no_back_edge && read.0 == 1));
        taken.map(|(_, link)| link)
    }
}

#[derive(Default)]
struct Core {
    slots: Vec<Vec<Instruction>>,
    slot: usize,
    /// How often it has been through all its slots.
    visit: i64,
    /// The instructions of the current slot that have fired.
    fired: BTreeSet<Id>,
    stalled_until: Cycle,
}

/// The words on each link. What a cycle sends or frees shows only in the next.
#[derive(Default)]
struct Links {
    words: BTreeMap<Link, usize>,
    sent: Vec<Link>,
    freed: Vec<Link>,
}

impl Links {
    fn words(&self, link: &Link) -> usize {
        self.words.get(link).copied().unwrap_or(0)
    }

    fn has_room(&self, link: &Link, depth: usize) -> bool {
        self.words(link) + self.sent.iter().filter(|&sent| sent == link).count() < depth
    }

    fn end_cycle(&mut self) {
        self.sent.drain(..).for_each(|link| *self.words.entry(link).or_default() += 1);
        self.freed.drain(..).for_each(|link| *self.words.entry(link).or_default() -= 1);
    }
}

impl Core {
    /// One cycle. Returns the instructions that fire in it.
    fn advance(&mut self, links: &mut Links, depth: usize) -> Vec<Id> {
        let visit = self.visit;
        let due = self.slots[self.slot].iter().filter(|it| visit >= it.invalid_iterations);
        let mut firing = Vec::new();
        for instruction in due.clone() {
            let is_ready = instruction.takes(visit).all(|link| links.words(link) > 0)
                && instruction.writes.iter().all(|link| links.has_room(link, depth));
            if is_ready && self.fired.insert(instruction.id) {
                links.sent.extend(instruction.writes.iter().cloned());
                firing.push(instruction.id);
            }
        }
        if self.fired.len() == due.clone().count() {
            // The readers of a port in one slot share its word, which stays until the slot ends.
            let taken: BTreeSet<&Link> = due.flat_map(|it| it.takes(visit)).collect();
            links.freed.extend(taken.into_iter().cloned());
            self.fired.clear();
            self.slot = (self.slot + 1) % self.slots.len();
            self.visit += i64::from(self.slot == 0);
        }
        firing
    }
}

/// The first `iterations` firings of every instruction, under the stalls that `seed` stands for.
///
/// # Panics
/// If the program deadlocks before then.
pub fn simulate(yaml: &str, machine: Machine, iterations: usize, seed: u64) -> Firings {
    let config = &serde_yaml::from_str::<Value>(yaml).unwrap()["array_config"];
    let ii = number(config, "compiled_ii");
    let cores = list(config, "cores").map(|core| read_core(core, ii, machine));
    let mut cores = Vec::from_iter(cores.filter(|core| !core.slots.is_empty()));
    let mut firings = Firings::new();
    for Instruction { id, .. } in cores.iter().flat_map(|core| core.slots.iter().flatten()) {
        assert!(firings.insert(*id, Vec::new()).is_none(), "two instructions have the id {id}");
    }

    let mut rng = Rng::with_seed(seed);
    // Some orders fail only if every tile is quick, and others only if one is slow.
    let stall_rate = rng.choice([0.0, 0.05, 0.3]).unwrap();
    let mut next_long_stall = rng.i64(0..4 * ii);
    let mut links = Links::default();
    let (mut cycle, mut last_progress) = (0, 0);
    while let Some((id, cycles)) = firings.iter().find(|(_, cycles)| cycles.len() < iterations) {
        // Other tiles may spin for ever, so only a long wait shows a deadlock.
        assert!(
            cycle - last_progress < 100 * LONGEST_STALL * ii,
            "deadlock with seed {seed}: instruction {id} never fires in iteration {}",
            cycles.len()
        );
        if cycle == next_long_stall {
            let (core, end) = (rng.usize(..cores.len()), cycle + rng.i64(1..=LONGEST_STALL * ii));
            cores[core].stalled_until = end;
            next_long_stall = end + rng.i64(1..=4 * ii);
        }
        for core in &mut cores {
            if cycle < core.stalled_until || rng.f64() < stall_rate {
                continue;
            }
            for id in core.advance(&mut links, machine.link_depth) {
                let cycles = firings.get_mut(&id).unwrap();
                if cycles.len() < iterations {
                    cycles.push(cycle);
                    last_progress = cycle;
                }
            }
        }
        links.end_cycle();
        cycle += 1;
    }
    firings
}

/// Whether, for some k, `second` fires in iteration k + `distance` less than `least_delay` cycles
/// after `first` fires in iteration k.
pub fn violates(
    firings: &Firings,
    first: Id,
    second: Id,
    distance: usize,
    least_delay: Cycle,
) -> bool {
    let (first, second) = (&firings[&first], &firings[&second]);
    assert!(distance < second.len(), "too few iterations for a distance of {distance}");
    first.iter().zip(&second[distance..]).any(|(first, second)| second - first < least_delay)
}

fn read_core(core: &Value, ii: i64, machine: Machine) -> Core {
    let tile = (number(core, "column"), number(core, "row"));
    let mut slots: BTreeMap<i64, Vec<Instruction>> = BTreeMap::new();
    if machine.runs_empty_slots {
        slots.extend((0..ii).map(|index| (index, Vec::new())));
    }
    for slot in list(&core["entries"][0], "instructions") {
        let instructions = list(slot, "operations").map(|it| read_instruction(it, tile));
        slots.entry(number(slot, "index_per_ii")).or_default().extend(instructions);
    }
    Core { slots: slots.into_values().collect(), ..Core::default() }
}

fn read_instruction(instruction: &Value, tile: Tile) -> Instruction {
    let colour = |operand: &Value| operand["color"].to_string();
    let read =
        |(position, operand)| Some((position, (neighbour(tile, operand)?, tile, colour(operand))));
    let write = |operand| Some((tile, neighbour(tile, operand)?, colour(operand)));
    Instruction {
        id: number(instruction, "id"),
        invalid_iterations: number(instruction, "invalid_iterations"),
        is_phi_start: instruction["opcode"] == "PHI_START",
        reads: list(instruction, "src_operands").enumerate().filter_map(read).collect(),
        writes: list(instruction, "dst_operands").filter_map(write).collect(),
    }
}

/// The tile behind an operand, if that is a port of the compass.
fn neighbour((x, y): Tile, operand: &Value) -> Option<Tile> {
    Some(match operand["operand"].as_str()? {
        "NORTH" => (x, y + 1),
        "SOUTH" => (x, y - 1),
        "EAST" => (x + 1, y),
        "WEST" => (x - 1, y),
        "NORTHEAST" => (x + 1, y + 1),
        "NORTHWEST" => (x - 1, y + 1),
        "SOUTHEAST" => (x + 1, y - 1),
        "SOUTHWEST" => (x - 1, y - 1),
        _ => return None,
    })
}

fn number(map: &Value, key: &str) -> i64 {
    map[key].as_i64().unwrap_or_else(|| panic!("`{key}` is no number in {map}"))
}

fn list<'a>(map: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    map[key].as_array().into_iter().flatten()
}

#[test]
fn stalls_show_an_overtaking_unless_a_word_on_a_link_forbids_it() {
    const ORDERED: &str = r##"array_config: {compiled_ii: 4, cores: [
      {column: 0, row: 0, entries: [{instructions: [
        {index_per_ii: 0, operations: [{opcode: STORE, id: 1, invalid_iterations: 0}]},
        {index_per_ii: 1, operations: [
          {opcode: DATA_MOV, id: 2, invalid_iterations: 0, dst_operands: [{operand: EAST}]}]}]}]},
      {column: 1, row: 0, entries: [{instructions: [
        {index_per_ii: 2, operations: [
          {opcode: DATA_MOV, id: 3, invalid_iterations: 0, src_operands: [{operand: WEST}]}]},
        {index_per_ii: 3, operations: [{opcode: LOAD, id: 4, invalid_iterations: 0}]}]}]}]}"##;
    let faulty = crate::corpus::fixtures().join("ordering/two_bins/faulty.zeonica.yaml");
    let faulty = crate::corpus::read(faulty);
    for (link_depth, runs_empty_slots) in [(4, false), (2, true)] {
        let machine = Machine { link_depth, runs_empty_slots };
        let fails = |yaml: &str, first, second, distance, least_delay| {
            let firings = |seed| simulate(yaml, machine, 16, seed);
            (0..20).any(|seed| violates(&firings(seed), first, second, distance, least_delay))
        };
        // `bins[u[i + 1]]` can be loaded before `bins[u[i]]` is stored, but not before its index.
        assert!(fails(&faulty, 49, 41, 1, 1));
        assert!(!fails(&faulty, 17, 41, 0, 1));

        // The path from the store to the load takes a slot, a link and a slot.
        assert!(!fails(ORDERED, 1, 4, 0, 3));
        assert!(fails(ORDERED, 1, 4, 0, 4));
        // Only a full link holds the storing tile back.
        assert!(fails(ORDERED, 4, 1, link_depth + 1, 1));
        assert!(!fails(ORDERED, 4, 1, link_depth + 2, 1));
    }
}
