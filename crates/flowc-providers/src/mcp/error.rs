//! The ways in which a request to an MCP server can fail.
//!
//! One [`Error`] serves every layer from the transports up to the connection. It can be cloned, because a broken
//! connection fails all the requests that wait on it, so it holds the text of an underlying error rather than the error
//! itself. The layers above add which server or tool was concerned.

use std::path::PathBuf;
use std::time::Duration;

/// The most bytes in one message from a server.
pub(super) const MAX_MESSAGE: usize = 16 << 20;

pub(super) const METHOD_NOT_FOUND: i64 = -32601;

/// The `error` of a response.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}{}", code.map(|code| format!(" (MCP error {code})")).unwrap_or_default())]
pub(super) struct RpcError {
    pub code: Option<i64>,
    pub message: String,
}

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
    #[error("{}: {cause}", command.display())]
    Spawn { command: PathBuf, cause: String },
    #[error("its `cwd` {folder:?}: {cause}")]
    WorkingDirectory { folder: PathBuf, cause: String },
    #[error("{cause}")]
    Network { cause: String },
    #[error("the request cannot be written: {cause}")]
    Encode { cause: String },
    #[error("the server ended or hung up without answering")]
    Closed,
    #[error("the server's stream ended without an answer, and could not be resumed")]
    NotResumed,
    #[error("the server accepted the request (HTTP {0}), but sent no answer to it")]
    NoAnswer(u16),
    #[error("the server's answer cannot be read: {0}")]
    Malformed(#[from] Malformed),
    #[error("the server's answer exceeds the limit of {} MiB", MAX_MESSAGE >> 20)]
    TooLarge,
    #[error("the server's list of tools exceeds the limit of {0} pages")]
    TooManyPages(usize),
    #[error("the server was silent for {} s", .0.as_secs())]
    IdleTimeout(Duration),
    #[error("the server did not finish within {} s", .0.as_secs())]
    TotalTimeout(Duration),
    #[error("the server asks for input that flowc cannot give: {0}")]
    InputRequired(InputRequired),
    #[error("the server speaks no protocol version that flowc knows, only {}", .0.join(", "))]
    UnsupportedVersions(Vec<String>),
}

/// What is wrong with a server's answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Malformed {
    #[error("it is not UTF-8 text")]
    NotUtf8,
    #[error("it is not UTF-8 text: {cause}")]
    InvalidEvent { cause: String },
    #[error("it is not valid JSON: {cause}")]
    InvalidJson { cause: String },
    #[error("it is not a JSON-RPC message")]
    NotRpc,
    #[error("it has neither a `result` nor an `error`")]
    NoOutcome,
    #[error("its `id` is missing or wrong")]
    WrongId,
    #[error("it is not a stream of events")]
    NotEventStream,
    #[error("its `endpoint` is not within the origin")]
    ForeignEndpoint,
    #[error("it names no `protocolVersion`")]
    NoVersion,
    #[error("it has no list of `{0}`")]
    NoList(&'static str),
    #[error("its `resultType` is `{0}`")]
    UnknownResultType(String),
    #[error("its `isError` is not a boolean")]
    IsErrorNotBoolean,
    #[error("its result has neither `content` nor `structuredContent`")]
    NoContent,
    #[error("its `content` is not a list")]
    ContentNotList,
    #[error("a text block has no `text`")]
    BlockWithoutText,
    #[error("a block of its `content` has no `type`")]
    BlockWithoutType,
}

/// What a server wants before it will finish a call.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum InputRequired {
    /// A description of each of the server's requests.
    #[error("{}", .0.join(", "))]
    Requests(Vec<String>),
    #[error("it does not say which")]
    Unspecified,
    #[error("it still had no result after {0} continuations")]
    TooManyContinuations(u32),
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
        Error::Network { cause: crate::network::root_cause(&error.without_url()) }
    }
}
