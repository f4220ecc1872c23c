//! Why a call has no result.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::network;

#[derive(Clone)]
pub(super) enum Fault {
    /// The file does not lead to the tool.
    Setup(String),
    Call(String),
}

/// The library's own words name Rust types, quote the whole address, and leave out why a connection failed.
pub(super) fn explain(error: &(dyn Error + 'static)) -> String {
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
        (Some(ClientInitializeError::TransportError { error, .. }), ..)
        | (_, Some(ServiceError::TransportSend(error)), _) => explain(&*error.error),
        (Some(ClientInitializeError::ConnectionClosed(_)), ..) | (_, Some(ServiceError::TransportClosed), _) => {
            "the server ended or hung up without answering".to_owned()
        }
        (.., Some(StreamableHttpError::Client(error))) => network::root_cause(error),
        _ if error.to_string().contains("max_line_length") => {
            "its answer is larger than the limit of 16 MiB".to_owned()
        }
        _ => crate::explain(error),
    }
}
