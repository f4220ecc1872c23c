//! Answers `http` nodes.

mod outgoing;
mod response;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use flowc_vm::{Answer, Request, RequestKind};
use reqwest::redirect::Policy;

use self::outgoing::{Outgoing, Unsendable};
use crate::Host;
use crate::drive::{Provider, Reply, Unready, Work};
use crate::secrets::Secrets;
use crate::{explain, network};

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

    /// Where a header's `{secret: NAME}` comes from. A flow can send whatever this gives to any address that it names.
    pub fn secrets(self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Http { secret: Arc::new(lookup), ..self }
    }

    /// The most bytes that a response's body may have, once decompressed.
    pub fn max_response(self, bytes: u64) -> Self {
        Http { max_response: bytes, ..self }
    }
}

impl Host {
    /// Serves `http` nodes. Flows can then reach every address that this process can.
    #[must_use]
    pub fn http(mut self, settings: Http) -> Self {
        self.providers.push(Arc::new(HttpProvider(Arc::new(Client { settings, client: OnceLock::new() }))));
        self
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

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let (client, payload) = (Arc::clone(&self.0), request.payload().clone());
        let reporter = reply.reporter();
        network::spawn(reply, async move {
            let mut secrets = Secrets::default();
            let outgoing = match Outgoing::from_payload(&payload, &*client.settings.secret, &mut secrets) {
                Ok(outgoing) => outgoing,
                Err(Unsendable::Invalid(cause)) => return Ok(Answer::error(&cause).permanent()),
                Err(Unsendable::Secret(cause)) => return Err(Unready(Answer::error(&cause).permanent())),
            };
            let answer = client.exchange(outgoing, &secrets).await;
            if let Ok(answer) = &answer
                && let Some(stand_in) = secrets.short_one_hidden_in(&answer.to_value())
            {
                let warning =
                    format!("{stand_in} replaces text in the response; so short a secret may match by chance");
                reporter.log("warning", warning);
            }
            Ok(answer.unwrap_or_else(|cause| Answer::error(&secrets.hide(&cause))))
        })
    }
}

struct Client {
    settings: Http,
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl Client {
    /// Redirects are followed here, since the library would pass on any secret header that is not `Authorization`.
    async fn exchange(&self, mut outgoing: Outgoing, secrets: &Secrets) -> Result<Answer, String> {
        let client = self.client.get_or_init(|| {
            let builder = network::client_builder().redirect(Policy::none());
            builder
                .connect_timeout(CONNECT_TIMEOUT)
                .read_timeout(SILENCE_TIMEOUT)
                .build()
                .map_err(|error| explain(&error))
        });
        let client = client.as_ref().map_err(String::clone)?;
        for _ in 0..=MAX_REDIRECTS {
            let name = outgoing.to_string();
            let sent = client.execute(outgoing.to_request()).await;
            let response = sent.map_err(|error| format!("{name} failed: {}", explain(&error.without_url())))?;
            if !outgoing.follow(&response, secrets)? {
                return response::answer(response, &name, self.settings.max_response, secrets).await;
            }
        }
        Err(format!("{outgoing} was reached after more than {MAX_REDIRECTS} redirects"))
    }
}
