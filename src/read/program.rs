//! Reads an instruction YAML from anywhere. What it cannot interpret is kept for the checker.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::{Place, Tile};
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
    columns: Number,
    rows: Number,
    compiled_ii: Bounded<1, { bounds::II }>,
    cores: Option<Vec<Core>>,
}

#[derive(Deserialize)]
struct Core {
    column: Bounded<0, { u16::MAX as i64 }>,
    row: Bounded<0, { u16::MAX as i64 }>,
    core_id: Option<String>,
    entries: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    instructions: Option<Vec<Slot>>,
}

#[derive(Deserialize)]
struct Slot {
    index_per_ii: Number,
    operations: Option<Vec<Operation>>,
}

#[derive(Deserialize)]
struct Operation {
    opcode: String,
    id: Number,
    reduce_id: Option<Number>,
    time_step: Bounded<0, { bounds::NUMBER }>,
    invalid_iterations: Number,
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
        let mut program = Self {
            columns: config.columns.0,
            rows: config.rows.0,
            ii: config.compiled_ii.0,
            instructions: Vec::new(),
            quirks: Vec::new(),
            machine: Arc::default(),
        };
        let mut listed = FxHashSet::default();
        for core in config.cores.into_iter().flatten() {
            let tile = Tile { x: core.column.0 as u16, y: core.row.0 as u16 };
            if !listed.insert(tile) {
                program.quirks.push((tile, Quirk::ListedTwice));
            }
            program.add_core(tile, core);
        }
        // Stable, so a slot keeps its listed order.
        program.instructions.sort_by_key(|it| (it.tile.row_major(), it.slot));
        Ok(program)
    }

    fn add_core(&mut self, tile: Tile, core: Core) {
        let entries = core.entries.into_iter().flatten();
        let entries: Vec<Vec<Slot>> =
            entries.map(|it| it.instructions.unwrap_or_default()).collect();
        let slots = entries.first().map_or(&[][..], Vec::as_slice);
        let core_id = i64::from(tile.y).saturating_mul(self.columns).saturating_add(tile.x.into());
        let quirks = [
            (Quirk::NoSlots, slots.is_empty()),
            (
                Quirk::SlotsOutOfOrder,
                !slots.is_sorted_by(|a, b| a.index_per_ii.0 < b.index_per_ii.0),
            ),
            (Quirk::SeveralEntries, entries.iter().skip(1).any(|slots| !slots.is_empty())),
            (Quirk::BadCoreId, core.core_id.and_then(|id| id.parse().ok()) != Some(core_id)),
        ];
        self.quirks.extend(quirks.into_iter().filter(|it| it.1).map(|(quirk, _)| (tile, quirk)));
        for slot in entries.into_iter().flatten() {
            let operations = slot.operations.into_iter().flatten();
            self.instructions.extend(operations.map(|it| it.on(tile, slot.index_per_ii.0)));
        }
    }
}

impl Operation {
    fn on(self, tile: Tile, slot: i64) -> Instruction {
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
            id: self.id.0,
            opcode: self.opcode.into(),
            tile,
            time: self.time_step.0,
            slot,
            invalid_iterations: self.invalid_iterations.0,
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
            colour: Colour::parse(&entry.color.unwrap_or_default()),
            result: entry.result.map_or(0, |result| result.0 as u32),
        }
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
