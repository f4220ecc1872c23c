//! Merges a node's `options` into the body of a request.
//!
//! The merge follows JSON Merge Patch (RFC 7396): objects merge key by key, null removes a field, and any other value
//! replaces it. There are two exceptions. Lists that flowc needs are extended, and fields that carry the conversation
//! or decide the form of the response cannot be set at all.

use flowc_vm::{Object, Value};

use super::choice::Protocol;
use super::error::{ModelError, Reason};
use super::json::Fields;

/// The lists to which `options` adds, so that a provider's own tools can stand beside the node's.
const EXTENDED_LISTS: [&str; 2] = ["tools", "include"];

pub(super) fn apply(body: Object, options: &Object, protocol: Protocol) -> Result<Object, ModelError> {
    let mut options = if protocol == Protocol::Gemini { in_camel_case(options) } else { options.clone() };
    let reserved: &[&str] = match protocol {
        Protocol::Chat => &["model", "messages", "stream"],
        Protocol::Responses => &["model", "input", "stream", "background"],
        Protocol::Anthropic => &["model", "messages", "system", "stream"],
        Protocol::Gemini => &["model", "contents", "systemInstruction"],
    };
    if let Some(name) = reserved.iter().find(|name| options.get(name).is_some()) {
        return Err(ModelError::new(Reason::Request, format!("options cannot set `{name}`, which flowc sets itself")));
    }
    let counts = [options.at("n"), options.at("generationConfig").at("candidateCount")];
    if counts.iter().any(|count| count.as_f64().is_some_and(|count| count > 1.0)) {
        return Err(ModelError::new(Reason::Request, "options cannot ask for several answers; a node uses only one"));
    }
    for name in EXTENDED_LISTS {
        let Some(given) = options.get(name) else { continue };
        let Some(more) = given.as_array() else {
            return Err(ModelError::new(Reason::Request, format!("`{name}` in options must be a list")));
        };
        let extended = [body.items_at(name), more].concat();
        options.insert(name, extended.into());
    }
    Ok(merge(body, &options))
}

fn merge(mut target: Object, patch: &Object) -> Object {
    for (name, value) in patch.iter() {
        match value.as_object() {
            _ if value.is_null() => _ = target.remove(name),
            Some(fields) => target.insert(name, merge(target.object_at(name), fields).into()),
            None => target.insert(name, value.clone()),
        }
    }
    target
}

/// Gemini takes each field in two spellings, as in `generation_config` and `generationConfig`. The fields that flowc
/// may have written too are renamed to its spelling, so that they merge. Deeper keys may be the user's own data.
fn in_camel_case(options: &Object) -> Object {
    let rename = |(name, value): (&str, &Value)| {
        let mut words = name.split('_');
        let mut renamed = words.next().unwrap_or_default().to_owned();
        for (first, rest) in words.filter_map(|word| word.split_at_checked(1)) {
            renamed.extend([first.to_ascii_uppercase().as_str(), rest]);
        }
        let is_settings = matches!(&*renamed, "generationConfig" | "thinkingConfig" | "toolConfig");
        let value = value
            .as_object()
            .filter(|_| is_settings)
            .map_or_else(|| value.clone(), |inner| in_camel_case(inner).into());
        (renamed, value)
    };
    options.iter().map(rename).collect()
}
