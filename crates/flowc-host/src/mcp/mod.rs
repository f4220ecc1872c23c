//! Answers `tool` nodes from MCP servers.

mod config;
mod fault;
mod log;
mod server;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestKind, Value};
use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::json;

use self::fault::{Fault, explain};
use self::server::{Connection, Server};
use crate::drive::{Provider, Reply, Reporter, Unready, Work};
use crate::secrets::Secrets;
use crate::{FileError, Host, kind_of, network};

/// The servers of an `mcpServers` file. Each starts when a tool is first called. Dropping the last clone stops them, and
/// waits until they have stopped.
#[derive(Clone)]
pub struct McpServers(Arc<Owner>);

/// Calls share the servers but not this, so that the servers are stopped from the caller's thread, before it exits.
struct Owner(Arc<Servers>);

struct Servers {
    all: Vec<Arc<Server>>,
    secrets: Secrets,
    were_called: AtomicBool,
}

impl Drop for Owner {
    fn drop(&mut self) {
        /// Enough to close a server's input, then ask it to end, and then kill it.
        const PATIENCE: Duration = Duration::from_secs(15);
        if self.0.were_called.load(Ordering::Relaxed) {
            let servers = Arc::clone(&self.0);
            network::complete(async move {
                let _ = tokio::time::timeout(PATIENCE, join_all(servers.all.iter().map(|server| server.stop()))).await;
            });
        }
    }
}

impl McpServers {
    /// Reads the file.
    pub fn load(path: &Path) -> Result<McpServers, FileError> {
        let mut secrets = Secrets::default();
        let all =
            config::load(path, &mut secrets)?.into_iter().map(|(name, address)| Server::new(name, address)).collect();
        Ok(McpServers(Arc::new(Owner(Arc::new(Servers { all, secrets, were_called: AtomicBool::new(false) })))))
    }
}

impl Servers {
    /// The one server that has the tool, and the tool's name there. `server/tool` chooses between several.
    async fn find<'a>(&self, name: &'a str, reporter: &Reporter) -> Result<(Arc<Connection>, &'a str), Fault> {
        let chosen = name.split_once('/').filter(|(server, _)| self.all.iter().any(|known| known.name == *server));
        let tool = chosen.map_or(name, |(_, tool)| tool);
        let servers = self.all.iter().filter(|server| chosen.is_none_or(|(chosen, _)| server.name == chosen));
        let connections = join_all(servers.clone().map(|server| server.connection(reporter))).await;

        let open =
            || servers.clone().zip(&connections).filter_map(|(server, open)| Some((&**server, open.as_ref().ok()?)));
        let mut owners = open().filter(|(_, connection)| connection.tools.contains(tool));
        match (owners.next(), owners.next()) {
            (Some((_, connection)), None) => Ok((Arc::clone(connection), tool)),
            (Some((Server { name: one, .. }, _)), Some((Server { name: other, .. }, _))) => Err(Fault::Setup(format!(
                "the MCP servers `{one}` and `{other}` both have the tool `{tool}`; name it as `{one}/{tool}`"
            ))),
            (None, _) => {
                connections.iter().try_for_each(|connection| connection.as_ref().map(drop).map_err(Fault::clone))?;
                let mut known: Vec<&str> = open().flat_map(|(_, open)| open.tools.iter().map(String::as_str)).collect();
                known.sort_unstable();
                known.truncate(50);
                Err(Fault::Setup(format!("no MCP server has the tool `{name}`; they have: {}", known.join(", "))))
            }
        }
    }

    async fn call(&self, request: &Request, reporter: &Reporter) -> Result<Answer, Fault> {
        let name = request.payload().get("name").and_then(Value::as_str).unwrap_or_default();
        let arguments = request.payload().get("args").unwrap_or(&Value::NULL);
        if arguments.as_object().is_none() {
            return Err(Fault::Call(format!("the args of an MCP tool must be an object, not {}", kind_of(arguments))));
        }
        let (connection, tool) = self.find(name, reporter).await?;
        let call = json!({"name": tool, "arguments": arguments, "_meta": {"flowc/idempotencyKey": request.key()}});
        let call: CallToolRequestParams =
            serde_json::from_value(call).map_err(|error| Fault::Call(error.to_string()))?;
        let result = connection.call(call).await;
        let result = result.map_err(|error| Fault::Call(format!("the tool `{name}` failed: {}", explain(&error))))?;
        answer(&result, &self.secrets)
            .map_err(|error| Fault::Call(format!("the result of the tool `{name}` cannot be read: {error}")))
    }
}

/// Structured content if there is any; else the text; else, with images and the like, the blocks as they came.
fn answer(result: &CallToolResult, secrets: &Secrets) -> serde_json::Result<Answer> {
    let texts = || result.content.iter().map(|block| block.as_text().map(|block| block.text.as_str()));
    if result.is_error == Some(true) {
        let message = secrets.hide(&texts().flatten().collect::<Vec<_>>().join("\n"));
        return Ok(Answer::error(if message.is_empty() { "the tool reported an error" } else { &message }));
    }
    Ok(Answer::result(match (&result.structured_content, texts().collect::<Option<Vec<_>>>()) {
        (Some(structured), _) => serde_json::from_value(structured.clone())?,
        (None, Some(texts)) if texts.is_empty() => Value::NULL,
        (None, Some(texts)) => texts.join("\n").into(),
        (None, None) => serde_json::from_value(serde_json::to_value(&result.content)?)?,
    }))
}

impl Host {
    /// Serves the `tool` nodes that no function of [`Host::tool`] does.
    #[must_use]
    pub fn mcp(mut self, servers: McpServers) -> Self {
        self.providers.push(Arc::new(servers));
        self
    }
}

impl Provider for McpServers {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Tool
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (servers, request) = (Arc::clone(&self.0.0), request.clone());
        servers.were_called.store(true, Ordering::Relaxed);
        let reporter = reply.reporter();
        network::spawn(reply, async move {
            let error = |cause: String| Answer::error(&servers.secrets.hide(&cause));
            servers.call(&request, &reporter).await.or_else(|fault| match fault {
                Fault::Setup(cause) => Err(Unready(error(cause))),
                Fault::Call(cause) => Ok(error(cause)),
            })
        })
    }
}
