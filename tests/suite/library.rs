//! The library gives what the command gives.

use pretty_assertions::assert_eq;
use tilerules::{Compiler, Error, Format, Input, Number, Operand, Options, Program, Text, Tile};

use crate::corpus::{project, read};
use crate::workspace::*;

const ONES: &str = "arg0: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
arg1: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]";

fn dot(options: Options) -> Result<Input, Error> {
    Compiler::new(options)?.open(project().join("examples/dot/mapped.mlir"))
}

fn refusal<T>(result: Result<T, Error>) -> String {
    result.err().expect("it is refused").to_string()
}

#[test]
fn it_writes_the_files_that_the_command_writes() -> Result<(), Error> {
    for target in ["zeonica", "vectorcgra"] {
        let workspace = Workspace::empty();
        let input = project().join("examples/dot/mapped.mlir");
        workspace.run(&format!("generate '{}' --target {target} -o a", input.display())).succeeds();
        dot(Options::new().target(target))?.only()?.generate()?.write(workspace.path("b"))?;
        assert_eq!(files(&workspace.path("b")), files(&workspace.path("a")));
    }
    Ok(())
}

#[test]
fn instructions_are_typed_values() -> Result<(), Error> {
    let sketch = Text::new("k.sketch", "%a = LOAD arg0 at (0,0)@0\n%b = ADD %a EAST $1, #7");
    let input = Compiler::new(Options::new())?.open(sketch)?;
    let program = input.only()?.generate()?.program;
    let listed =
        program.instructions().map(|it| (it.opcode, it.tile, it.time, it.sources, it.destinations));
    let (west, east) = (Tile { x: 0, y: 0 }, Tile { x: 1, y: 0 });
    let port = |name: &str| Operand::Port(name.into());
    let (register, seven) = (Operand::Register(1), Operand::Number(Number::Integer(7)));
    assert_eq!(
        Vec::from_iter(listed),
        [
            ("LOAD".into(), west, 0, vec![Operand::Name("arg0".into())], vec![(port("EAST"), 0)]),
            ("DATA_MOV".into(), east, 1, vec![port("WEST")], vec![(register.clone(), 0)]),
            ("ADD".into(), east, 2, vec![register, seven], vec![]),
        ]
    );
    Ok(())
}

#[test]
fn a_run_takes_bindings_from_memory() -> Result<(), Error> {
    let options = Options::new().target("zeonica").bindings(Text::new("ones.yaml", ONES));
    let run = dot(options.clone())?.only()?.run()?;
    assert_eq!(run.returned, Some(Number::Integer(136)));
    assert_eq!(run.arrays["arg1"], Vec::from_iter((1..=16).map(Number::Integer)));
    let moved = dot(options.clone().bind("arg0", 100)?)?.only()?.generate()?.program;
    let address = Operand::Number(Number::Integer(100));
    assert!(moved.instructions().any(|it| it.sources.contains(&address)));
    assert_contains(&refusal(dot(options.max_cycles(5))?.only()?.run()), "5 cycles");
    Ok(())
}

#[test]
fn a_wrong_program_fails_the_check_and_the_run() -> Result<(), Error> {
    let input = dot(Options::new())?;
    let yaml = input.only()?.generate()?.program.render(Format::Yaml);
    let same = Program::parse("same.yaml", &yaml)?;
    input.only()?.with_program(&same).check()?;
    let edited = Program::parse("edited.yaml", &yaml.replace("#16", "#15"))?;
    let unit = input.only()?.with_program(&edited);
    assert_contains(&refusal(unit.check()), "should get #16, but gets #15");
    assert_contains(&refusal(unit.run()), "error");
    assert!(unit.facts()?.findings().iter().any(|finding| finding.is_error()));
    Ok(())
}

#[test]
fn a_query_has_the_rows_that_the_command_prints() -> Result<(), Error> {
    let body = "deposit(mov, tile, time, port, register)";
    let input = dot(Options::new())?;
    let mut facts = input.only()?.facts()?;
    let answer = facts.query(body)?;
    let spelt = answer.rows.iter().map(|row| Vec::from_iter(row.iter().map(ToString::to_string)));
    let lines = [answer.columns.clone()].into_iter().chain(spelt).map(|row| row.join("\t") + "\n");
    let path = project().join("examples/dot/mapped.mlir");
    let printed =
        Workspace::empty().run(&format!("query '{}' '{body}' --format tsv", path.display()));
    assert_eq!(String::from_iter(lines), printed.stdout);

    let [mov, tile, ..] = &answer.rows[0][..] else { panic!("a row has five values") };
    assert_eq!(tile.as_tile().map(|tile| tile.to_string()), Some(tile.to_string()));
    assert_eq!((mov.as_tile(), tile.as_number()), (None, None));
    assert_contains(&facts.why(&mov.as_number().expect("an id").to_string())?, "deposit");
    assert_contains(&refusal(facts.query("depsoit")), "did you mean");
    Ok(())
}

#[test]
fn a_limit_has_its_code_and_can_be_allowed() -> Result<(), Error> {
    let rules = r#"limit("NO-MUL", "error", "add"); breaks("NO-MUL", id, "multiplies") <-- executes(id, "MUL");"#;
    let options = Options::new().rules(Text::new("r.dl", rules));
    let error = dot(options.clone())?.only()?.generate().expect_err("it multiplies");
    assert_eq!(error.diagnostics()[0].limit(), Some("NO-MUL"));
    let warnings = dot(options.allow("NO-MUL").deny_warnings())?.only()?.check()?;
    assert_eq!(Vec::from_iter(warnings.iter().map(|it| it.limit())), [Some("NO-MUL")]);
    Ok(())
}

#[test]
fn faulty_options_are_errors_that_name_the_cause() {
    for (options, cause) in [
        (Options::new().target("zeonika"), "did you mean `zeonica`?"),
        (Options::new().rules("absent.dl"), "cannot read absent.dl"),
        (Options::new().allow("Z99"), "which is no limit"),
        (Options::new().kernel("other"), "no unit is named `other`"),
        (Options::new().tolerance(f64::NAN), "the tolerance NaN"),
    ] {
        assert_contains(&refusal(dot(options)), cause);
    }
    assert_contains(&refusal(Options::new().bind("x", 1)), "`x`");
}

#[test]
fn no_output_replaces_an_input() -> Result<(), Error> {
    let (name, mlir) = (Format::Asm.file_name(), read(project().join("examples/dot/mapped.mlir")));
    let workspace = Workspace::empty().with(name, &mlir);
    let generated =
        Compiler::new(Options::new())?.open(workspace.path(name))?.only()?.generate()?;
    assert_contains(&refusal(generated.write(workspace.path(""))), "would replace the input");
    assert_eq!(workspace.read(name), mlir);
    Ok(())
}

#[test]
fn threads_share_one_compiler() -> Result<(), Error> {
    let compiler = Compiler::new(Options::new().target("zeonica"))?;
    let ii = || {
        let input = compiler.open(project().join("examples/dot/mapped.mlir"))?;
        Ok::<_, Error>(input.only()?.generate()?.program.ii())
    };
    let other = std::thread::scope(|scope| scope.spawn(ii).join()).expect("no thread panics")?;
    assert_eq!((other, ii()?), (5, 5));
    Ok(())
}
