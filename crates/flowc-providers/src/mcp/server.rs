//! One configured server, which is started when it is first needed and again after it is lost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::config::{Address, Entry, EntryError};
use super::connection::Connection;
use super::error::{Error, Fault};
use super::transport::Shutdown;
use flowc_runtime::provider::Reporter;

/// A start that takes longer is mentioned.
const SLOW_START: Duration = Duration::from_secs(2);

/// An attempt to connect, which holds `None` until it has ended. All the calls that wait for the server share it.
type Start = watch::Receiver<Option<Result<Arc<Connection>, Error>>>;

pub(super) struct Server {
    pub name: String,
    address: Result<Arc<Address>, EntryError>,
    latest: Mutex<Option<Start>>,
    /// Whether the latest start has been mentioned as slow. Of the calls that wait for it, only one does so.
    was_mentioned: AtomicBool,
}

impl Server {
    pub fn new(Entry { name, address }: Entry) -> Server {
        Server { name, address: address.map(Arc::new), latest: Mutex::new(None), was_mentioned: AtomicBool::new(false) }
    }

    fn latest(&self) -> MutexGuard<'_, Option<Start>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest connection, which may have been lost since.
    pub fn last_connection(&self) -> Option<Arc<Connection>> {
        self.latest().as_ref()?.borrow().clone()?.ok()
    }

    /// Whether no attempt to connect has ended yet, so that the server's tools are unknown.
    pub fn is_starting(&self) -> bool {
        self.address.is_ok() && self.latest().as_ref().is_none_or(|start| start.borrow().is_none())
    }

    /// An open connection. If it lacks `tool`, its list of tools is no older than this call.
    pub async fn look_for(
        &self,
        tool: &str,
        shutdown: &Shutdown,
        reporter: &Reporter,
    ) -> Result<Arc<Connection>, Fault> {
        let wanted_at = Instant::now();
        let address = self.address.as_ref();
        let address = address.map_err(|error| Fault::Setup(format!("the MCP server `{}` {error}", self.name)))?;
        let look = async || {
            let connection = self.connect(address, shutdown, reporter).await?;
            if !connection.has_tool(tool) {
                connection.refresh_tools(wanted_at).await?;
            }
            Ok(connection)
        };
        let outcome = match look().await {
            Err(Error::SessionExpired) => look().await,
            outcome => outcome,
        };
        outcome.map_err(|error| match **address {
            Address::Process(_) if self.last_connection().is_some() => {
                Fault::Call(format!("the MCP server `{}` did not list its tools: {error}", self.name))
            }
            Address::Process(_) => Fault::Setup(format!("the MCP server `{}` did not start: {error}", self.name)),
            // It may only be down for a while, which is for the flow's `retry` and handlers to deal with.
            Address::Remote(_) => Fault::Call(format!("could not connect to the MCP server `{}`: {error}", self.name)),
        })
    }

    async fn connect(
        &self,
        address: &Arc<Address>,
        shutdown: &Shutdown,
        reporter: &Reporter,
    ) -> Result<Arc<Connection>, Error> {
        let mut start = self.current_start(address, shutdown);
        let is_slow = timeout(SLOW_START, start.wait_for(Option::is_some)).await.is_err();
        if is_slow && !self.was_mentioned.swap(true, Ordering::Relaxed) {
            reporter.log("info", format!("waiting for the MCP server `{}` to start", self.name));
        }
        let outcome = start.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or(Err(Error::Closed))
    }

    /// The attempt that is under way or has an open connection, or else a new one.
    fn current_start(&self, address: &Arc<Address>, shutdown: &Shutdown) -> Start {
        let mut latest = self.latest();
        let is_current = |start: &&Start| match &*start.borrow() {
            None => true,
            Some(outcome) => outcome.as_ref().is_ok_and(|connection| connection.is_open()),
        };
        if let Some(start) = latest.as_ref().filter(is_current) {
            return start.clone();
        }
        self.was_mentioned.store(false, Ordering::Relaxed);
        let (sender, start) = watch::channel(None);
        let (address, shutdown) = (Arc::clone(address), shutdown.clone());
        // A task of its own, so that a call which times out does not end a slow start that its retry needs.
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
