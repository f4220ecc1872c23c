//! Answers `tool` nodes from MCP servers.

mod config;
mod server;

use std::path::Path;
use std::sync::Arc;

use flowc_vm::{Answer, Request, RequestKind, Value};
use futures_util::future::join_all;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::json;

use self::server::{Connection, Server};
use crate::drive::{Provider, Reply, Work};
use crate::{FileError, Host, kind_of, network};

/// The servers of an `mcpServers` file. Each starts when a tool is first called, and stops when the last clone is dropped.
#[derive(Clone)]
pub struct McpServers(Arc<[Server]>);

impl McpServers {
    /// Reads the file.
    pub fn load(path: &Path) -> Result<McpServers, FileError> {
        Ok(McpServers(config::load(path)?.into_iter().map(|(name, address)| Server::new(name, address)).collect()))
    }

    /// The one server that has the tool, and the tool's name there. `server/tool` chooses between several.
    async fn find<'a>(&self, name: &'a str) -> Result<(Arc<Connection>, &'a str), String> {
        let chosen = name.split_once('/').filter(|(server, _)| self.0.iter().any(|known| known.name == *server));
        let tool = chosen.map_or(name, |(_, tool)| tool);
        let servers = self.0.iter().filter(|server| chosen.is_none_or(|(chosen, _)| server.name == chosen));
        let connections = join_all(servers.clone().map(Server::connection)).await;

        let open =
            || servers.clone().zip(&connections).filter_map(|(server, open)| Some((server, open.as_ref().ok()?)));
        let mut owners = open().filter(|(_, connection)| connection.tools.contains(tool));
        match (owners.next(), owners.next()) {
            (Some((_, connection)), None) => Ok((Arc::clone(connection), tool)),
            (Some((Server { name: one, .. }, _)), Some((Server { name: other, .. }, _))) => Err(format!(
                "the MCP servers `{one}` and `{other}` both have the tool `{tool}`; name it as `{one}/{tool}`"
            )),
            (None, _) => {
                connections.iter().try_for_each(|connection| connection.as_ref().map(drop).map_err(String::clone))?;
                let mut known: Vec<&str> = open().flat_map(|(_, open)| open.tools.iter().map(String::as_str)).collect();
                known.sort_unstable();
                known.truncate(50);
                Err(format!("no MCP server has the tool `{name}`; they have: {}", known.join(", ")))
            }
        }
    }

    async fn call(&self, request: &Request) -> Result<Answer, String> {
        let name = request.payload().get("name").and_then(Value::as_str).unwrap_or_default();
        let arguments = request.payload().get("args").unwrap_or(&Value::NULL);
        if arguments.as_object().is_none() {
            return Err(format!("the args of an MCP tool must be an object, not {}", kind_of(arguments)));
        }
        let (connection, tool) = self.find(name).await?;
        let call = json!({"name": tool, "arguments": arguments, "_meta": {"flowc/idempotencyKey": request.key()}});
        let call: CallToolRequestParams = serde_json::from_value(call).map_err(|error| error.to_string())?;
        let result = connection.service.call_tool(call).await;
        let result = result.map_err(|error| format!("the tool `{name}` failed: {}", network::explain(&error)))?;
        answer(&result).map_err(|error| format!("the result of the tool `{name}` cannot be read: {error}"))
    }
}

/// Structured content if there is any; else the text; else, with images and the like, the blocks as they came.
fn answer(result: &CallToolResult) -> serde_json::Result<Answer> {
    let texts = || result.content.iter().map(|block| block.as_text().map(|block| block.text.as_str()));
    if result.is_error == Some(true) {
        let message = texts().flatten().collect::<Vec<_>>().join("\n");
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
        self.providers.insert(0, Arc::new(servers));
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
        let (servers, request) = (self.clone(), request.clone());
        network::spawn(reply, async move { servers.call(&request).await.unwrap_or_else(|cause| Answer::error(&cause)) })
    }
}
