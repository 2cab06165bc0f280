//! Fires one instruction, and decides when a program's run is over. When an instruction fires,
//! and how its results travel, is for `lock_step` and `elastic` to say.

use std::ops::ControlFlow::{self, Break, Continue};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fifo::Fifo;
use super::memory::{Actor, Ram};
use super::step::{Action, Loaded, Step};
use super::values::Typed;
use super::watcher::{Firing, Watcher};
use crate::base::grid::{Cycle, Tile};
use crate::model::machine::Machine;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::opcode::{Behaviour, Executed};
use crate::model::run_counts::RunCounts;
use crate::model::signature::Memory;
use crate::model::word::{Scalar, Word};

/// Why a run is over.
pub enum Ending {
    Returned,
    /// With the end of a sentence about the instruction, and any address that is at fault.
    Crashed(Actor, String, Option<i64>),
    /// Each tile waits for the next.
    Deadlocked(Vec<Wait>),
    OutOfCycles,
    Interrupted,
}

pub struct Wait {
    pub step: usize,
    pub link: usize,
    pub is_for_room: bool,
    /// The tile at the link's other end, if it ever serves the link.
    pub peer: Option<Tile>,
}

#[derive(Clone, Copy)]
pub struct Return {
    pub actor: Actor,
    pub cycle: Cycle,
    pub value: Option<Typed>,
    /// The cycle after which the whole array stops, on a machine where it does.
    pub last_cycle: Option<Cycle>,
    /// The tile that stops by itself, on a machine where only that does.
    pub stopping: Option<Tile>,
}

pub struct Engine<'a> {
    pub loaded: &'a Loaded<'a>,
    pub machine: &'a Machine,
    pub cells: Vec<Typed>,
    /// By their cells, which hold the value that was last taken out.
    fifos: FxHashMap<usize, Fifo>,
    pub ram: Ram<'a>,
    pub cycle: Cycle,
    /// How often each instruction has fired.
    pub fired: Vec<u64>,
    /// Of those firings, the ones after the cycle of the return.
    fired_late: Vec<u64>,
    pub first_return: Option<Return>,
    /// Of the latest firing.
    pub results: Vec<Typed>,
    sources: Vec<Word>,
    words: Vec<Word>,
    returns: Vec<bool>,
    stores: Vec<usize>,
}

impl<'a> Engine<'a> {
    pub fn new(loaded: &'a Loaded<'a>, machine: &'a Machine, ram: Ram<'a>) -> Self {
        let steps = &loaded.steps;
        Self {
            loaded,
            machine,
            cells: loaded.cells.clone(),
            fifos: loaded.fifos.iter().map(|&(cell, depth)| (cell, Fifo::new(depth))).collect(),
            ram,
            cycle: 0,
            fired: vec![0; steps.len()],
            fired_late: vec![0; steps.len()],
            first_return: None,
            results: Vec::new(),
            sources: Vec::new(),
            words: Vec::new(),
            returns: steps
                .iter()
                .map(|step| step.meaning().is_some_and(Meaning::is_return))
                .collect(),
            stores: (0..steps.len()).filter(|&at| steps[at].has_part(Meaning::is_store)).collect(),
        }
    }

    /// Whether the run is over before this cycle.
    #[inline]
    pub fn ending(&self, max_cycles: Cycle) -> Option<Ending> {
        let is_out_of_cycles = self.cycle >= max_cycles;
        let Some(Return { actor, last_cycle, .. }) = self.first_return else {
            if self.loaded.trip_count.is_some_and(|count| self.has_stored(count)) {
                return Some(Ending::Returned);
            }
            return is_out_of_cycles.then_some(Ending::OutOfCycles);
        };
        let is_over = match last_cycle {
            Some(last_cycle) => self.cycle > last_cycle,
            None => self.has_stored(actor.iteration + 1),
        };
        (is_over || is_out_of_cycles && last_cycle.is_none()).then_some(Ending::Returned)
    }

    /// Of a run that has returned.
    pub fn counts(&self) -> RunCounts {
        RunCounts {
            cycles: self.first_return.map_or(self.cycle, |first| first.cycle + 1),
            firings: self
                .fired
                .iter()
                .zip(&self.fired_late)
                .map(|(all, late)| all - late)
                .collect(),
        }
    }

    pub fn has_return(&self) -> bool {
        self.returns.contains(&true)
    }

    /// Whether every return has fired in the first `iterations`, valid or not.
    pub fn has_passed(&self, iterations: u64) -> bool {
        let mut returns = self.fired.iter().zip(&self.returns).filter(|(_, is_return)| **is_return);
        self.has_return() && returns.all(|(&fired, _)| fired >= iterations)
    }

    /// Whether no store of the first `iterations` is still to come.
    fn has_stored(&self, iterations: u64) -> bool {
        self.stores.iter().all(|&store| self.fired[store] >= iterations || self.has_stopped(store))
    }

    /// A tile that stops by itself still runs the cycle after its return.
    #[inline]
    pub fn has_stopped(&self, index: usize) -> bool {
        self.first_return.is_some_and(|Return { stopping, cycle, .. }| {
            stopping == Some(self.loaded.steps[index].instruction.tile) && self.cycle > cycle + 1
        })
    }

    /// Brings the values that an instruction is about to read out of their queues.
    #[inline]
    pub fn pop_sources(&mut self, index: usize) {
        if self.fifos.is_empty() {
            return;
        }
        for source in &self.loaded.steps[index].sources {
            if let Some(value) =
                self.fifos.get_mut(&source.cell).and_then(|fifo| fifo.pop(self.cycle))
            {
                self.cells[source.cell] = value;
            }
        }
    }

    #[inline]
    pub fn write(&mut self, cell: usize, value: Typed) {
        match self.fifos.get_mut(&cell) {
            Some(fifo) => fifo.push(value, self.cycle),
            None => self.cells[cell] = value,
        }
    }

    /// Reads the instruction's cells, and leaves its results in `results`. It was `issued` in this
    /// cycle, unless it has waited for a shared memory.
    #[inline]
    pub fn fire(
        &mut self,
        index: usize,
        issued: Cycle,
        watcher: &mut impl Watcher,
    ) -> ControlFlow<Ending> {
        self.ram.cycle = issued;
        let step = &self.loaded.steps[index];
        let actor = Actor { index, iteration: self.fired[index] };
        self.results.clear();
        match (&step.action, &*step.sources) {
            (Action::Move, [source, ..]) => self.results.push(self.cells[source.cell]),
            _ => self.compute(step, actor)?,
        }
        self.fired[index] += 1;
        if self.first_return.is_some_and(|first| self.cycle > first.cycle) {
            self.fired_late[index] += 1;
        }
        if self.returns[index] && self.results[0].word.is_valid && self.first_return.is_none() {
            self.first_return = Some(self.return_of(step, actor));
        }
        if watcher.is_watching() { self.show(step, actor, watcher) } else { Continue(()) }
    }

    #[inline]
    fn compute(&mut self, step: &Step, actor: Actor) -> ControlFlow<Ending> {
        for &(cell, queue) in &step.queues {
            self.cells[cell].word = queue.word(actor.iteration);
        }
        self.sources.clear();
        self.sources.extend(step.sources.iter().map(|source| self.cells[source.cell].word));
        self.ram.actor = actor;
        let (is_first, count) = (actor.iteration == 0, self.loaded.count.as_ref());
        let outcome = match &step.action {
            Action::Means(signature) => {
                for &(position, distance) in &step.back_edges {
                    if let Some(source) = self.sources.get_mut(position) {
                        source.is_valid &= actor.iteration >= distance;
                    }
                }
                self.words.clear();
                self.words.resize(signature.results.len(), Word::ABSENT);
                // What the operations mean ends with the iteration that returns.
                let is_too_late = self
                    .first_return
                    .is_some_and(|first| actor.iteration > first.actor.iteration)
                    || count
                        .is_some_and(|count| count.is_over(actor.iteration) && step.is_access());
                let outcome = match is_too_late {
                    true => Ok(()),
                    false => {
                        signature.evaluate(&self.sources, is_first, &mut self.ram, &mut self.words)
                    }
                };
                let typed = self.words.iter().zip(&signature.results);
                self.results.extend(typed.map(|(&word, &scalar)| Typed { word, scalar }));
                outcome
            }
            &Action::Counts(node) => {
                let word = count.map_or(Word::ABSENT, |count| count.word(node, actor.iteration));
                let predicate = Typed::valid(word.is_valid.into(), Scalar::Int(1));
                let word = Word { bits: step.scalar.unsigned(word.bits), ..word };
                self.results.extend([Typed { word, scalar: step.scalar }, predicate]);
                let has_predicate = step.destinations.iter().any(|to| to.result == 1);
                self.results.truncate(1 + usize::from(has_predicate));
                Ok(())
            }
            Action::Executes(behaviour) => self
                .execute(behaviour, is_first)
                .map(|word| self.results.push(Typed { word, scalar: step.scalar })),
            Action::Move | Action::Unknown => Err(Undefined::MissingSource),
            Action::Fails(predicate) => {
                return Break(Ending::Crashed(actor, predicate.clone(), None));
            }
        };
        match outcome {
            Ok(()) => Continue(()),
            Err(cause) => Break(self.crash(actor, cause)),
        }
    }

    #[cold]
    fn crash(&self, actor: Actor, cause: Undefined) -> Ending {
        match cause {
            Undefined::OutsideMemory(address) if let Some(size) = self.ram.private_size() => {
                let predicate = format!(
                    "touches word {address}, outside its tile's {size} words, which crashes the target"
                );
                Ending::Crashed(actor, predicate, Some(address))
            }
            Undefined::OutsideMemory(address) => {
                Ending::Crashed(actor, cause.to_string(), Some(address))
            }
            _ if self.machine.is_target => {
                Ending::Crashed(actor, format!("{cause}, which crashes the target"), None)
            }
            _ => Ending::Crashed(actor, cause.to_string(), None),
        }
    }

    #[inline]
    fn execute(&mut self, behaviour: &Behaviour, is_first: bool) -> Result<Word, Undefined> {
        let word = match behaviour.execute(&self.sources, is_first) {
            Executed::Gives(word) | Executed::Undefined(word, _) => word,
            Executed::Crashes(cause) => return Err(cause),
        };
        let (meaning, sources) = (behaviour.meaning, &self.sources);
        // Only an indexed access reads more than one word of its address.
        let address = |base: usize| {
            let end = if matches!(meaning, Meaning::Load | Meaning::Store) {
                base + 1
            } else {
                sources.len()
            };
            let add =
                |sum, &next| Meaning::Add.evaluate(Scalar::I32, Scalar::I32, &[sum, next], false);
            sources[base..end].iter().try_fold(Word::valid(0), add)
        };
        if meaning.is_load() {
            let address = address(0)?;
            if !address.is_valid {
                return Ok(Word::ABSENT);
            }
            return self.ram.load(Scalar::I32.signed(address.bits), Scalar::I32).map(Word::valid);
        }
        if meaning.is_store() {
            let address = address(1)?;
            let is_valid = word.is_valid && address.is_valid;
            if is_valid {
                self.ram.store(Scalar::I32.signed(address.bits), Scalar::I32, word.bits)?;
            }
            return Ok(Word { is_valid, ..word });
        }
        Ok(word)
    }

    #[cold]
    fn return_of(&self, step: &Step, actor: Actor) -> Return {
        let offered = self.machine.opcodes.get(&*step.instruction.opcode);
        let last_cycle =
            offered.and_then(|opcode| Some(self.cycle.saturating_add(opcode.stops_after?)));
        Return {
            actor,
            cycle: self.cycle,
            value: (step.meaning() == Some(Meaning::ReturnValue)).then_some(self.results[0]),
            last_cycle,
            stopping: (self.machine.is_target && last_cycle.is_none())
                .then_some(step.instruction.tile),
        }
    }

    fn show(
        &mut self,
        step: &Step,
        actor: Actor,
        watcher: &mut impl Watcher,
    ) -> ControlFlow<Ending> {
        let own = step.sources.iter().take(step.instruction.sources.len());
        let mut sources: SmallVec<[Typed; 4]> = own.map(|source| self.cells[source.cell]).collect();
        if !matches!(step.action, Action::Move) {
            // As it has read them: a back edge is absent at first.
            sources.iter_mut().zip(&self.sources).for_each(|(source, &word)| source.word = word);
        }
        let (results, touches) = (&self.results, &self.ram.touches);
        let firing = Firing { cycle: self.cycle, actor, step, sources: &sources, results, touches };
        let verdict = watcher.fired(&firing, &self.fired);
        self.ram.touches.clear();
        verdict.map_break(|()| Ending::Interrupted)
    }
}
