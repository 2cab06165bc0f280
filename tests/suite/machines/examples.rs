//! Each file of `examples/rules` that describes hardware.

use pretty_assertions::assert_eq;

use super::{BOUND, COMPARISON, dot, example, typed, with_examples};
use crate::workspace::*;

const DATA: &str = "arg0: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
arg1: [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]";

/// Two routes of one value leave `$0` in one cycle.
const FORK: &str = "
    %a = constant at 0,0 0 {value = 7}
    %m = data_mov %a via $0 EAST
    %n = data_mov %a via $0 NORTH
    %b = not %m at 1,0 2
    %c = not %n at 0,1 2";

fn on(kernel: &str) -> Workspace {
    with_examples(Workspace::empty().with("k.mlir", example(kernel)))
}

fn express() -> Workspace {
    on("rules/express/mapped.mlir")
        .with("architecture.yaml", example("rules/express/architecture.yaml"))
}

/// The listing, once the written file has been proved, queried and drawn under the same flags.
#[track_caller]
fn proved_listing(workspace: &Workspace, flags: &str) -> String {
    let listing = workspace.listing(flags);
    for source in ["k.mlir".into(), format!("k.mlir --program {YAML}"), format!("--program {YAML}")]
    {
        workspace.run(&format!("check {source} {flags}")).succeeds();
        let rows = workspace.run(&format!("query {source} executes {flags} --format json"));
        assert_eq!(rows.succeeds().json().as_array().unwrap().len(), listing.lines().count());
        workspace.run(&format!("view {source} {flags} -o page.html")).succeeds();
        assert!(!workspace.read("page.html").contains("\"isError\":true"));
    }
    listing
}

/// The last program written, judged as one for Neura's own array.
fn without_rules(workspace: &Workspace) -> Run {
    workspace.run(&format!("check k.mlir --program {YAML}"))
}

fn lines_with(listing: &str, word: &str) -> String {
    listing.split_inclusive('\n').filter(|line| line.contains(word)).collect()
}

#[test]
fn express_links_get_ports_of_their_own() {
    let workspace = express();
    workspace.run("check k.mlir").exits(1).says("`port OUT (2, 0) opposite BACK;`");
    assert_lines(
        &lines_with(&proved_listing(&workspace, "--rules express.dl"), "ST2"),
        "7 (0,0)@1 PHI_START $0, EAST2 -> $0, EAST
         20 (1,0)@3 ICMP_EQ WEST, #16 -> $0, EAST2
         23 (3,0)@4 DATA_MOV WEST2 -> $0
         32 (2,0)@5 GRANT_PREDICATE $8, WEST -> WEST2",
    );
    without_rules(&workspace)
        .exits(1)
        .says("\"EAST2\", which is no")
        .says("`--rules` that declare");
    workspace.run("why k.mlir 23 --rules express.dl").prints("deposits it from WEST2 in $0");
}

#[test]
fn a_fifo_has_its_own_place_and_opcodes() {
    let workspace = on("rules/fifo.mlir");
    workspace.run("check k.mlir").exits(1).says("no rule covers");
    assert_lines(
        &proved_listing(&workspace, "--rules fifo.dl"),
        "1 (0,0)@0 CONSTANT #7 -> EAST
         20000 (1,0)@1 PUSH WEST -> FIFO
         20001 (1,0)@3 POP FIFO -> EAST
         3 (2,0)@4 ADD WEST, #1",
    );
    without_rules(&workspace).exits(1).says("\"FIFO\", which is no register or port");
    workspace.run("why k.mlir 20001 --rules fifo.dl").prints("is written POP (fifo.dl:12)");
    workspace
        .run("run k.mlir --rules fifo.dl --trace --max-cycles 5")
        .prints("FIFO = 7 -> EAST = 7");
}

#[test]
fn a_plain_place_holds_one_value() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST fifo fifo fifo EAST
                  %b = not %m at 2,0 5";
    let typed = |ii, sketch| {
        typed(ii, sketch)
            .with("fifo.dl", "place FIFO; reg(mov, step, FIFO) <-- other_step(mov, step, _);")
    };
    typed(4, sketch).run("check k.mlir --rules fifo.dl").succeeds();
    let overfull = typed(2, sketch).run("check k.mlir --rules fifo.dl").exits(1);
    assert!(!overfull.says("from the next iteration").stderr.contains("spare register"));
}

#[test]
fn a_custom_move_is_told_in_its_own_words() {
    let workspace = on("rules/fifo.mlir").with(
        "r.dl",
        r#"place FIFO;
           at(2, 2, (1,0)); at(2, 3, (1,0)); hold(2, (1,0), 2, FIFO);
           custom_move(2, (1,0), 1, WEST, FIFO, "pushes it");
           custom_move(2, (1,0), 3, FIFO, EAST, "pops it");"#,
    );
    assert_contains(&proved_listing(&workspace, "--rules r.dl"), "@3 DATA_MOV FIFO -> EAST");
    workspace
        .run("why k.mlir %m --rules r.dl")
        .prints("pushes it, from WEST to FIFO")
        .prints("r.dl:4");
}

#[test]
fn a_mapping_may_give_a_slow_link_two_steps() {
    let by_wire = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via EAST wire EAST
                   %b = add %m at 2,0 3 {rhs_value = 1}";
    for workspace in [on("rules/slow_link.mlir"), typed(4, by_wire)] {
        workspace.run("check k.mlir").exits(1);
        assert_lines(
            &proved_listing(&workspace, "--rules slow_link.dl"),
            "1 (0,0)@0 CONSTANT #7 -> EAST
             20000 (1,0)@2 DATA_MOV WEST -> EAST
             3 (2,0)@3 ADD WEST, #1",
        );
        without_rules(&workspace).exits(1).says("no word reaches WEST of tile (1,0) for cycle 2");
        let trace = workspace.run("run k.mlir --rules slow_link.dl --trace --max-cycles 4");
        trace.prints("WEST = 7, #1");
    }
}

#[test]
fn a_move_waits_for_a_slow_link_where_the_route_has_a_cycle_to_spare() {
    let workspace = typed(8, COMPARISON);
    let unrepaired = workspace.run("check k.mlir --rules slow_link.dl --no-repair");
    unrepaired.exits(1).says("over a link of 2 cycles");
    assert_contains(&proved_listing(&workspace, "--rules slow_link.dl"), "3 (1,0)@2 SUB WEST");
    workspace.write("elastic.dl", "elastic();");
    let waiting = proved_listing(&workspace, "--rules slow_link.dl --rules elastic.dl");
    assert_contains(&waiting, "3 (1,0)@2 SUB WEST");

    let workspace = typed(8, EVERY_MOVE);
    assert_lines(
        &proved_listing(&workspace, "--rules slow_link.dl"),
        "1 (0,0)@0 CONSTANT #7 -> $0
         20000 (0,0)@1 DATA_MOV $0 -> EAST
         20001 (1,0)@3 DATA_MOV WEST -> EAST
         2 (2,0)@4 DATA_MOV WEST -> $1
         20002 (2,0)@5 DATA_MOV $1 -> $2
         3 (2,0)@6 NOT $2",
    );
    workspace.run("why k.mlir 20001 --rules slow_link.dl").prints("over a link of 2 cycles");
}

#[test]
fn multicast_merges_the_moves_of_one_source() {
    let workspace = typed(4, FORK);
    assert_lines(
        &proved_listing(&workspace, "--rules multicast.dl"),
        "1 (0,0)@0 CONSTANT #7 -> $0
         20000 (0,0)@1 DATA_MOV $0 -> EAST, NORTH
         4 (1,0)@2 NOT WEST
         5 (0,1)@2 NOT SOUTH",
    );
    without_rules(&workspace).succeeds();
    let why = |id: i64| workspace.run(&format!("why k.mlir {id} --rules multicast.dl")).succeeds();
    why(20000).prints("does the work of move 30000 too (multicast.dl:9)");
    why(30000).prints("has no instruction 30000").prints("is merged into move 20000");
}

#[test]
fn a_colour_reaches_both_ends_of_its_link() {
    let workspace = typed(4, FORK);
    proved_listing(&workspace, "--rules colours.dl");
    assert_lines(
        &lines_with(&workspace.read(ASM), "t="),
        "CONSTANT, [#7] -> [$0] (t=0, inv_iters=0)
         DATA_MOV, [$0] -> [EAST, BLUE] (t=1, inv_iters=0)
         DATA_MOV, [$0] -> [NORTH, YELLOW] (t=1, inv_iters=0)
         NOT, [WEST, BLUE] (t=2, inv_iters=0)
         NOT, [SOUTH, YELLOW] (t=2, inv_iters=0)",
    );
    workspace
        .run("why k.mlir 20000 --rules colours.dl")
        .prints("writes EAST in BLUE (colours.dl:10)");
    workspace.edit(YAML, "BLUE", "RED");
    without_rules(&workspace).exits(1).says("BLUE");
}

#[test]
fn a_missing_opcode_is_spelt_in_others() {
    let workspace =
        typed(8, &format!("{COMPARISON}\n%o = data_mov %a via $0\n%d = not %o at 0,0 1"));
    assert_lines(
        &lines_with(&proved_listing(&workspace, "--rules opcodes.dl"), "ICMP"),
        "7 (0,0)@1 ICMP_EQ $0, #0
         5 (1,0)@4 ICMP_SLT #5, $1",
    );
    without_rules(&workspace).succeeds().prints("2 rewritten operations tested");
    let why = |id: i64| workspace.run(&format!("why k.mlir {id} --rules opcodes.dl")).succeeds();
    why(5).prints("was ICMP_SGT, and is spelt ICMP_SLT(#5, source0) (opcodes.dl:4)");
    why(7).prints("rules/backend/comparisons.dl");
    workspace.listing("");
    let unrepaired = workspace.run(&format!("check k.mlir --program {YAML} --rules opcodes.dl"));
    unrepaired.exits(1).says("error[OPCODE]: NOT 7");
}

#[test]
fn two_registers_are_swapped_on_one_tile_only() {
    let workspace = dot();
    let swap = |line: &str| match line.contains("(2,2)") {
        true => line.replace("$0", "?").replace("$8", "$0").replace('?', "$8"),
        false => line.into(),
    };
    let plain = workspace.listing("");
    let swapped = proved_listing(&workspace, "--rules swap_registers.dl");
    assert_eq!(swapped, plain.split_inclusive('\n').map(swap).collect::<String>());
    assert_ne!(swapped, plain);
    let why = workspace.run("why k.mlir 20 --rules swap_registers.dl");
    why.prints("uses $8 in place of $0 (swap_registers.dl:3)");
}

#[test]
fn lints_judge_the_given_program() {
    let sketch = "%a = constant at 0,0 0 {value = 7}\n%m = data_mov %a via $0
                  %b = load %m at 0,0 1\n%n = data_mov %b via $1\n%c = not %n at 0,0 2";
    let architecture = |units| format!("tile_defaults: {{fu_types: [{units}]}}");
    let workspace = typed(4, sketch).with("architecture.yaml", architecture("mem"));
    proved_listing(&workspace, "--rules lints.dl");

    workspace.edit(
        YAML,
        "- operand: \"$1\"",
        "- operand: \"$2\"\n                    - operand: \"$1\"",
    );
    let given = workspace.run(&format!("check k.mlir --program {YAML} --rules lints.dl")).exits(1);
    given.says("error[ONE-WRITE]: LOAD 3 on tile (0,0) at cycle 1 writes $2 in the slot in which");
    workspace.run("check k.mlir --rules lints.dl").succeeds();

    workspace.write("architecture.yaml", architecture("add"));
    let run = workspace.run("check k.mlir --rules lints.dl").exits(1);
    run.says("error[MEMORY]: LOAD 3 on tile (0,0) at cycle 1 is in column 0 and row 0, where");
}

#[test]
fn a_small_target_gets_the_shared_rewrites_by_listing_its_opcodes() {
    assert!(example("rules/tiny.dl").lines().count() < 40);
    let product = "%o = data_mov %b via EAST\n%d = mul %o at 2,0 3 {rhs_value = 9}";
    let workspace = typed(8, &format!("{COMPARISON}\n{product}"));
    assert_lines(
        &proved_listing(&workspace, "--target tiny.dl"),
        "1 (0,0)@0 CONSTANT #7 -> EAST
         2 (1,0)@1 DATA_MOV WEST -> $0
         3 (1,0)@2 SUB $0, #3 -> $1, EAST
         8 (2,0)@3 DATA_MOV WEST -> $0
         5 (1,0)@4 LT #5, $1
         7 (2,0)@4 MUL $0, #9",
    );
    without_rules(&workspace).exits(1).says("LT 5");
    let why = workspace.run("why k.mlir 8 --target tiny.dl");
    why.prints("is inserted, and holds a source of MUL 7, to mend T1 (tiny.dl:30)");
    dot()
        .run(&format!("check k.mlir --target tiny.dl {BOUND}"))
        .succeeds()
        .prints("II 6 (mapped at 5)");
}

#[test]
fn the_dot_product_is_the_same_on_each_machine() {
    let edits = ["colours", "multicast", "opcodes", "swap_registers"];
    let runs = edits.map(|name| (dot(), format!("--rules {name}.dl")));
    let others = [(dot(), "--target tiny.dl".into()), (express(), "--rules express.dl".into())];
    for (workspace, flags) in runs.into_iter().chain(others) {
        let run = workspace.with("bindings.yaml", DATA).run(&format!("run k.mlir {flags}"));
        run.succeeds().prints("returned 272");
    }
}

#[test]
fn the_edits_together_keep_every_program_right() {
    let workspace = with_examples(Workspace::empty());
    workspace.write_suite(60);
    let files = ["express", "fifo", "colours", "multicast", "opcodes", "swap_registers"];
    let flags = files.map(|name| format!("--rules {name}.dl")).join(" ");
    let run = workspace.run(&format!("batch in -o out {flags} --format json")).succeeds();
    for words in ["in BLUE", "does the work of", "in place of", "is spelt"] {
        assert_contains(&run.stdout, words);
    }
}
