//! `run` multiplies the matrices.

use std::fmt::Write;

use pretty_assertions::assert_eq;
use serde_json::json;

use super::*;
use crate::corpus::{entries, project, roots};

#[test]
fn every_case_with_data_gives_its_result() {
    let cases = roots().into_iter().flat_map(|root| entries(&root.join("systolic")));
    let cases = cases.chain([project().join("examples/systolic")]);
    for case in cases.filter(|case| case.join("result.json").exists()) {
        let workspace = Workspace::empty();
        for name in ["mapped.mlir", "bindings.yaml", "result.json"] {
            workspace.write(name, read(case.join(name)));
        }
        workspace.run("run mapped.mlir --expect result.json").succeeds();
    }
}

/// An m×k matrix times a k×n one. Each value of the first takes `route` to the next column.
fn array([m, k, n]: [usize; 3], route: &str) -> String {
    let list = |first: usize, stride: usize| {
        let offsets = (0..m).map(|row| (first + row * stride).to_string());
        format!("{{constants = array<i64: {}>}}", offsets.collect::<Vec<_>>().join(", "))
    };
    let (mut sketch, hop) = (String::new(), route.split(' ').count());
    for row in 0..k {
        let y = k - row;
        let _ = writeln!(sketch, "%a{row} = load %in0 at 0,{y} {row} {}", list(row, k));
        for x in 1..=n {
            let input = if x == 1 { format!("%a{row}") } else { format!("%p{row}_{}#1", x - 1) };
            let sum = if row == 0 { String::new() } else { format!("%s{}_{x}", row - 1) };
            let (own, time) = (format!("{row}_{x}"), row + x * hop);
            let _ = writeln!(sketch, "%m{own} = data_mov {input} via {route}");
            let _ = writeln!(sketch, "%p{own}:2 = mac %m{own} {sum} at {x},{y} {time}");
            let _ = writeln!(sketch, "%s{own} = data_mov %p{own}#0 via SOUTH");
            if y == 1 {
                let _ =
                    writeln!(sketch, "store %s{own} %in2 at {x},0 {} {}", time + 1, list(x - 1, n));
            }
        }
    }
    sketch
}

#[test]
fn every_shape_and_layout_gives_the_product() {
    for shape @ [m, k, n] in [[1, 1, 1], [5, 3, 3], [2, 1, 3], [7, 3, 1], [3, 2, 2]] {
        let a: Vec<_> = (0..m * k).map(|at| at as i64 * 7 % 11 - 5).collect();
        let b: Vec<_> = (0..k * n).map(|at| at as i64 * 5 % 13 - 4).collect();
        // The shape of the second matrix, its map, and the strides of its rows and columns.
        let layouts = [
            (format!("{k}x{n}"), format!("{k} - y, x - 1"), (n, 1)),
            (format!("{n}x{k}"), format!("x - 1, {k} - y"), (1, k)),
            (format!("{}", k * n), format!("({k} - y) * {n} + (x + {n} - 1) mod {n}"), (n, 1)),
        ];
        let routes = ["EAST", "EAST $0", "$1 EAST $0 $2"];
        for ((held, results, (down, across)), route) in layouts.into_iter().zip(routes) {
            let (first, third) = (format!("{m}x{k}"), format!("{m}x{n}"));
            let map = format!("affine_map<(x, y) -> ({results})>");
            let workspace = kernel([&first, &held, &third], &map, &array(shape, route));
            let data = format!("arg0: {a:?}\narg1: {b:?}\narg2: {{zeros: {}}}", m * n);
            let run = workspace.with("bindings.yaml", data).run("run k.mlir --format json");

            let term = |at: usize, inner| a[at / n * k + inner] * b[inner * down + at % n * across];
            let product = (0..m * n).map(|at| (0..k).map(|inner| term(at, inner)).sum::<i64>());
            let outcome = run.succeeds().json();
            assert_eq!(outcome["arrays"]["arg2"], json!(product.collect::<Vec<_>>()), "{map}");
            assert_eq!(outcome["findings"], json!([]), "{map}");
        }
    }
}

fn case(name: &str, data: &str) -> Workspace {
    let text = read(fixtures().join("systolic").join(name).join("mapped.mlir"));
    Workspace::empty().with("k.mlir", text).with("bindings.yaml", data)
}

#[test]
fn a_value_in_a_register_is_handed_on_to_several_tiles() {
    let data = "arg0: [1, 0, 0, 0, 3, 0, 0, 0]\narg1: [1, 2, 3, 4, 5, 6, 7, 8]";
    let workspace = case("fanout", data).with("elastic.dl", "elastic();");
    for flags in ["", "--rules elastic.dl"] {
        let run = workspace.run(&format!("run k.mlir {flags}")).succeeds();
        run.prints("arg0: [1, 4, 2, 8, 3, 12, 6, 24]");
    }
}

#[test]
fn absolute_addresses_count_from_the_start_of_memory() {
    let data =
        "arg0: {zeros: 32}\narg1: [1, 0, 0, 2, 0, 0, 3]\narg2: {zeros: 25}\narg3: {zeros: 3}";
    case("absolute", data).run("run k.mlir").succeeds().prints("arg3: [1, 2, 3]");
}

#[test]
fn a_wrong_stationary_element_shows_in_the_run() {
    let workspace =
        product().with("bindings.yaml", read(project().join("examples/systolic/bindings.yaml")));
    let run =
        workspace.edit("p.yaml", "offsets: [3]", "offsets: [4]").run("run k.mlir --program p.yaml");
    run.exits(1).says("in iteration 1, MAC 8 (%8) gets -8 as source 1, and in the kernel 0");
}
