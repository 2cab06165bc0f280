//! Each fuzz target, on its kept inputs and on seeded mutants. `PROPTEST_CASES` sets their number.

#[path = "../fuzz/harness/mod.rs"]
mod harness;

use std::path::Path;

use harness::{Exit, HEADER, damage};

use crate::corpus::{entries, project};
use crate::workspace::{Workspace, assert_contains};

type Target = fn(&str) -> Vec<Exit>;

/// A fuzzer's finding need not be UTF-8.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(project().join(path)).unwrap()).into()
}

#[track_caller]
fn assert_survives(target: Target, name: &str, text: &str) {
    let Ok(exits) = std::panic::catch_unwind(|| target(text)) else { panic!("{name}:\n{text}") };
    // A command line that the binary no longer takes would pass on every input.
    for Exit { command, output, .. } in exits {
        assert!(!output.contains("try '--help'"), "`{command}` is out of date:\n{output}");
    }
}

fn check(target: Target, name: &str, seeds: &[String], count: usize) {
    let findings = entries(&project().join("tests/fuzz/findings").join(name));
    assert!(!findings.is_empty(), "tests/fuzz/findings/{name} is empty");
    for finding in findings {
        assert_survives(target, &finding.display().to_string(), &read(&finding));
    }
    assert!(!seeds.is_empty(), "`{name}` has no seeds");
    let count = std::env::var("PROPTEST_CASES").map_or(count, |more| more.parse().unwrap());
    for (number, seed) in seeds.iter().cycle().take(count).enumerate() {
        assert_survives(target, &format!("mutant {number}"), &damage(seed, number as u64));
    }
}

fn folders() -> Vec<String> {
    let folder = |line: &str| {
        let (path, files) = line.split_once(' ').unwrap();
        let paths = files.split(' ').map(|file| format!("{path}{file}"));
        paths.map(|path| format!("{HEADER}{path} <==\n{}", read(&path))).collect()
    };
    read("tests/fuzz/folders.txt").lines().skip(1).map(folder).collect()
}

#[test]
fn damaged_kernels_cause_no_crash() {
    let seeds = [
        "examples/dot/mapped.mlir",
        "tests/fixtures/forms/generic.mlir",
        "tests/fixtures/systolic/fanout/mapped.mlir",
        "tests/fixtures/corrected/two_stage.taskflow/mapped.mlir",
        "tests/fixtures/corrected/dot.latency/mapped.mlir",
    ];
    check(harness::kernel, "kernel", &seeds.map(read), 60);
}

#[test]
fn damaged_rules_cause_no_crash() {
    let files = entries(&project().join("examples/rules")).into_iter();
    let seeds = files.filter(|path| path.extension() == Some("dl".as_ref())).map(read);
    check(harness::rules, "rules", &Vec::from_iter(seeds), 100);
}

#[test]
fn damaged_programs_and_architectures_cause_no_crash() {
    let seeds = [
        "tests/fixtures/same/dot.mesh_4x4/expected/tmp-generated-instructions.yaml",
        "tests/fixtures/same/dot.rewired_3x3/architecture.yaml",
    ];
    check(harness::program, "program", &seeds.map(read), 150);
}

#[test]
fn damaged_folders_cause_no_crash() {
    check(harness::folder, "folder", &folders(), 200);
}

/// Mutants of a seed that is refused at once would test nothing.
#[test]
fn undamaged_seeds_reach_the_stages_behind_the_readers() {
    let dot = "tests/fixtures/same/dot.mesh_4x4/expected/tmp-generated-instructions.yaml";
    let cases: [(Target, &str, &str); 4] = [
        (harness::kernel, "examples/dot/mapped.mlir", "why k.mlir ii"),
        (harness::rules, "examples/rules/lints.dl", "view k.mlir --rules r.dl"),
        (harness::rules, "tests/fuzz/queries/fact", "query k.mlir"),
        (harness::program, dot, "view k.mlir --program p.yaml"),
    ];
    for (target, path, command) in cases {
        let exits = target(&read(path));
        assert!(exits.iter().any(|exit| exit.command == command && exit.code == 0), "{exits:#?}");
    }
}

#[test]
fn the_folders_with_a_result_are_run() {
    let folders = folders().into_iter().filter(|folder| folder.contains("result.json"));
    let folders = Vec::from_iter(folders);
    assert!(!folders.is_empty());
    for folder in folders {
        let run = harness::folder(&folder).pop().unwrap();
        assert_contains(&run.output, "cycle  tile");
        let unbound = harness::folder(&folder.replace("\narg0: ", "\narg9: ")).pop().unwrap();
        assert_contains(&unbound.output, "no data is bound to arg0");
    }
}

#[test]
fn damaged_tests_and_tables_cause_no_crash() {
    let tests = ["tests/rules/routes.test", "examples/rules/direct_deposit.test"].map(read);
    for number in 0..40 {
        let damaged = [&*tests[number as usize % 2], "Title\n,x,y\n0,\"1,5\",2\n1,3e1,-4 # c\n"];
        let [test, table] = damaged.map(|text| damage(text, number));
        let workspace = Workspace::empty().with("k.test", &test).with("a.csv", &table);
        workspace.write("b.yaml", "arg0: {file: a.csv}");
        for command in ["test k.test", "generate k.test --bindings b.yaml --no-check"] {
            let run = workspace.run(command);
            assert!(matches!(run.code, Some(0 | 1)), "{test}\n{table}\n{}", run.stderr);
        }
    }
}
