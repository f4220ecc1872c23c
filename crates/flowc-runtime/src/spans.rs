//! Reports a run to a `tracing` subscriber.
//!
//! The span `run` holds a span `node` for each visit to a node, and that holds a span `effect` for each request. The spans
//! carry names and ids, and never a flow's data.

use std::collections::HashMap;

use flowc_vm::{Outcome, RequestId, RequestKind};
use tracing::field::Empty;
use tracing::{Level, Span, debug_span, info_span, span_enabled};

use crate::observation::Activity;

/// Whether a subscriber wants spans of nodes, for which a run must be traced.
pub(crate) fn are_node_spans_enabled() -> bool {
    span_enabled!(target: "flowc", Level::DEBUG)
}

pub(crate) struct Spans {
    run: Span,
    /// The node that each branch is on, and whether it has made a request.
    nodes: HashMap<u64, (Span, bool)>,
    effects: HashMap<RequestId, Span>,
}

impl Spans {
    /// Returns `None` if no subscriber wants them.
    pub(crate) fn open(run_id: &str) -> Option<Box<Spans>> {
        let run = info_span!(target: "flowc", "run", run = run_id, status = Empty);
        (!run.is_disabled()).then(|| Box::new(Spans { run, nodes: HashMap::new(), effects: HashMap::new() }))
    }

    pub(crate) fn record(&mut self, activity: Activity<'_>) {
        match activity {
            Activity::Node(visit) => {
                self.nodes.remove(&visit.branch());
                let (flow, node, kind, branch) = (visit.flow(), visit.node(), visit.node_type(), visit.branch());
                self.nodes.insert(
                    branch,
                    (debug_span!(target: "flowc", parent: &self.run, "node", flow, node, kind, branch), false),
                );
            }
            Activity::Request(request) if request.kind() != RequestKind::Timer => {
                let parent = self.nodes.get_mut(&request.branch()).map_or(&self.run, |(node, has_request)| {
                    *has_request = true;
                    node
                });
                let span = info_span!(
                    target: "flowc", parent: parent, "effect",
                    kind = request.kind().name(), flow = request.flow(), node = request.node(),
                    branch = request.branch(), attempt = request.attempt(), key = request.key(),
                    status = Empty, input_tokens = Empty, output_tokens = Empty, cached_tokens = Empty, model = Empty,
                );
                self.effects.insert(request.id(), span);
            }
            Activity::Answer { id, answer } => {
                let Some(span) = self.effects.remove(&id) else { return };
                span.record("status", if answer.as_error().is_some() { "failed" } else { "done" });
                if let Some(usage) = answer.token_usage() {
                    let as_field = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
                    span.record("input_tokens", as_field(usage.input_tokens));
                    span.record("output_tokens", as_field(usage.output_tokens));
                    span.record("cached_tokens", as_field(usage.cached_tokens));
                    span.record("model", answer.usage_model());
                }
            }
            Activity::Cancel(id) => {
                if let Some(span) = self.effects.remove(&id) {
                    span.record("status", "cancelled");
                }
            }
            _ => {}
        }
    }

    /// Ends the spans of the nodes that made no request. The driver calls this when the run begins to wait.
    pub(crate) fn close_idle_nodes(&mut self) {
        self.nodes.retain(|_, (_, has_request)| *has_request);
    }

    pub(crate) fn close(self, outcome: Option<&Outcome>) {
        let ended = outcome.map(|outcome| if outcome.result().is_ok() { "done" } else { "failed" });
        self.run.record("status", ended.unwrap_or("waiting"));
    }
}
