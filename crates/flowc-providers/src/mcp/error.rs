//! The ways in which talking to an MCP server can fail.

use std::time::Duration;

use super::message::{MAX_MESSAGE, RpcError};

/// Why a request to a server has no result. Each text follows a phrase such as "the tool `x` failed: ".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Rpc(RpcError),
    /// `cause` is the JSON-RPC error in the body, or else the body itself.
    #[error("HTTP {status}{}{cause}{}", if cause.is_empty() { "" } else { ": " }, advice(*status))]
    Http { status: u16, cause: String },
    /// The server no longer knows the session, and so has not carried out the request.
    #[error("HTTP 404: the server does not know its own session")]
    SessionExpired,
    /// The process could not be started, or the network failed.
    #[error("{0}")]
    Transport(String),
    #[error("the server ended or hung up without answering")]
    Closed,
    #[error("the server's stream ended without an answer, and could not be resumed")]
    NotResumed,
    #[error("the server accepted the request (HTTP {0}), but sent no answer to it")]
    NoAnswer(u16),
    #[error("the server's answer cannot be read: {0}")]
    Unreadable(String),
    #[error("the server's answer exceeds the limit of {} MiB", MAX_MESSAGE >> 20)]
    TooLarge,
    #[error("the server's list of tools exceeds the limit of {0} pages")]
    TooManyPages(usize),
    #[error("the server was silent for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("the server did not finish within {} s", .0.as_secs())]
    Unfinished(Duration),
    #[error("the server asks for input that flowc cannot give: {0}")]
    InputRequired(String),
    #[error("the server speaks no protocol version that flowc knows, only {0}")]
    Version(String),
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => " (only a 307 or 308 within the origin is followed; give the final address as `url`)",
        401 => " (flowc does not sign in with OAuth; give a token in the entry's `headers`)",
        _ => "",
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Error {
        Error::Transport(crate::network::root_cause(&error.without_url()))
    }
}

/// Why a `tool` node has no result.
pub(super) enum Fault {
    /// The configuration does not lead to the tool. A stored run waits for that to be corrected.
    Setup(String),
    /// An error of the node, which its `retry` and handlers deal with.
    Call(String),
}
