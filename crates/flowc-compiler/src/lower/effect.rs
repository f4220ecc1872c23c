//! The nodes that wait for the host.

use flowc_vm::bytecode::{self, Key, Op, Retry, Role, Sink};
use flowc_vm::{Object, RequestKind};

use super::http::http_payload;
use super::node::entry_index;
use super::term::Term;
use super::{Lowering, schema, variable};
use crate::ir::{Agent, History, Node, NodeKind, Prompt};
use crate::scripts::module_name;
use crate::span::Span;

impl Lowering<'_> {
    pub(super) fn effect(&mut self, node: &Node) {
        let span = node.id.span;
        let restart = self.assembler.label_here();
        let text = |text: &str| Term::Constant(text.into());
        match &node.kind {
            NodeKind::Agent(agent) => self.agent(agent, node),
            NodeKind::Tool { name, args } => {
                let args = args.as_ref().map_or(Term::Constant(Object::new().into()), Term::Field);
                self.request(RequestKind::Tool, vec![("name", text(&name.text)), ("args", args)], span);
            }
            NodeKind::Http(http) => self.request(RequestKind::Http, http_payload(http, span), span),
            NodeKind::Script(script) => {
                let file = &self.assembler.source_map.files[self.controller as usize].0;
                let module = text(&module_name(file, &node.id.text, &script.source).unwrap_or_default());
                self.request(
                    RequestKind::Script,
                    vec![("module", module), ("props", Term::pairs(&script.pairs, span))],
                    span,
                );
            }
            NodeKind::Ask { prompt, to, data } => {
                let payload = vec![
                    ("prompt", Term::printed(prompt)),
                    ("to", Term::Constant(to.as_ref().map(|to| to.text.as_str().into()).unwrap_or_default())),
                    ("data", Term::optional(data.as_deref())),
                    ("expects", Term::Constant(node.extract.iter().map(variable::described).collect())),
                ];
                self.request(RequestKind::Ask, payload, span);
            }
            _ => unreachable!("no other node waits"),
        }
        let result = self.keep_result();
        if node.kind.asks_user() {
            self.try_globals();
        }
        self.extract();
        if let Some(retry) = &node.retry {
            let (attempts, backoff_ms, on) = (retry.attempts, retry.backoff_ms, retry.on.clone());
            let end = self.assembler.here();
            self.record().retry = Some(Box::new(Retry { restart, end, attempts, backoff_ms, on }));
        }
        if let NodeKind::Agent(agent) = &node.kind {
            agent.assign_to.iter().for_each(|reference| self.store_at(result, reference));
            let remember = agent.history == History::ReadAndWrite;
            self.emit(Op::Deliver { answer: result, remember, say: agent.say }, span);
        }
    }

    fn request(&mut self, kind: RequestKind, payload: Vec<(&str, Term<'_>)>, span: Span) {
        let fields = payload.into_iter().map(|(name, value)| (Key::new(name), value)).collect();
        self.evaluate(&Term::Object(fields, span), Sink::Stack);
        self.emit(Op::Request { kind }, span);
    }

    fn agent(&mut self, agent: &Agent, node: &Node) {
        let system = agent.prompts.iter().filter(|prompt| matches!(prompt, Prompt::System(_)));
        let others = agent.prompts.iter().filter(|prompt| !matches!(prompt, Prompt::System(_)));
        let mut history_at = system.clone().count();
        let mut roles = Vec::new();
        for id in [&agent.session_id, &agent.request_id].into_iter().flatten() {
            self.evaluate(&Term::Field(id), Sink::Stack);
        }
        for prompt in system.chain(others) {
            let (role, content) = match prompt {
                Prompt::System(content) => (Role::System, content),
                Prompt::User(content) => (Role::User, content),
                Prompt::Assistant(content) => (Role::Assistant, content),
                Prompt::History => {
                    history_at = roles.len();
                    continue;
                }
            };
            roles.push(role);
            self.evaluate(&Term::Field(content), Sink::Stack);
        }

        let mut settings: Object = agent.settings.iter().cloned().collect();
        if !agent.tools.is_empty() {
            let entries = agent.tools.iter().map(|tool| &self.project.entries[entry_index(tool).0 as usize]);
            settings
                .insert("tools", entries.map(|entry| schema::tool(&entry.name, self.project.start(entry))).collect());
        }
        if !node.extract.is_empty() {
            settings.insert("schema", schema::answer(&node.extract));
        }
        // A global node answers the user directly, wherever the question was asked.
        let is_global = node.global.is_some();
        let remember = (agent.is_history_explicit || is_global) && agent.history == History::ReadAndWrite;
        let say = (agent.is_say_explicit || is_global) && agent.say;
        if (remember || say) && self.in_tool_calls.contains(&(self.controller, self.node)) {
            self.emit(Op::Expose { remember, say }, node.id.span);
        }
        let agent = bytecode::Agent {
            settings,
            roles: roles.into(),
            history_at: history_at as u32,
            reads_history: agent.history != History::Off,
            say: agent.say,
            own_ids: (agent.session_id.is_some(), agent.request_id.is_some()),
            tools: agent.tools.iter().map(entry_index).collect(),
            max_tool_rounds: agent.max_tool_rounds,
            wants_json: !node.extract.is_empty(),
            // Linking sets it.
            writes_history: false,
        };
        self.emit(Op::Agent { agent: Box::new(agent) }, node.id.span);
    }
}
