//! Pairs whose values are written like the expression of a dynamic field, and are kept as text.

use super::gather::Model;
use super::usage::{Namespace, Site};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::document::Scalar;
use crate::ir::{FileId, NodeId, NodeKind};
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind, Parser};

pub(super) fn check(model: &Model, report: &mut Report) {
    let parser = Parser::new();
    for (file, nodes) in (0..).map(FileId).zip(model.project.files.iter().map(|file| &file.nodes)) {
        for (site, node) in (0..).map(|node| Site { file, node: NodeId(node) }).zip(nodes) {
            let pairs = match &node.kind {
                NodeKind::Assignment { pairs } => pairs,
                NodeKind::Script(script) => &script.pairs,
                _ => continue,
            };
            if !model.allows(site, Code::StoredAsText) {
                pairs.iter().for_each(|(_, value)| {
                    each_value(value, &mut |value| report.add(file, stored(model, file, value, &parser)))
                });
            }
        }
    }
}

fn each_value(field: &Field, visit: &mut impl FnMut(&Field)) {
    match &field.kind {
        FieldKind::Array(items) => items.iter().for_each(|item| each_value(item, visit)),
        FieldKind::Object(entries) => entries.iter().for_each(|(_, value)| each_value(value, visit)),
        _ => visit(field),
    }
}

fn stored(model: &Model, file: FileId, field: &Field, parser: &Parser) -> Option<Finding> {
    let FieldKind::Constant(value) = &field.kind else { return None };
    let text = value.as_str()?.trim();
    let inner = text.strip_prefix('{')?.strip_suffix('}')?.trim();
    let mut mistakes = Vec::new();
    let FieldKind::Expression(expression) = parser.dynamic(&Scalar::plain(text), &mut mistakes).kind else {
        return None;
    };

    let (mut is_known, mut key) = (names_a_store(&expression), None);
    expression.each_free_variable(&mut |name| {
        let (name, usage) = (name.text.as_str(), &model.usage);
        if model.declared[file.0 as usize].has(name) || usage.is_written(Namespace::Local(file), name) {
            is_known = true;
        } else if usage.is_written(Namespace::Dictionary, name) {
            key.get_or_insert(excerpt(name));
        }
    });
    if !mistakes.is_empty() || !is_known && key.is_none() {
        return None;
    }
    let help = match key {
        Some(key) => format!("to compute it, use double braces, and write `dictionary.{key}` for `{key}`"),
        None => format!("to compute it, use double braces: `\"{{{{ {} }}}}\"`", excerpt(inner)),
    };
    let message = format!("`{}` is stored as text: in `pairs`, single braces are not an expression", excerpt(text));
    Some(Finding::new(Code::StoredAsText, field.span, message).help(help))
}

fn names_a_store(expression: &Expression) -> bool {
    use ExpressionKind::*;
    let mut found = matches!(expression.kind, Agent(_) | Conversation(_) | Const(_) | Context(_) | Exists(..));
    expression.each_child(&mut |child| found |= matches!(child.kind, Dictionary | Session) || names_a_store(child));
    found
}
