//! What a unit's operations take from the function or kernel around them.

use std::sync::Arc;

use super::inputs::{Header, Inputs};
use super::statement::Statement;
use super::{queues, stationary};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::Source;
use crate::model::kernel::FoldedLiteral;
use crate::model::stationary::Stationary;

pub enum Enclosure<'a> {
    Function,
    /// It has a stationary input if it holds a `mac` and its metadata can be read.
    Kernel(Inputs<'a>, Option<Stationary>),
    /// Pasted operations do not show it.
    Unknown,
}

impl<'a> Enclosure<'a> {
    /// Also returns what is wrong with the metadata, once for all the `mac`s.
    pub fn of_kernel(
        source: &'a Arc<Source>,
        header: &Header,
        body: &[Statement],
    ) -> (Self, Option<Diagnostic>) {
        let inputs = Inputs::of(source, header);
        let has_mac = body.iter().any(|op| op.name(source) == stationary::MAC);
        match has_mac.then(|| stationary::read(source, header.kernel, &inputs)).transpose() {
            Ok(stationary) => (Self::Kernel(inputs, stationary), None),
            Err(error) => (Self::Kernel(inputs, None), Some(error)),
        }
    }

    pub fn into_stationary(self) -> Option<Stationary> {
        match self {
            Self::Kernel(_, stationary) => stationary,
            _ => None,
        }
    }

    /// The source of `op` that is fixed before launch, which follows its folded `literals`.
    pub fn configured_source(
        &self,
        source: &Arc<Source>,
        op: &mut Statement,
        tile: Tile,
        literals: &[FoldedLiteral],
    ) -> Result<Option<FoldedLiteral>, Diagnostic> {
        match (op.name(source), self) {
            (stationary::MAC, Self::Function) => Err(stationary::outside_kernel(source, op)),
            (stationary::MAC, Self::Kernel(_, Some(held))) => {
                stationary::check_form(source, op, literals)?;
                stationary::factor(source, held, op, tile).map(Some)
            }
            (name, _) if !queues::takes_constants(name) => Ok(None),
            (_, Self::Kernel(inputs, _)) => queues::take(source, op, Some(inputs), literals),
            (_, Self::Function) => queues::take(source, op, None, literals),
            // The base may well be an input of the kernel that was left out.
            (_, Self::Unknown) => Ok(queues::take(source, op, None, literals).unwrap_or(None)),
        }
    }
}
