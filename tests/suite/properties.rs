//! Every legal mapping, of any shape, gives a program that passes the check.

use std::collections::BTreeSet;

use proptest::prelude::*;
use tilerules::{Architecture, Format, Program};

use crate::mapping::{self, Shape};
use crate::workspace::{Workspace, files};

/// The program's YAML, which has passed the check both as generated and as read back.
fn generate_and_check(seed: u64) -> Result<String, tilerules::Error> {
    let mapping = mapping::generate(&Shape::random(seed), seed);
    let architecture = Architecture::parse("architecture.yaml", &mapping.architecture)?;
    let kernel = &tilerules::parse("random.mlir", &mapping.mlir)?[0];
    let generated = tilerules::generate(kernel, &architecture)?;
    let yaml = generated.program.render(Format::Yaml);
    let reread = Program::parse("program.yaml", &yaml)?;
    let warnings = tilerules::check(kernel, &architecture, &reread)?;
    assert!(warnings.is_empty() && generated.warnings.is_empty(), "{warnings:?}");
    assert_eq!(reread.render(Format::Asm), generated.program.render(Format::Asm));
    Ok(yaml)
}

proptest! {
    #![proptest_config(mapping::seeded(300))]

    #[test]
    fn a_legal_mapping_is_generated_and_proved(seed: u64) {
        generate_and_check(seed).map_err(|error| TestCaseError::fail(error.to_string()))?;
    }
}

#[test]
fn a_large_kernel_is_proved_in_every_part() {
    let mapping = mapping::generate(&Shape::mesh(26, 2_600), 0);
    assert!(mapping.mlir.lines().count() > 5_000);
    let (kernel, plain) =
        (&tilerules::parse("k.mlir", &mapping.mlir).unwrap()[0], Architecture::default());
    let yaml = tilerules::generate(kernel, &plain).unwrap().program.render(Format::Yaml);
    for literal in [yaml.find("\"#").unwrap(), yaml.rfind("\"#").unwrap()] {
        let mut wrong = yaml.clone();
        wrong.insert_str(literal + 2, "99999");
        let error = tilerules::check(kernel, &plain, &Program::parse("p.yaml", &wrong).unwrap());
        let error = error.unwrap_err();
        assert_eq!(error.diagnostics().len(), 1, "{error}");
        assert!(error.to_string().contains("but gets #99999"), "{error}");
    }
}

/// The graph's edges come from the proof's wiring where there is one.
#[test]
fn the_check_changes_no_file() {
    let mapping = mapping::generate(&Shape::mesh(6, 150), 0);
    assert!(mapping.mlir.contains("latency = 3"));
    let workspace = Workspace::empty().with("k.mlir", &mapping.mlir);
    workspace.run("generate k.mlir -o proved").succeeds();
    workspace.run("generate k.mlir -o unproved --no-check").succeeds();
    let [proved, unproved] = ["proved", "unproved"].map(|folder| files(&workspace.path(folder)));
    assert!(proved.len() == 4 && proved == unproved);
}

/// Otherwise the property of legal mappings would prove little.
#[test]
fn the_random_mappings_have_every_shape() {
    let mut seen = BTreeSet::new();
    for seed in 0..100 {
        let program = crate::mutation::Program::parse(&generate_and_check(seed).unwrap());
        seen.insert(format!("{:?}", Shape::random(seed).topology));
        seen.insert(format!("II {}", program.ii));
        for it in &program.instructions {
            let kind = |place: &str| if place.starts_with('$') { "register" } else { "port" };
            seen.extend(it.destinations.iter().map(|(to, result)| match it.is_move() {
                true => format!("{} {} to {}", it.opcode, kind(&it.sources[0]), kind(to)),
                false => format!("result {result}"),
            }));
            seen.insert(format!("latency {}", it.latency));
            seen.insert(format!("{} destinations", it.destinations.len()));
        }
    }
    let moves = ["port to port", "port to register", "register to port", "register to register"];
    let moves = moves.iter().flat_map(|it| [format!("DATA_MOV {it}"), format!("CTRL_MOV {it}")]);
    let others =
        ["Mesh", "KingMesh", "Ring", "II 1", "II 8", "result 1", "latency 3", "3 destinations"];
    let missing: Vec<_> =
        moves.chain(others.map(String::from)).filter(|it| !seen.contains(it)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
