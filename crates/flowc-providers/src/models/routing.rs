//! Chooses the endpoint of a call, and so decides which key goes to which address.
//!
//! | The node has | The address is | The key is |
//! |---|---|---|
//! | neither field | the host's | the host's |
//! | `apiKey` | the host's | the node's secret |
//! | `baseUrl` | the node's | none |
//! | both | the node's | the node's secret |
//!
//! An endpoint for a node's own settings is built without the host's key, so no later step could send that key there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use flowc_vm::protocol::ModelRequest;

use super::choice::ModelProvider;
use super::endpoint::{Endpoint, NodeKey};
use super::error::{ModelError, Reason};
use crate::secrets::Secrets;

/// The most endpoints of nodes that are kept.
const MAX_ENDPOINTS: usize = 256;

/// A provider, with a node's `baseUrl` and key.
type NodeSettings = (ModelProvider, Option<String>, Option<NodeKey>);

pub(super) struct Router {
    /// The host's endpoints, in the order of `ModelProvider::ALL`.
    configured: [Arc<Endpoint>; 3],
    /// They are kept so that later calls reuse their connections and workarounds.
    of_nodes: Mutex<HashMap<NodeSettings, Arc<Endpoint>>>,
}

impl Router {
    pub(super) fn new(configured: [Endpoint; 3]) -> Self {
        Router { configured: configured.map(Arc::new), of_nodes: Mutex::default() }
    }

    /// `secrets` are those that the run masks, so a key is never sent without being masked in the answer.
    pub(super) fn endpoint(
        &self,
        provider: ModelProvider,
        request: ModelRequest<'_>,
        secrets: &Secrets,
    ) -> Result<Arc<Endpoint>, ModelError> {
        let configured = &self.configured[provider as usize];
        let look_up = |secret: &str| match secrets.values().iter().find(|(name, _)| name == secret) {
            Some((secret, value)) => Ok(NodeKey { secret: secret.clone(), value: value.clone() }),
            None => Err(ModelError::new(Reason::Key, format!("the secret {secret} of the node's apiKey is not set"))),
        };
        let (base_url, key) = (request.base_url(), request.api_key_secret().map(look_up).transpose()?);
        if base_url.is_none() && key.is_none() {
            return Ok(Arc::clone(configured));
        }
        let mut of_nodes = self.of_nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if of_nodes.len() >= MAX_ENDPOINTS {
            of_nodes.clear();
        }
        let entry = of_nodes.entry((provider, base_url.map(str::to_owned), key.clone()));
        Ok(Arc::clone(entry.or_insert_with(|| Arc::new(configured.for_node(base_url, key)))))
    }
}
