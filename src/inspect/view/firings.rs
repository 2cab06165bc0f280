//! Adds to each instruction's entry what it read and wrote, iteration by iteration.

use serde_json::{Value, json};

use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, Program};
use crate::run::{Sample, Samples};

pub fn add(entries: &mut Value, program: &Program, samples: &Samples) {
    for (index, (instruction, firings)) in
        program.instructions.iter().zip(&samples.firings).enumerate()
    {
        entries[index]["firings"] = table(instruction, firings, samples.is_cut);
    }
}

/// A move's result is its source, and a store and a return have none to show.
fn table(instruction: &Instruction, firings: &[Sample], is_cut: bool) -> Value {
    let is_computed = !instruction.is_move() && !instruction.destinations.is_empty();
    let results = firings.first().filter(|_| is_computed).map_or(0, |first| first.results.len());
    let result_name =
        |number| if results == 1 { "result".into() } else { format!("result {number}") };
    let columns = instruction.sources.iter().map(heading).chain((0..results).map(result_name));
    let row = |firing: &Sample| {
        let values = firing.sources.iter().chain(&firing.results[..results]);
        let cells = values.map(|value| value.word.is_valid.then(|| value.to_string()));
        json!([firing.cycle, cells.collect::<Vec<_>>()])
    };
    json!({
        "columns": columns.collect::<Value>(),
        "rows": firings.iter().map(row).collect::<Value>(),
        "isCut": is_cut,
    })
}

/// A configured source's offsets would crowd out the numbers.
fn heading(source: &Operand) -> String {
    let configured = source.literal().and_then(Literal::as_configured);
    configured.map_or_else(|| source.to_string(), |configured| configured.access.name().into())
}
