//! The sizes of LLVM's types, as the source's data layout gives them.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::aliases::Aliases;
use super::types::scalar_named;
use crate::base::bounds;
use crate::base::source::Source;
use crate::model::word::Scalar;
use crate::read::mlir::pieces::{inside, items, pieces};

/// Bounds the work on aliases that double a type again and again.
const MOST_MEMBERS: usize = 100_000;

/// A type, in bytes.
pub struct Shape {
    pub size: i64,
    alignment: i64,
    pub members: Members,
}

pub enum Members {
    None,
    Elements(Box<Shape>),
    /// Each with its offset.
    Fields(Vec<(i64, Shape)>),
}

impl Shape {
    /// The size of the scalar that it starts with.
    pub fn first_scalar_size(&self) -> i64 {
        match &self.members {
            Members::Elements(element) => element.first_scalar_size(),
            Members::Fields(fields) if !fields.is_empty() => fields[0].1.first_scalar_size(),
            _ => self.size,
        }
    }
}

pub struct DataLayout<'a> {
    /// The numbers of each entry of `dlti.dl_spec`, in bits.
    entries: FxHashMap<String, Vec<i64>>,
    pub aliases: Aliases<'a>,
}

impl<'a> DataLayout<'a> {
    pub fn of(source: &'a Source) -> Self {
        let spec =
            source.text.split_once("#dlti.dl_spec").and_then(|(_, rest)| pieces(rest).next());
        let entries = items(spec.and_then(|spec| inside(spec, '<')).unwrap_or_default());
        let entries = entries.into_iter().filter_map(|entry| {
            let entry = match *entry {
                ["#dlti.dl_entry", pair] => pieces(inside(pair, '<')?).collect(),
                _ => entry,
            };
            let [key, "=" | ",", "dense", numbers, ..] = *entry else { return None };
            let numbers = numbers.split(|c: char| !c.is_ascii_digit());
            Some((key.into(), numbers.filter_map(|number| number.parse().ok()).collect()))
        });
        Self { entries: entries.collect(), aliases: Aliases(source) }
    }

    /// A pointer's entry starts with its size, and any other with its alignment.
    fn bytes(&self, key: &str, position: usize) -> Option<i64> {
        let numbers = self.entries.get(key)?;
        Some(numbers.get(position).or(numbers.first())? / 8)
            .filter(|bytes| (1..=1024).contains(bytes))
    }

    pub fn scalar(&self, scalar: Scalar) -> Shape {
        let (size, alignment) = match scalar {
            Scalar::Pointer => {
                (self.bytes("!llvm.ptr", 0).unwrap_or(8), self.bytes("!llvm.ptr", 1))
            }
            _ => {
                let size = scalar.width().div_ceil(8).next_power_of_two();
                (size.into(), self.bytes(&scalar.to_string(), 0))
            }
        };
        Shape { size, alignment: alignment.unwrap_or(size), members: Members::None }
    }

    /// `None` for a type that is opaque, too large or none of LLVM's.
    pub fn shape(&self, spelt: &[&'a str]) -> Option<Shape> {
        self.shape_within(spelt, bounds::NESTING, &Cell::new(MOST_MEMBERS))
    }

    fn shape_within(&self, spelt: &[&'a str], depth: usize, budget: &Cell<usize>) -> Option<Shape> {
        budget.set(budget.get().checked_sub(1)?);
        let inner = |spelt: &[&'a str]| self.shape_within(spelt, depth.checked_sub(1)?, budget);
        let spelt = self.aliases.expand(spelt);
        let parameters = spelt.get(1).and_then(|group| inside(group, '<'));
        match spelt.first()?.trim_start_matches("!llvm.") {
            kind @ ("array" | "vector" | "vec") => {
                let (count, element) = parameters?.split_once('x')?;
                let element = inner(&pieces(element).collect::<Vec<_>>())?;
                let size = element.size.checked_mul(count.trim().parse::<u32>().ok()?.into())?;
                let whole = i64::try_from(size.cast_unsigned().next_power_of_two()).ok()?;
                let (size, alignment) =
                    if kind == "array" { (size, element.alignment) } else { (whole, whole) };
                Some(Shape { size, alignment, members: Members::Elements(element.into()) })
            }
            "struct" => {
                let parameters: Vec<&str> = pieces(parameters?).collect();
                let is_packed = parameters.contains(&"packed");
                let (mut fields, mut size, mut alignment) = (Vec::new(), 0, 1);
                for field in items(inside(parameters.last()?, '(')?) {
                    let field = inner(&field)?;
                    let own_alignment = if is_packed { 1 } else { field.alignment };
                    let offset = aligned(size, own_alignment)?;
                    (size, alignment) =
                        (offset.checked_add(field.size)?, own_alignment.max(alignment));
                    fields.push((offset, field));
                }
                let size = aligned(size, alignment)?;
                Some(Shape { size, alignment, members: Members::Fields(fields) })
            }
            "i128" | "f80" | "f128" => {
                Some(Shape { size: 16, alignment: 16, members: Members::None })
            }
            name => scalar_named(name).map(|scalar| self.scalar(scalar)),
        }
    }
}

fn aligned(offset: i64, alignment: i64) -> Option<i64> {
    Some(offset.checked_add(alignment - 1)? / alignment * alignment)
}
