//! The reasons why a regular expression is rejected.

/// Why a regular expression is invalid, or cannot be used in flowc.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PatternError(#[from] Reason);

#[derive(Debug, thiserror::Error)]
pub(super) enum Reason {
    #[error("it exceeds the limit of {0} {1}")]
    Exceeds(usize, &'static str),
    #[error("its repetition counts are too large")]
    TooManyRepetitions,
    #[error("{0} is not supported, because patterns are matched in linear time")]
    NeedsBacktracking(&'static str),
    #[error("the patterns of JSON Schema have no {0}")]
    NotJsonSchema(&'static str),
    #[error("a `{0}` is never closed; for the character itself, write `\\{0}`")]
    Unclosed(char),
    #[error("a `)` closes nothing; for the character itself, write `\\)`")]
    Unopened,
    #[error("`{0}` has nothing before it to repeat; for the character itself, write `\\{0}`")]
    NothingToRepeat(char),
    #[error("a repetition is repeated; put the first one in a group")]
    RepeatedRepetition,
    #[error("the minimum of a repetition is greater than its maximum")]
    ReversedCounts,
    #[error("`{0}` is not a range of characters")]
    BadRange(String),
    #[error("`\\{0}` is not a valid escape here")]
    BadEscape(char),
    #[error("it ends with a backslash")]
    FinalBackslash,
    #[error("`\\p` needs a general category of Unicode in its short form, as in `\\p{{L}}` or `\\p{{Lu}}`")]
    BadCategory,
    #[error("a group needs a name that is an identifier, and that no other group has")]
    BadGroupName,
    #[error("`(?` must be followed by `:`, `P<name>` or flags such as `i`")]
    BadGroup,
    #[error("flags such as `(?i)` must be at the start; for a part of the pattern, write `(?i:…)`")]
    MisplacedFlags,
}
