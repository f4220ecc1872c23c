//! Finds a script's imports and its uses of the dictionary, with regular expressions instead of a parser.
//!
//! The results are approximate, which is acceptable because they only decide which remarks and stubs are added. The
//! compiler parses the copied script later, and reports any unsupported import that was missed here.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::pattern;

/// Matches a comment. It also matches strings and escapes, so that a `//` inside one is not taken as a comment.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(//[^\n]*|/\*(?s:.*?)\*/)|\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?s:\\.|[^`\\])*`"#)
});
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\b(?:import|export)\b(?:[\w$\s,*]*?(?:\{([\w$\s,]*)\}\s*)?from)?\s*["']([^"'\n]+)["']"#)
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w$]+"));
static KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bdictionary\b(?:\??\.([\w$]+)(\s*(?:\|\||&&|\?\?)?=[^=])?)?"));
static COMPUTED_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bdictionary\[[^"'].*\]\s*=[^=]"#));

pub(super) struct Script {
    pub text: String,
    /// The text with its comments replaced by spaces, so that offsets are the same in both.
    pub code: String,
    pub imports: Vec<Import>,
    pub words: BTreeSet<String>,
    /// The dictionary keys that the script assigns by name.
    assigned: BTreeSet<String>,
    /// Whether the script uses the dictionary in any way other than `dictionary.key`.
    is_indirect: bool,
    computes_keys: bool,
}

pub(super) struct Import {
    pub module: String,
    /// The range of `module` in the script's text.
    pub span: Range<usize>,
    /// The names that are imported in braces.
    pub names: Vec<String>,
}

impl Script {
    pub fn new(text: &str) -> Script {
        let blank = |found: &Captures<'_>| found.get(1).map_or(found[0].to_owned(), |found| " ".repeat(found.len()));
        let code = COMMENT.replace_all(text, blank).into_owned();
        let imports = IMPORT.captures_iter(&code).filter_map(|found| {
            let names = found.get(1).map_or("", |names| names.as_str()).split(',');
            let names = names.filter_map(|name| name.split_whitespace().next()).filter(|&name| name != "default");
            let span = found.get(2)?.range();
            Some(Import { module: found[2].to_owned(), span, names: names.map(str::to_owned).collect() })
        });
        let uses: Vec<_> = KEY.captures_iter(&code).collect();
        Script {
            text: text.to_owned(),
            imports: imports.collect(),
            words: WORD.find_iter(&code).map(|word| word.as_str().to_owned()).collect(),
            assigned: uses.iter().filter(|found| found.get(2).is_some()).map(|found| found[1].to_owned()).collect(),
            is_indirect: uses.iter().any(|found| found.get(1).is_none()),
            computes_keys: COMPUTED_KEY.is_match(&code),
            code,
        }
    }

    pub fn may_write(&self, key: &str) -> bool {
        self.computes_keys || self.assigned.contains(key) || (self.is_indirect && self.code.contains(key))
    }
}
