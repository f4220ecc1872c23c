//! The life cycle of one configured MCP server.
//!
//! A server is started, or connected to, when a call first needs it, and again after its connection is lost. Starting
//! runs as a task of its own, whose outcome all waiting calls share, so concurrent calls start one process between
//! them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::config::{Address, Entry, EntryError};
use super::connection::Connection;
use super::error::Error;
use super::shutdown::Shutdown;
use flowc_runtime::provider::Reporter;

/// A start that takes longer than this is reported in the log.
const SLOW_START: Duration = Duration::from_secs(2);

/// An attempt to connect, which holds `None` until it has ended. All the calls that wait for the server share it.
type StartAttempt = watch::Receiver<Option<Result<Arc<Connection>, Error>>>;

/// Why a server could not be asked for its tools. Each variant starts with the name of the server.
#[derive(Debug, thiserror::Error)]
pub(super) enum ServerError {
    #[error("the MCP server `{0}` {1}")]
    Misconfigured(String, Arc<EntryError>),
    #[error("the MCP server `{0}` did not start: {1}")]
    NotStarted(String, Error),
    #[error("the MCP server `{0}` did not list its tools: {1}")]
    NotListed(String, Error),
    #[error("could not connect to the MCP server `{0}`: {1}")]
    Unreachable(String, Error),
}

impl ServerError {
    /// Whether the configuration must change. A remote server may be down only for a while, so that does not count.
    pub fn is_setup_error(&self) -> bool {
        matches!(self, ServerError::Misconfigured(..) | ServerError::NotStarted(..))
    }
}

pub(super) struct Server {
    pub name: String,
    address: Result<Arc<Address>, Arc<EntryError>>,
    latest: Mutex<Option<StartAttempt>>,
    /// Whether the latest start has been reported as slow, so that only one of the waiting calls reports it.
    was_reported_slow: AtomicBool,
}

impl Server {
    pub fn new(Entry { name, address }: Entry) -> Server {
        Server {
            name,
            address: address.map(Arc::new).map_err(Arc::new),
            latest: Mutex::new(None),
            was_reported_slow: AtomicBool::new(false),
        }
    }

    fn latest(&self) -> MutexGuard<'_, Option<StartAttempt>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest connection, which may have been lost since.
    pub fn last_connection(&self) -> Option<Arc<Connection>> {
        self.latest().as_ref()?.borrow().clone()?.ok()
    }

    pub fn is_disabled(&self) -> bool {
        self.address.as_ref().is_err_and(|error| matches!(**error, EntryError::Disabled))
    }

    /// Whether no attempt to connect has ended yet, so that the server's tools are unknown.
    pub fn is_starting(&self) -> bool {
        self.address.is_ok() && self.latest().as_ref().is_none_or(|start| start.borrow().is_none())
    }

    /// Returns an open connection. Its list of tools is fetched again if it lacks `tool`, or if the server has said that
    /// the list has changed. `reporter` is told if the start is slow.
    pub async fn connect_for_tool(
        &self,
        tool: Option<&str>,
        shutdown: &Shutdown,
        reporter: Option<&Reporter>,
    ) -> Result<Arc<Connection>, ServerError> {
        let wanted_at = Instant::now();
        let address = self.address.as_ref();
        let address = address.map_err(|error| ServerError::Misconfigured(self.name.clone(), Arc::clone(error)))?;
        let attempt = async || {
            let connection = self.connect(address, shutdown, reporter).await?;
            if tool.is_some_and(|tool| !connection.has_tool(tool)) {
                connection.refresh_tools(wanted_at).await?;
            } else if let Some(changed_at) = connection.tools_changed_at() {
                connection.refresh_tools(changed_at).await?;
            }
            Ok(connection)
        };
        let outcome = match attempt().await {
            Err(Error::SessionExpired) => attempt().await,
            outcome => outcome,
        };
        outcome.map_err(|error| match **address {
            Address::Process(_) if self.last_connection().is_some() => ServerError::NotListed(self.name.clone(), error),
            Address::Process(_) => ServerError::NotStarted(self.name.clone(), error),
            Address::Remote(_) => ServerError::Unreachable(self.name.clone(), error),
        })
    }

    async fn connect(
        &self,
        address: &Arc<Address>,
        shutdown: &Shutdown,
        reporter: Option<&Reporter>,
    ) -> Result<Arc<Connection>, Error> {
        let mut start = self.current_start(address, shutdown);
        let is_slow = timeout(SLOW_START, start.wait_for(Option::is_some)).await.is_err();
        if let Some(reporter) = reporter
            && is_slow
            && !self.was_reported_slow.swap(true, Ordering::Relaxed)
        {
            reporter.log("info", format!("waiting for the MCP server `{}` to start", self.name));
        }
        let outcome = start.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or(Err(Error::Closed))
    }

    /// The attempt that is under way or has an open connection, or else a new one.
    fn current_start(&self, address: &Arc<Address>, shutdown: &Shutdown) -> StartAttempt {
        let mut latest = self.latest();
        let is_current = |start: &&StartAttempt| match &*start.borrow() {
            None => true,
            Some(outcome) => outcome.as_ref().is_ok_and(|connection| connection.is_open()),
        };
        if let Some(start) = latest.as_ref().filter(is_current) {
            return start.clone();
        }
        self.was_reported_slow.store(false, Ordering::Relaxed);
        let (sender, start) = watch::channel(None);
        let (address, shutdown) = (Arc::clone(address), shutdown.clone());
        // The start has its own task, so that a call which times out does not abort a slow start that its retry needs.
        tokio::spawn(async move {
            let mut watcher = shutdown.clone();
            let outcome = tokio::select! {
                biased;
                () = watcher.requested() => Err(Error::Closed),
                outcome = Connection::open(&address, &shutdown) => outcome.map(Arc::new),
            };
            sender.send_replace(Some(outcome));
        });
        latest.insert(start).clone()
    }
}
