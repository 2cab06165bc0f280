//! The inspecting commands on a program from a file, with and without its kernel.

use super::{BOUND, dot};
use crate::workspace::*;

/// The flags that name a program with unbound names, first with its kernel and then without.
fn given() -> (Workspace, [&'static str; 2]) {
    let workspace = dot();
    workspace.run("generate k.mlir").succeeds();
    workspace.write("p.yaml", workspace.read(YAML));
    (workspace, ["k.mlir --program p.yaml", "--program p.yaml"])
}

#[test]
fn queries_and_why_see_the_given_instructions() {
    let (workspace, sources) = given();
    workspace.edit("p.yaml", "\"MUL\"", "\"SHL\"");
    for source in sources {
        workspace
            .run(&format!("query {source} 'executes(id, \"SHL\")'"))
            .succeeds()
            .prints("28\n(1 row)");
        workspace
            .run(&format!("query {source} 'executes(id, \"MUL\")'"))
            .succeeds()
            .prints("(0 rows)");
        workspace
            .run(&format!("why {source} 28"))
            .succeeds()
            .prints("In the given program, SHL 28");
        workspace.run(&format!("why {source} 'executes(28, _)'")).succeeds().prints("\"SHL\"");
        workspace.run(&format!("view {source} -o page.html")).succeeds();
        assert_contains(&workspace.read("page.html"), "\"opcode\":\"SHL\"");
    }
    workspace.run("check k.mlir --program p.yaml").exits(1).says("SHL 28");
    workspace.run("check --program p.yaml").succeeds();
}

#[test]
fn without_a_kernel_a_lost_word_is_still_found() {
    let (workspace, _) = given();
    workspace.edit("p.yaml", "\"NORTH\"", "\"$5\"");
    workspace
        .run("check --program p.yaml")
        .exits(1)
        .says("reads SOUTH, where nothing is written for it");
}

#[test]
fn a_target_and_its_flags_apply_to_the_given_program() {
    let (workspace, _) = given();
    workspace.run(&format!("generate k.mlir {BOUND}")).succeeds();
    for source in [format!("k.mlir {BOUND}"), String::new()] {
        let run = |command: &str| {
            workspace.run(&format!("{command} {source} --program {YAML} --target tiny.dl"))
        };
        run("check").exits(1).says("error[T1]: MUL 28").says("error[OPCODE]: GEP");
        run("check --allow T1 --allow OPCODE").succeeds().says("warning[T1]");
        run("view -o page.html --allow T1").succeeds().says("warning[T1]");
        assert_contains(&workspace.read("page.html"), "\"limit\":\"T1\"");
        let ask = |command: &str, question: &str| {
            workspace.run(&format!(
                "{command} {source} --program {YAML} '{question}' --target tiny.dl --allow T1"
            ))
        };
        ask("query", "breaks(\"T1\", id, _)").succeeds().prints("28\n(1 row)");
        ask("query", "literal(14, 0, value)").succeeds().prints("16\n(1 row)");
        ask("why", "breaks(\"T1\", 28, _)").succeeds().prints("hasty_factor(id: 28");
    }
}
