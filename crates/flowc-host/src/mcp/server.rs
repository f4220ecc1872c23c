//! The connection to one MCP server, made when it is first needed and again if it is lost.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use reqwest::redirect::Policy;
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;
use tokio::sync::Mutex;

use super::config::Address;
use crate::network::{client_builder, explain};

/// Long enough for a launcher such as `npx` to fetch the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);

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
    connection: Mutex<Option<Arc<Connection>>>,
}

pub(super) struct Connection {
    pub service: RunningService<RoleClient, ()>,
    pub tools: HashSet<String>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Server {
    pub fn new(name: String, address: Address) -> Server {
        Server { name, address, connection: Mutex::new(None) }
    }

    pub async fn connection(&self) -> Result<Arc<Connection>, String> {
        let mut connection = self.connection.lock().await;
        if let Some(open) = connection.as_ref().filter(|open| !open.service.is_transport_closed()) {
            return Ok(Arc::clone(open));
        }
        let opened = tokio::time::timeout(START_TIMEOUT, self.connect()).await.unwrap_or_else(|late| Err(late.into()));
        let opened =
            opened.map_err(|error| format!("the MCP server `{}` did not start: {}", self.name, explain(&*error)))?;
        Ok(Arc::clone(connection.insert(Arc::new(opened))))
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let service = match &self.address {
            Address::Process { command: program, arguments, environment, folder } => {
                let mut command = Command::new(program);
                let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
                command.args(arguments).env_clear().envs(inherited).envs(environment);
                if let Some(folder) = folder {
                    command.current_dir(folder);
                }
                ().serve(TokioChildProcess::new(command).map_err(|error| format!("{program}: {error}"))?).await?
            }
            Address::Remote { url, headers } => {
                let headers = headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
                let headers = headers.collect::<Result<_, Failure>>()?;
                // A redirect could take those headers to another origin.
                let client = client_builder().default_headers(headers).redirect(Policy::none()).build()?;
                let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                ().serve(StreamableHttpClientTransport::with_client(client, settings)).await?
            }
        };
        let tools = service.list_all_tools().await?.into_iter().map(|tool| tool.name.into_owned()).collect();
        Ok(Connection { service, tools })
    }
}
