//! Checks a project against the host's tools, if the caller has declared them.
//!
//! A flow only names its tools, so the compiler knows nothing of them unless the caller passes a [`ToolSignature`] for
//! each to `Sources`. Signatures only add warnings. They never change the compiled program.
//!
//! | Module | Job |
//! |---|---|
//! | [`schema`] | The small form of a JSON Schema that the checks read |
//! | [`json_schema`] | Converts a JSON Schema to that form, once for each tool |
//! | [`catalog`] | Holds the declared tools, and finds one by name as a run would |
//! | [`names`] | Reports a name that leads to no tool |
//! | [`arguments`] | Reports the `args` of a `tool` node that do not fit the tool's schema |

mod arguments;
mod catalog;
mod json_schema;
mod names;
mod schema;
#[cfg(test)]
mod tests;

use flowc_vm::Value;

pub(crate) use self::catalog::{Catalog, Tool};
use self::names::NameCheck;
pub(crate) use self::schema::{Others, Schema};
use crate::Sources;
use crate::analysis::TypedIr;
use crate::diagnostic::{Report, Suggester};
use crate::ir::{FileId, NodeId, Service, Site};

/// The name of one of the host's tools, and the JSON Schemas of what it takes and returns.
///
/// Pass it to [`Sources::declare_tool`] or [`Sources::declare_mcp_server`]. A schema that is left out allows any value,
/// and so does any part of a schema that the compiler does not understand.
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolSignature {
    name: String,
    input_schema: Value,
    output_schema: Value,
}

impl ToolSignature {
    /// Describes a tool that takes any arguments and may return any value.
    pub fn new(name: impl Into<String>) -> ToolSignature {
        ToolSignature { name: name.into(), input_schema: Value::NULL, output_schema: Value::NULL }
    }

    /// Gives the schema of the object that holds the tool's arguments.
    pub fn input_schema(self, schema: Value) -> ToolSignature {
        ToolSignature { input_schema: schema, ..self }
    }

    /// Gives the schema of what the tool returns. For a tool of an MCP server, that is its structured content.
    pub fn output_schema(self, schema: Value) -> ToolSignature {
        ToolSignature { output_schema: schema, ..self }
    }
}

pub(crate) fn check(ir: &TypedIr<'_>, sources: &Sources, report: &mut Report) {
    let project = ir.cfg.project;
    if sources.tools().is_blank() {
        return;
    }
    let (mut names, mut suggester) = (NameCheck::new(project, sources.tools()), Suggester::default());
    for (file_id, file) in (0..).map(FileId).zip(&project.files) {
        for (node_id, node) in (0..).map(NodeId).zip(&file.nodes) {
            let mut findings = match node.service() {
                Some(Service::Tool(name, args)) => match sources.tool(&name.text) {
                    Some(tool) => arguments::check(
                        ir,
                        Site { file: file_id, node: node_id },
                        name,
                        args,
                        &tool.input,
                        &mut suggester,
                    ),
                    None => Vec::from_iter(names.tool(name)),
                },
                Some(Service::Model(agent)) => names.agent(agent),
                Some(Service::Script(_) | Service::Http { .. } | Service::Person { .. }) | None => continue,
            };
            findings.retain(|finding| !file.allows(node_id, finding.code));
            report.add_at(file_id, node_id, findings);
        }
    }
}
