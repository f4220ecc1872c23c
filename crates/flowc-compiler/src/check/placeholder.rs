//! Finds placeholders that can never have a value, such as `${name}` without `dictionary.`, or `${dictionary.a + 1}`.
//!
//! Such a placeholder is silently empty at run time, so it gets the finding `empty-placeholder`, with help that guesses
//! what the author meant. Unlike the other checks, this one runs while a field is being read, because its quick fix
//! depends on how the YAML scalar is quoted, and the IR does not keep that.

use crate::diagnostic::{Code, Finding, excerpt, suggest};
use crate::document::{Scalar, Style};
use crate::ir::Part;
use crate::span::Span;
use crate::syntax::{Condition, EmptyReason, Field, FieldKind, Placeholder, Slot};

pub(crate) fn check_field(field: &Field, scalar: &Scalar, findings: &mut Vec<Finding>) {
    let parts = if let FieldKind::Text(parts) = &field.kind { parts } else { std::slice::from_ref(field) };
    for part in parts {
        // Inside `${Array([…])}` there is no way to escape a placeholder.
        let in_text = !matches!(part.kind, FieldKind::Array(_));
        part.each_leaf(&mut |leaf| findings.extend(check_empty(leaf, scalar, in_text)));
    }
}

pub(crate) fn check_condition(condition: &Condition, scalar: &Scalar, findings: &mut Vec<Finding>) {
    condition.each_operand(&mut |operand| {
        if let Part::Field(field) = operand {
            field.each_leaf(&mut |leaf| findings.extend(check_empty(leaf, scalar, false)));
        }
    });
}

fn check_computed_key(span: Span, slot: &Slot) -> Option<Finding> {
    let key = slot.computed_key()?;
    let message =
        format!("a placeholder cannot compute a value, so this looks for a key named `{}`", excerpt(&key.text));
    let help = "end the placeholder after its path, or write an expression such as `{{ dictionary.get('n', 0) + 1 }}`";
    Some(Finding::new(Code::EmptyPlaceholder, span, message).help(help))
}

fn check_empty(field: &Field, scalar: &Scalar, in_text: bool) -> Option<Finding> {
    if let FieldKind::Placeholder(Placeholder::Slot(slot)) = &field.kind {
        return check_computed_key(field.span, slot);
    }
    let FieldKind::Placeholder(Placeholder::Empty { written, reason }) = &field.kind else { return None };
    let source = scalar.source(field.span);
    let (opener, closer) = if source.starts_with("$<") { ("$<", ">") } else { ("${", "}") };
    let path = excerpt(written.trim());
    let root = path.split(['.', '[']).next().unwrap_or("");
    let finding = |cause: &str| {
        Finding::new(Code::EmptyPlaceholder, field.span, format!("`{opener}{path}{closer}` is always empty: {cause}"))
    };
    match reason {
        EmptyReason::BareRoot => {
            let help = format!("write `{opener}{root}.key{closer}`, or `{{{{ {root} }}}}` for all of it");
            return Some(finding("it names no key").help(help));
        }
        EmptyReason::Indexing => {
            return Some(finding("placeholders cannot index").help(format!("an expression can: `{{{{ {path} }}}}`")));
        }
        EmptyReason::UnknownRoot => {}
    }
    let finding = finding("a placeholder starts with `dictionary.` or `session.`");
    if let Some(meant) = suggest(root, ["dictionary", "session"]) {
        let finding = finding.help(format!("did you mean `{opener}{meant}{}{closer}`?", &path[root.len()..]));
        let Some(at) = source.find(root).map(|at| field.span.start as usize + at) else { return Some(finding) };
        return Some(finding.fix(format!("change to `{meant}`"), Span::of(at..at + root.len()), meant));
    }
    if matches!(root, "agent" | "conv" | "const" | "sys" | "command" | "result" | "exc") {
        return Some(finding.help(format!("an expression can read it: `{{{{ {path} }}}}`")));
    }
    if let Some(name) = ["env.", "process.env.", "secret.", "secrets."].iter().find_map(|lead| path.strip_prefix(lead))
        && name.starts_with(|c: char| c.is_ascii_uppercase())
    {
        return Some(finding.help(format!(
            "a flow cannot read the environment; a header can be `{{secret: {name}}}`, with a `prefix` such as \"Bearer \", \
             and `--var` passes in a setting"
        )));
    }
    let mut suggestions = Vec::new();
    if !root.is_empty() && path.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.')) {
        suggestions
            .push(format!("write `{opener}dictionary.{path}{closer}` for a key, or `{{{{ {path} }}}}` for a variable"));
    }
    if !in_text {
        return Some(Finding { help: suggestions.pop(), ..finding });
    }
    suggestions.push(format!("to keep it as text, write `{{{{ '{opener}' }}}}{path}{closer}`"));
    let finding = finding.help(suggestions.join("; "));
    Some(match escape(opener, field.span, scalar).filter(|_| source.starts_with(opener)) {
        Some((span, replacement)) => finding.fix("keep it as text", span, replacement),
        None => finding,
    })
}

/// Returns the edit that escapes the opening `${` or `$<` of the placeholder at `span`.
fn escape(opener: &str, span: Span, scalar: &Scalar) -> Option<(Span, String)> {
    let escaped = format!("{{{{ '{opener}' }}}}");
    let at = (span.start - scalar.span().start) as usize;
    let opener_span = Span { start: span.start, end: span.start + 2 };
    match scalar.style() {
        Style::SingleQuoted => Some((opener_span, escaped.replace('\'', "\""))),
        // A plain YAML scalar cannot start with a brace. One that uses `$<` may be inside a flow collection, where it
        // cannot contain a brace at all.
        Style::Plain if at == 0 || opener == "$<" => {
            (scalar.locate(at..at + 2) == opener_span).then(|| scalar.edit(at..at + 2, &escaped))?
        }
        _ => Some((opener_span, escaped)),
    }
}
