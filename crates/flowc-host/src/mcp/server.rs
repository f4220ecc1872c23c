//! The connection to one MCP server, made when it is first needed and again if it is lost.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use reqwest::redirect::Policy;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use tokio::process::Command;
use tokio::sync::{Mutex, Notify, RwLock};

use super::config::Address;
use super::fault::{Fault, explain};
use crate::drive::Reporter;
use crate::network::client_builder;

/// Long enough for a launcher such as `npx` to fetch the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A start that takes longer is mentioned.
const SLOW_START: Duration = Duration::from_secs(2);

/// All that a server's process gets of this one's environment, which holds the keys of models.
const INHERITED: [&str; 17] = [
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "USER",
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

pub(super) struct Server {
    pub name: String,
    address: Address,
    connection: Arc<Mutex<Option<Arc<Connection>>>>,
    stopping: Notify,
}

pub(super) struct Connection {
    /// Calls share it, and stopping takes it alone.
    service: RwLock<RunningService<RoleClient, ()>>,
    pub tools: HashSet<String>,
    /// A call learns of it before the service does, and its retry must not find this connection again.
    is_lost: AtomicBool,
}

impl Connection {
    pub async fn call(&self, call: CallToolRequestParams) -> Result<CallToolResult, ServiceError> {
        let result = self.service.read().await.call_tool(call).await;
        self.is_lost.fetch_or(matches!(result, Err(ServiceError::TransportClosed)), Ordering::Relaxed);
        result
    }

    async fn is_open(&self) -> bool {
        !self.is_lost.load(Ordering::Relaxed) && !self.service.read().await.is_transport_closed()
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Server {
    pub fn new(name: String, address: Address) -> Arc<Server> {
        Arc::new(Server { name, address, connection: Arc::default(), stopping: Notify::new() })
    }

    pub async fn connection(self: &Arc<Self>, reporter: &Reporter) -> Result<Arc<Connection>, Fault> {
        let mut connection = Arc::clone(&self.connection).lock_owned().await;
        if let Some(open) = connection.as_ref()
            && open.is_open().await
        {
            return Ok(Arc::clone(open));
        }
        // A task of its own, so that a call which times out does not end a slow start that its retry needs.
        let server = Arc::clone(self);
        let mut started = tokio::spawn(async move {
            let opened = server.start().await;
            // A start that failed has left the killing of its process to a task, which must run before `stop` returns.
            tokio::task::yield_now().await;
            Ok::<_, Failure>(Arc::clone(connection.insert(Arc::new(opened?))))
        });
        let opened = match tokio::time::timeout(SLOW_START, &mut started).await {
            Ok(opened) => opened,
            Err(_) => {
                reporter.log("info", format!("waiting for the MCP server `{}` to start", self.name));
                started.await
            }
        };
        let opened = opened.unwrap_or_else(|panic| Err(panic.into()));
        opened.map_err(|error| match self.address {
            Address::Process { .. } => {
                Fault::Setup(format!("the MCP server `{}` did not start: {}", self.name, explain(&*error)))
            }
            // It may only be down for a while, which is for the flow's `retry` and handlers to deal with.
            Address::Remote { .. } => {
                Fault::Call(format!("could not connect to the MCP server `{}`: {}", self.name, explain(&*error)))
            }
        })
    }

    async fn start(&self) -> Result<Connection, Failure> {
        match tokio::time::timeout(START_TIMEOUT, select(pin!(self.connect()), pin!(self.stopping.notified()))).await {
            Ok(Either::Left((opened, _))) => opened,
            Ok(Either::Right(_)) => Err("it was stopped".into()),
            Err(_) => Err(format!("it was silent for {} s", START_TIMEOUT.as_secs()).into()),
        }
    }

    pub async fn stop(&self) {
        self.stopping.notify_one();
        if let Some(open) = self.connection.lock().await.take() {
            let _ = open.service.write().await.close().await;
        }
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let service = match &self.address {
            Address::Process { command: program, arguments, environment, folder } => {
                let mut command = Command::new(program);
                let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
                command.args(arguments).env_clear().envs(inherited).envs(environment);
                if let Some(folder) = folder {
                    // Starting the process would blame the command.
                    std::fs::read_dir(folder).map_err(|error| format!("its `cwd` {folder:?}: {error}"))?;
                    command.current_dir(folder);
                }
                let started = TokioChildProcess::builder(command).stderr(super::log::pipe()?).spawn();
                ().serve(started.map_err(|error| format!("{program}: {error}"))?.0).await?
            }
            Address::Remote { url, headers } => {
                let headers = headers.iter().map(|(name, value)| {
                    let header = name.parse().ok().zip(value.trim().parse().ok());
                    header.ok_or_else(|| format!("the header {name:?} has a character that no header may hold"))
                });
                let headers = headers.collect::<Result<_, _>>()?;
                // A redirect could take those headers to another origin.
                let client = client_builder().default_headers(headers).redirect(Policy::none()).build()?;
                let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                ().serve(StreamableHttpClientTransport::with_client(client, settings)).await?
            }
        };
        let tools = service.list_all_tools().await?.into_iter().map(|tool| tool.name.into_owned()).collect();
        Ok(Connection { service: RwLock::new(service), tools, is_lost: AtomicBool::new(false) })
    }
}
