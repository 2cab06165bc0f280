//! The facts of `rules/program/operations.dl`.

use std::cell::LazyCell;

use super::{Context, Loader, Sink, put};
use crate::analysis::dataflow::{Dataflow, Node};
use crate::analysis::dependence::Kind;
use crate::analysis::nest::{Invariant, Level, Nest};
use crate::analysis::use_def::UseDef;
use crate::analysis::validity::{Miscompile, Validity};
use crate::analysis::width::{self, Overflow};
use crate::datalog::term::Tree;
use crate::engine::facts::legalize::Spelling;

use crate::model::kernel::{Input, OpId, Operation};
use crate::model::literal::Literal;
use crate::model::signature::Signature;
use crate::read::mlir::typing::{NO_BASE, foreign_type};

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
                signature
                    .filter(|it| it.body.is_none())
                    .map_or(op.plain_opcode(), |it| it.meaning.name())
            );
        }
    }),
    ("takes", |context, _, sink| {
        let use_def = UseDef::of(context.kernel);
        for (op, _) in context.kernel.placed() {
            for (position, input) in op.inputs().enumerate() {
                if let Input::Operand(_, operand) = input
                    && let Some(named) = use_def.named(operand)
                {
                    put!(sink, op.id, position, named.producer.id, named.distance);
                }
            }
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
                put!(sink, op.id, position, scalar.kind(), i64::from(scalar.width()));
            }
        }
    }),
    ("result_type", |context, _, sink| {
        for (op, signature) in signatures(context) {
            let first = signature.map(|known| known.results[0]);
            first
                .into_iter()
                .for_each(|scalar| put!(sink, op.id, scalar.kind(), i64::from(scalar.width())));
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
    ("nested_counter", |context, _, sink| {
        let graph = Dataflow::of(context.kernel);
        for (depth, level) in levels(context, &graph) {
            if let Some(node) = level.node.filter(|&node| graph.nodes[node].part.is_none()) {
                put!(sink, graph.nodes[node].op.id, depth);
            }
        }
    }),
    ("loop_bound", |context, _, sink| {
        for (depth, level) in levels(context, &Dataflow::of(context.kernel.unexpanded())) {
            for (position, bound) in level.bounds.into_iter().enumerate() {
                if let Invariant::Known(value) = bound {
                    put!(sink, depth, position, value);
                }
            }
        }
    }),
    ("unused_loop", |context, _, sink| {
        context.kernel.unused_loops.iter().for_each(|it| put!(sink, it.depth))
    }),
    ("source_term", |context, _, sink| {
        for (op, _) in context.kernel.placed() {
            for position in 0..op.inputs().count() {
                let site = [op.id.0, position as i64].map(Tree::Literal);
                put!(sink, op.id, position, &Tree::Apply("SOURCE".into(), site.into()));
            }
        }
    }),
    ("ends_with_counters", |context, _, sink| {
        if Nest::of(&Dataflow::of(context.kernel)).is_some_and(|nest| nest.ends_kernel) {
            put!(sink);
        }
    }),
    ("outlives_counters", |context, _, sink| {
        let graph = Dataflow::of(context.kernel);
        for node in Nest::of(&graph).iter().flat_map(|nest| nest.ungated_accesses(&graph)) {
            put!(sink, graph.nodes[node].op.id);
        }
    }),
    ("meaningless", |context, _, sink| {
        for (&op, signature) in &context.kernel.types.signatures {
            signature.as_ref().err().into_iter().for_each(|error| put!(sink, op, &*error.message));
        }
    }),
    ("lacks_base", |context, _, sink| {
        for (&op, signature) in &context.kernel.types.signatures {
            if signature.as_ref().is_err_and(|error| error.message.ends_with(NO_BASE)) {
                put!(sink, op);
            }
        }
    }),
    ("overflows_word", |context, _, sink| {
        let graph = Dataflow::of(context.kernel.unexpanded());
        for Overflow { node, position, range } in width::overflows(&graph, &context.bindings) {
            let signature = graph.nodes[node].signature();
            let kind = signature.map_or("", |signature| signature.sources[position].kind());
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
        for node in &Dataflow::of(context.kernel).nodes {
            if let Some(scalar) = width::other_float(node) {
                put!(sink, node.op.id, scalar.to_string().as_str());
            }
        }
    }),
    ("miscompiled", |context, _, sink| {
        let graph = Dataflow::of(context.kernel.unexpanded());
        let (node, sign) = match Validity::of(&graph).miscompile {
            None => return,
            Some(Miscompile::TwoValidSources(phi)) => (phi, "two valid sources"),
            Some(Miscompile::NeverReturns(unreached)) => (unreached, "never returns"),
            Some(Miscompile::Unexplored(first)) => (first, "unexplored"),
        };
        put!(sink, graph.nodes[node].op.id, sign);
    }),
    ("may_see_two_valid", |context, _, sink| {
        let graph = Dataflow::of(context.kernel);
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
    ("memory_word", |Context { bindings, .. }, _, sink| {
        for array in &bindings.arrays {
            for (address, (number, scalar)) in bindings.extent(array).zip(array.elements()) {
                put!(sink, address, i64::from(number.word(scalar)));
            }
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
    ("memory_dependence", |context, _, sink| {
        for it in context.dependences().iter().filter(|it| it.kind != Kind::Return) {
            put!(sink, it.first, it.second, it.distance, it.array.as_deref().unwrap_or("*"));
        }
    }),
    ("may_need", |context, _, sink| {
        for flow in context.dependences().iter().filter(|it| it.kind == Kind::Flow) {
            put!(sink, flow.second, flow.first);
        }
    }),
    ("mapped_on", |context, _, sink| {
        for (op, placement) in context.kernel.placed() {
            if context.kernel.unexpanded().operation(op.id).is_some_and(|it| it.opcode == op.opcode)
            {
                put!(sink, op.id, placement.tile);
            }
        }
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
        // Without a target the program is Neura's, so it has only the values that the user asks for.
        let is_default =
            literal.host_name().is_some_and(|name| self.bindings.origins.contains_key(name));
        let bound =
            self.bindings.value_of(literal).filter(|_| self.machine.is_target || !is_default);
        self.machine.spelling(bound, literal)
    }
}

/// The loops of the kernel's nest, each with its depth.
fn levels(context: &Context, graph: &Dataflow) -> impl Iterator<Item = (usize, Level)> + use<> {
    Nest::of(graph)
        .map(|nest| nest.levels(graph, &context.bindings))
        .unwrap_or_default()
        .into_iter()
        .enumerate()
}

/// The placed operations, each with its signature if that is known.
pub fn signatures<'a>(
    context: &Context<'a>,
) -> impl Iterator<Item = (&'a Operation, Option<&'a Signature>)> + use<'a> {
    let kernel = context.kernel;
    kernel.placed().map(|(op, _)| (op, kernel.signature(op.id)))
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

/// Only for the opcodes that ignore some validity, since the analysis is not free.
fn implied_validity(context: &Context, _: &(), sink: &mut Sink) {
    let graph = Dataflow::of(context.kernel);
    let validity = LazyCell::new(|| Validity::of(&graph));
    let is_careless = |node: &&Node| {
        let offered = context.machine.opcodes.get(node.op.plain_opcode());
        node.part.is_none()
            && node.signature().is_some()
            && offered.is_some_and(|opcode| !opcode.ignored_validity.is_empty())
    };
    for node in graph.nodes.iter().filter(is_careless) {
        for (position, &source) in node.sources.iter().enumerate() {
            let others = node.sources.iter().enumerate();
            for (other, _) in others.filter(|&(_, &other)| validity.implies(source, other)) {
                put!(sink, node.op.id, position, other);
            }
        }
    }
}
