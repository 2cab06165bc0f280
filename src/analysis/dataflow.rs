//! A kernel as a graph of plain operations: moves are gone, and fused bodies are spelt out.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::base::source::Span;
use crate::model::configured::Configured;
use crate::model::kernel::{Input, Kernel, Operation, Role, UnusedLoop, Value};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::{Body, Feed, Signature, Signatures};
use crate::model::word::Scalar;

/// In textual order. Only a [`Kind::Carried`] has sources that come after it.
pub struct Dataflow<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The node of each result. A store and a return have a result 0.
    pub values: FxHashMap<Value, usize>,
    pub unused_loops: &'a [UnusedLoop],
}

type Nodes = SmallVec<[usize; 3]>;

pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub sources: Nodes,
    pub op: &'a Operation,
    /// Which part of the operation's body it is.
    pub part: Option<usize>,
    pub span: Span,
    /// The whole text of the operation or the part.
    pub extent: Span,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// With the type that it is read as, if its reader's meaning is known.
    Literal(&'a Literal, Option<Scalar>),
    Computed(&'a Signature),
    /// A `reserve`: what its `ctrl_mov` carried in the iteration before.
    Carried,
    /// An operation without a known meaning, or a value that no earlier operation defines.
    Unknown,
}

impl<'a> Node<'a> {
    pub fn signature(&self) -> Option<&'a Signature> {
        match self.kind {
            Kind::Computed(signature) => Some(signature),
            _ => None,
        }
    }

    pub fn meaning(&self) -> Option<Meaning> {
        self.signature().map(|signature| signature.meaning)
    }

    pub fn name(&self) -> Option<&'a str> {
        match self.kind {
            Kind::Literal(literal, _) => literal.host_name(),
            _ => None,
        }
    }

    pub fn configured(&self) -> Option<&'a Configured> {
        match self.kind {
            Kind::Literal(literal, _) => literal.as_configured(),
            _ => None,
        }
    }

    /// The sources that it may hand on unchanged.
    pub fn copied(&self) -> &[usize] {
        use Meaning::*;
        match self.meaning() {
            Some(Copy | Constant | GrantOnce | GrantAlways | GrantPredicate) => &self.sources[..1],
            Some(Phi | PhiStart) => &self.sources,
            Some(Sel) => &self.sources[1..],
            None if matches!(self.kind, Kind::Carried) => &self.sources,
            _ => &[],
        }
    }

    /// The base of a `GEP`, a load or a store.
    pub fn base(&self) -> Option<usize> {
        Some(self.sources[self.signature()?.address.as_ref()?.base])
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.meaning(), Some(Meaning::Phi | Meaning::PhiStart))
    }

    pub fn is_counter(&self) -> bool {
        self.meaning() == Some(Meaning::Counter)
    }

    pub fn is_access(&self) -> bool {
        self.meaning().is_some_and(|meaning| meaning.is_load() || meaning.is_store())
    }
}

impl<'a> Dataflow<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        Self::with(kernel, &kernel.types.signatures)
    }

    pub fn with(kernel: &'a Kernel, signatures: &'a Signatures) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            values: FxHashMap::default(),
            unused_loops: &kernel.unused_loops,
        };
        for op in &kernel.operations {
            let signature = signatures.get(&op.id.0).and_then(|known| known.as_ref().ok());
            let results = graph.add_operation(op, signature);
            graph.values.extend((0..).map(|result| Value { op: op.id, result }).zip(results));
        }
        graph
    }

    /// For each node, the nodes that have it among their `edges`.
    pub fn readers<Edges: IntoIterator<Item = usize>>(
        &self,
        edges: impl Fn(&Node<'a>) -> Edges,
    ) -> Vec<SmallVec<[usize; 2]>> {
        let mut readers = vec![SmallVec::new(); self.nodes.len()];
        for (reader, node) in self.nodes.iter().enumerate() {
            edges(node).into_iter().for_each(|source| readers[source].push(reader));
        }
        readers
    }

    /// For each node, the one integer that it has whenever it is valid, if there is one.
    pub fn constants(&self) -> Vec<Option<i64>> {
        // The outer `None` is a node that nothing has reached yet.
        let seed = |node: &Node| match node.kind {
            Kind::Literal(literal, _) => Some(literal.as_integer()),
            _ => node.copied().is_empty().then_some(None),
        };
        let mut known: Vec<Option<Option<i64>>> = self.nodes.iter().map(seed).collect();
        let readers = self.readers(|node| node.copied().to_vec());
        let mut pending: Vec<usize> = (0..known.len()).filter(|&at| known[at].is_some()).collect();
        while let Some(source) = pending.pop() {
            for &reader in &readers[source] {
                let agrees = known[reader].is_none_or(|value| Some(value) == known[source]);
                let merged = if agrees { known[source] } else { Some(None) };
                if std::mem::replace(&mut known[reader], merged) != merged {
                    pending.push(reader);
                }
            }
        }
        known.into_iter().map(Option::flatten).collect()
    }

    fn add(&mut self, op: &'a Operation, span: Span, kind: Kind<'a>, sources: &[usize]) -> usize {
        self.nodes.push(Node {
            kind,
            sources: sources.into(),
            op,
            part: None,
            span,
            extent: op.extent,
        });
        self.nodes.len() - 1
    }

    /// Returns the nodes of its results.
    fn add_operation(&mut self, op: &'a Operation, signature: Option<&'a Signature>) -> Nodes {
        if matches!(op.role, Role::Yield) {
            return Nodes::new();
        }
        let add_source = |(position, input): (usize, Input<'a>)| match input {
            Input::Literal(folded) => {
                let scalar = signature.map(|signature| signature.sources[position]);
                self.add(op, folded.span, Kind::Literal(&folded.literal, scalar), &[])
            }
            Input::Operand(_, operand) => {
                let defined = operand.value.and_then(|value| self.values.get(&value).copied());
                defined.unwrap_or_else(|| self.add(op, operand.span, Kind::Unknown, &[]))
            }
        };
        let sources: Nodes = op.inputs().enumerate().map(add_source).collect();
        match (&op.role, signature, &*sources) {
            (Role::DataMove(_), _, [_]) => sources,
            (Role::ControlMove(_), _, &[value, reserve])
                if matches!(self.nodes[reserve].kind, Kind::Carried) =>
            {
                self.nodes[reserve].sources.push(value);
                Nodes::new()
            }
            (Role::Reserve, ..) => smallvec![self.add(op, op.span, Kind::Carried, &[])],
            (_, Some(Signature { body: Some(body), .. }), _) => self.add_body(op, body, &sources),
            (_, Some(signature), _) => {
                let handed_on = op.handed_on(Operation::HANDED_ON).and(sources.first().copied());
                let computed = self.add(op, op.span, Kind::Computed(signature), &sources);
                std::iter::once(computed).chain(handed_on).collect()
            }
            _ => {
                /// A use of a later result is unknown all the same.
                const MOST_RESULTS: usize = 8;
                smallvec![self.add(op, op.span, Kind::Unknown, &sources); MOST_RESULTS]
            }
        }
    }

    fn add_body(&mut self, op: &'a Operation, body: &'a Body, sources: &[usize]) -> Nodes {
        let first_literal = self.nodes.len();
        for inner in &body.literals {
            self.add(op, inner.span, Kind::Literal(&inner.literal, Some(inner.scalar)), &[]);
        }
        let first_part = self.nodes.len();
        let node = |feed: &Feed| match *feed {
            Feed::Source(position) => sources[position],
            Feed::Literal(number) => first_literal + number,
            Feed::Part(number) => first_part + number,
        };
        for (number, part) in body.parts.iter().enumerate() {
            let (kind, span) = (Kind::Computed(&part.signature), part.span);
            let sources = part.sources.iter().map(node).collect();
            self.nodes.push(Node {
                kind,
                sources,
                op,
                part: Some(number),
                span,
                extent: part.extent,
            });
        }
        body.results.iter().map(node).collect()
    }
}
