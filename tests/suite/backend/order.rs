//! The order of loads, stores and returns.

use pretty_assertions::assert_eq;
use rayon::prelude::*;

use super::*;
use crate::stalls::{self, Machine};

const TARGETS: [(&str, Machine); 2] = [
    ("zeonica", Machine { link_depth: 4, runs_empty_slots: false }),
    ("vectorcgra", Machine { link_depth: 2, runs_empty_slots: true }),
];

/// The rows of a query, without the heading.
fn rows(workspace: &Workspace, query: &str, flags: &str) -> Vec<String> {
    let run = workspace.run(&format!("query k.mlir '{query}' --format csv {flags}")).succeeds();
    run.stdout.lines().skip(1).map(String::from).collect()
}

/// Whether the program in the file `name` breaks some order that its machine needs, under random stalls.
fn can_go_wrong(workspace: &Workspace, name: &str, target: &str, machine: Machine) -> bool {
    let needed = rows(
        workspace,
        "must_precede(a, b, distance, cycles)",
        &format!("--target {target} --program {name}"),
    );
    (0..24).any(|seed| {
        let firings = stalls::simulate(&workspace.read(name), machine, 24, seed);
        needed.iter().any(|row| {
            let [first, second, distance, cycles] =
                Vec::from_iter(row.split(',').map(|cell| cell.parse::<i64>().unwrap()))[..]
            else {
                panic!("{row}")
            };
            stalls::violates(&firings, first, second, distance as _, cycles as _)
        })
    })
}

#[test]
fn every_kernel_that_needs_an_order_is_right_on_every_machine() {
    cases_in("ordering").par_iter().for_each(|folder| {
        let workspace = crate::run::case_at(folder);
        right_program(&workspace, "");
        for (target, machine) in TARGETS {
            right_program(&workspace, &format!("--target {target}"));
            assert!(!can_go_wrong(&workspace, YAML, target, machine), "{folder:?} on {target}");
        }
    });
}

#[test]
fn each_program_that_was_wrong_on_its_consumer_is_refused_without_data() {
    let mut count = 0;
    for (folder, (target, _)) in
        cases_in("ordering").iter().flat_map(|it| TARGETS.map(|target| (it, target)))
    {
        let faulty = folder.join(format!("faulty.{target}.yaml"));
        if !faulty.exists() {
            continue;
        }
        let workspace = crate::run::case_at(folder).with("p.yaml", crate::corpus::read(faulty));
        // The same addresses and scalars, but no arrays.
        workspace.run("generate k.mlir").succeeds();
        let memory: serde_json::Value =
            serde_json::from_str(&workspace.read("tmp-generated-memory.json")).unwrap();
        let arrays = memory["arrays"].as_array().unwrap().iter();
        let addresses = arrays.map(|it| format!("{}: {}\n", it["name"], it["address"]));
        let bindings: serde_yaml::Mapping =
            serde_yaml::from_str(&workspace.read("bindings.yaml")).unwrap();
        let scalars = bindings
            .iter()
            .filter_map(|(name, value)| Some(format!("{}: {}\n", name.as_str()?, value.as_i64()?)));
        workspace.write("bindings.yaml", String::from_iter(addresses.chain(scalars)));

        let run = workspace
            .run(&format!("check k.mlir --target {target} --program p.yaml --format json"))
            .exits(1);
        let names_both = |error: &serde_json::Value| {
            let message = error["message"].as_str().unwrap();
            ["may overtake STORE", "may overtake LOAD", "may stop the run before STORE"]
                .iter()
                .any(|it| message.contains(it))
        };
        assert!(run.findings("error").iter().any(names_both), "{folder:?}: {}", run.stdout);
        count += 1;
    }
    assert!(count >= 10, "{count}");
}

#[test]
fn a_token_that_is_dropped_or_moved_is_refused_whenever_a_run_can_go_wrong() {
    let is_token = |repair: &&serde_json::Value| {
        repair["action"].as_str().unwrap().contains("carries a token")
    };
    let mut verdicts = Vec::new();
    for (name, (target, machine)) in ["paint_over", "early_return", "two_writers"]
        .iter()
        .flat_map(|it| TARGETS.map(|target| (it, target)))
    {
        let workspace = case(&format!("ordering/{name}"));
        let run = workspace
            .run(&format!("generate k.mlir --target {target} --format json"))
            .succeeds()
            .json();
        let tokens = run["units"][0]["repairs"].as_array().unwrap().iter().filter(is_token);
        let mut chains: std::collections::BTreeMap<_, Vec<_>> = Default::default();
        tokens.for_each(|it| {
            chains
                .entry(it["action"].to_string())
                .or_default()
                .push(it["instruction"].as_i64().unwrap())
        });

        let original = Program::parse(&workspace.read(YAML));
        for (ids, shift) in chains
            .values()
            .flat_map(|ids| [None, Some(-1), Some(1), Some(2)].map(|shift| (ids, shift)))
        {
            let mut mutant = original.clone();
            mutant.instructions.retain(|it| shift.is_some() || !ids.contains(&it.id));
            let moved = mutant.instructions.iter_mut().filter(|it| ids.contains(&it.id));
            moved.for_each(|it| it.time += shift.unwrap_or(0));
            workspace.write("m.yaml", mutant.to_yaml());
            let run = workspace.run(&format!("check k.mlir --target {target} --program m.yaml"));
            let is_accepted = run.code == Some(0);
            assert!(
                !is_accepted || !can_go_wrong(&workspace, "m.yaml", target, machine),
                "{name} on {target}: {ids:?} by {shift:?}"
            );
            verdicts.push(is_accepted);
        }
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false), "{verdicts:?}");
}

#[test]
fn without_a_target_the_kernel_is_scheduled_again_with_a_warning() {
    let workspace = case("ordering/overtaken_store");
    let run = workspace.run("generate k.mlir").succeeds();
    run.says("warning: as mapped, LOAD 17 (%7) may overtake STORE 49")
        .says("at II 8 (mapped at 5)");

    workspace.write("bindings.yaml", "{}");
    let declined = workspace.run("generate k.mlir --no-repair").succeeds();
    declined.says("warning[ORDER]: LOAD 17").says("II 5, ");
    let as_mapped = workspace.read(YAML);
    workspace.run(&format!("check k.mlir --program {YAML}")).exits(1).says("error[ORDER]: LOAD 17");

    workspace.run("generate k.mlir --allow ORDER").succeeds().says("warning[ORDER]");
    assert_eq!(workspace.read(YAML), as_mapped);
}

#[test]
fn accesses_that_never_meet_have_no_dependence() {
    let flows = "memory_dependence(store, _, distance, array), means(store, \"STORE\")";
    assert_eq!(rows(&case("ordering/odd_from_even"), flows, ""), [""; 0]);
    assert_eq!(rows(&case("ordering/overtaken_store"), flows, ""), ["49,1,arg0"]);
    for target in ["zeonica", "vectorcgra"] {
        for (name, ii) in [("ordering/odd_from_even", 5), ("runs/gemm.edge_4x4", 14)] {
            assert_eq!(right_program(&case(name), &format!("--target {target}")).ii, ii);
        }
    }
}

#[test]
fn on_zeonica_the_accesses_of_an_array_share_a_tile() {
    let workspace = case("ordering/two_writers");
    let is_shared = |flags| {
        let run = workspace.run(&format!("check k.mlir --target zeonica --format json {flags}"));
        run.json()["units"][0]["needs_shared_memory"].clone()
    };
    assert_eq!([is_shared("--no-repair"), is_shared("")], [true, false]);
}

#[test]
fn on_a_users_machine_the_return_waits_for_the_last_store() {
    let workspace = case("reports/own_target_early_return");
    workspace.write(
        "m.dl",
        crate::corpus::read(fixtures().join("reports/own_target_early_return/machine.dl")),
    );
    right_program(&workspace, "--target m.dl");
    workspace.run("check k.mlir --target m.dl --no-repair --allow RETURN").says("warning[RETURN]");
}

#[test]
fn a_stated_store_delay_lengthens_a_recurrence_through_memory() {
    let workspace = case("ordering/overtaken_store").with("m.dl", "store_delay(3);");
    assert_eq!(right_program(&workspace, "--rules m.dl").ii, 8 + 3);
    let why = workspace.run("why k.mlir ii --rules m.dl").succeeds();
    why.prints("needs II 11").prints("and through memory back to LOAD 17 (%7)");
}

#[test]
fn why_explains_a_token() {
    let sketch = "store at 0,0 0 {lhs_value = 1, rhs_value = \"%arg0\"}
        %a = load at 3,0 1 {lhs_value = \"%arg0\"}";
    let rules = "elastic(); barred(id, tile) <-- performs(id, _), instruction(id, _, home, _, _), position(tile, _, _), if tile != home;";
    let workspace = Workspace::sketch(2, sketch).with("r.dl", rules);
    let senders = rows(
        &workspace,
        "instruction(id, _, (0,0), _, _), destination(id, _, EAST)",
        "--rules r.dl",
    );
    workspace
        .run(&format!("why k.mlir {} --rules r.dl", senders[0]))
        .prints("carries a token from STORE 1 to LOAD 2: they touch one word of arg0 in one iteration, to mend ORDER")
        .prints("carries an ordering token");
    assert_eq!(rows(&workspace, "happens_before(1, 2, 0, cycles)", "--rules r.dl"), ["5"]);
}

#[test]
fn a_store_that_outlives_the_loop_is_refused_unless_it_only_repeats_itself() {
    let check = |loaded: i64| {
        let sketch = format!(
            "%l = load at 0,0 0 {{lhs_value = {loaded}}}\n%m = data_mov %l via $0
            %s = add %m at 0,0 1 {{rhs_value = 1}}\n%n = data_mov %s via $0\nstore %n at 0,0 2 {{rhs_value = 5}}
            %a = grant_once at 0,0 3 {{constant_value = 1}}\n%o = data_mov %a via $0\nreturn_value %o at 0,0 4"
        );
        Workspace::sketch(5, &sketch).run("check k.mlir --target zeonica")
    };
    check(5)
        .exits(1)
        .says("error[Z19]: STORE")
        .says("may still be valid after the iteration that returns");
    check(6).succeeds();
}

#[test]
fn a_loaded_address_may_meet_any_array() {
    let sketch = "%p = load at 0,0 0 {lhs_value = \"%arg0\"}\n%m = data_mov %p via $0\n%n = data_mov %p via $0 $0
        %a = load %m at 0,0 1\nstore %n at 0,0 2 {lhs_value = 1}
        store at 0,0 3 {lhs_value = 1, rhs_value = \"%arg1\"}";
    let workspace = Workspace::sketch(4, sketch);
    assert_eq!(
        rows(&workspace, "may_meet(store, access)", ""),
        ["5,1", "5,4", "5,6", "6,4", "6,5"]
    );
    assert_eq!(rows(&workspace, "memory_dependence(6, access, 1, _)", ""), ["4", "5"]);
}
