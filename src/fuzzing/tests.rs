//! Each target, on its kept findings and on seeded mutants. `PROPTEST_CASES` sets their number.

use std::fs;
use std::path::Path;

use super::damage;
use super::folder::HEADER;

fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into()
}

fn check(target: fn(&str), findings: &str, seeds: &[String], count: usize) {
    let findings = fs::read_dir(Path::new("tests/fuzz/findings").join(findings));
    findings.into_iter().flatten().for_each(|finding| target(&read(finding.unwrap().path())));
    let count = std::env::var("PROPTEST_CASES").map_or(count, |more| more.parse().unwrap());
    for (number, seed) in seeds.iter().cycle().take(count).enumerate() {
        let text = damage(seed, number as u64);
        assert!(std::panic::catch_unwind(|| target(&text)).is_ok(), "mutant {number}:\n{text}");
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
fn damaged_kernels_cause_no_panic() {
    let seeds = [
        "examples/dot/mapped.mlir",
        "tests/fixtures/forms/generic.mlir",
        "tests/fixtures/systolic/fanout/mapped.mlir",
        "tests/fixtures/corrected/two_stage.taskflow/mapped.mlir",
        "tests/fixtures/corrected/dot.latency/mapped.mlir",
    ];
    check(super::kernel, "kernel", &seeds.map(read), 60);
}

#[test]
fn damaged_rules_cause_no_panic() {
    let files = fs::read_dir("examples/rules").unwrap().map(|entry| entry.unwrap().path());
    let mut seeds =
        Vec::from_iter(files.filter(|path| path.extension() == Some("dl".as_ref())).map(read));
    seeds.sort();
    check(super::rules, "rules", &seeds, 100);
}

#[test]
fn damaged_programs_and_architectures_cause_no_panic() {
    let seeds = [
        "tests/fixtures/same/dot.mesh_4x4/expected/tmp-generated-instructions.yaml",
        "tests/fixtures/same/dot.rewired_3x3/architecture.yaml",
    ];
    check(super::program, "program", &seeds.map(read), 150);
}

#[test]
fn damaged_folders_cause_no_panic() {
    check(super::folder, "folder", &folders(), 200);
}

/// Mutants of a seed that is refused at once would test nothing.
#[test]
fn the_folders_with_a_result_are_run() {
    for folder in folders().iter().filter(|folder| folder.contains("result.json")) {
        super::folder::read_and_run(folder).unwrap();
        let unbound = folder.replace("\narg0: ", "\narg9: ");
        let error = super::folder::read_and_run(&unbound).unwrap_err();
        assert!(error.to_string().contains("no data is bound to arg0"), "{error}");
    }
}
