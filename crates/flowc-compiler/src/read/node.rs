//! Reads a node: the fields that all types share, and the types that do not wait for the host.
//!
//! The node's `type` selects its schema, and `kind` then calls the method for that type. A new node type needs an arm
//! there. The types that wait for the host are in [`request`](super::request). A node whose type is missing or unknown
//! stays in the IR as `NodeKind::Invalid`, so edges to it still resolve.

use super::Reader;
use super::field::Syntax;
use super::record::{FieldValue, Record};
use super::size::parts;
use super::variable::Naming;
use crate::diagnostic::{Code, Finding, excerpt, listing, suggest};
use crate::document::{Item, Key};
use crate::ir::{Branch, Call, Case, Concurrency, EntryName, Global, Inherit, Node, NodeKind};
use crate::schema::{self, NODES, RecordSchema};
use crate::span::Name;
use crate::syntax::Slot;

const DEFAULT_CONCURRENCY: u32 = 64;

/// Whether `name` is a known node type other than the two loops.
pub(super) fn is_other_than_loop(name: &str) -> bool {
    !matches!(name, "loop" | "for") && NODES.iter().any(|schema| schema.name == name)
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn node(&mut self, key: Key<'d>, item: Item<'d>) -> Node {
        let first_finding = self.findings.len();
        (self.has_invalid_edges, self.has_invalid_fields) = (false, false);
        let mut node = Node::unread(key.name());
        self.limit_length(&mut node.id, "a node's id");
        if node.id.text.contains('.') || node.id.text.is_empty() {
            let finding = Finding::new(Code::InvalidName, node.id.span, "a node's id cannot be empty or contain a dot");
            self.report(finding.help("in an edge, a dot is the start of `.continue`"));
        }
        let Some(schema) = self.node_type(&node.id, item) else { return node };

        let mut record = self.record_at(node.id.span, item, schema);
        self.inherit_defaults(schema, &mut record);
        self.node_fields(&mut node, schema, &record);
        node.inherited = record.inherited;
        self.findings.extract_if(first_finding.., |finding| node.allow.contains(&finding.code)).for_each(drop);
        node
    }

    pub(super) fn node_fields(&mut self, node: &mut Node, schema: &RecordSchema, record: &Record<'d>) {
        node.kind = self.kind(schema, record);
        node.description = self.optional_text(record, "description");
        node.allow = self.allow(record);
        node.next = self.edge(record, "next");
        node.on_error = self.edge(record, "onError");
        node.timeout_ms = self.milliseconds(record, "timeoutMs", 1);
        node.retry = record.get("retry").and_then(|field_value| self.retry(field_value));
        node.extract = self.variables(record.get("extract"), Naming::Typed);
        if matches!(node.kind, NodeKind::Agent(_)) {
            self.check_answer_paths(&node.extract);
        }
        if let Some(field_value) = record.get("static") {
            node.static_size = parts(field_value.item);
            let static_variables = self.static_variables(Some(field_value));
            self.check_distinct(static_variables.iter().map(|each| &each.variable.name));
            node.static_variables = self.in_dependency_order(static_variables);
        }
        if let Some(field_value) = record.get("global") {
            node.global = Some(self.global(field_value));
            self.check_global(node, record);
        }
        (node.has_invalid_edges, node.has_invalid_fields) = (self.has_invalid_edges, self.has_invalid_fields);
    }

    fn node_type(&mut self, id: &Name, item: Item<'d>) -> Option<&'static RecordSchema> {
        let help = || format!("a node's `type` is {}", listing(NODES.iter().map(|schema| schema.name), "or"));
        let Some(mut entries) = item.as_map() else {
            self.wrong_type(item, |found| {
                (format!("expected a node, found {found}"), Some("a node is a map, such as `{type: end}`".to_owned()))
            });
            return None;
        };
        // A misspelled `type` key is reported later, with the node's other unknown fields.
        let misspelt = || entries.find(|(key, _)| suggest(key.text(), ["type"]).is_some()).map(|(_, value)| value);
        let Some(field_value) = item.get("type").or_else(misspelt) else {
            if !item.is_lossy() {
                let message = format!("the node `{}` needs `type`", excerpt(&id.text));
                self.report(Finding::new(Code::MissingField, id.span, message).help(help()));
            }
            return None;
        };
        self.choice_of(
            FieldValue { field: "type", item: field_value },
            NODES.iter().map(|schema| (schema.name, schema)),
        )
    }

    fn kind(&mut self, schema: &RecordSchema, record: &Record<'d>) -> NodeKind {
        match schema.name {
            "start" => self.start(record),
            "end" => self.end(record),
            "assignment" => self.assignment(record),
            "var" => self.var(record),
            "condition" => self.condition_node(record),
            "switch" => self.switch(record),
            "loop" => self.loop_node(record),
            "for" => self.for_node(record),
            "runFlow" => self.run_flow(record),
            "jumpFlow" => self.jump_flow(record),
            "parallel" => self.parallel(record),
            "parallelContext" => self.parallel_context(record),
            "agent" => self.agent(record),
            "script" => self.script(record),
            "tool" => self.tool(record),
            "http" => self.http(record),
            "ask" => self.ask(record),
            "say" => self.say(record),
            "fail" => self.fail(record),
            other => unreachable!("the node `{other}` has a schema but no reader"),
        }
    }

    fn global(&mut self, field_value: FieldValue<'d>) -> Box<Global> {
        let record = self.record(field_value, &schema::GLOBAL);
        Box::new(match record {
            Some(record) => Global {
                when: self.condition(&record, "when"),
                resume: self.boolean(&record, "resume").unwrap_or(false),
                parts: parts(field_value.item),
            },
            None => Global { when: super::field::invalid_condition(field_value.item.span()), resume: false, parts: 0 },
        })
    }

    fn check_global(&mut self, node: &Node, record: &Record<'d>) {
        for (field, is_empty) in [("extract", node.extract.is_empty()), ("static", node.static_variables.is_empty())] {
            if !is_empty {
                let message = format!("a global node cannot have `{field}`");
                let help = "it may run in any call, so it has no locals; keep values in the dictionary or in `conv.x`";
                self.report(Finding::new(Code::GlobalScope, record.key_span(field), message).help(help));
            }
        }
        if node.global.as_ref().is_some_and(|global| global.resume) {
            for edge in node.outputs().filter_map(|(_, edge)| edge) {
                let message =
                    "a global node with `resume` goes back to the question, so it cannot have an outgoing edge";
                let help = "remove this edge or `resume`; to do more before going back, make it a `runFlow` node";
                self.report(Finding::new(Code::InvalidValue, edge.span, message).help(help));
            }
        }
    }

    fn start(&mut self, record: &Record<'d>) -> NodeKind {
        let mut label = self.required_name(record, "label");
        self.limit_length(&mut label, "a label");
        if let Some(character) = label.text.chars().find(|c| matches!(c, '$' | '{' | '}' | '.')) {
            let finding = Finding::new(Code::InvalidName, label.span, format!("a label cannot contain `{character}`"));
            self.report(finding.help("a label is literal, and contains none of `$`, `{`, `}` and `.`"));
        }
        let input = self.variables(record.get("input"), Naming::Key);
        let tool_size =
            ["params", "description"].into_iter().filter_map(|name| Some(parts(record.get(name)?.item))).sum();
        NodeKind::Start { label, input, params: self.variables(record.get("params"), Naming::Local), tool_size }
    }

    fn end(&mut self, record: &Record<'d>) -> NodeKind {
        let value = self.optional_field(record, "return", Syntax::Dynamic);
        NodeKind::End { value, terminate: self.boolean(record, "terminate").unwrap_or(false) }
    }

    fn assignment(&mut self, record: &Record<'d>) -> NodeKind {
        let pairs = self.require(record, "pairs");
        NodeKind::Assignment { pairs: self.pairs(pairs) }
    }

    fn var(&mut self, record: &Record<'d>) -> NodeKind {
        let set = self.require(record, "set");
        let set = self.entries(set, |reader, key, item| {
            let value = reader.under_key(key.text(), |reader| reader.field(item, Syntax::Dynamic));
            Some((reader.target(key)?, value))
        });
        NodeKind::Var { set }
    }

    fn condition_node(&mut self, record: &Record<'d>) -> NodeKind {
        let condition = self.condition(record, "expression");
        NodeKind::Condition { condition, on_true: self.edge(record, "onTrue"), on_false: self.edge(record, "onFalse") }
    }

    fn switch(&mut self, record: &Record<'d>) -> NodeKind {
        let field_value = self.require(record, "cases");
        let cases = self.list(field_value, |reader, field_value| {
            let case = reader.record(field_value, &schema::CASE)?;
            Some(Case { when: reader.condition(&case, "when"), next: reader.edge(&case, "next") })
        });
        self.has_invalid_edges |=
            field_value.and_then(|field_value| field_value.item.as_list()).is_none_or(|all| all.len() > cases.len());
        NodeKind::Switch { cases }
    }

    fn loop_node(&mut self, record: &Record<'d>) -> NodeKind {
        let [read_from, set_to] = ["readFrom", "setTo"].map(|field| {
            let field_value = self.require(record, field);
            self.reference(field_value)
        });
        if let (Some(source), Some(element)) = (&read_from, &set_to)
            && is_same_slot(&source.slot, &element.slot)
        {
            let finding = Finding::new(Code::InvalidReference, element.span, "`setTo` is the same slot as `readFrom`");
            let help = "each element would replace the array; give the element a slot of its own";
            self.report(finding.label(source.span, "the array is read from here").help(help));
        }
        NodeKind::Loop { read_from, set_to, body: self.edge(record, "body") }
    }

    fn for_node(&mut self, record: &Record<'d>) -> NodeKind {
        let each = self.required_name(record, "each");
        self.check_name(&each, Naming::Local);
        NodeKind::For {
            each,
            source: self.required_field(record, "in", Syntax::Dynamic),
            body: self.edge(record, "body"),
        }
    }

    fn run_flow(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::RunFlow(self.call(record))
    }

    fn jump_flow(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::JumpFlow(self.call(record))
    }

    fn call(&mut self, record: &Record<'d>) -> Call {
        let flow = EntryName { name: self.required_name(record, "flowName"), entry: None };
        Call { flow, args: self.named_fields(record.get("args"), Syntax::Dynamic) }
    }

    fn parallel(&mut self, record: &Record<'d>) -> NodeKind {
        let branches = self.require(record, "branches");
        NodeKind::Parallel {
            branches: self.list(branches, Self::branch),
            assign_to: self.dictionary_reference(record.get_non_blank("assignTo")),
            concurrency: self.concurrency(record),
        }
    }

    fn branch(&mut self, field_value: FieldValue<'d>) -> Option<Branch> {
        let record = self.record(field_value, &schema::BRANCH)?;
        self.optional_text(&record, "description");
        let key = record.get_non_blank("dictionaryKey").and_then(|field_value| self.name(field_value));
        let inherit = match self.boolean(&record, "useParentDictionary") {
            Some(true) => key.map_or(Inherit::Whole, Inherit::Key),
            _ => Inherit::Nothing,
        };
        let session = record
            .get("session")
            .and_then(|field_value| self.choice(field_value, &[("shared", false), ("fresh", true)]));
        let flow = EntryName { name: self.required_name(&record, "flowName"), entry: None };
        Some(Branch { flow, inherit, fresh_session: session.unwrap_or(false) })
    }

    fn parallel_context(&mut self, record: &Record<'d>) -> NodeKind {
        let collection = self.require(record, "contextCollection");
        let collection = self.dictionary_reference(collection);
        NodeKind::ParallelContext { call: self.call(record), collection, concurrency: self.concurrency(record) }
    }

    fn concurrency(&mut self, record: &Record<'d>) -> Concurrency {
        let policy = record
            .get("onBranchError")
            .and_then(|field_value| self.choice(field_value, &[("fail", false), ("collect", true)]));
        let max = self.count(record, "maxConcurrency", 1).unwrap_or(DEFAULT_CONCURRENCY);
        Concurrency { max, collect_errors: policy.unwrap_or(false) }
    }

    fn say(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Say { text: self.required_field(record, "text", Syntax::Template) }
    }

    fn fail(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Fail { message: self.required_field(record, "message", Syntax::Template) }
    }
}

fn is_same_slot(a: &Slot, b: &Slot) -> bool {
    match (a, b) {
        (Slot::Dictionary(a), Slot::Dictionary(b)) => a.iter().map(|key| &key.text).eq(b.iter().map(|key| &key.text)),
        (Slot::Session(a), Slot::Session(b)) => a.text == b.text,
        _ => false,
    }
}
