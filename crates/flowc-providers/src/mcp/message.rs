//! JSON-RPC messages, read into flowc's own values so that large integers keep their digits.
//!
//! A server's output is not always JSON-RPC. Text that was never meant as a message, such as a log line, must be
//! ignored. An answer that is malformed must fail its request, or that request would go on waiting. [`parse`] tells the
//! two apart.

use std::fmt;

use flowc_vm::{Object, Value};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::error::{Error, Malformed, RpcError};

/// Reads the `error` of a response.
fn read_error(error: &Value) -> RpcError {
    let message = error.get("message").unwrap_or(error);
    let mut message = plain_text(message);
    if let Some(data) = error.get("data").filter(|data| !data.is_null() && data.as_str() != Some("")) {
        message = format!("{message}: {}", plain_text(data));
    }
    RpcError { code: error.get("code").and_then(Value::as_i64), message }
}

/// What a server has sent.
#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    /// An answer, even a malformed one. It has no `id` if that is null, missing or unreadable.
    Response { id: Option<i64>, outcome: Result<Value, Error> },
    /// A request to the client.
    Request { id: Value, method: String },
    /// The request with this id is still being worked on.
    Progress(i64),
    /// The server's list of tools has changed.
    ToolsChanged,
    /// Any other notification.
    Notification,
    /// Text that is not JSON-RPC.
    NotRpc,
}

/// Reads one line, event or body. It holds one message, or in protocol 2025-03-26 perhaps a batch of them.
pub(super) fn parse(bytes: &[u8]) -> Vec<Incoming> {
    let text = str::from_utf8(bytes).map_err(|_| Malformed::NotUtf8);
    match text
        .and_then(|text| Value::from_json(text).map_err(|error| Malformed::InvalidJson { cause: error.to_string() }))
    {
        Ok(value) => value.as_array().unwrap_or(std::slice::from_ref(&value)).iter().map(classify).collect(),
        Err(cause) => vec![classify_malformed(bytes, cause.into())],
    }
}

fn classify(message: &Value) -> Incoming {
    let Some(fields) = message.as_object() else { return Incoming::NotRpc };
    // A structured log line may also have an `id` or an `error`, but then it has other keys too.
    let has_only_rpc_keys = fields.iter().all(|(key, _)| matches!(key, "id" | "result" | "error"));
    if fields.get("jsonrpc").is_none() && !(has_only_rpc_keys && fields.get("id").is_some()) {
        return Incoming::NotRpc;
    }
    let id = field(message, "id");
    match (message.get("method").and_then(Value::as_str), id) {
        (Some(method), Some(id)) => Incoming::Request { id: id.clone(), method: method.to_owned() },
        (Some("notifications/progress"), None) => {
            let token = message.get("params").and_then(|params| params.get("progressToken"));
            token.map(request_id).map_or(Incoming::Notification, Incoming::Progress)
        }
        (Some("notifications/tools/list_changed"), None) => Incoming::ToolsChanged,
        (Some(_), None) => Incoming::Notification,
        (None, _) => match (field(message, "error"), message.get("result")) {
            (Some(error), _) => {
                Incoming::Response { id: id.map(request_id), outcome: Err(Error::Rpc(read_error(error))) }
            }
            // Some servers acknowledge notifications in this way.
            (None, Some(result)) if id.is_none() && result.as_object().is_none_or(Object::is_empty) => {
                Incoming::Notification
            }
            (None, Some(result)) => Incoming::Response { id: id.map(request_id), outcome: Ok(result.clone()) },
            (None, None) => Incoming::Response { id: id.map(request_id), outcome: Err(Malformed::NoOutcome.into()) },
        },
    }
}

/// flowc's ids are numbers from 1 up, which some servers send back as text. Any other id becomes 0, which no request
/// has.
fn request_id(id: &Value) -> i64 {
    id.as_i64().or_else(|| id.as_str()?.parse().ok()).unwrap_or(0)
}

/// Classifies text that is not valid JSON, by the keys that come before the first error.
pub(super) fn classify_malformed(bytes: &[u8], error: Error) -> Incoming {
    let mut envelope = Envelope::default();
    // This is expected to fail part of the way through.
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut envelope);
    match envelope {
        Envelope { has_method: true, .. } => Incoming::Notification,
        Envelope { is_rpc: true, id, .. } => Incoming::Response { id, outcome: Err(error) },
        _ => Incoming::NotRpc,
    }
}

/// What the top-level keys of a malformed message show.
#[derive(Default)]
struct Envelope {
    id: Option<i64>,
    is_rpc: bool,
    has_method: bool,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => {
                    self.id = map.next_value::<Option<Value>>()?.as_ref().map(request_id);
                    continue;
                }
                "jsonrpc" | "result" | "error" => self.is_rpc = true,
                "method" => self.has_method = true,
                _ if !self.is_rpc => break,
                _ => {}
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

/// The JSON text of a message with these fields.
pub(super) fn encode<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Result<String, Error> {
    let message = Value::from(Object::from_iter([("jsonrpc", "2.0".into())].into_iter().chain(fields)));
    message.to_json().map_err(|error| Error::Encode { cause: error.to_string() })
}

pub(super) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Object::from(fields).into()
}

/// A field of an object. Servers write a missing field as null as often as they leave it out.
pub(super) fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).filter(|value| !value.is_null())
}

/// Text as it is, and any other value as JSON.
pub(super) fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_json().unwrap_or_default(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Incoming, parse};

    #[test]
    fn log_lines_are_not_messages() {
        for line in [
            &b"Listening on stdio"[..],
            b"caf\xe9",
            b"42",
            b"[INFO] ready",
            b"{'id': 1, 'result': 2}",
            br#"{"level":"warn","id":1,"error":"no cache"}"#,
            br#"{"level":"warn","id":1,"result":NaN}"#,
            br#"sent {"jsonrpc":"2.0","id":1,"result":{}}"#,
        ] {
            assert_eq!(parse(line), [Incoming::NotRpc], "{}", line.escape_ascii());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_answer_that_is_cut_short_fails_its_own_request(id in 1..1_000_000i64, cut in 1..45usize) {
            let answer = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"id":0,"content":[{{"text":"é😀"}}]}}}}"#);
            let messages = parse(&answer.as_bytes()[..answer.len() - cut]);
            let fails = matches!(messages[..], [Incoming::Response { id: Some(found), outcome: Err(_) }] if found == id);
            prop_assert!(fails, "{:?}", messages);
        }
    }
}
