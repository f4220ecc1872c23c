//! The nodes, output and requests of one turn of a case.

use std::collections::HashMap;

use flowc_vm::{Object, RequestId, RequestKind, Value};

use crate::{Activity, Observation, count};

/// An endless flow would otherwise fill the memory before it met its step limit.
const MOST_LISTED: usize = 100_000;

/// What the observer has seen in the current turn.
#[derive(Default)]
pub(super) struct Journal {
    nodes: Vec<Value>,
    output: Vec<Value>,
    requests: Vec<Object>,
    request_places: HashMap<RequestId, usize>,
}

impl Journal {
    pub(super) fn note(&mut self, observation: &Observation<'_>) {
        match observation.activity() {
            Activity::Node(visit) if self.nodes.len() <= MOST_LISTED => self.nodes.push(visit.node().into()),
            Activity::Output { text } => self.output.push(text.clone()),
            Activity::Request(request)
                if request.kind() != RequestKind::Timer && self.requests.len() <= MOST_LISTED =>
            {
                let mut described = request.to_value().into_object().unwrap_or_else(Object::new);
                described.insert("atMs", count(observation.at_ms()));
                described.insert("cancelled", false.into());
                self.request_places.insert(request.id(), self.requests.len());
                self.requests.push(described);
            }
            Activity::Cancel(id) => {
                if let Some(&place) = self.request_places.get(&id) {
                    self.requests[place].insert("cancelled", true.into());
                }
            }
            _ => {}
        }
    }

    pub(super) fn add_to(self, facts: &mut Object) {
        let listed = |items: Vec<Value>| match items.len() {
            0..=MOST_LISTED => items.into(),
            _ => format!("more than {MOST_LISTED}, which are too many to list").into(),
        };
        facts.insert("nodes", listed(self.nodes));
        facts.insert("output", self.output.into());
        facts.insert("requests", listed(self.requests.into_iter().map(Value::from).collect()));
    }
}
