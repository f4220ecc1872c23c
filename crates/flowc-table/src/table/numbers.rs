//! Reads numbers as spreadsheets write them: with a decimal point or a decimal comma, and perhaps with grouped thousands.
//!
//! Most numbers, such as `1,5` or `1,200.50`, can be read in only one way. `1,200` can be read in two, and then follows
//! the other numbers of its column, or else of its file. If those do not decide, its row fails, because a guess could be
//! wrong by a factor of 1,000.

use flowc_vm::bytecode::{DataType, Variable};

/// What separates the fraction of a number that could be read in two ways.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DecimalMark {
    /// A point does, and a comma groups thousands.
    Point,
    /// A comma does, and a point groups thousands.
    Comma,
    /// A point does, as in JSON, but nothing shows that a comma groups thousands.
    #[default]
    ProbablyPoint,
    /// A comma does, but nothing shows that a point groups thousands.
    ProbablyComma,
    /// Either may.
    Unknown,
}

/// A number could be read in two ways.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` could be {1} or {2}; save the column without thousands separators")]
pub struct AmbiguousNumber(String, String, String);

/// What some numbers have shown about their decimal mark.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Evidence {
    has_point: bool,
    has_comma: bool,
    /// Whether a number such as `1.200,5` has grouped its thousands by points.
    has_grouping_point: bool,
}

impl Evidence {
    pub(super) fn add(&mut self, cell: &str) {
        const MAX_NUMBER_LENGTH: usize = 40;
        if cell.len() > MAX_NUMBER_LENGTH || !cell.contains(['.', ',']) {
            return;
        }
        match (read_with(cell, '.'), read_with(cell, ',')) {
            (Some(_), None) => self.has_point = true,
            (None, Some(_)) => {
                (self.has_comma, self.has_grouping_point) = (true, self.has_grouping_point || cell.contains('.'))
            }
            _ => {}
        }
    }

    pub(super) fn join(self, other: Evidence) -> Evidence {
        Evidence {
            has_point: self.has_point || other.has_point,
            has_comma: self.has_comma || other.has_comma,
            has_grouping_point: self.has_grouping_point || other.has_grouping_point,
        }
    }

    /// Decides for a column, of which this is the evidence. Spreadsheets separate cells by semicolons in the countries
    /// that write a decimal comma. In other files, one stray `1,2` must not turn `1.250` into 1250.
    pub(super) fn decide(self, of_file: Evidence, delimiter: u8) -> DecimalMark {
        let evidence = if self == Evidence::default() { of_file } else { self };
        match (evidence.has_point, evidence.has_comma) {
            (true, false) => DecimalMark::Point,
            (false, true) if delimiter == b';' || evidence.has_grouping_point => DecimalMark::Comma,
            (false, true) if self.has_comma => DecimalMark::ProbablyComma,
            (false, false) if delimiter != b';' => DecimalMark::ProbablyPoint,
            _ => DecimalMark::Unknown,
        }
    }
}

/// Whether an input is declared as a number.
pub(crate) fn is_expected(input: &Variable) -> bool {
    matches!(input.data_type, Some(DataType::Number | DataType::Integer))
}

impl DecimalMark {
    /// Returns a cell's number with a decimal point and no grouping, or `None` if the cell is not a number.
    pub fn read(self, cell: &str) -> Result<Option<String>, AmbiguousNumber> {
        match (read_with(cell, '.'), read_with(cell, ',')) {
            (Some(point), Some(comma)) if point != comma => match self {
                DecimalMark::Point => Ok(Some(point)),
                DecimalMark::Comma => Ok(Some(comma)),
                DecimalMark::ProbablyPoint if !cell.contains(',') => Ok(Some(point)),
                DecimalMark::ProbablyComma if !cell.contains('.') => Ok(Some(comma)),
                _ => Err(AmbiguousNumber(cell.trim().to_owned(), point, comma)),
            },
            (point, comma) => Ok(point.or(comma)),
        }
    }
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
