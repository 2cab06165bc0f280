//! The initial values of the globals that a kernel names, from the mapped file.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::types::scalar_named;
use crate::base::bounds;
use crate::base::source::{Source, Span};
use crate::model::bindings::{BoundArray, Number, Origin, OwnArray};
use crate::model::word::Scalar;
use crate::read::mlir::attribute::unquoted;
use crate::read::mlir::constant;
use crate::read::mlir::pieces::{attribute, inside, pieces};

/// A global that is only declared, or whose value is no plain array of numbers, is left out.
pub fn read(source: &Source, names: &FxHashSet<&str>) -> Vec<OwnArray> {
    if !names.iter().any(|name| name.starts_with('@')) {
        return Vec::new();
    }
    let is_global = |line: &&str| {
        let first = pieces(line).next().map(unquoted);
        matches!(first, Some("llvm.mlir.global" | "memref.global"))
    };
    source.lines().filter(is_global).filter_map(|line| global(source, line, names)).collect()
}

fn global(source: &Source, line: &str, names: &FxHashSet<&str>) -> Option<OwnArray> {
    let own: Vec<&str> = pieces(line).collect();
    let (name, value, is_constant) = match own.iter().position(|piece| piece.starts_with('@')) {
        Some(at) => {
            let is_quoted = own[at] == "@";
            let name = if is_quoted { unquoted(own.get(at + 1)?) } else { &own[at][1..] };
            let value = match &own[at + 1 + usize::from(is_quoted)..] {
                // `memref.global` states the type first.
                [":", kind, shape, "=", dense, numbers, ..] => {
                    vec![*dense, numbers, ":", kind, shape]
                }
                rest => pieces(inside(rest.first()?, '(')?).collect(),
            };
            (name, value, own[..at].contains(&"constant"))
        }
        None => {
            let value = attribute(&own, "value").or_else(|| attribute(&own, "initial_value"))?;
            let is_constant = line.contains("{constant,") || line.contains(" constant,");
            (unquoted(attribute(&own, "sym_name")?.first()?), value, is_constant)
        }
    };
    let name = Some(format!("@{name}")).filter(|name| names.contains(name.as_str()))?;
    let (scalar, length, mut numbers) = contents(source, &value)?;
    match *numbers {
        [only] if only.bits(scalar) == 0 => numbers.clear(),
        [only] => numbers = vec![only; length],
        _ if numbers.len() != length => return None,
        _ => {}
    }
    let span = Span::default();
    let numbers = Arc::new(numbers.into_iter().map(|number| (number, span)).collect());
    let array = BoundArray {
        name,
        length,
        shape: vec![length],
        numbers,
        scalars: [scalar].into(),
        ..BoundArray::default()
    };
    Some(OwnArray { array, origin: if is_constant { Origin::Constant } else { Origin::Global } })
}

/// The type of the elements, their count, and each of them or one for all.
fn contents(source: &Source, value: &[&str]) -> Option<(Scalar, usize, Vec<Number>)> {
    let number =
        |text: &str, element| Number::of(&constant::element(source, text.trim(), element)?);
    match *value {
        [text] if text.starts_with('"') => {
            let bytes = string_bytes(unquoted(text))?;
            Some((Scalar::Int(8), bytes.len(), decoded(&bytes, Scalar::Int(8))))
        }
        ["dense", listed, ":", _, shape] => {
            let mut sizes: Vec<&str> = inside(shape, '<')?.split('x').collect();
            let element = if sizes.ends_with(&["inde", ""]) {
                sizes.truncate(sizes.len() - 2);
                "index"
            } else {
                sizes.pop()?
            };
            let times = |length: usize, size: &&str| length.checked_mul(size.parse().ok()?);
            let length = sizes.iter().try_fold(1, times).filter(|&it| it <= bounds::ARRAY_WORDS)?;
            let (scalar, listed) = (scalar_named(element)?, inside(listed, '<')?);
            let numbers =
                match unquoted(listed).strip_prefix("0x").filter(|_| listed.starts_with('"')) {
                    Some(digits) => decoded(&hexadecimal(digits)?, scalar),
                    None => {
                        let texts =
                            listed.split(',').map(|text| text.trim_matches([' ', '[', ']']));
                        texts.map(|text| number(text, element)).collect::<Option<_>>()?
                    }
                };
            Some((scalar, length, numbers))
        }
        [ref digits @ .., ":", element] => {
            Some((scalar_named(element)?, 1, vec![number(&digits.concat(), element)?]))
        }
        _ => None,
    }
}

/// MLIR prints a long list as its bytes, with the least significant of each element first.
fn decoded(bytes: &[u8], scalar: Scalar) -> Vec<Number> {
    let number = |element: &[u8]| {
        let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match scalar {
            Scalar::Float(_) => Number::Float(scalar.to_f64(bits)),
            _ => Number::Integer(scalar.signed(bits).into()),
        }
    };
    bytes.chunks(scalar.width().div_ceil(8) as usize).map(number).collect()
}

fn hexadecimal(digits: &str) -> Option<Vec<u8>> {
    (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok())
        .collect()
}

/// MLIR doubles a backslash, and prints any byte that is no plain character as `\XX`.
fn string_bytes(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let length = if escaped.starts_with('\\') { 1 } else { 2 };
        bytes.extend(if length == 1 { vec![b'\\'] } else { hexadecimal(escaped.get(..2)?)? });
        text = &escaped[length..];
    }
    bytes.extend(text.bytes());
    Some(bytes)
}
