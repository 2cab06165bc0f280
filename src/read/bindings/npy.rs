//! Reads the numbers of a NumPy `.npy` file.

use std::io;

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::file::{Data, Place};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::shortened;
use crate::model::bindings::Number;

const HELP: &str = "write it with `numpy.save`, from an array of integers, floats or booleans";

/// The elements come row by row, whatever their order in the file.
pub fn read(name: &str, bytes: &[u8], place: &Place) -> Result<Data, Diagnostic> {
    let error = |cause: &str| place.error(format!("cannot read {name}: {cause}")).help(HELP);
    let io_error = |cause: io::Error| match cause.kind() {
        io::ErrorKind::UnexpectedEof => error("it ends early"),
        _ => error(&shortened(&cause.to_string())),
    };
    if is_nested(bytes) {
        return Err(error("its elements are records"));
    }
    let file = NpyFile::new(bytes).map_err(io_error)?;
    let shape: Vec<_> = file.shape().iter().map(|&n| n.try_into().unwrap_or(usize::MAX)).collect();
    place.require_room(shape.iter().fold(1, |words: usize, &side| words.saturating_mul(side)))?;
    let (order, DType::Plain(element)) = (file.order(), file.dtype()) else {
        return Err(error("its elements are records"));
    };
    let numbers = match (element.type_char(), element.size_field()) {
        (TypeChar::Bool, 1) => integers::<bool>(file),
        (TypeChar::Int, 1) => integers::<i8>(file),
        (TypeChar::Int, 2) => integers::<i16>(file),
        (TypeChar::Int, 4) => integers::<i32>(file),
        (TypeChar::Int, 8) => integers::<i64>(file),
        (TypeChar::Uint, 1) => integers::<u8>(file),
        (TypeChar::Uint, 2) => integers::<u16>(file),
        (TypeChar::Uint, 4) => integers::<u32>(file),
        (TypeChar::Uint, 8) => integers::<u64>(file),
        (TypeChar::Float, 2) => floats::<half::f16>(file),
        (TypeChar::Float, 4) => floats::<f32>(file),
        (TypeChar::Float, 8) => floats::<f64>(file),
        _ => return Err(error(&format!("no word holds its type `{element}`"))),
    };
    let numbers = numbers.map_err(io_error)?;
    let at = |element| if order == Order::C { element } else { by_columns(element, &shape) };
    let numbers = (0..numbers.len()).map(|element| (numbers[at(element)], place.span)).collect();
    Ok(Data { numbers, shape, ..Data::default() })
}

/// A plain header has two brackets, and npyz takes exponential time on deeply nested ones.
fn is_nested(bytes: &[u8]) -> bool {
    let Some(rest) = bytes.strip_prefix(b"\x93NUMPY") else { return false };
    let header = rest.iter().skip(4).take_while(|&&byte| byte != b'\n');
    header.filter(|byte| b"([{".contains(byte)).count() > 2
}

fn integers<T: Deserialize + Into<i128>>(file: NpyFile<&[u8]>) -> io::Result<Vec<Number>> {
    Ok(file.into_vec::<T>()?.into_iter().map(|value| Number::Integer(value.into())).collect())
}

fn floats<T: Deserialize + Into<f64>>(file: NpyFile<&[u8]>) -> io::Result<Vec<Number>> {
    Ok(file.into_vec::<T>()?.into_iter().map(|value| Number::Float(value.into())).collect())
}

/// Where Fortran's order has the `element` of C's.
fn by_columns(mut element: usize, shape: &[usize]) -> usize {
    shape.iter().rev().fold(0, |position, &side| {
        let index = element % side;
        element /= side;
        position * side + index
    })
}
