//! A mapped loop as the MLIR states it: operations, their operands, placements and routes.
//!
//! Nothing here is inferred. The rules and the checker each draw their own conclusions from it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Tile};
use crate::base::source::{Source, Span};
use crate::model::bindings::OwnArray;
use crate::model::configured::Configured;
use crate::model::literal::Literal;
use crate::model::signature::{Signature, Signatures};
use crate::model::stationary::Stationary;

/// One mapped unit of an MLIR file: a function, or a `neura.kernel` inside one.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) source: Arc<Source>,
    pub(crate) name: String,
    /// The `mapping_info` attribute.
    pub(crate) span: Span,
    pub(crate) ii: Cycle,
    pub(crate) least_ii: LeastIi,
    pub(crate) columns: Option<u16>,
    pub(crate) rows: Option<u16>,
    /// The links that a sketch adds to its array, each from one tile to another.
    pub(crate) added_links: Vec<(Tile, Tile)>,
    /// Such as `spatial-only`; empty if none is stated.
    pub(crate) mapping_mode: String,
    /// Present in a `neura.kernel` that holds a `mac`.
    pub(crate) stationary: Option<Stationary>,
    /// In file order.
    pub(crate) operations: Vec<Operation>,
    pub(crate) positions: FxHashMap<OpId, usize>,
    /// What reading it found. Only the debugging commands work on a kernel with errors.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Pasted operations, whose operands may be defined elsewhere.
    pub(crate) is_excerpt: bool,
    /// The inputs that trace back to a constant in the same file, each with that.
    pub(crate) constant_inputs: Vec<(String, Literal)>,
    /// The loops of the enclosing task that have no counter in the kernel, as nothing reads their index.
    pub(crate) unused_loops: Vec<UnusedLoop>,
    /// Empty until type inference has run.
    pub(crate) types: Types,
    pub(crate) unfused: OnceLock<Option<Box<Self>>>,
    /// In a kernel whose counters are spelt out in plain operations, the one that has them.
    pub(crate) expanded_from: Option<Box<Self>>,
    /// Owns such kernels, so that they live as long as this one.
    pub(crate) expansions: Expansions,
}

impl Kernel {
    /// The function's name, or `<function>.<k>` for its k-th `neura.kernel`.
    ///
    /// It is unique in its file and safe to use as a folder name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// It only stands in for the kernel of a given program, and has no `mapping_info`.
    pub(crate) fn is_absent(&self) -> bool {
        self.span == Span::default() && self.operations.is_empty()
    }

    pub(crate) fn operation(&self, id: OpId) -> Option<&Operation> {
        self.positions.get(&id).map(|&position| &self.operations[position])
    }

    /// `None` if the meaning of a placed operation is unknown.
    pub(crate) fn signature(&self, id: OpId) -> Option<&Signature> {
        self.types.signatures.get(&id.0)?.as_ref().ok()
    }

    pub(crate) fn placed(&self) -> impl Iterator<Item = (&Operation, &Placement)> {
        self.operations.iter().filter_map(|op| Some((op, op.placement()?)))
    }

    /// Each configured source, with its operation.
    pub(crate) fn configured(
        &self,
    ) -> impl Iterator<Item = (&Operation, &FoldedLiteral, &Configured)> {
        self.placed().flat_map(|(op, placement)| {
            let literals = placement.literals.iter();
            literals.filter_map(move |folded| Some((op, folded, folded.literal.as_configured()?)))
        })
    }

    /// Whether its tiles fire when their words are there, and skip no visit.
    pub(crate) fn is_self_timed(&self) -> bool {
        self.stationary.is_some() && self.ii == 1 && self.mapping_mode == "spatial-only"
    }

    /// The operation that defines an SSA name such as `%35` or `%18#1`.
    pub(crate) fn defining(&self, name: &str) -> Option<&Operation> {
        let name = name.split('#').next()?;
        let defines = |op: &&Operation| {
            op.results.iter().any(|result| self.source.slice(result.name) == name)
        };
        self.operations.iter().find(defines)
    }

    /// The SSA name of a result, as a use would spell it.
    pub(crate) fn result_name(&self, op: &Operation, result: u32) -> Option<String> {
        let mut index = result;
        for group in &op.results {
            let name = self.source.slice(group.name);
            if index < group.count {
                return Some(if group.count > 1 { format!("{name}#{index}") } else { name.into() });
            }
            index -= group.count;
        }
        None
    }

    /// `ADD 33 (%21)`: the opcode, the `dfg_id` and, if it has one, the SSA name.
    pub(crate) fn describe(&self, op: &Operation) -> String {
        match op.results.first().filter(|result| !result.name.range().is_empty()) {
            Some(result) => format!("{} {} ({})", op.opcode, op.id, self.source.slice(result.name)),
            None => format!("{} {}", op.opcode, op.id),
        }
    }

    /// `the result of ADD 33 (%21)`, or `result 1 of …` where there are several.
    pub(crate) fn describe_result(&self, op: &Operation, result: u32) -> String {
        if result == 0 && self.result_name(op, 1).is_none() {
            format!("the result of {}", self.describe(op))
        } else {
            format!("result {result} of {}", self.describe(op))
        }
    }

    /// Another mapping of the same unit. Its types are not inferred.
    pub(crate) fn remapped(&self, ii: Cycle, operations: Vec<Operation>) -> Self {
        Self {
            source: Arc::clone(&self.source),
            name: self.name.clone(),
            ii,
            added_links: self.added_links.clone(),
            mapping_mode: self.mapping_mode.clone(),
            stationary: self.stationary.clone(),
            positions: operations.iter().map(|op| op.id).zip(0..).collect(),
            operations,
            diagnostics: Vec::new(),
            types: Types::default(),
            unfused: OnceLock::new(),
            constant_inputs: Vec::new(),
            unused_loops: self.unused_loops.clone(),
            expanded_from: None,
            expansions: Expansions::default(),
            ..*self
        }
    }

    /// Itself, unless it is an expansion.
    pub(crate) fn unexpanded(&self) -> &Self {
        self.expanded_from.as_deref().unwrap_or(self)
    }

    pub(crate) fn has_return(&self) -> bool {
        self.operations.iter().any(|op| op.opcode.starts_with("RETURN"))
    }

    pub(crate) fn error_at(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        let error = Diagnostic::error(message);
        if self.is_absent() { error } else { error.at(&self.source, span) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct UnusedLoop {
    /// Its `counter_id`.
    pub depth: i64,
    /// The lower bound, the upper bound and the step, if they are constants.
    pub bounds: Option<[i64; 3]>,
}

/// One kernel can be expanded for several machines.
#[derive(Default)]
pub struct Expansions(elsa::sync::FrozenVec<Box<Kernel>>);

impl Expansions {
    pub fn keep(&self, kernel: Kernel) -> &Kernel {
        self.0.push_get(Box::new(kernel))
    }
}

impl fmt::Debug for Expansions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expansions").finish_non_exhaustive()
    }
}

/// What type inference finds.
#[derive(Clone, Debug, Default)]
pub struct Types {
    pub signatures: Signatures,
    /// Where the source file does not fit the kernel.
    pub errors: Vec<Diagnostic>,
    pub own_arrays: Vec<OwnArray>,
}

/// The bounds on II that the mapper states, as `rec_mii` and `res_mii`.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeastIi {
    pub by_recurrence: Option<Cycle>,
    pub by_resources: Option<Cycle>,
}

/// An operation's `dfg_id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpId(pub i64);

impl OpId {
    /// Neura gives the k-th instruction of a move the id `dfg_id × STRIDE + k`.
    pub const STRIDE: i64 = 10_000;
}

/// A link's number in the mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId(pub u32);

impl fmt::Display for OpId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for LinkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub id: OpId,
    pub opcode: Arc<str>,
    /// The results and the name: what a diagnostic underlines.
    pub span: Span,
    /// The whole text, with any regions.
    pub extent: Span,
    pub results: SmallVec<[ResultGroup; 1]>,
    pub operands: SmallVec<[Use; 2]>,
    pub role: Role,
}

impl Operation {
    /// The result of a `mac` that is its input again.
    pub const HANDED_ON: u32 = 1;

    pub fn placement(&self) -> Option<&Placement> {
        match &self.role {
            Role::Placed(placement) => Some(placement),
            _ => None,
        }
    }

    pub fn route(&self) -> Option<&[Step]> {
        match &self.role {
            Role::DataMove(route) | Role::ControlMove(route) => Some(route),
            _ => None,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&AnnotationValue> {
        let annotations = &self.placement()?.annotations;
        annotations.iter().find(|it| it.key == key).map(|it| &it.value)
    }

    /// The name of its address, if it is an `alloca`.
    pub fn local_name(&self) -> Option<String> {
        (&*self.opcode == "ALLOCA").then(|| format!("alloca{}", self.id))
    }

    /// A route that the back end has added to order two accesses. It carries no value.
    pub fn is_token(&self) -> bool {
        self.route().is_some() && self.operands.is_empty()
    }

    pub fn is_mac(&self) -> bool {
        &*self.opcode == "MAC"
    }

    /// The opcode that gives its result from its sources: its own, unless it is a `mac`.
    pub fn plain_opcode(&self) -> &str {
        match (self.is_mac(), self.operands.len()) {
            (true, 1) => "MUL",
            (true, _) => "MUL_ADD",
            (false, _) => &self.opcode,
        }
    }

    /// The operand that `result` is another name for: a `mac` hands on its first.
    pub fn handed_on(&self, result: u32) -> Option<&Use> {
        self.operands.first().filter(|_| result == Self::HANDED_ON && self.is_mac())
    }

    /// What a placed operation reads, in order: its SSA operands with its literals among them.
    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        let literals = self.placement().map_or(&[][..], |placement| &placement.literals);
        let mut pending = literals.iter().peekable();
        let mut operands = self.operands.iter().enumerate();
        (0..self.operands.len() + literals.len()).filter_map(move |position| {
            match pending.next_if(|literal| literal.position == position) {
                Some(literal) => Some(Input::Literal(literal)),
                None => operands.next().map(|(index, operand)| Input::Operand(index, operand)),
            }
        })
    }
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// An SSA operand, with its index among the SSA operands.
    Operand(usize, &'a Use),
    Literal(&'a FoldedLiteral),
}

/// `%18:2` is one name for two results.
#[derive(Clone, Copy, Debug)]
pub struct ResultGroup {
    /// Empty for an operation that a sketch only implies.
    pub name: Span,
    pub count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub span: Span,
    /// `None` where the unit does not define the name.
    pub value: Option<Value>,
}

/// One result of one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub op: OpId,
    pub result: u32,
}

#[derive(Clone, Debug)]
pub enum Role {
    Placed(Box<Placement>),
    /// A route is ordered by cycle.
    DataMove(Vec<Step>),
    ControlMove(Vec<Step>),
    Reserve,
    Yield,
    /// Left without a tile by the mapper.
    Unplaced,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub tile: Tile,
    pub start: Cycle,
    pub latency: Cycle,
    /// The first tile step.
    pub span: Span,
    /// Ordered by position.
    pub literals: Vec<FoldedLiteral>,
    pub annotations: Vec<Annotation>,
}

impl Placement {
    /// The cycle during which the results are written.
    pub fn finish(&self) -> Cycle {
        self.start + self.latency - 1
    }
}

/// A constant that the compiler folded into an attribute, or a configured source.
#[derive(Clone, Debug)]
pub struct FoldedLiteral {
    /// Its index among the instruction's sources.
    pub position: usize,
    pub literal: Literal,
    pub span: Span,
}

/// An attribute that is copied into the instruction, such as a fused operation's `pattern_id`.
#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    pub key: &'static str,
    pub value: AnnotationValue,
}

impl Annotation {
    /// The one key that Neura writes itself, and so in a place of its own.
    pub const REDUCE_ID: &str = "reduce_id";
}

#[derive(Clone, Debug, PartialEq)]
pub enum AnnotationValue {
    Number(i64),
    Text(String),
}

impl fmt::Display for AnnotationValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// One entry of `mapping_locs`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub time: Cycle,
    pub resource: Resource,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Tile(Tile),
    Link(LinkId),
    /// A further cycle on the link of the step before. Only the back end's routes have these.
    InFlight(LinkId),

    Register(u32),
    /// Any other kind, by its name and its `id`.
    Other(Span, Option<u32>),
}
