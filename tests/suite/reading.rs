//! Nothing in the MLIR is lost in silence, and each way to write a value gives the same program.

use pretty_assertions::assert_eq;

use crate::sketch;
use crate::workspace::*;

fn function(name: &str) -> String {
    sketch::mlir(8, EVERY_MOVE).replace("@sketch", name)
}

#[test]
fn a_unit_before_a_module_or_an_alias_is_read() {
    let (first, second) = (function("@first"), function("@second"));
    let log = "[MapToAcceleratorPass] mapping_info = {\n%0 = \"neura.add\"(\n";
    let texts = [
        format!("llvm.func @ext()\n{first}module {{\n{second}}}"),
        format!("llvm.func @ext() {first}{second}#loc = loc(unknown)"),
        format!("other.box {{\n{first}}}\nmodule {{\n{second}}}"),
        format!("{log}{first}module {{\n{second}}}"),
        format!("{log}  module {{\n{first}}}\nmodule {{\n{second}}}"),
        format!("{log}{first}{second}"),
    ];
    for text in texts {
        let run = Workspace::empty().with("k.mlir", text).run("check k.mlir").succeeds();
        run.prints("first: 4x4").prints("second: 4x4");
    }
}

#[test]
fn mapped_operations_in_a_function_that_is_no_unit_get_a_warning() {
    let text = function("@first").replace("mapping_info", "info") + &function("@second");
    let run = Workspace::empty().with("k.mlir", text).run("generate k.mlir").succeeds();
    run.says("warning: this has mapped operations but no `mapping_info`").says("k.mlir:1:1");
}

#[test]
fn an_attribute_that_may_be_an_operand_gets_a_warning() {
    let generate = |id: u32, attribute: &str| {
        let workspace = Workspace::sketch(8, EVERY_MOVE);
        workspace.edit("k.mlir", &format!("dfg_id = {id}"), &format!("{attribute}, dfg_id = {id}"));
        workspace.run("generate k.mlir -q").succeeds()
    };
    for name in ["addend_value", "rhsValue", "RHS_VALUE", "operand_x_value", "step_value", "imm0"] {
        generate(3, &format!("{name} = 5 : i32")).says(&format!("`{name}` may be an operand"));
    }
    generate(3, "base = \"%arg0\"").says("`base` may be an operand");
    generate(2, "rhs_value = 5").says("a move or a marker takes no literal");
    assert_eq!(generate(3, "interval = 2, alignment = 4, constant, rhs_value = 1").stderr, "");
}

#[test]
fn a_number_that_does_not_fit_its_type_gets_a_warning() {
    let cases = [("300 : i8", "300 does not fit `i8`"), ("1.0e300 : f32", "is written as #inf")];
    for (value, words) in cases {
        let workspace = Workspace::sketch(8, EVERY_MOVE);
        workspace.edit("k.mlir", "value = 7", &format!("value = {value}"));
        workspace.run("generate k.mlir").succeeds().says("warning").says(words);
    }
}

#[test]
fn a_kernel_from_before_ids_gets_one_error() {
    let workspace = Workspace::empty().with("k.mlir", function("@f").replace("dfg_id", "other"));
    workspace.refuses(&["only since December 2025"]);
    assert_eq!(workspace.run("check k.mlir --format json").findings("error").len(), 1);
}

#[test]
fn operations_may_share_a_line() {
    let workspace = Workspace::case("same/dot.rewired_3x3");
    let (clean, text) = (workspace.listing(""), workspace.read("k.mlir"));
    for separator in [" ", "\t"] {
        workspace.write("k.mlir", text.replace('\n', separator));
        assert_eq!(workspace.listing(""), clean);
    }
}

#[test]
fn an_alias_stands_for_its_value() {
    let workspace =
        Workspace::sketch(8, &EVERY_MOVE.replace("= 7", "= 0.1 : f16, cmpType = \"eq\""));
    let (clean, mut text) = (workspace.listing(""), workspace.read("k.mlir"));
    let mut definitions = vec!["!half = f16".to_owned()];
    text = text.replace("f16", "!half");
    // From the inside out, so that the later aliases hold the earlier.
    let values = [
        ("0.1", "half"),
        ("\"eq", "\""),
        ("8 :", "i32"),
        ("{compiled_ii", "}"),
        ("\"link", "\""),
        ("6", ""),
        ("{resource = \"register", "}"),
        ("{resource = \"tile", "}"),
        ("[#", "]"),
        ("[#", "]"),
    ];
    for (number, (start, end)) in values.into_iter().enumerate() {
        let at = text.find(&format!("= {start}")).map(|at| at + 2).or(text.find(start)).unwrap();
        let length = start.len() + text[at + start.len()..].find(end).unwrap() + end.len();
        definitions.push(format!("#a{number} = #b{number} #b{number} = {}", &text[at..][..length]));
        text.replace_range(at..at + length, &format!("#a{number}"));
    }
    let definitions = definitions.join("\n");
    for text in [format!("{definitions}\n{text}"), format!("{text}{definitions}")] {
        workspace.write("k.mlir", text);
        assert_eq!(workspace.listing(""), clean);
    }
}

#[test]
fn an_alias_without_one_value_is_refused() {
    let level = |n: u32| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1);
    let growing = format!("#a0 = 1\n#v = #a99\n{}", (1..100).map(level).collect::<String>());
    let cases = [
        ("#other = 1", "the alias `#v` is not defined"),
        ("#v = #v", "defined by itself"),
        ("#v = #w\n#w = [#v]", "defined by itself"),
        ("#v = 1\n#v = 2", "defined twice"),
        ("#v = #w\n#w = 1\n#w = 2", "defined twice"),
        ("#v = #w", "stands for one that is not defined"),
        (&growing, "size limit"),
    ];
    for (definitions, words) in cases {
        let text = format!("{definitions}\n{}", function("@f").replace("= 7", "= #v"));
        Workspace::empty().with("k.mlir", text).refuses(&[words]);
    }
}
