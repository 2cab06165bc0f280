//! The page's entries for operations: each one's story, its MLIR, its names and its route.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::entries::Entries;
use crate::model::kernel::{self, Input, Operation, Role};

/// The text may claim any number of results for a name.
const MOST_RESULTS_LISTED: u32 = 64;

/// The listed moves that take each result of the MLIR, by index.
type Takers = FxHashMap<kernel::Value, Vec<usize>>;

impl<'a> Entries<'a> {
    pub fn operations(&self) -> Value {
        let listed = &self.catalogue.operations;
        let mut takers = Takers::default();
        for (index, op) in listed.iter().enumerate().filter(|(_, op)| op.route().is_some()) {
            let taken = self.catalogue.stated_as(op).and_then(|mov| mov.operands.first()?.value);
            if let Some(result) = taken {
                takers.entry(result).or_default().push(index);
            }
        }
        listed.iter().map(|op| self.operation(op, &takers)).collect()
    }

    fn operation(&self, op: &'a Operation, takers: &Takers) -> Value {
        let (kernel, text) = (self.catalogue.stated, self.catalogue.text_of(op));
        let mov = match op.role {
            Role::Reserve => self.explainer.moves_at(op.id).next().map(|(mov, _)| mov),
            _ => op.route().map(|_| op),
        };
        let is_kept = self.subject.kernel.operation(op.id).is_some();
        let story = if !is_kept && !matches!(op.role, Role::Yield | Role::Unplaced) {
            format!("{} is not in the repaired mapping: nothing reads it.", kernel.describe(op))
        } else {
            // A given program may have parts of a fused operation, which no routes tell of.
            self.explainer.story(self.mapping.operation(op.id).unwrap_or(text))
        };
        let stated = self.catalogue.stated_as(op);
        json!({
            "id": op.id.to_string(),
            "opcode": &*op.opcode,
            "title": kernel.describe(op),
            "results": stated.map_or(json!([]), |stated| self.results(stated, takers)),
            "inputs": stated.map(|stated| self.inputs(stated)).unwrap_or_default(),
            "instruction": self.placed.get(&op.id),
            "route": mov.filter(|_| is_kept).map(|mov| self.route(op, mov)),
            "line": kernel.source.line_number(text.span.start()),
            "mlir": kernel.source.slice(text.extent),
            "story": story,
        })
    }

    /// Each name that `op` defines, with the moves that take each result of that name.
    fn results(&self, op: &Operation, takers: &Takers) -> Value {
        let mut first = 0;
        let describe = |group: &kernel::ResultGroup| {
            let moves = (0..group.count.min(MOST_RESULTS_LISTED)).map(|number| {
                let result = kernel::Value { op: op.id, result: number.saturating_add(first) };
                json!(takers.get(&result).map_or(&[][..], Vec::as_slice))
            });
            let name = self.catalogue.stated.source.slice(group.name);
            let entry = json!({ "name": name, "moves": moves.collect::<Value>() });
            first = first.saturating_add(group.count);
            entry
        };
        op.results.iter().map(describe).collect()
    }

    /// The names that `op` reads and that no operation of the unit defines, such as `%arg0`.
    fn inputs(&self, op: &Operation) -> Vec<String> {
        let source = &self.catalogue.stated.source;
        let name = |input| match input {
            Input::Literal(folded) => folded.literal.host_name().map(|name| format!("%{name}")),
            Input::Operand(_, operand) if operand.value.is_none() => {
                Some(source.slice(operand.span).into())
            }
            Input::Operand(..) => None,
        };
        op.inputs().filter_map(name).collect()
    }

    /// `op` is `mov`, or the `reserve` that it fills.
    fn route(&self, op: &Operation, mov: &'a Operation) -> Value {
        let named = mov.operands.first().and_then(|cargo| self.subject.use_def.named(cargo));
        json!({
            "move": self.catalogue.index_of(mov.id),
            "value": self.traffic.carried_by(mov),
            "producer": named.and_then(|named| self.placed.get(&named.producer.id)),
            "ends": self.ends(mov),
            "isMissing": op.route().is_some_and(<[_]>::is_empty),
        })
    }

    /// The instructions that a move delivers to, each with the index of that source.
    fn ends(&self, mov: &Operation) -> Vec<(usize, usize)> {
        let journey = self.explainer.journey(mov.id);
        let deliveries = journey.into_iter().flat_map(|journey| &journey.deliveries);
        let inside = deliveries.filter_map(|delivery| {
            let literals = &self.subject.kernel.operation(delivery.consumer)?.placement()?.literals;
            let source = literals.iter().fold(delivery.operand as usize, |source, literal| {
                source + usize::from(literal.position <= source)
            });
            Some((*self.placed.get(&delivery.consumer)?, source))
        });
        inside.chain(self.outside_readers.get(&mov.id).map(|&reader| (reader, 0))).collect()
    }
}
