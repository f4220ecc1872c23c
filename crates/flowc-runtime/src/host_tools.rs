//! Gives a model the descriptions of the host's tools.
//!
//! A flow only names the tools that its agents call directly: `find_order`, `kb/search`, or `kb/*` for a whole group. What
//! each tool does, and which arguments it takes, is known to whatever serves it. So before a model request goes to its
//! provider, the names in it are replaced with definitions:
//!
//! - One name is described by the provider that would get a call of that name.
//! - A wildcard collects the tools of every provider, such as an MCP server and the embedder's own functions.
//! - A tool that only a mock serves has no description, and takes any arguments.
//!
//! This happens outside the run, so neither the journal nor a trace holds the definitions, and a resumed run gets the
//! tools as they are then. If a tool cannot be described, the model is not called.
//!
//! The VM accepts any name that fits a wildcard. So before such a call is made, its name is looked up in the same way.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use flowc_vm::protocol::{ErrorReason, ToolDefinition, ToolPattern};
use flowc_vm::{AgentOutline, Answer, Object, Request, Value};
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture, try_join_all};

use crate::environment::Environment;
use crate::provider::{MissingSetup, Provider, Reply, Reporter, Work};
use crate::settings::RunSettings;

/// What a model is told about one of the host's tools. A name alone converts to a tool that has no description and takes
/// any arguments.
#[derive(Clone, Debug)]
pub struct Tool {
    name: String,
    description: String,
    parameters: Value,
    /// The name that a wildcard would give the tool, if that is not `name`.
    qualified_name: Option<String>,
}

impl Tool {
    /// A tool with this name. If the name has the form `group/name`, an agent can also get the tool as part of `group/*`.
    pub fn new(name: impl Into<String>) -> Tool {
        Tool { name: name.into(), description: String::new(), parameters: Value::NULL, qualified_name: None }
    }

    /// Says what the tool does, and when a model should call it.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Tool {
        Tool { description: description.into(), ..self }
    }

    /// Gives the JSON Schema of the object that holds the tool's arguments. flowc passes it on, and does not enforce it.
    #[must_use]
    pub fn parameters(self, schema: Value) -> Tool {
        Tool { parameters: schema, ..self }
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The schema, with the two keywords without which some providers refuse it.
    fn complete_schema(&self) -> Value {
        let mut schema = self.parameters.as_object().cloned().unwrap_or_default();
        for (keyword, default) in [("type", "object".into()), ("properties", Object::new().into())] {
            if schema.get(keyword).is_none_or(Value::is_null) {
                schema.insert(keyword, default);
            }
        }
        schema.into()
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Tool {
    fn from(name: &T) -> Tool {
        Tool::new(name.as_ref())
    }
}

/// Returns `tool` under the shorter name by which a flow has asked for it. A wildcard then does not offer it again.
pub fn with_short_name(tool: Tool, name: &str) -> Tool {
    Tool { name: name.to_owned(), qualified_name: Some(tool.name), ..tool }
}

/// Asks a [`Provider`] for the tools that a pattern stands for.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ToolQuery<'a> {
    /// Which tools are wanted.
    pub pattern: ToolPattern<'a>,
    /// How long a provider may wait for a server. It is a little less than the node's `timeoutMs`, so that the node fails
    /// with an error that names the server. A timeout of the node would be taken for one of the model.
    pub timeout: Option<Duration>,
    /// Takes the lines that the provider logs.
    pub reporter: &'a Reporter,
}

/// A provider's answer to a [`ToolQuery`]. The driver polls it, and drops it if the model's call is cancelled.
pub type ToolListing = BoxFuture<'static, Result<Vec<Tool>, ListingError>>;

/// Returns the listing of tools that are known already, or `None` if there are none.
pub fn ready_listing(tools: impl IntoIterator<Item = Tool>) -> Option<ToolListing> {
    let tools = Vec::from_iter(tools);
    (!tools.is_empty()).then(|| future::ok(tools).boxed())
}

/// Why a provider cannot describe a tool. Each variant holds the provider's own explanation.
#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    /// The provider has no such tool.
    #[error("{0}")]
    NotFound(String),
    /// The host's configuration must change in some other way.
    #[error("{0}")]
    Misconfigured(String),
    /// The tool's server is down, and may come back.
    #[error("{0}")]
    Unavailable(String),
}

/// The tools that one pattern stands for, each with the position of its provider.
type Found = Vec<(Option<usize>, Tool)>;

/// What a request ends with if it does not reach its provider.
type Refusal = Result<Answer, MissingSetup>;

/// Hands a request to its provider, after asking about any tools that it depends on.
pub(crate) fn begin_call(
    environment: &Environment,
    settings: &RunSettings,
    provider: &Arc<dyn Provider>,
    request: &Request,
    reply: Reply,
) -> Work {
    let search = |pattern: &str| {
        let timeout = request.timeout_ms().map(|ms| Duration::from_millis(ms - ms / 10));
        let query = ToolQuery { pattern: ToolPattern(pattern), timeout, reporter: &reply.reporter() };
        find_tools(environment, settings, request, query)
    };
    if let Some(model) = request.as_model().filter(|model| model.host_tools().next().is_some()) {
        let (searches, request) = (try_join_all(Vec::from_iter(model.host_tools().map(search))), request.clone());
        return begin_when_ready(provider, reply, async move { Ok(with_definitions(request, &searches.await?)) });
    }
    if let Some(agent) = request.as_model().filter(|model| model.is_summary()).and_then(|_| agent_of(request)) {
        // A summary needs no tools, but would be paid for in vain if the request after it cannot be made.
        let (searches, request) = (try_join_all(Vec::from_iter(agent.host_tools().map(search))), request.clone());
        return begin_when_ready(provider, reply, async move { searches.await.map(|_| request) });
    }
    if let Some(wildcard) = wildcard_of(request) {
        let (search, request) = (search(wildcard), request.clone());
        // If the group cannot be listed, the provider reports the cause.
        let checked = async move { check_membership(request, &search.await.unwrap_or_default()) };
        return begin_when_ready(provider, reply, checked);
    }
    provider.begin(request, reply)
}

fn agent_of(request: &Request) -> Option<AgentOutline<'_>> {
    request
        .program()
        .agents()
        .find(|agent| agent.node() == request.node() && agent.controller() == request.controller())
}

/// For a model's call of a tool that its agent does not list by name, returns the wildcard that covers the tool.
pub(crate) fn wildcard_of(request: &Request) -> Option<&str> {
    let name = request.as_tool().filter(|_| request.is_from_agent())?.name();
    let agent = name.contains('/').then(|| agent_of(request))??;
    let is_listed = agent.host_tools().any(|pattern| pattern == name);
    agent.host_tools().find(|pattern| !is_listed && ToolPattern(pattern).matches(name))
}

/// Refuses the call of a tool that its group does not have. The model has made that name up, and can correct itself, so this
/// must not count as missing set-up.
fn check_membership(request: Request, group: &Found) -> Result<Request, Refusal> {
    let name = request.as_tool().map_or("", |tool| tool.name());
    if group.iter().all(|(provider, _)| provider.is_none()) || group.iter().any(|(_, tool)| tool.name == name) {
        return Ok(request);
    }
    Err(Ok(Answer::error(&format!("there is no tool named {name:?}")).permanent()))
}

/// Stands in for the provider of a call that nothing serves, so that the call's group is still checked.
pub(crate) struct Unserved(pub(crate) MissingSetup);

impl Provider for Unserved {
    fn serves(&self, _: &Request) -> bool {
        true
    }

    fn begin(&self, _: &Request, reply: Reply) -> Work {
        reply.finish(Err(MissingSetup(self.0.0.clone())));
        Work::default()
    }
}

/// Waits for a request to be ready, and then hands it to the provider.
fn begin_when_ready(
    provider: &Arc<dyn Provider>,
    reply: Reply,
    ready: impl Future<Output = Result<Request, Refusal>> + Send + 'static,
) -> Work {
    // The node's timeout is for the call itself, and does not run while a server starts.
    reply.reporter().queued();
    // The provider's work is kept outside the task, so that a cancellation ends it at once and not at the next poll.
    let provider_work = Arc::new(Mutex::new(Work::default()));
    let (provider, slot) = (Arc::clone(provider), Arc::downgrade(&provider_work));
    let work = Work::polled(async move {
        let request = match ready.await {
            Ok(request) => request,
            Err(refusal) => return reply.finish(refusal),
        };
        let Some(slot) = slot.upgrade() else { return };
        reply.reporter().started();
        let mut work = provider.begin(&request, reply);
        let task = work.task.take();
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = work;
        drop(slot);
        if let Some(task) = task {
            task.await;
        }
    });
    work.holding(provider_work)
}

/// Asks the providers about one pattern.
fn find_tools(
    environment: &Environment,
    settings: &RunSettings,
    request: &Request,
    query: ToolQuery<'_>,
) -> impl Future<Output = Result<Found, Refusal>> + use<> {
    let providers = environment.providers.iter().enumerate().rev();
    let listings = providers.filter(|(_, provider)| settings.allows_remote() || !provider.is_remote()).filter_map(
        |(position, provider)| Some(provider.describe_tools(query)?.map(move |tools| Ok((position, tools?)))),
    );
    let count = if query.pattern.prefix().is_some() { usize::MAX } else { 1 };
    let listings = try_join_all(Vec::from_iter(listings.take(count)));
    let mocked = settings.mocked_tools(request, query.pattern);
    let subject = format!("the model cannot be given the tool `{}`", query.pattern.0);
    let fix = match settings.allows_remote() {
        true => environment.missing_tool_hint,
        false if settings.has_mocks() => "give it a mock, since a run with mocks uses no MCP server",
        false => "the network is off for this run, so it uses no MCP server",
    };
    async move {
        let missing = |cause: String| Err(MissingSetup(Answer::error(&format!("{subject}: {cause}")).missing_setup()));
        let listed = match listings.await {
            Ok(listed) => listed,
            Err(ListingError::NotFound(_)) if !mocked.is_empty() => Vec::new(),
            Err(ListingError::NotFound(cause)) => return Err(missing(format!("{cause}; {fix}"))),
            Err(ListingError::Misconfigured(cause)) => return Err(missing(cause)),
            Err(ListingError::Unavailable(cause)) => {
                return Err(Ok(Answer::error(&format!("{subject}: {cause}")).reason(ErrorReason::Tools)));
            }
        };
        let served = listed.into_iter().flat_map(|(at, tools)| tools.into_iter().map(move |tool| (Some(at), tool)));
        let found = Found::from_iter(served.chain(mocked.into_iter().map(|name| (None, Tool::new(name)))));
        if found.is_empty() { Err(missing(format!("nothing serves it; {fix}"))) } else { Ok(found) }
    }
}

/// Puts the definitions into the request, in the order of the flow. `found` has an element for each of its patterns.
///
/// Each name is offered once: an entry keeps its name, and then the provider with the highest precedence. A wildcard leaves
/// out a tool that the flow also names by itself.
fn with_definitions(request: Request, found: &[Found]) -> Request {
    let Some(model) = request.as_model() else { return request };
    let all = || model.host_tools().map(ToolPattern).zip(found);
    let named = all().filter(|(pattern, _)| pattern.prefix().is_none()).flat_map(|(_, tools)| tools.first());
    let named = HashSet::<(Option<usize>, &str)>::from_iter(
        named.map(|(provider, tool)| (*provider, tool.qualified_name.as_deref().unwrap_or(&tool.name))),
    );
    let mut taken = HashSet::<&str>::from_iter(model.tools().map(|tool| tool.name));
    let mut offered = Vec::new();
    for (pattern, tools) in all() {
        for (provider, tool) in tools {
            let has_other_name = pattern.prefix().is_some()
                && named.contains(&(*provider, tool.name.as_str()))
                && !model.host_tools().any(|name| name == tool.name);
            if !has_other_name && taken.insert(&tool.name) {
                offered.push((tool, tool.complete_schema()));
            }
        }
    }
    let definitions = offered.iter().map(|(tool, schema)| ToolDefinition::new(&tool.name, &tool.description, schema));
    request.clone().with_host_tools(definitions)
}
