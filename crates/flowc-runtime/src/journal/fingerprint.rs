//! Identifies a request in a few bytes, so that a replay can tell whether it has made the same one.
//!
//! A journal does not hold requests, because a replay computes them again. It holds two hashes of each. Later releases
//! must compute the same hashes, so they cover only what the flow itself decides, and not the whole payload, to which
//! a release may add fields.

use flowc_vm::protocol::{Message, key};
use flowc_vm::{Request, RequestBody, Value};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The hashes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Covers its kind, flow, node, branch, attempt and idempotency key.
    place: u64,
    /// Covers what it asks for. It is left out once the run's data holds an error's text that the journal lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<u64>,
}

impl Fingerprint {
    pub(super) fn of(request: &Request, has_unrecorded_text: bool) -> Fingerprint {
        let (kind, flow, node, key) = (request.kind().name(), request.flow(), request.node(), request.key());
        let place = format!("{kind}\n{flow}\n{node}\n{}\n{}\n{key}", request.branch(), request.attempt());
        Fingerprint {
            place: xxh3_64(place.as_bytes()),
            content: (!has_unrecorded_text).then(|| content(request)).flatten(),
        }
    }

    pub(super) fn matches(self, request: &Request) -> bool {
        self == Fingerprint::of(request, self.content.is_none())
    }
}

/// Hashes what a request asks for. It is `None` for a request that is too large to write, which no provider could send either.
pub(super) fn content(request: &Request) -> Option<u64> {
    let fields =
        |names: &[&str]| names.iter().map(|name| request.payload().get(name).cloned().unwrap_or_default()).collect();
    let parts: Value = match request.body() {
        RequestBody::Tool(_) => fields(&[key::NAME, key::ARGS]),
        RequestBody::Http(_) => {
            // Stored journals hold hashes of the first five fields, so the others count only if they are present.
            let optional = [key::FORM, key::TEXT, key::MULTIPART, key::FILE, key::SECRETS, key::FULL_RESPONSE];
            let present = optional.into_iter().filter(|name| request.payload().get(name).is_some());
            fields(&Vec::from_iter(
                [key::METHOD, key::URL, key::QUERY, key::HEADERS, key::JSON].into_iter().chain(present),
            ))
        }
        RequestBody::Ask(_) => fields(&[key::PROMPT, key::TO, key::DATA]),
        RequestBody::Script(_) => fields(&[key::MODULE, key::PROPS]),
        // Hashing a whole transcript for each request would take quadratic time.
        RequestBody::Model(model) => {
            let ends = [model.messages().next(), model.messages().next_back()];
            let texts = ends.into_iter().flatten().map(|message: Message<'_>| match message.tool_result() {
                Some(result) => result.content.into(),
                None => message.text().into(),
            });
            texts.chain([Value::from(model.messages().len() as u64)]).collect()
        }
        _ => Value::NULL,
    };
    parts.to_json().ok().map(|json| xxh3_64(json.as_bytes()))
}
