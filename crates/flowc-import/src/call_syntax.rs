//! Rewrites the parts of a prompt that teach the builder's tool calls in text.
//!
//! In the builder, a model calls a tool by writing a block like this one, which the author shows in the prompt:
//!
//! ```text
//! <SYSTEM CALL>
//! !*tool
//! Tide Table
//! !*context
//! Whitby
//! </SYSTEM CALL>
//! ```
//!
//! An imported agent has native tools, and a block in its answer would reach the user as text. So no block or marker
//! stays in its prompts. The author's sentences around the blocks do stay, since they also say what the tools are for,
//! and [`NOTICE`] overrides what they say about the form of a call.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::pattern;

/// The field that holds a tool's input.
pub(crate) const INPUT_FIELD: &str = "context";

pub(crate) const NOTICE: &str = "(Your tools are now functions. To use one, call its function with the input as \
    `context`. Ignore any instruction to write a call as a block of text.)";

/// Matches a block, with the Markdown code fence around it if there is one. A block contains no second opening tag, so
/// a sentence that only mentions the tag does not begin one.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let block = r"<SYSTEM CALL>\s*(!\*(?s:.*?))</SYSTEM CALL>";
    pattern(&format!(r"```\w*\s*{block}\s*```|{block}"))
});
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"</?SYSTEM CALL>"));
static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"`!\*([A-Za-z]\w*)`|!\*([A-Za-z]\w*)"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[\s`>])!\*([A-Za-z][A-Za-z0-9_]*)[\s`]"));

/// Whether `text` shows the form of a call.
pub(crate) fn is_shown(text: &str) -> bool {
    TAG.is_match(text)
}

/// Returns the fields that `text` mentions, apart from those that every call has.
pub(crate) fn extra_fields(text: &str) -> impl Iterator<Item = &str> {
    let names = FIELD.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()));
    names.filter(|name| !matches!(*name, "action" | "tool" | INPUT_FIELD))
}

/// Returns a prompt without blocks and markers.
///
/// A block that calls a real tool is an example of that tool's input, so it is put into words. Any other block only
/// shows the form, and becomes the notice.
pub(crate) fn rewrite(prompt: &str, is_tool: impl Fn(&str) -> bool) -> String {
    let prompt = BLOCK.replace_all(prompt, |found: &Captures<'_>| {
        let (_, [body]) = found.extract();
        let fields = body.split("!*").filter_map(|field| field.split_once(char::is_whitespace));
        let fields: Vec<_> = fields.map(|(name, value)| (name, value.trim())).collect();
        let Some((_, tool)) = fields.iter().find(|(name, value)| *name == "tool" && is_tool(value)) else {
            return NOTICE.to_owned();
        };
        let arguments = fields.iter().filter(|(name, _)| !matches!(*name, "action" | "tool"));
        let arguments: String = arguments.map(|(name, value)| format!(", with `{name}` set to: {value}")).collect();
        format!("(Call the function of the tool \"{tool}\"{arguments})")
    });
    let prompt = MARKER.replace_all(&prompt, "`$1$2`");
    TAG.replace_all(&prompt, "function call").into_owned()
}
