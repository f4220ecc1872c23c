//! Where a run leaves its calls and events for Python, and Python its answers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use flowc_host::{Activity, Call, Host};
use flowc_vm::{Answer, RequestKind, Value};

use crate::lock;

/// `tool`, `model`, `cancel` or `event`; the id of the request; and its payload, or the event.
pub type Notice = (&'static str, String, Value);

/// Its locks are never held while anything is woken, since that may wait for the GIL.
#[derive(Default)]
pub struct Desk {
    notices: Mutex<Vec<Notice>>,
    open: Mutex<BTreeMap<String, Arc<Call>>>,
    /// The errors that models were told of, for the log.
    tool_errors: Mutex<Vec<String>>,
}

impl Desk {
    pub fn serve(self: &Arc<Self>, host: Host, kind: RequestKind) -> Host {
        let desk = Arc::clone(self);
        host.serve(kind, move |call| {
            let id = call.request().id().to_string();
            // Python may have other calls to make first.
            call.queued();
            lock(&desk.notices).push((kind.name(), id.clone(), call.request().payload().clone()));
            lock(&desk.open).insert(id.clone(), Arc::new(call));
            let wanted = Wanted(Arc::clone(&desk), id);
            async move {
                let _wanted = wanted;
                std::future::pending().await
            }
        })
    }

    pub fn observe(self: &Arc<Self>, host: Host) -> Host {
        let desk = Arc::clone(self);
        host.observer(move |observation| lock(&desk.notices).push(("event", String::new(), observation.to_value())))
    }

    pub fn collect_tool_errors(self: &Arc<Self>, host: Host) -> Host {
        let desk = Arc::clone(self);
        host.observer(move |observation| {
            if let Activity::ToolError(call) = observation.activity() {
                lock(&desk.tool_errors).push(call.to_string());
            }
        })
    }

    pub fn take_tool_errors(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.tool_errors))
    }

    pub fn has_notices(&self) -> bool {
        !lock(&self.notices).is_empty()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut lock(&self.notices))
    }

    /// What comes for a call that was cancelled is dropped.
    pub fn reply(&self, id: &str, answer: Answer) {
        let open = lock(&self.open).remove(id);
        if let Some(call) = open {
            call.settle(answer);
        }
    }

    pub fn started(&self, id: &str) {
        let call = lock(&self.open).get(id).cloned();
        call.into_iter().for_each(|call| call.started());
    }

    pub fn stream(&self, id: &str, text: &str) {
        let call = lock(&self.open).get(id).cloned();
        call.into_iter().for_each(|call| call.stream(text));
    }
}

/// Lives for as long as the run wants the answer to a call.
struct Wanted(Arc<Desk>, String);

impl Drop for Wanted {
    fn drop(&mut self) {
        let unanswered = lock(&self.0.open).remove(&self.1);
        if unanswered.is_some() {
            lock(&self.0.notices).push(("cancel", std::mem::take(&mut self.1), Value::NULL));
        }
    }
}
