//! Turns a mapping into a [`Program`]: it runs the routing rules, and assembles their rows.

mod added;
mod assemble;
mod moves;

use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::engine::{self, Relations, Scope, Session};
use crate::model::kernel::Kernel;
use crate::model::program::{OperandKind, Program};

/// The rows of the routing rules, and the instructions that they give.
#[derive(Clone)]
pub struct Routed {
    pub relations: Arc<Relations>,
    pub program: Program,
}

/// Routes the back end's mapping or, with `None`, Neura's. Also returns what is wrong with the
/// routes, in which case the program has holes.
pub fn route(
    session: &mut Session,
    remapped: Option<Arc<Kernel>>,
) -> Result<(Routed, Vec<Diagnostic>), Diagnostic> {
    let is_mapped = remapped.is_none();
    let relations = session.route(remapped)?;
    let (context, texts) = (&session.context, &session.database.texts);
    let (mut program, mut faults) =
        assemble::assemble(session.mapping(), context.array, &relations, texts);
    program.machine = Arc::clone(&context.machine);
    for source in program.instructions.iter_mut().flat_map(|it| &mut it.sources) {
        if let Some(literal) = source.literal().and_then(|literal| context.written(literal)) {
            source.kind = OperandKind::Literal(literal.into());
        }
    }
    if !relations.faulty.is_empty() || is_mapped && !relations.live_longer_than_ii.is_empty() {
        let found = engine::findings(&mut session.look_at_own(&program), Scope::Routes, &[])?;
        // A stray row may be no more than what follows from a faulty route.
        faults.retain(|_| relations.faulty.is_empty());
        faults.extend(found);
    }
    Ok((Routed { relations, program }, faults))
}
