//! The consumers' limits: against what the real consumers did, and each on a small program.

mod bindings;
mod kernels;
mod packets;
mod repairs;
mod rewrites;
mod vectorcgra;
mod zeonica;

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;

use crate::corpus::{read, roots};
use crate::workspace::*;

/// The limits of which a run reports findings of this severity.
fn limits(run: &Run, severity: &str) -> BTreeSet<String> {
    let findings = run.findings(severity);
    findings.iter().filter_map(|it| Some(it["limit"].as_str()?.to_owned())).collect()
}

/// Checks `k.mlir`, or `p.yaml` if there is one, for the target that has `limit`. A sketch has no source.
fn check(workspace: &Workspace, limit: &str, flags: &str) -> Run {
    let target = target_of(limit);
    let program = if workspace.path("p.yaml").exists() { "--program p.yaml" } else { "" };
    workspace.run(&format!(
        "check k.mlir --format json --no-repair --allow STRIDE --target {target} {program} {flags}"
    ))
}

/// `limit` is the only one that is an error. It has a way out, and `--allow` makes it a warning.
#[track_caller]
fn breaks(limit: &str, workspace: &Workspace) {
    let run = check(workspace, limit, "").exits(1);
    assert_eq!(limits(&run, "error"), [limit.to_owned()].into(), "{}", run.stdout);
    assert!(run.findings("error").iter().all(|it| it["help"].is_string()));
    let allowed = check(workspace, limit, &format!("--allow {limit}"));
    assert_eq!(limits(&allowed, "error"), [].into());
    assert!(limits(&allowed, "warning").contains(limit));
}

#[track_caller]
fn risks(limit: &str, workspace: &Workspace) {
    let run = check(workspace, limit, "");
    assert!(limits(&run, "warning").contains(limit), "{}", run.stdout);
    assert!(!limits(&run, "error").contains(limit), "{}", run.stdout);
}

/// Without repairs `limit` is reported, and with them nothing is. Returns the repaired listing.
#[track_caller]
fn mends(limit: &str, workspace: &Workspace) -> String {
    let before = check(workspace, limit, "");
    assert!(
        ["error", "warning"].iter().any(|severity| limits(&before, severity).contains(limit)),
        "{}",
        before.stdout
    );
    let flags = format!("--target {} --allow STRIDE", target_of(limit));
    let after = workspace.run(&format!("check k.mlir --format json {flags}")).succeeds();
    let mut left = limits(&after, "warning");
    left.retain(|limit| !["Z10", "STRIDE"].contains(&limit.as_str()));
    assert_eq!(left, [].into(), "{}", after.stdout);
    workspace.listing(&flags)
}

fn target_of(limit: &str) -> &'static str {
    if limit.starts_with('Z') { "zeonica" } else { "vectorcgra" }
}

/// A `phi` that reads its back edge from `$1`, where its first source has been before.
fn back_edge_in_a_used_register() -> Workspace {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 0}
                  %r = reserve
                  %m = data_mov %a via $1
                  %g = grant_once %m at 0,0 1
                  %n = data_mov %g via $8
                  %p = phi %n %r at 0,0 2
                  %o = data_mov %p via $16
                  %s = not %o at 0,0 3
                  ctrl_mov %s %r via EAST $0 WEST $1";
    Workspace::sketch(5, sketch)
}

/// The return fires three cycles before the store.
fn store_after_the_return() -> Workspace {
    let sketch = "%a = grant_once at 0,0 0 {constant_value = 1}
                  %m = data_mov %a via EAST
                  %n = data_mov %a via $0 $0 $0 NORTH
                  return_value %m at 1,0 1
                  store %n %n at 0,1 4";
    Workspace::sketch(4, sketch)
}

/// One operation on (0,0), which reads a register for each `%m` in `operation`.
fn single(operation: &str) -> Workspace {
    let (operation, attributes) =
        operation.split_at(operation.find(" {").unwrap_or(operation.len()));
    Workspace::sketch(
        4,
        &format!(
            "%a = grant_once at 0,0 0 {{constant_value = 1}}
             %m = data_mov %a via $0
             %b = {operation} at 0,0 1{attributes}"
        ),
    )
}

/// A `phi` or `phi_start` whose back edge ends on a link.
fn back_edge_from_a_port(phi: &str, start: i64) -> Workspace {
    let [second, third] = [start + 1, start + 2];
    let sketch = format!(
        "%a = grant_once at 0,0 {start} {{constant_value = 0}}
         %r = reserve
         %m = data_mov %a via $0
         %p = {phi} %m %r at 0,0 {second}
         %n = data_mov %p via EAST
         %s = not %n at 1,0 {third}
         ctrl_mov %s %r via WEST"
    );
    Workspace::sketch(2, &sketch)
}

/// The generated YAML of a right program as `p.yaml`, with its first `old` replaced.
fn edited(old: &str, new: &str) -> Workspace {
    let workspace = single("not %m");
    workspace.run("generate k.mlir").succeeds();
    workspace.write("p.yaml", workspace.read(YAML));
    workspace.edit("p.yaml", old, new);
    workspace
}

/// A program whose tile lists slot 1 before slot 0.
fn slots_out_of_order() -> Workspace {
    let workspace = edited("", "");
    let mut yaml: serde_json::Value = serde_yaml::from_str(&workspace.read(YAML)).unwrap();
    yaml["array_config"]["cores"][0]["entries"][0]["instructions"]
        .as_array_mut()
        .unwrap()
        .reverse();
    workspace.with("p.yaml", yaml.to_string())
}

#[test]
fn a_plain_program_is_within_all_limits() {
    for target in ["Z", "V"] {
        for workspace in [single("not %m"), back_edge_from_a_port("phi_start", 0), edited("", "")] {
            assert_eq!(
                check(&workspace, target, "").succeeds().json()["findings"],
                serde_json::json!([])
            );
        }
    }
}

#[test]
fn the_limits_agree_with_the_real_consumers() {
    // VectorCGRA's generator does not look at where a literal stands, where memory is, or what a
    // `GEP` adds. Those faults show only in the RTL, which the next test covers.
    let unchecked = ["V8", "V13", "V15"].map(String::from).into();
    for root in roots() {
        for row in read(root.join("targets.tsv")).lines().skip(1) {
            let [case, zeonica, vectorcgra] = row.split('\t').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let names = (0..16).map(|n| format!("arg{n}: {}\niter_arg_init{n}: 0\n", n + 1));
            let workspace = Workspace::case(root.join(case));
            workspace.write("bindings.yaml", names.collect::<String>() + "@table: 64\n");
            let errors = |target| limits(&check(&workspace, target, ""), "error");
            match zeonica {
                "fails" => assert_ne!(errors("Z"), [].into(), "{case}"),
                "right" => assert_eq!(errors("Z"), [].into(), "{case}"),
                // A wrong number depends on the data, and `-` was not run.
                other => assert!(["wrong", "-"].contains(&other), "{row}"),
            }
            match vectorcgra {
                "crash" => assert_ne!(errors("V"), [].into(), "{case}"),
                _ => assert!(errors("V").is_subset(&unchecked), "{case}"),
            }
        }
    }
}

#[test]
fn unrepaired_programs_are_judged_as_the_real_consumers_ran_them() {
    for root in roots() {
        for row in read(root.join("runs.tsv")).lines().skip(1) {
            let cells: Vec<_> = row.split('\t').collect();
            let workspace = crate::run::case_at(&root.join(cells[0]));
            for (target, verdict) in [("Z", cells[1]), ("V", cells[5])] {
                let run = check(&workspace, target, "");
                let [mut errors, warnings] =
                    ["error", "warning"].map(|severity| limits(&run, severity));
                let is_flagged = run.code == Some(1) || !warnings.is_empty();
                // `dsum` adds doubles, and was right only because binary32 holds those of its data.
                errors.remove("WIDTH");
                assert!(if verdict == "right" { errors.is_empty() } else { is_flagged }, "{row}");
            }
        }
    }
}
