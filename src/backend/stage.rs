//! Inserts the moves and `CONSTANT`s that bring a source through a register, or a result out of one.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::draft::{Draft, Input, Kind};
use super::repair::Log;
use crate::analysis::flow::{Outlet, Supply};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::engine::Row;
use crate::model::program::Operand;

/// No tile has a use for more registers in a row.
const LONGEST_CHAIN: i64 = 1 << 12;

/// One round of staging. Sources with one supply, and a tile's equal literals, share what is inserted.
pub struct Staging<'a> {
    draft: &'a mut Draft,
    log: &'a mut Log,
    /// The write into a register that follows each write.
    copies: FxHashMap<Outlet, Outlet>,
    constants: FxHashMap<(Tile, String), Outlet>,
}

impl<'a> Staging<'a> {
    pub fn new(draft: &'a mut Draft, log: &'a mut Log) -> Self {
        let (mut copies, mut constants) = (FxHashMap::default(), FxHashMap::default());
        for (outlet, _) in draft.outlets().filter(|(_, place)| place.register().is_some()) {
            let (writer, input) = (draft.instruction(outlet.writer), draft.input(outlet.writer, 0));
            match (draft.anchors[outlet.writer].kind, input) {
                (Kind::Steady, Some(input)) => {
                    _ = constants.insert((writer.tile, input.operand.to_string()), outlet)
                }
                (Kind::Routing | Kind::Inserted, Some(input))
                    if input.is_port() && draft.program.machine.is_move(&writer.opcode) =>
                {
                    copies.extend(input.supply.map(|supply| (supply.outlet, outlet)));
                }
                _ => {}
            }
        }
        Self { draft, log, copies, constants }
    }

    /// Brings a source through `count` registers. `row` has the instruction and the position.
    pub fn source(&mut self, row: &Row, count: i64) -> Result<(), Diagnostic> {
        let (index, position) = (self.index(row)?, row.get::<i64>(1) as usize);
        let mut input = self
            .draft
            .input(index, position)
            .ok_or_else(|| row.refused("the instruction has no such source"))?;
        let original = input.operand.to_string();
        for _ in 0..count.min(LONGEST_CHAIN) {
            input = match input.supply {
                Some(supply) => self.copy(row, index, input, supply),
                None => self.constant(row, index, input),
            };
        }
        self.draft.set_input(index, position, input);
        let instruction = &mut self.draft.program.instructions[index];
        if &*instruction.opcode == "CONSTANT" {
            instruction.opcode = "DATA_MOV".into();
            if self.draft.anchors[index].kind == Kind::Steady {
                self.draft.anchors[index].kind = Kind::Inserted;
            }
        }
        self.log.add(
            instruction.id,
            row,
            format!("takes source {position}, {original}, through a register"),
        );
        Ok(())
    }

    fn copy(&mut self, row: &Row, reader: usize, input: Input, supply: Supply) -> Input {
        if let Some(&outlet) = self.copies.get(&supply.outlet).filter(|copy| copy.writer != reader)
        {
            return self.draft.reading(Supply { outlet, ..supply });
        }
        let copy = self.draft.insert_copy(reader, Kind::Inserted, input);
        self.copies.extend(copy.supply.map(|copy| (supply.outlet, copy.outlet)));
        self.note_inserted(row, reader, "holds a source of");
        copy
    }

    fn constant(&mut self, row: &Row, reader: usize, input: Input) -> Input {
        let key = (self.draft.instruction(reader).tile, input.operand.to_string());
        let outlet = self
            .constants
            .get(&key)
            .copied()
            .filter(|outlet| outlet.writer != reader)
            .unwrap_or_else(|| {
                let outlet = self.draft.insert(reader, Kind::Steady, "CONSTANT".into(), [input]);
                self.note_inserted(row, reader, "supplies a literal of");
                outlet
            });
        self.constants.insert(key, outlet);
        self.draft.reading(Supply { outlet, distance: 0 })
    }

    /// Makes each source that is no literal wait a whole II in a register.
    pub fn delay(&mut self, row: &Row) -> Result<(), Diagnostic> {
        let index = self.index(row)?;
        for position in 0..self.draft.instruction(index).sources.len() {
            if let Some(input) =
                self.draft.input(index, position).filter(|input| input.supply.is_some())
            {
                let copy = self.draft.insert_copy(index, Kind::Delay, input);
                self.draft.set_input(index, position, copy);
                self.note_inserted(row, index, "delays");
            }
        }
        self.log.add(row.get(0), row, "waits one more iteration".into());
        Ok(())
    }

    /// Puts a register in the place of the port of `row`, and a move from that to the port.
    pub fn relay(&mut self, row: &Row) -> Result<(), Diagnostic> {
        let port: Place = row.get(1);
        let outlet = self.draft.outlet(row.get(0), port).filter(|_| !port.is_storage());
        let outlet = outlet.ok_or_else(|| row.refused("the instruction writes no such port"))?;
        let sent = outlet.operand(&self.draft.program).clone();
        let sender = self.draft.insert(outlet.writer, Kind::Inserted, "DATA_MOV".into(), []);
        self.draft.program.instructions[sender.writer].destinations =
            smallvec![Operand { result: 0, ..sent }];
        self.draft.replace_outlet(outlet, sender);
        let kept = self.draft.register_outlet(outlet.writer, sent.result);
        self.draft
            .set_inputs(sender.writer, [self.draft.reading(Supply { outlet: kept, distance: 0 })]);
        self.note_inserted(row, outlet.writer, "sends on the result of");
        self.log.add(row.get(0), row, format!("reaches {port} through a register"));
        Ok(())
    }

    /// Leaves each result of an instruction one register, which all its readers use.
    pub fn coalesce(&mut self, row: &Row) -> Result<(), Diagnostic> {
        let writer = self.index(row)?;
        for destination in (0..self.draft.instruction(writer).destinations.len()).rev() {
            let outlet = Outlet { writer, destination };
            let to = outlet.operand(&self.draft.program).clone();
            let kept = to
                .place()
                .and_then(Place::register)
                .map(|_| self.draft.register_outlet(writer, to.result));
            if let Some(kept) = kept.filter(|&kept| kept != outlet) {
                self.draft.replace_outlet(outlet, kept);
                self.log.add(
                    row.get(0),
                    row,
                    format!("no longer writes {to}, whose readers share another register"),
                );
            }
        }
        Ok(())
    }

    fn index(&self, row: &Row) -> Result<usize, Diagnostic> {
        self.draft.index_of(row.get(0)).ok_or_else(|| row.no_instruction(0))
    }

    fn note_inserted(&mut self, row: &Row, served: usize, purpose: &str) {
        let (inserted, served) =
            (self.draft.instruction(self.draft.anchors.len() - 1), self.draft.instruction(served));
        self.log.add(
            inserted.id,
            row,
            format!("is inserted, and {purpose} {} {}", served.opcode, served.id),
        );
    }
}
