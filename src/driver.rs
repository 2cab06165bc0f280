//! Takes one kernel through the stages: rules, assembly, proof and target limits.

use crate::base::diagnostic::{Diagnostic, Error};
use crate::consumers::Consumer;
use crate::derive::{self, Rules};
use crate::model::array::Array;
use crate::model::kernel::Kernel;
use crate::model::program::Program;
use crate::prove::{self, Subject};
use crate::read::{ignored_latency, input_faults};

#[derive(Clone, Default)]
pub struct Pipeline {
    /// Present where a user adds rules, which only the evaluator can run.
    pub rules: Option<Rules>,
    pub consumer: Consumer,
    pub skips_check: bool,
}

/// A program, with what was found on the way to it. Errors are those of the check.
pub struct Outcome {
    pub program: Program,
    pub diagnostics: Vec<Diagnostic>,
}

impl Pipeline {
    /// Fails if there is no program to check.
    pub fn generate(&self, kernel: &Kernel, array: &Array) -> Result<Outcome, Error> {
        let mut diagnostics = Error::unless_clean(input_faults(kernel, array))?;
        let derived = derive::derive(kernel, array, self.rules.as_ref())?;
        diagnostics.extend(derive::report(kernel, array, &derived));
        let mut diagnostics = Error::unless_clean(diagnostics)?;
        let (mut program, stray_rows) = derive::assemble(kernel, array, &derived.relations);
        drop(derived);
        diagnostics.extend(Error::unless_clean(stray_rows)?);
        self.consumer.adapt(&mut program);
        diagnostics.extend(self.judge(kernel, array, &program));
        Ok(Outcome { program, diagnostics })
    }

    /// Checks a program from elsewhere. Of the rules, only a user's lints play a part in that.
    pub fn check(&self, kernel: &Kernel, array: &Array, program: &Program) -> Vec<Diagnostic> {
        let warnings = match Error::unless_clean(input_faults(kernel, array)) {
            Ok(warnings) => warnings,
            Err(Error(diagnostics)) => return diagnostics,
        };
        let lints =
            match self.rules.as_ref().map(|rules| derive::derive(kernel, array, Some(rules))) {
                Some(Ok(derived)) => derive::stated_by_rules(kernel, &derived),
                Some(Err(error)) => vec![error],
                None => Vec::new(),
            };
        [warnings, lints, self.judge(kernel, array, program)].concat()
    }

    pub fn judge(&self, kernel: &Kernel, array: &Array, program: &Program) -> Vec<Diagnostic> {
        let subject = Subject::new(kernel, array, program);
        let slow = Vec::from_iter(ignored_latency(kernel, array, &program.machine));
        if self.skips_check {
            return [
                slow,
                self.consumer.unbound_names(&subject),
                prove::capacity_warnings(&subject),
            ]
            .concat();
        }
        [
            slow,
            subject.prove(&|literal| self.consumer.rewrite(literal)),
            self.consumer.limits(&subject),
        ]
        .concat()
    }
}
