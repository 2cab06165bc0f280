//! The facts of `rules/program/operations.dl`.

use super::{Context, Loader, Sink, put};
use crate::analysis::addresses;
use crate::analysis::dataflow::Dataflow;
use crate::analysis::validity::{Miscompile, Validity};
use crate::analysis::width::{self, Overflow};
use crate::datalog::term::Tree;
use crate::engine::facts::legalize::Spelling;
use crate::engine::{operands, validity};
use crate::model::kernel::{Input, OpId, Operation};
use crate::model::literal::Literal;
use crate::model::signature::Signature;
use crate::model::word::Scalar;
use crate::read::mlir::typing::{foreign_type, infer_types};

pub const LOADERS: &[Loader<()>] = &[
    ("no_kernel", |context, _, sink| {
        if context.kernel.is_absent() {
            put!(sink);
        }
    }),
    ("means", |context, _, sink| {
        for (op, signature) in signatures(context) {
            put!(
                sink,
                op.id,
                signature.map_or(op.plain_opcode(), |signature| signature.meaning.name())
            );
        }
    }),
    ("takes", |context, _, sink| {
        for (op, position, produced) in operands::produced(context.kernel) {
            put!(sink, op, position, produced.value.op, produced.distance);
        }
    }),
    ("folded", |context, _, sink| {
        for (op, position, literal) in literals(context) {
            let value = context.written(literal).as_ref().unwrap_or(literal).as_integer();
            value.into_iter().for_each(|value| put!(sink, op, position, value));
        }
    }),
    ("folded_name", |context, _, sink| {
        for (op, position, literal) in literals(context) {
            if let Literal::Name(name) = literal {
                put!(sink, op, position, &**name);
            }
        }
    }),
    ("configured", |context, _, sink| {
        for (op, folded, configured) in context.kernel.configured() {
            put!(sink, op.id, folded.position, configured.access.name(), &*configured.name);
        }
    }),
    ("configured_offset", |context, _, sink| {
        for (op, _, configured) in context.kernel.configured() {
            for (index, &offset) in configured.offsets.iter().enumerate() {
                put!(sink, op.id, index, offset);
            }
        }
    }),
    ("source_type", |context, _, sink| {
        for (op, signature) in signatures(context) {
            for (position, &scalar) in signature.iter().flat_map(|known| &known.sources).enumerate()
            {
                put!(sink, op.id, position, kind(scalar), i64::from(scalar.width()));
            }
        }
    }),
    ("result_type", |context, _, sink| {
        for (op, signature) in signatures(context) {
            let first = signature.map(|known| known.results[0]);
            first
                .into_iter()
                .for_each(|scalar| put!(sink, op.id, kind(scalar), i64::from(scalar.width())));
        }
    }),
    ("plain", |context, _, sink| {
        for (op, signature) in signatures(context) {
            let spelling = Spelling::of(context, op);
            if let Tree::Apply(meaning, arguments) = spelling.term(signature)
                && spelling.is_plain(&meaning, &arguments)
            {
                put!(sink, op.id, &*meaning);
            }
        }
    }),
    ("implies_valid", implied_validity),
    ("doubtful_offset", |context, _, sink| {
        let is_doubtful = |part: &Signature| {
            part.address.as_ref().is_some_and(|address| address.has_suspect_constant)
        };
        for (op, signature) in signatures(context) {
            if signature.is_some_and(|signature| signature.plain_parts().any(is_doubtful)) {
                put!(sink, op.id);
            }
        }
    }),
    ("overflows_word", |context, _, sink| {
        let graph = graph(context);
        for Overflow { node, position, range } in width::overflows(&graph, &context.bindings) {
            let signature = graph.nodes[node].signature();
            let kind = signature.map_or("", |signature| kind(signature.sources[position]));
            let [low, high] = [range.low, range.high].map(|end| end as i64);
            put!(sink, graph.nodes[node].op.id, position, kind, low, high);
        }
    }),
    ("foreign_type", |context, _, sink| {
        for (op, _) in signatures(context).filter(|(_, signature)| signature.is_none()) {
            if let Some(name) = foreign_type(context.kernel, op) {
                put!(sink, op.id, name);
            }
        }
    }),
    ("other_float", |context, _, sink| {
        for node in &graph(context).nodes {
            if let Some(scalar) = width::other_float(node) {
                put!(sink, node.op.id, scalar.to_string().as_str());
            }
        }
    }),
    ("miscompiled", |context, _, sink| {
        let graph = graph(context);
        let (node, sign) = match Validity::of(&graph).miscompile {
            None => return,
            Some(Miscompile::TwoValidSources(phi)) => (phi, "two valid sources"),
            Some(Miscompile::NeverReturns(unreached)) => (unreached, "never returns"),
            Some(Miscompile::Unexplored(first)) => (first, "unexplored"),
        };
        put!(sink, graph.nodes[node].op.id, sign);
    }),
    ("may_see_two_valid", |context, _, sink| {
        let graph = graph(context);
        let validity = Validity::of(&graph);
        for phi in graph.nodes.iter().filter(|node| node.is_phi()) {
            if validity.may_overlap(&phi.sources) {
                put!(sink, phi.op.id);
            }
        }
    }),
    ("skips_repairs", |context, _, sink| {
        if context.skips_repairs {
            put!(sink);
        }
    }),
    ("bound_array", |Context { bindings, .. }, _, sink| {
        for array in &bindings.arrays {
            put!(sink, array.name.as_str(), bindings.extent(array).start, array.length);
        }
    }),
    ("same_array", |context, _, sink| {
        let mut names: Vec<_> =
            literals(context).filter_map(|(_, _, literal)| literal.host_name()).collect();
        names.sort_unstable();
        names.dedup();
        for &name in &names {
            let aliases = names.iter().filter(|other| context.bindings.may_alias(name, other));
            aliases.for_each(|&other| put!(sink, name, other));
        }
    }),
    ("mapped_as", |context, _, sink| {
        context.kernel.placed().for_each(|(op, _)| put!(sink, op.id, op.plain_opcode()))
    }),
    ("may_need", |context, _, sink| {
        infer_types(context.kernel, None);
        let accesses = addresses::accesses(context.kernel);
        for store in accesses.iter().filter(|access| access.is_store) {
            let loads = accesses.iter().filter(|load| load.may_need(store, &context.bindings));
            loads.for_each(|load| put!(sink, load.op, store.op));
        }
    }),
    ("in_words", |Context { kernel, .. }, _, sink| {
        kernel.operations.iter().for_each(|op| put!(sink, op.id, kernel.describe(op).as_str()));
    }),
    ("repairing", |context, _, sink| {
        if context.is_repairing {
            put!(sink);
        }
    }),
];

impl Context<'_> {
    /// What a literal of the kernel is written as, where that is something else.
    pub fn written(&self, literal: &Literal) -> Option<Literal> {
        self.machine.spelling(self.bindings.value_of(literal), literal)
    }
}

/// The placed operations, each with its signature if that is known.
pub fn signatures<'a>(
    context: &Context<'a>,
) -> impl Iterator<Item = (&'a Operation, Option<&'a Signature>)> + use<'a> {
    let kernel = context.kernel;
    infer_types(kernel, None);
    kernel.placed().map(|(op, _)| (op, kernel.signature(op.id)))
}

fn graph<'a>(context: &Context<'a>) -> Dataflow<'a> {
    infer_types(context.kernel, None);
    Dataflow::of(context.kernel)
}

fn literals<'a>(
    context: &Context<'a>,
) -> impl Iterator<Item = (OpId, usize, &'a Literal)> + use<'a> {
    context.kernel.placed().flat_map(|(op, _)| {
        op.inputs().enumerate().filter_map(|(position, input)| match input {
            Input::Literal(folded) => Some((op.id, position, &folded.literal)),
            Input::Operand(..) => None,
        })
    })
}

fn kind(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Int(_) => "integer",
        Scalar::Float(_) => "float",
        Scalar::Pointer => "pointer",
    }
}

/// Only for the opcodes that ignore some validity, since the analysis is not free.
fn implied_validity(context: &Context, _: &(), sink: &mut Sink) {
    let is_careless = |op: &Operation| {
        let offered = context.machine.opcodes.get(op.plain_opcode());
        op.operands.len() > 1 && offered.is_some_and(|opcode| !opcode.ignored_validity.is_empty())
    };
    let careless: Vec<_> =
        signatures(context).map(|(op, _)| op).filter(|op| is_careless(op)).collect();
    if careless.is_empty() {
        return;
    }
    let conditions = validity::Conditions::of(context.kernel);
    for op in careless {
        let count = op.inputs().count();
        for (position, other) in
            (0..count).flat_map(|position| (0..count).map(move |other| (position, other)))
        {
            if conditions.implies(op.id, position, other) {
                put!(sink, op.id, position, other);
            }
        }
    }
}
