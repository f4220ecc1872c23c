//! Answers `http` nodes.
//!
//! [`request`] builds the HTTP request from the VM's, [`body`] encodes its body, and [`origins`] decides whether its
//! secrets may go with it. This module sends it and follows redirects. [`response`] reads the body and builds the node's
//! answer. The runtime then masks secrets in that answer, as it does for every provider, with the redactor that this module supplies.

mod body;
mod file_name;
mod origins;
mod request;
mod response;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestKind};
use reqwest::Response;
use reqwest::redirect::Policy;

use self::origins::OriginPolicy;
use self::request::{PreparedRequest, RequestError};
use crate::network;
use crate::secrets::Secrets;
use crate::secrets::source::{Lookup, SecretSource};
use flowc_runtime::provider::describe_error;
use flowc_runtime::provider::{MissingSetup, Provider, Redactor, Reply, Work};

const MAX_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a server may send nothing, so that a node with no `timeoutMs` still ends.
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// The settings with which a host serves `http` nodes.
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
    /// Has no secrets, and accepts responses of up to 16 MiB.
    pub fn new() -> Self {
        Http::default()
    }

    /// Sets the function that looks up a `{secret: NAME}`. A flow can send the value to any origin that it
    /// names.
    ///
    /// Before each request of any kind, `lookup` is asked for every secret that the program names, so that the answer
    /// can be masked. It should be quick.
    pub fn secrets(self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Http { secret: Arc::new(lookup), ..self }
    }

    /// The most bytes that a response's body may have, once decompressed.
    pub fn max_response(self, bytes: u64) -> Self {
        Http { max_response: bytes, ..self }
    }

    /// Returns the provider that serves `http` nodes. Flows can then reach every address that this process can.
    pub fn into_provider(self) -> Arc<dyn Provider> {
        let (client, origins) = Default::default();
        let secrets = SecretSource::new(Arc::clone(&self.secret));
        Arc::new(HttpProvider(Arc::new(Client { settings: self, client, origins, secrets })))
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
        self.0.secrets.redactor(names)
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (client, request) = (Arc::clone(&self.0), request.clone());
        let secrets = reply.reporter().redactor::<Secrets>().cloned().unwrap_or_default();
        network::spawn(reply, async move {
            let Some(http) = request.as_http() else { return Ok(network::wrong_kind(&request)) };
            let mut prepared = match PreparedRequest::new(&request, http, &secrets, &client.origins) {
                Ok(prepared) => prepared,
                Err(error) => {
                    let answer = Answer::error(&error.to_string()).permanent();
                    return if error.is_setup_error() { Err(MissingSetup(answer)) } else { Ok(answer) };
                }
            };
            let answer = match client.send(&mut prepared, &secrets).await {
                Ok(response) => {
                    let (limit, is_full) = (client.settings.max_response, http.wants_full_response());
                    response::to_answer(response, &prepared, &secrets, limit, is_full).await
                }
                Err(error) => error.to_answer(),
            };
            Ok(if answer.as_error().is_some() { prepared.finish_error(answer) } else { answer })
        })
    }
}

struct Client {
    settings: Http,
    client: OnceLock<Result<reqwest::Client, Arc<reqwest::Error>>>,
    origins: OriginPolicy,
    secrets: SecretSource,
}

/// Why a request got no final response.
#[derive(Debug, thiserror::Error)]
enum SendError {
    #[error("{}", describe_error(&**.0))]
    Client(Arc<reqwest::Error>),
    #[error("{request} failed: {}", describe_error(cause))]
    Network { request: String, cause: reqwest::Error },
    #[error(transparent)]
    Redirect(#[from] RequestError),
    #[error("{request} was reached after more than {MAX_REDIRECTS} redirects")]
    TooManyRedirects { request: String },
}

impl SendError {
    fn to_answer(&self) -> Answer {
        let answer = Answer::error(&self.to_string());
        match self {
            SendError::Client(_) | SendError::Network { .. } => answer,
            SendError::Redirect(_) | SendError::TooManyRedirects { .. } => answer.permanent(),
        }
    }
}

impl Client {
    /// Sends the request and follows its redirects. The HTTP library could follow them, but it would pass on to another
    /// origin any secret header that is not `Authorization`.
    async fn send(&self, prepared: &mut PreparedRequest, secrets: &Secrets) -> Result<Response, SendError> {
        let client = self.client.get_or_init(|| {
            let builder = network::client_builder().redirect(Policy::none());
            // An embedder's other dependencies may have switched on any of the library's decoders.
            let builder = builder.no_gzip().no_deflate().no_brotli().no_zstd();
            builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT).build().map_err(Arc::new)
        });
        let client = client.as_ref().map_err(|error| SendError::Client(Arc::clone(error)))?;
        for _ in 0..=MAX_REDIRECTS {
            let sent = client.execute(prepared.to_request()).await;
            let response =
                sent.map_err(|error| SendError::Network { request: prepared.to_string(), cause: error.without_url() })?;
            if !prepared.follow(&response, secrets)? {
                return Ok(response);
            }
        }
        Err(SendError::TooManyRedirects { request: prepared.to_string() })
    }
}
