//! The inputs of a `neura.kernel`: their names in its body, and which of them can be addressed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pieces::{inside, items, pieces};
use super::statement::Statement;
use super::{affine, alias};
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;

/// A `neura.kernel`, as far as it stands outside its body.
pub struct Header<'a> {
    pub kernel: &'a Statement,
    /// Those of its first block.
    pub arguments: &'a [Span],
    /// What follows its region.
    pub tail: Span,
}

pub struct Inputs<'a> {
    numbers: FxHashMap<&'a str, usize>,
    /// Each one's sizes, or words that complete "the input …" with why it has no addresses.
    pub shapes: Vec<Result<Box<[i64]>, String>>,
}

impl<'a> Inputs<'a> {
    pub fn of(source: &'a Arc<Source>, header: &Header) -> Self {
        let types = listed_types(source, header).unwrap_or_default();
        let names = header.arguments.iter().map(|&name| source.slice(name));
        Self {
            numbers: names.zip(0..types.len()).collect(),
            shapes: types.iter().map(|spelt| shape(source, spelt)).collect(),
        }
    }

    /// Which input the body calls `name`.
    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }
}

/// The name that the body has for each operand of the kernel: its inputs, then its first values.
pub fn operand_names(
    source: &Arc<Source>,
    header: &Header,
) -> impl Iterator<Item = String> + use<> {
    let inputs = listed_types(source, header).map_or(0, |types| types.len());
    let initial = (0..).map(|number| format!("iter_arg_init{number}"));
    (0..inputs).map(|number| format!("arg{number}")).chain(initial)
}

fn listed_types<'a>(
    source: &'a Arc<Source>,
    Header { kernel, tail, .. }: &Header,
) -> Option<Vec<Vec<&'a str>>> {
    if kernel.is_generic(source) {
        let count = kernel.segment_size(source, 0)? as usize;
        return Some(operand_types(source.slice(*tail)).into_iter().take(count).collect());
    }
    let mut clauses = pieces(&source.text[kernel.name.end()..kernel.extent.end()]);
    clauses.next().filter(|&keyword| keyword == "inputs")?;
    let list: Vec<&str> = pieces(inside(clauses.next()?, '(')?).collect();
    let types = &list[list.iter().position(|&piece| piece == ":")? + 1..];
    Some(types.split(|&piece| piece == ",").map(Vec::from).collect())
}

/// The pieces of each operand's type, from the end of a generic form.
pub fn operand_types(tail: &str) -> Vec<Vec<&str>> {
    let signature = pieces(tail).skip_while(|&piece| piece != ":").nth(1);
    items(signature.and_then(|list| inside(list, '(')).unwrap_or_default())
}

/// What stands between the angle brackets of a memref, which one `!neura.data` may wrap.
pub fn memref_parameters<'a>(source: &'a Source, spelt: &[&'a str]) -> Option<&'a str> {
    let mut spelt = expanded(source, spelt);
    if let ["!neura.data", payload, ..] = *spelt {
        spelt = expanded(source, items(inside(payload, '<')?).first()?);
    }
    match *spelt {
        ["memref", parameters, ..] => inside(parameters, '<'),
        _ => None,
    }
}

fn expanded<'a>(source: &'a Source, spelt: &[&'a str]) -> Vec<&'a str> {
    match *spelt {
        [name] => pieces(alias::expand(source, name)).collect(),
        _ => spelt.to_vec(),
    }
}

fn shape(source: &Source, spelt: &[&str]) -> Result<Box<[i64]>, String> {
    let not_memref = || format!("is `{}`, not a memref", shortened(&spelt.concat()));
    let parameters = items(memref_parameters(source, spelt).ok_or_else(not_memref)?);
    let (dimensions, layouts) = parameters.split_first().ok_or_else(not_memref)?;
    let dimensions = dimensions.concat();
    let (mut sizes, mut element) = (Vec::new(), dimensions.as_str());
    while let Some((size, rest)) = element.split_once('x')
        && size.starts_with(|first: char| first.is_ascii_digit() || "?*".contains(first))
    {
        sizes.push(size.parse::<i64>().map_err(|_| "has a size that is not fixed")?);
        element = rest;
    }
    let element = alias::expand(source, element);
    if sizes.contains(&0) {
        Err("has no elements".into())
    } else if sizes.iter().try_fold(1_i64, |count, &size| count.checked_mul(size)).is_none() {
        Err("has more elements than 64 bits can count".into())
    } else if layouts.iter().any(|layout| is_rearranging(&expanded(source, layout))) {
        Err("has a layout other than the identity".into())
    } else if !matches!(element, "i32" | "si32" | "ui32") {
        Err(format!("has elements of `{}`, not 32-bit integers", shortened(element)))
    } else {
        Ok(sizes.into())
    }
}

/// Any other parameter of a memref is its memory space.
fn is_rearranging(parameter: &[&str]) -> bool {
    match parameter.first() {
        Some(&"affine_map") => {
            !affine::read(&parameter.concat()).is_ok_and(|map| map.is_identity())
        }
        Some(&"strided") => true,
        // An alias without a value may stand for anything.
        Some(name) => parameter.len() == 1 && name.starts_with('#') && !name.contains('.'),
        None => false,
    }
}

/// The help for an input that has no shape.
pub const ADDRESSABLE: &str = "pass a memref of `i32`, with fixed sizes and no layout";
