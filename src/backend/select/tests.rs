//! Every built-in rewrite computes what it replaces, on edge values and on invalid words.

use std::collections::BTreeSet;
use std::sync::Arc;

use pretty_assertions::assert_eq;
use rustc_hash::FxHashMap;

use crate::base::bounds;
use crate::base::source::Source;
use crate::datalog::term::Tree;
use crate::engine::{Context, Rules, Session, rows};
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::meaning::Meaning;
use crate::model::program::Program;
use crate::model::word::{Scalar, Word};
use crate::read::mlir;

/// A machine for which every conditional rewrite applies.
const TARGET: &str = r#"offers("DIV", "DIV"); offers("UDIV", "UDIV"); crashes_if_undefined("DIV"); crashes_if_undefined("UDIV");
    opcodes("LRS"); float_bits();"#;

const INTEGERS: [i32; 19] = [
    0,
    1,
    -1,
    2,
    -2,
    3,
    4,
    -4,
    7,
    -7,
    8,
    31,
    128,
    255,
    0x4000_0000,
    i32::MAX - 1,
    i32::MAX,
    i32::MIN,
    i32::MIN + 1,
];
const FLOATS: [f32; 12] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    1.000_000_1,
    1e-45,
    -1e-45,
    f32::MAX,
    f32::MIN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

fn apply(name: &str, arguments: &[Tree]) -> Tree {
    Tree::Apply(name.into(), arguments.to_vec())
}

/// Each meaning on variables, and with each edge value as a literal on either side.
fn terms() -> Vec<Tree> {
    let variables = Vec::from_iter((0..6).map(Tree::Source));
    let [a, b, c] = [0, 1, 2].map(Tree::Source);
    let literals = INTEGERS.map(|value| Tree::Literal(value.into()));
    let mut terms = Vec::new();
    for meaning in Meaning::ALL.iter().filter(|meaning| **meaning <= Meaning::FaddFadd) {
        terms.push(apply(meaning.name(), &variables[..meaning.arity()]));
        for literal in literals.iter().filter(|_| meaning.arity() == 2) {
            let sides = [[a.clone(), literal.clone()], [literal.clone(), b.clone()]];
            terms.extend(sides.map(|arguments| apply(meaning.name(), &arguments)));
        }
    }
    for name in ["SIGNED", "UNSIGNED"] {
        terms.extend([1, 2, 8, 16, 31].map(|bits| apply(name, &[a.clone(), Tree::Literal(bits)])));
    }
    terms.extend(
        [1, 2, 4, 12].map(|divisor| apply("EXACT_DIV", &[a.clone(), Tree::Literal(divisor)])),
    );
    terms.extend((3..=6).map(|count| apply("PHI", &variables[..count])));
    let product = apply("MUL", &[a.clone(), b]);
    terms.extend([apply("ADD", &[product.clone(), c.clone()]), apply("ADD", &[c, product])]);
    let unary = ["SIGN", "IS_NAN", "CAST_FPTOSI", "CAST_FPTOUI", "CAST_SITOFP", "CAST_UITOFP"];
    terms.extend(unary.map(|name| apply(name, &variables[..1])));
    terms.extend([apply("GRANT_ALWAYS", &[Tree::Literal(5)]), apply("QUOTIENT", &variables[..2])]);
    terms.extend(FLOATS.map(|divisor| {
        apply("FDIV", &[a.clone(), Tree::Literal((divisor.to_bits() as i32).into())])
    }));
    terms
}

/// The named parts of terms, with their values on one input.
struct Parts<'a> {
    definitions: &'a FxHashMap<Tree, Tree>,
    values: FxHashMap<Tree, Option<Word>>,
}

/// `None` where the term has no meaning.
fn evaluate(term: &Tree, sources: &[Word], parts: &mut Parts) -> Option<Word> {
    if let Some(&known) = parts.values.get(term) {
        return known;
    } else if let Some(definition) = parts.definitions.get(term) {
        let word = evaluate(definition, sources, parts);
        return *parts.values.entry(term.clone()).or_insert(word);
    }
    let (name, arguments) = match term {
        Tree::Literal(value) => return Some(Word::valid((*value as u32).into())),
        Tree::Source(position) => return Some(sources[*position]),
        Tree::Apply(name, arguments) => (&**name, arguments),
    };
    let words: Vec<_> = arguments
        .iter()
        .map(|argument| evaluate(argument, sources, parts))
        .collect::<Option<_>>()?;
    let (first, last) = (words[0].bits as i32, words[words.len() - 1].bits as i32);
    let value = match name {
        "SIGN" => {
            if first < 0 {
                -1
            } else {
                1
            }
        }
        "SIGNED" | "UNSIGNED" if last == 1 && first as u32 > 1 && name == "SIGNED" => return None,
        "SIGNED" => first << (32 - last) >> (32 - last),
        "UNSIGNED" => first & (u32::MAX >> (32 - last)) as i32,
        "EXACT_DIV" => (first % last == 0).then(|| first / last)?,
        "IS_NAN" => f32::from_bits(first as u32).is_nan().into(),
        "QUOTIENT" if first < 0 || last <= 0 => return None,
        "QUOTIENT" => {
            return Some(Word {
                bits: (first / last) as u64,
                is_valid: words.iter().all(|it| it.is_valid),
            });
        }
        _ => {
            let meaning = Meaning::from_name(name).unwrap();
            let scalar = |is_float| if is_float { Scalar::F32 } else { Scalar::I32 };
            return meaning
                .evaluate(
                    scalar(meaning.reads_floats()),
                    scalar(meaning.gives_float()),
                    &words,
                    false,
                )
                .ok();
        }
    };
    Some(Word { bits: (value as u32).into(), ..words[0] })
}

/// Every choice of edge values for up to three variables, then every pattern of validity.
fn inputs(term: &Tree) -> Vec<[Word; 6]> {
    let is_float = matches!(term, Tree::Apply(name, _) if name.starts_with('F') || name.starts_with("CAST_F") || &**name == "IS_NAN");
    let values = if is_float {
        FLOATS.map(f32::to_bits).to_vec()
    } else {
        INTEGERS.map(|value| value as u32).to_vec()
    };
    let text = term.to_string();
    let varied = (0..3)
        .rfind(|position| text.contains(&format!("source{position}")))
        .map_or(0, |last| last + 1);
    let word = |choice: usize, position: usize| {
        Word::valid(values[choice / values.len().pow(position as u32) % values.len()].into())
    };
    let valid = (0..values.len().pow(varied))
        .map(|choice| std::array::from_fn(|position| word(choice, position)));
    let mixed = (0..64).map(|pattern: u64| {
        std::array::from_fn(|position| Word {
            bits: position as u64,
            is_valid: pattern >> position & 1 == 1,
        })
    });
    valid.chain(mixed).collect()
}

#[test]
fn every_rewrite_is_exact() {
    let rules =
        Rules::load(Some(&[Source::new("all.dl", TARGET)]), &[], bounds::DEFAULT_MAX_ROWS).unwrap();
    let kernel = &mlir::empty_unit(&Source::new("none.mlir", ""));
    let (array, machine) =
        (&Array::new(&Architecture::default(), kernel), Arc::clone(&rules.machine));
    let context = Context::new(kernel, array, machine, Default::default());
    let mut session = Session::new(context, &rules, false);
    let tally = Arc::clone(session.database.tally.get_or_insert_default());
    let program =
        Program::parse("none.yaml", "array_config: {columns: 1, rows: 1, compiled_ii: 1}").unwrap();
    let (mut view, terms) = (session.look_at_own(&program), terms());
    view.compute((0..).zip(&terms));
    let rewrites = view.rows::<rows::MayBecome>().unwrap();
    let definitions = view.rows::<rows::StandsFor>().unwrap();
    let definitions = &definitions.iter().map(|row| (row.name.clone(), row.term.clone())).collect();

    for row in &rewrites {
        let (term, rewritten) = (&terms[row.id as usize], &row.term);
        let is_float = matches!(term, Tree::Apply(name, _) if Meaning::from_name(name).is_some_and(Meaning::gives_float));
        // What an invalid word holds, and which NaN a float is, may differ.
        let seen = |word: Word| {
            word.is_valid.then(|| {
                if is_float && f32::from_bits(word.bits as u32).is_nan() {
                    u64::MAX
                } else {
                    word.bits
                }
            })
        };
        for sources in inputs(term) {
            let parts = &mut Parts { definitions, values: FxHashMap::default() };
            // A shift by a word's width or more is poison in the source.
            let is_poison = matches!(term, Tree::Apply(name, arguments)
                if matches!(&**name, "SHL" | "LRS" | "ARS") && evaluate(&arguments[1], &sources, parts).is_some_and(|it| it.bits >= 32));
            if let Some(expected) = evaluate(term, &sources, parts).filter(|_| !is_poison) {
                let actual = evaluate(rewritten, &sources, parts).map(seen);
                assert_eq!(
                    actual,
                    Some(seen(expected)),
                    "{}: {term} to {rewritten} on {sources:?}",
                    row.reason.cite()
                );
            }
        }
    }

    let numbers = rules.set.clause_numbers(rules.set.built_in_id("may_become")).iter();
    let idle =
        numbers.filter(|&&number| tally.of(number) == 0).map(|&number| &rules.set.clauses[number]);
    let heads: BTreeSet<_> =
        idle.map(|clause| clause.body.source.slice(clause.head.span)).collect();
    // These hold only of an operation in a kernel, so the targets' tests run them.
    assert_eq!(
        heads,
        [
            "may_become(id, GRANT_PREDICATE(a, GRANT_ONCE(1)))",
            "may_become(id, PHI(a, b))",
            "may_become(id, a)"
        ]
        .into()
    );
}
