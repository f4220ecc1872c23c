//! Tells the compiler which tools the servers have, so that it can check a project against them.
//!
//! This starts every server that is not disabled, and reads its list of tools. It calls none of them. A run can do
//! without a server that it does not need, but a check cannot: any name that the other servers lack might be one of its
//! tools. So a server that cannot be asked is an error.

use std::sync::{Arc, mpsc};

use flowc_compiler::{Sources, ToolSignature};
use flowc_vm::{Object, Value};
use futures_util::future::join_all;

use super::server::Server;
use super::shutdown::Shutdown;
use super::{McpServers, Servers};
use crate::network;
use crate::secrets::Secrets;

/// Some MCP servers could not be asked for their tools. The message has a line for each, in which secrets are masked.
#[derive(Debug, thiserror::Error)]
#[error("{}", .causes.join("\n"))]
pub struct McpListingError {
    causes: Vec<String>,
}

impl McpServers {
    /// Asks every server for its tools, and declares them in `sources`. It blocks until all have answered, and calls no
    /// tool. If it fails, it declares nothing.
    ///
    /// If the host has no tools besides the declared ones, also call [`Sources::declare_no_other_tools`].
    pub fn declare_tools(&self, sources: &mut Sources) -> Result<(), McpListingError> {
        let (servers, shutdown) = (Arc::clone(&self.0.servers), Shutdown(self.0.shutdown.subscribe()));
        let (sender, receiver) = mpsc::channel();
        network::run_blocking(async move {
            let enabled = servers.all.iter().filter(|server| !server.is_disabled());
            let _ = sender.send(join_all(enabled.map(|server| list(&servers, server, &shutdown))).await);
        });
        let no_thread = |_| vec![Err("no thread could be started to ask the MCP servers".to_owned())];
        let listings = receiver.recv().unwrap_or_else(no_thread);
        let causes = Vec::from_iter(listings.iter().filter_map(|listing| listing.as_ref().err().cloned()));
        if !causes.is_empty() {
            return Err(McpListingError { causes });
        }
        for (server, tools) in listings.into_iter().flatten() {
            sources.declare_mcp_server(server, tools);
        }
        Ok(())
    }
}

/// Returns the name and the tools of one server, or the masked message of its failure.
async fn list(servers: &Servers, server: &Server, shutdown: &Shutdown) -> Result<(String, Vec<ToolSignature>), String> {
    let connection = server.connect_for_tool(None, shutdown, None).await;
    let connection = connection.map_err(|error| servers.error_message(&error))?;
    let signature = |(name, input, output): (String, Value, Value)| {
        let [input, output] = [input, output].map(|schema| without_secret_choices(&schema, &servers.secrets));
        ToolSignature::new(name).input_schema(input).output_schema(output)
    };
    Ok((server.name.clone(), connection.tool_schemas().into_iter().map(signature).collect()))
}

/// Removes each `enum` and `const` that holds a secret, because a finding would quote it. If the secret were masked
/// instead, a flow that passes the real value would get a false warning.
fn without_secret_choices(schema: &Value, secrets: &Secrets) -> Value {
    let holds_secret = |value: &Value| value.to_json().is_ok_and(|json| secrets.mask(&json) != json);
    if let Some(object) = schema.as_object() {
        let kept = object.iter().filter(|(key, value)| !(matches!(*key, "enum" | "const") && holds_secret(value)));
        Object::from_iter(kept.map(|(key, value)| (key, without_secret_choices(value, secrets)))).into()
    } else if let Some(elements) = schema.as_array() {
        elements.iter().map(|element| without_secret_choices(element, secrets)).collect()
    } else {
        schema.clone()
    }
}
