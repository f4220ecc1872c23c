//! The HTTP headers of MCP version 2026-07-28, which repeat parts of a request so that a gateway need not read its
//! body.
//!
//! Every request repeats its protocol version, its method and the name of its tool. A tool's schema can also mark an
//! argument with `x-mcp-header`, and the value of that argument is then repeated in a header of its own.

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::{Object, Value, View};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::message::plain_text;

pub(super) const PROTOCOL_VERSION: &str = "mcp-protocol-version";

/// An argument that a tool's schema marks with `x-mcp-header`.
#[derive(Clone)]
pub(super) struct HeaderArgument {
    /// The keys that lead to it from the top of the arguments.
    path: Vec<String>,
    header: HeaderName,
}

/// Finds the marked properties of a tool's `inputSchema`, at any depth.
pub(super) fn header_arguments(schema: &Value) -> Vec<HeaderArgument> {
    let mut found = Vec::new();
    for (key, property) in schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::iter) {
        let name = property.get("x-mcp-header").and_then(Value::as_str);
        let header = name.and_then(|name| format!("mcp-param-{name}").parse().ok());
        let own = header.map(|header| HeaderArgument { path: Vec::new(), header });
        for mut argument in own.into_iter().chain(header_arguments(property)) {
            argument.path.insert(0, key.to_owned());
            found.push(argument);
        }
    }
    found
}

/// The headers of a request. `marked` are the header arguments of the tool that it calls, if any.
pub(super) fn of_request(version: &str, method: &str, params: &Object, marked: &[HeaderArgument]) -> HeaderMap {
    let name = params.get("name").and_then(Value::as_str);
    let standard = [(PROTOCOL_VERSION, Some(version)), ("mcp-method", Some(method)), ("mcp-name", name)];
    let standard =
        standard.into_iter().filter_map(|(name, text)| Some((HeaderName::from_static(name), encode(text?)?)));
    let arguments = marked.iter().filter_map(|HeaderArgument { path, header }| {
        let value = path.iter().try_fold(params.get("arguments")?, |value, key| value.get(key))?;
        match value.view() {
            View::Null | View::Array(_) | View::Object(_) => None,
            _ => Some((header.clone(), encode(&plain_text(value))?)),
        }
    });
    standard.chain(arguments).collect()
}

/// Text that a header would not carry unchanged is sent as `=?base64?…?=`, and so is text that already looks like that.
fn encode(text: &str) -> Option<HeaderValue> {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    match is_printable && text.trim() == text && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        true => text.parse().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse().ok(),
    }
}
