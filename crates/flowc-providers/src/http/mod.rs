//! Answers `http` nodes.
//!
//! [`outgoing`] makes a request from a node's payload, and [`origins`] decides whether its secrets may go with it. This
//! module sends it and follows redirects. [`response`] makes the node's answer, from the text that [`body`] reads.
//! Secrets are masked afterwards, on the way back that all providers share.

mod body;
mod origins;
mod outgoing;
mod response;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestKind, Value};
use reqwest::redirect::Policy;

use self::origins::OriginGuard;
use self::outgoing::{Outgoing, Unsendable};
use crate::network;
use crate::secrets::Secrets;
use flowc_runtime::provider::describe_error;
use flowc_runtime::provider::{MissingSetup, Provider, Redactor, Reply, Work};

const MAX_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// So that a node with no `timeoutMs` still ends.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// How a host serves `http` nodes.
#[derive(Clone)]
#[must_use]
pub struct Http {
    secret: Arc<Lookup>,
    max_response: u64,
}

impl Default for Http {
    fn default() -> Self {
        Http { secret: Arc::new(|_| None), max_response: 16 << 20 }
    }
}

impl Http {
    /// No secrets, and responses of up to 16 MiB.
    pub fn new() -> Self {
        Http::default()
    }

    /// Where a header's `{secret: NAME}` comes from. A flow can send whatever this gives to any origin that it names.
    ///
    /// Before each request of any kind, `lookup` is asked for every secret that the program names, so that the answer can
    /// be masked. It should be quick.
    pub fn secrets(self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Http { secret: Arc::new(lookup), ..self }
    }

    /// The most bytes that a response's body may have, once decompressed.
    pub fn max_response(self, bytes: u64) -> Self {
        Http { max_response: bytes, ..self }
    }

    /// Returns the provider that serves `http` nodes. Flows can then reach every address that this process can.
    pub fn into_provider(self) -> Arc<dyn Provider> {
        let (client, guard, latest_secrets) = Default::default();
        Arc::new(HttpProvider(Arc::new(Client { settings: self, client, guard, latest_secrets })))
    }
}

struct HttpProvider(Arc<Client>);

impl Provider for HttpProvider {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Http
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn redactor(&self, names: &[String]) -> Option<Arc<dyn Redactor>> {
        let values = names.iter().filter_map(|name| {
            // Secrets that come from files often end in a line break.
            let value = (self.0.settings.secret)(name)?.trim().to_owned();
            (!value.is_empty()).then(|| (name.clone(), value))
        });
        let values: Vec<_> = values.collect();
        let mut latest = self.0.latest_secrets.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.values() != values {
            *latest = Secrets::named(values);
        }
        Some(Arc::new(latest.clone()))
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (client, request) = (Arc::clone(&self.0), request.clone());
        let secrets = reply.reporter().redactor::<Secrets>().cloned().unwrap_or_default();
        network::spawn(reply, async move {
            let mut outgoing = match Outgoing::new(&request, &secrets, &client.guard) {
                Ok(outgoing) => outgoing,
                Err(Unsendable::Invalid(cause)) => return Ok(Answer::error(&cause).permanent()),
                Err(Unsendable::Secret(cause)) => return Err(MissingSetup(Answer::error(&cause).permanent())),
            };
            let result = client.exchange(&mut outgoing, &secrets).await;
            Ok(result.map_or_else(|error| outgoing.finish_error(error), Answer::result))
        })
    }
}

struct Client {
    settings: Http,
    client: OnceLock<Result<reqwest::Client, String>>,
    guard: OriginGuard,
    /// Kept so that the search for them is not prepared anew for each request.
    latest_secrets: Mutex<Secrets>,
}

impl Client {
    /// Redirects are followed here, since the library would pass on any secret header that is not `Authorization`.
    async fn exchange(&self, outgoing: &mut Outgoing, secrets: &Secrets) -> Result<Value, Answer> {
        let client = self.client.get_or_init(|| {
            let builder = network::client_builder().redirect(Policy::none());
            // An embedder's other dependencies may have switched on any of the library's decoders.
            let builder = builder.no_gzip().no_deflate().no_brotli().no_zstd();
            let builder = builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(SILENCE_TIMEOUT);
            builder.build().map_err(|error| describe_error(&error))
        });
        let client = client.as_ref().map_err(|cause| Answer::error(cause))?;
        for _ in 0..=MAX_REDIRECTS {
            let sent = client.execute(outgoing.to_request()).await;
            let response = sent.map_err(|error| {
                Answer::error(&format!("{outgoing} failed: {}", describe_error(&error.without_url())))
            })?;
            if !outgoing.follow(&response, secrets).map_err(|cause| Answer::error(&cause).permanent())? {
                return response::result(response, outgoing, self.settings.max_response).await;
            }
        }
        Err(Answer::error(&format!("{outgoing} was reached after more than {MAX_REDIRECTS} redirects")).permanent())
    }
}
