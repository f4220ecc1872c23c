//! Finds the server that has a tool.
//!
//! A name such as `crm/find` says which server to ask. For a bare name, all servers are asked at once. A file often
//! lists servers that a flow does not use, so one that is slow, dead or misconfigured matters only if no other has the
//! tool.

use std::sync::Arc;
use std::time::Duration;

use flowc_vm::protocol::split_server_name;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout_at;

use super::connection::Connection;
use super::server::{Server, ServerError};
use super::shutdown::Shutdown;
use flowc_runtime::provider::Reporter;

/// How long to wait for the other servers once one that has the tool has started. If two servers have a tool of the
/// same name, that is then reported as an error rather than decided by a race.
const GRACE: Duration = Duration::from_secs(2);

/// The [`GRACE`] for a node with this timeout. Waiting for servers that it does not need must not use up its time.
pub(super) fn grace(node_timeout: Option<Duration>) -> Duration {
    node_timeout.map_or(GRACE, |timeout| GRACE.min(timeout / 4))
}

/// The most tools that an error lists.
const MAX_LISTED: usize = 50;

/// Why a tool's name does not lead to exactly one server.
#[derive(Debug, thiserror::Error)]
pub(super) enum RoutingError {
    #[error("the MCP servers `{one}` and `{other}` both have the tool `{tool}`; name it as `{one}/{tool}`")]
    Ambiguous { one: String, other: String, tool: String },
    /// `available` lists the tools that the servers do have, and `failures` the servers that could not be asked.
    #[error("{}", describe_not_found(name, available, failures))]
    NotFound { name: String, available: Vec<String>, failures: Vec<ServerError> },
}

impl RoutingError {
    /// Whether the configuration must change. Otherwise a server that has the tool may come back.
    pub fn is_setup_error(&self) -> bool {
        match self {
            RoutingError::Ambiguous { .. } => true,
            RoutingError::NotFound { failures, .. } => failures.iter().all(ServerError::is_setup_error),
        }
    }
}

/// Splits a name such as `crm/find` into the server that it names and the rest.
pub(super) fn split_name<'a>(servers: &'a [Server], name: &'a str) -> Option<(&'a Server, &'a str)> {
    split_server_name(servers.iter().map(|server| (server.name.as_str(), server)), name)
}

/// Where the calls of a tool go.
pub(super) struct Route<'a> {
    pub server: &'a Server,
    pub connection: Arc<Connection>,
    /// The tool's name on that server.
    pub tool: &'a str,
}

/// Finds the one server that has the tool.
pub(super) async fn find<'a>(
    servers: &'a [Server],
    name: &'a str,
    grace: Duration,
    shutdown: &Shutdown,
    reporter: &Reporter,
) -> Result<Route<'a>, RoutingError> {
    let (servers, tool) = match split_name(servers, name) {
        Some((server, tool)) => (std::slice::from_ref(server), tool),
        None => (servers, name),
    };
    let offers_tool = |server: &Server| server.last_connection().is_some_and(|it| it.is_open() && it.has_tool(tool));

    // Dead servers are restarted, and lists fetched again, only if no server is known to have the tool.
    let is_known = servers.iter().any(offers_tool);
    let asked = servers.iter().filter(|server| !is_known || server.is_starting() || offers_tool(server));
    let mut searches: FuturesUnordered<_> = asked
        .map(|server| async move { (server, server.connect_for_tool(Some(tool), shutdown, Some(reporter)).await) })
        .collect();

    let (mut tools, mut failures) = (Vec::new(), Vec::new());
    let (owner, connection) = loop {
        match searches.next().await {
            Some((server, Ok(connection))) if connection.has_tool(tool) => break (server, connection),
            Some((_, Ok(connection))) => tools.extend(connection.tool_names()),
            Some((server, Err(failure))) => failures.push((&server.name, failure)),
            None => {
                failures.sort_by_key(|(server, _)| *server);
                tools.sort_unstable();
                tools.truncate(MAX_LISTED);
                let failures = failures.into_iter().map(|(_, failure)| failure).collect();
                return Err(RoutingError::NotFound { name: name.to_owned(), available: tools, failures });
            }
        }
    };
    let _ = timeout_at(connection.opened_at + grace, searches.count()).await;

    let mut owners = servers.iter().filter(|server| server.name == owner.name || offers_tool(server));
    match (owners.next(), owners.next()) {
        (Some(one), Some(other)) => {
            Err(RoutingError::Ambiguous { one: one.name.clone(), other: other.name.clone(), tool: tool.to_owned() })
        }
        _ => Ok(Route { server: owner, connection, tool }),
    }
}

/// Names every server that could not be asked, since any of them may be the one that has the tool.
fn describe_not_found(name: &str, available: &[String], failures: &[ServerError]) -> String {
    let mut causes: Vec<String> = failures.iter().map(ToString::to_string).collect();
    let tools = available.join(", ");
    match (failures.is_empty(), available.is_empty()) {
        (true, true) => causes.push(format!("no MCP server has the tool `{name}`")),
        (true, false) => causes.push(format!("no MCP server has the tool `{name}`; they have: {tools}")),
        (false, false) => causes.push(format!("no other has the tool `{name}`; they have: {tools}")),
        (false, true) => {}
    }
    causes.join("; ")
}
