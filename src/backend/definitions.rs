//! Named terms. A rule names a part that several others share, or that reads its own earlier value.

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{View, rows};
use crate::model::meaning::Meaning;
use crate::model::word::{Scalar, Word};

/// `EARLIER(name)` is what `name` had in the iteration before.
pub const EARLIER: &str = "EARLIER";

pub struct Definitions {
    stated: FxHashMap<Tree, Tree>,
    /// Those that have been needed, with their constants worked out.
    simplified: FxHashMap<Tree, Tree>,
    /// The type of the integers in the terms.
    integer: Scalar,
}

impl Definitions {
    pub fn read(view: &mut View, integer: Scalar) -> Result<Self, Diagnostic> {
        let rows = view.rows::<rows::StandsFor>()?;
        let stated = rows.iter().map(|row| (row.name.clone(), row.term.clone())).collect();
        Ok(Self { stated, simplified: FxHashMap::default(), integer })
    }

    /// Whether `term` has a name in it.
    pub fn are_in(&self, term: &Tree) -> bool {
        let Tree::Apply(_, arguments) = term else { return false };
        self.stated.contains_key(term)
            || self.simplified.contains_key(term)
            || arguments.iter().any(|it| self.are_in(it))
    }

    /// What a name within a [`simplified`](Self::simplified) term stands for.
    pub fn get(&self, name: &Tree) -> Option<&Tree> {
        self.simplified.get(name)
    }

    /// `term` with its constants worked out, and without the names that stand for one.
    pub fn simplified(&mut self, term: &Tree) -> Tree {
        if let Some(stated) = self.stated.remove(term) {
            let simplified = self.simplified(&stated);
            self.simplified.insert(term.clone(), simplified);
        }
        match (self.get(term), term) {
            (Some(literal @ Tree::Literal(_)), _) => literal.clone(),
            (None, Tree::Apply(name, arguments)) if &**name != EARLIER => {
                let arguments: Vec<_> = arguments.iter().map(|it| self.simplified(it)).collect();
                folded(name, &arguments, self.integer)
                    .unwrap_or_else(|| Tree::Apply(name.clone(), arguments))
            }
            _ => term.clone(),
        }
    }
}

/// The result of arithmetic on literals alone. A float is its binary32 bits.
pub fn folded(name: &str, arguments: &[Tree], integer: Scalar) -> Option<Tree> {
    let word = |argument: &Tree| match argument {
        Tree::Literal(value) => Some(Word::valid(*value as u64)),
        _ => None,
    };
    let words: Vec<_> = arguments.iter().map(word).collect::<Option<_>>()?;
    let meaning = Meaning::from_name(name)?;
    let scalar = match meaning {
        Meaning::Fadd | Meaning::Fsub | Meaning::Fmul => Scalar::F32,
        _ if (Meaning::Add..=Meaning::IcmpUge).contains(&meaning) => integer,
        _ => return None,
    };
    let result = meaning.evaluate(scalar, scalar, &words, false).ok()?;
    Some(Tree::Literal(integer.signed(result.bits)))
}
