//! Float division, extremes and conversions on machines that only add and multiply floats.

use rayon::prelude::*;

use super::{case, operation, straight};

const BINARY32: &str = concat!(
    "--target vectorcgra --rules ",
    env!("CARGO_MANIFEST_DIR"),
    "/examples/vectorcgra/floats.dl"
);

#[test]
fn the_cases_give_their_results_on_zeonica() {
    for name in ["float_division", "float_mean"] {
        operation(name)
            .run("run k.mlir --target zeonica --expect result.json --deny-warnings")
            .succeeds();
    }
}

/// The check holds each rewrite to its operation on the edge values, so a clean run says much.
#[test]
fn each_operation_has_an_exact_form() {
    let operations = [
        ("f32", "fdiv(%1, %2) {} : f32", "-0.42857143"),
        ("f32", "fdiv(%1) {rhs_value = 0.25 : f32} : f32", "-12.0"),
        ("f32", "fdiv(%1) {rhs_value = 1.0e-40 : f32} : f32", "-inf"),
        ("f32", "fdiv(%2) {lhs_value = 21.0 : f32} : f32", "3.0"),
        ("f32", "fmax(%1, %2) {} : f32", "7.0"),
        ("f32", "fmin(%1, %2) {} : f32", "-3.0"),
        ("f32", r#"fmax(%1, %2) {nan_semantic = "maximum"} : f32"#, "7.0"),
        ("f32", r#"fmin(%1, %2) {nan_semantic = "minimum"} : f32"#, "-3.0"),
        ("f32", r#"cast(%1) {cast_type = "fptosi"} : i32"#, "-3"),
        ("f32", r#"cast(%2) {cast_type = "fptoui"} : i32"#, "7"),
        ("i32", r#"cast(%1) {cast_type = "sitofp"} : f32"#, "-3.0"),
        ("i8", r#"cast(%1) {cast_type = "sitofp"} : f32"#, "-3.0"),
        ("i32", r#"cast(%1) {cast_type = "uitofp"} : f32"#, "4294967300.0"),
    ];
    operations.par_iter().for_each(|(ty, operation, result)| {
        let source = |name| format!("constant() {{value = \"%{name}\"}} : {ty}");
        let workspace = straight(
            &format!("%arg0: {ty}, %arg1: {ty}"),
            &[&source("arg0"), &source("arg1"), operation],
        );
        let run = workspace
            .run("run k.mlir --target zeonica --bind arg0=-3 --bind arg1=7 --deny-warnings");
        run.succeeds().prints(&format!("returned {result}\n"));
    });
}

#[test]
fn division_is_right_on_many_more_values_than_the_check_tries() {
    const PAIRS: usize = 20_000;
    let mut random = fastrand::Rng::with_seed(5);
    let mut float = || {
        let fraction =
            [0, 1, 0x7F_FFFF, random.u32(..1 << 23), random.u32(..8) << 20][random.usize(..5)];
        let exponent = [0, 1, 254, 255, random.u32(100..150), random.u32(..256), random.u32(..256)]
            [random.usize(..7)];
        f32::from_bits(random.u32(..2) << 31 | exponent << 23 | fraction).to_string().to_lowercase()
    };
    let mut list = || Vec::from_iter((0..PAIRS).map(|_| float())).join(", ");
    let data = format!("arg0: [{}]\narg1: [{}]", list(), list());
    let counter = format!(
        r#"counter() {{counter_id = 0, counter_type = "leaf", lower_bound_value = 0, upper_bound_value = {PAIRS}, step_value = 1}} : index"#
    );
    let lines = [
        &counter,
        r#"load_indexed(%1) {lhs_value = "%arg0", strides = [1]} : f32"#,
        r#"load_indexed(%1) {lhs_value = "%arg1", strides = [1]} : f32"#,
        "fdiv(%2, %3) {} : f32",
        r#"store_indexed(%4, %1) {rhs_value = "%arg0", strides = [1]} : ()"#,
    ];
    let workspace =
        straight("%arg0: !llvm.ptr, %arg1: !llvm.ptr", &lines).with("bindings.yaml", data);
    workspace
        .without_return()
        .write("architecture.yaml", "tile_defaults: {local_memory_words: 40000}");
    // The run compares each quotient with the kernel's, which the host's own division gives.
    workspace
        .run("run k.mlir --target zeonica --max-cycles 10000000 --deny-warnings")
        .succeeds()
        .prints("arg0: [");
}

#[test]
fn vectorcgra_takes_floats_once_its_units_are_binary32() {
    let workspace = case("saxpy.edge_4x4");
    workspace.run("check k.mlir --target vectorcgra").exits(1).says("floats.dl");
    workspace
        .run(&format!("run k.mlir {BINARY32} --expect result.json --deny-warnings"))
        .succeeds();
}

#[test]
fn vectorcgra_converts_a_float_without_a_shift_to_the_right() {
    let operations =
        ["constant() {value = \"%arg0\"} : f32", r#"cast(%1) {cast_type = "fptosi"} : i32"#];
    let run = straight("%arg0: f32", &operations)
        .run(&format!("run k.mlir {BINARY32} --bind arg0=-3.5 --deny-warnings"));
    run.succeeds().prints("returned -3\n");
}
