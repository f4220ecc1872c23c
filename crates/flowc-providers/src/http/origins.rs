//! Decides whether a request may carry its secrets, so that a flow's data cannot send a secret to another server.
//!
//! A secret with `origins` is checked against that list. For a secret without one, the flow must fix the origin of the
//! URL, which the compiler checks. A program may come from an earlier compiler that did not, so the host repeats that
//! check on the flow's source, which every program holds.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use flowc_vm::protocol::{HttpRequest, SecretReference};
use flowc_vm::{Request, Value};
use reqwest::Url;
use reqwest::header::{HOST, HeaderMap};

/// The most files whose results are cached.
const MAX_FILES: usize = 256;

/// Why a secret must not go with a request. Each message continues "the secret NAME is not sent, because …".
#[derive(Debug, thiserror::Error)]
pub(super) enum OriginError {
    #[error("{0} is not among its origins")]
    NotListed(String),
    #[error("the Host header is not among its origins")]
    HostNotListed,
    #[error("entry {0} of its origins is not a scheme, a host and an optional port")]
    InvalidEntry(usize),
    #[error("the url does not start with a scheme, `://` and a host")]
    NoHost,
    #[error("data can choose the origin of the url; list the allowed ones in the secret's `origins` and compile again")]
    ChosenByData,
}

/// Checks secrets against their origins. It caches, for each program and file, the nodes in which data can choose
/// where a secret goes.
#[derive(Default)]
pub(super) struct OriginPolicy(Mutex<HashMap<(u128, String), Vec<String>>>);

impl OriginPolicy {
    /// Checks one secret of `http`, which is the body of `request`. `url` and `headers` are about to be sent.
    pub fn check(
        &self,
        request: &Request,
        http: HttpRequest<'_>,
        secret: SecretReference<'_>,
        url: &Url,
        headers: &HeaderMap,
    ) -> Result<(), OriginError> {
        match secret.origins {
            Some(origins) => check_listed(origins, url, headers),
            None if self.data_can_choose(request) => Err(OriginError::ChosenByData),
            None => check_url_has_host(http.url()),
        }
    }

    fn data_can_choose(&self, request: &Request) -> bool {
        let (program, file) = (request.program(), request.file());
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if files.len() > MAX_FILES {
            files.clear();
        }
        let check =
            || flowc_compiler::secrets::nodes_that_expose_secrets(file, program.source(file).unwrap_or_default());
        files.entry((program.hash(), file.to_owned())).or_insert_with(check).iter().any(|node| node == request.node())
    }
}

fn check_listed(entries: &[Value], url: &Url, headers: &HeaderMap) -> Result<(), OriginError> {
    let parse = |text: &str| {
        let url = Url::parse(text).ok()?;
        // Anything beyond the origin, such as a path, would suggest a restriction that is not enforced.
        (url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())).then(|| url.origin())
    };
    let mut origins = Vec::new();
    // An optional custom variable that is not set lists nothing.
    for (number, entry) in (1..).zip(entries).filter(|(_, entry)| !entry.is_null()) {
        origins.push(entry.as_str().and_then(parse).ok_or(OriginError::InvalidEntry(number))?);
    }
    if !origins.contains(&url.origin()) {
        return Err(OriginError::NotListed(url.origin().ascii_serialization()));
    }
    for host in headers.get_all(HOST) {
        let origin = host.to_str().ok().and_then(|host| parse(&format!("{}://{host}", url.scheme())));
        if !origin.is_some_and(|origin| origins.contains(&origin)) {
            return Err(OriginError::HostNotListed);
        }
    }
    Ok(())
}

/// URL parsers skip surplus slashes. If the custom variable in `https://{{ host }}/${dictionary.id}` is empty, they
/// take the data for the host.
fn check_url_has_host(url: &str) -> Result<(), OriginError> {
    let authority = url.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//"));
    let is_written = authority.is_some_and(|authority| !authority.starts_with(['/', '\\', '\t', '\n', '\r']));
    if is_written { Ok(()) } else { Err(OriginError::NoHost) }
}
