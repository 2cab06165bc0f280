//! Builds the self-contained page of `tilerules view`.
//!
//! The input reaches the page only as JSON, and the script puts it into text nodes only.
//! `script/types.js` describes that JSON.

mod board;
mod catalogue;
mod entries;
mod firings;
mod load;
mod operations;
mod origins;
mod stand_ins;
mod traffic;

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::base::diagnostic::Diagnostic;
use crate::inspect::DebugSession;
use crate::model::program::{Instruction, Program};
use crate::prove::CheckInput;
use crate::run::Samples;
use entries::Entries;
pub use load::load;
use traffic::Traffic;

/// The script's modules, each after those that it imports. An import must fit on one line.
const MODULES: [&str; 16] = [
    include_str!("script/dom.js"),
    include_str!("script/unit.js"),
    include_str!("script/selection.js"),
    include_str!("script/state.js"),
    include_str!("script/chips.js"),
    include_str!("script/heights.js"),
    include_str!("script/shading.js"),
    include_str!("script/wires.js"),
    include_str!("script/array.js"),
    include_str!("script/schedule.js"),
    include_str!("script/findings.js"),
    include_str!("script/firings.js"),
    include_str!("script/detail.js"),
    include_str!("script/header.js"),
    include_str!("script/search.js"),
    include_str!("script/main.js"),
];

/// `program` names the file that the program was read from, unless it was generated.
pub fn page(input: &str, program: Option<&str>, units: Vec<Value>) -> String {
    let mut data = json!({ "input": input, "program": program });
    data["units"] = units.into();
    // Joined into one module, the files share a scope and need no imports.
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    include_str!("page.html")
        .replace("/*style*/", include_str!("page.css"))
        .replace("/*script*/", &script)
        // `<` could close the script element that holds the data.
        .replace("/*data*/", &data.to_string().replace('<', "\\u003c"))
}

pub fn unit(debug: &DebugSession, findings: &[Diagnostic], samples: Option<&Samples>) -> Value {
    let DebugSession { kernel, array, ref program, .. } = *debug;
    let explainer = debug.explainer();
    let confirmed = debug.is_given.then(|| origins::confirmed(program, &debug.mapped));
    let program = confirmed.as_ref().unwrap_or(program);
    let completed = kernel.is_excerpt.then(|| stand_ins::complete(kernel, &explainer, program));
    // The back end's instructions name the operations and routes of its own mapping.
    let mapping = debug.session.mapping();
    let drawn = if debug.is_given { debug.session.context.kernel } else { mapping };
    let subject = CheckInput::new(drawn, array, completed.as_ref().unwrap_or(program));
    let traffic = Traffic::of(&subject);
    let entries = Entries::new(debug, &subject, &explainer, &traffic);
    let mut instructions = entries.instructions();
    if let Some(samples) = samples {
        firings::add(&mut instructions, program, samples);
    }
    let changes = debug.changes();
    let repaired: FxHashSet<_> = debug.repairs.iter().map(|repair| repair.instruction).collect();
    let shown = instructions.as_array_mut().into_iter().flatten();
    for (entry, (_, instruction)) in shown.zip(subject.instructions()) {
        if let Some(sentences) = changes.get(&instruction.id) {
            entry["changes"] = json!(sentences);
            entry["isRepaired"] = repaired.contains(&instruction.id).into();
        }
    }
    Value::from_iter([
        ("name", kernel.name().into()),
        ("array", array.describe().into()),
        ("ii", program.ii.into()),
        ("mappedIi", debug.mapped.ii.into()),
        ("hasKernel", (!kernel.is_absent()).into()),
        ("isRemapped", (!std::ptr::eq(mapping, kernel)).into()),
        ("isEdited", (!debug.is_given && differs(program, &debug.routed)).into()),
        ("tiles", board::tiles(&subject)),
        ("instructions", instructions),
        ("writes", board::writes(&subject, &traffic)),
        ("values", traffic.value_names().into()),
        ("operations", entries.operations()),
        ("findings", findings.iter().map(|finding| entries.finding(finding)).collect()),
    ])
}

/// Whether finishing has changed an opcode, a place or the set of instructions that a story names.
fn differs(finished: &Program, routed: &Program) -> bool {
    let told = |program: &Program| -> FxHashSet<_> {
        let places = |it: &Instruction| Vec::from_iter(it.reads().chain(it.writes()));
        program.instructions.iter().map(|it| (it.id, it.opcode.clone(), places(it))).collect()
    };
    told(finished) != told(routed)
}
