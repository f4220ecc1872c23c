//! Finds the server that has a tool.
//!
//! A name such as `crm/find` says which server to ask. For a bare name, all servers are asked at once. A file often lists
//! servers that a flow does not use, so one that is slow, dead or misconfigured matters only if no other has the tool.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout_at;

use super::connection::Connection;
use super::error::Fault;
use super::server::Server;
use super::transport::Shutdown;
use flowc_runtime::provider::Reporter;

/// How long the other servers get after the one that has the tool has started, so that a name that two of them share is
/// reported and not decided by a race.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// The most tools that an error lists.
const MAX_LISTED: usize = 50;

/// The connection to the one server that has the tool, and the tool's name there.
pub(super) async fn find<'a>(
    servers: &[Server],
    name: &'a str,
    grace: Duration,
    shutdown: &Shutdown,
    reporter: &Reporter,
) -> Result<(Arc<Connection>, &'a str), Fault> {
    // A server's own name may hold a slash, as in `io.github.owner/server`.
    let named = servers.iter().filter_map(|server| Some((server, name.strip_prefix(&server.name)?.strip_prefix('/')?)));
    let (servers, tool) = match named.min_by_key(|(_, tool)| tool.len()) {
        Some((server, tool)) => (std::slice::from_ref(server), tool),
        None => (servers, name),
    };
    let offers_tool = |server: &Server| server.last_connection().is_some_and(|it| it.is_open() && it.has_tool(tool));

    // Only a tool that nobody is known to have is worth restarting dead servers and reading lists again.
    let is_known = servers.iter().any(offers_tool);
    let asked = servers.iter().filter(|server| !is_known || server.is_starting() || offers_tool(server));
    let mut searches: FuturesUnordered<_> =
        asked.map(|server| async move { (server, server.look_for(tool, shutdown, reporter).await) }).collect();

    let (mut tools, mut faults) = (Vec::new(), Vec::new());
    let (owner, connection) = loop {
        match searches.next().await {
            Some((server, Ok(connection))) if connection.has_tool(tool) => break (server, connection),
            Some((_, Ok(connection))) => tools.extend(connection.tool_names()),
            Some((server, Err(fault))) => faults.push((&server.name, fault)),
            None => {
                faults.sort_by_key(|(server, _)| *server);
                return Err(not_found(name, tools, faults.into_iter().map(|(_, fault)| fault).collect()));
            }
        }
    };
    let _ = timeout_at(connection.opened_at + grace, searches.count()).await;

    let mut owners = servers.iter().filter(|server| server.name == owner.name || offers_tool(server));
    match (owners.next(), owners.next()) {
        (Some(Server { name: one, .. }), Some(Server { name: other, .. })) => Err(Fault::Setup(format!(
            "the MCP servers `{one}` and `{other}` both have the tool `{tool}`; name it as `{one}/{tool}`"
        ))),
        _ => Ok((connection, tool)),
    }
}

/// Names every server that could not be asked, since any of them may be the one that has the tool.
fn not_found(name: &str, mut tools: Vec<String>, faults: Vec<Fault>) -> Fault {
    let may_recover = faults.iter().any(|fault| matches!(fault, Fault::Call(_)));
    let mut causes: Vec<String> = faults.into_iter().map(|(Fault::Setup(cause) | Fault::Call(cause))| cause).collect();
    tools.sort_unstable();
    tools.truncate(MAX_LISTED);
    match (causes.is_empty(), tools.is_empty()) {
        (true, true) => causes.push(format!("no MCP server has the tool `{name}`")),
        (true, false) => causes.push(format!("no MCP server has the tool `{name}`; they have: {}", tools.join(", "))),
        (false, false) => causes.push(format!("no other has the tool `{name}`; they have: {}", tools.join(", "))),
        (false, true) => {}
    }
    if may_recover { Fault::Call(causes.join("; ")) } else { Fault::Setup(causes.join("; ")) }
}
