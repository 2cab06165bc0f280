//! Stratification, by the strongly connected components of the relations' dependency graph.
//!
//! Invariant: a relation is complete before any rule negates or aggregates it.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Atom, Clause, Premise, RelationId, RuleSet};
use crate::base::diagnostic::Diagnostic;

pub fn stratify(rules: &RuleSet) -> Result<Vec<Vec<RelationId>>, Vec<Diagnostic>> {
    let mut needs: DiGraph<(), ()> = DiGraph::new();
    let nodes: Vec<NodeIndex> = rules.relations.iter().map(|_| needs.add_node(())).collect();
    for clause in &rules.clauses {
        for atom in clause.body.premises.iter().filter_map(Premise::atom) {
            needs.add_edge(nodes[clause.head.relation], nodes[atom.relation], ());
        }
    }
    let strata: Vec<Vec<RelationId>> = kosaraju_scc(&needs)
        .into_iter()
        .map(|stratum| stratum.into_iter().map(NodeIndex::index).collect())
        .collect();
    let mut stratum_of = vec![0; nodes.len()];
    for (number, stratum) in strata.iter().enumerate() {
        stratum.iter().for_each(|&relation| stratum_of[relation] = number);
    }
    // Latest first: the earlier layers were sound, so a later rule closed any cycle.
    let mut recursions = vec![Vec::new(); strata.len()];
    for clause in rules.clauses.iter().rev() {
        let stratum = stratum_of[clause.head.relation];
        for premise in &clause.body.premises {
            if let Some(atom) = premise.atom().filter(|atom| stratum_of[atom.relation] == stratum) {
                let is_negative = !matches!(premise, Premise::Holds(_));
                recursions[stratum].push(Recursion { clause, atom, is_negative });
            }
        }
    }
    let errors: Vec<_> =
        recursions.iter().filter_map(|within| negative_cycle(rules, within)).collect();
    if errors.is_empty() { Ok(strata) } else { Err(errors) }
}

/// A premise that reads the stratum of its own head.
#[derive(Clone, Copy)]
struct Recursion<'a> {
    clause: &'a Clause,
    atom: &'a Atom,
    is_negative: bool,
}

fn negative_cycle(rules: &RuleSet, recursions: &[Recursion]) -> Option<Diagnostic> {
    let negation = *recursions.iter().find(|recursion| recursion.is_negative)?;
    let latest = recursions[0];
    let blamed = if latest.clause.layer > negation.clause.layer { latest } else { negation };
    let name = |relation: RelationId| &rules.relations[relation].name;
    let (head, needed) = (name(negation.clause.head.relation), name(negation.atom.relation));
    let place = negation.clause.body.source.cite(negation.atom.span);
    let error =
        Diagnostic::error(format!("negation through recursion: `{needed}` depends on `{head}`"))
            .at(&blamed.clause.body.source, blamed.atom.span)
            .note(format!(
                "`{head}` negates or aggregates `{needed}` at {place}, so needs all of it first"
            ))
            .help("state the condition on relations that do not depend on this rule's result");
    Some(error)
}
