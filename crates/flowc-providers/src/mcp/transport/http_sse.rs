//! The HTTP+SSE transport of protocol 2024-11-05, which many configuration files still name.
//!
//! The client opens one stream of events, and all of the server's messages come on it. The first event gives the
//! address to which the client posts its own. The connection ends with the stream.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use tokio::sync::mpsc::Receiver;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::http::{self, ACKNOWLEDGE_TIMEOUT, Endpoint, EventStream, deliver};
use crate::mcp::error::{Error, Malformed};
use crate::mcp::rpc::{Outgoing, RpcClient};
use crate::mcp::shutdown::Shutdown;

/// A server sends its `endpoint` event at once. A stream that stays silent is one of Streamable HTTP.
const ENDPOINT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn run(endpoint: Endpoint, rpc: Arc<RpcClient>, queue: Receiver<Outgoing>, mut shutdown: Shutdown) {
    let transport = async {
        match timeout(ENDPOINT_TIMEOUT, connect(&endpoint)).await {
            Ok(Ok((events, url))) => tokio::select! {
                error = read_events(events, &rpc) => error,
                () = post_messages(&endpoint, &url, &rpc, queue) => Error::Closed,
            },
            Ok(Err(error)) => error,
            Err(_) => Error::IdleTimeout(ENDPOINT_TIMEOUT),
        }
    };
    shutdown.supervise(&rpc, transport).await;
}

/// Opens the stream, and reads the address for messages from it.
async fn connect(endpoint: &Endpoint) -> Result<(EventStream, Url), Error> {
    let response = http::send(endpoint.get()).await?;
    if !http::is_event_stream(&response) {
        return Err(Malformed::NotEventStream.into());
    }
    let mut events = EventStream::new(response);
    while let Some(event) = events.next().await? {
        if event.event.as_deref() == Some("endpoint") {
            // Another origin must not get the configured headers.
            let url = endpoint.url.join(event.data.unwrap_or_default().trim()).ok();
            let url = url.filter(|url| url.origin() == endpoint.url.origin());
            return Ok((events, url.ok_or(Malformed::ForeignEndpoint)?));
        }
    }
    Err(Error::Closed)
}

async fn read_events(mut events: EventStream, rpc: &RpcClient) -> Error {
    loop {
        match events.next().await {
            Ok(Some(event)) => deliver(&event, rpc, None),
            Ok(None) => return Error::Closed,
            Err(error) => return error,
        }
    }
}

async fn post_messages(endpoint: &Endpoint, url: &Url, rpc: &Arc<RpcClient>, mut queue: Receiver<Outgoing>) {
    let mut posts = JoinSet::new();
    while let Some(Outgoing { json, handle, .. }) = queue.recv().await {
        while posts.try_join_next().is_some() {}
        let post = http::send(endpoint.post(url, json));
        let Some(handle) = handle else {
            // Waiting keeps later messages from overtaking a notification.
            let _ = timeout(ACKNOWLEDGE_TIMEOUT, post).await;
            continue;
        };
        let rpc = Arc::clone(rpc);
        posts.spawn(async move {
            tokio::select! {
                biased;
                () = handle.done() => {}
                outcome = post => {
                    if let Err(error) = outcome {
                        rpc.fail(handle.id, error);
                    }
                }
            }
        });
    }
}
