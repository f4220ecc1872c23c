//! Exit statuses, and the error that ends a command early.

use std::fmt::Display;
use std::process::ExitCode;

/// The exit statuses, from the least serious to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success,
    Waiting,
    /// A compile error, a failed run, a failed test case or evaluation, or a run that does not fit edited flows.
    Failure,
    /// Bad usage, or a file that cannot be read or written.
    Usage,
}

impl From<ExitStatus> for ExitCode {
    fn from(exit: ExitStatus) -> Self {
        ExitCode::from(match exit {
            ExitStatus::Success => 0,
            ExitStatus::Failure => 1,
            ExitStatus::Usage => 2,
            ExitStatus::Waiting => 3,
        })
    }
}

/// Why a command ends early: a message for the user, and the exit status.
pub struct CommandError {
    pub status: ExitStatus,
    pub message: String,
}

impl CommandError {
    pub fn usage(message: impl Display) -> Self {
        Self { status: ExitStatus::Usage, message: message.to_string() }
    }

    pub fn failure(message: impl Display) -> Self {
        Self { status: ExitStatus::Failure, message: message.to_string() }
    }
}

/// An error from a library is always about something that the user gave: a file, a name or a value.
impl<E: std::error::Error> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::usage(error)
    }
}
