//! What an observer is told about a run.
//!
//! An [`Observation`] joins the VM's own events with what only the host sees: answers, streamed text and log lines.

use flowc_vm::{Answer, Event, FailedToolCall, NodeVisit, Object, Request, RequestId, Value};

/// One thing that happened in a run, and when.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    pub(crate) run: &'a str,
    pub(crate) at_ms: u64,
    pub(crate) activity: Activity<'a>,
}

/// The kinds of thing that happen in a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Activity<'a> {
    /// A node was entered. Only a host with `observe_nodes` is sure to report this.
    Node(&'a NodeVisit),
    /// Any other trace event: an edge, a retry, or the start or end of a visit, call, branch or run. It is reported
    /// whenever [`Node`](Self::Node) is.
    Trace(&'a Event),
    /// The run made a request.
    Request(&'a Request),
    /// A model has streamed a piece of its answer. An attempt that fails may have streamed some.
    #[non_exhaustive]
    Text {
        /// What is being answered.
        request: &'a Request,
        /// The piece.
        text: &'a str,
        /// Whether the answer is meant for the user. If not, a chat window must not show it.
        say: bool,
    },
    /// A script, or the host at work on a request, has logged a line.
    #[non_exhaustive]
    Log {
        /// What is being answered.
        request: &'a Request,
        /// `debug`, `info`, `warning` or `error`.
        level: &'a str,
        /// What was logged.
        line: &'a str,
    },
    /// A request was answered.
    #[non_exhaustive]
    Answer {
        /// Which.
        id: RequestId,
        /// With what.
        answer: &'a Answer,
    },
    /// The run no longer wants an answer to a request.
    Cancel(RequestId),
    /// A tool that a model called has failed. The model is told, and the run goes on.
    ToolError(&'a FailedToolCall),
    /// The run has text for the user.
    #[non_exhaustive]
    Output {
        /// What to show.
        text: &'a Value,
    },
}

impl<'a> Observation<'a> {
    /// The id of the run.
    pub fn run(&self) -> &'a str {
        self.run
    }

    /// Milliseconds since the run began or was restored, on the virtual clock if there are mocks.
    pub fn at_ms(&self) -> u64 {
        self.at_ms
    }

    /// What happened.
    pub fn activity(&self) -> Activity<'a> {
        self.activity
    }

    /// The object that `flowc run --trace` writes as one line.
    pub fn to_value(&self) -> Value {
        let own = match self.activity {
            Activity::Node(visit) => Event::Node(visit.clone()).to_value(),
            Activity::Trace(event) => event.to_value(),
            // A script's request shares the run's stores, which would otherwise be written out again for each call.
            Activity::Request(request) => Event::Request(request.clone().without_stores()).to_value(),
            Activity::ToolError(call) => Event::ToolError(call.clone()).to_value(),
            Activity::Cancel(id) => Event::Cancel(id).to_value(),
            Activity::Output { text } => Object::from([("event", "output".into()), ("text", text.clone())]).into(),
            Activity::Text { request, text, say } => {
                from_request("text", request, [("text", text.into()), ("say", say.into())])
            }
            Activity::Log { request, level, line } => {
                from_request("log", request, [("level", level.into()), ("text", line.into())])
            }
            Activity::Answer { id, answer } => {
                Object::from([("event", "answer".into()), ("id", id.to_string().into()), ("answer", answer.to_value())])
                    .into()
            }
        };
        // `event` keeps this place, and takes its value from `own`.
        let mut all = Object::from([("event", Value::NULL), ("run", self.run.into()), ("atMs", self.at_ms.into())]);
        own.as_object().into_iter().flat_map(Object::iter).for_each(|(key, value)| all.insert(key, value.clone()));
        all.into()
    }
}

/// Fields that come from the work on a request, after those that tell which.
fn from_request<const N: usize>(event: &str, request: &Request, fields: [(&str, Value); N]) -> Value {
    let tags = [
        ("event", event.into()),
        ("id", request.id().to_string().into()),
        ("node", request.node().into()),
        ("branch", request.branch().into()),
        ("attempt", request.attempt().into()),
    ];
    tags.into_iter().chain(fields).collect::<Object>().into()
}
