//! Reads `affine_map<(d0, d1) -> (…)>`.

use pest::Parser;
use pest::iterators::Pair;

use super::grammar::{Grammar, Rule};
use crate::base::bounds;
use crate::base::parsing;
use crate::base::wording::shortened;
use crate::model::affine::{AffineMap, Operator, Token};
use crate::model::literal::Literal;

/// An error completes "the map …".
pub fn read(text: &str) -> Result<AffineMap, String> {
    if text.len() > bounds::AFFINE_MAP_BYTES {
        return Err(format!("is longer than the limit of {} bytes", bounds::AFFINE_MAP_BYTES));
    }
    let pairs = Grammar::parse(Rule::whole_affine_map, text).map_err(|error| {
        let (failure, _) = parsing::failure(&error);
        format!("cannot be read from `{}` on", shortened(&text[failure..]))
    })?;
    let (mut names, mut results) = (Vec::new(), Vec::new());
    for pair in pairs {
        match pair.as_rule() {
            Rule::affine_name if names.contains(&pair.as_str()) => {
                return Err(format!("has two variables named `{}`", shortened(pair.as_str())));
            }
            Rule::affine_name => names.push(pair.as_str()),
            Rule::affine_symbols => return Err("has symbols, which nothing gives a value".into()),
            Rule::affine_sum => {
                let mut tokens = Vec::new();
                append(pair, &names, &mut tokens)?;
                results.push(tokens);
            }
            _ => {}
        }
    }
    Ok(AffineMap { dimensions: names.len(), results })
}

/// Appends an expression in postfix order. The grammar bounds the depth.
fn append(pair: Pair<'_, Rule>, names: &[&str], tokens: &mut Vec<Token>) -> Result<(), String> {
    let text = pair.as_str();
    match pair.as_rule() {
        Rule::affine_integer => {
            let value = Literal::number(text).and_then(|number| number.as_integer());
            tokens.push(Token::Integer(value.ok_or("has an integer that overflows 64 bits")?));
        }
        Rule::affine_name => {
            let unknown = || format!("uses `{}`, which is none of its variables", shortened(text));
            let dimension = names.iter().position(|&name| name == text).ok_or_else(unknown)?;
            tokens.push(Token::Dimension(dimension));
        }
        // Operands, each after the operators that wait for it.
        _ => {
            let mut waiting = Vec::new();
            for part in pair.into_inner() {
                match part.as_rule() {
                    Rule::comment => {}
                    Rule::affine_minus => waiting.push(Token::Negate),
                    Rule::affine_additive | Rule::affine_multiplicative => {
                        waiting.push(Token::Binary(operator(part.as_str())));
                    }
                    _ => {
                        append(part, names, tokens)?;
                        tokens.extend(waiting.drain(..).rev());
                    }
                }
            }
        }
    }
    Ok(())
}

fn operator(spelt: &str) -> Operator {
    match spelt {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "floordiv" => Operator::FloorDiv,
        "ceildiv" => Operator::CeilDiv,
        _ => Operator::Mod,
    }
}
