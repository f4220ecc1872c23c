//! What a script's text shows without parsing it. The compiler parses the copy, and reports an import that is missed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::pattern;

/// Strings and escapes are matched too, so that a `//` within one opens no comment.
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
    /// The text with its comments blanked, so that places are the same in both.
    pub code: String,
    pub imports: Vec<Import>,
    pub words: BTreeSet<String>,
    /// The dictionary keys that it assigns to by name.
    assigned: BTreeSet<String>,
    /// Whether it uses the dictionary other than by `dictionary.key`.
    is_indirect: bool,
    computes_keys: bool,
}

pub(super) struct Import {
    pub module: String,
    /// Where `module` stands.
    pub place: Range<usize>,
    /// The exports that it asks for within braces.
    pub names: Vec<String>,
}

impl Script {
    pub fn new(text: &str) -> Script {
        let blank = |found: &Captures<'_>| found.get(1).map_or(found[0].to_owned(), |found| " ".repeat(found.len()));
        let code = COMMENT.replace_all(text, blank).into_owned();
        let imports = IMPORT.captures_iter(&code).filter_map(|found| {
            let names = found.get(1).map_or("", |names| names.as_str()).split(',');
            let names = names.filter_map(|name| name.split_whitespace().next()).filter(|&name| name != "default");
            let place = found.get(2)?.range();
            Some(Import { module: found[2].to_owned(), place, names: names.map(str::to_owned).collect() })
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
