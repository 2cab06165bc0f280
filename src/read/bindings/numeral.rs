//! Reads one cell of a table as a number, which may have a decimal comma or grouped thousands.

use super::read_number;
use crate::model::bindings::Number;

#[derive(Debug, PartialEq)]
pub enum Fault {
    NoNumber,
    /// `1,234`.
    Ambiguous,
}

/// Whether the cell stands for a value, however badly, and so is no title.
pub fn is_meant(cell: &str) -> bool {
    let is_missing = ["NA", "N/A", "null", "none"].iter().any(|it| cell.eq_ignore_ascii_case(it));
    let rest = cell.trim_start_matches(|c: char| !c.is_alphanumeric());
    let is_error = cell.starts_with('#') && cell.len() > 1;
    is_missing || is_error || rest.starts_with(char::is_numeric) || read_number(cell).is_some()
}

/// `decimal` is the stated mark. Without one, a point is decimal unless `doubts_points`.
pub fn read(cell: &str, decimal: Option<char>, doubts_points: bool) -> Result<Number, Fault> {
    if let Ok(value) = cell.parse() {
        return Ok(Number::Integer(value));
    }
    let cell = cell.replace('−', "-");
    let last_mark = cell.chars().rfind(|c| matches!(c, '.' | ','));
    let decimal = match (decimal, last_mark) {
        (Some(stated), _) => stated,
        (None, Some(mark)) if !is_grouped(&cell, mark) => mark,
        (None, Some(',')) if cell.matches(',').count() > 1 => '.',
        (None, Some('.')) if cell.matches('.').count() > 1 => ',',
        (None, Some(mark)) if mark == ',' || doubts_points => return Err(Fault::Ambiguous),
        (None, _) => '.',
    };
    let (whole, fraction) = cell.split_at(cell.find(decimal).unwrap_or(cell.len()));
    let whole = match [',', '.', '\u{a0}', '\u{202f}'].into_iter().find(|&it| whole.contains(it)) {
        Some(mark) if is_grouped(whole, mark) => whole.replace(mark, ""),
        Some(_) => return Err(Fault::NoNumber),
        None => whole.into(),
    };
    let plain = whole + &fraction.replacen(decimal, ".", 1);
    read_number(&plain).as_ref().and_then(Number::of).ok_or(Fault::NoNumber)
}

/// Whether `mark` parts the digits as it would part thousands.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['+', '-']).split(mark);
    let are_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.next().is_some_and(|first| leads(first) && are_digits(first))
        && groups.all(|group| group.len() == 3 && are_digits(group))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_decimal_unless_it_may_part_thousands() {
        let float = |value| Ok(Number::Float(value));
        for (cell, decimal, expected) in [
            ("1,5", None, float(1.5)),
            ("0,125", None, float(0.125)),
            ("1.234", None, float(1.234)),
            ("−1,234.5", None, float(-1234.5)),
            ("1.234,5", None, float(1234.5)),
            ("1,5E+03", None, float(1500.0)),
            ("1,234,567", None, Ok(Number::Integer(1_234_567))),
            ("1,234", None, Err(Fault::Ambiguous)),
            ("1,234", Some(','), float(1.234)),
            ("1,234", Some('.'), Ok(Number::Integer(1234))),
            ("1.5", Some(','), Err(Fault::NoNumber)),
            ("1,2,3", None, Err(Fault::NoNumber)),
        ] {
            assert_eq!(read(cell, decimal, false), expected, "{cell}");
        }
        assert_eq!(read("1.234", None, true), Err(Fault::Ambiguous));
    }
}
