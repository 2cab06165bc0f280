//! A run's results and firings, as text and as JSON.

use serde_json::{Value, json};

use super::Outcome;
use super::findings::describe_values;
use super::values::{Typed, as_bound};
use super::watcher::Firing;
use crate::base::wording::{counted, joined};
use crate::model::bindings::{BoundArray, Number};

impl Outcome<'_> {
    /// The returned value, the arrays that changed, and the cycles.
    pub fn text(&self) -> String {
        let returned = self.returned.map(|value| format!("returned {value}\n"));
        let changed = self.results().filter_map(|(array, elements)| {
            let elements: Vec<Typed> = elements.collect();
            let is_unchanged =
                |(element, own): (usize, &Typed)| own.agrees_with(as_bound(array, element));
            let has_changed = !elements.iter().enumerate().all(is_unchanged);
            has_changed.then(|| format!("{}: [{}]\n", array.name, joined(elements, ", ")))
        });
        let cycles = counted(self.cycles as usize, "cycle");
        let ending = if self.has_returned { cycles } else { format!("stopped after {cycles}") };
        returned.into_iter().chain(changed).chain([ending + "\n"]).collect()
    }

    /// The arrays that the kernel's caller can see.
    pub fn results(&self) -> impl Iterator<Item = (&BoundArray, impl Iterator<Item = Typed>)> {
        self.contents.arrays().filter(|(array, _)| self.contents.bindings.is_result(array))
    }

    pub fn returned_as_json(&self) -> Value {
        self.returned.map_or(Value::Null, as_json)
    }

    /// Every bound array, by name.
    pub fn arrays_as_json(&self) -> Value {
        self.results()
            .map(|(array, elements)| (&*array.name, elements.map(as_json).collect::<Value>()))
            .collect()
    }
}

/// JSON has no number for a NaN or an infinity, so those are strings.
fn as_json(value: Typed) -> Value {
    match value.number() {
        Number::Integer(integer) => json!(integer as i64),
        Number::Float(float) if float.is_finite() => json!(float),
        Number::Float(float) => json!(float.to_string().to_lowercase()),
    }
}

impl Firing<'_> {
    pub const HEADER: &'static str = "cycle  tile   iteration  instruction           values\n";

    /// One line under [`Self::HEADER`].
    pub fn line(&self) -> String {
        let (instruction, cycle, iteration) =
            (self.step.instruction, self.cycle, self.actor.iteration);
        let (tile, name) =
            (instruction.tile.to_string(), format!("{} {}", instruction.opcode, instruction.id));
        format!("{cycle:<5}  {tile:<5}  {iteration:<9}  {name:<20}  {}\n", describe_values(self))
    }
}
