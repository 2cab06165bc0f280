//! What the fuzzers and the seeded mutation tests run. Any text may be refused, and none may panic.

mod damage;
mod folder;
#[cfg(test)]
mod tests;

use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::datalog::Depth;
use crate::engine::{Rules, built_in_target, embedded};
use crate::inspect::{DebugSession, difference, view};
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::pipeline::{Driver, Unit};
use crate::read::{absent_kernel, mlir};
use crate::write::Format;

pub use damage::damage;
pub use folder::folder;

/// Low, so that runaway rules end quickly.
const MAX_ROWS: usize = 5_000;

thread_local! {
    static BUILT_IN: Rules = Rules::load(None, &[], MAX_ROWS).and_then(Rules::with_analysis)
        .expect("the build has checked these");
    static TARGETS: Vec<Rules> = Vec::from_iter(embedded::TARGETS.iter().map(|(name, _)| {
        Rules::load(built_in_target(name).as_deref(), &[], MAX_ROWS).expect("the build has checked these")
    }));
    static KERNEL: Kernel = crate::parse("dot.mlir", include_str!("../../examples/dot/mapped.mlir"))
        .expect("the example is mapped")
        .remove(0);
}

/// Takes the text through every command that reads a kernel.
pub fn kernel(text: &str) {
    let kernels = match mlir::salvage(&Source::new("fuzz.mlir", text)) {
        Ok(kernels) => kernels,
        Err(Error(errors)) => return render(&errors),
    };
    for kernel in &kernels {
        match crate::generate(kernel, &Architecture::default()) {
            // An excerpt is not proved, and only the inspecting commands take one.
            Ok(_) if kernel.is_excerpt => {}
            Ok(generated) => {
                let yaml = generated.program.render(Format::Yaml);
                let reread = Program::parse("written.yaml", &yaml).expect("we read what we write");
                crate::check(kernel, &Architecture::default(), &reread).expect("it was proved");
                generated.program.render(Format::DfgDot);
                judge(kernel, Some(&reread));
                judge(kernel, None);
            }
            Err(Error(errors)) => render(&errors),
        }
        inspect(kernel, None, BUILT_IN.with(Rules::clone), |debug| {
            let op = kernel.operations.get(text.len() % kernel.operations.len().max(1));
            op.map_or(Ok(()), |op| debug.why(&op.id.to_string(), Depth::FULL).map(drop))
        });
    }
}

/// Reads the text as a rule file, as a target, as a query and as the subject of `why`.
pub fn rules(text: &str) {
    let (built_in, file) = (BUILT_IN.with(Rules::clone), [Source::new("fuzz.dl", text)]);
    let target = text.contains("opcodes").then(|| Rules::load(Some(&file), &[], MAX_ROWS));
    let rules =
        target.unwrap_or_else(|| built_in.amended(&file)).unwrap_or_else(|Error(errors)| {
            render(&errors);
            built_in
        });
    KERNEL.with(|kernel| {
        inspect(kernel, None, rules.clone(), |debug| {
            if let Some(last) = rules.set.clauses.last() {
                let head = &rules.set.relations[last.head.relation];
                let anything = vec!["_"; head.columns.len()].join(", ");
                debug.why(&format!("{}({anything})", head.name), Depth::FULL)?;
            }
            debug.query(text)?;
            debug.why(text, Depth::FULL).map(drop)
        });
    });
}

/// Reads the text as each kind of YAML: a program, an architecture and bindings.
pub fn program(text: &str) {
    let source = Source::new("fuzz.yaml", text);
    render(Bindings::read(&source).err().as_slice());
    KERNEL.with(|kernel| {
        match Architecture::read(&source) {
            Ok(architecture) if !text.contains("array_config") => {
                render(architecture.warnings());
                _ = crate::generate(kernel, &architecture);
            }
            other => render(other.err().as_slice()),
        }
        let program = match Program::read(&source) {
            Ok(program) => program,
            Err(error) => return render(&[error]),
        };
        judge(kernel, Some(&program));
        absent_kernel(&source, &program).iter().for_each(|absent| judge(absent, Some(&program)));
        Format::ALL.into_iter().for_each(|format| _ = program.render(format));
        inspect(kernel, Some(&program), BUILT_IN.with(Rules::clone), |_| Ok(()));
    });
}

fn with_unit(kernel: &Kernel, given: Option<&Program>, work: impl FnOnce(Unit)) {
    let (array, bindings) = (&Array::new(&Architecture::default(), kernel), &Bindings::default());
    work(Unit { kernel, array, bindings, source: None, given });
}

/// Checks a program, or repairs the generated one, for each target.
fn judge(kernel: &Kernel, given: Option<&Program>) {
    for rules in TARGETS.with(Vec::clone) {
        let driver = Driver { rules: Some(rules), ..Driver::default() };
        with_unit(kernel, given, |unit| render(&driver.run(unit).diagnostics));
    }
}

fn inspect(
    kernel: &Kernel,
    given: Option<&Program>,
    rules: Rules,
    ask: impl FnOnce(&mut DebugSession) -> Result<(), Diagnostic>,
) {
    let driver = Driver { rules: Some(rules), is_inspecting: true, ..Driver::default() };
    with_unit(kernel, given, |unit| match DebugSession::open(&driver, unit) {
        Ok(mut debug) => {
            render(&debug.diagnostics);
            view::unit(&debug, &debug.diagnostics, None);
            render(view::load(&mut debug).err().as_slice());
            render(debug.why("ii", Depth::SHORT).err().as_slice());
            difference::between(&debug.program, &debug.routed, &debug.bindings);
            render(ask(&mut debug).err().as_slice());
        }
        Err(Error(errors)) => render(&errors),
    });
}

/// Rendering slices the source, which is where a bad span would show.
fn render(diagnostics: &[Diagnostic]) {
    diagnostics.iter().take(4).for_each(|diagnostic| _ = diagnostic.to_string());
}
