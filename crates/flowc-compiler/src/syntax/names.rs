//! The rules for identifiers, and the names that the language reserves.
//!
//! An identifier follows Python's rules, so any variable can be written in an expression. The reserved names are
//! Python's keywords, the prefixes such as `conv` and `sys`, and the variables that the VM sets. The parsers, the
//! reader and the editor's rename all use these definitions.

use unicode_ident::{is_xid_continue, is_xid_start};

/// The variables that the VM derives from the run's start time.
pub(crate) const SYSTEM_VARIABLES: [&str; 8] = [
    "current_date",
    "current_time",
    "current_datetime",
    "current_timestamp",
    "current_day",
    "current_month",
    "current_year",
    "current_weekday",
];

/// Whether `name` is reserved, so that it cannot be a variable, a parameter or a loop variable.
pub(crate) fn is_reserved(name: &str) -> bool {
    is_root(name)
        || matches!(name, "result" | "exc" | "onError")
        || SYSTEM_VARIABLES.contains(&name)
        || is_keyword(name)
}

/// Whether `text` is a valid identifier in an expression.
pub(crate) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && first_non_identifier(text).is_none()
}

/// Returns the first character that makes `text` an invalid identifier, and its offset.
pub(super) fn first_non_identifier(text: &str) -> Option<(usize, char)> {
    text.char_indices().find(|&(offset, character)| match offset {
        0 => character != '_' && !is_xid_start(character),
        _ => !is_xid_continue(character),
    })
}

/// Whether `name` is a store or a reserved prefix, as opposed to a variable.
pub(crate) fn is_root(name: &str) -> bool {
    matches!(name, "sys" | "command" | "agent" | "conv" | "const" | "dictionary" | "session")
}

/// Whether `name` is a keyword of Python 3.11.
#[rustfmt::skip]
pub(super) fn is_keyword(name: &str) -> bool {
    matches!(
        name,
        "False" | "None" | "True" | "and" | "as" | "assert" | "async" | "await" | "break" | "class" | "continue" | "def"
            | "del" | "elif" | "else" | "except" | "finally" | "for" | "from" | "global" | "if" | "import" | "in" | "is"
            | "lambda" | "nonlocal" | "not" | "or" | "pass" | "raise" | "return" | "try" | "while" | "with" | "yield"
    )
}
