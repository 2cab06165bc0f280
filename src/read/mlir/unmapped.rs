//! Reads operations that have no place on the array, such as those in a fused operation's body.

use std::sync::Arc;

use super::enclosure::Enclosure;
use super::operation::OperationBuilder;
use super::statement::{Kind, Statement};
use super::{folded, queues};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::model::kernel::{FoldedLiteral, Operation};

#[derive(Default)]
pub struct Region {
    /// The block's label, with its arguments and their types.
    pub label: Span,
    pub arguments: Vec<Span>,
    pub operations: Vec<(Operation, Vec<FoldedLiteral>)>,
}

/// The first region of the operation at `extent`, up to any region within it.
pub fn region(source: &Arc<Source>, extent: Span) -> Result<Region, Diagnostic> {
    let mut region = Region::default();
    let mut builder = OperationBuilder::new(source, &Enclosure::Unknown);
    let mut position = Statement::parse(source, extent.start())?.extent.end();
    while position < extent.end() {
        let mut statement = Statement::parse(source, position)?;
        position = statement.extent.end();
        match statement.kind {
            Kind::BlockLabel => {
                (region.label, region.arguments) = (statement.extent, statement.uses.to_vec());
            }
            Kind::Operation => {
                if let Some(constants) = statement.attributes(source).get("constants")
                    && queues::takes_constants(statement.name(source))
                {
                    return Err(Diagnostic::error("only a placed operation can have `constants`")
                        .at(source, constants.span())
                        .help("leave this load or store out of the fused operation"));
                }
                folded::drop_reprinted_operand(source, &mut statement)?;
                let literals = folded::literals(source, &statement, &mut Vec::new())?;
                region.operations.push((builder.operation(&mut statement), literals));
            }
            Kind::Skipped => {}
            Kind::RegionEnd | Kind::EndOfInput => break,
        }
    }
    Ok(region)
}
