//! Gives a random schedule operations that compute on data, record their values, and return.

use std::collections::HashSet;

use fastrand::Rng;

use super::print::{DATA, Spelling};
use super::schedule::Operation;

const ITERATIONS: usize = 9;
const TABLE_LENGTH: usize = 8;
const BINARY: [&str; 5] = ["add", "sub", "mul", "and", "or"];

/// The spelling of each operation, and the bindings. `None` if every operation feeds another.
pub fn spell(operations: &[Operation], rng: &mut Rng) -> Option<(Vec<Spelling>, String)> {
    let routes = operations.iter().flat_map(|own| own.operands.iter().chain(&own.back_edge));
    let read: HashSet<usize> = routes.map(|route| route.value.0).collect();
    let returning = (0..operations.len()).rfind(|index| !read.contains(index))?;
    let table: Vec<i32> = (0..TABLE_LENGTH).map(|_| rng.i32(..)).collect();
    let mut bindings = format!("arg0: {}\narg1: {table:?}\n", rng.i32(..));
    let spell = |(index, operation): (usize, &Operation)| {
        let sources = operation.operands.len() + usize::from(operation.back_edge.is_some());
        let mut body = Body { text: String::new(), count: 0, owner: index };
        let is_plain = operation.back_edge.is_none() && operation.results == 1;
        if is_plain && read.contains(&index) && rng.usize(..4) > 0 {
            return plain(sources, rng);
        }
        let value = body.compute(operation, rng);
        let results = if read.contains(&index) {
            let other = body.add("mul", &[&value], "rhs_value = 3 : i32");
            [value, other][..operation.results].to_vec()
        } else {
            let (count, record) = (2 * index + 2, 2 * index + 3);
            bindings += &format!("arg{count}: [0]\narg{record}: {{zeros: {ITERATIONS}}}\n");
            body.record(&value, count, record, index == returning);
            Vec::new()
        };
        body.finish(sources, &results)
    };
    Some((operations.iter().enumerate().map(spell).collect(), bindings))
}

fn plain(sources: usize, rng: &mut Rng) -> Spelling {
    let number = rng.i32(1..100);
    let (name, attributes) = match (sources, rng.usize(..4)) {
        (0, 0) => ("constant", ", value = \"%arg0\"".into()),
        (0, _) => ("constant", format!(", value = {number} : i32")),
        (1, 0) => ("sub", format!(", lhs_value = {number} : i32")),
        (1, choice) => (["add", "div", "rem"][choice - 1], format!(", rhs_value = {number} : i32")),
        _ => (BINARY[rng.usize(..BINARY.len())], String::new()),
    };
    Spelling { name, attributes, region: String::new(), results: 1 }
}

/// The body of a fused operation.
struct Body {
    text: String,
    count: usize,
    owner: usize,
}

impl Body {
    fn add(&mut self, name: &str, uses: &[&str], attributes: &str) -> String {
        self.count += 1;
        let result = format!("%b{}_{}", self.owner, self.count);
        let (head, result_type) = match name {
            "store" | "return_value" | "yield" => (String::new(), "()"),
            _ => (format!("{result} = "), DATA),
        };
        let (types, uses) = (vec![DATA; uses.len()].join(", "), uses.join(", "));
        self.text += &format!(
            "      {head}\"neura.{name}\"({uses}) {{{attributes}}} : ({types}) -> {result_type}\n"
        );
        result
    }

    fn compute(&mut self, operation: &Operation, rng: &mut Rng) -> String {
        match operation.operands.len() {
            0 => self.add("constant", &[], "value = \"%arg0\""),
            1 if operation.back_edge.is_some() => {
                let start = self.add("grant_once", &["%in0"], "");
                let carried = self.add("phi_start", &[&start, "%in1"], "");
                self.add("add", &[&carried], "rhs_value = 5 : i32")
            }
            1 => {
                let index =
                    self.add("and", &["%in0"], &format!("rhs_value = {} : i32", TABLE_LENGTH - 1));
                let address = self.add("gep", &[&index], "lhs_value = \"%arg1\", strides = [1]");
                self.add("load", &[&address], "")
            }
            _ => self.add(BINARY[rng.usize(..BINARY.len())], &["%in0", "%in1"], ""),
        }
    }

    /// Stores `value` for the first iterations, which it counts in an array of its own.
    fn record(&mut self, value: &str, count: usize, record: usize, returns: bool) {
        let compare = |test, bound| format!("cmpType = \"{test}\", rhs_value = {bound} : i32");
        let counter = self.add("constant", &[], &format!("value = \"%arg{count}\""));
        let done = self.add("load", &[&counter], "");
        let goes_on = self.add("icmp", &[&done], &compare("slt", ITERATIONS));
        let index = self.add("grant_predicate", &[&done, &goes_on], "");
        let address =
            self.add("gep", &[&index], &format!("lhs_value = \"%arg{record}\", strides = [1]"));
        self.add("store", &[value, &address], "");
        let next = self.add("add", &[&index], "rhs_value = 1 : i32");
        self.add("store", &[&next, &counter], "");
        if returns {
            let is_last = self.add("icmp", &[&next], &compare("eq", ITERATIONS));
            let result = self.add("grant_predicate", &[&next, &is_last], "");
            self.add("return_value", &[&result], "");
        }
    }

    fn finish(mut self, sources: usize, results: &[String]) -> Spelling {
        self.add("yield", &results.iter().map(String::as_str).collect::<Vec<_>>(), "");
        let arguments: Vec<String> =
            (0..sources).map(|number| format!("%in{number}: {DATA}")).collect();
        let region = format!("({{\n    ^bb0({}):\n{}    }}) ", arguments.join(", "), self.text);
        Spelling { name: "fused_op", attributes: String::new(), region, results: results.len() }
    }
}
