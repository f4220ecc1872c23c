//! Mistakes with values that may be null or missing: the code that made their use safe is removed.
//!
//! No mistake: the value is only printed by a placeholder, stored, tested or compared for equality, all of which work
//! with null. Each mutator here therefore asks whether some read [needs a value](crate::names::Read::needs_value).

use super::Planter;
use super::structure::callers;
use crate::mutant::Kind;
use crate::names::{Scope, is_operand};
use crate::snippet::{FieldKind, Form, Snippet, pattern};
use crate::source::Item;

/// Replaces a condition that is a guard. Both edges stay possible, so that no node becomes unreachable.
const UNRELATED_TEST: &str = "\"{{ current_weekday != 'Sunday' }}\"";

pub fn plant(planter: &mut Planter<'_>) {
    for item in planter.project.items() {
        weaken_declaration(planter, item);
    }
    for snippet in planter.snippets {
        if snippet.field_kind == FieldKind::Condition {
            remove_guarding_condition(planter, snippet);
        }
        if snippet.is_python() {
            remove_guards_in_expression(planter, snippet);
            remove_get(planter, snippet);
        }
    }
}

fn weaken_declaration<'a>(planter: &mut Planter<'a>, item: Item<'a>) {
    let kind = match (item.key(), item.text()) {
        ("isRequired", "true") => Kind::RemovedRequired,
        ("defaultValue", _) => Kind::RemovedDefault,
        _ => return,
    };
    let Some(name) = item.parent().and_then(|declaration| declaration.get("name")) else { return };
    let scope = match item.path()[..] {
        [.., "input", "", _] => Scope::Key,
        [.., "properties", "", _] => Scope::Property,
        _ => Scope::Local,
    };
    // No mistake: the project itself supplies the value, in the `args` of every call or as a script's result.
    let is_supplied = match item.field_path()[..] {
        ["params", "", _] => {
            callers(planter, item).next().is_some() && callers(planter, item).all(|caller| caller.key() == "flowName")
        }
        ["extract", "", _] => item.node_type() == "script",
        _ => false,
    };
    if kind == Kind::RemovedRequired && is_supplied {
        return;
    }
    if planter.names.reads_of(scope, name.text()).any(|read| read.needs_value()) {
        planter.delete(kind, item.removal());
    }
}

/// Whether the project declares the name with neither `isRequired` nor a default.
fn is_optional(planter: &Planter<'_>, name: &str) -> bool {
    planter.project.items().any(|item| {
        matches!(item.path()[..], [.., "input" | "params" | "extract" | "properties", ""])
            && item.get("name").is_some_and(|declared| declared.text() == name)
            && item.get("isRequired").is_none()
            && item.get("defaultValue").is_none()
    })
}

/// If the code tests whether a value is present or absent, returns that value's name.
fn tested_name<'a>(planter: &Planter<'_>, code: &'a str) -> Option<&'a str> {
    let test = pattern!(concat!(
        r"^(?:not )?(?:sys\.exists\('\w+', '(\w+)'\)|'(\w+)' (?:not )?in [\w.]+|[\w.]+\.get\('(\w+)'\)",
        r"|(?:[\w.]+\.)?(\w+) is (?:not )?None)$"
    ));
    match test.captures(code) {
        Some(found) => Some(found.extract::<1>().1[0]),
        None if code.contains(' ') => None,
        None => code.rsplit('.').next().filter(|name| is_optional(planter, name)),
    }
}

fn remove_guarding_condition<'a>(planter: &mut Planter<'a>, snippet: &Snippet<'a>) {
    let Some(item) = snippet.item else { return };
    let is_needed = |name| planter.names.reads.iter().any(|read| read.name.text() == name && read.needs_value());
    if snippet.fills_its_field() && tested_name(planter, snippet.body.text()).is_some_and(is_needed) {
        planter.replace(Kind::RemovedGuard, item.value(), UNRELATED_TEST);
    }
    let rest = item.file.span(snippet.whole.end..item.content().end);
    if let (Form::Placeholder, Some(default)) = (snippet.form, pattern!(r"^ \?\? -?[\d.]+").find(rest.text())) {
        planter.replace(Kind::RemovedGuard, rest.part(default.range()), "");
    }
}

/// Turns `a if TEST else b`, `TEST and a` and `a or DEFAULT` into `a`.
fn remove_guards_in_expression<'a>(planter: &mut Planter<'a>, snippet: &Snippet<'a>) {
    let (body, masked) = (snippet.body, snippet.masked.as_str());
    for keyword in pattern!(r" (if|and|or) ").find_iter(masked) {
        let left = operand_start(masked, keyword.start())..keyword.start();
        let right = keyword.end()..operand_end(masked, keyword.end());
        let (test, guarded, removed) = match keyword.as_str().trim() {
            "if" if masked[right.end..].starts_with(" else ") => {
                let end = operand_end(masked, right.end + " else ".len());
                (right, Some(left), keyword.start()..end)
            }
            "and" => (left.clone(), Some(right.clone()), left.start..right.start),
            "or" => (left, None, keyword.start()..right.end),
            _ => continue,
        };
        let Some(name) = tested_name(planter, body.part(test.clone()).text()) else { continue };
        let is_needed = match guarded.map(|range| body.part(range)) {
            Some(guarded) => {
                let mut reads = planter.names.reads.iter();
                reads.any(|read| guarded.contains(read.name) && read.name.text() == name && read.needs_value())
            }
            None => snippet.form == Form::WholeField || test.start > 0,
        };
        if is_needed {
            planter.replace(Kind::RemovedGuard, body.part(removed), "");
        }
    }
}

const KEYWORDS: [&str; 5] = [" if ", " else ", " and ", " or ", " for "];

/// Where the operand that starts at `start` ends: at a keyword, a comma or a closing bracket of its own level.
fn operand_end(masked: &str, start: usize) -> usize {
    let mut depth = 0;
    for (at, byte) in masked.bytes().enumerate().skip(start) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' | b',' if depth == 0 => return at,
            b')' | b']' | b'}' => depth -= 1,
            _ if depth == 0 && KEYWORDS.iter().any(|keyword| masked[at..].starts_with(keyword)) => return at,
            _ => {}
        }
    }
    masked.len()
}

/// Where the operand that ends at `end` starts.
fn operand_start(masked: &str, end: usize) -> usize {
    let starts_operand = |&at: &usize| {
        let before = &masked[..at];
        at == 0 || ["(", "[", "{", ", "].iter().chain(&KEYWORDS).any(|opener| before.ends_with(opener))
    };
    (0..end).rev().filter(starts_operand).find(|&at| operand_end(masked, at) == end).unwrap_or(0)
}

/// Turns `x.get('a', b)` into `x.a`, or into `x.get('a')`.
fn remove_get<'a>(planter: &mut Planter<'a>, snippet: &Snippet<'a>) {
    let body = snippet.body;
    for found in pattern!(r"[\w.]+(\.get\('(\w+)'(, [^()]+)?\))").captures_iter(body.text()) {
        let (whole, Some(call)) = (body.part(found.get_match().range()), found.get(1)) else { continue };
        planter.replace(Kind::RemovedGet, body.part(call.range()), format!(".{}", &found[2]));
        if let Some(default) = found.get(3).filter(|_| is_operand(snippet, whole.start..whole.end)) {
            planter.replace(Kind::RemovedGet, body.part(default.range()), "");
        }
    }
}
