//! `--bind`, `bindings.yaml`, and what `generate` rewrites for a target.

use crate::workspace::*;

fn named() -> Workspace {
    Workspace::sketch(2, "%a = add at 0,0 0 {lhs_value = \"%arg0\", rhs_value = @table}")
}

#[test]
fn a_name_is_replaced_with_or_without_a_target() {
    assert_contains(&named().listing("--bind arg0=256"), "ADD #256, @table");
    let flags = "--bind arg0=-1 --bind @table=0x400 --target zeonica";
    assert_contains(&named().listing(flags), "ADD #-1, #1024");
}

#[test]
fn under_a_target_all_unbound_names_are_listed() {
    for flags in ["--target zeonica", "--target vectorcgra", "--target zeonica --no-check"] {
        let workspace = named();
        workspace.run(&format!("generate k.mlir {flags}")).exits(1).says("unbound: @table, arg0");
        assert!(!workspace.path(YAML).exists());
    }
}

#[test]
fn an_unused_binding_is_an_error() {
    named().run("generate k.mlir --bind arg1=0").exits(1).says("arg1, which no unit uses");
    named().run("check k.mlir --bind @tabel=0").exits(1).says("the names are: @table, arg0");
}

#[test]
fn the_flag_wins_over_the_file_beside_the_input() {
    let workspace = named().with("bindings.yaml", "# mine\narg0: 1\n@table: \"0x10\"\narg7: 0\n");
    assert_contains(&workspace.listing(""), "ADD #1, #16");
    assert_contains(&workspace.listing("--bind arg0=2"), "ADD #2, #16");
}

#[test]
fn a_faulty_file_of_bindings_is_refused() {
    named().with("bindings.yaml", "arg0: 1\narg0: 2").refuses(&["`arg0` is bound twice"]);
    named().with("bindings.yaml", "arg0: base").refuses(&["`base`, is not a number"]);
}

#[test]
fn a_bound_program_is_checked_against_its_bindings() {
    let workspace = named();
    workspace.run("generate k.mlir --bind arg0=256").succeeds();
    let check = |flags| workspace.run(&format!("check k.mlir --program {YAML} {flags}"));
    check("--bind arg0=256").succeeds();
    check("--bind arg0=255").exits(1).says("should get #255, but gets #256");
    check("").exits(1).says("--bind arg0=");
}

#[test]
fn for_zeonica_a_float_becomes_its_bits() {
    let workspace =
        Workspace::sketch(2, "%a = fadd at 0,0 0 {lhs_value = 1.5 : f32, rhs_value = \"%arg0\"}");
    let listing = workspace.listing("--target zeonica --bind arg0=-2.0");
    assert_contains(&listing, &format!("FADD #{}, #{}", 0x3FC0_0000, 0xC000_0000_u32));
    workspace
        .run(&format!("check k.mlir --program {YAML} --target zeonica --bind arg0=-2.0"))
        .succeeds();
}
