//! VectorCGRA's packets, and the memory file from which a test bench is set up.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::corpus::{fixtures, read};
use crate::run::{case, straight};
use crate::workspace::*;

const PACKETS: &str = "tmp-generated-packets.hex";
const MEMORY: &str = "tmp-generated-memory.json";

fn json_in(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The programs are fixed, so their packets come from the rules' own rows.
#[test]
fn the_fields_are_those_of_the_generator() {
    for name in ["clamp", "dot", "gemm"] {
        let folder = fixtures().join("packets").join(name);
        let arrays = json_in(&read(folder.join(MEMORY)))["arrays"].as_array().unwrap().clone();
        let bindings =
            arrays.iter().map(|array| format!("{}: {}\n", array["name"], array["words"]));
        let workspace = Workspace::empty()
            .with("p.yaml", read(folder.join(YAML)))
            .with("b.yaml", bindings.collect::<String>());
        let query = "'output_field(_, key, offset, width, value)' --format json";
        let rows = workspace
            .run(&format!("query --program p.yaml --bindings b.yaml --target vectorcgra {query}"))
            .succeeds()
            .json();

        let mut words = std::collections::BTreeMap::<_, [u8; 200]>::new();
        for row in rows.as_array().unwrap() {
            let key = row["key"].as_str().unwrap();
            let numbers =
                key.split(['#', ',', ')']).filter_map(|number| number.parse::<i64>().ok());
            let bits =
                words.entry((key.starts_with("TILE"), Vec::from_iter(numbers))).or_insert([0; 200]);
            let [offset, width, value] =
                ["offset", "width", "value"].map(|column| row[column].as_i64().unwrap());
            (0..width).for_each(|bit| bits[(offset + bit) as usize] = (value >> bit & 1) as u8);
        }
        let digit =
            |bits: &[u8]| format!("{:x}", bits.iter().rev().fold(0, |digit, bit| 2 * digit + bit));
        let lines =
            words.values().map(|bits| bits.chunks(4).rev().map(digit).collect::<String>() + "\n");
        assert_eq!(lines.collect::<String>(), read(folder.join(PACKETS)), "{name}");
    }
}

#[test]
fn the_sizes_set_the_width_of_a_packet() {
    let workspace = case("gemm.edge_4x4");
    let digits = |sizes: &str| {
        workspace.write("sizes.dl", sizes);
        workspace
            .run("generate k.mlir --target vectorcgra --rules sizes.dl --deny-warnings")
            .succeeds();
        workspace.read(PACKETS).lines().next().unwrap().len()
    };
    assert_eq!(digits(""), 50);
    assert_eq!(digits(r#"hardware_size("memory_words", 1 << 18);"#), 51);
    assert_eq!(
        digits(r#"hardware_size("cgra_columns", 1); hardware_size("control_words", 64);"#),
        50
    );
    assert_eq!(digits(r#"hardware_size("cgra_columns", 1);"#), 49);

    workspace.run("generate k.mlir --target zeonica").succeeds();
    assert!(!workspace.path(PACKETS).exists());
}

#[test]
fn what_does_not_fit_the_sizes_gets_no_packets() {
    let workspace = case("gemm.edge_4x4");
    for (sizes, cause) in [
        (r#"hardware_size("memory_words", 32);"#, "and the memory has 32 words"),
        (r#"hardware_size("tiles", 4);"#, "the hardware has 4 tiles"),
        (r#"hardware_size("words", 4);"#, "has no size"),
        (r#"hardware_size("tiles", 0);"#, "is not from 1"),
        (r#"hardware_size("tiles", 16); hardware_size("tiles", 32);"#, "both 16 and 32"),
    ] {
        workspace.write("sizes.dl", sizes);
        workspace.run("generate k.mlir --target vectorcgra --rules sizes.dl").exits(1).says(cause);
        workspace
            .run("generate k.mlir --target vectorcgra --rules sizes.dl --allow V30")
            .succeeds();
        assert!(!workspace.path(PACKETS).exists());
    }
    workspace.write("sizes.dl", r#"hardware_size("control_words", 4);"#);
    workspace
        .run("generate k.mlir --target vectorcgra --rules sizes.dl")
        .succeeds()
        .says("no packets are written");
}

#[test]
fn packets_that_are_loaded_directly_reach_more_opcodes() {
    let workspace = straight("", &["constant() {value = 12 : i32} : i32", "xor(%1, %1) {} : i32"]);
    workspace.write("direct.dl", "loaded_directly();");
    assert!(!workspace.listing("--target vectorcgra").contains("XOR"));
    assert_contains(&workspace.listing("--target vectorcgra --rules direct.dl"), "XOR");

    let workspace = straight(
        "",
        &["constant() {value = 12 : i32} : i32", "icmp(%1, %1) {cmpType = \"ult\"} : i1"],
    );
    workspace.write("more.dl", r#"opcodes("ICMP_ULT");"#);
    workspace
        .run("generate k.mlir --target vectorcgra --rules more.dl")
        .succeeds()
        .says("has no code for ICMP_ULT");
}

#[test]
fn the_memory_file_describes_elements_the_result_and_the_room_that_is_needed() {
    let workspace = case("bytes.edge_4x4");
    workspace.run("generate k.mlir --target vectorcgra").succeeds();
    let memory = json_in(&workspace.read(MEMORY));
    assert_eq!(
        memory["arrays"][0]["element"],
        json!({"kind": "integer", "bits": 8, "signed": false})
    );
    assert_eq!(memory["returns"], json!({"kind": "integer", "bits": 32, "signed": true}));
    assert_eq!([&memory["memory_words"], &memory["wait_after_return"]], [32, 0]);

    let workspace = case("saxpy.edge_4x4").with("floats.dl", "float_bits();");
    workspace.run("generate k.mlir --target vectorcgra --rules floats.dl").succeeds();
    let memory = json_in(&workspace.read(MEMORY));
    assert_eq!(
        json!([
            memory["arrays"][0]["element"]["kind"],
            memory["returns"],
            memory["wait_after_return"]
        ]),
        json!(["float", null, 2])
    );

    let workspace = straight("", &["constant() {value = 12 : i32} : i32"]);
    workspace.run("generate k.mlir --target zeonica").succeeds();
    let memory = json_in(&workspace.read(MEMORY));
    assert_eq!(
        json!([memory["arrays"], memory["memory_words"], memory["registers"]]),
        json!([[], 0, 2])
    );
}
