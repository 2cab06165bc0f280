//! Reads an attribute value as a [`Literal`].

use std::sync::Arc;

use pest::Parser;
use pest::iterators::Pair;

use super::alias;
use super::attribute::unescape;
use super::grammar::{Grammar, Rule};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::literal::{Float, Integer, Literal, Precision};

/// The layout of a float type's bits, and the precision at which we print it.
#[derive(Clone, Copy)]
struct FloatType {
    precision: Precision,
    exponent_bits: u32,
    fraction_bits: u32,
    /// `f80` stores the leading bit that the others imply.
    stored_leading_bits: u32,
}

/// A number that its type cannot hold is read all the same, and adds to `warnings`.
pub fn read(
    source: &Arc<Source>,
    span: Span,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Literal, Diagnostic> {
    let text = source.slice(alias::resolve(source, span)?);
    let mut misfit = None;
    let literal = parse(source, text, &mut misfit);
    warnings.extend(misfit.map(|message| {
        Diagnostic::warning(message).at(source, span).help("correct the number, or widen its type")
    }));
    literal.ok_or_else(|| {
        let help = if text.starts_with('@') {
            "rename the symbol, using only the characters `A-Za-z0-9_.$-`"
        } else if text.starts_with("dense") {
            "a vector must be a flat list of numbers; print it with \
             `--mlir-print-elementsattrs-with-hex-if-larger=-1`"
        } else {
            "a literal is an integer, a float, a boolean, \"%argN\", a symbol or a `dense` list"
        };
        let kind = if text.starts_with('@') { "symbol" } else { "literal" };
        Diagnostic::error(format!("the output cannot express the {kind} `{}`", shortened(text)))
            .at(source, span)
            .help(help)
    })
}

/// `misfit` describes the first number that its type cannot hold.
fn parse(source: &Source, text: &str, misfit: &mut Option<String>) -> Option<Literal> {
    let mut pairs = Grammar::parse(Rule::whole_literal, text).ok()?;
    let value = pairs.next()?;
    let stated_type = pairs.find(|pair| pair.as_rule() == Rule::literal_type);
    let stated_type = stated_type.map_or("", |pair| alias::expand(source, pair.as_str()));
    let element_type = alias::expand(source, element_type(stated_type));
    let mut scalar = |value: &Pair<'_, Rule>| {
        let (text, literal) = (value.as_str(), scalar(value, element_type)?);
        if misfit.is_none() && !fits(text, &literal, element_type) {
            let (text, operand) = (shortened(text), shortened(&literal.to_string()));
            let of_type = if element_type.is_empty() { "f64" } else { element_type };
            *misfit = Some(format!("{text} does not fit `{of_type}`, and is written as {operand}"));
        }
        Some(literal)
    };
    match value.as_rule() {
        Rule::dense => {
            let elements = value.into_inner().filter(|pair| pair.as_rule() != Rule::comment);
            let elements = elements.map(|element| scalar(&element));
            elements.collect::<Option<_>>().map(Literal::Vector)
        }
        Rule::symbol => {
            let name = value.as_str()[1..].trim_matches('"');
            Literal::name(&format!("@{}", unescape(name)))
        }
        Rule::string => {
            let name = value.as_str().trim_matches('"').strip_prefix('%')?;
            let argument = name.strip_prefix("input").map(|number| format!("arg{number}"));
            Literal::name(argument.as_deref().unwrap_or(name))
        }
        _ => scalar(&value),
    }
}

/// One number of the type `element_type`.
pub fn element(source: &Source, text: &str, element_type: &str) -> Option<Literal> {
    parse(source, &format!("{text} : {element_type}"), &mut None)
}

/// `f32` of `vector<4xf32>`.
fn element_type(stated: &str) -> &str {
    let Some((_, shaped)) = stated.split_once('<') else { return stated };
    let is_shape = |c: char| c.is_ascii_digit() || c.is_whitespace() || "x?[]".contains(c);
    shaped.trim_start_matches(is_shape).split([',', '>']).next().unwrap_or_default().trim()
}

fn scalar(value: &Pair<'_, Rule>, element_type: &str) -> Option<Literal> {
    let text = value.as_str();
    if value.as_rule() == Rule::boolean {
        return Some(i64::from(text == "true").into());
    }
    let width = element_type.trim_start_matches(['s', 'u']).strip_prefix('i');
    let is_integer_type =
        element_type == "index" || width.is_some_and(|w| w.parse::<u32>().is_ok());
    match Integer::parse(text) {
        // MLIR accepts `-1 : i1` for `true`.
        Some(_) if element_type == "i1" && text == "-1" => Some(1.into()),
        Some(integer) if is_integer_type || element_type.is_empty() => {
            Some(Literal::Integer(integer.in_decimal()))
        }
        _ => {
            let float_type = FloatType::named(element_type)?;
            let value = match text.strip_prefix("0x") {
                Some(bits) => float_type.decode(u128::from_str_radix(bits, 16).ok()?)?,
                None => text.parse().ok()?,
            };
            Some(Literal::Float(Float::new(value, float_type.precision)))
        }
    }
}

fn fits(text: &str, literal: &Literal, element_type: &str) -> bool {
    match literal {
        Literal::Float(float) => float_fits(text, float.value(), element_type),
        _ => matches!(text, "true" | "false") || integer_fits(text, element_type),
    }
}

/// A float fits its type if it rounds, unless it overflows to infinity or underflows to zero.
fn float_fits(text: &str, rounded: f64, element_type: &str) -> bool {
    if rounded.is_nan() || rounded.is_finite() && rounded != 0.0 {
        return true;
    }
    match (text.strip_prefix("0x"), FloatType::named(element_type)) {
        (Some(bits), Some(float_type)) => {
            u128::from_str_radix(bits, 16).is_ok_and(|bits| float_type.is_zero_or_infinite(bits))
        }
        _ => !text.split(['e', 'E']).next().unwrap_or(text).contains(|c| matches!(c, '1'..='9')),
    }
}

/// As in MLIR, `i8` holds -128 to 255, `si8` -128 to 127, and `ui8` 0 to 255.
fn integer_fits(text: &str, element_type: &str) -> bool {
    let element_type = if element_type == "index" { "i64" } else { element_type };
    let Some((sign, Ok(width))) =
        element_type.split_once('i').map(|(sign, width)| (sign, width.parse::<usize>()))
    else {
        return true;
    };
    let digits = text.trim_start_matches('-');
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    let is_negative = digits.len() < text.len();
    let needed = match magnitude {
        Ok(0) => return true,
        Ok(magnitude) => 128 - (magnitude - u128::from(is_negative)).leading_zeros() as usize,
        // Beyond 128 bits, use the fewest bits that so many digits can need.
        Err(_) if digits.starts_with("0x") => 4 * digits[2..].trim_start_matches('0').len() - 3,
        Err(_) => ((digits.trim_start_matches('0').len() - 1) * 332 / 100).max(128) + 1,
    };
    !(is_negative && sign == "u") && needed + usize::from(is_negative || sign == "s") <= width
}

impl FloatType {
    fn named(name: &str) -> Option<Self> {
        let (precision, exponent_bits, fraction_bits, stored_leading_bits) = match name {
            "f16" => (Precision::Half, 5, 10, 0),
            "bf16" => (Precision::Brain, 8, 7, 0),
            "f32" => (Precision::Single, 8, 23, 0),
            "f64" | "" => (Precision::Double, 11, 52, 0),
            "f80" => (Precision::Double, 15, 63, 1),
            "f128" => (Precision::Double, 15, 112, 0),
            _ => return None,
        };
        Some(Self { precision, exponent_bits, fraction_bits, stored_leading_bits })
    }

    fn is_zero_or_infinite(self, bits: u128) -> bool {
        let largest_exponent = (1 << self.exponent_bits) - 1;
        let exponent = bits >> (self.fraction_bits + self.stored_leading_bits) & largest_exponent;
        bits & ((1 << self.fraction_bits) - 1) == 0 && [0, largest_exponent].contains(&exponent)
    }

    /// `None` if the bits are wider than the type.
    fn decode(self, bits: u128) -> Option<f64> {
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let above = bits >> (self.fraction_bits + self.stored_leading_bits);
        let largest_exponent = (1 << self.exponent_bits) - 1;
        let exponent = above as i32 & largest_exponent;
        let scaled = |significand: u128, exponent: i32| {
            let power = exponent - largest_exponent / 2 - self.fraction_bits as i32;
            // In two steps, because the power alone may be below the range of an f64.
            significand as f64 * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2)
        };
        let magnitude = match exponent {
            0 => scaled(fraction, 1),
            _ if exponent < largest_exponent => {
                scaled(fraction | 1 << self.fraction_bits, exponent)
            }
            _ if fraction == 0 => f64::INFINITY,
            _ => f64::NAN,
        };
        match above >> self.exponent_bits {
            0 => Some(magnitude.copysign(1.0)),
            1 => Some(magnitude.copysign(-1.0)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    fn parse(attribute: &str) -> (Option<super::Literal>, Option<String>) {
        let mut misfit = None;
        (super::parse(&super::Source::new("", ""), attribute, &mut misfit), misfit)
    }

    fn check(cases: &[(&str, &str)]) {
        for &(attribute, operand) in cases {
            let written =
                parse(attribute).0.map_or("refused".into(), |literal| literal.to_string());
            assert_eq!(written, operand, "{attribute}");
        }
    }

    #[test]
    fn integers_keep_every_digit() {
        check(&[
            ("-7 : i32", "#-7"),
            ("10 : index", "#10"),
            ("10", "#10"),
            ("0x10 : i32", "#16"),
            ("18446744073709551615 : ui64", "#18446744073709551615"),
            (
                "-170141183460469231731687303715884105729 : i256",
                "#-170141183460469231731687303715884105729",
            ),
            ("true", "#1"),
            ("-1 : i1", "#1"),
            ("false", "#0"),
        ]);
    }

    #[test]
    fn floats_are_rounded_to_their_type_and_read_back_the_same() {
        check(&[
            ("1.000100e+03 : f32", "#1000.099976"),
            ("9.99999993E-9 : f32", "#0.00000001"),
            ("0.1 : f16", "#0.099976"),
            ("0.1 : bf16", "#0.100098"),
            ("3.1415926535897931 : f64", "#3.141592653589793"),
            ("-0.000000e+00 : f32", "#-0.000000"),
            ("2.5", "#2.500000"),
        ]);
    }

    #[test]
    fn hexadecimal_floats_are_bits() {
        check(&[
            ("0xFF800000 : f32", "#-inf"),
            ("0x7FC00000 : f32", "#nan"),
            ("0xFFF8000000000000 : f64", "#-nan"),
            ("0x4B800001 : f32", "#16777218.000000"),
            ("0x0001 : f16", "#0.00000006"),
            ("0x7F80 : bf16", "#inf"),
            ("0x3FFFC000000000000000 : f80", "#1.500000"),
            ("0xC0004000000000000000000000000000 : f128", "#-2.500000"),
            ("0x1FF800000 : f32", "refused"),
        ]);
    }

    #[test]
    fn a_number_that_its_type_cannot_hold_is_noted() {
        let fitting = "255 : i8|-128 : i8|127 : si8|0xFF : ui8|-1 : i1|true : i1|-0 : ui8|0.0e5 : f32|\
            65504.0 : f16|1.0e-45 : f32|0x7F800000 : f32|0x8000 : f16|99999999999999999999999";
        let unfit = "256 : i8|-129 : i8|128 : si8|-1 : ui8|2 : i1|0x100 : i8|70000.0 : f16|\
            18446744073709551616 : index|340282366920938463463374607431768211456 : i128|\
            1.0e300 : f32|-1.0e-60 : f32|1.0e400|dense<[1, 300]> : vector<2xi8>|\
            0x7FFE0000000000000000000000000000 : f128";
        for (attributes, is_noted) in [(fitting, false), (unfit, true)] {
            for attribute in attributes.split('|') {
                let (literal, misfit) = parse(attribute);
                assert_eq!((literal.is_some(), misfit.is_some()), (true, is_noted), "{attribute}");
            }
        }
    }

    #[test]
    fn names_and_vectors() {
        check(&[
            ("\"%arg0\"", "arg0"),
            ("\"%input2\"", "arg2"),
            ("\"%iter_arg_init0\"", "iter_arg_init0"),
            ("@\".str\"", "@.str"),
            ("dense<[1, 2]> : vector<2xindex>", "#<1;2>"),
            ("dense<0.5> : vector<4xf32>", "#<0.500000>"),
            ("dense<[0x7F800000, 1.0]> : vector<2xf32>", "#<inf;1.000000>"),
            ("dense<[true, false]> : vector<2xi1>", "#<1;0>"),
        ]);
    }

    #[test]
    fn other_kinds_are_refused() {
        let kinds =
            ["\"text\"", "@\"a b\"", "@a::@b", "dense<\"0x00\"> : vector<1xi8>", "[1]", "unit"];
        check(&kinds.map(|kind| (kind, "refused")));
        check(&[("1.5 : i32", "refused"), ("1.0 : f8E5M2", "refused"), ("", "refused")]);
    }
}
