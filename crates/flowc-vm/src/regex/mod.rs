//! Regular expressions, for the `re` functions of expressions and the `pattern` of a declaration.
//!
//! A pattern is parsed to a tree (`parse.rs`), compiled to the instructions of an NFA (`compile.rs`), and run by a Pike
//! VM (`matcher.rs`). A search therefore takes time in proportion to the text times the pattern, and never backtracks.
//! Look-around and back-references cannot be matched that way, so the parser rejects them.
//!
//! JSONPath only asks whether a text matches, and uses the lazy DFA of `regex-automata`. This module must also find
//! groups, and it does not use that library's engines, for three reasons:
//!
//! - They cannot be stopped in the middle of a search, so their work cannot be charged in steps.
//! - They differ from Python in `$`, in the match that follows an empty one, and in repeated groups that can be empty.
//! - They compile `\w` to a large automaton over bytes, which is so slow that patterns would have to be cached. The
//!   instructions here test characters, so a pattern is cheap to compile at each use, and no step count depends on a
//!   cache.

mod class;
mod compile;
mod error;
mod matcher;
mod parse;

pub use self::error::PatternError;
pub(crate) use self::matcher::{Match, Matcher};
pub(crate) use self::parse::{Pattern, control_character};
use crate::error::{Fallible, fault};
use crate::limits::Meter;

/// The syntax in which a pattern is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// The syntax of Python's `re` module.
    Python,
    /// The syntax of JavaScript, which JSON Schema uses. It has no flags, its `\d`, `\w` and `\b` know only ASCII, and
    /// its `$` does not match before a final line break.
    JsonSchema,
}

/// A set of flags, with the bits that Python's `re` module gives them.
#[derive(Clone, Copy, Default)]
pub struct RegexFlags(u16);

impl RegexFlags {
    const IGNORE_CASE: u16 = 2;
    const MULTILINE: u16 = 8;
    const DOT_ALL: u16 = 16;
    const VERBOSE: u16 = 64;
    const ASCII: u16 = 256;

    /// Each flag's short name, long name and bit. A pattern writes the short name in lower case, as in `(?i)`.
    const ALL: [(&str, &str, u16); 6] = [
        ("I", "IGNORECASE", Self::IGNORE_CASE),
        ("M", "MULTILINE", Self::MULTILINE),
        ("S", "DOTALL", Self::DOT_ALL),
        ("U", "UNICODE", 32),
        ("X", "VERBOSE", Self::VERBOSE),
        ("A", "ASCII", Self::ASCII),
    ];

    /// Returns the bit of the flag that Python calls `re.NAME`.
    pub fn bit_named(name: &str) -> Option<u16> {
        Self::ALL.iter().find(|(short, long, _)| name == *short || name == *long).map(|(.., bit)| *bit)
    }

    /// Returns the flags that have these bits, or `None` if some bit is not a flag.
    pub(crate) fn from_bits(bits: i64) -> Option<RegexFlags> {
        let known = Self::ALL.iter().fold(0, |known, (.., bit)| known | bit);
        u16::try_from(bits).ok().filter(|bits| bits & !known == 0).map(RegexFlags)
    }

    fn has(self, bit: u16) -> bool {
        self.0 & bit != 0
    }
}

impl Pattern {
    /// Parses a pattern and charges for that. An invalid pattern raises `ValueError`.
    pub(crate) fn metered(text: &str, dialect: Dialect, flags: RegexFlags, meter: &mut Meter) -> Fallible<Pattern> {
        meter.charge(16 + 8 * text.len().min(parse::MAX_PATTERN_BYTES))?;
        Pattern::parse(text, dialect, flags).map_err(|error| fault!(Value, "the pattern is invalid: {error}"))
    }
}
