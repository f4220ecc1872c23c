//! The requests that a run sends to its host, and the answers that the host gives back.

mod answer;
mod request;

pub use self::answer::{Answer, InvalidAnswer};
pub(crate) use self::request::is_for_user;
pub use self::request::{Request, RequestId, RequestKind};
