//! The signature of one operation that is not fused, from its opcode and its stated types.

use super::types::Type;
use crate::base::wording::counted;
use crate::model::meaning::Meaning;
use crate::model::signature::{Formula, Index, Signature};
use crate::model::word::Scalar;
use crate::read::mlir::pieces::{attribute, integers};

pub const NO_BASE: &str = "it has no base address";

/// What is stated of one source.
#[derive(Clone)]
pub struct Stated {
    pub of_type: Type,
    /// Where a literal's type and an operand's differ, the operand's is used.
    pub is_literal: bool,
}

/// An error says why the meaning is unknown. `pieces` are those of the operation's text.
pub fn signature(
    opcode: &str,
    pieces: &[&str],
    sources: &[Stated],
    result: &Type,
) -> Result<Signature, String> {
    let mut meaning = meaning(opcode, pieces).ok_or("it is none of Neura's scalar operations")?;
    check_arity(meaning, sources.len())?;
    for stated in sources.iter().map(|source| &source.of_type).chain([result]) {
        if let Type::Other(name) = stated {
            return Err(format!("no word holds its type `{name}`"));
        }
    }
    let own = |position: usize| sources.get(position)?.of_type.scalar();
    let common = |among: &[Stated]| {
        let typed = among.iter().filter(|source| source.of_type.scalar().is_some());
        typed.min_by_key(|source| source.is_literal)?.of_type.scalar()
    };
    let of_kind = |stated: Option<Scalar>, is_float: bool| {
        let default = if is_float { Scalar::F32 } else { Scalar::I32 };
        stated.filter(|scalar| scalar.is_float() == is_float).unwrap_or(default)
    };
    let passed_on = |among| result.scalar().or_else(|| common(among)).unwrap_or(Scalar::I32);
    let computed = of_kind(result.scalar(), meaning.gives_float());
    let condition = |position| own(position).unwrap_or(Scalar::Int(1));
    let all = |scalar| vec![scalar; sources.len()];
    let base = usize::from(meaning.is_store());
    let address = |value: Option<Scalar>| {
        let indices = (base + 1..sources.len()).map(|position| of_kind(own(position), false));
        let pointer = own(base).filter(|scalar| scalar.width() >= 32 && !scalar.is_float());
        value.into_iter().chain([pointer.unwrap_or(Scalar::Pointer)]).chain(indices).collect()
    };

    use Meaning::*;
    let (scalars, result): (Vec<Scalar>, Scalar) = match meaning {
        Copy | Constant | GrantOnce | GrantAlways | Phi | PhiStart => {
            (all(passed_on(sources)), passed_on(sources))
        }
        GrantPredicate => (vec![passed_on(&sources[..1]), condition(1)], passed_on(&sources[..1])),
        Sel => {
            let arm = passed_on(&sources[1..]);
            (vec![condition(0), arm, arm], arm)
        }
        ReturnValue | ReturnVoid => {
            let value = own(0).unwrap_or(Scalar::I32);
            (all(value), value)
        }
        ExtractPredicate => (all(condition(0)), Scalar::Int(1)),
        Gep => (address(None), computed),
        Load | LoadIndexed => (address(None), result.scalar().unwrap_or(Scalar::I32)),
        Store | StoreIndexed => {
            let value = own(0).unwrap_or(Scalar::I32);
            (address(Some(value)), value)
        }
        _ if meaning == Not || meaning.is_comparison() || meaning.is_cast() => {
            (all(of_kind(common(sources), meaning.reads_floats())), computed)
        }
        _ => (all(computed), computed),
    };
    if meaning == Sext && result.width() < scalars[0].width() {
        meaning = Trunc;
    }
    let has_address = meaning == Gep || meaning.is_load() || meaning.is_store();
    Ok(Signature {
        meaning,
        sources: scalars.into(),
        results: [result].into(),
        address: has_address.then(|| formula(meaning, pieces, sources, base)).transpose()?,
        body: None,
        is_sign_assumed: meaning.is_division(),
    })
}

fn meaning(opcode: &str, pieces: &[&str]) -> Option<Meaning> {
    // The custom form prints it as `<"maximum">`, and the generic form as an attribute.
    let keeps_nan = || {
        let stated = attribute(pieces, "nan_semantic").unwrap_or_else(|| pieces.to_vec());
        stated.iter().any(|piece| piece.trim_end_matches('>').ends_with("imum\""))
    };
    Some(match Meaning::from_name(opcode) {
        Some(Meaning::Fmax) if keeps_nan() => Meaning::Fmaximum,
        Some(Meaning::Fmin) if keeps_nan() => Meaning::Fminimum,
        Some(Meaning::Fused) => return None,
        Some(meaning) => meaning,
        None if matches!(opcode, "ARITH.CONSTANT" | "LLVM.MLIR.CONSTANT") => Meaning::Constant,
        None if matches!(opcode, "MEMREF.GET_GLOBAL") => Meaning::Constant,
        None if opcode == "DATA_MOV" => Meaning::Copy,
        None => return None,
    })
}

fn check_arity(meaning: Meaning, sources: usize) -> Result<(), String> {
    let fits = match meaning {
        Meaning::Phi | Meaning::LoadIndexed | Meaning::StoreIndexed => sources >= meaning.arity(),
        Meaning::Gep => sources >= 1,
        Meaning::ReturnVoid => sources <= 1,
        _ => sources == meaning.arity(),
    };
    let (expected, found) = (counted(meaning.arity(), "source"), sources);
    if fits { Ok(()) } else { Err(format!("it takes {expected}, and has {found}")) }
}

fn formula(
    meaning: Meaning,
    pieces: &[&str],
    sources: &[Stated],
    base: usize,
) -> Result<Formula, String> {
    let count = sources.len() - base - 1;
    let is_indexed = matches!(meaning, Meaning::LoadIndexed | Meaning::StoreIndexed);
    let strides = match (attribute(pieces, "strides"), &sources[base].of_type) {
        (Some(stated), _) => Some(integers(&stated).ok_or("its `strides` are not integers")?),
        (None, Type::Memref(strides)) if count > 0 => {
            let strides: Option<Vec<i64>> = strides.iter().copied().collect();
            Some(strides.ok_or("an inner size of its memref is not fixed")?)
        }
        (None, Type::Scalar(Scalar::Int(_))) if is_indexed && !sources[base].is_literal => {
            return Err(NO_BASE.into());
        }
        _ => None,
    };
    if let Some(strides) = strides.as_ref().filter(|strides| strides.len() != count) {
        return Err(format!("it has {} for {count} indices", counted(strides.len(), "stride")));
    }
    let index = |number: usize| Index {
        source: base + 1 + number,
        multiplier: strides.as_ref().map_or(1, |strides| strides[number]),
        divisor: 1,
    };
    Ok(Formula {
        base,
        indices: (0..count).map(index).collect(),
        is_assumed: strides.is_none() && count > 0,
        ..Formula::default()
    })
}
