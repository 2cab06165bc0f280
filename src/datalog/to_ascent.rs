//! Writes a rule set as Rust: an ascent program, and the glue that addresses its relations by
//! number. `build.rs` compiles this file, and `engine/compiled.rs` includes what it writes.

use std::sync::Arc;

use super::language::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::base::source::{Source, Span};
use crate::base::wording::joined;

pub fn translate(rules: &RuleSet) -> Result<String, Diagnostic> {
    let mut texts = Vec::new();
    let mut code = String::from("ascent::ascent! {\n    struct Engine;\n");
    for relation in &rules.relations {
        if relation.types().any(|ty| ty == Type::Term) {
            return Err(only_evaluated(&relation.source, relation.span, "a term"));
        }
        let types = joined(relation.types().map(rust_type), ", ");
        code += &format!("    relation rel_{}({types});\n", relation.name);
    }
    for clause in &rules.clauses {
        let bound = vec![false; clause.body.variables.len()];
        let mut writer = Writer { rules, body: &clause.body, texts: &mut texts, bound };
        code += &format!("    // {}\n", clause.body.source.cite(clause.body.span));
        code += &format!("    {};\n", writer.clause(clause)?);
    }
    code += "}\n\n";
    code += "/// The rules' text constants. Interned first, each gets its index here as its key.\n";
    code += &format!("pub const TEXTS: [&str; {}] = {texts:?};\n\n", texts.len());
    Ok(code + &row_access(rules))
}

fn only_evaluated(source: &Arc<Source>, span: Span, what: &str) -> Diagnostic {
    Diagnostic::error(format!("a compiled rule cannot use {what}"))
        .at(source, span)
        .help("move it out of `rules/route/`: the evaluator runs the other folders")
}

fn rust_type(ty: Type) -> &'static str {
    match ty {
        Type::Op => "OpId",
        Type::Link => "LinkId",
        Type::Tile => "Tile",
        Type::Place => "Place",
        Type::Text => "Text",
        Type::Int | Type::Term | Type::Truth => "i64",
    }
}

/// `Relations`: the rows under the relations' own names, which move into the engine and back.
fn row_access(rules: &RuleSet) -> String {
    let for_each = |line: &dyn Fn(usize, &str, &Declaration) -> String| -> String {
        rules.relations.iter().enumerate().map(|(id, it)| line(id, &it.name, it) + "\n").collect()
    };
    let columns = |relation: &Declaration, each: &dyn Fn(usize) -> String| {
        joined((0..relation.columns.len()).map(|column| each(column) + ","), " ")
    };
    let fields = for_each(&|_, name, it| {
        format!("pub r#{name}: Vec<({})>,", columns(it, &|at| rust_type(it.columns[at].ty).into()))
    });
    let loads = for_each(&|_, name, _| format!("engine.rel_{name} = self.r#{name};"));
    let unloads = for_each(&|_, name, _| format!("r#{name}: engine.rel_{name},"));
    let visits = for_each(&|id, name, it| {
        let cells = columns(it, &|at| format!("row.{at}.cell()"));
        format!("self.r#{name}.iter().for_each(|row| visit({id}, &[{cells}]));")
    });
    let pushes = for_each(&|id, name, it| {
        let values = columns(it, &|at| format!("Column::from_cell(row[{at}])"));
        format!("{id} => self.r#{name}.push(({values})),")
    });
    format!(
        "#[derive(Default)]
pub struct Relations {{\n{fields}}}

impl Relations {{
    fn saturated(self) -> Self {{
        let mut engine = Engine::default();
        {loads}
        engine.run();
        Self {{\n{unloads}}}
    }}

    pub fn for_each_row(&self, mut visit: impl FnMut(RelationId, &[Cell])) {{\n{visits}}}

    /// Ignores the rows of a relation that is not built in.
    pub fn push_row(&mut self, relation: RelationId, row: &[Cell]) {{
        match relation {{\n{pushes} _ => {{}} }}
    }}
}}\n"
    )
}

/// A condition with `&&` as one premise for each side.
fn conjuncts(premise: &Premise) -> Vec<Premise> {
    match premise {
        Premise::Condition(term @ Term { kind: TermKind::Binary(Operator::And, ..), .. }) => {
            term.parts().flat_map(|side| conjuncts(&Premise::Condition(side.clone()))).collect()
        }
        _ => vec![premise.clone()],
    }
}

fn divides(premise: &Premise) -> bool {
    let terms = match premise {
        Premise::Condition(term) | Premise::Let(_, term) => std::slice::from_ref(term),
        _ => premise.atom().map_or(&[][..], |atom| &atom.terms),
    };
    let is_division = |kind: &TermKind| {
        matches!(kind, TermKind::Binary(Operator::Divide | Operator::Remainder, ..))
    };
    terms.iter().any(|term| term.contains(&is_division))
}

struct Writer<'a> {
    rules: &'a RuleSet,
    body: &'a Body,
    texts: &'a mut Vec<String>,
    bound: Vec<bool>,
}

impl Writer<'_> {
    fn clause(&mut self, clause: &Clause) -> Result<String, Diagnostic> {
        let mut premises = Vec::new();
        let mut waiting: Vec<_> = self.body.premises.iter().flat_map(conjuncts).collect();
        while !waiting.is_empty() {
            // The written order, except that a division waits for all that could guard it.
            let is_safe = |premise: &Premise| {
                !divides(premise)
                    && premise.missing_input(|variable_id| self.bound[variable_id]).is_none()
            };
            let premise = waiting.remove(waiting.iter().position(is_safe).unwrap_or(0));
            premises.push(self.premise(premises.len(), &premise)?);
            premise.outputs().into_iter().for_each(|variable_id| self.bound[variable_id] = true);
        }
        let head = self.atom(&clause.head)?;
        Ok(if premises.is_empty() { head } else { format!("{head} <-- {}", premises.join(", ")) })
    }

    fn premise(&mut self, index: usize, premise: &Premise) -> Result<String, Diagnostic> {
        Ok(match premise {
            Premise::Holds(atom) => self.atom(atom)?,
            Premise::Absent(atom) => format!("!{}", self.atom(atom)?),
            Premise::Condition(term) => format!("if {} != 0", self.cell(term)?),
            Premise::Let(variable_id, term) => {
                let cell = self.cell(term)?;
                self.assign(*variable_id, &cell)
            }
            Premise::Range(_, [first, _]) => return Err(self.refusal(first.span, "`for`")),
            Premise::Match(pattern, _) => return Err(self.refusal(pattern.span, "a term")),
            Premise::Aggregate(Aggregate { function: Function::Join, atom, .. }) => {
                return Err(self.refusal(atom.span, "`join`"));
            }
            Premise::Aggregate(Aggregate { result, function, column, atom, .. }) => {
                let (mut arguments, name) = (self.arguments(atom)?, function.name());
                let (over, cell) = match column {
                    Some(column) => {
                        arguments[*column] = format!("each{index}");
                        (arguments[*column].clone(), format!("folded{index}.cell()"))
                    }
                    None => (String::new(), format!("folded{index} as i64")),
                };
                let (relation, arguments) = (self.name(atom), arguments.join(", "));
                let fold =
                    format!("ascent::aggregators::{name}({over}) in {relation}({arguments})");
                format!("agg folded{index} = {fold}, {}", self.assign(*result, &cell))
            }
        })
    }

    fn refusal(&self, span: Span, what: &str) -> Diagnostic {
        only_evaluated(&self.body.source, span, what)
    }

    fn assign(&self, variable_id: VariableId, cell: &str) -> String {
        let name = self.variable(variable_id);
        match self.body.variables[variable_id].ty {
            Some(ty) if !self.bound[variable_id] => {
                format!("let {name} = {}::from_cell({cell})", rust_type(ty))
            }
            _ => format!("if {name}.cell() == {cell}"),
        }
    }

    /// The prefixes let a rule use a Rust keyword as a name.
    fn name(&self, atom: &Atom) -> String {
        format!("rel_{}", self.rules.relations[atom.relation].name)
    }

    fn variable(&self, variable_id: VariableId) -> String {
        format!("_v_{}", self.body.variables[variable_id].name)
    }

    fn atom(&mut self, atom: &Atom) -> Result<String, Diagnostic> {
        let arguments = self.arguments(atom)?.join(", ");
        Ok(format!("{}({arguments})", self.name(atom)))
    }

    fn arguments(&mut self, atom: &Atom) -> Result<Vec<String>, Diagnostic> {
        let columns = atom.terms.iter().zip(self.rules.relations[atom.relation].types());
        columns
            .map(|(term, ty)| match term.kind {
                TermKind::Wildcard => Ok("_".into()),
                TermKind::Variable(variable_id) => Ok(self.variable(variable_id)),
                _ => Ok(format!("{}::from_cell({})", rust_type(ty), self.cell(term)?)),
            })
            .collect()
    }

    /// An expression for the term's value as a cell, the form in which both engines compute.
    fn cell(&mut self, term: &Term) -> Result<String, Diagnostic> {
        Ok(match &term.kind {
            TermKind::Variable(variable_id) => format!("{}.cell()", self.variable(*variable_id)),
            TermKind::Constant(Constant::Number(number)) => format!("{number}_i64"),
            TermKind::Constant(Constant::Tile(tile)) => format!("({tile:?}).cell()"),
            TermKind::Constant(Constant::Place(place)) if self.rules.places.contains(place) => {
                return Err(self.refusal(term.span, "a declared port or place"));
            }
            TermKind::Apply(..) | TermKind::Leaf(_) | TermKind::Constant(Constant::Source(_)) => {
                return Err(self.refusal(term.span, "a term"));
            }
            TermKind::Format(_) | TermKind::Styled(..) => {
                return Err(self.refusal(term.span, "`format!`"));
            }
            TermKind::Constant(Constant::Place(Place::Port(port))) => {
                format!("Place::Port(crate::base::grid::Direction::{port:?}).cell()")
            }
            TermKind::Constant(Constant::Place(register)) => format!("Place::{register:?}.cell()"),
            TermKind::Constant(Constant::Text(text)) => {
                let index =
                    self.texts.iter().position(|known| known == text).unwrap_or_else(|| {
                        self.texts.push(text.to_string());
                        self.texts.len() - 1
                    });
                format!("{index}_i64")
            }
            TermKind::Binary(operator, left, right) => {
                let (left, right) = (self.cell(left)?, self.cell(right)?);
                match operator {
                    Operator::And | Operator::Or => {
                        format!("i64::from({left} != 0 {} {right} != 0)", operator.symbol())
                    }
                    _ => {
                        let rule = self.body.source.cite(self.body.span);
                        format!("compute(Operator::{operator:?}, {left}, {right}, {rule:?})")
                    }
                }
            }
            TermKind::Wildcard | TermKind::Constant(Constant::Name(_)) => {
                let message = "a built-in rule cannot name one kernel's operation";
                return Err(Diagnostic::error(message).at(&self.body.source, term.span));
            }
        })
    }
}
