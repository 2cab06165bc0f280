//! On random mappings under random constraints, the back end gives a program that the verifier accepts
//! and that meets every constraint, or else an error of its own.

use rayon::prelude::*;

use super::*;
use crate::mapping::{self, Shape};
use crate::mutation::Instruction;

/// Rules, and what they ask of each instruction of a program.
type Constraint = (String, Box<dyn Fn(&Program, &Instruction) -> bool>);

fn random_constraint(random: &mut fastrand::Rng, shape: &Shape) -> Constraint {
    let tile = (random.i64(0..shape.columns.into()), random.i64(0..shape.rows.into()));
    let (x, y) = tile;
    let port = ["NORTH", "SOUTH", "EAST", "WEST"][random.usize(0..4)];
    let (count, ii) = (random.u32(3..9), shape.ii + random.i64(0..4));
    let registers = |it: &Instruction| {
        Vec::from_iter(
            it.destinations.iter().filter_map(|(to, _)| to.strip_prefix('$')?.parse::<u32>().ok()),
        )
    };
    match random.u32(0..6) {
        0 => (
            format!("barred(id, ({x},{y})) <-- executes(id, _);"),
            Box::new(move |_, it| it.tile != tile),
        ),
        1 => (
            format!("barred_link(({x},{y}), {port});"),
            Box::new(move |_, it| {
                it.tile != tile || it.destinations.iter().all(|(to, _)| to != port)
            }),
        ),
        2 => (format!("least_ii({ii});"), Box::new(move |program, _| program.ii >= ii)),
        3 => (
            format!(
                "other_register(id, reg, other, reg) <-- slot_write(({x},{y}), _, reg, id), slot_write(({x},{y}), _, reg, other), register(reg, _);"
            ),
            Box::new(move |program, it| {
                let mut others = program
                    .instructions
                    .iter()
                    .filter(|other| other.tile == it.tile && other.id != it.id);
                it.tile != tile
                    || others.all(|other| {
                        registers(other).iter().all(|reg| !registers(it).contains(reg))
                    })
            }),
        ),
        4 => (
            "bank_size(2); avoids_bank(id, reg, 0) <-- destination(id, _, reg), register(reg, _);"
                .into(),
            Box::new(move |_, it| registers(it).iter().all(|&number| number >= 2)),
        ),
        _ => (
            format!("register_count({count});"),
            Box::new(move |_, it| registers(it).iter().all(|&number| number < count)),
        ),
    }
}

#[test]
fn a_result_meets_every_constraint_and_a_failure_is_the_back_ends_own() {
    let seeds = 0..u64::from(mapping::seeded(48).cases);
    let successes = seeds.clone().into_par_iter().filter(|&seed| {
        let (shape, random) =
            (Shape { operations: 12, ..Shape::random(seed) }, &mut fastrand::Rng::with_seed(seed));
        let mapping = mapping::generate(&shape, seed);
        let constraints = [random_constraint(random, &shape), random_constraint(random, &shape)];
        let machine = if random.bool() { "elastic(); link_depth(2);" } else { "" };
        let rules = format!("{machine}\n{}\n{}", constraints[0].0, constraints[1].0);
        let workspace = Workspace::empty()
            .with("k.mlir", mapping.mlir)
            .with("architecture.yaml", mapping.architecture)
            .with("r.dl", &rules);

        let run = workspace.run("generate k.mlir --rules r.dl --format json");
        for error in run.findings("error") {
            let own = [
                "no route leads",
                "too few registers",
                "finds no schedule",
                "contradicts",
                ", against `",
            ];
            let message = error["message"].as_str().unwrap();
            assert!(
                own.iter().any(|words| message.contains(words)),
                "seed {seed}, {rules}: {message}"
            );
        }
        if run.code != Some(0) {
            run.exits(1);
            return false;
        }
        workspace.run(&format!("check k.mlir --rules r.dl --program {YAML}")).succeeds();
        let program = Program::parse(&workspace.read(YAML));
        for (rule, holds) in &constraints {
            assert!(
                program.instructions.iter().all(|it| holds(&program, it)),
                "seed {seed}: {rule}"
            );
        }
        true
    });
    assert!(successes.count() * 4 > seeds.count() * 3);
}
