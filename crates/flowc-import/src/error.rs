//! The errors that stop an import.
//!
//! They are rare, because a problem with a single node or edge is only a [`Remark`](crate::Remark).

use std::sync::Arc;

use crate::remark::listed;

/// Why a project cannot be translated at all.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The project has no flow file.
    #[error("there is no src/flows/*.flow, so this is not a builder project")]
    NoFlows,
    /// These flow files cannot be read. Each path is relative to `src`.
    #[error("{}", one_per_line(.0))]
    InvalidFlows(Vec<(String, FlowFileError)>),
    /// The given root entry does not exist.
    #[error("there is no entry `{name}`; the entries are: {}", listed(.known))]
    UnknownEntry {
        /// The name that was given.
        name: String,
        /// The builder's names of all entries.
        known: Vec<String>,
    },
    /// The given root agent does not exist.
    #[error("no agent has the id `{id}`; the ids are: {}", listed(.known))]
    UnknownAgent {
        /// The id that was given.
        id: String,
        /// The ids of all agents.
        known: Vec<String>,
    },
    /// The YAML library cannot write a part of the output.
    #[error("`{key}` cannot be written as YAML: {reason}")]
    Yaml {
        /// The node's id, or the name of the top-level field.
        key: String,
        /// The library's message.
        reason: String,
    },
}

fn one_per_line(errors: &[(String, FlowFileError)]) -> String {
    errors.iter().map(|(path, error)| format!("src/{path}: {error}")).collect::<Vec<_>>().join("\n")
}

/// Why one of the builder's flow files cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FlowFileError {
    /// The file is not UTF-8.
    #[error("it is not UTF-8 text")]
    NotUtf8,
    /// The file is not JSON.
    #[error("it is not JSON: {0}")]
    NotJson(Arc<serde_json::Error>),
    /// The file is JSON, but does not have the structure of a flow.
    #[error("it is not a flow: {0}")]
    NotAFlow(Arc<serde_json::Error>),
    /// Two nodes have this id.
    #[error("two nodes have the id `{0}`")]
    DuplicateId(String),
}
