//! Finds text that was probably meant to be evaluated, but is kept as it is (`stored-as-text`, `foreign-notation`).
//!
//! The reader lists the candidates, such as `Hello {name}`, `$name` or `order.total`, in `File::lookalikes`. Such text is
//! common and usually harmless, so a candidate is reported only if the flow really has every name in it. That is why
//! this check needs the typed IR. [`lookalike`](crate::check::lookalike) has the rules and messages that do not.
//!
//! A value in `pairs` that is written like a dynamic field, as in `total: "{ price * 2 }"`, has a check of its own.

use std::cell::LazyCell;

use crate::analysis::TypedIr;
use crate::analysis::assignment::Quantifier::EveryPath;
use crate::cfg::{Cfg, Namespace, VariableId};
use crate::check::lookalike::{self, NodeFacts, Patterns};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::document::Scalar;
use crate::ir::{FileId, NodeId, NodeKind, Site};
use crate::syntax::lookalike::{Lookalike, Notation};
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind, Parser, Scope, context_names};

/// A name, with the local and the dictionary key that it may refer to.
type Candidate<'a> = (&'a str, [Option<VariableId>; 2]);

/// Returns each name in a lookalike that may lack a value, or `None` if the flow does not know all the names.
fn variables_of<'a>(cfg: &Cfg<'_>, file: FileId, lookalike: &'a Lookalike) -> Option<Vec<Candidate<'a>>> {
    let mut variables = Vec::new();
    for read in &lookalike.reads {
        if let Some((store, key)) = read.split_once('.') {
            // Marks around the path of a store are evidence enough, even if its key is misspelled.
            if lookalike.notation == Notation::Bare && !has_key(cfg, file, store, key) {
                return None;
            }
        } else if !cfg.declared[file.0 as usize].has(read) {
            let written = |home| cfg.usage.find(home, read).filter(|&id| cfg.usage.first_write(id).is_some());
            let found = [Namespace::Local(file), Namespace::Dictionary].map(written);
            found.iter().find(|variable| variable.is_some())?;
            variables.push((read.as_str(), found));
        }
    }
    Some(variables)
}

/// Whether the project declares, writes or reads this key of a store.
fn has_key(cfg: &Cfg<'_>, file: FileId, store: &str, key: &str) -> bool {
    let namespace = match store {
        "dictionary" => Namespace::Dictionary,
        "session" => Namespace::Session,
        "conv" => Namespace::Conversation,
        "agent" => Namespace::Agent(cfg.controllers[file.0 as usize]),
        "const" => return cfg.declared[file.0 as usize].constants.contains(key),
        _ => return context_names().any(|(name, _)| name.split_once('.') == Some((store, key))),
    };
    // The keys of a clone's element are not declared, but no word or file extension contains `_`.
    cfg.usage.find(namespace, key).is_some() || namespace == Namespace::Dictionary && key.contains('_')
}

/// Reports each lookalike whose names have a value at its node.
pub(super) fn check_templates(ir: &TypedIr<'_>, report: &mut Report) {
    let (cfg, mut patterns) = (&ir.cfg, None);
    for (file, read) in (0..).map(FileId).zip(&cfg.project.files) {
        for lookalikes in read.lookalikes.chunk_by(|a, b| a.0 == b.0) {
            let site = Site { file, node: lookalikes[0].0 };
            let facts = LazyCell::new(|| NodeFacts::of(cfg.node(site)));
            for (_, lookalike) in lookalikes.iter().filter(|(_, it)| !cfg.project.allows(site, lookalike::code(it))) {
                let Some(variables) = variables_of(cfg, file, lookalike) else { continue };
                // A variable must be set already, because a prompt may use the same name to show the format of the
                // answer.
                let scope_of = |&(name, variables): &Candidate<'_>| {
                    [Scope::Local, Scope::Dictionary].into_iter().zip(variables).find_map(|(scope, variable)| {
                        let is_set = ir.assigned().is_set(variable?, cfg.node_point(site), EveryPath);
                        (is_set || facts.sets_before(scope, name, lookalike)).then_some(scope)
                    })
                };
                let Some(scopes) = variables.iter().map(scope_of).collect::<Option<Vec<_>>>() else { continue };
                let key = variables.iter().zip(scopes).find(|(_, scope)| *scope == Scope::Dictionary);
                if !facts.explains(lookalike, patterns.get_or_insert_with(|| Patterns::of(cfg.project))) {
                    report.add_at(file, site.node, [lookalike::finding(lookalike, key.map(|((name, _), _)| *name))]);
                }
            }
        }
    }
}

/// Reports the values in `pairs` that are written as `{ expression }`.
pub(super) fn check_pairs(cfg: &Cfg<'_>, report: &mut Report) {
    let parser = Parser::new();
    for (file, nodes) in (0..).map(FileId).zip(cfg.project.files.iter().map(|file| &file.nodes)) {
        for (site, node) in (0..).map(|node| Site { file, node: NodeId(node) }).zip(nodes) {
            let pairs = match &node.kind {
                NodeKind::Assignment { pairs } => pairs,
                NodeKind::Script(script) => &script.pairs,
                _ => continue,
            };
            if !cfg.project.allows(site, Code::StoredAsText) {
                pairs.iter().for_each(|(_, value)| {
                    each_value(value, &mut |value| report.add(file, check_pair_value(cfg, file, value, &parser)))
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

fn check_pair_value(cfg: &Cfg<'_>, file: FileId, field: &Field, parser: &Parser) -> Option<Finding> {
    let FieldKind::Constant(value) = &field.kind else { return None };
    let text = value.as_str()?.trim();
    let inner = text.strip_prefix('{')?.strip_suffix('}')?.trim();
    let mut errors = Vec::new();
    let FieldKind::Expression(expression) = parser.dynamic(&Scalar::plain(text), &mut errors).kind else {
        return None;
    };

    let (mut is_known, mut key) = (names_a_store(&expression), None);
    expression.each_free_variable(&mut |name| {
        let (name, usage) = (name.text.as_str(), &cfg.usage);
        if cfg.declared[file.0 as usize].has(name) || usage.is_written(Namespace::Local(file), name) {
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
