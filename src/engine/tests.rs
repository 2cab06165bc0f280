//! The two engines derive the same rows, and a missing rule is noticed.

#![allow(dead_code, reason = "the support modules serve other tests too")]

#[path = "../../tests/support/corpus.rs"]
mod corpus;
#[path = "../../tests/support/mapping/mod.rs"]
mod mapping;
#[path = "../../tests/support/sketch.rs"]
mod sketch;

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;
use proptest::prelude::*;

use super::*;
use crate::base::bounds;
use crate::base::source::Source;
use crate::datalog::language::RuleSet;
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::kernel::OpId;
use crate::pipeline::{Driver, Unit};
use crate::read::mlir;

fn rows(rules: &Rules, relations: &Relations) -> BTreeSet<(String, Vec<i64>)> {
    let mut rows = BTreeSet::new();
    relations.for_each_row(|relation, row| {
        rows.insert((rules.set.relations[relation].name.clone(), row.to_vec()));
    });
    rows
}

/// Returns the names of the relations that have rows.
fn assert_engines_agree(mlir: &str, architecture: &str) -> BTreeSet<String> {
    let rules = Rules::load(None, &[], bounds::DEFAULT_MAX_ROWS).unwrap();
    let architecture = Architecture::parse("architecture.yaml", architecture).unwrap();
    let mut names = BTreeSet::new();
    for kernel in mlir::salvage(&Source::new("mapped.mlir", mlir)).unwrap() {
        let array = Array::new(&architecture, &kernel);
        let (kernel, array) = (&kernel, &array);
        let context = || Context::new(kernel, array, Default::default(), Default::default());
        let [compiled, evaluated] = [false, true].map(|evaluates| {
            rows(&rules, &Session::new(context(), &rules, evaluates).route(None).unwrap())
        });
        assert_eq!(compiled, evaluated);
        names.extend(compiled.into_iter().map(|(name, _)| name));
    }
    names
}

#[test]
fn rules_may_name_every_meaning() {
    let rules = Rules::load(None, &[], usize::MAX).unwrap();
    for meaning in crate::model::meaning::Meaning::ALL {
        let query = Source::new("query", format!("means(op, {:?})", meaning.name()));
        assert!(rules.set.query(&query).unwrap().warnings.is_empty(), "{meaning:?}");
    }
}

#[test]
fn the_engines_agree_on_every_case() {
    let refused = ["dot.merged", "dot.express_4x1", "dot.wrong_architecture"];
    let refused = refused.map(|name| corpus::fixtures().join("refused").join(name));
    let mut names = BTreeSet::new();
    for case in corpus::cases().into_iter().chain(refused) {
        let read = |name| corpus::read(case.join(name));
        names.extend(assert_engines_agree(&read("mapped.mlir"), &read("architecture.yaml")));
    }
    for case in corpus::entries(&corpus::fixtures().join("systolic")) {
        names.extend(assert_engines_agree(&corpus::read(case.join("mapped.mlir")), ""));
    }
    let cases = ["forward", "deposit", "egress", "transfer", "hold", "hand_on"];
    for name in cases.into_iter().chain(["self_timed", "unrouted", "link_not_adjacent"]) {
        assert!(names.contains(name), "no case has a row of `{name}`");
    }
}

proptest! {
    #![proptest_config(mapping::seeded(48))]

    #[test]
    fn the_engines_agree_on_random_mappings(seed: u64) {
        let mapping = mapping::generate(&mapping::Shape::random(seed), seed);
        assert_engines_agree(&mapping.mlir, &mapping.architecture);
        // On the wrong array, and as an excerpt with holes, the rules for faults fire too.
        assert_engines_agree(&mapping.mlir, "");
        let operations = mapping.mlir.lines().filter(|line| line.contains("mapping_locs"));
        assert_engines_agree(&operations.step_by(2).collect::<Vec<_>>().join("\n"), "");
    }
}

#[test]
fn a_snapshot_restores_the_rules_as_they_were_parsed() {
    const TEXT: &str = "port UP (0, 2) opposite DOWN; place FIFO;
                        /// Where from.
                        relation from(rank: Int, place: Place, term: Term);
                        from(1, UP, ADD(source0, #2));
                        from(rank + 1, FIFO, term) <-- from(rank, DOWN, term), if rank < 3;";
    let parsed = RuleSet::built_in(&[Source::new("r.dl", TEXT)]).unwrap();

    let restored = RuleSet::from_snapshot(parsed.snapshot().leak(), |_| TEXT);

    let whole = |set: &RuleSet| format!("{:?}", (&set.relations, &set.clauses, &set.strata));
    assert_eq!(whole(&restored), whole(&parsed));
    assert_eq!(restored.places, parsed.places);
    assert_eq!(restored.relations[0].reminder(), parsed.relations[0].reminder());
}

#[test]
fn a_compiled_rule_that_overflows_is_named() {
    let time = vec![(OpId(1), 0, i64::MAX), (OpId(1), 1, 0)];

    let error = compiled::run(Relations { time, ..Relations::default() }).err().unwrap();

    assert!(error.message().starts_with("the rule at rules/route/faults.dl:"), "{error}");
    assert!(compiled::run(Relations::default()).is_ok(), "the failure outlived its run");
}

#[test]
fn without_the_egress_rule_its_steps_are_an_error() {
    let files = Vec::from_iter(embedded::ROUTE.iter().map(|&(name, text)| {
        let declarations = text.split("/// A value that has waited").next().unwrap();
        Source::new(name, declarations)
    }));
    let set = RuleSet::built_in(&files).unwrap();
    assert_eq!(set.deriving(set.find("egress").unwrap()).count(), 0);
    let shared =
        Vec::from_iter(embedded::SHARED.iter().map(|&(name, text)| Source::new(name, text)));
    let count = set.relations.len();
    let rules =
        Rules::of(set.with_built_in(&shared).unwrap(), count, false, bounds::DEFAULT_MAX_ROWS)
            .unwrap();
    let rules = Rules { reroutes: true, ..rules };
    let mlir = sketch::mlir(
        4,
        "%a = constant at 0,0 0 {value = 7}
         %m = data_mov %a via $0 EAST
         %b = not %m at 1,0 2",
    );
    let kernel = &crate::parse("mapped.mlir", &mlir).unwrap()[0];
    let array = Array::new(&Architecture::default(), kernel);

    let unit = Unit {
        kernel,
        array: &array,
        bindings: &Default::default(),
        source: None,
        given: None,
        expected: None,
    };
    let errors = Driver::new(rules).run(unit).diagnostics;

    let [error] = errors.as_slice() else { panic!("{errors:?}") };
    assert_eq!(
        error.message(),
        "no rule covers step 0 (register $0 at cycle 0) followed by step 1 (link 0 at cycle 1) \
         of DATA_MOV 2 (%m)"
    );
    assert_eq!(error.line(), Some(3));
}
