//! Reads the `expect` lines of a test.

use std::sync::Arc;

use super::syntax::{self, Rule, Token, number, numbers, part, parts, span_of};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::grid::{Cycle, Tile};
use crate::base::source::{Source, Span};
use crate::model::program::Instruction;

pub struct Expectation {
    pub span: Span,
    pub claim: Claim,
    /// How many must match: 0 after `no`. `None` asks for one or more.
    pub count: Option<usize>,
}

pub enum Claim {
    /// The text of a query.
    Rows(Span),
    Instruction(InstructionPattern),
    /// Every instruction, in any order.
    Program(Vec<InstructionPattern>),
    Finding(FindingPattern),
}

/// `20000 (1,0)@1 DATA_MOV WEST -> $0`. An id or operands that are left out may be any.
pub struct InstructionPattern {
    pub span: Span,
    id: Option<i64>,
    tile: Tile,
    time: Cycle,
    opcode: String,
    operands: Option<String>,
}

/// `error Z1 "some of its words"`. The code and the words may be left out.
pub struct FindingPattern {
    severity: Severity,
    code: Option<String>,
    words: String,
}

impl InstructionPattern {
    pub fn matches(&self, it: &Instruction) -> bool {
        self.id.is_none_or(|id| id == it.id)
            && (self.tile, self.time, &*self.opcode) == (it.tile, it.time, &*it.opcode)
            && self.operands.as_ref().is_none_or(|own| *own == without_spaces(&it.operands()))
    }

    /// How much it leaves open.
    pub fn vagueness(&self) -> (bool, bool) {
        (self.id.is_none(), self.operands.is_none())
    }
}

impl FindingPattern {
    pub fn matches(&self, finding: &Diagnostic) -> bool {
        let codes = [&finding.details.limit, &finding.details.code];
        let has_code =
            |code: &String| codes.into_iter().flatten().any(|it| it.eq_ignore_ascii_case(code));
        finding.severity == self.severity
            && self.code.as_ref().is_none_or(has_code)
            && finding.message.contains(&self.words)
    }
}

pub fn read(source: &Arc<Source>, line: &Token) -> Result<Expectation, Diagnostic> {
    let subject = line.clone().into_inner().next_back().expect("something follows `expect`");
    let claim = match subject.as_rule() {
        Rule::instruction => Claim::Instruction(instruction(source, &subject)?),
        Rule::program => {
            let listed = parts(&subject, Rule::instruction).map(|it| instruction(source, &it));
            Claim::Program(listed.collect::<Result<_, _>>()?)
        }
        Rule::finding => Claim::Finding(finding(&subject)),
        _ => Claim::Rows(span_of(&subject)),
    };
    let count = part(line, Rule::count).map(|count| number(source, &count, 0..=u32::MAX.into()));
    let count = count.transpose()?.or(part(line, Rule::no).map(|_| 0));
    Ok(Expectation { span: span_of(line), claim, count: count.map(|count| count as usize) })
}

fn instruction(source: &Arc<Source>, token: &Token) -> Result<InstructionPattern, Diagnostic> {
    let required = |rule| part(token, rule).expect("the grammar requires it");
    let mut numbers = numbers(source, token, 0..=i64::MAX)?;
    Ok(InstructionPattern {
        span: span_of(token),
        time: numbers.pop().unwrap_or_default(),
        id: numbers.pop(),
        tile: syntax::tile(source, &required(Rule::tile))?,
        opcode: required(Rule::opcode).as_str().into(),
        operands: part(token, Rule::operands).map(|operands| without_spaces(operands.as_str())),
    })
}

fn finding(token: &Token) -> FindingPattern {
    let text = |rule| part(token, rule).map(|part| part.as_str());
    let words = text(Rule::text).map_or("", |quoted| &quoted[1..quoted.len() - 1]);
    let is_error = text(Rule::severity) == Some("error");
    FindingPattern {
        severity: if is_error { Severity::Error } else { Severity::Warning },
        code: text(Rule::code).map(String::from),
        words: words.replace("\\\"", "\"").replace("\\\\", "\\"),
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
