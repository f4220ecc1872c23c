//! The JSON keys of request payloads.
//!
//! The compiler emits the bytecode that builds most payloads, so it needs these names. A host does not: it reads a
//! payload through [`Request::body`](super::Request::body). The file also has the helpers with which the views read a
//! key, and which give an empty value if the key is missing or has the wrong type.

use crate::Value;

/// In a `tool` request, a tool definition, a tool call and a tool result: the name of the tool.
pub const NAME: &str = "name";
/// In a `tool` request and a tool call: the arguments.
pub const ARGS: &str = "args";

/// In a `model` request: the provider's name.
pub const PROVIDER: &str = "provider";
/// In a `model` request: the model's name.
pub const MODEL: &str = "model";
/// In a `model` request: the sampling temperature.
pub const TEMPERATURE: &str = "temperature";
/// In a `model` request: the nucleus sampling threshold.
pub const TOP_P: &str = "topP";
/// In a `model` request: the most tokens to generate.
pub const MAX_TOKENS: &str = "maxTokens";
/// In a `model` request: the reasoning effort.
pub const EFFORT: &str = "effort";
/// In a `model` request: the seed for sampling.
pub const SEED: &str = "seed";
/// In a `model` request: the texts at which the model stops writing.
pub const STOP: &str = "stop";
/// In a `model` request: the address of the model's server.
pub const BASE_URL: &str = "baseUrl";
/// In a `model` request: `{secret}`, which names the key for that server.
pub const API_KEY: &str = "apiKey";
/// In a `model` request: further fields for the provider.
pub const OPTIONS: &str = "options";
/// In a `model` request: whether the model must call a tool, and which.
pub const TOOL_CHOICE: &str = "toolChoice";
/// In a `model` request: the names of the host's tools that the model may call.
pub const HOST_TOOLS: &str = "hostTools";
/// In a `model` request: the tool definitions.
pub const TOOLS: &str = "tools";
/// In a `model` request: the JSON Schema of the answer.
pub const SCHEMA: &str = "schema";
/// In a tool definition: what the tool does.
pub const DESCRIPTION: &str = "description";
/// In a tool definition: the JSON Schema of the arguments.
pub const PARAMETERS: &str = "parameters";
/// The keys of a `model` request that belong to one model at one server. A fallback model replaces them all.
pub const MODEL_IDENTITY: [&str; 5] = [PROVIDER, MODEL, BASE_URL, API_KEY, OPTIONS];

/// In an `http` request: the method.
pub const METHOD: &str = "method";
/// In an `http` request: the URL.
pub const URL: &str = "url";
/// In an `http` request: the query parameters.
pub const QUERY: &str = "query";
/// In an `http` request: the headers.
pub const HEADERS: &str = "headers";
/// In an `http` request: a JSON body.
pub const JSON: &str = "json";
/// In an `http` request: the fields of a URL-encoded body.
pub const FORM: &str = "form";
/// In an `http` request: a body of text.
pub const TEXT: &str = "text";
/// In an `http` request: the fields of a multipart body.
pub const MULTIPART: &str = "multipart";
/// In an `http` request: the file whose content is the body.
pub const FILE: &str = "file";
/// In an `http` request: the keys that can give the body, of which it has at most one.
pub const HTTP_BODIES: [&str; 5] = [JSON, FORM, TEXT, MULTIPART, FILE];
/// In an `http` request: the secrets of the query and the body, by the JSON Pointer of their place in the payload.
pub const SECRETS: &str = "secrets";
/// In an `http` request: whether the result is `{status, headers, body}`.
pub const FULL_RESPONSE: &str = "fullResponse";
/// In a full response: the status code.
pub const STATUS: &str = "status";
/// In a full response: the body.
pub const BODY: &str = "body";
/// In a secret: the name of the secret.
pub const SECRET: &str = "secret";
/// In a secret: the text before the secret.
pub const PREFIX: &str = "prefix";
/// In a secret: the origins that may receive the secret.
pub const ORIGINS: &str = "origins";

/// In a `script` request: the name of the module.
pub const MODULE: &str = "module";
/// In a `script` request: the argument of `exec`.
pub const PROPS: &str = "props";

/// In an `ask` request: the question.
pub const PROMPT: &str = "prompt";
/// In an `ask` request: whom to ask.
pub const TO: &str = "to";
/// In an `ask` request: the data to show with the question.
pub const DATA: &str = "data";
/// In an `ask` request: the variables to extract from the reply.
pub const EXPECTS: &str = "expects";

// The VM adds these to a payload at run time.
pub(super) const SESSION_ID: &str = "sessionId";
pub(super) const REQUEST_ID: &str = "requestId";
pub(super) const MESSAGES: &str = "messages";
pub(super) const FALLBACK: &str = "fallback";
pub(super) const SUMMARY: &str = "summary";
pub(super) const SAY: &str = "say";
pub(super) const DICTIONARY: &str = "dictionary";
pub(super) const SESSION: &str = "session";
pub(super) const TRANSCRIPT: &str = "transcript";
pub(super) const FLOW_CONTEXT: &str = "flowContext";
pub(super) const NOW: &str = "now";
pub(super) const UNIX_MS: &str = "unixMs";
pub(super) const UTC_OFFSET_MINUTES: &str = "utcOffsetMinutes";
pub(super) const DELAY_MS: &str = "delayMs";

// The host adds this one.
pub(super) const TIME_ZONE: &str = "timeZone";

#[inline]
pub(super) fn value_at<'a>(object: &'a Value, key: &str) -> &'a Value {
    object.get(key).unwrap_or(&Value::NULL)
}

#[inline]
pub(super) fn text_at<'a>(object: &'a Value, key: &str) -> &'a str {
    value_at(object, key).as_str().unwrap_or_default()
}

#[inline]
pub(super) fn items_at<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    value_at(object, key).as_array().unwrap_or_default()
}

#[inline]
pub(super) fn count_at(object: &Value, key: &str) -> Option<u64> {
    value_at(object, key).as_i64()?.try_into().ok()
}
