//! The MCP protocol on one connection: the handshake, the list of tools, and calls.
//!
//! There are two generations of the protocol. Up to 2025-11-25, a connection opens with `initialize`. From 2026-07-28
//! on there is no handshake: each request names its version, and `server/discover` lists those that the server knows.
//!
//! flowc sends `initialize` first, and `server/discover` only if that is rejected. A server of the new generation
//! rejects `initialize` at once. The other order would be slower, since older servers may ignore an unknown request or
//! exit.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use flowc_runtime::host_tools::Tool;
use flowc_vm::{Object, Value};
use reqwest::header::HeaderMap;
use tokio::time::{Instant, sleep, timeout};

use super::config::Address;
use super::error::{Error, InputRequired, METHOD_NOT_FOUND, Malformed, RpcError};
use super::headers::{self, HeaderArgument};
use super::message::{field, object, plain_text};
use super::rpc::{INITIALIZE, INITIALIZED, RpcClient, Timeouts};
use super::shutdown::Shutdown;
use super::transport::Transport;

/// The last version that has `initialize`. A server may answer with an earlier one, whose tools work in the same way.
const SESSION_VERSION: &str = "2025-11-25";
const STATELESS_VERSION: &str = "2026-07-28";

/// The time for opening a connection, or for reading a list of tools. A launcher such as `npx` may first fetch the
/// server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const START_TIMEOUTS: Timeouts = Timeouts { idle: START_TIMEOUT, total: START_TIMEOUT };

const MAX_PAGES: usize = 1000;

/// How often, and after what wait, a call is continued when the server hands back its state instead of a result.
const MAX_CONTINUATIONS: u32 = 10;
const CONTINUATION_DELAY: Duration = Duration::from_millis(50);

/// An open connection. Dropping it ends the server's process or session.
pub(super) struct Connection {
    rpc: Arc<RpcClient>,
    /// The server's tools by name, as it last listed them.
    tools: Mutex<BTreeMap<String, ListedTool>>,
    /// When the latest successful fetch of the list of tools began. It is locked during a fetch.
    listed_at: tokio::sync::Mutex<Instant>,
    pub opened_at: Instant,
}

struct ListedTool {
    description: String,
    input_schema: Value,
    output_schema: Value,
    /// The arguments that are repeated in headers.
    header_arguments: Vec<HeaderArgument>,
}

impl ListedTool {
    fn read(tool: &Value) -> ListedTool {
        let description = ["description", "title"].into_iter().find_map(|name| tool.get(name)?.as_str());
        let input_schema = tool.get("inputSchema").cloned().unwrap_or_default();
        let output_schema = tool.get("outputSchema").cloned().unwrap_or_default();
        let header_arguments = headers::header_arguments(&input_schema);
        ListedTool {
            description: description.unwrap_or_default().to_owned(),
            input_schema,
            output_schema,
            header_arguments,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.rpc.close(Error::Closed);
    }
}

impl Connection {
    /// Connects, agrees on a protocol version, and reads the list of tools.
    pub async fn open(address: &Address, shutdown: &Shutdown) -> Result<Connection, Error> {
        let opening = async {
            let mut connection = Connection::connect(address, shutdown).await?;
            connection.list_tools().await?;
            connection.opened_at = Instant::now();
            *connection.listed_at.get_mut() = connection.opened_at;
            Ok(connection)
        };
        timeout(START_TIMEOUT, opening).await.unwrap_or(Err(Error::TotalTimeout(START_TIMEOUT)))
    }

    /// A `url` may be of either HTTP transport, whatever its `type` says, so the other one is tried if the first is
    /// refused.
    async fn connect(address: &Address, shutdown: &Shutdown) -> Result<Connection, Error> {
        let (first, second) = match address {
            Address::Process(launch) => return Connection::handshake(Transport::Stdio(launch), shutdown).await,
            Address::Remote(remote) if remote.is_sse => (Transport::HttpSse(remote), Transport::StreamableHttp(remote)),
            Address::Remote(remote) => (Transport::StreamableHttp(remote), Transport::HttpSse(remote)),
        };
        match Connection::handshake(first, shutdown).await {
            Err(error @ (Error::Http { status: 400 | 404 | 405, .. } | Error::IdleTimeout(_))) => {
                Connection::handshake(second, shutdown).await.map_err(|_| error)
            }
            outcome => outcome,
        }
    }

    async fn handshake(transport: Transport<'_>, shutdown: &Shutdown) -> Result<Connection, Error> {
        let (rpc, now) = (transport.open(shutdown.clone())?, Instant::now());
        let connection = Connection { rpc, tools: Mutex::default(), listed_at: now.into(), opened_at: now };
        match connection.initialize().await {
            Err(rejection @ (Error::Rpc(_) | Error::Malformed(_) | Error::Http { status: 400..500, .. })) => {
                // If the server does not know this request either, the first error says more.
                connection.discover().await.map_err(|error| match error {
                    Error::UnsupportedVersions(_) => error,
                    _ => rejection,
                })?;
            }
            outcome => outcome?,
        }
        Ok(connection)
    }

    async fn initialize(&self) -> Result<(), Error> {
        let params =
            [("protocolVersion", SESSION_VERSION.into()), ("capabilities", object([])), ("clientInfo", client_info())];
        let result = self.rpc.request(INITIALIZE, params.into(), HeaderMap::new(), START_TIMEOUTS).await?;
        let version = result.get("protocolVersion").and_then(Value::as_str);
        let version = version.ok_or(Malformed::NoVersion)?;
        let _ = self.rpc.session_version.set(version.to_owned());
        self.rpc.notify(INITIALIZED, None);
        Ok(())
    }

    async fn discover(&self) -> Result<(), Error> {
        /// The server has just answered `initialize`, so it is not still starting.
        const TIMEOUT: Duration = Duration::from_secs(3);
        let timeouts = Timeouts { idle: TIMEOUT, total: TIMEOUT };
        let result = self.request("server/discover", Object::default(), &[], timeouts).await?;
        let versions = list(&result, "supportedVersions")?;
        match versions.iter().any(|version| version.as_str() == Some(STATELESS_VERSION)) {
            true => Ok(()),
            false => Err(Error::UnsupportedVersions(versions.iter().map(plain_text).collect())),
        }
    }

    /// Sends a request in the form of the server's generation.
    async fn request(
        &self,
        method: &'static str,
        mut params: Object,
        marked: &[HeaderArgument],
        timeouts: Timeouts,
    ) -> Result<Value, Error> {
        let mut headers = HeaderMap::new();
        if self.rpc.session_version.get().is_none() {
            let mut meta = params.remove("_meta").and_then(Value::into_object).unwrap_or_default();
            meta.insert("io.modelcontextprotocol/protocolVersion", STATELESS_VERSION.into());
            meta.insert("io.modelcontextprotocol/clientCapabilities", object([]));
            meta.insert("io.modelcontextprotocol/clientInfo", client_info());
            params.insert("_meta", meta.into());
            headers = headers::of_request(STATELESS_VERSION, method, &params, marked);
        }
        let outcome = self.rpc.request(method, params, headers, timeouts).await;
        // The server may be stuck permanently. Unless other calls still rely on it, the next call restarts it.
        if matches!(outcome, Err(Error::IdleTimeout(_) | Error::TotalTimeout(_))) && self.rpc.is_idle() {
            self.rpc.close(Error::Closed);
        }
        outcome
    }

    pub fn is_open(&self) -> bool {
        self.rpc.is_open()
    }

    fn tools(&self) -> MutexGuard<'_, BTreeMap<String, ListedTool>> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tools().contains_key(name)
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools().keys().cloned().collect()
    }

    /// Returns the name, the input schema and the output schema of each tool. A schema that is missing is null.
    pub fn tool_schemas(&self) -> Vec<(String, Value, Value)> {
        let tools = self.tools();
        tools.iter().map(|(name, tool)| (name.clone(), tool.input_schema.clone(), tool.output_schema.clone())).collect()
    }

    /// Describes the tools that `is_wanted` selects, in the order of their names. Each is named `server/tool`.
    pub fn describe_tools(&self, server: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Tool> {
        let describe = |(name, tool): (&String, &ListedTool)| {
            Tool::new(format!("{server}/{name}")).description(&tool.description).parameters(tool.input_schema.clone())
        };
        self.tools().iter().filter(|(name, _)| is_wanted(name)).map(describe).collect()
    }

    /// When the server last said that its list of tools had changed.
    pub fn tools_changed_at(&self) -> Option<Instant> {
        *self.rpc.tools_changed_at.borrow()
    }

    /// Reads the list of tools again, unless that has been done since `wanted_at`. Concurrent calls share one fetch.
    pub async fn refresh_tools(&self, wanted_at: Instant) -> Result<(), Error> {
        let refresh = async {
            let mut listed_at = self.listed_at.lock().await;
            if *listed_at < wanted_at {
                let began = Instant::now();
                self.list_tools().await?;
                *listed_at = began;
            }
            Ok(())
        };
        timeout(START_TIMEOUT, refresh).await.unwrap_or(Err(Error::TotalTimeout(START_TIMEOUT)))
    }

    async fn list_tools(&self) -> Result<(), Error> {
        let (mut tools, mut cursors, mut params) = (BTreeMap::new(), HashSet::new(), Object::default());
        for _ in 0..MAX_PAGES {
            let page = match self.request("tools/list", params, &[], START_TIMEOUTS).await {
                // The server offers only prompts or resources.
                Err(Error::Rpc(RpcError { code: Some(METHOD_NOT_FOUND), .. })) => return Ok(()),
                outcome => outcome?,
            };
            for tool in list(&page, "tools")? {
                if let Some(name) = tool.get("name").and_then(Value::as_str) {
                    tools.insert(name.to_owned(), ListedTool::read(tool));
                }
            }
            // A cursor that comes a second time leads only to pages that have been read.
            match field(&page, "nextCursor").filter(|cursor| cursors.insert(plain_text(cursor))) {
                Some(cursor) => params = [("cursor", cursor.clone())].into(),
                None => {
                    *self.tools() = tools;
                    return Ok(());
                }
            }
        }
        Err(Error::TooManyPages(MAX_PAGES))
    }

    /// Calls a tool, and returns the `result` of the response. `key` is the same for every attempt of a node.
    pub async fn call(&self, tool: &str, arguments: &Value, key: &str, timeouts: Timeouts) -> Result<Value, Error> {
        let marked = self.tools().get(tool).map(|listed| listed.header_arguments.clone()).unwrap_or_default();
        let meta = object([("flowc/idempotencyKey", key.into())]);
        let mut params = Object::from([("name", tool.into()), ("arguments", arguments.clone()), ("_meta", meta)]);
        for round in 1..=MAX_CONTINUATIONS + 1 {
            let result = self.request("tools/call", params.clone(), &marked, timeouts).await?;
            match field(&result, "resultType").map(plain_text).as_deref() {
                None | Some("complete") => return Ok(result),
                Some("input_required") => params.insert("requestState", state_to_continue_with(&result)?),
                Some(other) => return Err(Malformed::UnknownResultType(other.to_owned()).into()),
            };
            if round <= MAX_CONTINUATIONS {
                sleep(CONTINUATION_DELAY * round).await;
            }
        }
        Err(Error::InputRequired(InputRequired::TooManyContinuations(MAX_CONTINUATIONS)))
    }
}

/// An input-required result that asks for no input only hands over the state of an unfinished call, to be sent back.
fn state_to_continue_with(result: &Value) -> Result<Value, Error> {
    let requests = result.get("inputRequests").and_then(Value::as_object).into_iter().flat_map(Object::iter);
    let describe = |(key, request): (&str, &Value)| {
        let method = request.get("method").and_then(Value::as_str).unwrap_or(key);
        let question = request.get("params").and_then(|params| params.get("message")?.as_str());
        question.map_or_else(|| method.to_owned(), |question| format!("{method} ({question})"))
    };
    let wanted: Vec<String> = requests.map(describe).collect();
    match field(result, "requestState") {
        _ if !wanted.is_empty() => Err(Error::InputRequired(InputRequired::Requests(wanted))),
        Some(state) => Ok(state.clone()),
        None => Err(Error::InputRequired(InputRequired::Unspecified)),
    }
}

fn list<'a>(result: &'a Value, name: &'static str) -> Result<&'a [Value], Malformed> {
    result.get(name).and_then(Value::as_array).ok_or(Malformed::NoList(name))
}

fn client_info() -> Value {
    object([("name", "flowc".into()), ("version", env!("CARGO_PKG_VERSION").into())])
}
