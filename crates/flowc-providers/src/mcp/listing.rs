//! Describes the tools of MCP servers, for an agent that names them.
//!
//! One tool is found exactly as a call of it would be. A wildcard such as `kb/*` starts only the server that it names. The
//! descriptions come from the list that each connection keeps, so a server is not asked again for each call of a model.

use std::sync::Arc;
use std::time::Duration;

use flowc_runtime::host_tools::{ListingError, Tool, ToolListing, ToolQuery, with_short_name};
use flowc_runtime::provider::Reporter;
use flowc_vm::protocol::ToolPattern;
use futures_util::FutureExt;

use super::Servers;
use super::routing::{self, Route, RoutingError};
use super::server::ServerError;
use super::shutdown::Shutdown;
use crate::network;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Routing(#[from] RoutingError),
    #[error(transparent)]
    Server(#[from] ServerError),
    #[error("{} within the node's `timeoutMs`", .0.as_ref().map_or(
        "no MCP server listed it".to_owned(),
        |server| format!("the MCP server `{server}` did not list its tools"),
    ))]
    TooSlow(Option<String>),
}

/// Starts to list the tools. Returns `None` for a wildcard that names none of the servers.
pub(super) fn begin(servers: &Arc<Servers>, query: ToolQuery<'_>, shutdown: Shutdown) -> Option<ToolListing> {
    let named_server = routing::split_name(&servers.all, query.pattern.0).map(|(server, _)| server.name.clone());
    if query.pattern.prefix().is_some() && named_server.is_none() {
        return None;
    }
    let (servers, pattern) = (Arc::clone(servers), query.pattern.0.to_owned());
    let (timeout, reporter) = (query.timeout, query.reporter.clone());
    let task = network::spawn_future(async move {
        let listing = list(&servers, ToolPattern(&pattern), timeout, &shutdown, &reporter);
        let listed = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), listing).await;
        listed.unwrap_or(Err(Error::TooSlow(named_server))).map_err(|error| classify(&servers, &error))
    });
    Some(task.map(|ended| ended.unwrap_or_else(|error| Err(ListingError::Unavailable(error.to_string())))).boxed())
}

async fn list(
    servers: &Servers,
    pattern: ToolPattern<'_>,
    timeout: Option<Duration>,
    shutdown: &Shutdown,
    reporter: &Reporter,
) -> Result<Vec<Tool>, Error> {
    if let Some((server, prefix)) = pattern.prefix().and_then(|prefix| routing::split_name(&servers.all, prefix)) {
        let connection = server.connect_for_tool(None, shutdown, Some(reporter)).await?;
        return Ok(connection.describe_tools(&server.name, |name| name.starts_with(prefix)));
    }
    let Route { server, connection, tool } =
        routing::find(&servers.all, pattern.0, routing::grace(timeout), shutdown, reporter).await?;
    let described = connection.describe_tools(&server.name, |name| name == tool);
    Ok(described.into_iter().map(|tool| with_short_name(tool, pattern.0)).collect())
}

/// What counts as missing set-up is the same as for a `tool` node.
fn classify(servers: &Servers, error: &Error) -> ListingError {
    let message = servers.error_message(error);
    match error {
        Error::Routing(RoutingError::NotFound { failures, .. }) if failures.is_empty() => {
            ListingError::NotFound(message)
        }
        Error::Routing(error) if error.is_setup_error() => ListingError::Misconfigured(message),
        Error::Server(error) if error.is_setup_error() => ListingError::Misconfigured(message),
        _ => ListingError::Unavailable(message),
    }
}
