//! Requests of a resumed run that the host is not set up for.
//!
//! Failing them would end the run for good because a flag or a key was forgotten. So they stay unanswered, the rest of the
//! run goes as far as it can, and the caller is told what is missing.

use std::collections::BTreeMap;

use flowc_vm::{Answer, Request, RequestId, Value};

use crate::RunError;

#[derive(Default)]
pub(super) struct Stranded {
    /// Each one's node, and what is missing.
    requests: BTreeMap<RequestId, (String, String)>,
}

impl Stranded {
    pub(super) fn add(&mut self, request: &Request, refusal: &Answer) {
        let cause = refusal.to_value().get("error").and_then(Value::as_str).unwrap_or_default().to_owned();
        self.requests.insert(request.id(), (request.node().to_owned(), cause));
    }

    pub(super) fn contains(&self, id: RequestId) -> bool {
        self.requests.contains_key(&id)
    }

    pub(super) fn remove(&mut self, id: RequestId) {
        self.requests.remove(&id);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub(super) fn error(&self, run: &str) -> Option<RunError> {
        let (node, cause) = self.requests.values().next()?.clone();
        Some(RunError::NotSetUp { run: run.to_owned(), node, cause })
    }
}
