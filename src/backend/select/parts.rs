//! The named parts of a long rewrite. Each is selected alone, since the whole would be an
//! exponentially large tree, and the others read it as one more source.

use rustc_hash::FxHashMap;

use super::forms::{Form, Forms, variables};
use crate::backend::definitions::Definitions;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::View;
use crate::model::word::Scalar;

/// The source that is part 0. No operation has so many.
const FIRST: usize = 1 << 20;

pub struct Parts {
    definitions: Definitions,
    numbers: FxHashMap<Tree, usize>,
    /// Each reads only earlier ones.
    pub terms: Vec<Tree>,
}

impl Parts {
    pub fn read(view: &mut View) -> Result<Self, Diagnostic> {
        let integer =
            if view.session.context.machine.is_target { Scalar::I32 } else { Scalar::I64 };
        Ok(Self {
            definitions: Definitions::read(view, integer)?,
            numbers: FxHashMap::default(),
            terms: Vec::new(),
        })
    }

    /// `term` with a source for each name.
    pub fn numbered(&mut self, term: &Tree) -> Tree {
        if !self.definitions.are_in(term) {
            return term.clone();
        }
        let term = self.definitions.simplified(term);
        self.number(&term)
    }

    fn number(&mut self, term: &Tree) -> Tree {
        if !self.numbers.contains_key(term)
            && let Some(definition) = self.definitions.get(term).cloned()
        {
            let part = self.number(&definition);
            self.numbers.insert(term.clone(), self.terms.len());
            self.terms.push(part);
        }
        match (self.numbers.get(term), term) {
            (Some(number), _) => Tree::Source(FIRST + number),
            (None, Tree::Apply(name, arguments)) => {
                Tree::Apply(name.clone(), arguments.iter().map(|it| self.number(it)).collect())
            }
            (None, leaf) => leaf.clone(),
        }
    }

    /// The source and the best form of each part that `tree` needs, in order. `None` if one has none.
    pub fn forms_for(&self, tree: &Tree, forms: &Forms) -> Option<Vec<(Tree, Form)>> {
        let (mut needed, mut found) = (variables(tree), Vec::new());
        for (number, term) in self.terms.iter().enumerate().rev() {
            if needed.contains(&(FIRST + number)) {
                let form = forms.best(term)?;
                needed.extend(variables(&form.tree));
                found.push((Tree::Source(FIRST + number), form));
            }
        }
        found.reverse();
        Some(found)
    }
}
