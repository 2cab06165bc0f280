//! Reads the `constants` of a load or a store: the addresses of its iterations, in order.

use std::sync::Arc;

use super::alias;
use super::attribute::Attribute;
use super::inputs::{ADDRESSABLE, Inputs, memref_parameters, operand_types};
use super::pieces::{inside, items, pieces};
use super::statement::Statement;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, shortened};
use crate::model::configured::{Access, Configured};
use crate::model::kernel::FoldedLiteral;
use crate::model::literal::Literal;

pub fn takes_constants(operation: &str) -> bool {
    matches!(operation, "neura.load" | "neura.store")
}

/// Takes the base, which no route delivers, out of the operands, and returns the queue that stands
/// in its place. `inputs` are those of the enclosing kernel, and `literals` the folded ones.
pub fn take(
    source: &Arc<Source>,
    op: &mut Statement,
    inputs: Option<&Inputs>,
    literals: &[FoldedLiteral],
) -> Result<Option<FoldedLiteral>, Diagnostic> {
    let name = op.name(source);
    let attributes = op.attributes(source);
    let position = usize::from(name == "neura.store");
    let folded_values = position.min(attributes.get("lhs_value").is_some().into());
    let base_index = position - folded_values;
    let Some(constants) = attributes.get("constants") else {
        return refuse_memref(source, op, base_index).map(|()| None);
    };
    let error = |span, message: String| Diagnostic::error(message).at(source, span);
    if let Some(conflicting) = attributes.get("rhs_value").map(Attribute::span) {
        let message = format!("this `{name}` has two addresses: `constants` and `rhs_value`");
        return Err(error(conflicting, message).help("remove one of them"));
    } else if let Some(conflicting) = literals.get(folded_values) {
        let message = format!("this `{name}` has a literal where `constants` gives the address");
        return Err(error(conflicting.span, message).help("pass the base as an operand"));
    } else if !(base_index..=base_index + 1).contains(&op.uses.len()) {
        let (most, count) = (base_index + 1, op.uses.len());
        let message = format!("this `{name}` takes {base_index} or {most} operands, not {count}");
        return Err(error(op.name, message).help("pass what it stores, if anything, then the base"));
    }
    let offsets = offsets(source, constants)?;
    let queue = match op.uses.drain(base_index..).next() {
        Some(base) => relative(source, inputs, base, constants, offsets)?,
        None => match offsets.iter().find(|&&address| address < 0) {
            Some(address) => {
                let message = format!("the absolute address {address} is negative");
                return Err(error(constants.span(), message).help("addresses count from 0"));
            }
            None => Configured::absolute(offsets),
        },
    };
    let literal = Literal::Configured(queue.into());
    Ok(Some(FoldedLiteral { position, literal, span: constants.value }))
}

fn offsets(source: &Arc<Source>, constants: Attribute) -> Result<Box<[i64]>, Diagnostic> {
    let error = |fault: &str| {
        Diagnostic::error(format!("`constants` {fault}"))
            .at(source, constants.span())
            .help("write `constants = array<i64: …>`, with one offset for each iteration")
    };
    let value: Vec<_> = pieces(source.slice(alias::resolve(source, constants.value)?)).collect();
    let contents = if let ["array", group] = *value { inside(group, '<') } else { None };
    let list = contents.map(|contents| contents.split_once(':').unwrap_or((contents, "")));
    let list = list.filter(|(element, _)| pieces(element).eq(["i64"]));
    let items = items(list.ok_or_else(|| error("is not an array of `i64`"))?.1);
    let offset = |item: &Vec<&str>| {
        let number = if let [spelt] = **item { Literal::number(spelt) } else { None };
        number.and_then(|number| number.as_integer()).ok_or_else(|| {
            error(&format!("holds `{}`, which is no 64-bit integer", shortened(&item.join(" "))))
        })
    };
    if items.is_empty() { Err(error("is empty")) } else { items.iter().map(offset).collect() }
}

fn relative(
    source: &Arc<Source>,
    inputs: Option<&Inputs>,
    base: Span,
    constants: Attribute,
    offsets: Box<[i64]>,
) -> Result<Configured, Diagnostic> {
    let name = shortened(source.slice(base));
    let error = |message: String| Diagnostic::error(message).at(source, base);
    let inputs = inputs.ok_or_else(|| {
        error(format!("the base `{name}` is not an input of a mapped `neura.kernel`"))
            .help("outside a kernel, drop the base and make `constants` absolute addresses")
    })?;
    let input = inputs.number(source.slice(base)).ok_or_else(|| {
        error(format!("the base `{name}` is not an input of the kernel"))
            .help("use the block argument of an entry of `inputs(…)`, with no `data_mov` between")
    })?;
    let shape = inputs.shapes[input].as_ref().map_err(|fault| {
        error(format!("the base `{name}`, input {input} of the kernel, {fault}")).help(ADDRESSABLE)
    })?;
    let elements: i64 = shape.iter().product();
    match offsets.iter().find(|offset| !(0..elements).contains(offset)) {
        Some(offset) => {
            let size = counted(elements as usize, "element");
            Err(error(format!("the offset {offset} is outside arg{input}, which has {size}"))
                .at(source, constants.span())
                .help(format!("offsets count elements, from 0 to {}", elements - 1)))
        }
        None => Ok(Configured::of_input(Access::Address, input, offsets)),
    }
}

/// Only `constants` says which element of a memref is meant.
fn refuse_memref(source: &Arc<Source>, op: &Statement, operand: usize) -> Result<(), Diagnostic> {
    let tail = source.slice(op.extent).rsplit('}').next().unwrap_or_default();
    match (op.uses.get(operand), operand_types(tail).get(operand)) {
        (Some(&address), Some(spelt)) if memref_parameters(source, spelt).is_some() => {
            let name = op.name(source);
            Err(Diagnostic::error(format!(
                "this `{name}` has a memref address, but no `constants`"
            ))
            .at(source, address)
            .help(format!("list the offsets in `constants`, or use `{name}_indexed`")))
        }
        _ => Ok(()),
    }
}
