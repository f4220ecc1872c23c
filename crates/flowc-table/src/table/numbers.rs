//! Reads numbers as spreadsheets write them: with a decimal point or a decimal comma, and perhaps with grouped thousands.
//!
//! Most numbers, such as `1,5` or `1,200.50`, can be read in only one way. `1,200` can be read in two, and then follows
//! the other numbers of its file. If those do not decide, its row fails, because a guess could be wrong by a factor of 1,000.

use flowc_vm::bytecode::{DataType, Variable};

/// What separates the fraction of a number that could be read in two ways.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
    /// Nothing shows which it is. A point is taken for the decimal point, as in JSON, but a comma is not guessed at.
    ProbablyPoint,
    Unknown,
}

/// A number could be read in two ways.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` could be {1} or {2}; save the column without thousands separators")]
pub(crate) struct AmbiguousNumber(String, String, String);

/// Whether the numbers of a file have shown each decimal mark.
#[derive(Default)]
pub(super) struct Evidence {
    has_point: bool,
    has_comma: bool,
}

impl Evidence {
    pub(super) fn add(&mut self, cell: &str) {
        match (read_with(cell, '.'), read_with(cell, ',')) {
            (Some(_), None) => self.has_point = true,
            (None, Some(_)) => self.has_comma = true,
            _ => {}
        }
    }

    /// Spreadsheets separate cells by semicolons in the countries that write a decimal comma.
    pub(super) fn decide(&self, delimiter: u8) -> DecimalMark {
        match (self.has_point, self.has_comma) {
            (true, false) => DecimalMark::Point,
            (false, true) => DecimalMark::Comma,
            (false, false) if delimiter != b';' => DecimalMark::ProbablyPoint,
            _ => DecimalMark::Unknown,
        }
    }
}

/// Whether an input is declared as a number.
pub(crate) fn is_expected(input: &Variable) -> bool {
    matches!(input.data_type, Some(DataType::Number | DataType::Integer))
}

/// Returns a cell's number with a decimal point and no grouping, or `None` if the cell is not a number.
pub(crate) fn read(cell: &str, mark: DecimalMark) -> Result<Option<String>, AmbiguousNumber> {
    match (read_with(cell, '.'), read_with(cell, ',')) {
        (Some(point), Some(comma)) if point != comma => match mark {
            DecimalMark::Point => Ok(Some(point)),
            DecimalMark::Comma => Ok(Some(comma)),
            DecimalMark::ProbablyPoint if !cell.contains(',') => Ok(Some(point)),
            _ => Err(AmbiguousNumber(cell.trim().to_owned(), point, comma)),
        },
        (point, comma) => Ok(point.or(comma)),
    }
}

/// Returns a cell's number as JSON writes it, if that is clear without the rest of its file.
pub fn read_number(cell: &str) -> Option<String> {
    read(cell, DecimalMark::ProbablyPoint).ok().flatten()
}

/// Reads a number on the assumption that `mark` separates its fraction.
fn read_with(cell: &str, mark: char) -> Option<String> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let cell = cell.trim();
    let (sign, unsigned) = cell.split_at(usize::from(cell.starts_with(['-', '+'])));
    let (number, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once(mark).unwrap_or((number, ""));
    let groups = Vec::from_iter(whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']));
    let (first, later) = (groups[0], &groups[1..]);
    let is_grouped =
        (1..=3).contains(&first.len()) && !first.starts_with('0') && later.iter().all(|group| group.len() == 3);
    let whole = groups.concat();
    let is_valid = is_digits(&whole)
        && is_digits(fraction)
        && whole.len() + fraction.len() > 0
        && (later.is_empty() || is_grouped && exponent.is_empty());
    let point = if fraction.is_empty() { "" } else { "." };
    is_valid.then(|| format!("{sign}{whole}{point}{fraction}{exponent}"))
}
