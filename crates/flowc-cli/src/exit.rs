//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use crate::print;

/// The exit statuses, in the order in which one outweighs another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Waiting,
    /// Findings of error rank, a failed run or a failed case.
    Failure,
    /// Bad usage, or a file that cannot be read or written.
    Usage,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        ExitCode::from(match exit {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Usage => 2,
            Exit::Waiting => 3,
        })
    }
}

/// Why a command stops early.
pub struct Stop {
    exit: Exit,
    message: String,
}

impl Stop {
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn failure(message: impl Display) -> Self {
        Self { exit: Exit::Failure, message: message.to_string() }
    }

    pub fn report(self) -> Exit {
        print::note(format_args!("error: {}", self.message));
        self.exit
    }
}

/// An error from a library is about what the user gave: a file, a name or a value.
impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::usage(error)
    }
}
