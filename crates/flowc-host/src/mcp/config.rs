//! The standard `mcpServers` file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flowc_vm::{Value, View};
use reqwest::Url;

use crate::files::{FileError, parse_data, read_text};
use crate::secrets::Secrets;

pub(super) enum Address {
    Process { command: String, arguments: Vec<String>, environment: BTreeMap<String, String>, folder: Option<PathBuf> },
    Remote { url: String, headers: BTreeMap<String, String> },
}

/// The name and address of each server that is not disabled. What in them may be a token is added to `secrets`.
pub(super) fn load(path: &Path, secrets: &mut Secrets) -> Result<Vec<(String, Address)>, FileError> {
    let file = parse_data(path, &read_text(path)?)?;
    let servers = file.get("mcpServers").and_then(Value::as_object);
    let servers = servers.ok_or_else(|| FileError::new(path, "expected an object with the key `mcpServers`"))?;
    let enabled = servers.iter().filter(|(_, server)| server.get("disabled").and_then(Value::as_bool) != Some(true));
    let read = |(name, server): (&str, &Value)| match address(server) {
        Ok(address) => {
            note_variables(server, secrets);
            address.note_settings(secrets);
            Ok((name.to_owned(), address))
        }
        Err(cause) => Err(FileError::new(path, format!("the server `{name}` {cause}"))),
    };
    enabled.map(read).collect()
}

impl Address {
    fn note_settings(&self, secrets: &mut Secrets) {
        let (Address::Process { environment: settings, .. } | Address::Remote { headers: settings, .. }) = self;
        for (name, value) in settings {
            // The last word is the token in `Bearer TOKEN`.
            for text in [value.trim(), value.split_whitespace().last().unwrap_or_default()] {
                secrets.add_setting(text, &format!("[secret {name}]"));
            }
        }
        if let Address::Remote { url, .. } = self {
            secrets.add_address(url);
        }
    }
}

/// Whatever is kept out of the file is kept out of errors too.
fn note_variables(value: &Value, secrets: &mut Secrets) {
    match value.view() {
        View::Text(text) => {
            for name in text.split("${").skip(1).filter_map(|open| open.split(['}', ':']).next()) {
                secrets.add_credential(std::env::var(name).unwrap_or_default().trim(), &format!("[secret {name}]"));
            }
        }
        View::Array(items) => items.iter().for_each(|item| note_variables(item, secrets)),
        View::Object(fields) => fields.iter().for_each(|(_, field)| note_variables(field, secrets)),
        _ => {}
    }
}

/// Other programs keep settings of their own in this file, so unknown keys are left alone.
fn address(server: &Value) -> Result<Address, String> {
    let field = |name| server.get(name).filter(|value| !value.is_null());
    let single = |name| field(name).map(|value| text(value, name)).transpose();
    let map = |name| match field(name).map(Value::as_object) {
        None => Ok(BTreeMap::new()),
        Some(Some(object)) => object.iter().map(|(key, value)| Ok((key.to_owned(), text(value, name)?))).collect(),
        Some(None) => Err(format!("needs an object as its `{name}`")),
    };
    if single("type")?.as_deref() == Some("sse") {
        return Err("uses the retired SSE transport; give its Streamable HTTP address instead".to_owned());
    }
    match (single("command")?, single("url")?) {
        (Some(command), None) => {
            let arguments = field("args").map_or(Some(&[][..]), Value::as_array).ok_or("needs a list as its `args`")?;
            let arguments = arguments.iter().map(|argument| text(argument, "args")).collect::<Result<_, _>>()?;
            Ok(Address::Process {
                command,
                arguments,
                environment: map("env")?,
                folder: single("cwd")?.map(PathBuf::from),
            })
        }
        (None, Some(url)) if !Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) => {
            Err("needs a `url` that starts with http:// or https://".to_owned())
        }
        (None, Some(url)) => Ok(Address::Remote { url, headers: map("headers")? }),
        _ => Err("needs either a `command` or a `url`".to_owned()),
    }
}

fn text(value: &Value, field: &str) -> Result<String, String> {
    match value.as_str() {
        Some(text) => expand(text),
        None if value.as_f64().is_some() || value.as_bool().is_some() => {
            value.to_json().map_err(|error| error.to_string())
        }
        None => Err(format!("needs text in its `{field}`")),
    }
}

/// Fills in `${NAME}` and `${NAME:-default}` from the environment, so that the file need hold no secret.
fn expand(mut rest: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        expanded += before;
        expanded += &value.ok_or_else(|| format!("needs the environment variable {name}, which is not set"))?;
        rest = after;
    }
    Ok(expanded + rest)
}
