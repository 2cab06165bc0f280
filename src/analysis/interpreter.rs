//! What a kernel means: each iteration evaluates every operation once, in textual order.

use super::dataflow::{Dataflow, Kind};
use super::nest::Count;
use crate::model::bindings::Bindings;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::signature::{Memory, Signature};
use crate::model::word::Word;

pub struct Interpreter<'a> {
    graph: &'a Dataflow<'a>,
    carried: Vec<usize>,
    pub count: Option<Count>,
    /// What each node had in the latest iteration.
    pub words: Vec<Word>,
    /// What the latest node has read.
    pub fed: Vec<Word>,
}

impl<'a> Interpreter<'a> {
    /// `literal` gives the bits of a node that is a literal.
    pub fn new(
        graph: &'a Dataflow<'a>,
        bindings: &Bindings,
        literal: impl Fn(Kind) -> Option<u64>,
    ) -> Self {
        let is_carried = |&node: &usize| matches!(graph.nodes[node].kind, Kind::Carried);
        let literals = graph.nodes.iter().map(|node| literal(node.kind));
        Self {
            graph,
            carried: (0..graph.nodes.len()).filter(is_carried).collect(),
            count: Count::of(graph, bindings),
            words: literals.map(|bits| bits.map_or(Word::ABSENT, Word::valid)).collect(),
            fed: Vec::new(),
        }
    }

    /// The nodes to [`evaluate`](Self::evaluate), in order.
    pub fn computed(&self) -> Vec<(usize, &'a Signature)> {
        let nodes = self.graph.nodes.iter().enumerate();
        nodes.filter_map(|(index, node)| Some((index, node.signature()?))).collect()
    }

    /// Ends an iteration. All back edges move at once, as one may carry another's value.
    pub fn carry(&mut self) {
        self.fed.clear();
        self.fed.extend(self.carried.iter().map(|&reserve| {
            let carried =
                self.graph.nodes[reserve].sources.iter().map(|&source| self.words[source]);
            carried.min_by_key(|word| !word.is_valid).unwrap_or(Word::ABSENT)
        }));
        for (&reserve, &word) in self.carried.iter().zip(&self.fed) {
            self.words[reserve] = word;
        }
    }

    #[inline]
    pub fn evaluate(
        &mut self,
        (index, signature): (usize, &Signature),
        iteration: u64,
        memory: &mut impl Memory,
    ) -> Result<Word, Undefined> {
        let node = &self.graph.nodes[index];
        self.fed.clear();
        self.fed.extend(node.sources.iter().map(|&source| self.words[source]));
        let result = &mut self.words[index..=index];
        result[0] = Word::ABSENT;
        match &self.count {
            Some(count) if signature.meaning == Meaning::Counter => {
                result[0] = count.word(index, iteration)
            }
            Some(count) if count.is_over(iteration) && node.is_access() => {}
            _ => signature.evaluate(&self.fed, iteration == 0, memory, result)?,
        }
        Ok(result[0])
    }
}
