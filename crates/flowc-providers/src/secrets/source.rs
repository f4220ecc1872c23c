//! Looks up the secrets that a program names, for the providers that send them.
//!
//! The runtime asks for the secrets before each request, and masks them in whatever comes back. A provider then takes
//! the values that it sends from that same set.

use std::sync::{Arc, Mutex, PoisonError};

use flowc_runtime::provider::{Provider, Redactor, Reply, Work};
use flowc_vm::Request;

use super::Secrets;
use crate::network;

pub(crate) type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// A provider that answers no request, and only supplies secrets to the others.
pub struct SecretSource {
    lookup: Arc<Lookup>,
    /// The secrets of the latest request, cached so that their search automaton is not rebuilt for each one.
    latest: Mutex<Secrets>,
}

impl SecretSource {
    /// `lookup` gives the value of a secret by its name.
    pub fn new(lookup: Arc<Lookup>) -> Self {
        SecretSource { lookup, latest: Mutex::default() }
    }
}

impl Provider for SecretSource {
    fn serves(&self, _: &Request) -> bool {
        false
    }

    fn redactor(&self, names: &[String]) -> Option<Arc<dyn Redactor>> {
        let values = names.iter().filter_map(|name| {
            // Secrets that come from files often end in a line break.
            let value = (self.lookup)(name)?.trim().to_owned();
            (!value.is_empty()).then(|| (name.clone(), value))
        });
        let values: Vec<_> = values.collect();
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.values() != values {
            *latest = Secrets::named(values);
        }
        Some(Arc::new(latest.clone()))
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        reply.send(network::wrong_kind(request));
        Work::default()
    }
}
