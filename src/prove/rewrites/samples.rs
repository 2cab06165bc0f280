//! The values that an expression is tried on. They are the same in every run.

use std::ops::ControlFlow;

use fastrand::Rng;

use super::expression::{Expression, Term, Variable};
use crate::model::word::Scalar;

/// Every combination of edge values is tried if there are no more than this, else this many.
const COMBINATIONS: usize = 400;
const RANDOM: usize = 96;
/// Up to this many variables of unknown validity, every pattern is tried.
const EXHAUSTIVE: usize = 6;

pub struct Samples<'a> {
    expression: &'a Expression<'a>,
    /// For each variable: the extremes, and the neighbours of the literals.
    edges: Vec<Vec<u64>>,
    /// For each variable: the neighbours of multiples and of powers of two.
    others: Vec<Vec<u64>>,
    literals: Vec<u64>,
    random: Rng,
    values: Vec<u64>,
}

impl<'a> Samples<'a> {
    pub fn of(expression: &'a Expression) -> Self {
        let terms =
            expression.steps.iter().flat_map(|step| &step.sources).chain(&expression.inputs);
        let literals = terms.filter_map(|term| match term {
            Term::Literal(bits) => Some(*bits),
            _ => None,
        });
        let literals = distinct(literals);
        let scalars = expression.variables.iter().map(|variable| variable.scalar);
        Self {
            expression,
            edges: scalars.clone().map(|scalar| edges(scalar, &literals)).collect(),
            others: scalars.map(|scalar| others(scalar, &literals)).collect(),
            literals,
            random: Rng::with_seed(0x711e),
            values: vec![0; expression.variables.len()],
        }
    }

    /// Which variables are valid, in each pattern that the kernel allows. The fullest is first.
    pub fn patterns(&self, is_first: bool) -> Vec<Vec<bool>> {
        let known =
            self.expression.variables.iter().map(|variable| variable.validity.during(is_first));
        let count = known.clone().filter(Option::is_none).count();
        let pattern = |is_valid: &dyn Fn(usize) -> bool| {
            let mut free = (0..count).map(is_valid);
            known.clone().map(|known| known.or_else(|| free.next()) == Some(true)).collect()
        };
        if count <= EXHAUSTIVE {
            return (0..1 << count)
                .map(|absent| pattern(&|free| absent >> free & 1 == 0))
                .collect();
        }
        let singled_out = (0..=count).rev().flat_map(|odd| [(odd, true), (odd, false)]);
        singled_out.map(|(odd, others)| pattern(&|free| (free != odd) == others)).collect()
    }

    /// Each edge value of each variable: beside equal values, and beside other edge values.
    pub fn few<Stop>(
        &mut self,
        mut visit: impl FnMut(&[u64]) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        for equal in [1, 0, u64::MAX] {
            self.values.fill(equal);
            visit(self.fitted())?;
        }
        for variable in 0..self.values.len() {
            for edge in 0..self.edges[variable].len() {
                self.draw_edges();
                self.values[variable] = self.edges[variable][edge];
                visit(self.fitted())?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Combinations of edge values, values that are related to each other, and random ones.
    pub fn many<Stop>(
        &mut self,
        mut visit: impl FnMut(&[u64]) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        let count = self.values.len();
        let combinations = self.edges.iter().map(Vec::len).fold(1, usize::saturating_mul);
        for mut number in 0..combinations.min(COMBINATIONS) {
            for (value, edges) in self.values.iter_mut().zip(&self.edges) {
                *value = edges[number % edges.len()];
                number /= edges.len();
            }
            if combinations > COMBINATIONS {
                self.draw_edges();
            }
            visit(self.fitted())?;
        }
        for variable in 0..count {
            for other in 0..self.others[variable].len() {
                self.draw_edges();
                self.values[variable] = self.others[variable][other];
                visit(self.fitted())?;
            }
            for edge in 0..self.edges[variable].len() {
                self.values.fill(self.edges[variable][edge]);
                visit(self.fitted())?;
            }
        }
        for _ in 0..if count > 0 { RANDOM } else { 0 } {
            self.draw_anything();
            visit(self.fitted())?;
            if count > 1 {
                self.relate_two();
                visit(self.fitted())?;
            }
        }
        self.one_bit_apart(visit)
    }

    /// All variables equal to a literal, to zero or to all ones, but for one bit of one of them.
    /// A mask with a wrong bit shows on no other values, where a test for equality follows it.
    fn one_bit_apart<Stop>(
        &mut self,
        mut visit: impl FnMut(&[u64]) -> ControlFlow<Stop>,
    ) -> ControlFlow<Stop> {
        for base in distinct([0, u64::MAX].into_iter().chain(self.literals.iter().copied())) {
            for (position, variable) in self.expression.variables.iter().enumerate() {
                for bit in 0..variable.scalar.width() {
                    self.values.fill(base);
                    self.values[position] ^= 1 << bit;
                    visit(self.fitted())?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn draw_edges(&mut self) {
        for (value, edges) in self.values.iter_mut().zip(&self.edges) {
            *value = edges[self.random.usize(..edges.len())];
        }
    }

    /// Small numbers are as likely as large ones.
    fn draw_anything(&mut self) {
        for (value, &Variable { scalar, .. }) in
            self.values.iter_mut().zip(&self.expression.variables)
        {
            let bits = self.random.u64(..);
            *value = match scalar.is_float() {
                true if self.random.bool() => scalar.round(f64::from(bits as i16) / 64.0),
                true => bits,
                false => (scalar.signed(bits) >> self.random.u32(..scalar.width())) as u64,
            };
        }
    }

    /// Makes one variable equal to another or to a multiple of it, give or take 1.
    fn relate_two(&mut self) {
        let count = self.values.len();
        let one = self.random.usize(..count);
        let other = (one + self.random.usize(1..count)) % count;
        let factor = if self.random.bool() { 1 } else { self.random.i64(-9..=9) };
        let multiple = self.values[other].wrapping_mul(factor as u64);
        self.values[one] = multiple.wrapping_add_signed(self.random.i64(-1..=1));
    }

    /// The values as their types allow. On a target, a narrow one has any upper bits.
    fn fitted(&mut self) -> &[u64] {
        for (value, variable) in self.values.iter_mut().zip(&self.expression.variables) {
            let scalar = variable.scalar;
            if variable.multiple_of > 1 {
                let index = scalar.signed(*value);
                *value = (index - index % variable.multiple_of) as u64;
            }
            *value = scalar.unsigned(*value);
            if self.expression.is_on_target && (2..32).contains(&scalar.width()) {
                let upper = [0, u64::MAX, self.random.u64(..)][self.random.usize(..3)];
                *value = Scalar::I32.unsigned(*value | upper << scalar.width());
            }
        }
        &self.values
    }
}

fn edges(scalar: Scalar, literals: &[u64]) -> Vec<u64> {
    let sign = 1 << (scalar.width() - 1);
    let extremes = if scalar.is_float() {
        let [one, infinity] = [1.0, f64::INFINITY].map(|value| scalar.round(value));
        // The lowest bit of the exponent makes the least normal number.
        let magnitudes =
            [one, 0, 1, infinity & infinity.wrapping_neg(), infinity - 1, infinity, sign - 1];
        magnitudes.into_iter().flat_map(|magnitude| [magnitude, magnitude | sign]).collect()
    } else {
        let small = [0, 1, 2, 3, -1, -2].map(|value: i64| value as u64);
        [&small[..], &[sign - 1, sign.wrapping_sub(2), sign, sign + 1]].concat()
    };
    let all = extremes.into_iter().chain(literals.iter().copied().flat_map(neighbours));
    distinct(all.map(|bits| scalar.unsigned(bits)))
}

fn others(scalar: Scalar, literals: &[u64]) -> Vec<u64> {
    let highest = scalar.unsigned(u64::MAX);
    let divisors = literals.iter().map(|&bits| scalar.signed(bits).unsigned_abs());
    let multiples = divisors.filter(|&divisor| divisor > 1).flat_map(|divisor| {
        let [signed, unsigned] = [highest / 2, highest].map(|most| most - most % divisor);
        let multiples = [divisor, divisor.wrapping_mul(2), signed, unsigned];
        multiples.into_iter().flat_map(|multiple| [multiple, multiple.wrapping_neg()])
    });
    // The widths of the narrow types, and what they hold.
    let powers = [3, 4, 5, 6, 7, 8, 15, 16, 30, 31, 32].map(|exponent| 1 << exponent);
    distinct(multiples.chain(powers).flat_map(neighbours).map(|bits| scalar.unsigned(bits)))
}

fn neighbours(bits: u64) -> [u64; 3] {
    [bits, bits.wrapping_sub(1), bits.wrapping_add(1)]
}

/// Keeps their order, so that a difference is shown on the simplest values.
fn distinct(values: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.filter(|&value| seen.insert(value)).collect()
}
