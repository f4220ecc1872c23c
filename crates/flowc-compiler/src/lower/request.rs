//! Generates the nodes that send a request to the host and wait: `agent`, `tool`, `http`, `script` and `ask`.
//!
//! They all have the same structure. The code builds the request's payload, emits an instruction that suspends the run,
//! stores the answer in `result`, and runs `extract`. If the node has `retry`, that whole range is recorded as the part
//! to repeat. An `agent` has an instruction of its own, because the VM runs its loop of tool calls and keeps its
//! transcript.

use flowc_vm::bytecode::{Key, Op, Retry, Sink};
use flowc_vm::protocol::key;
use flowc_vm::{Object, RequestKind};

use super::http::http_payload;
use super::term::Term;
use super::{Lowering, variable};
use crate::ir::{History, Node, NodeKind};
use crate::scripts::module_name;
use crate::span::Span;

impl Lowering<'_> {
    pub(super) fn request_node(&mut self, node: &Node) {
        let span = node.id.span;
        let restart = self.assembler.label_here();
        let text = |text: &str| Term::Constant(text.into());
        match &node.kind {
            NodeKind::Agent(agent) => self.agent(agent, node),
            NodeKind::Tool { name, args } => {
                let args = args.as_ref().map_or(Term::Constant(Object::new().into()), Term::Field);
                self.request(RequestKind::Tool, vec![(key::NAME, text(&name.text)), (key::ARGS, args)], span);
            }
            NodeKind::Http(http) => self.request(RequestKind::Http, http_payload(http, span), span),
            NodeKind::Script(script) => {
                let file = &self.assembler.source_map.files[self.controller as usize].0;
                let module = text(&module_name(file, &node.id.text, &script.source).unwrap_or_default());
                self.request(
                    RequestKind::Script,
                    vec![(key::MODULE, module), (key::PROPS, Term::pairs(&script.pairs, span))],
                    span,
                );
            }
            NodeKind::Ask { prompt, to, data } => {
                let payload = vec![
                    (key::PROMPT, Term::printed(prompt)),
                    (key::TO, Term::Constant(to.as_ref().map(|to| to.text.as_str().into()).unwrap_or_default())),
                    (key::DATA, Term::optional(data.as_deref())),
                    (key::EXPECTS, Term::Constant(node.extract.iter().map(variable::described).collect())),
                ];
                self.request(RequestKind::Ask, payload, span);
            }
            _ => unreachable!("no other node waits"),
        }
        let result = self.keep_result();
        if node.asks_user() {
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
}
