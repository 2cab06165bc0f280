//! What the fuzzers and the seeded mutation tests run. Any text may be refused, and none may crash.
//!
//! Each target gives its text to the public library, where libFuzzer sees the coverage, and to the
//! binary, which alone reaches rules, targets and data. It returns how each command ended.

mod damage;
mod scratch;

use std::hash::{DefaultHasher, Hash, Hasher};

use tilerules::{Architecture, Error, Format, Kernel, Program};

pub use damage::damage;
pub use scratch::Exit;
use scratch::Scratch;

/// A folder is one text, in which each file follows a line `==> PATH <==`, as `tail -v` joins them.
pub const HEADER: &str = "==> ";

const DOT: &str = include_str!("../../../examples/dot/mapped.mlir");
const TARGETS: [&str; 2] = ["--target zeonica", "--target vectorcgra"];
const MAX_CYCLES: u32 = 400;

/// Takes the text through the commands that read a kernel.
pub fn kernel(text: &str) -> Vec<Exit> {
    let mut scratch = Scratch::new();
    scratch.write("k.mlir", text);
    let programs = generate_all(text, &Architecture::default());
    if let [yaml] = &programs[..] {
        scratch.write("p.yaml", yaml);
        for target in TARGETS {
            scratch.run(&format!("check k.mlir {target}"));
            scratch.run(&format!("check k.mlir {target} --program p.yaml"));
        }
        scratch.run("check k.mlir --against p.yaml");
    }
    // These also take what can be salvaged of a kernel that `parse` refuses.
    if scratch.run("view k.mlir") {
        scratch.run("why k.mlir ii");
        scratch.run(&format!("why k.mlir {} --full", hash(text) % 32));
    }
    scratch.exits
}

/// Reads the text as a rule file or a target, as a query, and as the subject of `why`.
pub fn rules(text: &str) -> Vec<Exit> {
    let mut scratch = Scratch::new();
    scratch.write("k.mlir", DOT);
    scratch.write("r.dl", text);
    let flag = if is_target(text) { "--target r.dl" } else { "--rules r.dl" };
    if scratch.run(&format!("view k.mlir {flag}"))
        && let Some(fact) = any_row_of_last_rule(text)
    {
        scratch.ask(&format!("why k.mlir {flag} --full"), &fact);
    }
    scratch.ask("query k.mlir", text);
    scratch.ask("why k.mlir --full", text);
    scratch.exits
}

/// Reads the text as each kind of YAML: an architecture, a program and bindings.
pub fn program(text: &str) -> Vec<Exit> {
    let mut scratch = Scratch::new();
    scratch.write("k.mlir", DOT);
    scratch.write("p.yaml", text);
    if let Some(architecture) = rendered(Architecture::parse("p.yaml", text))
        && !text.contains("array_config")
    {
        generate_all(DOT, &architecture);
        scratch.run("check k.mlir --architecture-spec p.yaml");
    }
    if let Some(program) = rendered(Program::parse("p.yaml", text)) {
        rendered(tilerules::check(&dot(), &Architecture::default(), &program));
        render_all(&program);
        let target = TARGETS[hash(text) % TARGETS.len()];
        scratch.run(&format!("check k.mlir --program p.yaml {target}"));
        scratch.run(&format!("check --program p.yaml {target}"));
        scratch.run("view k.mlir --program p.yaml");
    }
    scratch.run("check k.mlir --bindings p.yaml");
    scratch.exits
}

/// Generates the program of a folder's kernel and runs it, for a machine that the text's hash picks.
pub fn folder(text: &str) -> Vec<Exit> {
    let file = |ending: &str| {
        let mut files = text.split(HEADER).filter_map(|file| file.split_once(" <==\n"));
        files.find(|(path, _)| path.ends_with(ending)).map(|(_, contents)| contents)
    };
    // The kernel comes before its source.
    let Some(mlir) = file(".mlir") else { return Vec::new() };
    let yaml = file("architecture.yaml");
    let architecture = yaml.and_then(|yaml| rendered(Architecture::parse("a.yaml", yaml)));
    generate_all(mlir, &architecture.unwrap_or_default());

    // The paths in the text only tell the files apart: nothing is written by those names.
    let mut scratch = Scratch::new();
    scratch.write("k.mlir", mlir);
    let flag = |flag: &str, ending: &str| {
        let Some(contents) = file(ending) else { return String::new() };
        let name = format!("given-{ending}");
        scratch.write(&name, contents);
        format!(" {flag} {name}")
    };
    let mut flags = flag("--architecture-spec", "architecture.yaml")
        + &flag("--bindings", "bindings.yaml")
        + &flag("--source", "source.mlir");
    if file(".dl").is_some_and(is_target) {
        flags += &flag("--target", ".dl");
    } else {
        // Half of the texts get no target.
        let target = TARGETS.get(hash(text) % (2 * TARGETS.len())).unwrap_or(&"");
        flags += &format!("{} {target}", flag("--rules", ".dl"));
    }
    let expect = flag("--expect", "result.json");
    let format = ["text", "json"][text.len() % 2];
    // `run` makes the checks that `generate` skips here, and with a limit on the cycles.
    scratch.run(&format!("generate k.mlir -o out --no-check {flags}"));
    scratch.run(&format!(
        "run k.mlir --trace --max-cycles {MAX_CYCLES} --format {format} {flags}{expect}"
    ));
    scratch.exits
}

/// The YAML of each unit that has a program, which must still be proved once it is read back.
fn generate_all(mlir: &str, architecture: &Architecture) -> Vec<String> {
    let kernels = rendered(tilerules::parse("k.mlir", mlir)).unwrap_or_default();
    let generate = |kernel: &Kernel| {
        let generated = rendered(tilerules::generate(kernel, architecture))?;
        render_all(&generated.program);
        let yaml = generated.program.render(Format::Yaml);
        let reread = Program::parse("written.yaml", &yaml).expect("we read what we write");
        tilerules::check(kernel, architecture, &reread).expect("it was proved");
        Some(yaml)
    };
    kernels.iter().filter_map(generate).collect()
}

fn render_all(program: &Program) {
    for format in [Format::Yaml, Format::Asm, Format::DfgYaml, Format::DfgDot] {
        program.render(format);
    }
}

/// Rendering an error slices the source, which is where a bad span would show.
fn rendered<T>(result: Result<T, impl Into<Error>>) -> Option<T> {
    result.map_err(|error| error.into().to_string()).ok()
}

fn dot() -> Kernel {
    tilerules::parse("k.mlir", DOT).expect("the example is mapped").remove(0)
}

fn is_target(rules: &str) -> bool {
    rules.contains("opcodes(")
}

/// `name(_, _)`, for the head of the last rule.
fn any_row_of_last_rule(rules: &str) -> Option<String> {
    let head = rules.rsplit_once("<--")?.0.lines().last()?;
    let (name, columns) = head.split_once('(')?;
    Some(format!("{name}({})", vec!["_"; columns.split(", ").count()].join(", ")))
}

fn hash(text: &str) -> usize {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish() as usize
}
