//! Where a loaded row comes from, for the leaves of a derivation.

use super::facts::analysis::OF_A_RUN;
use super::rules::Rules;
use crate::datalog::Cell;
use crate::datalog::language::{Declaration, Type};
use crate::model::array::Array;
use crate::model::kernel::{Kernel, OpId};

/// Its operation's line, its step's, the array or the program.
pub fn of_fact(
    kernel: &Kernel,
    array: &Array,
    rules: &Rules,
    relation: &Declaration,
    row: &[Cell],
) -> String {
    let is_from_program = |&fact: &usize| std::ptr::eq(&rules.set.relations[fact], relation);
    let span = match relation.types().next() {
        _ if OF_A_RUN.contains(&&*relation.name) => return "the run on the bound data".into(),
        _ if rules.program_facts().iter().any(is_from_program) || relation.name == "applies" => {
            return "the program".into();
        }
        Some(Type::Link | Type::Tile | Type::Place) => {
            return array.file.clone().unwrap_or_else(|| array.describe());
        }
        _ if relation.name == "mapping_mode" => None,
        Some(Type::Text) | None => return "the run's target and bindings".into(),
        Some(Type::Op) => kernel.operation(OpId(row[0])).map(|op| {
            let has_step = relation.columns.get(1).is_some_and(|column| column.type_name == "Step");
            let step = op.route().filter(|_| has_step).and_then(|route| route.get(row[1] as usize));
            step.map_or(op.span, |step| step.span)
        }),
        _ => None,
    };
    kernel.source.cite(span.unwrap_or(kernel.span))
}
