//! The relations of `rules/analysis/`, and `why INPUT ii`.

use std::collections::{BTreeMap, BTreeSet};

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::corpus::{cases, read};
use crate::mapping::{self, Shape};
use crate::mutation::Program;
use crate::workspace::*;

/// A recurrence of four operations, with a shorter chain beside it and a wait on the way.
const LOOP: &str = "
    %a = grant_once at 0,0 0 {constant_value = 0}
    %r = reserve
    %m = data_mov %a via $0
    %p = phi_start %m %r at 0,0 1
    %n = data_mov %p via EAST
    %b = not %n at 1,0 2
    %o = data_mov %b via NORTH $0
    %c = not %o at 1,1 4
    %s = data_mov %p via NORTH $0 $0 $0
    %t = data_mov %c via WEST
    %d = add %s %t at 0,1 5
    ctrl_mov %d %r via SOUTH $1";

#[track_caller]
fn answers(workspace: &Workspace, query: &str, expected: &str) {
    let run = workspace.run(&format!("query {query} --format tsv")).succeeds();
    assert_lines(&run.stdout.split_once('\n').unwrap().1.replace('\t', " "), expected);
}

fn rows(workspace: &Workspace, query: &str) -> Vec<Value> {
    let run = workspace.run(&format!("query . '{query}' --format json")).succeeds();
    run.json().as_array().unwrap().clone()
}

#[test]
fn registers_and_links_hold_a_value_from_its_write_to_its_last_read() {
    let workspace = Workspace::sketch(4, EVERY_MOVE);
    answers(
        &workspace,
        "k.mlir contents --sort time",
        "(0,0) $0 0 0 1 0
         (0,0) EAST 1 1 1 0
         (1,0) EAST 2 2 1 0
         (2,0) $1 3 3 1 0
         (2,0) $1 4 0 1 0
         (2,0) $2 5 1 1 0",
    );
    answers(&workspace, "k.mlir link_use", "0 (0,0) (1,0) 1\n3 (1,0) (2,0) 1");
    answers(&workspace, "k.mlir tile_use", "(0,0) 1 1\n(1,0) 0 1\n(2,0) 1 2");
    answers(&workspace, "k.mlir pressure", "(0,0) 1\n(1,0) 0\n(2,0) 1");
    answers(&Workspace::sketch(2, EVERY_MOVE), "k.mlir 'pressure((2,0), n)'", "2");
}

#[test]
fn a_program_alone_is_analysed_even_where_it_is_broken() {
    let workspace = Workspace::sketch(6, LOOP);
    workspace.run("generate k.mlir").succeeds();
    let query = |query: &str| format!("--program {YAML} {query}");
    answers(&workspace, &query("recurrence"), "4 11 4 1");
    answers(&workspace, &query("rec_mii"), "");
    // The deposit of the back edge then has no supply, and nothing reads the word on the link.
    let mut program = Program::parse(&workspace.read(YAML));
    let add = program.instructions.iter_mut().find(|instruction| instruction.id == 11);
    add.unwrap().destinations[0].0 = "NORTH".into();
    workspace.write(YAML, program.to_yaml());
    answers(&workspace, &query("recurrence"), "");
    answers(&workspace, &query("'stay(11, _, place, first, last, _, _)'"), "NORTH 5 5");
    answers(&workspace, &query("'stay(12, _, $1, _, _, op, _)'"), "12");
}

#[test]
fn pressure_and_link_use_agree_with_the_routes_of_random_mappings() {
    let workspace = Workspace::empty();
    for seed in 0..40 {
        let mapping = mapping::generate(&Shape::random(seed), seed);
        workspace.write(&format!("{seed}/k.mlir"), mapping.mlir);
        workspace.write(&format!("{seed}/architecture.yaml"), mapping.architecture);
    }
    let most = |query, place: &str, count: &str| {
        let mut most = BTreeMap::new();
        for row in rows(&workspace, query).iter().filter(|row| row[count] != 0) {
            let entry = most.entry(format!("{} {}", row["input"], row[place])).or_insert(0);
            *entry = row[count].as_i64().unwrap().max(*entry);
        }
        most
    };
    let mut held: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let steps = "reg(m, s, reg), time(m, s, t), at(m, s, tile), ii(ii), let slot = t % ii";
    for row in rows(&workspace, steps) {
        let key = (format!("{} {}", row["input"], row["tile"]), row["slot"].as_i64());
        held.entry(key).or_default().insert(row["reg"].to_string());
    }
    let mut expected = BTreeMap::new();
    for ((tile, _), registers) in held {
        let entry = expected.entry(tile).or_insert(0);
        *entry = (registers.len() as i64).max(*entry);
    }
    assert!(expected.values().any(|&count| count > 2));
    assert_eq!(most("pressure", "tile", "registers"), expected);

    let hops = rows(&workspace, "hop(m, s, link), time(m, s, t), ii(ii), let slot = t % ii");
    let slot = |row: &Value| (format!("{} {}", row["input"], row["link"]), row["slot"].as_i64());
    let mut expected = BTreeMap::new();
    for (link, _) in BTreeSet::from_iter(hops.iter().map(slot)) {
        *expected.entry(link).or_insert(0) += 1;
    }
    assert_eq!(most("link_use", "link", "slots"), expected);
}

#[test]
fn the_longest_recurrence_is_the_mappers_where_each_operation_takes_a_cycle() {
    let workspace = Workspace::empty();
    // The routes under this name were written by no mapper.
    let mapped = cases().into_iter().filter(|case| !case.to_str().unwrap().contains("/routes."));
    for (number, case) in mapped.enumerate() {
        for file in ["mapped.mlir", "architecture.yaml"] {
            let name = case.file_name().unwrap().display();
            workspace.write(&format!("{number}.{name}/{file}"), read(case.join(file)));
        }
    }
    let query = "rec_mii(stated), ii_bound(\"recurrence\", found), !latency(_, _), !memory_dependence(_, _, _, _)";
    let mut compared = rows(&workspace, query);
    assert!(compared.len() >= 15, "{compared:?}");
    compared.retain(|row| row["stated"] != row["found"]);
    assert_eq!(compared, Vec::<Value>::new());
}

#[test]
fn why_ii_tells_the_longest_chain_and_the_load() {
    let workspace = Workspace::sketch(6, LOOP);
    workspace.edit("k.mlir", "x_tiles", "rec_mii = 4 : i32, res_mii = 1 : i32, x_tiles");
    assert_lines(
        &workspace.run("why k.mlir ii").succeeds().stdout,
        "II is 6, which is 2 above the bound of 4 set by a recurrence.
         The mapper found no placement and routes for a smaller II.
         The mapper states rec_mii = 4 and res_mii = 1.

         The only recurrence has 4 operations and needs II 4:
         cycle 1  (0,0)  PHI_START 4 (%p)
         cycle 2  (1,0)  NOT 6 (%b)
         cycle 4  (1,1)  NOT 8 (%c), after 1 cycle on the way
         cycle 5  (0,1)  ADD 11 (%d)
         and back to PHI_START 4 (%p)

         Fitting 5 operations on 16 tiles needs II 1.
         The busiest tile, (0,0), has 2 operations in 6 slots.
         The busiest link, from (0,0) to (1,0), takes 1 word in 6 slots.
         The fullest tile, (0,0), holds 2 registers at once.",
    );
    answers(&workspace, "k.mlir 'rec_mii(a), res_mii(b)'", "4 1");
    let straight = Workspace::sketch(1, "%a = constant at 0,0 0 {value = 7}").run("why k.mlir ii");
    straight.prints("bounded by the number of tiles").prints("there is no recurrence");
}

#[test]
fn a_slow_operation_lengthens_its_recurrence() {
    let slow = LOOP.replace("1,0 2", "1,0 2..3").replace("NORTH $0\n", "NORTH\n");
    let workspace = Workspace::sketch(6, &slow);
    answers(&workspace, "k.mlir bottleneck", "recurrence 5 1");
    workspace.run("why k.mlir ii").prints("NOT 6 (%b), which takes 2 cycles");
}

#[test]
fn the_work_grows_with_neither_the_chains_nor_ii_nor_the_cycles() {
    const START: i64 = 900_000_000_000;
    let mut sketch = format!(
        "%r = reserve\n%v0 = not %r at 0,0 {START}\n%n0 = data_mov %v0 via $1\n%v1 = not %n0 at 0,0 {}\n",
        START + 1
    );
    // Each operation takes the two before it, so the chains grow as the Fibonacci numbers do.
    for step in 2..=200 {
        let (last, before, time) = (step - 1, step - 2, START + step);
        sketch += &format!(
            "%a{step} = data_mov %v{last} via $1\n\
             %b{step} = data_mov %v{before} via ${0} ${0}\n\
             %v{step} = add %a{step} %b{step} at 0,0 {time}\n",
            2 + step % 2
        );
    }
    sketch += "ctrl_mov %v200 %r via $4";
    let workspace = Workspace::sketch(201, &sketch);
    workspace.run("generate k.mlir").succeeds();
    workspace.run("why k.mlir ii --max-rows 2000").prints("has 201 operations").prints("161 more");

    let workspace = Workspace::sketch(1_000_000, EVERY_MOVE);
    answers(&workspace, "k.mlir 'pressure((2,0), n)' --max-rows 100", "1");
}

#[test]
fn a_rule_file_or_a_target_can_use_the_analysis_or_hide_it() {
    let lint = "error(id, \"crowded\") <-- pressure(tile, n), if n > 1, tile(id, tile);";
    let workspace = Workspace::sketch(2, EVERY_MOVE).with("lint.dl", lint);
    workspace.run("check k.mlir --rules lint.dl").exits(1).says("crowded");
    workspace.write("target.dl", format!("opcodes(\"CONSTANT NOT\"); {lint}"));
    workspace.run("check k.mlir --target target.dl").exits(1).says("crowded");
    workspace.write("own.dl", "relation pressure(text: Text); pressure(\"mine\");");
    answers(&workspace, "k.mlir pressure --rules own.dl", "mine");
    workspace.run("why k.mlir ii --rules own.dl").prints("holds 2 registers");
}
