//! An instruction YAML as a flat list that tests can change, read without the product's reader.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value, json};

pub type Tile = (i64, i64);

const FIELDS: [&str; 5] =
    ["pattern_id", "pattern_name", "counter_id", "counter_type", "iteration_type"];

#[derive(Clone)]
pub struct Program {
    columns: i64,
    rows: i64,
    pub ii: i64,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, PartialEq)]
pub struct Instruction {
    pub id: i64,
    pub opcode: String,
    pub tile: Tile,
    pub time: i64,
    pub latency: i64,
    /// Those that describe the operation, such as `pattern_id`.
    pub fields: Map<String, Value>,
    pub sources: Vec<String>,
    /// Each with the result that it takes.
    pub destinations: Vec<(String, i64)>,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Program {
    pub fn parse(yaml: &str) -> Self {
        let config = &serde_yaml::from_str::<Value>(yaml).unwrap()["array_config"];
        let number = |value: &Value| value.as_i64().unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut instructions = Vec::new();
        for core in list(&config["cores"]) {
            let slots = list(&core["entries"][0]["instructions"]);
            instructions.extend(slots.flat_map(|slot| list(&slot["operations"])).map(|it| {
                Instruction {
                    id: number(&it["id"]),
                    opcode: text(&it["opcode"]),
                    tile: (number(&core["column"]), number(&core["row"])),
                    time: number(&it["time_step"]),
                    latency: it["latency"].as_i64().unwrap_or(1),
                    fields: (FIELDS.iter())
                        .filter_map(|&key| Some((key.into(), it.get(key)?.clone())))
                        .collect(),
                    sources: list(&it["src_operands"]).map(|it| text(&it["operand"])).collect(),
                    destinations: list(&it["dst_operands"])
                        .map(|it| (text(&it["operand"]), it["result"].as_i64().unwrap_or(0)))
                        .collect(),
                }
            }));
        }
        let [columns, rows, ii] =
            ["columns", "rows", "compiled_ii"].map(|key| number(&config[key]));
        Self { columns, rows, ii, instructions }
    }

    /// In flow style, with slots and `invalid_iterations` that agree with the cycles.
    pub fn to_yaml(&self) -> String {
        let mut tiles: BTreeMap<Tile, BTreeMap<i64, Vec<Value>>> = BTreeMap::new();
        for it in &self.instructions {
            let slot = tiles.entry(it.tile).or_default().entry(it.time % self.ii).or_default();
            slot.push(it.to_value(self.ii));
        }
        let cores = tiles.into_iter().map(|((x, y), slots)| {
            let slots = slots
                .into_iter()
                .map(|(slot, all)| json!({ "index_per_ii": slot, "operations": all }));
            let entry = json!({ "instructions": slots.collect::<Value>() });
            json!({ "column": x, "row": y, "core_id": y * self.columns + x, "entries": [entry] })
        });
        let Self { columns, rows, ii, .. } = self;
        let cores: Value = cores.collect();
        format!(
            "array_config: {{columns: {columns}, rows: {rows}, compiled_ii: {ii}, cores: {cores}}}"
        )
    }
}

impl Instruction {
    pub fn is_move(&self) -> bool {
        self.opcode.ends_with("_MOV")
    }

    fn to_value(&self, ii: i64) -> Value {
        let operand =
            |name: &String, result| json!({ "operand": name, "color": "RED", "result": result });
        let mut value = json!({
            "opcode": self.opcode,
            "id": self.id,
            "time_step": self.time,
            "invalid_iterations": self.time / ii,
            "latency": self.latency,
            "src_operands": self.sources.iter().map(|name| operand(name, 0)).collect::<Value>(),
            "dst_operands": self.destinations.iter().map(|it| operand(&it.0, it.1)).collect::<Value>(),
        });
        value.as_object_mut().unwrap().extend(self.fields.clone());
        value
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, opcode, tile: (x, y), time, .. } = self;
        write!(f, "{id} ({x},{y})@{time} {opcode} {}", self.sources.join(", "))?;
        for (index, (place, result)) in self.destinations.iter().enumerate() {
            let result = if *result > 0 { format!("#{result}") } else { String::new() };
            write!(f, "{}{place}{result}", if index == 0 { " -> " } else { ", " })?;
        }
        Ok(())
    }
}
