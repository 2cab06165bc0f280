//! Prints a schedule as the mapper would, in generic form.

use super::Shape;
use super::fabric::REGISTERS;
use super::schedule::{Operation, Route, Step};

pub const DATA: &str = "!neura.data<i32, i1>";

/// What a placed operation is.
pub struct Spelling {
    pub name: &'static str,
    /// Each after a comma.
    pub attributes: String,
    pub region: String,
    pub results: usize,
}

/// Enough for a proof, which does not compute.
pub fn simplest((index, operation): (usize, &Operation)) -> Spelling {
    let (name, attributes) = match operation.operands.len() {
        _ if operation.back_edge.is_some() => ("phi_start", String::new()),
        _ if operation.results > 1 => ("fused_op", String::new()),
        0 => ("constant", format!(", value = {index} : i32")),
        1 => ("add", format!(", rhs_value = {index} : i32")),
        _ => ("sub", String::new()),
    };
    Spelling { name, attributes, region: String::new(), results: operation.results }
}

pub fn mlir(shape: &Shape, operations: &[Operation], spellings: &[Spelling]) -> String {
    let mut printer = Printer { shape, operations, body: String::new(), next_id: 0 };
    for (index, operation) in operations.iter().enumerate() {
        printer.operation(index, operation, &spellings[index]);
    }
    for (index, operation) in operations.iter().enumerate() {
        if let Some(route) = &operation.back_edge {
            let uses = [printer.value(route), format!("%r{index}")];
            printer.line("", "ctrl_mov", &uses, &printer.route(route), 0);
        }
    }
    printer.line("", "yield", &[], "", 0);
    let Shape { ii, columns, rows, .. } = shape;
    format!(
        "\"builtin.module\"() ({{\n  \"func.func\"() <{{function_type = () -> (), sym_name = \"random\"}}> ({{\n{}  \
         }}) {{mapping_info = {{compiled_ii = {ii} : i32, x_tiles = {columns} : i32, y_tiles = {rows} : i32}}}} \
         : () -> ()\n}}) : () -> ()\n",
        printer.body
    )
}

struct Printer<'a> {
    shape: &'a Shape,
    operations: &'a [Operation],
    body: String,
    next_id: usize,
}

impl Printer<'_> {
    fn operation(&mut self, index: usize, operation: &Operation, spelling: &Spelling) {
        let mut uses = Vec::new();
        for (operand, route) in operation.operands.iter().enumerate() {
            uses.push(format!("%m{index}_{operand}"));
            self.line(
                &format!("{} = ", uses[operand]),
                "data_mov",
                &[self.value(route)],
                &self.route(route),
                1,
            );
        }
        if operation.back_edge.is_some() {
            uses.push(format!("%r{index}"));
            self.line(&format!("%r{index} = "), "reserve", &[], "", 1);
        }
        let &Operation { tile: (x, y), start, latency, .. } = operation;
        let Spelling { name, ref attributes, ref region, results } = *spelling;
        let steps = (start..start + latency).map(|time| {
            let step = self.step(self.tile_id((x, y)), time, "resource = \"tile\"");
            format!("{{{step}, x = {x} : i32, y = {y} : i32}}")
        });
        let steps = steps.collect::<Vec<_>>().join(", ");
        let latency =
            if latency > 1 { format!(", latency = {latency} : i32") } else { String::new() };
        let head = match results {
            0 => String::new(),
            1 => format!("%v{index} = "),
            _ => format!("%v{index}:{results} = "),
        };
        let attributes = format!("{latency}, mapping_locs = [{steps}]{attributes}");
        self.line_with_region(&head, name, &uses, region, &attributes, results);
    }

    fn line(&mut self, head: &str, name: &str, uses: &[String], attributes: &str, results: usize) {
        self.line_with_region(head, name, uses, "", attributes, results);
    }

    fn line_with_region(
        &mut self,
        head: &str,
        name: &str,
        uses: &[String],
        region: &str,
        attributes: &str,
        results: usize,
    ) {
        let types = |count| vec![DATA; count].join(", ");
        let result_types = if results == 1 { DATA.into() } else { format!("({})", types(results)) };
        self.body += &format!(
            "    {head}\"neura.{name}\"({}) {region}{{dfg_id = {} : i32{attributes}}} : ({}) -> {result_types}\n",
            uses.join(", "),
            self.next_id,
            types(uses.len())
        );
        self.next_id += 1;
    }

    fn value(&self, &Route { value: (producer, result), .. }: &Route) -> String {
        if self.operations[producer].results > 1 {
            format!("%v{producer}#{result}")
        } else {
            format!("%v{producer}")
        }
    }

    fn route(&self, route: &Route) -> String {
        let steps = route.steps.iter().zip(route.start..).map(|(step, time)| match *step {
            Step::Link { id, .. } => self.step(id, time, "resource = \"link\""),
            Step::Register { tile, number } => {
                let resource =
                    format!("per_tile_register_id = {number} : i32, resource = \"register\"");
                self.step(self.tile_id(tile) * REGISTERS + number, time, &resource)
            }
        });
        format!(", mapping_locs = [{{{}}}]", steps.collect::<Vec<_>>().join("}, {"))
    }

    fn tile_id(&self, (x, y): (i32, i32)) -> usize {
        (y * self.shape.columns + x) as usize
    }

    fn step(&self, id: usize, time: i64, resource: &str) -> String {
        let (slot, rounds) = (time % self.shape.ii, time / self.shape.ii);
        format!(
            "id = {id} : i32, index_per_ii = {slot} : i32, invalid_iterations = {rounds} : i32, \
             {resource}, time_step = {time} : i32"
        )
    }
}
