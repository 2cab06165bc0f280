//! The types that a mapped kernel states.

use super::aliases::Aliases;
use crate::base::wording::shortened;
use crate::model::kernel::Kernel;
use crate::model::literal::Precision;
use crate::model::word::Scalar;
use crate::read::mlir::pieces::{inside, items, pieces};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Missing,
    Scalar(Scalar),
    /// A memref, with the words that each index steps over, as far as they are known.
    Memref(Vec<Option<i64>>),
    /// A type that does not fit a word, as it is written.
    Other(String),
}

impl Type {
    /// Reads the type at the start of `spelt`, looking through `!neura.data`.
    pub fn read<'a>(spelt: &[&'a str], aliases: &Aliases<'a>) -> Self {
        let mut spelt = aliases.expand(spelt);
        if let ["!neura.data", payload, ..] = *spelt {
            let payload: Vec<_> = pieces(inside(payload, '<').unwrap_or_default()).collect();
            spelt = aliases.expand(&payload);
        }
        let other = || {
            let parameters = spelt.get(1).filter(|piece| piece.starts_with('<'));
            Self::Other(shortened(&[spelt[0], parameters.unwrap_or(&"")].concat()))
        };
        match *spelt {
            [] => Self::Missing,
            ["memref", shape, ..] => memref_strides(shape).map_or_else(other, Self::Memref),
            [name, ..] => scalar_named(name).map_or_else(other, Self::Scalar),
        }
    }

    /// The types of an operation's results, from its pieces.
    pub fn of_results<'a>(operation: &[&'a str], aliases: &Aliases<'a>) -> Vec<Self> {
        let after = |mark| operation.iter().rposition(|&piece| piece == mark).map(|at| at + 1);
        let stated = &operation[after("->").or_else(|| after(":")).unwrap_or(operation.len())..];
        match stated.first().and_then(|first| inside(first, '(')) {
            Some(list) => items(list).iter().map(|item| Self::read(item, aliases)).collect(),
            None => vec![Self::read(stated, aliases)],
        }
    }

    /// The type after the colon of `%arg0: i32` or `7 : i64`.
    pub fn after_colon<'a>(spelt: &[&'a str], aliases: &Aliases<'a>) -> Self {
        let colon = spelt.iter().position(|&piece| piece == ":");
        colon.map_or(Self::Missing, |at| Self::read(&spelt[at + 1..], aliases))
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            Self::Memref(_) => Some(Scalar::Pointer),
            Self::Missing | Self::Other(_) => None,
        }
    }
}

pub fn scalar_named(name: &str) -> Option<Scalar> {
    Some(match name {
        "!llvm.ptr" | "ptr" => Scalar::Pointer,
        "index" => Scalar::I64,
        "f16" => Scalar::Float(Precision::Half),
        "bf16" => Scalar::Float(Precision::Brain),
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => {
            let width = name.trim_start_matches(['s', 'u']).strip_prefix('i')?.parse().ok();
            Scalar::Int(width.filter(|width| (1..=64).contains(width))?)
        }
    })
}

/// `None` for a layout other than row-major, whose strides are unknown.
fn memref_strides(group: &str) -> Option<Vec<Option<i64>>> {
    let parameters = items(inside(group, '<')?);
    let is_layout = |parameter: &Vec<&str>| match **parameter {
        ["affine_map", map] => {
            let sides = inside(map, '<').and_then(|map| map.split_once("->"));
            sides.is_none_or(|(from, to)| from.trim() != to.trim())
        }
        _ => parameter[0] == "strided" || parameter[0].starts_with("#map"),
    };
    if parameters.iter().skip(1).any(is_layout) {
        return None;
    }
    let shape = parameters.first()?.concat();
    let sizes = shape.split('x').take_while(|size| *size == "?" || size.parse::<i64>().is_ok());
    let sizes: Vec<Option<i64>> = sizes.map(|size| size.parse().ok()).collect();
    let inner_sizes = sizes.iter().rev().scan(Some(1_i64), |stride, &size| {
        let outer = stride.zip(size).and_then(|(stride, size)| stride.checked_mul(size));
        Some(std::mem::replace(stride, outer))
    });
    let mut strides: Vec<_> = inner_sizes.collect();
    strides.reverse();
    Some(strides)
}

/// The types of `arg0`, `arg1` and so on: the arguments of the unit's block, or of its function.
pub fn arguments<'a>(kernel: &'a Kernel, aliases: &Aliases<'a>) -> Vec<Type> {
    let first = kernel.operations.first().map_or(0, |op| op.extent.start());
    let before = &kernel.source.text[..first];
    let is_header = |line: &&str| {
        let first = line.trim_start();
        first.starts_with('^') || !first.starts_with("//") && first.contains("func ")
    };
    let header = before.rsplit(['\n', '\r']).find(is_header).unwrap_or_default();
    let header = &before[before.rfind(header).unwrap_or(first)..];
    let start = ["func ", "^"].iter().find_map(|mark| header.lines().next()?.find(mark));
    let list = pieces(&header[start.unwrap_or(0)..]).find_map(|piece| inside(piece, '('));
    let arguments = items(list.unwrap_or_default());
    arguments.iter().map(|argument| Type::after_colon(argument, aliases)).collect()
}
