//! Finds a script's imports, calls and dictionary writes, with regular expressions instead of a parser.
//!
//! The results are approximate, which is acceptable because they only decide which remarks, stubs and helper nodes
//! are added. The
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
    pattern(
        r#"\b(?:import|export)\b(?:(?<bindings>[\w$\s,*]*?)(?:\{(?<names>[\w$\s,]*)\}\s*)?from)?\s*["'](?<module>[^"'\n]+)["']"#,
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w$]+"));
static ASSIGNED_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bdictionary(?:\.|\[["'])([\w$]+)[\w$."'\]]*\s*(?:\|\||&&|\?\?|\+)?=[^=]"#));
/// Matches the start of a call's arguments, if the first is a string or a path. `String(…)` around it is ignored.
static FIRST_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*\(\s*(?:String\(\s*)?(?:["'](?<text>[\w -]*)["']|(?<path>[\w$.]+))\s*[,)]"#));
/// Matches a constant that stands for the context of the current tool call.
static TOOL_CONTEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bconst\s+([\w$]+)\s*=\s*toolOptions\.toolContext\s*[;\n]"));

/// What is known about an argument of a call.
pub(crate) enum Argument<'a> {
    Literal(&'a str),
    /// A key of the node's `props`.
    Prop(&'a str),
    /// The id of the agent that called the current tool.
    ToolCaller,
    Unknown,
}

pub(super) struct Script {
    pub text: String,
    /// The text with its comments replaced by spaces, so that offsets are the same in both.
    pub code: String,
    pub imports: Vec<Import>,
    pub words: BTreeSet<String>,
    /// The dictionary keys that the script assigns by name.
    pub assigned: BTreeSet<String>,
}

pub(super) struct Import {
    pub module: String,
    /// The range of `module` in the script's text.
    pub span: Range<usize>,
    /// The names that are imported in braces.
    pub names: Vec<String>,
    /// The names that the module's default export or namespace gets.
    bindings: Vec<String>,
    statement: Range<usize>,
}

impl Script {
    pub fn new(text: &str) -> Script {
        let blank = |found: &Captures<'_>| found.get(1).map_or(found[0].to_owned(), |found| " ".repeat(found.len()));
        let code = COMMENT.replace_all(text, blank).into_owned();
        let imports = IMPORT.captures_iter(&code).filter_map(|found| {
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            let names = part("names").split(',').filter_map(|name| name.split_whitespace().next());
            Some(Import {
                module: part("module").to_owned(),
                span: found.name("module")?.range(),
                names: names.filter(|&name| name != "default").map(str::to_owned).collect(),
                bindings: WORD.find_iter(part("bindings")).map(|word| word.as_str().to_owned()).collect(),
                statement: found.get_match().range(),
            })
        });
        Script {
            text: text.to_owned(),
            imports: imports.collect(),
            words: WORD.find_iter(&code).map(|word| word.as_str().to_owned()).collect(),
            assigned: ASSIGNED_KEY.captures_iter(&code).map(|found| found[1].to_owned()).collect(),
            code,
        }
    }

    /// Whether the script reads `member` from the object that `import` binds.
    pub fn reads_member(&self, import: &Import, member: &str) -> bool {
        let is_object = |before: &str| import.bindings.iter().any(|name| before.ends_with(name.as_str()));
        let mut uses = self.occurrences(member);
        uses.any(|word| self.code[..word.start].strip_suffix('.').is_some_and(|before| is_object(before.trim_end())))
    }

    fn occurrences(&self, word: &str) -> impl Iterator<Item = Range<usize>> {
        let code = if self.words.contains(word) { self.code.as_str() } else { "" };
        WORD.find_iter(code).filter(move |found| found.as_str() == word).map(|found| found.range())
    }

    /// Returns the first argument of each call of `function`. If the function is renamed or passed on, its calls cannot
    /// be found, which counts as one call with an unknown argument.
    pub fn first_arguments(&self, function: &str) -> impl Iterator<Item = Argument<'_>> {
        self.occurrences(function).filter_map(|word| {
            let after = &self.code[word.end..];
            let is_import = self.imports.iter().any(|import| import.statement.contains(&word.start));
            if is_import && !after.trim_start().starts_with("as") {
                return None;
            }
            Some(FIRST_ARGUMENT.captures(after).map_or(Argument::Unknown, |found| self.argument(&found)))
        })
    }

    fn argument<'a>(&self, found: &Captures<'a>) -> Argument<'a> {
        let is_tool_context = |name| {
            name == "toolOptions.toolContext" || TOOL_CONTEXT.captures_iter(&self.code).any(|found| &found[1] == name)
        };
        match found.name("path").map(|path| path.as_str().rsplit_once('.')) {
            None => found.name("text").map_or(Argument::Unknown, |text| Argument::Literal(text.as_str())),
            Some(Some(("props", key))) => Argument::Prop(key),
            Some(Some((object, "agentId"))) if is_tool_context(object) => Argument::ToolCaller,
            Some(_) => Argument::Unknown,
        }
    }
}
