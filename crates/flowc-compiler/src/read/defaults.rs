//! Reads a file's `defaults`, and gives each node the fields that it inherits from them.
//!
//! The defaults of a node type are first read on their own, as a node that may lack its required fields. That reports
//! each mistake in them, even if no node uses it. A node then gets each default as if it had written the field itself,
//! so the rest of the compiler needs to know nothing about defaults. An inherited field keeps its span, which lets the
//! report merge the findings that several nodes have there.
//!
//! A node's own field replaces the default whole, and null removes it. [`Inheritance`] has the rules for the defaults
//! that a node does not get because of *another* field that it sets.

use flowc_vm::protocol::key::HTTP_BODIES;
use flowc_vm::protocol::resolve_provider;

use super::Reader;
use super::model_settings::is_at_same_server;
use super::record::{FieldValue, Record, synonym};
use super::size::parts;
use crate::diagnostic::{Code, Finding, excerpt, listing, suggest};
use crate::document::{Item, Key};
use crate::ir::{Node, NodeId, NodeKind};
use crate::schema::{NODES, RecordSchema};
use crate::span::Name;

/// The defaults of one node type.
pub(super) struct TypeDefaults<'d> {
    node_type: &'static str,
    record: Record<'d>,
    /// Whether a field is unknown. It may have been meant as one that a node now seems to lack.
    has_invalid_fields: bool,
}

impl<'d> Reader<'_, 'd> {
    /// Reads the defaults of one node type, and returns them as a node for the checks that need no graph.
    pub(super) fn type_defaults(&mut self, key: Key<'d>, item: Item<'d>) -> Option<Node> {
        let schema = self.default_type(key).filter(|_| !item.is_null())?;
        let first_finding = self.findings.len();
        (self.has_invalid_edges, self.has_invalid_fields) = (false, false);
        let mut record = self.record(FieldValue { field: "defaults", item }, schema)?;
        (record.owner, record.is_defaults) = (key.span(), true);
        for field in schema.fields().filter(|field| !field.can_have_default()) {
            if record.get_nullable(field.name).is_some() {
                let message = format!("`{}` cannot have a default", field.name);
                let finding = Finding::new(Code::UnknownField, record.key_span(field.name), message);
                self.report(finding.help("it belongs to one node, so write it there"));
                record.fields.retain(|(_, field_value)| field_value.field != field.name);
            }
        }
        let has_invalid_fields = self.has_invalid_fields;
        // A node's id has no dot, so this one is unique.
        let mut node = Node::unread(Name { text: format!("defaults.{}", schema.name).into(), span: record.owner });
        self.node_fields(&mut node, schema, &record);
        // A finding at the owner is about a missing field, which each node may still give.
        let is_dropped = |finding: &mut Finding| finding.span == record.owner || node.allow.contains(&finding.code);
        self.findings.extract_if(first_finding.., is_dropped).for_each(drop);
        self.lookalikes.clear();
        self.defaults.push(TypeDefaults { node_type: schema.name, record, has_invalid_fields });
        Some(node)
    }

    fn default_type(&mut self, key: Key<'d>) -> Option<&'static RecordSchema> {
        let schema_of = |name: &str| NODES.iter().find(|schema| schema.name == name);
        schema_of(key.text()).or_else(|| {
            let types = || NODES.iter().map(|schema| schema.name);
            let message = format!("there is no node type `{}`", excerpt(key.text()));
            let finding = Finding::new(Code::UnknownField, key.span(), message);
            let owner = NODES.iter().find(|schema| schema.field(key.text()).is_some());
            let meant = synonym(key.text(), types()).or_else(|| suggest(key.text(), types()));
            let meant = meant.filter(|_| owner.is_none());
            self.report(match (meant, owner) {
                (Some(word), _) => finding.did_you_mean(word),
                (_, Some(owner)) => finding.help(format!(
                    "defaults are listed by node type, as in `{}: {{{}: …}}`",
                    owner.name,
                    key.text()
                )),
                _ => finding.help(format!("the keys of `defaults` are {}", listing(types(), "and"))),
            });
            schema_of(meant?)
        })
    }

    /// Adds to a node's record the defaults that it inherits.
    pub(super) fn inherit_defaults(&mut self, schema: &RecordSchema, own: &mut Record<'d>) {
        let Some(defaults) = self.defaults.iter().find(|defaults| defaults.node_type == schema.name) else { return };
        let inheritance = Inheritance { own, defaults: &defaults.record };
        let is_inherited = |(_, FieldValue { field, item }): &&(Key<'d>, FieldValue<'d>)| {
            !item.is_null() && own.get_nullable(field).is_none() && !inheritance.is_withheld(schema.name, field)
        };
        let inherited: Vec<_> = defaults.record.fields.iter().filter(is_inherited).copied().collect();
        self.has_invalid_fields |= defaults.has_invalid_fields;
        own.lossy |= defaults.record.lossy;
        for (key, field_value) in inherited {
            if !self.size.exceeds_limit() {
                self.findings.extend(self.size.add(parts(field_value.item), own.owner));
            }
            if self.size.exceeds_limit() {
                own.lossy = true;
                return;
            }
            own.inherited.push(field_value.field);
            own.fields.push((key, field_value));
        }
    }
}

/// A node's own fields, beside the defaults of its type.
struct Inheritance<'a, 'd> {
    own: &'a Record<'d>,
    defaults: &'a Record<'d>,
}

impl Inheritance<'_, '_> {
    /// Whether a default would conflict with one of the node's own fields, or would go somewhere that it was not meant for.
    fn is_withheld(&self, node_type: &str, field: &str) -> bool {
        let has = |field| self.own.get(field).is_some();
        match (node_type, field) {
            (_, "extract" | "static") => has("global"),
            ("agent", "provider" | "model" | "baseUrl" | "options") => self.changes_provider(),
            ("agent", "apiKey") => {
                self.changes_provider() || self.replaces("baseUrl") || has("baseUrl") && !self.has_default("baseUrl")
            }
            ("agent", "toolChoice") => {
                let tools = self.own.get_nullable("tools").or(self.defaults.get("tools"));
                let has_tools = tools.and_then(|tools| tools.item.as_list()).is_some_and(|tools| tools.len() > 0);
                let names_tool = !matches!(text(self.defaults, field), Some("auto" | "none" | "required"));
                !has_tools || names_tool && self.replaces("tools")
            }
            ("script", "file" | "code") => has("file") || has("code"),
            ("script", "writes") => {
                (has("file") || has("code")) && (self.has_default("file") || self.has_default("code"))
            }
            (_, "args") => self.replaces("name") || self.replaces("flowName"),
            ("http", "method") => is_read_method(self.defaults) && HTTP_BODIES.into_iter().any(has),
            ("http", _) => {
                let is_unwanted_body =
                    HTTP_BODIES.contains(&field) && (HTTP_BODIES.into_iter().any(has) || is_read_method(self.own));
                is_unwanted_body
                    || self.changes_origin() && self.defaults.get(field).is_some_and(|it| holds_secret(it.item))
            }
            _ => false,
        }
    }

    fn has_default(&self, field: &str) -> bool {
        self.defaults.get(field).is_some()
    }

    /// Whether the field has a default, and the node gives it a different value.
    fn replaces(&self, field: &str) -> bool {
        let values = self.own.get_nullable(field).zip(self.defaults.get(field));
        values.is_some_and(|(own, default)| own.item.to_value() != default.item.to_value())
    }

    /// Whether the defaults are for one provider, and the node names another or a model of another.
    fn changes_provider(&self) -> bool {
        let provider_of = |record| match (text(record, "provider"), text(record, "model")) {
            (None, None) => None,
            (provider, model) => Some(resolve_provider(provider, model)),
        };
        let provider = text(self.defaults, "provider").filter(|_| !self.replaces("provider"));
        let has_base_url = self.has_default("baseUrl") && !self.replaces("baseUrl");
        let takes_default = text(self.own, "provider").is_none()
            && text(self.own, "model").is_none_or(|model| is_at_same_server(model, provider, has_base_url));
        !takes_default
            && provider_of(self.own).zip(provider_of(self.defaults)).is_some_and(|(own, default)| own != default)
    }

    /// Whether the defaults have a `url`, and the node's own is written with another scheme, host or port.
    fn changes_origin(&self) -> bool {
        let origin = |record| {
            let url = text(record, "url")?;
            let host = url.find("://").map_or(0, |at| at + "://".len());
            Some(&url[..url[host..].find(['/', '?', '#']).map_or(url.len(), |length| host + length)])
        };
        origin(self.own).zip(origin(self.defaults)).is_some_and(|(own, default)| !own.eq_ignore_ascii_case(default))
    }
}

fn text<'d>(record: &Record<'d>, field: &str) -> Option<&'d str> {
    Some(record.get_non_blank(field)?.item.as_scalar()?.text().trim())
}

/// Whether the record's `method` is one that sends no body.
fn is_read_method(record: &Record<'_>) -> bool {
    text(record, "method").is_some_and(|method| ["GET", "HEAD"].iter().any(|read| method.eq_ignore_ascii_case(read)))
}

fn holds_secret(item: Item<'_>) -> bool {
    let mut entries = item.as_map().into_iter().flatten();
    entries.any(|(key, value)| key.text() == "secret" || holds_secret(value))
        || item.as_list().into_iter().flatten().any(holds_secret)
}

/// Removes the inherited `onError` of each handler, and of the nodes that only such a handler leads to. An error in one
/// of them would otherwise start the handler again, without end.
pub(super) fn exempt_handlers(nodes: &mut [Node], defaults: &[Node]) {
    let handlers: Vec<NodeId> = defaults.iter().filter_map(|node| node.on_error.as_ref()?.target).collect();
    if handlers.is_empty() {
        return;
    }
    let is_root = |node: &Node| node.global.is_some() || matches!(node.kind, NodeKind::Start { .. });
    let mut pending: Vec<NodeId> =
        (0..).map(NodeId).zip(&*nodes).filter(|(_, it)| is_root(it)).map(|it| it.0).collect();
    let mut is_ordinary = vec![false; nodes.len()];
    while let Some(NodeId(index)) = pending.pop() {
        if !std::mem::replace(&mut is_ordinary[index as usize], true) {
            let node = &nodes[index as usize];
            pending.extend(node.outputs().filter_map(|(_, edge)| edge?.target));
            pending.extend(node.on_error.iter().filter_map(|edge| edge.target).filter(|id| !handlers.contains(id)));
        }
    }
    for (id, node) in (0..).map(NodeId).zip(nodes).filter(|(_, node)| node.inherited.contains(&"onError")) {
        node.on_error.take_if(|edge| !is_ordinary[id.0 as usize] || edge.target == Some(id));
    }
}
