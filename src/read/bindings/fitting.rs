//! Gives each bound number the type that a kernel reads it as, and finds what does not fit.

use std::collections::{BTreeMap, BTreeSet};

use super::defaults::{add_defaults, has_defaults};
use crate::analysis::addresses::{Access, accesses};
use crate::analysis::dataflow::{Dataflow, Kind};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::wording::{counted, joined};
use crate::model::bindings::{Bindings, Bound, BoundArray, Number};
use crate::model::kernel::Kernel;
use crate::model::literal::{Float, Literal, Precision};
use crate::model::word::Scalar;

/// The first address that a signed 32-bit word does not hold.
const END_OF_MEMORY: i64 = 1 << 31;

/// The bindings as `kernel` reads them, with errors and warnings. If the kernel has a source,
/// describe its operations first. Without bindings this costs nothing.
pub fn fit(bindings: &Bindings, kernel: &Kernel) -> (Bindings, Vec<Diagnostic>) {
    let mut whole = bindings.clone();
    if bindings.is_empty() && !has_defaults(kernel) {
        return (whole, Vec::new());
    }

    let accesses = accesses(kernel);
    let mut findings = misplaced_arrays(bindings);
    add_defaults(&mut whole, kernel, &accesses);
    let fitting = Fitting { bindings: &whole, kernel, readings: readings(kernel), accesses };
    let mut fitted = whole.clone();
    for array in fitted.arrays.iter_mut().filter(|array| array.scalars.is_empty()) {
        array.scalars = fitting.element_types(array).into();
        if array.scalar(0).is_float() {
            findings.extend(array.ambiguity_as_floats.take());
        }
        findings.extend(fitting.list_for_scalar(array).or_else(|| fitting.misfit_element(array)));
    }
    for (name, bound) in fitted.values.iter_mut().filter(|(_, bound)| bound.array.is_none()) {
        findings.extend(fitting.fit_scalar(name, &mut bound.value, bound.span));
    }
    // What remains are slips in a file of bindings.
    let fitting = Fitting { bindings, ..fitting };
    findings.extend(fitting.short_arrays());
    findings.extend(fitting.shared_bases());
    findings.extend(fitting.values_for_addresses());
    (fitted, findings)
}

/// One error for all the names that a described kernel reads and nothing binds.
pub fn unbound_names(bindings: &Bindings, kernel: &Kernel) -> Option<Diagnostic> {
    let graph = Dataflow::of(kernel);
    let uses = graph.nodes.iter().filter_map(|node| Some((node.name()?, node.span)));
    let unbound: Vec<_> = uses.filter(|(name, _)| !bindings.values.contains_key(*name)).collect();
    let &(first, span) = unbound.first()?;
    let names: BTreeSet<&str> = unbound.iter().map(|&(name, _)| name).collect();
    let is_array = accesses(kernel).iter().any(|access| access.names.contains(&first));
    let line = format!("{first}: {}", if is_array { "[3, -1, 4]" } else { "12" });
    let file =
        bindings.file.as_ref().map_or("a `bindings.yaml` beside the input", |file| &file.name);
    let error = kernel.error_at(span, format!("no data is bound to {}", joined(names, ", ")));
    let note = first
        .starts_with("alloca")
        .then_some("the size of a local array is in the `--source` file");
    let error = note.into_iter().fold(error, Diagnostic::note);
    Some(error.help(format!("give each name a line in {file}, such as `{line}`")))
}

/// The type of each name, where the kernel first reads it.
fn readings(kernel: &Kernel) -> BTreeMap<&str, (Scalar, Span)> {
    let nodes = Dataflow::of(kernel).nodes.into_iter().rev();
    let typed = nodes.filter_map(|node| match node.kind {
        _ if node.configured().is_some() => Some((node.name()?, (Scalar::Pointer, node.span))),
        Kind::Literal(_, scalar) => Some((node.name()?, (scalar?, node.span))),
        _ => None,
    });
    typed.collect()
}

fn misplaced_arrays(bindings: &Bindings) -> Vec<Diagnostic> {
    let error =
        |array: &BoundArray, message| bindings.locate(Diagnostic::error(message), Some(array.span));
    let is_addressable = |array: &&BoundArray| {
        bindings.address_of(&array.name).is_some_and(|address| address >= 0)
            && bindings.extent(array).end <= END_OF_MEMORY
    };
    let (mut placed, astray): (Vec<_>, Vec<_>) = bindings.arrays.iter().partition(is_addressable);
    let astray = astray.into_iter().map(|array| {
        let place = bindings.values[&array.name].value.to_string();
        error(array, format!("the array `{}` cannot start at word {}", array.name, &place[1..]))
            .help(format!("`--bind` gives an array its address; memory ends at {END_OF_MEMORY}"))
    });
    placed.retain(|array| array.length > 0);
    placed.sort_by_key(|array| bindings.extent(array).start);
    let overlaps = placed.array_windows().filter_map(|&[lower, upper]| {
        let (below, above) = (bindings.extent(lower), bindings.extent(upper));
        let moved = if bindings.values[&upper.name].span.is_none() { upper } else { lower };
        (below.end > above.start).then(|| {
            error(moved, format!("the arrays `{}` and `{}` overlap", lower.name, upper.name))
                .note(format!("`{}` has words {} to {}", lower.name, below.start, below.end - 1))
                .note(format!("`{}` has words {} to {}", upper.name, above.start, above.end - 1))
                .help(format!("`--bind {}=N` must name a place that is free", moved.name))
        })
    });
    astray.chain(overlaps).collect()
}

struct Fitting<'a> {
    bindings: &'a Bindings,
    kernel: &'a Kernel,
    readings: BTreeMap<&'a str, (Scalar, Span)>,
    accesses: Vec<Access<'a>>,
}

impl Fitting<'_> {
    fn is_base(&self, name: &str) -> bool {
        self.accesses.iter().any(|access| access.names.contains(&name))
    }

    fn read_as(&self, scalar: Scalar, span: Span) -> String {
        format!("the kernel reads it as `{scalar}`, at {}", self.kernel.source.cite(span))
    }

    fn list_for_scalar(&self, array: &BoundArray) -> Option<Diagnostic> {
        let name = &*array.name;
        let &(scalar, span) = self.readings.get(name)?;
        (scalar != Scalar::Pointer && !self.is_base(name)).then(|| {
            let error = Diagnostic::error(format!("`{name}` is a scalar, but is given a list"));
            let error = self.bindings.locate(error, Some(array.span));
            error.note(self.read_as(scalar, span)).help(format!("give it one number: `{name}: 12`"))
        })
    }

    /// An offset past the end of its array would silently reach into the next.
    fn short_arrays(&self) -> Vec<Diagnostic> {
        let mut furthest: BTreeMap<&str, (i64, Span)> = BTreeMap::new();
        for (_, folded, configured) in self.kernel.configured() {
            let last = (configured.offsets.iter().copied().max().unwrap_or(0), folded.span);
            let known = furthest.entry(&configured.name).or_insert(last);
            *known = std::cmp::max_by_key(*known, last, |&(offset, _)| offset);
        }
        let error = |array: &BoundArray| {
            let name = &*array.name;
            let &(offset, span) =
                furthest.get(name).filter(|last| last.0 >= array.length as i64)?;
            let (length, place) = (counted(array.length, "element"), self.kernel.source.cite(span));
            let message = format!("`{name}` has {length}, and the kernel uses element {offset}");
            let error = self.bindings.locate(Diagnostic::error(message), Some(array.span));
            Some(error.note(format!("that is at {place}")).help("list every element, row by row"))
        };
        self.bindings.arrays.iter().filter_map(error).collect()
    }

    fn element_types(&self, array: &BoundArray) -> Vec<Scalar> {
        let name = &*array.name;
        let by_name =
            |access: &&Access| access.names.iter().any(|own| self.bindings.may_alias(own, name));
        let mut touching: Vec<&Access> = self.accesses.iter().filter(by_name).collect();
        if touching.is_empty() {
            touching.extend(self.accesses.iter().filter(|access| access.may_be_anywhere));
        }
        let is_spelt_as_float = |element| matches!(array.number(element), Number::Float(_));
        let Some(first) = touching.first() else {
            let has_floats = (0..array.numbers.len()).any(is_spelt_as_float);
            let scalar = if has_floats { Scalar::F64 } else { Scalar::I64 };
            // A program alone may read and write any array, as words.
            return vec![if self.kernel.is_absent() { scalar.on_target() } else { scalar }];
        };
        if touching.iter().all(|access| access.scalar == first.scalar) {
            return vec![first.scalar];
        }
        // The fields of a struct: an element's place tells its type, or else its spelling does.
        let element_type = |element: usize| {
            let is_float = is_spelt_as_float(element);
            let likeliest = touching.iter().min_by_key(|access| {
                (
                    !access.address.may_reach(name, element as i64),
                    access.scalar.is_float() != is_float,
                )
            });
            likeliest.unwrap_or(first).scalar
        };
        (0..array.length).map(element_type).collect()
    }

    fn misfit_element(&self, array: &BoundArray) -> Option<Diagnostic> {
        array.numbers.iter().enumerate().find_map(|(element, &(number, span))| {
            let scalar = array.scalar(element);
            let message =
                format!("element {element} of `{}` {}", array.name, misfit(number, scalar)?);
            let error = self.bindings.locate(Diagnostic::error(message), Some(span));
            let reader = self.accesses.iter().find(|access| {
                access.scalar == scalar && access.may_touch(&array.name, self.bindings)
            });
            let note = reader.map(|access| self.read_as(scalar, access.span));
            Some(note.into_iter().fold(error, Diagnostic::note).help(range_of(scalar)))
        })
    }

    fn fit_scalar(
        &self,
        name: &str,
        value: &mut Literal,
        span: Option<Span>,
    ) -> Option<Diagnostic> {
        let (&(scalar, read_at), number) = (self.readings.get(name)?, Number::of(value)?);
        match (number, number.whole().and_then(|whole| Literal::number(&whole.to_string()))) {
            (Number::Integer(whole), _) if scalar.is_float() => {
                *value = Literal::Float(Float::new(whole as f64, Precision::Double));
            }
            (Number::Float(_), Some(whole)) if !scalar.is_float() => *value = whole,
            _ => {}
        }
        let error = Diagnostic::error(format!("the value of `{name}` {}", misfit(number, scalar)?));
        let error = self.bindings.locate(error, span);
        let error = error.note(self.read_as(scalar, read_at)).help(range_of(scalar));
        // A number that is only too large still has low bits, which may be what is meant.
        Some(if scalar.is_float() || number.whole().is_some() {
            error.into_warning()
        } else {
            error
        })
    }

    /// A number for a pointer is its address, though `"@gain": 3` was surely meant as its value.
    fn values_for_addresses(&self) -> Vec<Diagnostic> {
        let finding = |(name, bound): (&String, &Bound)| {
            let (array, address) = (self.bindings.array_at(name)?, bound.value.as_integer()?);
            let element = address - self.bindings.extent(array).start;
            // An argument may point into an array, and one at its start is a shared base.
            let is_global = name.starts_with('@');
            if bound.array.is_some() || !self.is_base(name) || element == 0 && !is_global {
                return None;
            }
            let message = format!(
                "`{name}` is bound to the address {address}, which is that of {}[{element}]",
                array.name
            );
            let finding = self.bindings.locate(Diagnostic::error(message), bound.span);
            let finding = finding
                .help(format!("a number is an address; to give the value, write `[{address}]`"));
            Some(if is_global { finding } else { finding.into_warning() })
        };
        self.bindings.values.iter().filter_map(finding).collect()
    }

    fn shared_bases(&self) -> Vec<Diagnostic> {
        let mut by_address: BTreeMap<i64, BTreeSet<&str>> = BTreeMap::new();
        for &name in self.accesses.iter().flat_map(|access| &access.names) {
            if let Some(address) = self.bindings.address_of(name)
                && self.bindings.array_named(name).is_none_or(|array| array.length > 0)
            {
                by_address.entry(address).or_default().insert(name);
            }
        }
        let is_array = |name: &&&str| self.bindings.array_named(name).is_some();
        // Two arrays at one address are an error already.
        by_address.retain(|_, names| names.len() > 1 && names.iter().filter(is_array).count() < 2);
        let warning = |(address, names): (i64, BTreeSet<&str>)| {
            let span = names.iter().find_map(|&name| self.bindings.values[name].span);
            let message = format!("{} point at the same word, {address}", joined(names, " and "));
            let help = "give each array its own address, unless they are meant to be one";
            self.bindings.locate(Diagnostic::warning(message), span).help(help)
        };
        by_address.into_iter().map(warning).collect()
    }
}

/// What is wrong with a number of this type, as the end of a sentence.
fn misfit(number: Number, scalar: Scalar) -> Option<String> {
    let fits = match number.whole() {
        _ if scalar.is_float() => {
            let is_infinite = |scalar: Scalar| scalar.to_f64(number.bits(scalar)).is_infinite();
            is_infinite(scalar) == is_infinite(Scalar::F64)
        }
        Some(whole) => scalar.holds(whole),
        None => return Some("is a fraction, where the kernel reads an integer".into()),
    };
    (!fits).then(|| format!("does not fit `{scalar}`"))
}

fn range_of(scalar: Scalar) -> String {
    let half = 1_i128 << (scalar.width() - 1);
    if scalar.is_float() {
        format!("give a number within the range of `{scalar}`")
    } else {
        format!("give a whole number from {} to {}", -half, 2 * half - 1)
    }
}
