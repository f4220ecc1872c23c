//! Generates the nodes that send a request to the host and wait: `agent`, `tool`, `http`, `script` and `ask`.
//!
//! They all have the same structure. The code builds the request's payload, emits an instruction that suspends the run,
//! stores the answer in `result`, and runs `extract`. If the node has `retry`, that whole range is recorded as the part
//! to repeat. An `agent` has an instruction of its own, because the VM runs its loop of tool calls and keeps its
//! transcript.

use flowc_vm::bytecode::{Key, Op, Retry, Sink};
use flowc_vm::protocol::key;
use flowc_vm::{Object, RequestKind, Value};

use super::term::Term;
use super::{Lowering, variable};
use crate::ir::{Header, History, Http, Node, NodeKind, Secret};
use crate::scripts::module_name;
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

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
}

/// Returns the fields of an `http` node's request.
pub(super) fn http_payload(http: &Http, span: Span) -> Vec<(&'static str, Term<'_>)> {
    let usual_method = if http.json.is_some() { "POST" } else { "GET" };
    let headers = http.headers.iter().map(|(name, header)| {
        let value = match header {
            Header::Plain(field) => Term::printed(field),
            Header::Secret(secret) => secret_header(secret, span),
        };
        (Key::new(&name.text), value)
    });
    let mut payload = vec![
        (key::METHOD, http.method.as_ref().map_or(Term::Constant(usual_method.into()), Term::printed)),
        (key::URL, url(&http.url)),
        (key::QUERY, Term::pairs(&http.query, span)),
        (key::HEADERS, Term::Object(headers.collect(), span)),
    ];
    payload.extend(http.json.as_ref().map(|json| (key::JSON, Term::Field(json))));
    payload
}

/// Returns `{secret, prefix, origins?}`, which tells the host what to fill in. Every other header is converted to text,
/// so run-time data cannot pose as a secret.
fn secret_header(secret: &Secret, span: Span) -> Term<'_> {
    let parts = [(key::SECRET, &secret.name.text), (key::PREFIX, &secret.prefix)];
    let parts = parts.map(|(key, text)| (key, Value::from(text.as_str())));
    let Some(origins) = &secret.origins else { return Term::Constant(Object::from_iter(parts).into()) };
    let parts = parts.into_iter().map(|(key, value)| (Key::new(key), Term::Constant(value)));
    Term::Object(parts.chain([(Key::new(key::ORIGINS), Term::Field(origins))]).collect(), span)
}

/// Returns a URL in which every interpolated value is percent-encoded, except one at the very start.
fn url(field: &Field) -> Term<'_> {
    let FieldKind::Text(parts) = &field.kind else { return Term::printed(field) };
    let parts = parts.iter().enumerate().map(|(position, part)| match part.kind {
        FieldKind::Constant(_) => Term::Field(part),
        _ if position == 0 => Term::Field(part),
        _ => Term::Encoded(part),
    });
    Term::Text(parts.collect(), field.span)
}
