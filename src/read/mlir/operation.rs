//! Turns one statement into an [`Operation`].
//!
//! A faulty operation is reported and still built, as far as it goes, for the debugging commands.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attribute::Attributes;
use super::enclosure::Enclosure;
use super::folded;
use super::statement::Statement;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, shortened};
use crate::model::kernel::{
    Annotation, AnnotationValue, OpId, Operation, Placement, Resource, ResultGroup, Role, Step, Use,
};
use crate::model::literal::is_symbol_char;

/// The attributes copied into an instruction, in output order: MLIR name, YAML key, is a number.
/// If two have the same YAML key, the first that the operation has is used.
const ANNOTATIONS: [(&str, &str, bool); 7] = [
    ("pattern_id", "pattern_id", true),
    ("pattern_name", "pattern_name", false),
    ("counter_id", "counter_id", true),
    ("counter_type", "counter_type", false),
    ("counter_hierarchy", "counter_type", false),
    ("counter_dynamism", "counter_dynamism", false),
    ("iterationType", "iteration_type", false),
];

pub struct OperationBuilder<'a> {
    source: &'a Arc<Source>,
    enclosure: &'a Enclosure<'a>,
    /// By name and variant, so that equal opcodes share one allocation.
    opcodes: FxHashMap<(&'a str, Option<&'a str>), Arc<str>>,
    /// Cleared where a missing `dfg_id` is reported once for all.
    pub requires_ids: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> OperationBuilder<'a> {
    /// Stands for a missing `dfg_id` until the unit hands out a fresh one.
    pub const NO_ID: OpId = OpId(-1);

    pub fn new(source: &'a Arc<Source>, enclosure: &'a Enclosure<'a>) -> Self {
        Self {
            source,
            enclosure,
            opcodes: FxHashMap::default(),
            requires_ids: true,
            diagnostics: Vec::new(),
        }
    }

    pub fn operation(&mut self, statement: &mut Statement) -> Operation {
        let repeats = statement.attributes(self.source).refuse_repeats();
        self.report(repeats);
        let role = self.role(statement);
        let attributes = statement.attributes(self.source);
        let id = if self.requires_ids {
            let id = attributes.require("dfg_id", statement.head());
            id.and_then(|id| id.integer(self.source, 0..=bounds::NUMBER))
        } else {
            Ok(Self::NO_ID.0)
        };
        if !matches!(role, Role::Unplaced) {
            let is_placed = matches!(role, Role::Placed(_));
            self.diagnostics.extend(folded::unread(self.source, statement, is_placed));
        }
        let opcode = self.opcode(statement);
        Operation {
            id: self.report(id).map_or(Self::NO_ID, OpId),
            opcode: self.report(opcode).unwrap_or_else(|| "?".into()),
            span: statement.head(),
            extent: statement.extent,
            results: statement.results.iter().map(|&span| self.result_group(span)).collect(),
            operands: statement.uses.iter().map(|&span| Use { span, value: None }).collect(),
            role,
        }
    }

    fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.diagnostics.push(error)).ok()
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, span)
    }

    fn result_group(&self, span: Span) -> ResultGroup {
        match self.source.slice(span).split_once(':') {
            Some((name, count)) => ResultGroup {
                name: Span::new(span.start(), span.start() + name.len()),
                count: count.parse().unwrap_or(u32::MAX),
            },
            None => ResultGroup { name: span, count: 1 },
        }
    }

    fn opcode(&mut self, statement: &Statement) -> Result<Arc<str>, Diagnostic> {
        let source = self.source;
        let attributes = statement.attributes(source);
        let variant = attributes.get("cmpType").or_else(|| attributes.get("cast_type"));
        let variant = variant.map(|variant| variant.quoted(source)).transpose()?;
        let key = (statement.name(source), variant.map(|span| source.slice(span)));
        if let Some(opcode) = self.opcodes.get(&key) {
            return Ok(Arc::clone(opcode));
        }
        for (text, span) in [(Some(key.0), Some(statement.name)), (key.1, variant)] {
            if let (Some(text), Some(span)) = (text, span)
                && (text.is_empty() || !text.chars().all(is_symbol_char))
            {
                let message = format!("`{}` cannot be part of an opcode", shortened(text));
                return Err(self.error(span, message).help("use only `A-Za-z0-9_.$-`"));
            }
        }
        let name = key.0.strip_prefix("neura.").unwrap_or(key.0);
        let opcode = key.1.map_or(name.into(), |variant| format!("{name}_{variant}"));
        Ok(Arc::clone(self.opcodes.entry(key).or_insert(opcode.to_uppercase().into())))
    }

    fn role(&mut self, statement: &mut Statement) -> Role {
        let steps = statement.steps.take().unwrap_or(Ok(Vec::new()));
        let is_readable = steps.is_ok();
        let mut steps = self.report(steps).unwrap_or_default();
        steps.sort_by_key(|step| step.time);
        match statement.name(self.source) {
            "neura.data_mov" => Role::DataMove(self.route(statement, steps, 1)),
            "neura.ctrl_mov" => Role::ControlMove(self.route(statement, steps, 2)),
            "neura.reserve" => Role::Reserve,
            "neura.yield" => Role::Yield,
            _ if !is_readable => Role::Unplaced,
            _ => {
                let placement = self.placement(statement, &steps);
                self.report(placement).map_or(Role::Unplaced, |at| Role::Placed(Box::new(at)))
            }
        }
    }

    fn route(&mut self, statement: &Statement, steps: Vec<Step>, operands: usize) -> Vec<Step> {
        if statement.uses.len() != operands {
            let name = statement.name(self.source);
            let (expected, found) = (counted(operands, "operand"), statement.uses.len());
            let error =
                self.error(statement.name, format!("`{name}` takes {expected}, not {found}"));
            self.diagnostics.push(error.help("give each value a move of its own"));
        }
        steps
    }

    fn placement(&mut self, op: &mut Statement, steps: &[Step]) -> Result<Placement, Diagnostic> {
        let Some(&Step { resource: Resource::Tile(tile), time: start, span }) = steps.first()
        else {
            let name = shortened(op.name(self.source));
            let message = format!("`{name}` is not placed on a tile, and is no move or marker");
            return Err(self
                .error(op.head(), message)
                .label("it has no `mapping_locs` with `resource = \"tile\"`")
                .help("map the kernel again: the mapper must place every operation"));
        };
        for (step, time) in steps.iter().zip(start..) {
            if step.resource != Resource::Tile(tile) || step.time != time {
                return Err(self
                    .error(step.span, "an operation must stay on one tile for consecutive cycles")
                    .label(format!("expected tile {tile} at cycle {time}"))
                    .help("map the kernel again"));
            }
        }
        let reprint = folded::drop_reprinted_operand(self.source, op);
        self.diagnostics.extend(reprint.err());
        self.diagnostics.extend(folded::missing_base(self.source, op));
        let attributes = op.attributes(self.source);
        let stated_latency = self.check_latency(attributes, steps.len());
        self.report(stated_latency);
        let literals = folded::literals(self.source, op, &mut self.diagnostics);
        let mut literals = self.report(literals).unwrap_or_default();
        let configured = self.enclosure.configured_source(self.source, op, tile, &literals);
        literals.extend(self.report(configured).flatten());
        Ok(Placement {
            tile,
            start,
            latency: steps.len() as i64,
            span,
            literals,
            annotations: self.report(annotations(self.source, op)).unwrap_or_default(),
        })
    }

    fn check_latency(&self, attributes: Attributes<'_>, steps: usize) -> Result<(), Diagnostic> {
        let Some(attribute) = attributes.get("latency") else { return Ok(()) };
        let latency = attribute.integer(self.source, 0..=bounds::NUMBER)?;
        if latency.max(1) == steps as i64 {
            return Ok(());
        }
        let listed = counted(steps, "tile step");
        Err(self
            .error(
                attribute.span(),
                format!("`latency` is {latency}, but the operation has {listed}"),
            )
            .help("assign latencies before mapping, so that the mapper leaves time for them"))
    }
}

fn annotations(source: &Arc<Source>, op: &Statement) -> Result<Vec<Annotation>, Diagnostic> {
    let attributes = op.attributes(source);
    let reduction = (op.name(source) == "neura.vector.reduce.add.global")
        .then(|| attributes.require(Annotation::REDUCE_ID, op.head()))
        .transpose()?
        .map(|attribute| (attribute, Annotation::REDUCE_ID, true));
    let others = ANNOTATIONS.iter().filter_map(|row| Some((attributes.get(row.0)?, row.1, row.2)));
    let mut present: Vec<_> = reduction.into_iter().chain(others).collect();
    present.dedup_by_key(|&mut (_, key, _)| key);
    present
        .into_iter()
        .map(|(attribute, key, is_number)| {
            let value = if is_number {
                AnnotationValue::Number(attribute.integer(source, i64::MIN..=i64::MAX)?)
            } else {
                AnnotationValue::Text(attribute.string(source)?)
            };
            Ok(Annotation { key, value })
        })
        .collect()
}
