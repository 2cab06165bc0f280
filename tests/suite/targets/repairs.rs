//! Whole kernels are repaired so that they run, at little cost, and no mutant of one slips through.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rayon::prelude::*;

use super::limits;
use crate::corpus::{fixtures, read, roots};
use crate::mapping::{self, Shape};
use crate::mutation::{Program, mutants};
use crate::run::{case, case_at};
use crate::workspace::*;

/// A row of `runs.tsv`, for one consumer.
struct Recorded {
    folder: PathBuf,
    /// What the real consumer made of the repaired program.
    verdict: String,
    /// The II that a simpler repair reached, if the program then ran on VectorCGRA.
    simpler_ii: Option<i64>,
}

fn recorded(root: PathBuf, target: &str) -> Vec<Recorded> {
    let table = read(root.join("runs.tsv"));
    let mut lines = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let header = lines.next().unwrap();
    let column = |name: &str| header.iter().position(|own| *own == name).unwrap();
    let row = |cells: Vec<&str>| Recorded {
        folder: root.join(cells[0]),
        verdict: cells[column(&format!("{target}_repaired"))].into(),
        simpler_ii: cells[column("ii_repaired")].parse().ok(),
    };
    lines.map(row).collect()
}

#[test]
fn every_repairable_case_runs_right_and_the_rest_say_why_not() {
    for (root, target) in roots().iter().flat_map(|root| [(root, "zeonica"), (root, "vectorcgra")])
    {
        recorded(root.clone(), target).par_iter().for_each(
            |Recorded { folder, verdict, .. }| {
                let workspace = case_at(folder);
                let generated =
                    workspace.run(&format!("generate k.mlir --target {target} --format json"));
                let (errors, warnings) =
                    (limits(&generated, "error"), limits(&generated, "warning"));
                match verdict.as_str() {
                    "right" if folder.ends_with("dsum.edge_4x4") => {
                        assert_eq!(errors, ["WIDTH".into()].into())
                    }
                    // The record is of repairs that could neither order nor move an access.
                    recorded if errors.is_empty() || ["right", "wrong"].contains(&recorded) => {
                        assert_eq!(warnings, [].into(), "{folder:?}");
                        let given = format!("k.mlir --target {target} --program {YAML}");
                        assert_eq!(generated.succeeds().findings("warning").len(), warnings.len());
                        workspace.run(&format!("check {given}")).succeeds();
                        workspace.run(&format!("run {given} --expect result.json")).succeeds();
                    }

                    _ => {
                        assert!(!errors.is_empty() && !workspace.path(YAML).exists(), "{folder:?}");
                        assert!(
                            generated.findings("error").iter().all(|error| error["limit"]
                                .is_string()
                                && error["help"].is_string())
                        );
                    }
                }
            },
        );
    }
}

#[test]
fn repairs_cost_less_ii_than_opening_a_slot_for_each() {
    for root in roots() {
        let costs = recorded(root, "vectorcgra").into_par_iter().filter_map(
            |Recorded { folder, simpler_ii, .. }| {
                let run = simpler_ii.map(|_| {
                    case_at(&folder).run("check k.mlir --target vectorcgra --format json")
                })?;
                let [ours, mapped] =
                    ["ii", "mapped_ii"].map(|key| run.json()["units"][0][key].as_i64().unwrap());
                Some((ours - mapped, simpler_ii? - mapped))
            },
        );
        let (ours, simpler) = costs.reduce(|| (0, 0), |sum, cost| (sum.0 + cost.0, sum.1 + cost.1));
        assert!(2 * ours <= simpler, "{ours} slots against {simpler}");
    }
}

#[test]
fn the_summary_and_the_files_tell_of_the_repairs() {
    let workspace = case("udiv.edge_4x4");
    let run = workspace.run("generate k.mlir --target zeonica").succeeds();
    run.says("II 5, ").says(" repaired, checked on its data, written to");
    let run = workspace.run("check k.mlir --target zeonica --format json").succeeds();
    let unit = &run.json()["units"][0];
    assert_eq!(unit["tested"], 1);
    let program = Program::parse(&workspace.read(YAML));
    let is_rewrite =
        |repair: &&serde_json::Value| repair["limit"] == "Z20" && repair["rules"][1].is_string();
    let rewrites = || unit["repairs"].as_array().unwrap().iter().filter(is_rewrite);
    for repair in rewrites() {
        let id = repair["instruction"].as_i64().unwrap();
        let instruction =
            program.instructions.iter().find(|instruction| instruction.id == id).unwrap();
        assert_contains(&workspace.read(DOT), &format!("n{id} [label=\"{}", instruction.opcode));
        assert_contains(&workspace.read(DOT), &format!("-> n{id};"));
        workspace
            .run(&format!("why k.mlir {id} --target zeonica"))
            .succeeds()
            .prints("to mend Z20")
            .prints("rules/backend/division.dl");
    }
    assert_eq!(rewrites().count(), 7);
}

#[test]
fn fused_operations_become_their_bodies() {
    let data = "arg0: [1, 2, 3, 4, 5, 6, 7, 8]\narg1: [-3, 1, 4, -1, 5, 9, -2, 6]\narg2: [2, 7, 1, -8, 2, 8, 1, 8]\n\
                arg3: [1, -4, 1, 4, 2, -1, 3, 5]\narg4: {zeros: 8}\narg5: {zeros: 8}";
    let workspace = Workspace::case("corrected/cmul.merged").with("bindings.yaml", data);
    workspace.write("result.json", workspace.run("run k.mlir --format json").succeeds().stdout);
    for target in ["zeonica --allow STRIDE", "vectorcgra --allow V13,STRIDE"] {
        workspace.run(&format!("generate k.mlir --target {target}")).succeeds();
        assert!(!workspace.read(ASM).contains("FUSED_OP"));
        workspace.run(&format!("check k.mlir --target {target} --program {YAML}")).succeeds();
        workspace.run(&format!("run k.mlir --target {target} --expect result.json")).succeeds();
        workspace.edit(YAML, "\"SUB\"", "\"ADD\"");
        workspace.run(&format!("check k.mlir --target {target} --program {YAML}")).exits(1);
    }
}

#[test]
fn routes_of_one_value_that_meet_send_it_once() {
    let sketch = "%a = constant at 0,0 0 {value = 1}
                  %m = data_mov %a via EAST NORTH EAST
                  %n = data_mov %a via NORTH EAST EAST
                  %b = add %m %n at 2,1 3";
    for target in ["zeonica", "vectorcgra"] {
        assert_lines(
            &Workspace::sketch(4, sketch).listing(&format!("--target {target}")),
            "1 (0,0)@0 CONSTANT #1 -> EAST
             20000 (1,0)@1 DATA_MOV WEST -> NORTH
             20001 (1,1)@2 DATA_MOV SOUTH -> EAST
             4 (2,1)@3 ADD WEST, WEST",
        );
    }
}

#[test]
fn a_given_program_is_never_repaired() {
    let workspace = case("dot_n.mesh_2x2");
    workspace.run("generate k.mlir --target zeonica --no-repair").exits(1).says("error[Z9]");
    workspace.run("generate k.mlir").succeeds();
    workspace
        .run(&format!("check k.mlir --target zeonica --program {YAML}"))
        .exits(1)
        .says("error[Z9]");
}

#[test]
fn a_program_that_needs_no_repair_stays_as_it_is() {
    let workspace = Workspace::case("same/dot.mesh_4x4").with("bindings.yaml", "arg0: 0\narg1: 16");
    assert_eq!(workspace.listing("--target zeonica --allow STRIDE"), workspace.listing(""));
}

#[test]
fn a_mutant_of_a_repaired_program_that_runs_wrong_is_rejected() {
    for (name, target) in [
        ("udiv.edge_4x4", "zeonica"),
        ("column_sum.edge_4x4", "vectorcgra"),
        ("dot_n.mesh_2x2", "vectorcgra"),
    ] {
        let workspace = case_at(&fixtures().join("runs").join(name));
        workspace.run(&format!("generate k.mlir --target {target}")).succeeds();
        let all = mutants::of(&Program::parse(&workspace.read(YAML)));
        let stride = all.len().div_ceil(mapping::seeded(120).cases as usize);
        let verdicts =
            all.par_iter().enumerate().step_by(stride).map(|(number, (change, mutant))| {
                workspace.write(&format!("{number}.yaml"), mutant.to_yaml());
                let fails = |command: &str| {
                    let run = workspace.run(&format!(
                        "{command} k.mlir --target {target} --program {number}.yaml"
                    ));
                    assert!(matches!(run.code, Some(0 | 1)), "{name}: {change}: {}", run.stderr);
                    run.code == Some(1)
                };
                let runs_wrong = fails("run --expect result.json --max-cycles 2000");
                assert!(!runs_wrong || fails("check"), "{name}: {change}");
                runs_wrong
            });
        assert!(verdicts.filter(|&runs_wrong| runs_wrong).count() > 50);
    }
}

#[test]
fn random_mappings_are_repaired_without_a_fault_of_the_proof() {
    let workspace = Workspace::empty();
    for seed in 0..mapping::seeded(60).cases.into() {
        let mapping = mapping::generate(&Shape::random(seed), seed);
        workspace.write(&format!("in/{seed}/k.mlir"), mapping.mlir);
        workspace.write(&format!("in/{seed}/architecture.yaml"), mapping.architecture);
        workspace.write(&format!("in/{seed}/bindings.yaml"), "arg0: 3\narg1: 5");
    }
    // Their operations are of any kind, on any array.
    for (target, allowed) in [("zeonica", "Z1"), ("vectorcgra", "V1,V6,V11,V24")] {
        let run = workspace
            .run(&format!("batch in -o out --target {target} --allow {allowed} --format json"));
        let units = run.json()["units"].as_array().unwrap().clone();
        let failed = units.iter().filter(|unit| unit["result"] != "ok");
        assert_eq!(
            Vec::from_iter(failed.map(|unit| format!("{}: {}", unit["input"], unit["reason"]))),
            [""; 0]
        );
        assert!(units.iter().any(|unit| unit["repairs"] != serde_json::json!([])));
    }
}
