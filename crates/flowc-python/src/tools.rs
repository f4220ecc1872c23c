//! Asks Python to describe its functions, when an agent is about to offer them to a model.
//!
//! Reading annotations and docstrings takes time and can fail, so it is done only for the functions that a model needs.

use std::sync::Arc;

use flowc_host::Tool;
use flowc_runtime::host_tools::{ListingError, ToolListing, ToolQuery};
use flowc_runtime::provider::{Provider, Reply, Work};
use flowc_vm::{Request, Value};

use crate::call_queue::CallQueue;

/// Describes the functions in `tools=`. It serves no call, since those go through the [`CallQueue`].
pub struct Describer {
    pub queue: Arc<CallQueue>,
    /// With `None`, no other provider has tools, so Python is asked about every name and explains what is missing.
    pub names: Option<Vec<String>>,
}

impl Provider for Describer {
    fn serves(&self, _: &Request) -> bool {
        false
    }

    fn describe_tools(&self, query: ToolQuery<'_>) -> Option<ToolListing> {
        if self.names.as_ref().is_some_and(|names| !names.iter().any(|name| query.pattern.matches(name))) {
            return None;
        }
        let answer = self.queue.describe(query.pattern.0);
        Some(Box::pin(async move {
            let answer = answer.await;
            match answer.as_error() {
                Some(error) if error.is_missing_setup() => Err(ListingError::NotFound(error.message().to_owned())),
                Some(error) => Err(ListingError::Misconfigured(error.message().to_owned())),
                None => Ok(answer.as_result().and_then(Value::as_array).into_iter().flatten().map(read_tool).collect()),
            }
        }))
    }

    fn begin(&self, _: &Request, _: Reply) -> Work {
        Work::default()
    }
}

/// Reads `{name, description, parameters}`.
fn read_tool(tool: &Value) -> Tool {
    let text = |name| tool.get(name).and_then(Value::as_str).unwrap_or_default();
    Tool::new(text("name"))
        .description(text("description"))
        .parameters(tool.get("parameters").cloned().unwrap_or_default())
}
