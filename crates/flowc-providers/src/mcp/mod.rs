//! Calls the tools of MCP servers, and describes them to models.
//!
//! A call passes through these modules, from the top down:
//!
//! - `config` reads the file that lists the servers, and `routing` finds the one that has the tool.
//! - `listing` answers the question which tools an agent gets, through the same modules as a call.
//! - `signatures` lists the tools of all servers, for the compiler's checks.
//! - `server` starts that server if it is not running.
//! - `connection` speaks MCP: the handshake, the list of tools, and the call.
//! - `rpc` matches JSON-RPC responses to requests and puts a timeout on each. `message` parses and writes them.
//! - `transport` carries the messages over stdio or HTTP.
//!
//! The client is flowc's own, because it must see what a general library hides: a response that cannot be parsed has to
//! fail its call, and integers of any size have to keep their digits.

mod config;
mod connection;
mod env_file;
mod error;
mod headers;
mod listing;
mod media;
mod message;
mod routing;
mod rpc;
mod server;
mod shutdown;
mod signatures;
mod transport;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use flowc_vm::protocol::ToolRequest;
use flowc_vm::{Answer, Request, RequestKind, Value};
use tokio::sync::watch;
use tokio::time::timeout;

pub use self::config::InvalidMcpConfig;
use self::error::{Error, Malformed};
use self::message::field;
use self::routing::{Route, RoutingError};
use self::rpc::Timeouts;
use self::server::Server;
use self::shutdown::Shutdown;
pub use self::signatures::McpListingError;
use crate::network;
use crate::secrets::Secrets;
use flowc_runtime::host_tools::{ToolListing, ToolQuery};
use flowc_runtime::provider::{MissingSetup, Provider, Reply, Reporter, Work};
use flowc_system::files::FileError;

/// The timeouts of a call, unless its node's `timeoutMs` is longer.
const CALL_TIMEOUTS: Timeouts = Timeouts { idle: Duration::from_secs(5 * 60), total: Duration::from_secs(60 * 60) };

/// The most bytes in the message of a failed call, which may quote a server's error page.
const MAX_ERROR: usize = 4000;

/// The servers of an MCP configuration file. Each starts when one of its tools is first needed. Dropping the last clone stops
/// them, and waits until they have stopped.
#[derive(Clone)]
pub struct McpServers(Arc<StopOnDrop>);

/// Stops the servers when it is dropped. Calls hold the [`Servers`] but not this, so the drop happens on the host's own
/// thread, before the process exits.
struct StopOnDrop {
    servers: Arc<Servers>,
    /// Each call under way holds a receiver.
    calls: watch::Sender<()>,
    /// Each call and background task holds a receiver, as a [`Shutdown`].
    shutdown: watch::Sender<bool>,
}

struct Servers {
    all: Vec<Server>,
    secrets: Secrets,
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.stop();
    }
}

impl StopOnDrop {
    fn stop(&self) {
        /// Enough to close a server's input, then ask it to end, and then kill it.
        const STOP_TIMEOUT: Duration = Duration::from_secs(15);
        /// A call that has just been cancelled needs only a moment to tell its server.
        const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
        if !self.shutdown.is_closed() {
            let (calls, shutdown) = (self.calls.clone(), self.shutdown.clone());
            network::run_blocking(async move {
                let _ = timeout(CANCEL_TIMEOUT, calls.closed()).await;
                shutdown.send_replace(true);
                let _ = timeout(STOP_TIMEOUT, shutdown.closed()).await;
                shutdown.send_replace(false);
            });
        }
    }
}

impl McpServers {
    /// Reads a configuration file of Claude Desktop, Claude Code, Cursor or VS Code. An entry that cannot be used is
    /// not an error here. It is reported when a tool is called that no other server has.
    pub fn load(path: &Path) -> Result<McpServers, FileError> {
        let mut secrets = Secrets::default();
        Ok(McpServers::new(config::load(path, &mut secrets)?, secrets))
    }

    /// As [`load`](Self::load), for a value of the same shape as the file. Relative paths start at the current folder.
    pub fn from_value(configuration: &Value) -> Result<McpServers, InvalidMcpConfig> {
        let mut secrets = Secrets::default();
        Ok(McpServers::new(config::read(configuration, None, &mut secrets)?, secrets))
    }

    /// Stops the servers that are running, and waits until they have stopped. Calls that are under way fail. A later
    /// call starts its server again.
    pub fn stop(&self) {
        self.0.stop();
    }

    fn new(entries: Vec<config::Entry>, secrets: Secrets) -> McpServers {
        let all = entries.into_iter().map(Server::new).collect();
        let servers = Arc::new(Servers { all, secrets });
        McpServers(Arc::new(StopOnDrop { servers, calls: watch::Sender::new(()), shutdown: watch::Sender::new(false) }))
    }
}

/// Why a `tool` node has no result.
#[derive(Debug, thiserror::Error)]
enum CallError {
    #[error("the args of an MCP tool must be an object, not {0}")]
    ArgsNotObject(&'static str),
    #[error(transparent)]
    Routing(#[from] RoutingError),
    #[error("the tool `{tool}` failed: {cause}")]
    Failed { tool: String, cause: Error },
}

impl Servers {
    /// Calls `tool`, which is the body of `request`.
    async fn call(
        &self,
        request: &Request,
        tool: ToolRequest<'_>,
        shutdown: &Shutdown,
        reporter: &Reporter,
    ) -> Result<Answer, CallError> {
        let (name, arguments) = (tool.name(), tool.args());
        if arguments.as_object().is_none() {
            return Err(CallError::ArgsNotObject(arguments.description()));
        }
        let node_timeout = request.timeout_ms().map(Duration::from_millis);
        let grace = routing::grace(node_timeout);
        let attempt = async || {
            let Route { connection, tool, .. } = routing::find(&self.all, name, grace, shutdown, reporter).await?;
            Ok::<_, RoutingError>(connection.call(tool, arguments, request.key(), timeouts(node_timeout)).await)
        };
        let result = match attempt().await? {
            // This is the only failure that proves that the call was not carried out.
            Err(Error::SessionExpired) => attempt().await?,
            result => result,
        };
        let answer = result.and_then(|result| Ok(answer(&result, &self.secrets)?));
        answer.map_err(|cause| CallError::Failed { tool: name.to_owned(), cause })
    }

    fn error_answer(&self, error: &impl std::error::Error) -> Answer {
        Answer::error(&self.error_message(error))
    }

    /// Secrets are masked before the message is truncated, which could otherwise cut one in two.
    fn error_message(&self, error: &impl std::error::Error) -> String {
        let message = self.secrets.mask(&error.to_string());
        match message.len() > MAX_ERROR {
            true => format!("{}…", &message[..message.floor_char_boundary(MAX_ERROR)]),
            false => message,
        }
    }
}

/// The run enforces a node's `timeoutMs` itself. These timeouts only have to be longer.
fn timeouts(node_timeout: Option<Duration>) -> Timeouts {
    let minimum = node_timeout.map_or(Duration::ZERO, |timeout| timeout.saturating_add(Duration::from_secs(10)));
    Timeouts { idle: CALL_TIMEOUTS.idle.max(minimum), total: CALL_TIMEOUTS.total.max(minimum) }
}

/// Converts a tool's result. The node gets the structured content if there is any, and otherwise the text. If there are
/// other blocks, it gets the list of blocks, in which each image, audio and binary resource is a file. A file that is the
/// only block comes without the list.
fn answer(result: &Value, secrets: &Secrets) -> Result<Answer, Malformed> {
    let is_error = field(result, "isError").map_or(Some(false), Value::as_bool);
    let is_error = is_error.ok_or(Malformed::IsErrorNotBoolean)?;
    let structured = field(result, "structuredContent");
    // A tool may have nothing to say. But data under some other key must not be reported as an empty result.
    let is_standard = |key| matches!(key, "isError" | "resultType" | "structuredContent" | "_meta");
    let has_other_data = result.as_object().is_none_or(|fields| !fields.iter().all(|(key, _)| is_standard(key)));
    if has_other_data && !is_error && structured.is_none() && result.get("content").is_none() {
        return Err(Malformed::NoContent);
    }
    let blocks = field(result, "content").map_or(Some(&[][..]), Value::as_array);
    let blocks = blocks.ok_or(Malformed::ContentNotList)?;
    let texts = blocks.iter().map(text_of).collect::<Result<Vec<_>, _>>()?;
    if is_error {
        let message = secrets.mask(&texts.into_iter().flatten().collect::<Vec<_>>().join("\n"));
        return Ok(Answer::error(if message.is_empty() { "the tool reported an error" } else { &message }));
    }
    let files = Vec::from_iter(blocks.iter().enumerate().map(|(index, block)| media::file_of(index, block)));
    Ok(Answer::result(match (structured, texts.into_iter().collect::<Option<Vec<_>>>()) {
        (Some(structured), _) => with_files(structured, files.into_iter().flatten().collect()),
        (None, Some(texts)) if texts.is_empty() => Value::NULL,
        (None, Some(texts)) => texts.join("\n").into(),
        (None, None) if let [Some(file)] = &files[..] => file.clone(),
        (None, None) => blocks.iter().zip(files).map(|(block, file)| file.unwrap_or_else(|| block.clone())).collect(),
    }))
}

/// Adds the files that came beside structured content to it, under `files`. If the content has that key itself, the key
/// gets leading underscores. Content that is not an object goes under `value`.
fn with_files(structured: &Value, files: Vec<Value>) -> Value {
    if files.is_empty() {
        return structured.clone();
    }
    let mut fields = structured.as_object().cloned().unwrap_or_else(|| [("value", structured.clone())].into());
    let mut key = "files".to_owned();
    while fields.get(&key).is_some() {
        key.insert(0, '_');
    }
    fields.insert(&key, files.into());
    fields.into()
}

/// The text of a content block, or `None` for a block of another type.
fn text_of(block: &Value) -> Result<Option<&str>, Malformed> {
    match (block.get("type").and_then(Value::as_str), block.get("text").and_then(Value::as_str)) {
        (Some("text"), Some(text)) => Ok(Some(text)),
        (Some("text"), None) => Err(Malformed::BlockWithoutText),
        (Some(_), _) => Ok(None),
        (None, _) => Err(Malformed::BlockWithoutType),
    }
}

impl Provider for McpServers {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Tool
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn describe_tools(&self, query: ToolQuery<'_>) -> Option<ToolListing> {
        listing::begin(&self.0.servers, query, Shutdown(self.0.shutdown.subscribe()))
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (servers, request) = (Arc::clone(&self.0.servers), request.clone());
        let (shutdown, reporter) = (Shutdown(self.0.shutdown.subscribe()), reply.reporter());
        let in_flight = self.0.calls.subscribe();
        network::spawn(reply, async move {
            let _in_flight = in_flight;
            let Some(tool) = request.as_tool() else { return Ok(network::wrong_kind(&request)) };
            match servers.call(&request, tool, &shutdown, &reporter).await {
                Ok(answer) => Ok(answer),
                // A stored run waits until the configuration is corrected, rather than failing.
                Err(CallError::Routing(error)) if error.is_setup_error() => {
                    Err(MissingSetup(servers.error_answer(&error)))
                }
                Err(error) => Ok(servers.error_answer(&error)),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_may_be_empty_but_may_not_hold_its_data_elsewhere() {
        let read = |json| answer(&Value::from_json(json).unwrap(), &Secrets::default()).map(|answer| answer.to_value());
        for empty in ["{}", r#"{"content": null}"#, r#"{"content": [], "isError": false}"#] {
            assert_eq!(read(empty), Ok(Answer::result(Value::NULL).to_value()));
        }
        assert!(matches!(read(r#"{"total": 7}"#), Err(Malformed::NoContent)));
    }

    #[test]
    fn images_audio_and_binary_resources_become_files() {
        let json = |text: &str| Value::from_json(text).unwrap();
        let read = |result: String| {
            answer(&json(&result), &Secrets::default()).map(|answer| answer.as_result().unwrap().clone())
        };
        let image = r#"{"type": "image", "mimeType": "image/png", "data": "SG\nk"}"#;
        let file = r#"{"name": "image-1.png", "mediaType": "image/png", "data": "SGk="}"#;
        assert_eq!(read(format!(r#"{{"content": [{image}]}}"#)), Ok(json(file)));
        let structured = read(format!(r#"{{"content": [{image}], "structuredContent": {{"width": 3}}}}"#));
        assert_eq!(structured, Ok(json(&format!(r#"{{"width": 3, "files": [{file}]}}"#))));

        let mixed = r#"{"content": [{"type": "text", "text": "Here"}, {"type": "audio", "mimeType": "audio/wav", "data": "SGk="},
            {"type": "resource", "resource": {"uri": "file:///a/my%20bill.pdf?v=2", "blob": "JVBERi0xLjc="}}]}"#;
        let expected = r#"[{"type": "text", "text": "Here"}, {"name": "audio-2.wav", "mediaType": "audio/wav", "data": "SGk="},
            {"name": "my bill.pdf", "mediaType": "application/pdf", "data": "JVBERi0xLjc="}]"#;
        assert_eq!(read(mixed.to_owned()), Ok(json(expected)));

        let beside = |content: &str| read(format!(r#"{{"content": [{image}], "structuredContent": {content}}}"#));
        assert_eq!(beside(r#"{"files": 2}"#), Ok(json(&format!(r#"{{"files": 2, "_files": [{file}]}}"#))));
        assert_eq!(beside("[1]"), Ok(json(&format!(r#"{{"value": [1], "files": [{file}]}}"#))));

        let with_data = |data| format!(r#"{{"type": "image", "mimeType": "image/png", "data": "{data}"}}"#);
        let (in_url, damaged) = (with_data("data:image/png;base64,SGk="), with_data("?"));
        assert_eq!(read(format!(r#"{{"content": [{in_url}, {damaged}]}}"#)), Ok(json(&format!("[{file}, {damaged}]"))));
    }

    #[test]
    fn a_longer_timeout_of_the_node_is_not_cut_short() {
        let day = Duration::from_secs(24 * 60 * 60);
        assert!(timeouts(Some(day)).idle > day && timeouts(Some(day)).total > day);
        assert_eq!(timeouts(Some(Duration::from_secs(1))).idle, timeouts(None).idle);
    }
}
