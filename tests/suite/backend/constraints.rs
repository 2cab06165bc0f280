//! Each constraint is met or reported, whatever other rules there are and in whatever order.

use pretty_assertions::assert_eq;

use super::*;
use crate::corpus::{project, read};

const TWO_TILES: &str = "%a = constant at 0,0 0 {value = 7}
    %m = data_mov %a via $0
    %b = not %m at 0,0 1
    %c = constant at 3,3 0 {value = 7}
    %n = data_mov %c via $0
    %d = not %n at 3,3 1";

fn listing(workspace: &Workspace, rules: &str) -> String {
    workspace.write("r.dl", rules);
    workspace.listing("--rules r.dl")
}

fn dot() -> Workspace {
    crate::run::case_at(&project().join("examples/dot"))
}

#[test]
fn an_impossible_register_constraint_cites_its_rule_and_spares_the_others() {
    let rules = "bank_size(8); register_count(16);\navoids_bank(%c, $0, 0);\navoids_bank(%a, $0, 0);\navoids_bank(%a, $0, 1);";
    let workspace = Workspace::sketch(2, TWO_TILES).with("r.dl", rules);
    let run = workspace.run("check k.mlir --rules r.dl --format json").exits(1);
    let [error] = &run.findings("error")[..] else { panic!("{}", run.stdout) };
    assert_contains(error["message"].as_str().unwrap(), "against `avoids_bank` at r.dl:3");
    assert_contains(&workspace.listing("--rules r.dl --allow UNMET"), "(3,3)@0 CONSTANT #7 -> $8");
}

#[test]
fn a_fact_goes_on_naming_a_value_that_has_left_its_register() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $0
        %b = not %m at 0,0 1\n%n = data_mov %b via $0\n%c = not %n at 0,0 2";
    assert_lines(
        &listing(&Workspace::sketch(3, sketch), "own_register(%b, $0);"),
        "1 (0,0)@0 CONSTANT #7 -> $0\n3 (0,0)@1 NOT $0 -> $1\n5 (0,0)@2 NOT $1",
    );
}

#[test]
fn the_order_of_facts_changes_nothing() {
    let sketch =
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST\n%n = data_mov %a via NORTH
        %b = not %m at 1,0 1\n%c = not %n at 0,1 1";
    let workspace = Workspace::sketch(4, sketch);
    let unedited = listing(&workspace, "elastic();");
    for [first, second] in [
        ["waits(%b, %c, 2, 0);", "waits(%c, %b, 2, 0);"],
        ["relayed(%a, EAST);", "relayed(%a, NORTH);"],
    ] {
        let edited = listing(&workspace, &format!("elastic(); {first} {second}"));
        assert_eq!(edited, listing(&workspace, &format!("elastic(); {second} {first}")));
        assert_ne!(edited, unedited);
    }
}

#[test]
fn an_inserted_constant_has_the_machines_own_opcode() {
    let machine = r#"elastic(); offers("LI", "CONSTANT"); takes_literal("LI", 0);
        opcodes("ADD MUL NOT LOAD GEP ICMP_EQ PHI PHI_START GRANT_ONCE GRANT_PREDICATE RETURN_VALUE");"#;
    let program = right_program(&dot().with("m.dl", machine), "--target m.dl");
    let count = |opcode| program.instructions.iter().filter(|it| it.opcode == opcode).count();
    assert!(count("LI") > 0 && count("CONSTANT") == 0);
    assert!(program.instructions.len() < 40, "{}", program.instructions.len());
}

#[test]
fn a_register_count_alone_is_repaired_for() {
    let sketch =
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $9\n%b = not %m at 0,0 1";
    assert_contains(&listing(&Workspace::sketch(2, sketch), "register_count(4);"), "NOT $0");
}

#[test]
fn a_division_means_the_same_with_and_without_data() {
    let workspace = case("runs/udiv.edge_4x4");
    let divisions =
        || workspace.run(r#"query k.mlir 'means(op, "UDIV")' --format csv"#).succeeds().stdout;
    let with_data = divisions();
    workspace.write("bindings.yaml", "{}");
    assert_eq!((divisions(), with_data.lines().count()), (with_data.clone(), 2));
}

#[test]
fn a_repair_that_never_converges_cites_its_rule() {
    let rules =
        "limit(\"T1\", \"error\", \"\");\n#[mends(\"T1\")]\nstaged(id, at) <-- source(id, at, _);";
    let run = dot().with("r.dl", rules).run("check k.mlir --target zeonica --rules r.dl");
    run.exits(1).says("still holds after 6 such repairs").says("r.dl:3");
}

#[test]
fn a_tile_that_no_link_reaches_is_left_or_named() {
    let sketch =
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST\n%b = not %m at 1,0 1";
    let (workspace, no_links) =
        (Workspace::sketch(2, sketch), "barred_link(tile, port) <-- neighbour(tile, port, _);");
    assert_contains(&listing(&workspace, no_links), "NOT $0");

    let stays = "barred(id, tile) <-- instruction(id, _, home, _, _), position(tile, _, _), if tile != home;";
    workspace.write("r.dl", format!("{no_links}\n{stays}"));
    workspace
        .run("check k.mlir --rules r.dl")
        .exits(1)
        .says("no route leads from tile (0,0) to tile (1,0)");
}

#[test]
fn too_few_registers_for_a_back_edge_are_an_error() {
    let sketch =
        "%a = grant_once at 0,0 0 {constant_value = 0}\n%r = reserve\n%m = data_mov %a via $0
        %p = phi %m %r at 0,0 1\nctrl_mov %p %r via $1 $1";
    let alone = "register_count(1); barred_link(tile, port) <-- neighbour(tile, port, _);
        barred(id, tile) <-- executes(id, _), position(tile, x, y), if x + y > 0;";
    let run = Workspace::sketch(2, sketch).with("r.dl", alone).run("check k.mlir --rules r.dl");
    run.exits(1).says("tile (0,0) has too few registers");
}

#[test]
fn a_users_routing_case_applies_to_the_new_routes() {
    let workspace =
        case("ordering/clock_face").with("r.dl", read(project().join("examples/rules/refresh.dl")));
    right_program(&workspace, "--target zeonica --rules r.dl");
    let waits = "query k.mlir 'reaches(_, reg, id, _, _, cycles), register(reg, _), if cycles > 1' --format csv";
    let count = |rules| {
        workspace
            .run(&format!("{waits} --target zeonica {rules}"))
            .succeeds()
            .stdout
            .lines()
            .count()
    };
    assert!(count("") > 1);
    assert_eq!(count("--rules r.dl"), 1, "only the heading");
}

#[test]
fn why_tells_of_a_moved_operation_and_its_new_route() {
    let sketch =
        "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST\n%b = not %m at 1,0 1";
    let rules = "barred(%b, tile) <-- position(tile, x, _), if x < 2;\nbarred(%a, tile) <-- position(tile, x, y), if x + y > 0;";
    let workspace = Workspace::sketch(2, sketch).with("r.dl", rules);
    let why = |id| workspace.run(&format!("why k.mlir {id} --rules r.dl")).succeeds();
    why(3).prints("It moves from tile (1,0) to (2,0), as it is barred from its tile (r.dl:1).");
    why(4)
        .prints("It is inserted, on a new route from CONSTANT 1 to NOT 3 (r.dl:1).")
        .prints("(1,0)  forwards it from WEST to EAST (instruction 4)");
}

#[test]
fn two_instructions_keep_their_mapped_order_when_one_is_held_up() {
    let rules = "elastic(); waits(%b, %a, 2, 0);";
    let workspace =
        Workspace::sketch(4, &TWO_TILES.replace("3,3 1", "3,3 2").replace("3,3 0", "3,3 1"));
    assert_contains(&listing(&workspace, rules), "(3,3)@2 NOT");
    assert_contains(&listing(&workspace, &format!("{rules} keeps_order(%b, %d);")), "(3,3)@3 NOT");
}

#[test]
fn a_delayed_instruction_waits_a_whole_ii() {
    let delayed = listing(&Workspace::sketch(2, TWO_TILES), "delayed(%b);");
    assert_contains(&delayed, "(0,0)@3 NOT");
}
