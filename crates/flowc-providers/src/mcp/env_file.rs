//! Reads an entry's `envFile`, a `.env` file of `NAME=value` lines.
//!
//! As in the editors, values are literal: a `$` is not a variable, and a value with spaces needs no quotes. The
//! `dotenvy` crate follows the shell in both respects, and would silently shorten a password such as `ab$cd`.

use std::collections::BTreeMap;
use std::path::Path;

use flowc_system::files::{BYTE_ORDER_MARK, FileError, read_text};

pub(super) fn read(path: &Path) -> Result<BTreeMap<String, String>, FileError> {
    parse(&read_text(path)?).map_err(|error| FileError::new(path, error))
}

/// The number of the first line that cannot be read. The message does not quote the line, because it may hold a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {0} is not of the form NAME=value")]
struct InvalidLine(usize);

fn parse(text: &str) -> Result<BTreeMap<String, String>, InvalidLine> {
    let mut variables = BTreeMap::new();
    let mut lines = (1_usize..).zip(text.trim_start_matches(BYTE_ORDER_MARK).lines());
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=').ok_or(InvalidLine(number))?;
        let value = match value.trim_start().split_at_checked(1) {
            Some((quote @ ("\"" | "'" | "`"), first)) => {
                let mut quoted = first.to_owned();
                // A quoted value may go on for several lines.
                let mut end = closing_quote(first, quote);
                while end.is_none() {
                    let (_, next) = lines.next().ok_or(InvalidLine(number))?;
                    end = closing_quote(next, quote).map(|at| quoted.len() + 1 + at);
                    quoted.extend(["\n", next]);
                }
                quoted.truncate(end.unwrap_or_default());
                match quote {
                    "\"" => quoted.replace("\\n", "\n").replace("\\r", "\r").replace("\\\"", "\""),
                    _ => quoted,
                }
            }
            _ => value.split(" #").next().unwrap_or_default().trim().to_owned(),
        };
        variables.insert(name.trim().to_owned(), value);
    }
    Ok(variables)
}

/// The position of the quote after which the line has nothing but a comment.
fn closing_quote(line: &str, quote: &str) -> Option<usize> {
    let ends_value = |&at: &usize| matches!(line[at + 1..].trim_start().chars().next(), None | Some('#'));
    line.match_indices(quote).map(|(at, _)| at).find(ends_value)
}

#[cfg(test)]
mod tests {
    use super::{InvalidLine, parse};

    #[test]
    fn values_are_read_as_they_are_written() {
        let text =
            "\u{feff}# keys\r\nA=ab$cd#e\r\nexport B = two words # note\n\nC=\"x\\ny\" # note\nD='one\n#two'\nE=\nF=é";
        let variables = parse(text).unwrap();
        let values = [("A", "ab$cd#e"), ("B", "two words"), ("C", "x\ny"), ("D", "one\n#two"), ("E", ""), ("F", "é")];
        assert!(variables.iter().map(|(name, value)| (&**name, &**value)).eq(values), "{variables:?}");
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        assert_eq!(parse("A=1\nsecret\n"), Err(InvalidLine(2)));
        assert_eq!(parse("A=1\n\nB=\"open\nC=2\n"), Err(InvalidLine(3)));
    }
}
