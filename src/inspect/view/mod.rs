//! Builds the self-contained page of `tilerules view`.
//!
//! The input reaches the page only as JSON, and the script puts it into text nodes only.

mod traffic;

use serde_json::{Value, json};

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::inspect::{Narrator, Workbench};
use crate::model::kernel::{Kernel, Operation};
use crate::model::program::Program;
use crate::prove::Subject;
use traffic::{Traffic, value_key};

/// A larger grid is cropped to the tiles in use.
const MOST_TILES_DRAWN: usize = 1024;

/// `program` names the file that the program was read from, unless it was generated.
pub fn page(input: &str, program: Option<&str>, units: Vec<Value>) -> String {
    // `<` could close the script element that holds the data.
    let data = json!({ "input": input, "program": program, "units": units })
        .to_string()
        .replace('<', "\\u003c");
    include_str!("page.html")
        .replace("/*style*/", include_str!("page.css"))
        .replace("/*script*/", include_str!("page.js"))
        .replace("/*data*/", &data)
}

/// For a kernel that gives only a part of a program.
pub fn target_not_checked(kernel: &Kernel) -> Diagnostic {
    let cause = if kernel.is_excerpt { "the input is an excerpt" } else { "the kernel has errors" };
    Diagnostic::warning(format!("`--target` is not applied: {cause}"))
        .note("a target's limits can be checked only on a whole program")
}

/// `program` is the workbench's own, or one from elsewhere.
pub fn unit(bench: &Workbench, program: &Program, findings: &[Diagnostic]) -> Value {
    let Workbench { kernel, array, .. } = *bench;
    let subject = Subject::new(kernel, array, program);
    let narrator = Narrator::new(kernel, &bench.relations, &bench.program);
    let traffic = Traffic::of(&subject);
    let instructions = subject.instructions().map(|(index, it)| {
        json!({
            "id": it.id.to_string(),
            "opcode": &*it.opcode,
            "operands": it.operands(),
            "tile": [it.tile.x, it.tile.y],
            "cycle": it.time,
            "isMove": subject.operations[index].is_none() && it.is_move(),
            "operation": subject.likely_operation(index).map(|op| op.id.to_string()),
            "reads": traffic.reads[index],
            "writes": traffic.writes[index],
        })
    });
    json!({
        "name": kernel.name,
        "array": array.describe(),
        "ii": program.ii,
        "tiles": tiles(&subject),
        "instructions": instructions.collect::<Value>(),
        "words": traffic.words,
        "holds": traffic.holds,
        "operations": kernel.operations.iter().map(|op| operation(&subject, &narrator, op)).collect::<Value>(),
        "findings": findings.iter().map(|it| finding(kernel, it)).collect::<Value>(),
    })
}

/// Each position drawn, with whether it has a tile and which neighbours it links to.
fn tiles(Subject { array, program, .. }: &Subject) -> Value {
    let positions: Vec<Tile> =
        if usize::from(array.columns) * usize::from(array.rows) <= MOST_TILES_DRAWN {
            let grid = (0..array.rows).flat_map(|y| (0..array.columns).map(move |x| Tile { x, y }));
            let outside = program
                .tiles()
                .map(|it| it[0].tile)
                .filter(|it| it.x >= array.columns || it.y >= array.rows);
            grid.chain(outside).collect()
        } else {
            program.tiles().map(|instructions| instructions[0].tile).collect()
        };
    let describe = |tile: Tile| {
        let ports = crate::base::grid::Direction::ALL.into_iter();
        let linked =
            ports.filter(|&port| tile.towards(port).is_some_and(|to| array.connects(tile, to)));
        let links: Vec<_> = linked.map(|port| port.name()).collect();
        json!({ "tile": [tile.x, tile.y], "exists": array.has_tile(tile), "links": links })
    };
    positions.into_iter().map(describe).collect()
}

fn operation(subject: &Subject, narrator: &Narrator, op: &Operation) -> Value {
    let source = &subject.kernel.source;
    let carrier =
        op.route().map(|_| op).or_else(|| narrator.moves_at(op.id).next().map(|(mov, _)| mov));
    let carried = carrier.filter(|_| op.placement().is_none()).and_then(|mov| mov.operands.first());
    json!({
        "id": op.id.to_string(),
        "title": subject.kernel.describe(op),
        "names": op.results.iter().map(|group| source.slice(group.name)).collect::<Value>(),
        "carries": carried.and_then(|it| subject.use_def.wanted(it)).map(|it| value_key(it.producer.id.0, it.result)),
        "line": source.line_number(op.span.start()),
        "mlir": source.slice(op.extent),
        "story": narrator.story(op),
    })
}

fn finding(kernel: &Kernel, finding: &Diagnostic) -> Value {
    let in_kernel = finding
        .details
        .location
        .as_ref()
        .filter(|it| std::sync::Arc::ptr_eq(&it.source, &kernel.source));
    let operation = in_kernel.and_then(|location| {
        let at = location.span.start();
        let before = kernel.operations.partition_point(|op| op.extent.start() <= at);
        kernel.operations[..before].last().filter(|op| at < op.extent.end())
    });
    let culprit = finding.details.instruction.as_ref();
    let placed_at = operation.and_then(Operation::placement).map(|it| (it.tile, it.start));
    let position = culprit.map(|it| (it.tile, it.cycle)).or(placed_at);
    json!({
        "isError": finding.is_error(),
        "limit": finding.details.limit,
        "message": finding.message,
        "text": finding.to_string(),
        "instruction": culprit.map(|it| it.id.to_string()),
        "operation": operation.map(|op| op.id.to_string()),
        "tile": position.map(|(tile, _)| [tile.x, tile.y]),
        "cycle": position.map(|(_, cycle)| cycle),
    })
}
