//! Writes the arrays that a run leaves as NumPy `.npy` files.

use std::io;

use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use crate::model::bindings::{BoundArray, Number};
use crate::model::literal::Precision;
use crate::model::word::Scalar;

/// The file has the array's shape, and its type or the next wider one. Integers are signed.
pub fn render(array: &BoundArray, numbers: impl Iterator<Item = Number>) -> Vec<u8> {
    let is_uniform = array.scalars.iter().all(|&scalar| scalar == array.scalar(0));
    let scalar = match () {
        () if is_uniform => array.scalar(0),
        () if array.scalars.iter().any(|scalar| scalar.is_float()) => Scalar::F64,
        () => Scalar::I64,
    };
    let (shape, bits) = (&array.shape, numbers.map(|number| number.bits(scalar)));
    let signed = |bits| scalar.signed(bits);
    let float = |bits| scalar.to_f64(bits);
    let written = match scalar {
        Scalar::Int(1) => file(shape, bits.map(|bits| bits != 0)),
        Scalar::Int(..=8) => file(shape, bits.map(|bits| signed(bits) as i8)),
        Scalar::Int(..=16) => file(shape, bits.map(|bits| signed(bits) as i16)),
        Scalar::Int(..=32) => file(shape, bits.map(|bits| signed(bits) as i32)),
        Scalar::Int(_) | Scalar::Pointer => file(shape, bits.map(signed)),
        Scalar::Float(Precision::Half) => file(shape, bits.map(float).map(half::f16::from_f64)),
        Scalar::Float(Precision::Double) => file(shape, bits.map(float)),
        Scalar::Float(_) => file(shape, bits.map(|bits| float(bits) as f32)),
    };
    written.expect("an array has as many elements as its shape says")
}

fn file<T: AutoSerialize>(shape: &[usize], values: impl Iterator<Item = T>) -> io::Result<Vec<u8>> {
    let (shape, mut bytes) = (Vec::from_iter(shape.iter().map(|&side| side as u64)), Vec::new());
    let mut writer =
        WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    Ok(bytes)
}
