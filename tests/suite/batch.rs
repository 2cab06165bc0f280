//! `tilerules batch`.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::corpus::{entries, roots};
use crate::sketch;
use crate::workspace::*;

fn good() -> String {
    sketch::mlir(8, EVERY_MOVE)
}

fn programs(workspace: &Workspace) -> Vec<PathBuf> {
    let written = files(&workspace.path("out")).into_keys().filter(|path| path.ends_with(YAML));
    written.map(|path| path.parent().unwrap().into()).collect()
}

#[test]
fn a_suite_gives_the_expected_files_with_any_number_of_jobs() {
    for suite in roots().iter().flat_map(|root| [root.join("same"), root.join("corrected")]) {
        for jobs in [1, 5] {
            let workspace = Workspace::empty();
            workspace.run(&format!("batch '{}' -o out -j {jobs}", suite.display())).succeeds();
            for case in entries(&suite) {
                let folder = workspace.path("out").join(case.file_name().unwrap()).join("mapped");
                assert_expected(&folder, &case);
            }
        }
    }
}

#[test]
fn the_output_mirrors_the_input() {
    let workspace = Workspace::empty().with("in/a/b.mlir", good()).with("in/notes.txt", "");
    workspace.write("elsewhere/c.d.mlir", good());
    workspace.run("batch in elsewhere/c.d.mlir -o out").succeeds();
    assert_eq!(programs(&workspace), ["a/b", "c.d"].map(PathBuf::from));
}

#[test]
fn one_bad_kernel_does_not_stop_the_rest() {
    let workspace = Workspace::empty().with("in/a.mlir", good()).with("in/c.mlir", good());
    workspace.write("in/b.mlir", good().replace("(%m)", "(%x)"));
    workspace.write("in/d.mlir", "module {}");
    let run = workspace.run("batch in -o out").exits(1).says("in/b.mlir:4:");
    assert_eq!(programs(&workspace), ["a", "c"].map(PathBuf::from));
    assert_lines(
        &run.stdout,
        "input      unit    II  tiles  operations  moves  result
         in/a.mlir  sketch  8   3      2           4      ok
         in/b.mlir  sketch  8   -      2           -      failed: `%x` is used but not defined
         in/c.mlir  sketch  8   3      2           4      ok
         in/d.mlir  -       -   -      -           -      skipped: no mapped unit
         2 ok, 1 failed, 1 skipped",
    );
}

#[test]
fn a_found_file_without_a_unit_is_skipped_and_a_named_one_fails() {
    let workspace =
        Workspace::empty().with("in/a.mlir", good()).with("in/log.mlir", "no mapping {");
    workspace.write("in/excerpt.mlir", good().lines().nth(1).unwrap());
    let run = workspace.run("batch in -o out -q").succeeds();
    run.says("skipped in/log.mlir").says("skipped in/excerpt.mlir");
    workspace.run("batch in/log.mlir -o out").exits(1).says("no mapped unit");
    Workspace::empty().run("batch . -o out").exits(1).says("no `*.mlir` file");
}

#[test]
fn colliding_inputs_are_refused_before_anything_is_written() {
    let workspace = Workspace::empty().with("x/k.mlir", good()).with("x/k.txt", good());
    workspace.run("batch x x/k.txt -o out").exits(1).says("x/k.mlir and x/k.txt would collide");
    workspace.write("z/a.mlir", good() + &good().replace("@sketch", "@b"));
    workspace.write("z/a/b.mlir", good());
    workspace.run("batch z -o out").exits(1).says("would collide");
    assert!(!workspace.path("out").exists());
}

#[test]
fn files_whose_names_clash_are_told_apart_by_their_folders() {
    let written = |arguments: &str| {
        let files = ["s/dot.a/k.mlir", "s/dot.b/k.mlir", "s/dot.b/other.mlir", "t/dot.a/k.mlir"];
        let workspace = files.iter().fold(Workspace::empty(), |all, file| all.with(file, good()));
        workspace.run(&format!("batch {arguments} -o out")).succeeds();
        Vec::from_iter(programs(&workspace).iter().map(|path| path.display().to_string()))
    };
    assert_eq!(written("s/dot.a s/dot.b"), ["dot.a/k", "dot.b/k", "other"]);
    assert_eq!(written("s/dot.a/k.mlir t/../s/dot.b/k.mlir"), ["dot.a/k", "dot.b/k"]);
    assert_eq!(written("s/dot.a t/dot.a"), ["s/dot.a/k", "t/dot.a/k"]);
    assert_eq!(written("s/dot.a ./s/dot.a/k.mlir"), ["k"]);
    assert_eq!(
        written("s/dot.a s/dot.b t"),
        ["s/dot.a/k", "s/dot.b/k", "s/dot.b/other", "t/dot.a/k"]
    );
}

#[test]
fn csv_has_a_row_for_each_unit_and_no_formula() {
    let stated = good().replace("x_tiles", "rec_mii = 3 : i32, res_mii = 1 : i32, x_tiles");
    let workspace = Workspace::empty().with("=a,b.mlir", stated).with("in/none.mlir", "module {}");
    assert_lines(
        &workspace.run("batch =a,b.mlir in -o out --format csv").succeeds().stdout,
        r#"input,unit,ii,mapped_ii,rec_mii,res_mii,tiles,operations,moves,registers,link_use,repairs,result,reason,output,target,limits,data,cycles,utilisation
           "'=a,b.mlir",sketch,8,8,3,1,3,2,4,1,0.005208,0,ok,,"out/=a,b",,,,,
           in/none.mlir,,,,,,,,,,,,skipped,no mapped unit,,,,,,"#,
    );
}

#[test]
fn csv_counts_the_instructions_that_json_lists_repairs_of() {
    let workspace = Workspace::case("same/dot.mesh_4x4");
    let batch = "batch k.mlir -o out --target vectorcgra --no-check --bind arg0=0 --bind arg1=16";
    let report = workspace.run(&format!("{batch} --format json")).succeeds().json();
    let repairs = report["units"][0]["repairs"].as_array().unwrap().iter();
    let repaired =
        std::collections::BTreeSet::from_iter(repairs.map(|repair| repair["instruction"].as_i64()));
    assert!(!repaired.is_empty());
    workspace.run(&format!("{batch} --format csv")).prints(&format!(",{},ok,", repaired.len()));
}

#[test]
fn json_has_a_row_for_each_unit() {
    let run = Workspace::sketch(8, EVERY_MOVE).run("batch k.mlir -o out --format json").succeeds();
    let unit = json!({
        "input": "k.mlir", "unit": "sketch", "ii": 8, "tiles": 3, "operations": 2, "moves": 4,
        "result": "ok", "reason": null, "output": "out/k", "findings": [], "mapped_ii": 8, "repairs": [],
        "rec_mii": null, "res_mii": null, "registers": 1, "link_use": 0.005208,
        "target": null, "limits": [], "data": null, "cycles": null, "utilisation": null, "metrics": {},
    });
    assert_eq!(run.json(), json!({ "ok": true, "units": [unit] }));
}

#[test]
fn a_binding_needs_only_one_kernel_that_uses_it() {
    let workspace = Workspace::empty().with("in/a.mlir", good());
    workspace.write("in/b.mlir", good().replace("value = 7", "value = \"%arg0\""));
    workspace.run("batch in -o out --bind arg0=5 --target zeonica").succeeds();
    assert_contains(&workspace.read(&format!("out/b/{ASM}")), "CONSTANT, [#5]");
    workspace.run("batch in -o out --bind arg1=5").exits(1).says("arg1, which no unit uses");
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_searched_is_reported_as_that() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    let workspace =
        Workspace::empty().with("in/closed/k.mlir", "").with("in/listed/deep/k.mlir", "");
    let set_modes = |modes: [u32; 3]| {
        for (folder, mode) in ["", "in/closed", "in/listed"].into_iter().zip(modes) {
            let mode = std::fs::Permissions::from_mode(mode);
            std::fs::set_permissions(workspace.path(folder), mode).unwrap();
        }
    };
    set_modes([0o777, 0o000, 0o444]);
    let mut command = workspace.command("batch in -o out");
    // No folder is closed to root.
    if workspace.path("").metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    let run = Run::from(command.output().unwrap());
    set_modes([0o700; 3]);
    run.exits(1).says("cannot read the folder in/closed").says("the folder in/listed/deep");
}
