//! The facts of `rules/program/instructions.dl`.

use std::borrow::Cow;
use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::signatures;
use super::{Context, Loader, Sink, put};
use crate::analysis::flow::Flow;
use crate::base::grid::Place;
use crate::datalog::term::Tree;
use crate::engine::facts::legalize::Spelling;
use crate::model::kernel::{Annotation, OpId};
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, OperandKind, Program, Quirk};

/// How an instruction stands to the kernel.
#[derive(Clone, Copy)]
pub enum Role {
    /// It writes the result of this placed operation.
    Performs(OpId),
    Serves(OpId),
    Unknown,
}

/// A program, as the rules are to see it.
pub struct ProgramFacts<'a> {
    pub program: &'a Program,
    /// Distinct, though those of a foreign program may not be.
    pub ids: Vec<i64>,
    pub roles: Vec<Role>,
    /// The sources that go wrong where latencies are ignored.
    pub latency_hazards: Vec<(usize, usize)>,
    flow: OnceCell<Cow<'a, Flow>>,
}

impl<'a> ProgramFacts<'a> {
    /// Without `flow`, the program's own counts.
    pub fn new(program: &'a Program, roles: Vec<Role>, flow: Option<&'a Flow>) -> Self {
        let stated = program.instructions.iter().map(|instruction| instruction.id);
        let mut taken = FxHashSet::from_iter(stated.clone());
        let mut spare = (0..).filter(move |&id| taken.insert(id));
        let mut seen = FxHashSet::default();
        let ids =
            stated.filter_map(|id| if seen.insert(id) { Some(id) } else { spare.next() }).collect();
        let flow = flow.map_or_else(OnceCell::new, |flow| Cow::Borrowed(flow).into());
        Self { program, ids, roles, latency_hazards: Vec::new(), flow }
    }

    fn each(&self) -> impl Iterator<Item = (i64, &'a Instruction)> {
        self.ids.iter().copied().zip(&self.program.instructions)
    }

    fn sources(&self) -> impl Iterator<Item = (i64, usize, &'a Operand)> {
        let of_one = |(id, instruction): (i64, &'a Instruction)| {
            instruction
                .sources
                .iter()
                .enumerate()
                .map(move |(position, source)| (id, position, source))
        };
        self.each().flat_map(of_one)
    }

    fn destinations(&self) -> impl Iterator<Item = (i64, &'a Operand)> {
        self.each()
            .flat_map(|(id, instruction)| instruction.destinations.iter().map(move |to| (id, to)))
    }

    /// Each instruction that performs an operation, with that.
    fn performers(&self) -> impl Iterator<Item = (i64, OpId)> {
        self.ids.iter().zip(&self.roles).filter_map(|(&id, role)| match *role {
            Role::Performs(op) => Some((id, op)),
            _ => None,
        })
    }
}

/// These add to relations that the array fills too, so their rows stay when the program changes.
pub fn lasting_loaders<'a>() -> [Loader<ProgramFacts<'a>>; 1] {
    [("register", |_, scene, sink| {
        for number in scene
            .each()
            .flat_map(|(_, it)| it.reads().chain(it.writes()))
            .filter_map(Place::register)
        {
            put!(sink, Place::Register(number), i64::from(number));
        }
    })]
}

pub fn loaders<'a>() -> [Loader<ProgramFacts<'a>>; 25] {
    [
        ("instruction", |_, scene, sink| {
            for ((id, instruction), role) in scene.each().zip(&scene.roles) {
                let (Role::Performs(OpId(op)) | Role::Serves(OpId(op))) = role else {
                    put!(sink, id, id, instruction.tile, instruction.time, instruction.slot);
                    continue;
                };
                put!(sink, id, *op, instruction.tile, instruction.time, instruction.slot);
            }
        }),
        ("executes", |_, scene, sink| {
            scene.each().for_each(|(id, instruction)| put!(sink, id, &*instruction.opcode))
        }),
        ("source", |_, scene, sink| {
            for (id, position, source) in scene.sources() {
                source.place().into_iter().for_each(|place| put!(sink, id, position, place));
            }
        }),
        ("literal", |context, scene, sink| {
            for (id, position, source) in scene.sources() {
                let value = source.literal().and_then(|literal| {
                    context.bindings.value_of(literal).unwrap_or(literal).as_integer()
                });
                value.into_iter().for_each(|value| put!(sink, id, position, value));
            }
        }),
        ("destination", |_, scene, sink| {
            for (id, to) in scene.destinations() {
                to.place()
                    .into_iter()
                    .for_each(|place| put!(sink, id, i64::from(to.result), place));
            }
        }),
        ("other_literal", |_, scene, sink| {
            for (id, position, source) in scene.sources() {
                other_kind(source)
                    .into_iter()
                    .for_each(|kind| put!(sink, id, position, kind, source.to_string().as_str()));
            }
        }),
        ("source_count", |_, scene, sink| {
            scene.each().for_each(|(id, instruction)| put!(sink, id, instruction.sources.len()))
        }),
        ("program_ii", |_, scene, sink| put!(sink, scene.program.ii)),
        ("reaches", |_, scene, sink| {
            let ProgramFacts { program, ids, .. } = scene;
            for (reader, position, supply) in
                scene.flow.get_or_init(|| Cow::Owned(Flow::of(program))).reads()
            {
                let Some(place) = supply.outlet.operand(program).place() else { continue };
                let (writer, wait) = (ids[supply.outlet.writer], supply.wait(program, reader));
                put!(sink, writer, place, ids[reader], position, supply.distance, wait);
            }
        }),
        ("copies", |context, scene, sink| {
            scene
                .each()
                .filter(|(_, instruction)| context.machine.is_move(&instruction.opcode))
                .for_each(|(id, _)| put!(sink, id));
        }),
        ("performs", |_, scene, sink| scene.performers().for_each(|(id, op)| put!(sink, id, op))),
        ("invalid_iterations", |_, scene, sink| {
            scene
                .each()
                .for_each(|(id, instruction)| put!(sink, id, instruction.invalid_iterations));
        }),
        ("latency", |_, scene, sink| {
            let slow = scene.each().filter(|(_, instruction)| instruction.latency > 1);
            slow.for_each(|(id, instruction)| put!(sink, id, instruction.latency));
        }),
        ("attribute", |_, scene, sink| {
            for (id, instruction) in scene.each() {
                for Annotation { key, value } in &instruction.annotations {
                    put!(sink, id, *key, value.to_string().as_str());
                }
            }
        }),
        ("listed", |_, scene, sink| {
            scene.ids.iter().enumerate().for_each(|(rank, &id)| put!(sink, id, rank))
        }),
        ("reads_colour", |_, scene, sink| {
            scene.sources().for_each(|(id, _, source)| put_colour(sink, id, source))
        }),
        ("writes_colour", |_, scene, sink| {
            scene.destinations().for_each(|(id, to)| put_colour(sink, id, to))
        }),
        ("repeats_id", |_, scene, sink| {
            scene
                .each()
                .filter(|(id, instruction)| *id != instruction.id)
                .for_each(|(id, instruction)| put!(sink, id, instruction.id));
        }),
        ("nondecimal", |_, scene, sink| {
            for (id, position, source) in scene.sources() {
                if matches!(source.literal(), Some(Literal::Integer(integer)) if !integer.spelt_in_decimal)
                {
                    put!(sink, id, position);
                }
            }
        }),
        ("stray_destination", |_, scene, sink| {
            scene
                .destinations()
                .filter(|(_, to)| to.place().is_none())
                .for_each(|(id, to)| put!(sink, id, to.to_string().as_str()));
        }),
        ("quirk", |_, scene, sink| {
            for (tile, quirk) in &scene.program.quirks {
                quirk_name(quirk).into_iter().for_each(|name| put!(sink, *tile, name));
            }
        }),
        ("omitted_key", |_, scene, sink| {
            scene.program.omitted_keys.iter().for_each(|&key| put!(sink, key))
        }),
        ("spelt", |_, scene, sink| {
            for (tile, quirk) in &scene.program.quirks {
                if let Quirk::Spells(place, text) = quirk {
                    put!(sink, *tile, *place, &**text);
                }
            }
        }),
        ("needs_latency", |_, scene, sink| {
            scene
                .latency_hazards
                .iter()
                .for_each(|&(index, position)| put!(sink, scene.ids[index], position));
        }),
        ("computes", computes),
    ]
}

/// The term of each operation's instruction.
fn computes(context: &Context, scene: &ProgramFacts, sink: &mut Sink) {
    let ids: FxHashMap<_, _> = scene.performers().map(|(id, op)| (op, id)).collect();
    for (op, signature) in signatures(context) {
        let term: Tree = Spelling::of(context, op).term(signature);
        ids.get(&op.id).into_iter().for_each(|&id| put!(sink, id, &term));
    }
}

fn put_colour(sink: &mut Sink, id: i64, operand: &Operand) {
    if let Some(port @ Place::Port(_)) = operand.place() {
        put!(sink, id, port, operand.colour.name());
    }
}

fn other_kind(source: &Operand) -> Option<&'static str> {
    match &source.kind {
        OperandKind::Place(_) => None,
        OperandKind::Unknown(_) => Some("unknown"),
        OperandKind::Literal(literal) => match &**literal {
            Literal::Integer(_) => literal.as_integer().is_none().then_some("wide"),
            Literal::Float(_) => Some("float"),
            Literal::Name(_) => Some("name"),
            Literal::Vector(_) => Some("vector"),
            Literal::Configured(_) => Some("configured"),
        },
    }
}

fn quirk_name(quirk: &Quirk) -> Option<&'static str> {
    Some(match quirk {
        Quirk::NoSlots => "no slots",
        Quirk::ListedTwice => "repeated",
        Quirk::SlotsOutOfOrder => "unordered",
        Quirk::SeveralEntries => "several entries",
        Quirk::BadCoreId => "bad core_id",
        Quirk::Spells(..) | Quirk::Retimed => return None,
    })
}
