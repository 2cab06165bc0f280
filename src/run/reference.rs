//! Runs the kernel itself, on one memory that holds the bound arrays.
//!
//! It knows nothing of tiles, cycles or targets, so it is what a program is judged against.

use super::literals::{self, Addresses};
use super::memory::{Actor, Ram};
use super::values::Typed;
use crate::analysis::addresses::accesses;
use crate::analysis::dataflow::{Dataflow, Kind};
use crate::analysis::interpreter::Interpreter;
use crate::analysis::nest::Nest;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::shortened;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::signature::Signature;
use crate::model::word::{Scalar, Word};

pub struct KernelRun<'a> {
    kernel: &'a Kernel,
    graph: &'a Dataflow<'a>,
    computed: Vec<(usize, &'a Signature)>,

    queues: Vec<(usize, Addresses<'a>)>,
    trip_count: Option<u64>,
    pub interpreter: Interpreter<'a>,
    pub ram: Ram<'a>,
    /// How many have ended.
    pub iterations: u64,
    pub has_ended: bool,
    pub returned: Option<Typed>,
}

/// An operation without a meaning on the values that it got.
pub struct KernelFault {
    pub cause: Undefined,
    pub finding: Diagnostic,
}

/// What keeps a kernel from running at all: an unknown meaning, or a value that is no number.
pub fn obstacles(kernel: &Kernel, graph: &Dataflow, bindings: &Bindings) -> Vec<Diagnostic> {
    let mut obstacles: Vec<Diagnostic> = Vec::new();
    for node in &graph.nodes {
        let unknown =
            kernel.types.signatures.get(&node.op.id.0).and_then(|known| known.as_ref().err());
        let spelt = || shortened(kernel.source.slice(node.span));
        let obstacle = match (node.kind, unknown) {
            (Kind::Unknown, Some(unknown)) => unknown.clone(),
            (Kind::Unknown, None) => {
                let message = format!("`{}` has no value when this operation runs", spelt());
                kernel.error_at(node.span, message).help("define it before its first use")
            }
            (Kind::Literal(Literal::Configured(configured), _), _)
                if literal_bits(node.kind, bindings).is_none() =>
            {
                let message = format!("no bound array holds {configured}");
                kernel
                    .error_at(node.span, message)
                    .help(format!("bind `{}` to a list that is long enough", configured.name))
            }
            (Kind::Literal(_, Some(scalar)), _) if literal_bits(node.kind, bindings).is_none() => {
                let message = format!("`{}` is not a number of the type `{scalar}`", spelt());
                kernel.error_at(node.span, message).help("correct the literal, or its type")
            }
            _ => continue,
        };
        if obstacles.iter().all(|earlier| earlier.message != obstacle.message) {
            obstacles.push(obstacle);
        }
    }
    if let Some((node, step)) = Nest::of(graph).and_then(|nest| nest.stalling(graph, bindings)) {
        let op = graph.nodes[node].op;
        let message =
            format!("{} has the step {step}, and counts only upwards", kernel.describe(op));
        obstacles.push(kernel.error_at(op.span, message).help("give it a step of 1 or more"));
    }
    obstacles
}

fn literal_bits(kind: Kind, bindings: &Bindings) -> Option<u64> {
    let Kind::Literal(literal, scalar) = kind else { return None };
    literals::bits(literal, scalar?, bindings)
}

impl<'a> KernelRun<'a> {
    pub fn new(
        kernel: &'a Kernel,
        graph: &'a Dataflow<'a>,
        bindings: &'a Bindings,
        is_watched: bool,
    ) -> Self {
        let nodes = || graph.nodes.iter().enumerate();
        let interpreter = Interpreter::new(graph, bindings, |kind| literal_bits(kind, bindings));
        let trip_count = literals::trip_count(kernel, interpreter.count.as_ref());
        let queues = nodes().filter_map(|(index, node)| match node.kind {
            Kind::Literal(literal, _) => Some((index, Addresses::of(literal, bindings)?)),
            _ => None,
        });
        let mut ram = Ram::new(bindings, false, is_watched);
        ram.confine(&accesses(kernel));
        Self {
            queues: queues.collect(),
            trip_count,
            kernel,
            graph,
            computed: interpreter.computed(),
            interpreter,
            ram,
            iterations: 0,
            has_ended: trip_count == Some(0),
            returned: None,
        }
    }

    /// Runs one iteration.
    pub fn step(&mut self) -> Result<(), KernelFault> {
        if self.iterations > 0 {
            self.interpreter.carry();
        }
        for &(index, queue) in &self.queues {
            self.interpreter.words[index] = queue.word(self.iterations);
        }
        self.ram.touches.clear();
        for &(index, signature) in &self.computed {
            self.ram.actor = Actor { index, iteration: self.iterations };
            let word =
                match self.interpreter.evaluate((index, signature), self.iterations, &mut self.ram)
                {
                    Ok(word) => word,
                    Err(cause) => {
                        self.has_ended = true;
                        return Err(KernelFault { cause, finding: self.fault(index, cause) });
                    }
                };
            if signature.meaning.is_return() && word.is_valid && !self.has_ended {
                self.has_ended = true;
                let has_value = signature.meaning == Meaning::ReturnValue;
                self.returned = has_value.then_some(Typed { word, scalar: signature.results[0] });
            }
        }
        self.iterations += 1;
        self.has_ended |= self.trip_count == Some(self.iterations);
        Ok(())
    }

    #[cold]
    fn fault(&self, index: usize, cause: Undefined) -> Diagnostic {
        let (node, iteration) = (&self.graph.nodes[index], self.iterations);
        let predicate = match cause {
            Undefined::OutsideMemory(address) => {
                format!("touches word {address}, outside its array")
            }
            _ => cause.to_string(),
        };
        let name = self.kernel.describe(node.op);
        let message = format!("in iteration {iteration} of the kernel, {name} {predicate}");
        let scalars = node.signature().map_or(&[][..], |signature| &signature.sources);
        let show = |(scalar, &word): (&Scalar, &Word)| scalar.show(word);
        let sources: Vec<String> = scalars.iter().zip(&self.interpreter.fed).map(show).collect();
        let fault = self
            .kernel
            .error_at(node.span, message)
            .label(format!("it reads {}", sources.join(", ")));
        match cause {
            Undefined::OutsideMemory(address) => fault
                .note(self.ram.nearest(address).unwrap_or("no array is bound".into()))
                .help("bind a list that is long enough, or correct the indices in the data"),
            _ => fault.help("the kernel has no meaning on this data, whatever runs it"),
        }
    }
}
