//! Checks that a secret in a file's `defaults` goes to only one server.
//!
//! A node that inherits a secret does not mention it, so a new node for another server would send the secret there
//! unnoticed. Each node is compared with the first one that inherits the same secret. A secret that lists its `origins`
//! needs no such check.

use flowc_vm::Value;
use flowc_vm::protocol::{key, resolve_provider};
use foldhash::HashMap;

use super::Origin;
use super::values::Evaluator;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{File, Http, Node, NodeId, NodeKind, Secret};
use crate::syntax::{ArithmeticOperator, Expression, ExpressionKind, Field, FieldKind};

/// Checks the `http` nodes.
pub(super) fn check_requests<'a>(file: &'a File, evaluator: &mut Evaluator<'a>) -> Vec<(NodeId, Finding)> {
    let mut first_uses = HashMap::default();
    let mut findings = Vec::new();
    for (id, node) in (0..).map(NodeId).zip(&file.nodes).filter(|(_, node)| !node.has_invalid_fields) {
        let NodeKind::Http(http) = &node.kind else { continue };
        let mut secrets = Vec::from_iter(inherited_secrets(node, http));
        secrets.dedup_by_key(|(field, _)| *field);
        // An origin that data chooses is reported for that reason.
        if secrets.is_empty() || evaluator.url(&http.url).lets_data_choose_origin() {
            continue;
        }
        let origin = origin_pattern(evaluator, &http.url);
        for (field, secret) in secrets {
            let (first_origin, first_url) = first_uses.entry(field).or_insert_with(|| (origin.clone(), http.url.span));
            if is_same_origin(first_origin, &origin) {
                continue;
            }
            let name = excerpt(&secret.name.text);
            let message = format!("the default secret `{name}` would be sent to a second origin");
            let help = format!(
                "give this node its own `{field}` or `{field}: null`, or list where the secret may go, as in \
                 `{{secret: {name}, origins: [https://shop.example]}}`"
            );
            let finding = Finding::new(Code::SecretOrigin, http.url.span, message).help(help);
            findings.push((id, finding.label(secret.name.span, "the secret").label(*first_url, "the first origin")));
        }
    }
    findings
}

/// Checks the `agent` nodes.
pub(super) fn check_api_keys(file: &File) -> Vec<(NodeId, Finding)> {
    let nodes = (0..).map(NodeId).zip(&file.nodes).filter(|(_, node)| node.inherited.contains(&key::API_KEY));
    let mut uses = nodes.filter_map(|(id, node)| {
        let NodeKind::Agent(agent) = &node.kind else { return None };
        let text = |name| agent.settings.get(name).and_then(Value::as_str);
        let provider = || resolve_provider(text(key::PROVIDER), text(key::MODEL));
        Some((id, node.id.span, text(key::BASE_URL).map_or_else(provider, str::to_owned)))
    });
    let Some((_, first_span, first)) = uses.next() else { return Vec::new() };
    let report = |(id, span, server): (_, _, String)| {
        let (first, second) = (excerpt(&first), excerpt(&server));
        let message = format!("the default `apiKey` would be sent to both `{first}` and `{second}`");
        let finding = Finding::new(Code::SecretOrigin, span, message).label(first_span, "the first node that gets it");
        (id, finding.help("name the key's `provider` in the defaults"))
    };
    uses.filter(|(_, _, server)| *server != first).map(report).collect()
}

/// Returns the node's inherited secrets that have no `origins`, each with the name of the field that holds it.
fn inherited_secrets<'a>(node: &'a Node, http: &'a Http) -> impl Iterator<Item = (&'a str, &'a Secret)> {
    http.secrets_with_fields().filter(|(field, secret)| secret.origins.is_none() && node.inherited.contains(field))
}

fn is_same_origin(one: &str, other: &str) -> bool {
    one == other || Origin::parse(one).is_some_and(|one| Origin::parse(other) == Some(one))
}

/// Returns the origin of a URL as text, in which a part that only a run knows is named, as in `https://{tenant}.example`.
/// So two URLs that begin with the same custom variable have the same pattern.
fn origin_pattern<'a>(evaluator: &mut Evaluator<'a>, url: &'a Field) -> String {
    let mut pattern = String::new();
    url.each_leaf(&mut |part| match &part.kind {
        FieldKind::Constant(value) => pattern.push_str(value.as_str().unwrap_or_default()),
        FieldKind::Expression(expression) => push_pattern(evaluator, expression, &mut pattern),
        _ => pattern.push_str("{}"),
    });
    let scheme = pattern.split_once("://").map(|(scheme, _)| scheme).filter(|it| !it.contains(['/', '?', '#']));
    let host = scheme.map_or(0, |scheme| scheme.len() + "://".len());
    pattern.truncate(pattern[host..].find(['/', '?', '#']).map_or(pattern.len(), |length| host + length));
    pattern
}

fn push_pattern<'a>(evaluator: &mut Evaluator<'a>, expression: &'a Expression, pattern: &mut String) {
    use ExpressionKind::*;
    if let Arithmetic(ArithmeticOperator::Add, ..) | Joined(_) | Format { .. } = expression.kind {
        return expression.each_child(&mut |part| push_pattern(evaluator, part, pattern));
    }
    if let Some(text) = evaluator.expression(expression).only_constant().and_then(Value::as_str) {
        return pattern.push_str(text);
    }
    pattern.push('{');
    push_names(expression, pattern);
    pattern.push('}');
}

/// Appends the names and literals in an expression, without the characters that would end an origin.
fn push_names(expression: &Expression, pattern: &mut String) {
    use ExpressionKind::*;
    match &expression.kind {
        Variable(name) | Const(name) | Attribute(_, name) | Method(_, name, _) => pattern.push_str(&name.text),
        Constant(value) => pattern.push_str(&value.to_json().unwrap_or_default().replace(['/', '?', '#'], " ")),
        _ => {}
    }
    pattern.push(' ');
    expression.each_child(&mut |child| push_names(child, pattern));
}
