//! Random programs that differ from one in two or three instructions.
//!
//! Some faults take several: a second way for a value that opens late, or a spare word and its
//! reader. So beside blind edits there are some that build those, with each part early or late.

use fastrand::Rng;

use super::mutants::variants;
use super::program::Tile;
use super::replay::PORTS;
use super::{Instruction, Program};

/// With a description of its changes.
pub fn mutant(original: &Program, seed: u64) -> (String, Program) {
    let mut editor = Editor { original, program: original.clone(), random: Rng::with_seed(seed) };
    let edits = [Editor::delay, Editor::change, Editor::duplicate, Editor::insert];
    let constructions = [Editor::second_way, Editor::spare_word, Editor::rally];
    let mut blind_edits = editor.random.usize(2..=3);
    if editor.random.bool() {
        editor.pick(constructions)(&mut editor);
        blind_edits -= 2;
    }
    (0..blind_edits).for_each(|_| editor.pick(edits)(&mut editor));
    let only_in = |one: &Program, other: &Program| {
        let changed = one.instructions.iter().filter(|new| !other.instructions.contains(new));
        changed.map(|instruction| format!("\n  {instruction}")).collect::<String>()
    };
    let (old, new) = (only_in(original, &editor.program), only_in(&editor.program, original));
    (format!("{old}\nto{new}\n"), editor.program)
}

struct Editor<'a> {
    original: &'a Program,
    program: Program,
    random: Rng,
}

impl Editor<'_> {
    fn delay(&mut self) {
        let index = self.any_index();
        self.program.instructions[index].time = self.near(self.program.instructions[index].time);
    }

    fn change(&mut self) {
        let index = self.any_index();
        let variants = variants(&self.program, &self.program.instructions[index]);
        self.program.instructions[index] = self.pick(variants);
    }

    fn duplicate(&mut self) {
        if let Some(twin) = self.any_move() {
            self.add_move(twin.tile, twin.time, &twin.sources[0], &twin.destinations[0].0);
        }
    }

    fn insert(&mut self) {
        let index = self.any_index();
        let Instruction { tile, time, .. } = self.program.instructions[index];
        let [from, to] = [(); 2].map(|()| self.any_register(tile));
        let time = time + self.random.i64(0..self.program.ii);
        self.add_move(tile, time, &from, &to);
    }

    /// A result also goes to a second register, and a move from there rivals one from the first.
    fn second_way(&mut self) {
        let Some(target) = self.any_move() else { return };
        let (tile, source) = (target.tile, &target.sources[0]);
        let spare = self.any_register(tile);
        let writes_source = |writer: &&mut Instruction| {
            writer.tile == tile && writer.destinations.iter().any(|(place, _)| place == source)
        };
        let writer = self.program.instructions.iter_mut().find(writes_source);
        match writer.filter(|_| self.random.bool()) {
            Some(writer) => writer.destinations.push((spare.clone(), 0)),
            None => self.add_move(tile, target.time - 1, source, &spare),
        }
        self.add_move(tile, target.time, &spare, &target.destinations[0].0);
    }

    /// A result is also sent to a neighbour, which stores it.
    fn spare_word(&mut self) {
        let Some((tile, port, neighbour, opposite)) = self.any_link() else { return };
        let senders = self.program.instructions.iter_mut();
        let senders =
            senders.filter(|sender| sender.tile == tile && !sender.destinations.is_empty());
        let sender = self.random.choice(senders.collect::<Vec<_>>()).unwrap();
        sender.destinations.push((port.into(), 0));
        let arrival = sender.time + sender.latency;
        self.add_move(neighbour, arrival, opposite, "$50");
    }

    /// Spare moves pass a word over a link and back, if there is a link back.
    fn rally(&mut self) {
        let Some((tile, port, neighbour, opposite)) = self.any_link() else { return };
        let time = self.random.i64(0..2 * self.program.ii);
        let first = self.pick(["$50", port]);
        self.add_move(tile, time, first, port);
        if self.links().contains(&(neighbour, opposite, tile, port)) {
            self.add_move(neighbour, time + 1, opposite, opposite);
            self.add_move(tile, time + 2, port, "$50");
        } else {
            self.add_move(neighbour, time + 1, opposite, "$50");
        }
    }

    fn add_move(&mut self, tile: Tile, time: i64, from: &str, to: &str) {
        let instruction = Instruction {
            id: 900_000_000 + self.program.instructions.len() as i64,
            opcode: "DATA_MOV".into(),
            tile,
            time: self.near(time),
            latency: 1,
            fields: Default::default(),
            sources: vec![from.into()],
            destinations: vec![(to.into(), 0)],
        };
        self.program.instructions.push(instruction);
    }

    /// The same slot, perhaps in another iteration.
    fn near(&mut self, time: i64) -> i64 {
        let shifted = time + self.pick([-1, 0, 0, 0, 1, 2]) * self.program.ii;
        if shifted < 0 { shifted.rem_euclid(self.program.ii) } else { shifted }
    }

    fn any_index(&mut self) -> usize {
        self.random.usize(..self.program.instructions.len())
    }

    fn any_move(&mut self) -> Option<Instruction> {
        let moves = self.original.instructions.iter().filter(|instruction| instruction.is_move());
        self.random.choice(moves.collect::<Vec<_>>()).cloned()
    }

    fn any_register(&mut self, tile: Tile) -> String {
        let on_tile = self.program.instructions.iter().filter(|writer| writer.tile == tile);
        let places =
            on_tile.flat_map(|writer| &writer.destinations).map(|(place, _)| place.clone());
        let registers = places.filter(|place| place.starts_with('$')).chain(["$50".into()]);
        self.pick(registers.collect::<Vec<_>>())
    }

    /// The links that the original uses, which therefore exist: each end's tile and port.
    fn links(&self) -> Vec<(Tile, &'static str, Tile, &'static str)> {
        let sent = self.original.instructions.iter().flat_map(|sender| {
            sender.destinations.iter().filter_map(|(place, _)| {
                let &(port, (east, north)) = PORTS.iter().find(|port| port.0 == place)?;
                let &(opposite, _) = PORTS.iter().find(|port| port.1 == (-east, -north))?;
                Some((sender.tile, port, (sender.tile.0 + east, sender.tile.1 + north), opposite))
            })
        });
        sent.collect()
    }

    fn any_link(&mut self) -> Option<(Tile, &'static str, Tile, &'static str)> {
        let links = self.links();
        self.random.choice(links)
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
        self.random.choice(items).unwrap()
    }
}
