//! What the stages ask of rule sets and databases. The language is tested through the commands.

use std::sync::Arc;

use pretty_assertions::assert_eq;

use super::language::RuleSet;
use super::term::Tree;
use super::{Cells, Database, Texts};
use crate::base::source::Source;
use crate::base::wording::joined;

fn file(text: &str) -> [Arc<Source>; 1] {
    [Source::new("rules.dl", text)]
}

fn open(built_in: &str, layers: &[&str]) -> Database {
    let rules = RuleSet::built_in(&file(built_in)).unwrap();
    let rules = layers.iter().fold(rules, |rules, layer| rules.with(&file(layer)).unwrap());
    let mut database = Database::new(
        Arc::new(rules),
        Texts::with_hasher(Default::default()),
        Default::default(),
        1000,
    );
    database.tally = Some(Arc::default());
    database
}

fn firings(database: &Database) -> Vec<u64> {
    let tally = database.tally.as_ref().unwrap();
    (0..database.rules.clauses.len()).map(|clause| tally.of(clause)).collect()
}

fn id(database: &Database, name: &str) -> usize {
    database.rules.built_in_id(name)
}

/// The first column of the rows that a built-in relation has now.
fn rows(database: &Database, name: &str) -> Vec<i64> {
    database.rows(id(database, name)).map(|row| row[0]).collect()
}

fn reload(database: &mut Database, relation: usize, numbers: impl IntoIterator<Item = i64>) {
    let rows = Vec::from_iter(numbers.into_iter().map(|number| Cells::from_slice(&[number])));
    database.reload(relation, &rows);
}

fn ask(database: &mut Database, query: &str) -> String {
    let body = database.rules.query(&Source::new("query", query)).unwrap();
    let answer = database.query(&body).unwrap();
    joined(answer.rows.iter().map(|row| database.show(answer.columns[0].1, row[0])), " ")
}

const CHAIN: &str = "relation a(Int); relation b(Int); relation c(Int); relation other(Int);
    b(n + 1) <-- a(n);  c(n * 2) <-- b(n);  other(7);";

#[test]
fn only_what_is_required_is_evaluated() {
    let mut database = open(CHAIN, &[]);
    let [a, b] = ["a", "b"].map(|name| id(&database, name));
    database.load(a, &[1]);
    database.require(&[b]).unwrap();
    assert_eq!(["b", "c", "other"].map(|name| rows(&database, name)), [vec![2], vec![], vec![]]);
    assert_eq!(database.rules.dependencies(&[b]), [true, true, false, false]);
    assert_eq!(ask(&mut database, "c"), "4");
    assert_eq!(firings(&database), [1, 1, 0]);
}

#[test]
fn reloading_resets_what_was_derived_and_keeps_the_rest() {
    let mut database = open(CHAIN, &[]);
    let [a, b] = ["a", "b"].map(|name| id(&database, name));
    database.load(a, &[1]);
    database.load(b, &[50]);
    database.evaluate().unwrap();
    reload(&mut database, a, []);
    assert_eq!(["b", "c", "other"].map(|name| rows(&database, name)), [vec![50], vec![], vec![7]]);
    database.load(a, &[2]);
    assert_eq!(ask(&mut database, "c"), "6 100");
    database.load(a, &[3]);
    assert_eq!(ask(&mut database, "c"), "6 8 100");
    assert_eq!(firings(&database), [4, 7, 1]);
}

#[test]
fn rules_run_again_only_if_the_loaded_rows_differ() {
    let mut database = open(CHAIN, &[]);
    let a = id(&database, "a");
    let mut after = |numbers: &[i64]| {
        reload(&mut database, a, numbers.iter().copied());
        database.load(a, &numbers[..1]);
        (ask(&mut database, "b"), firings(&database)[0])
    };
    assert_eq!(after(&[1, 2]), ("2 3".into(), 2));
    assert_eq!(after(&[2, 1, 2]), ("2 3".into(), 2));
    assert_eq!(after(&[1, 1]), ("2".into(), 3));
    assert_eq!(after(&[1, 5]), ("2 6".into(), 5));
    assert_eq!(after(&[1, 6]), ("2 7".into(), 7));
}

#[test]
fn a_loaded_row_outlives_the_rule_that_derived_it_first() {
    let mut database = open(CHAIN, &[]);
    let [a, b] = ["a", "b"].map(|name| id(&database, name));
    database.load(a, &[1]);
    database.evaluate().unwrap();
    database.load(b, &[2]);
    reload(&mut database, a, []);
    assert_eq!(ask(&mut database, "b"), "2");
}

#[test]
fn an_aggregate_is_computed_afresh_after_a_reload() {
    let rules = "relation a(Int); relation n(Int); n(x) <-- agg x = count() in a(_);";
    let mut database = open(rules, &[]);
    let a = id(&database, "a");
    for count in [20, 30] {
        reload(&mut database, a, 0..count);
        assert_eq!(ask(&mut database, "n"), count.to_string());
    }
}

#[test]
fn the_rules_of_an_assumed_relation_never_run() {
    let mut database = open(CHAIN, &[]);
    let [a, b] = ["a", "b"].map(|name| id(&database, name));
    database.load(a, &[1]);
    database.load(b, &[10]);
    database.assume(b);
    database.evaluate().unwrap();
    reload(&mut database, a, []);
    assert_eq!(rows(&database, "c"), [20]);
}

#[test]
fn a_row_is_credited_to_the_latest_layer() {
    let mut database = open("relation a(Int); a(1); a(2);", &["#[mends(\"Z9\")] a(2);"]);
    let a = id(&database, "a");
    database.load(a, &[3]);
    database.evaluate().unwrap();
    let credits: Vec<_> = database
        .rows(a)
        .enumerate()
        .map(|(number, row)| {
            (
                row[0],
                database
                    .deriver(a, number)
                    .map(|clause| database.rules.clauses[clause].mends.as_deref()),
            )
        })
        .collect();
    assert_eq!(credits, [(3, None), (2, Some(Some("Z9"))), (1, Some(None))]);
    assert_eq!(firings(&database), [1, 1, 1]);
}

#[test]
fn each_layer_hides_the_earlier_ones_from_its_own_rules_only() {
    let built_in = "#[public] relation a(Int); relation old(Int); a(1); old(1);";
    let target = "relation a(Int); relation copy(Int); a(2); copy(n) <-- a(n); relation old(Text);";
    let mut database =
        open(built_in, &[target, "relation a(Int); a(3); relation old(Int); old(2);"]);
    assert_eq!(["a", "copy", "old"].map(|name| ask(&mut database, name)), ["3", "2", "2"]);
    database.evaluate().unwrap();
    assert_eq!(rows(&database, "a"), [1]);
}

#[test]
fn declaring_a_public_relation_again_draws_a_warning() {
    let check = |user: &str, is_hidden: bool, warnings: &[&str]| {
        let rules = RuleSet::built_in(&file("#[public] relation a(Int); relation b(Int);"));
        let rules = rules.unwrap().with(&file(user)).unwrap();
        assert_eq!(rules.find("a") != Some(rules.built_in_id("a")), is_hidden);
        assert_eq!(Vec::from_iter(rules.warnings.iter().map(|it| it.message())), warnings);
    };
    check("relation a(Int); a(1);", true, &["this declaration hides the public relation `a`"]);
    check(
        "relation a(Int); b(n) <-- a(n);",
        false,
        &["the public relation `a` needs no declaration"],
    );
    check("relation a(Text);", true, &[]);
    check("relation b(Int); b(1);", false, &[]);
}

#[test]
fn later_built_in_files_see_only_built_in_names_and_repeat_none() {
    let rules = RuleSet::built_in(&file("relation a(Int);")).unwrap();
    let error = rules.clone().with_built_in(&file("relation a(Int);")).err().unwrap();
    assert_eq!(error.diagnostics()[0].message(), "`a` is declared twice");
    let rules = rules.with(&file("relation a(Text); relation b(Text);")).unwrap();
    let rules = rules.with_built_in(&file("relation b(Int); b(n) <-- a(n);")).unwrap();
    assert_eq!((rules.find("b"), rules.built_in_id("b")), (Some(2), 3));
}

#[test]
fn terms_and_texts_pass_between_rust_and_rules() {
    let rules = "relation a(Term, Text); relation b(Term, Text);
        b(SUB(x, -k), format!(\"{name}!\")) <-- a(ADD(x, #k), name);";
    let mut database = open(rules, &[]);
    let apply = |name: &str, k| Tree::Apply(name.into(), vec![Tree::Source(0), Tree::Literal(k)]);
    let row = [database.term_cell(&apply("ADD", 1)), database.text_cell("one")];
    database.load(id(&database, "a"), &row);
    database.evaluate().unwrap();
    let row = database.rows(id(&database, "b")).next().unwrap();
    assert_eq!((database.tree(row[0]), database.text(row[1])), (apply("SUB", -1), "one!"));
    assert_eq!(apply("ADD", 1).to_string(), "ADD(source0, #1)");
}

#[test]
fn a_compiled_division_comes_after_its_guards() {
    let rules = "relation a(Int); relation guard(Int); relation b(Int);
        b(q) <-- a(n), let q = 8 / n, if 8 % n == 0 && n != 5, guard(n);";
    let code = super::to_ascent::translate(&RuleSet::built_in(&file(rules)).unwrap()).unwrap();
    let order = ["NotEqual", "rel_guard(_v_n)", "Divide", "Remainder"];
    assert!(order.map(|word| code.find(word).unwrap()).is_sorted(), "{code}");
}

#[test]
fn what_only_the_evaluator_runs_is_not_compiled() {
    for (rules, what) in [
        ("relation a(Term);", "a term"),
        ("relation a(Int); a(k) <-- let F(#k) = F(1);", "a term"),
        ("relation a(Text); a(format!(\"{}\", 1));", "`format!`"),
        ("relation a(Int); relation b(Text); b(t) <-- agg t = join(n, \"\") in a(n);", "`join`"),
        ("place FIFO; relation a(Place); a(FIFO);", "a declared port or place"),
    ] {
        let error = super::to_ascent::translate(&RuleSet::built_in(&file(rules)).unwrap());
        assert_eq!(error.unwrap_err().message(), format!("a compiled rule cannot use {what}"));
    }
}

#[test]
fn a_rule_about_an_absent_opcode_runs_once_that_is_there() {
    let rules = "relation a(Text); relation t(Term); relation b(Int);
        b(1) <-- a(\"ADD\");  b(2) <-- t(SUB(_));";
    let mut database = open(rules, &[]);
    let mut load = |name: &str| {
        let term = Tree::Apply(name.into(), vec![Tree::Source(0)]);
        let (text, term) = (database.text_cell(name), database.term_cell(&term));
        database.load(id(&database, "a"), &[text]);
        database.load(id(&database, "t"), &[term]);
        ask(&mut database, "b")
    };
    assert_eq!(["MUL", "ADD", "SUB"].map(&mut load), ["", "1", "1 2"]);
}
