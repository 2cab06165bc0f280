//! What an instruction of a rewritten operation does on the program's machine.

use crate::base::wording::counted;
use crate::model::machine::Machine;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::opcode::{Behaviour, Executed};
use crate::model::program::Instruction;
use crate::model::signature::Signature;
use crate::model::word::{Scalar, Word};

/// What an opcode computes: as the machine offers it, or else as Neura names it.
pub fn meaning_of(machine: &Machine, opcode: &str) -> Option<Meaning> {
    if machine.is_move(opcode) {
        return Some(Meaning::Copy);
    }
    Meaning::from_name(machine.opcodes.get(opcode).map_or(opcode, |offered| &offered.meaning))
}

pub fn knows_first_firing(meaning: Meaning) -> bool {
    matches!(meaning, Meaning::PhiStart | Meaning::GrantOnce)
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// What the operation itself does, with its strides and its body.
    Own,
    /// A machine's opcode, on words of 32 bits.
    Offered(Behaviour),
    /// Neura's opcode, at the operation's own widths.
    Plain { meaning: Meaning, operand: Scalar, result: Scalar },
}

impl Action {
    /// An error says why there is none. `signature` is that of the operation that it serves.
    pub fn of(
        machine: &Machine,
        instruction: &Instruction,
        signature: &Signature,
    ) -> Result<Self, String> {
        let opcode = &*instruction.opcode;
        let offered = if machine.is_move(opcode) { None } else { machine.opcodes.get(opcode) };
        if machine.is_target && offered.is_none() && !machine.is_move(opcode) {
            return Err(format!("the target does not offer {opcode}"));
        }
        let meaning = meaning_of(machine, opcode)
            .filter(|it| !matches!(it, Meaning::Fused | Meaning::Counter));
        let meaning = meaning.ok_or_else(|| format!("the meaning of {opcode} is not known"))?;
        let (integer, float) = working_types(machine, signature);
        let is_of_words = integer == Scalar::I32 && float == Scalar::F32;
        let behaviour =
            if is_of_words { offered.and_then(|offered| offered.behaviour()) } else { None };
        let (count, arity) = (instruction.sources.len(), meaning.arity());
        let takes_more = behaviour.is_none() && matches!(meaning, Meaning::Phi | Meaning::Gep);
        if count < arity || count > arity && !takes_more {
            let (expected, inst_ref) = (counted(arity, "source"), instruction.inst_ref());
            return Err(format!("{opcode} takes {expected}, and {inst_ref} has {count}"));
        }
        let scalar = |is_float| if is_float { float } else { integer };
        let (operand, result) = match signature.sources.first() {
            Some(&source) if meaning.is_cast() && signature.meaning.is_cast() => {
                (source, signature.results[0])
            }
            _ => (scalar(meaning.reads_floats()), scalar(meaning.gives_float())),
        };
        Ok(behaviour.map_or(Self::Plain { meaning, operand, result }, Self::Offered))
    }

    pub fn meaning(self, signature: &Signature) -> Meaning {
        match self {
            Self::Own => signature.meaning,
            Self::Offered(behaviour) => behaviour.meaning,
            Self::Plain { meaning, .. } => meaning,
        }
    }

    /// The type that it reads an address as.
    pub fn operand(self) -> Scalar {
        match self {
            Self::Plain { operand, .. } => operand,
            Self::Own | Self::Offered(_) => Scalar::I32,
        }
    }

    /// An error is a crash, or a result that nothing defines.
    #[inline]
    pub fn execute(&self, sources: &[Word], is_first: bool) -> Result<Word, Undefined> {
        match self {
            Self::Own => unreachable!("the trial evaluates the operation's signature itself"),
            Self::Plain { meaning, operand, result } => {
                meaning.evaluate(*operand, *result, sources, is_first)
            }
            Self::Offered(behaviour) => match behaviour.execute(sources, is_first) {
                Executed::Gives(word) | Executed::Undefined(word, Undefined::TwoValidSources) => {
                    Ok(word)
                }
                Executed::Undefined(_, cause) | Executed::Crashes(cause) => Err(cause),
            },
        }
    }
}

/// The integer and the float type that helpers compute in: the widest that the operation has.
pub fn working_types(machine: &Machine, signature: &Signature) -> (Scalar, Scalar) {
    if machine.is_target {
        return (Scalar::I32, Scalar::F32);
    }
    let parts = signature.plain_parts();
    let scalars: Vec<_> = parts.flat_map(|part| part.sources.iter().chain(&part.results)).collect();
    let width = scalars.iter().map(|scalar| scalar.width()).max().unwrap_or(32);
    let floats = scalars.into_iter().filter(|scalar| scalar.is_float());
    let float = floats.max_by_key(|scalar| scalar.width()).copied();
    (Scalar::Int(width as u8), float.unwrap_or(Scalar::F32))
}
