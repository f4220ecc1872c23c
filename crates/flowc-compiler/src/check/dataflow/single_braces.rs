//! Finds single braces that were probably meant to be evaluated, but are kept as text (`stored-as-text`).
//!
//! Single braces mark an expression only in a dynamic field, such as a value of a `var` node. Authors also write them
//! in two places where they mean nothing:
//!
//! - in the `pairs` of an `assignment` or `script` node, as in `total: "{ price * 2 }"`;
//! - in a template that is sent to a person, a model or a server, as in `Hello, {name}`.
//!
//! Braces are common in ordinary text, so both checks report only a name that the flow really has. That is why they
//! need the dataflow model.

use super::analysis::Analysis;
use super::analysis::Quantifier::EveryPath;
use super::builder::Model;
use super::project_graph::Point;
use super::usage::{Namespace, Site, VariableId};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::document::Scalar;
use crate::ir::{FileId, NodeId, NodeKind};
use crate::span::Name;
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind, Parser};

/// A `{path}` in a template, whose first name is one that the flow knows.
pub(super) struct BracedName<'a> {
    site: Site,
    point: Point,
    path: &'a Name,
    /// The local and the dictionary key that it may refer to. If both are `None`, the name always has a value.
    variables: [Option<VariableId>; 2],
}

impl<'a> BracedName<'a> {
    pub fn of(model: &mut Model<'a>, site: Site, point: Point, path: &'a Name) -> Option<BracedName<'a>> {
        use NodeKind::{Agent, Ask, Fail, Http, Say};
        // Text that is only stored may be a pattern for a later `.replace(…)`.
        let is_sent = matches!(model.node(site).kind, Say { .. } | Ask { .. } | Fail { .. } | Agent(_) | Http(_));
        if !is_sent || model.allows(site, Code::StoredAsText) {
            return None;
        }
        let (root, rest) = path.text.split_once('.').unwrap_or((&path.text, ""));
        let is_store =
            matches!(root, "dictionary" | "session" | "agent" | "conv" | "const" | "sys") && !rest.is_empty();
        if is_store || model.declared[site.file.0 as usize].has(root) {
            return Some(BracedName { site, point, path, variables: [None; 2] });
        }
        let variables = [Namespace::Local(site.file), Namespace::Dictionary].map(|home| model.usage.follow(home, root));
        variables.iter().any(Option::is_some).then_some(BracedName { site, point, path, variables })
    }
}

/// Reports each `{name}` in a template that stands where `{{ name }}` was meant.
pub(super) fn check_templates(model: &Model, report: &mut Report) {
    let mut analyses = [None, None];
    for &BracedName { site, point, path, variables } in &model.braced_names {
        // The variable must be set already, because a prompt may use the same names to show the format of the answer.
        let set = variables.into_iter().zip(&mut analyses).find_map(|(variable, analysis)| {
            let namespace = model.usage.variable(variable?).namespace;
            let analysis = analysis.get_or_insert_with(|| Analysis::of(model, namespace.store()));
            analysis.is_set(variable?, point, EveryPath).then_some(namespace)
        });
        let written = excerpt(&path.text);
        let meant = match set {
            Some(Namespace::Dictionary) => format!("${{dictionary.{written}}}"),
            None if variables != [None; 2] => continue,
            _ => format!("{{{{ {written} }}}}"),
        };
        let message = format!("`{{{written}}}` is sent as it is written: single braces in text are not evaluated");
        let finding =
            Finding::new(Code::StoredAsText, path.span, message).help(format!("for its value, write `{meant}`"));
        let is_whole = written == path.text.as_str();
        report.add_at(
            site.file,
            site.node,
            [if is_whole { finding.fix(format!("write `{meant}`"), path.span, meant) } else { finding }],
        );
    }
}

/// Reports the values in `pairs` that are written as `{ expression }`.
pub(super) fn check_pairs(model: &Model, report: &mut Report) {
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
                    each_value(value, &mut |value| report.add(file, check_pair_value(model, file, value, &parser)))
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

fn check_pair_value(model: &Model, file: FileId, field: &Field, parser: &Parser) -> Option<Finding> {
    let FieldKind::Constant(value) = &field.kind else { return None };
    let text = value.as_str()?.trim();
    let inner = text.strip_prefix('{')?.strip_suffix('}')?.trim();
    let mut errors = Vec::new();
    let FieldKind::Expression(expression) = parser.dynamic(&Scalar::plain(text), &mut errors).kind else {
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
    if !errors.is_empty() || !is_known && key.is_none() {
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
