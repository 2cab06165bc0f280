//! Reads an instruction YAML from anywhere. What it cannot interpret is kept for the checker.
//!
//! A hand-written program leaves out keys. As in Zeonica's loader, a number that is missing is 0,
//! but a missing slot, cycle or II follows from the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::{Cycle, Place, Tile};
use crate::base::source::{Source, Span};
use crate::model::configured::{Access, Configured};
use crate::model::kernel::{Annotation, AnnotationValue};
use crate::model::literal::Literal;
use crate::model::program::{Colour, Instruction, Operand, OperandKind, Program, Quirk};
use crate::read::yaml::{self, Number};

#[derive(Default, Deserialize)]
#[serde(expecting = "an `array_config` section")]
struct File {
    array_config: Option<Config>,
}

#[derive(Deserialize)]
struct Config {
    columns: Option<Number>,
    rows: Option<Number>,
    /// 0 states none.
    compiled_ii: Option<Bounded<0, { bounds::II }>>,
    cores: Option<Vec<Core>>,
}

#[derive(Deserialize)]
struct Core {
    column: Option<Bounded<0, { u16::MAX as i64 }>>,
    row: Option<Bounded<0, { u16::MAX as i64 }>>,
    core_id: Option<String>,
    entries: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    instructions: Option<Vec<Slot>>,
}

#[derive(Deserialize)]
struct Slot {
    index_per_ii: Option<Number>,
    operations: Option<Vec<Operation>>,
}

#[derive(Deserialize)]
struct Operation {
    opcode: String,
    id: Option<Number>,
    reduce_id: Option<Number>,
    time_step: Option<Bounded<0, { bounds::NUMBER }>>,
    invalid_iterations: Option<Number>,
    latency: Option<Bounded<1, { bounds::NUMBER }>>,
    pattern_id: Option<Number>,
    pattern_name: Option<String>,
    counter_id: Option<Number>,
    counter_type: Option<String>,
    counter_dynamism: Option<String>,
    iteration_type: Option<String>,
    src_operands: Option<Vec<OperandEntry>>,
    dst_operands: Option<Vec<OperandEntry>>,
}

#[derive(Deserialize)]
struct OperandEntry {
    operand: Option<String>,
    color: Option<String>,
    access: Option<String>,
    offsets: Option<Vec<Number>>,
    result: Option<Bounded<0, { u32::MAX as i64 }>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Number")]
struct Bounded<const LEAST: i64, const MOST: i64>(i64);

impl<const LEAST: i64, const MOST: i64> TryFrom<Number> for Bounded<LEAST, MOST> {
    type Error = String;

    fn try_from(Number(value): Number) -> Result<Self, String> {
        let is_within = (LEAST..=MOST).contains(&value);
        let error = || format!("{value} is outside the limit of {LEAST} to {MOST}");
        is_within.then_some(Self(value)).ok_or_else(error)
    }
}

impl Program {
    /// Reads an instruction YAML, ours or anyone's, for [`check`](crate::check()).
    /// `name` is the file's name in diagnostics.
    ///
    /// # Errors
    /// If the text is not YAML in the layout of `tmp-generated-instructions.yaml`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self::read(&Source::new(name, text))?)
    }

    pub(crate) fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let config =
            yaml::read::<File>(source, "a tile program")?.array_config.ok_or_else(|| {
                Diagnostic::error(format!(
                    "{} has no `array_config`, so it is no tile program",
                    source.name
                ))
                .at(source, Span::at(0))
                .help("pass a `tmp-generated-instructions.yaml`")
            })?;
        let ii = config.stated_ii();
        let cores = config.cores.unwrap_or_default();
        let side = |stated: Option<Number>, coordinate: fn(Tile) -> u16| {
            let used = || cores.iter().map(|core| i64::from(coordinate(core.tile())) + 1).max();
            stated.map(|side| side.0).or_else(used).unwrap_or(1)
        };
        let mut program = Self {
            columns: side(config.columns, |tile| tile.x),
            rows: side(config.rows, |tile| tile.y),
            ii: 1,
            instructions: Vec::new(),
            quirks: Vec::new(),
            omitted_keys: BTreeSet::new(),
            machine: Arc::default(),
        };
        program.note_omitted("compiled_ii", config.compiled_ii.is_none_or(|ii| ii.0 == 0));
        let mut listed = FxHashSet::default();
        for core in cores {
            if !listed.insert(core.tile()) {
                program.quirks.push((core.tile(), Quirk::ListedTwice));
            }
            program.add_core(core, ii);
        }
        let last_slot = program.instructions.iter().map(|it| it.slot).max().unwrap_or(0);
        program.ii = ii.unwrap_or(last_slot.clamp(0, bounds::II - 1) + 1);
        // Stable, so a slot keeps its listed order.
        program.instructions.sort_by_key(|it| (it.tile.row_major(), it.slot));
        Ok(program)
    }

    fn note_omitted(&mut self, key: &'static str, is_omitted: bool) {
        if is_omitted {
            self.omitted_keys.insert(key);
        }
    }

    fn add_core(&mut self, core: Core, ii: Option<Cycle>) {
        let tile = core.tile();
        self.note_omitted("column", core.column.is_none());
        self.note_omitted("row", core.row.is_none());
        let entries = core.entries.into_iter().flatten();
        let entries: Vec<_> =
            entries.map(|it| self.numbered(it.instructions.unwrap_or_default(), ii)).collect();
        let slots = entries.first().map_or(&[][..], Vec::as_slice);
        let core_id = i64::from(tile.y).saturating_mul(self.columns).saturating_add(tile.x.into());
        let quirks = [
            (Quirk::NoSlots, slots.is_empty()),
            (Quirk::SlotsOutOfOrder, !slots.is_sorted_by(|(one, _), (next, _)| one < next)),
            (Quirk::SeveralEntries, entries.iter().skip(1).any(|slots| !slots.is_empty())),
            (Quirk::BadCoreId, core.core_id.and_then(|id| id.parse().ok()) != Some(core_id)),
        ];
        self.quirks.extend(quirks.into_iter().filter(|it| it.1).map(|(quirk, _)| (tile, quirk)));
        for (slot, operations) in entries.into_iter().flatten() {
            for operation in operations {
                self.note_omitted("id", operation.id.is_none());
                self.note_omitted("time_step", operation.time_step.is_none());
                self.note_omitted("invalid_iterations", operation.invalid_iterations.is_none());
                self.instructions.push(operation.on(tile, slot, ii.unwrap_or(0)));
            }
        }
    }

    /// Each slot's number and operations. A slot without a number comes after the one before.
    fn numbered(&mut self, slots: Vec<Slot>, ii: Option<Cycle>) -> Vec<(Cycle, Vec<Operation>)> {
        let mut next: Cycle = 0;
        let number = |Slot { index_per_ii, operations }| {
            self.note_omitted("index_per_ii", index_per_ii.is_none());
            let operations = operations.unwrap_or_default();
            let time = operations.iter().find_map(|it| it.time_step).map_or(0, |time| time.0);
            let implied = next.max(time % ii.unwrap_or(bounds::II));
            let slot = index_per_ii.map_or(implied, |slot| slot.0);
            next = slot.saturating_add(1);
            (slot, operations)
        };
        slots.into_iter().map(number).collect()
    }
}

impl Config {
    /// By `compiled_ii`, or by an instruction: its cycle is its slot and II for each skipped visit.
    fn stated_ii(&self) -> Option<Cycle> {
        let implied = |slot: &Slot| {
            slot.operations.iter().flatten().find_map(|operation| {
                let skipped = operation.time_step?.0.checked_sub(slot.index_per_ii?.0)?;
                let ii = skipped.checked_div(operation.invalid_iterations?.0)?;
                (1..=bounds::II).contains(&ii).then_some(ii)
            })
        };
        let entries = self.cores.iter().flatten().flat_map(|core| core.entries.iter().flatten());
        let mut slots = entries.flat_map(|entry| entry.instructions.iter().flatten());
        self.compiled_ii.map(|ii| ii.0).filter(|&ii| ii > 0).or_else(|| slots.find_map(implied))
    }
}

impl Core {
    fn tile(&self) -> Tile {
        let [x, y] = [self.column, self.row].map(|stated| stated.map_or(0, |it| it.0 as u16));
        Tile { x, y }
    }
}

impl Operation {
    fn on(self, tile: Tile, slot: Cycle, ii: Cycle) -> Instruction {
        let invalid_iterations = self.invalid_iterations.map_or(0, |count| count.0);
        let implied_time = invalid_iterations.saturating_mul(ii).saturating_add(slot);
        let number = |value: Option<Number>| value.map(|number| AnnotationValue::Number(number.0));
        let annotations = [
            (Annotation::REDUCE_ID, number(self.reduce_id)),
            ("pattern_id", number(self.pattern_id)),
            ("pattern_name", self.pattern_name.map(AnnotationValue::Text)),
            ("counter_id", number(self.counter_id)),
            ("counter_type", self.counter_type.map(AnnotationValue::Text)),
            ("counter_dynamism", self.counter_dynamism.map(AnnotationValue::Text)),
            ("iteration_type", self.iteration_type.map(AnnotationValue::Text)),
        ];
        let present = annotations
            .into_iter()
            .filter_map(|(key, value)| Some(Annotation { key, value: value? }));
        Instruction {
            id: self.id.map_or(0, |id| id.0),
            opcode: self.opcode.into(),
            tile,
            time: self.time_step.map_or(implied_time.clamp(0, bounds::NUMBER), |time| time.0),
            slot,
            invalid_iterations,
            latency: self.latency.map_or(1, |latency| latency.0),
            annotations: present.collect(),
            sources: self.src_operands.into_iter().flatten().map(Operand::from).collect(),
            destinations: self.dst_operands.into_iter().flatten().map(Operand::from).collect(),
            origin: None,
        }
    }
}

impl From<OperandEntry> for Operand {
    fn from(entry: OperandEntry) -> Self {
        let text = entry.operand.unwrap_or_default();
        let kind = match (entry.access, entry.offsets) {
            (None, None) => plain(text),
            (access, offsets) => {
                let offsets = offsets.into_iter().flatten().map(|offset| offset.0);
                configured(&access.unwrap_or_default(), &text, offsets.collect())
            }
        };
        Self {
            kind,
            colour: colour(&entry.color.unwrap_or_default()),
            result: entry.result.map_or(0, |result| result.0 as u32),
        }
    }
}

/// By its name or its initial, in any case.
fn colour(text: &str) -> Colour {
    match &*text.to_uppercase() {
        "R" => Colour::Red,
        "Y" => Colour::Yellow,
        "B" => Colour::Blue,
        name => Colour::parse(name),
    }
}

fn plain(text: String) -> OperandKind {
    let literal = || Literal::parse(&text).map(|literal| OperandKind::Literal(literal.into()));
    let kind = Place::parse(&text).map(OperandKind::Place).or_else(literal);
    kind.unwrap_or_else(|| OperandKind::Unknown(text.into()))
}

fn configured(access: &str, text: &str, offsets: Box<[i64]>) -> OperandKind {
    let fitting = Access::parse(access).zip(Literal::parse(text)).filter(|(access, name)| {
        let is_input = matches!(name, Literal::Name(_));
        match access {
            Access::Address => is_input && !offsets.is_empty(),
            Access::Value => is_input && offsets.len() == 1,
            Access::AbsoluteAddress => {
                offsets.first().is_some_and(|&first| name.as_integer() == Some(first))
            }
        }
    });
    match fitting {
        Some((access, name)) => {
            let configured = Configured { access, name: name.to_string().into(), offsets };
            OperandKind::Literal(Literal::Configured(configured.into()).into())
        }
        None => {
            let offsets = offsets.iter().map(|offset| format!(", {offset}"));
            OperandKind::Unknown(format!("{access}({text}{})", offsets.collect::<String>()).into())
        }
    }
}
