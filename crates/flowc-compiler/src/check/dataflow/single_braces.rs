//! Finds text that was probably meant to be evaluated, but is kept as it is (`stored-as-text`, `foreign-notation`).
//!
//! The reader lists the candidates, such as `Hello {name}`, `$name` or `order.total`, in `File::lookalikes`. Such text is
//! common and usually harmless, so a candidate is reported only if the flow really has every name in it. That is why
//! this check needs the dataflow model. [`lookalike`](crate::check::lookalike) has the rules and messages that do not.
//!
//! A value in `pairs` that is written like a dynamic field, as in `total: "{ price * 2 }"`, has a check of its own.

use super::analysis::Analysis;
use super::analysis::Quantifier::EveryPath;
use super::builder::Model;
use super::project_graph::Point;
use super::usage::{Namespace, Site, VariableId};
use crate::check::lookalike::{self, NodeFacts, Patterns};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::document::Scalar;
use crate::ir::{FileId, NodeId, NodeKind};
use crate::syntax::lookalike::{Lookalike, Notation};
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind, Parser, Scope, context_names};

/// A lookalike, all of whose names the flow knows.
pub(super) struct BracedName<'a> {
    site: Site,
    point: Point,
    lookalike: &'a Lookalike,
    /// Each name that may lack a value, with the local and the dictionary key that it may refer to.
    variables: Vec<(&'a str, [Option<VariableId>; 2])>,
}

impl<'a> BracedName<'a> {
    pub fn of(model: &mut Model<'a>, site: Site, point: Point, lookalike: &'a Lookalike) -> Option<BracedName<'a>> {
        if model.allows(site, lookalike::code(lookalike)) {
            return None;
        }
        let mut variables = Vec::new();
        for read in &lookalike.reads {
            if let Some((store, key)) = read.split_once('.') {
                // Marks around the path of a store are evidence enough, even if its key is misspelled.
                if lookalike.notation == Notation::Bare && !has_key(model, site.file, store, key) {
                    return None;
                }
            } else if !model.declared[site.file.0 as usize].has(read) {
                let homes = [Namespace::Local(site.file), Namespace::Dictionary];
                let found = homes.map(|home| model.usage.follow(home, read));
                found.iter().find(|variable| variable.is_some())?;
                variables.push((read.as_str(), found));
            }
        }
        Some(BracedName { site, point, lookalike, variables })
    }
}

/// Whether the project declares, writes or reads this key of a store.
fn has_key<'a>(model: &Model<'a>, file: FileId, store: &str, key: &'a str) -> bool {
    let namespace = match store {
        "dictionary" => Namespace::Dictionary,
        "session" => Namespace::Session,
        "conv" => Namespace::Conversation,
        "agent" => Namespace::Agent(model.controllers[file.0 as usize]),
        "const" => return model.declared[file.0 as usize].constants.contains(key),
        _ => return context_names().any(|(name, _)| name.split_once('.') == Some((store, key))),
    };
    // The keys of a clone's element are not declared, but no word or file extension contains `_`.
    model.usage.find(namespace, key).is_some() || namespace == Namespace::Dictionary && key.contains('_')
}

/// Reports each lookalike whose names have a value at its node.
pub(super) fn check_templates(model: &Model, report: &mut Report) {
    let (mut analyses, mut patterns) = ([None, None], None);
    for names in model.braced_names.chunk_by(|a, b| a.site == b.site) {
        let facts = NodeFacts::of(model.node(names[0].site));
        for &BracedName { site, point, lookalike, ref variables } in names {
            // A variable must be set already, because a prompt may use the same name to show the format of the answer.
            let mut scope_of = |&(name, variables): &(&str, [Option<VariableId>; 2])| {
                let mut homes = [Scope::Local, Scope::Dictionary].into_iter().zip(variables).zip(&mut analyses);
                homes.find_map(|((scope, variable), analysis)| {
                    let store = model.usage.variable(variable?).namespace.store();
                    let analysis = analysis.get_or_insert_with(|| Analysis::of(model, store));
                    let is_set =
                        facts.sets_before(scope, name, lookalike) || analysis.is_set(variable?, point, EveryPath);
                    is_set.then_some(scope)
                })
            };
            let Some(scopes) = variables.iter().map(&mut scope_of).collect::<Option<Vec<_>>>() else { continue };
            let key = variables.iter().zip(scopes).find(|(_, scope)| *scope == Scope::Dictionary);
            if !facts.explains(lookalike, patterns.get_or_insert_with(|| Patterns::of(model.project))) {
                report.add_at(site.file, site.node, [lookalike::finding(lookalike, key.map(|((name, _), _)| *name))]);
            }
        }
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
