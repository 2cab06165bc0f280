//! Searches the rules' rewrites for the shortest form of a term that the machine can run.
//!
//! This is equality saturation in miniature: the rules rewrite every known term for a bounded number
//! of rounds, and the cheapest form of each is then extracted bottom-up, to a fixed point.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::backend::definitions::folded;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{Reason, View, rows};
use crate::model::machine::Machine;
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// How often results are rewritten again. The built-in rules need six rounds at most.
const ROUNDS: usize = 10;
/// Beyond this many terms for each that was asked for, rewrites are only chasing each other.
const TERMS_PER_ROOT: usize = 400;

/// A larger result is no use, and rewriting it again could pass the limit on terms.
const MOST_PARTS: usize = 100;

/// A term in the machine's opcodes.
#[derive(Clone)]
pub struct Form {
    pub tree: Tree,
    /// The rewrites that led to it, each as `file:line`.
    pub rules: Vec<String>,
    pub cost: Cost,
}

/// Forms are compared by these, in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    instructions: usize,
    /// Those whose opcode is not named after its meaning.
    renamed: usize,
    longest_chain: usize,
}

#[derive(Default)]
struct Node {
    is_fit: bool,
    rewrites: Vec<(Tree, Reason)>,
    best: Option<Form>,
}

pub struct Forms<'a> {
    machine: &'a Machine,
    /// In order of discovery, so that the result does not depend on hashing.
    terms: Vec<Tree>,
    nodes: FxHashMap<Tree, Node>,
}

impl<'a> Forms<'a> {
    /// Finds the forms of `roots`, which are [`simplified`].
    pub fn search(
        view: &mut View,
        machine: &'a Machine,
        roots: &[Tree],
    ) -> Result<Self, Diagnostic> {
        let mut forms = Self { machine, terms: Vec::new(), nodes: FxHashMap::default() };
        roots.iter().for_each(|root| forms.discover(root));
        let mut asked = 0;
        for _ in 0..ROUNDS {
            let known = forms.terms.len();
            if asked == known || known > TERMS_PER_ROOT * roots.len() {
                break;
            }
            forms.ask(view, asked)?;
            asked = known;
        }
        while forms.improve() {}
        Ok(forms)
    }

    fn discover(&mut self, term: &Tree) {
        if let Tree::Apply(_, arguments) = term
            && !self.nodes.contains_key(term)
        {
            arguments.iter().for_each(|argument| self.discover(argument));
            self.terms.push(term.clone());
            self.nodes.insert(term.clone(), Node::default());
        }
    }

    /// Puts the terms from number `first` on to the rules, under negative ids.
    fn ask(&mut self, view: &mut View, first: usize) -> Result<(), Diagnostic> {
        let terms = self.terms[first..].to_vec();
        view.compute((1..).map(|number: i64| -number).zip(&terms));
        let term = |id: i64| terms.get(usize::try_from(-1 - id).ok()?);
        let unfit = view.rows::<rows::Unfit>()?;
        let unfit: FxHashSet<_> = unfit.iter().filter_map(|row| term(row.id)).collect();
        for term in &terms {
            let is_fit = !unfit.contains(term) && self.opcode(term).is_some();
            self.nodes.entry(term.clone()).or_default().is_fit = is_fit;
        }
        let demanded = view.rows::<rows::Becomes>()?.into_iter();
        let demanded = demanded.map(|row| (row.id, row.term.clone(), row.reason));
        let offered = view.rows::<rows::MayBecome>()?.into_iter();
        for (id, rewritten, rule) in
            demanded.chain(offered.map(|row| (row.id, row.term.clone(), row.reason)))
        {
            let Some(term) = term(id) else { continue };
            let rewritten = simplified(&rewritten, self.machine);
            if parts(&rewritten) > MOST_PARTS {
                continue;
            }
            // A term that runs as it is has no use for a longer one.
            if !self.nodes[term].is_fit || steps(&rewritten).len() < steps(term).len() {
                self.discover(&rewritten);
                self.nodes.entry(term.clone()).or_default().rewrites.push((rewritten, rule));
            }
        }
        Ok(())
    }

    /// One sweep, from the latest terms to those that they were rewritten from.
    fn improve(&mut self) -> bool {
        let mut has_improved = false;
        for term in self.terms.iter().rev() {
            let node = &self.nodes[term];
            let rewritten =
                node.rewrites.iter().filter_map(|(tree, rule)| self.by_rule(tree, rule));
            let direct = node.is_fit.then(|| self.direct(term)).flatten();
            let best = direct.into_iter().chain(rewritten).min_by_key(|form| form.cost);
            if let Some(best) =
                best.filter(|best| node.best.as_ref().is_none_or(|known| best.cost < known.cost))
            {
                self.nodes.entry(term.clone()).or_default().best = Some(best);
                has_improved = true;
            }
        }
        has_improved
    }

    pub fn best(&self, term: &Tree) -> Option<Form> {
        match term {
            Tree::Apply(..) => self.nodes.get(term)?.best.clone(),
            leaf => Some(Form { tree: leaf.clone(), rules: Vec::new(), cost: Cost::default() }),
        }
    }

    /// The best form of what `rule` rewrites something to.
    pub fn by_rule(&self, rewritten: &Tree, rule: &Reason) -> Option<Form> {
        let mut form = self.best(rewritten)?;
        form.rules.insert(0, rule.cite());
        Some(form)
    }

    /// The term's own opcode, on the best forms of its arguments.
    fn direct(&self, term: &Tree) -> Option<Form> {
        let Tree::Apply(meaning, arguments) = term else { return None };
        let parts: Vec<_> =
            arguments.iter().map(|argument| self.best(argument)).collect::<Option<_>>()?;
        let opcode = self.opcode(term)?;
        let renamed = parts.iter().map(|part| part.cost.renamed).sum::<usize>()
            + usize::from(opcode != *meaning);
        let longest_chain = parts.iter().map(|part| part.cost.longest_chain).max().unwrap_or(0) + 1;
        let rules = parts.iter().flat_map(|part| part.rules.iter().cloned()).collect();
        let tree = Tree::Apply(opcode, parts.into_iter().map(|part| part.tree).collect());
        let instructions =
            steps(&tree).into_iter().map(|step| 1 + self.staged_literals(step)).sum();
        Some(Form { tree, rules, cost: Cost { instructions, renamed, longest_chain } })
    }

    /// How many `CONSTANT`s an instruction will need.
    fn staged_literals(&self, step: &Tree) -> usize {
        let Tree::Apply(opcode, arguments) = step else { return 0 };
        let positions =
            || (0..arguments.len()).filter(|&at| matches!(arguments[at], Tree::Literal(_)));
        let taken = positions().filter(|&at| self.machine.takes_literal(opcode, at)).count();
        positions().count()
            - taken.min(self.machine.most_literals.map_or(usize::MAX, |most| most as usize))
    }

    /// The opcode that computes the term's root exactly, validity included.
    pub fn opcode(&self, term: &Tree) -> Option<Arc<str>> {
        let Tree::Apply(meaning, arguments) = term else { return None };
        let is_exact = |opcode: &&str| {
            let Some(offered) = self.machine.opcodes.get(*opcode) else { return true };
            let sources = |is_ignored: bool| {
                let chosen = arguments
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| offered.ignored_validity.contains(at) == is_ignored);
                chosen.flat_map(|(_, argument)| variables(argument)).collect::<FxHashSet<_>>()
            };
            Meaning::from_name(&offered.meaning)
                .is_none_or(|known| known.arity() == arguments.len())
                && (offered.ignored_validity.is_empty() || sources(true).is_subset(&sources(false)))
        };
        self.machine.opcodes_for(meaning).find(is_exact).map(Arc::from)
    }
}

/// The distinct applications within a term, each after its arguments.
pub fn steps(term: &Tree) -> Vec<&Tree> {
    fn add<'t>(term: &'t Tree, steps: &mut Vec<&'t Tree>) {
        if let Tree::Apply(_, arguments) = term
            && !steps.contains(&term)
        {
            arguments.iter().for_each(|argument| add(argument, steps));
            steps.push(term);
        }
    }
    let mut steps = Vec::new();
    add(term, &mut steps);
    steps
}

fn parts(term: &Tree) -> usize {
    match term {
        Tree::Apply(_, arguments) => 1 + arguments.iter().map(parts).sum::<usize>(),
        _ => 1,
    }
}

pub fn variables(term: &Tree) -> Vec<usize> {
    match term {
        Tree::Literal(_) => Vec::new(),
        Tree::Source(position) => vec![*position],
        Tree::Apply(_, arguments) => arguments.iter().flat_map(variables).collect(),
    }
}

/// Under a target, with literals as signed words, and arithmetic on literals alone worked out.
pub fn simplified(term: &Tree, machine: &Machine) -> Tree {
    match term {
        Tree::Literal(value) if machine.is_target => Tree::Literal((*value as i32).into()),
        Tree::Apply(name, arguments) if machine.is_target => {
            let arguments: Vec<_> =
                arguments.iter().map(|argument| simplified(argument, machine)).collect();
            folded(name, &arguments, Scalar::I32)
                .unwrap_or_else(|| Tree::Apply(Arc::clone(name), arguments))
        }
        _ => term.clone(),
    }
}
