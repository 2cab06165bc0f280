//! Name resolution: points each use of an SSA name at the result that defines it.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, shortened};
use crate::model::kernel::{Kernel, Operation, ResultGroup, Use, Value};

/// Returns the uses that have no definition in the unit.
pub fn resolve_names(kernel: &mut Kernel) -> Vec<Span> {
    let Kernel { source, operations, diagnostics, .. } = kernel;
    let definitions = FxHashMap::with_capacity_and_hasher(operations.len(), Default::default());
    let mut names = Names { source, definitions, diagnostics };
    // Most uses closely follow their definition, which is then still in the cache.
    let mut waiting = Vec::new();
    for op in operations {
        names.define(op);
        waiting.extend(op.operands.iter_mut().filter_map(|operand| names.resolve(operand)));
    }
    waiting.into_iter().filter_map(|operand| Some(names.resolve(operand)?.span)).collect()
}

/// `%18` of `%18#1` or `%18:2`.
pub fn base_name(source: &Source, name: Span) -> &str {
    source.slice(name).split(['#', ':']).next().unwrap_or_default()
}

struct Names<'a> {
    source: &'a Arc<Source>,
    /// Each name's first result.
    definitions: FxHashMap<&'a str, (Value, ResultGroup)>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Names<'_> {
    fn define(&mut self, op: &Operation) {
        let mut result = 0_u32;
        for &group in &op.results {
            match self.definitions.entry(self.source.slice(group.name)) {
                Entry::Vacant(free) => _ = free.insert((Value { op: op.id, result }, group)),
                Entry::Occupied(taken) => {
                    let line = self.source.line_number(taken.get().1.name.start());
                    self.diagnostics.push(
                        Diagnostic::error(format!("`{}` is defined twice", shortened(taken.key())))
                            .at(self.source, group.name)
                            .note(format!("the first definition is on line {line}"))
                            .help("rename one of them, with its uses"),
                    );
                }
            }
            result = result.saturating_add(group.count);
        }
    }

    /// Hands the use back if its name is not defined so far.
    fn resolve<'u>(&mut self, operand: &'u mut Use) -> Option<&'u mut Use> {
        let text = self.source.slice(operand.span);
        let (name, index) = text.split_once('#').unwrap_or((text, "0"));
        let Some(&(first, group)) = self.definitions.get(name) else { return Some(operand) };
        match index.parse::<u32>().ok().filter(|&index| index < group.count) {
            Some(index) => {
                operand.value = Some(Value { result: first.result.saturating_add(index), ..first });
            }
            None => self.diagnostics.push(
                Diagnostic::error(format!("`{}` is used but not defined", shortened(text)))
                    .at(self.source, operand.span)
                    .label(format!("it has {}", counted(group.count as usize, "result")))
                    .help("results count from `#0`"),
            ),
        }
        None
    }
}
