//! MLIR's affine maps, as far as evaluating them goes.

/// Each result is in postfix order, so that evaluating a long one needs no recursion.
#[derive(Clone, Debug)]
pub struct AffineMap {
    pub dimensions: usize,
    pub results: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Integer(i64),
    Dimension(usize),
    Negate,
    Binary(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    FloorDiv,
    CeilDiv,
    Mod,
}

const OVERFLOW: &str = "overflows 64 bits";

impl AffineMap {
    pub fn is_identity(&self) -> bool {
        let own_dimensions = (0..self.dimensions).map(|dimension| [Token::Dimension(dimension)]);
        self.results.iter().eq(&own_dimensions.collect::<Vec<_>>())
    }

    /// `point` has a value for each dimension. An error completes "the map …".
    pub fn evaluate(&self, point: &[i64]) -> Result<Vec<i64>, &'static str> {
        self.results.iter().map(|result| evaluate(result, point)).collect()
    }
}

fn evaluate(tokens: &[Token], point: &[i64]) -> Result<i64, &'static str> {
    let mut stack: Vec<i64> = Vec::new();
    let pop = |stack: &mut Vec<i64>| stack.pop().expect("the grammar gives each its operands");
    for &token in tokens {
        let value = match token {
            Token::Integer(value) => value,
            Token::Dimension(dimension) => point[dimension],
            Token::Negate => pop(&mut stack).checked_neg().ok_or(OVERFLOW)?,
            Token::Binary(operator) => {
                let right = pop(&mut stack);
                operator.apply(pop(&mut stack).into(), right.into())?
            }
        };
        stack.push(value);
    }
    Ok(pop(&mut stack))
}

impl Operator {
    fn apply(self, left: i128, right: i128) -> Result<i64, &'static str> {
        let floor = |dividend: i128| (dividend * right.signum()).div_euclid(right.abs());
        let exact = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            _ if right == 0 => return Err("divides by zero"),
            Self::FloorDiv => floor(left),
            Self::CeilDiv => -floor(-left),
            Self::Mod if right < 0 => return Err("takes a `mod` by a negative number"),
            Self::Mod => left.rem_euclid(right),
        };
        exact.try_into().map_err(|_| OVERFLOW)
    }
}
