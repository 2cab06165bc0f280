//! What Neura gained after `02ca318`: systolic kernels, configured operands and newer attributes.

mod attributes;
mod generation;
mod inspection;
mod machines;
mod proof;
mod refusals;
mod running;

use crate::corpus::{fixtures, read};
use crate::sketch;
use crate::workspace::*;

/// Two `mac`s in a row, of which the first hands its input on to the second.
const ROW: &str = "
    %a = load %in0 at 0,1 0 {constants = array<i64: 0, 2>}
    %m = data_mov %a via EAST
    %p:2 = mac %m at 1,1 1
    %n = data_mov %p#1 via EAST
    %q:2 = mac %n at 2,1 2
    %s = data_mov %q#0 via SOUTH
    store %s %in2 at 2,0 3 {constants = array<i64: 1, 3>}";

const MAP: &str = "affine_map<(d0, d1) -> (d1, d0 - 1)>";
const SHAPES: [&str; 3] = ["2x2", "2x2", "2x2"];

/// The sketch as the body of a self-timed kernel, whose inputs it calls `%in0` to `%in2`. Input 1
/// is stationary. The operation on the sketch's line n is on line n + 4.
fn kernel(shapes: [&str; 3], map: &str, sketch: &str) -> Workspace {
    let function = sketch::mlir(1, sketch);
    let (_, body) = function.split_once('\n').unwrap();
    let [a, b, c] = shapes.map(|shape| format!("memref<{shape}xi32>").replace("<x", "<"));
    let text = format!(
        "#map = {map}\n\
         func.func @k(%a0: {a}, %a1: {b}, %a2: {c}) {{\n\
         neura.kernel inputs(%a0, %a1, %a2 : {a}, {b}, {c}) attributes {{kernel_metadata = \
         {{template = {{stationary = {{kernel_input = 1 : i32, map = #map}}}}}}, mapping_info = \
         {{compiled_ii = 1 : i32, mapping_mode = \"spatial-only\", x_tiles = 4, y_tiles = 4}}}} {{\n\
         ^bb0(%in0: {a}, %in1: {b}, %in2: {c}, %carried: {a}):\n\
         {body}}}\n"
    );
    Workspace::empty().with("k.mlir", text)
}

fn row() -> Workspace {
    kernel(SHAPES, MAP, ROW)
}

/// A 4×2 matrix times a 2×3 one, with its right program as `p.yaml`.
fn product() -> Workspace {
    let case = fixtures().join("systolic/product_4x2x3");
    Workspace::empty()
        .with("k.mlir", read(case.join("mapped.mlir")))
        .with("p.yaml", read(case.join("wanted").join(YAML)))
}

/// The generated instructions, one a line, in the order of the file.
#[track_caller]
fn instructions(workspace: &Workspace) -> String {
    workspace.run("generate k.mlir").succeeds();
    let asm = workspace.read(ASM).replace(", RED", "");
    asm.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix("  ")?))).collect()
}
