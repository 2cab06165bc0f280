//! Orders relations so that each is complete before it is negated or aggregated.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Clause, Premise, RelationId, RuleSet};
use crate::base::diagnostic::Diagnostic;

pub fn stratify(rules: &RuleSet) -> Result<Vec<Vec<RelationId>>, Diagnostic> {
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
    refuse_negative_cycles(rules, &stratum_of)?;
    Ok(strata)
}

fn refuse_negative_cycles(rules: &RuleSet, stratum_of: &[usize]) -> Result<(), Diagnostic> {
    // Latest first: the built-in rules are sound, so a user's rule closed the cycle.
    let recursive = rules.clauses.iter().rev().flat_map(|clause: &Clause| {
        clause.body.premises.iter().filter_map(move |premise| {
            let atom = premise.atom()?;
            let stratum = stratum_of[atom.relation];
            let is_negative = !matches!(premise, Premise::Holds(_));
            (stratum == stratum_of[clause.head.relation]).then_some((
                clause,
                atom,
                is_negative,
                stratum,
            ))
        })
    });
    let Some((negating, negated, _, stratum)) = recursive.clone().find(|edge| edge.2) else {
        return Ok(());
    };
    let is_users = |clause: &Clause| {
        !rules.relations[..rules.built_in]
            .iter()
            .any(|relation| std::sync::Arc::ptr_eq(&relation.source, &clause.body.source))
    };
    let latest = recursive.clone().find(|edge| edge.3 == stratum).filter(|_| !is_users(negating));
    let (blamed, atom) = latest.map_or((negating, negated), |edge| (edge.0, edge.1));
    let name = |relation: RelationId| &rules.relations[relation].name;
    let (head, needed) = (name(negating.head.relation), name(negated.relation));
    let place = negating.body.source.cite(negated.span);
    Err(Diagnostic::error(format!("negation through recursion: `{needed}` depends on `{head}`"))
        .at(&blamed.body.source, atom.span)
        .note(format!(
            "`{head}` negates or aggregates `{needed}` at {place}, so needs all of it first"
        ))
        .help("state the condition on relations that do not depend on this rule's result"))
}
