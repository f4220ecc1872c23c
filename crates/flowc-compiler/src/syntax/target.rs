//! Parses the target of an assignment in a `var` node, such as `total`, `agent.x`, `session.a.b` or
//! `conv.rows[i].done`.
//!
//! A target is a scope, a variable's name and a path to an element. A target with only dots is split directly. One with
//! brackets is parsed as an expression and then taken apart, so that a subscript can be any expression. The session is
//! flat, so dots after `session.` are part of the key.

use std::ops::Range;

use super::expression_tree::{Expression, ExpressionKind};
use super::names::{is_identifier, is_reserved};
use super::source::{Parsed, Source, too_deep};
use super::tree::{Scope, Target};
use super::{NESTING_LIMIT, python};
use crate::diagnostic::{Code, Finding};
use crate::span::{Name, Span};

pub(super) fn parse(source: Source) -> Parsed<Target> {
    let range = source.trim(0..source.text.len());
    let written = &source.text[range.clone()];
    let span = if written.is_empty() { source.whole() } else { source.span(range.clone()) };
    let (root, rest) = written.split_at(written.find(['.', '[']).unwrap_or(written.len()));
    let scope = match root {
        "const" | "sys" | "command" if !rest.is_empty() => {
            let finding = Finding::new(Code::ReadOnly, span, format!("`{written}` is read-only"));
            return Err(finding.help("set a local, or a name under `agent.`, `conv.` or `dictionary.`").into());
        }
        "agent" if !rest.is_empty() => Scope::Agent,
        "conv" if !rest.is_empty() => Scope::Conversation,
        "dictionary" if !rest.is_empty() => Scope::Dictionary,
        "session" if !rest.is_empty() => Scope::Session,
        _ if is_reserved(root) => {
            let span = source.span(range.start..range.start + root.len());
            let finding = Finding::new(Code::ReservedName, span, format!("`{root}` is reserved and cannot be set"));
            return Err(Box::new(match root {
                "agent" | "conv" | "dictionary" | "session" => {
                    finding.help(format!("name a key, as in `{root}.total`"))
                }
                _ => finding.help("choose another name"),
            }));
        }
        _ if is_identifier(root) => Scope::Local,
        _ => return Err(invalid(source, range, span).into()),
    };
    let first = if scope == Scope::Local { range.start } else { range.start + root.len() + 1 };
    let (name, path) = if rest.contains('[') {
        steps(python::parse(source, range.clone(), span)?.expression)
    } else if scope == Scope::Session {
        let key = source.name(first..range.end);
        (!key.text.is_empty() && !key.text.contains(['{', '}', '<', '>'])).then_some((key, Vec::new()))
    } else {
        dotted(source, first..range.end)
    }
    .ok_or_else(|| invalid(source, range, span))?;
    if scope == Scope::Session && !path.is_empty() {
        let finding = Finding::new(Code::InvalidName, span, "a session value has no elements to set");
        return Err(finding.help("the session holds only text, numbers, booleans and null").into());
    }
    if path.len() > NESTING_LIMIT {
        return Err(too_deep(span).into());
    }
    Ok(Target { span, scope, name, path })
}

/// Parses `a.b.c`, which is the usual case, without the expression parser.
fn dotted(source: Source, range: Range<usize>) -> Option<(Name, Vec<Expression>)> {
    let mut start = range.start;
    let mut names = source.text[range].split('.').map(|word| {
        let name = is_identifier(word).then(|| source.name(start..start + word.len()));
        start += word.len() + 1;
        name
    });
    Some((names.next()??, names.map(|name| name.map(key)).collect::<Option<_>>()?))
}

/// Splits an expression into the variable at its root and the path below that variable.
fn steps(mut expression: Expression) -> Option<(Name, Vec<Expression>)> {
    let mut path = Vec::new();
    let name = loop {
        let (subject, step) = match expression.kind {
            ExpressionKind::Variable(name) | ExpressionKind::Agent(name) | ExpressionKind::Conversation(name) => {
                break name;
            }
            ExpressionKind::Dictionary | ExpressionKind::Session => match path.pop()? {
                Expression { span, kind: ExpressionKind::Constant(key) } => {
                    break Name { text: key.as_str()?.into(), span };
                }
                _ => return None,
            },
            ExpressionKind::Attribute(subject, name) => (subject, key(name)),
            ExpressionKind::Index(subject, index) => (subject, *index),
            _ => return None,
        };
        path.push(step);
        expression = *subject;
    };
    path.reverse();
    Some((name, path))
}

fn key(name: Name) -> Expression {
    Expression { span: name.span, kind: ExpressionKind::Constant(name.text.as_str().into()) }
}

fn invalid(source: Source, range: Range<usize>, span: Span) -> Finding {
    let written = &source.text[range.clone()];
    let finding = Finding::new(Code::InvalidName, span, format!("`{written}` is not a name that can be set"));
    match written.as_bytes() {
        [b'$', b'{', .., b'}'] | [b'$', b'<', .., b'>'] => {
            source.offer(finding, range, written[2..written.len() - 1].trim())
        }
        _ if written.starts_with("dictionary") || written.starts_with("session") => finding.help(
            "the first key is fixed, as in `dictionary.totals[name]`; quote one that is not an identifier: `dictionary['a-b']`",
        ),
        _ => finding.help(
            "a name consists of letters, digits and `_`, and does not start with a digit; an element is written `totals['q3']`",
        ),
    }
}
