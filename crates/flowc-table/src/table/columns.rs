//! Names the columns of a table, and matches them to the declared inputs of an entry.
//!
//! People head a column `Customer Name` and call the input `customerName`, so case, spaces and punctuation are ignored
//! unless a heading matches exactly.

use std::collections::HashSet;

use flowc_vm::bytecode::Variable;

/// The header does not fit the entry, or is unclear in itself.
#[derive(Debug, thiserror::Error)]
pub(super) enum ColumnError {
    #[error("two columns are named `{0}`; rename one of them")]
    Repeated(String),
    #[error("the columns `{0}` and `{1}` could both be the input `{2}`; rename one of them")]
    Ambiguous(String, String, String),
    #[error("the entry requires the input `{input}`, but the columns are {columns}")]
    Missing { input: String, columns: String },
}

/// Whether two names have the same letters and digits, whatever their case.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(one).next().is_some() && letters(one).eq(letters(other))
}

/// Returns the input that each heading stands for.
pub(super) fn match_inputs<'a>(
    headings: &[String],
    inputs: &'a [Variable],
) -> Result<Vec<Option<&'a Variable>>, ColumnError> {
    let exact = |heading: &String| inputs.iter().find(|input| input.name.as_str() == heading.trim());
    let mut matched = Vec::from_iter(headings.iter().map(exact));
    for input in inputs {
        let name = input.name.as_str();
        if headings.iter().any(|heading| heading.trim() == name) {
            continue;
        }
        let is_free = |column: &usize| matched[*column].is_none() && is_same_name(&headings[*column], name);
        match (0..headings.len()).filter(is_free).collect::<Vec<_>>()[..] {
            [] => {}
            [column] => matched[column] = Some(input),
            [one, other, ..] => {
                return Err(ColumnError::Ambiguous(headings[one].clone(), headings[other].clone(), name.to_owned()));
            }
        }
    }
    Ok(matched)
}

/// Returns the name of each column. One without a heading is named by its position, or has no name if it is not used.
pub(super) fn name(headings: &[String], is_used: &[bool]) -> Result<Vec<Option<String>>, ColumnError> {
    let name = |(column, heading): (usize, &String)| match heading.trim() {
        "" => is_used[column].then(|| format!("column{}", column + 1)),
        heading => Some(heading.to_owned()),
    };
    let names = Vec::from_iter(headings.iter().enumerate().map(name));
    let mut seen = HashSet::new();
    match names.iter().flatten().find(|&name| !seen.insert(name)) {
        Some(repeated) => Err(ColumnError::Repeated(repeated.clone())),
        None => Ok(names),
    }
}

/// Fails if a required input has no column, since every row would then fail. Returns a note for each optional one.
pub(super) fn check_missing(
    columns: &[String],
    matched: &[Option<&Variable>],
    inputs: &[Variable],
) -> Result<Vec<String>, ColumnError> {
    let has_column = |input: &Variable| matched.iter().flatten().any(|found| found.name == input.name);
    let report = |input: &Variable| match (input.name.as_str(), input.required) {
        (name, true) => Err(ColumnError::Missing { input: name.to_owned(), columns: list(columns) }),
        (name, false) => Ok(format!("no column is named `{name}`, so that input has no value")),
    };
    inputs.iter().filter(|input| input.default.is_none() && !has_column(input)).map(report).collect()
}

fn list(columns: &[String]) -> String {
    const MAX_LISTED: usize = 20;
    const MAX_NAME_BYTES: usize = 60;
    let quoted =
        columns.iter().take(MAX_LISTED).map(|name| format!("`{}`", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]));
    quoted.chain((columns.len() > MAX_LISTED).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
}
