//! Mistakes of notation: forgotten braces, the syntax of other tools, and text that YAML reads differently.
//!
//! Every mutant is still valid YAML, because a syntax error would be found for the wrong reason. An unquoted value
//! therefore gets quotes if its new text needs them.

use super::Planter;
use crate::mutant::Kind;
use crate::snippet::{FieldKind, Form, Snippet, field_kind, pattern};
use crate::source::{Item, Style};

pub fn plant(planter: &mut Planter<'_>) {
    for snippet in planter.snippets {
        if matches!(snippet.field_kind, FieldKind::Template | FieldKind::Dynamic) {
            change_braces(planter, snippet);
        }
    }
    for item in planter.project.items().filter(|item| item.style().is_some()) {
        quote_numbers(planter, item);
        cut_with_comment(planter, item);
        match item.field_path()[..] {
            ["model" | "provider" | "flowName" | "to" | "name" | "maxTokens" | "timeoutMs"] => {
                planter.replace(Kind::TemplateInLiteral, item.value(), format!("\"${{dictionary.{}}}\"", item.key()));
            }
            ["prompts", "", "content"] => {
                if let Some(text) = quoted(item, item.text()) {
                    planter.replace(Kind::ContentParts, item.value(), format!("[{{type: text, text: {text}}}]"));
                }
            }
            _ => {}
        }
    }
}

/// Writes a new text for a scalar, in quotes and on one line. Returns `None` if that would need escapes.
fn quoted(item: Item<'_>, text: &str) -> Option<String> {
    match item.style()? {
        Style::SingleQuoted => Some(format!("'{text}'")),
        Style::DoubleQuoted => Some(format!("\"{text}\"")),
        Style::Plain if !text.contains(['"', '\\', '\n']) => Some(format!("\"{text}\"")),
        _ => None,
    }
}

fn change_braces<'a>(planter: &mut Planter<'a>, snippet: &Snippet<'a>) {
    let code = snippet.body.text();
    let is_path = pattern!(r"^[\w.]+$").is_match(code);
    let mut rewrite = |kind, text: String| match snippet.item {
        Some(item) if item.style() == Some(Style::Plain) => {
            let (file, field) = (&item.file.text, item.content());
            let text =
                format!("{}{text}{}", &file[field.start..snippet.whole.start], &file[snippet.whole.end..field.end]);
            if let Some(text) = quoted(item, &text) {
                planter.replace(kind, field, text);
            }
        }
        _ => planter.replace(kind, snippet.whole, text),
    };
    // No mistake: a bare word in a sentence is ordinary prose.
    if snippet.fills_its_field() || is_path && code.contains('.') {
        rewrite(Kind::DroppedBraces, code.to_owned());
    }
    // No mistake: single braces around the whole of a dynamic field are an expression.
    if !(snippet.field_kind == FieldKind::Dynamic && snippet.fills_its_field()) {
        rewrite(Kind::SingleBraces, format!("{{{code}}}"));
        if let Some(key) = code.strip_prefix("dictionary.").filter(|_| is_path) {
            rewrite(Kind::SingleBraces, format!("{{{key}}}"));
        }
    }
    if is_path {
        rewrite(Kind::BareDollar, format!("${code}"));
    }
    if is_path && snippet.form != Form::WholeField && !snippet.fills_its_field() {
        rewrite(Kind::Jinja, format!("{{% if {code} %}}{}{{% endif %}}", snippet.whole.text()));
        rewrite(Kind::Jinja, format!("{{{{ {code} | upper }}}}"));
    }
}

/// Turns `n == 1` into `n == '1'`.
fn quote_numbers<'a>(planter: &mut Planter<'a>, item: Item<'a>) {
    let Some(kind) = field_kind(item).filter(|&kind| kind != FieldKind::Script) else { return };
    let quote = if item.style() == Some(Style::SingleQuoted) { '"' } else { '\'' };
    for found in pattern!(r" ([=!]==?|[<>]=?) (\d+(?:\.\d+)?)\b").captures_iter(item.text()) {
        let Some(number) = found.get(2).map(|number| item.content().part(number.range())) else { continue };
        let is_python = planter.snippets.iter().any(|snippet| snippet.is_python() && snippet.body.contains(number));
        // No mistake: in a condition, every operator except `===` and `!==` converts the text back to a number.
        if is_python || kind == FieldKind::Condition && found[1].len() == 3 {
            planter.replace(Kind::QuotedNumber, number, format!("{quote}{}{quote}", number.text()));
        }
    }
}

/// Writes a number sign in unquoted prose, as in `Order #${…}` or `the #1 shop`. YAML drops the rest of the line.
fn cut_with_comment<'a>(planter: &mut Planter<'a>, item: Item<'a>) {
    let is_prose =
        matches!(item.field_path()[..], ["text" | "message" | "prompt"] | ["prompts", "", "content"] | [_, "subject"]);
    if !is_prose || item.style() != Some(Style::Plain) || item.is_inside_brackets() {
        return;
    }
    for found in pattern!(r" (\$[{<]|\{\{)|\b(the|a|our|your) ").captures_iter(item.text()) {
        let (at, text) = found.get(1).map_or((found.get_match().end(), "#1 "), |opener| (opener.start(), "#"));
        let place = item.content().part(at..at);
        if !planter.snippets.iter().any(|snippet| snippet.body.contains(place)) {
            planter.replace(Kind::Comment, place, text);
        }
    }
}
