//! The errors that a flow can raise at run time.
//!
//! Operations return a [`Fallible`] result, whose error is a [`Fault`]. An operation creates a fault with the `fault!`
//! macro, from an [`ErrorKind`] and a message, and does not need to know where in the flow it runs. The interpreter
//! then unwinds: it retries the node or jumps to a handler if there is one, and otherwise records the location in the
//! fault and continues in the caller. A fault that nothing handles ends the run, and the host sees it as a
//! [`Failure`](crate::Failure).

use std::fmt;

use crate::Object;

/// The type of an error in a flow. A handler reads it as `exc.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A variable was read before it was set.
    Name,
    /// An object has no such key.
    Key,
    /// An index is out of range for a list or text.
    Index,
    /// An operation received a value of the wrong type.
    Type,
    /// An operation received a value of the right type that it cannot use.
    Value,
    /// A value has no such attribute or method.
    Attribute,
    /// Division by zero.
    ZeroDivision,
    /// A result is outside the 64-bit integers or the finite floats.
    Overflow,
    /// A value does not satisfy the declaration of its variable.
    Validation,
    /// A model call failed.
    Model,
    /// A script failed.
    Script,
    /// A tool failed.
    Tool,
    /// An HTTP request failed.
    Http,
    /// No answer arrived within `timeoutMs`.
    Timeout,
    /// A `fail` node ran.
    Failure,
    /// A limit was exceeded. No handler catches it.
    Limit,
}

impl ErrorKind {
    /// Every kind of error. Later releases may add more.
    pub const ALL: &[ErrorKind] = &[
        Self::Name,
        Self::Key,
        Self::Index,
        Self::Type,
        Self::Value,
        Self::Attribute,
        Self::ZeroDivision,
        Self::Overflow,
        Self::Validation,
        Self::Model,
        Self::Script,
        Self::Tool,
        Self::Http,
        Self::Timeout,
        Self::Failure,
        Self::Limit,
    ];

    /// Returns the name that flows use, such as `KeyError`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "NameError",
            Self::Key => "KeyError",
            Self::Index => "IndexError",
            Self::Type => "TypeError",
            Self::Value => "ValueError",
            Self::Attribute => "AttributeError",
            Self::ZeroDivision => "ZeroDivisionError",
            Self::Overflow => "OverflowError",
            Self::Validation => "ValidationError",
            Self::Model => "ModelError",
            Self::Script => "ScriptError",
            Self::Tool => "ToolError",
            Self::Http => "HttpError",
            Self::Timeout => "TimeoutError",
            Self::Failure => "Failure",
            Self::Limit => "LimitError",
        }
    }

    /// Returns the kind that has this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The result of an operation that can raise an error in the flow.
pub(crate) type Fallible<T> = Result<T, Fault>;

/// A run-time error that has been raised and not yet handled. It is boxed so that a `Fallible<Value>` is no larger than
/// a value.
#[derive(Clone, Debug)]
pub(crate) struct Fault(pub Box<FaultData>);

#[derive(Clone, Debug)]
pub(crate) struct FaultData {
    pub kind: ErrorKind,
    pub message: String,
    /// What a handler reads as `exc.details`.
    pub details: Object,
    /// Whether the error may go away by itself. A `retry` without an `on` list retries only such errors.
    pub transient: bool,
    /// The delay before a retry that the failed service asked for.
    pub retry_after_ms: Option<u64>,
    pub recovery: Recovery,
    /// See [`Site::path`].
    pub path: Option<u32>,
    /// The calls that the error has propagated out of, innermost first.
    pub trace: Vec<Site>,
}

/// How a flow may recover from an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Recovery {
    /// The node may be retried, and a handler may catch the error.
    #[default]
    RetryOrHandler,
    /// A handler may catch the error, but the node must not be retried.
    HandlerOnly,
    /// The error ends the run.
    None,
}

/// One line of a stack trace: an instruction, and the entry whose call was executing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub entry: u32,
    pub address: u32,
    /// The index of the path operand that could not be read, if any. Its source span is more precise than the
    /// instruction's.
    pub path: Option<u32>,
}

impl Fault {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(FaultData {
            kind,
            message: message.into(),
            details: Object::new(),
            transient: false,
            retry_after_ms: None,
            recovery: if kind == ErrorKind::Limit { Recovery::None } else { Recovery::RetryOrHandler },
            path: None,
            trace: Vec::new(),
        }))
    }

    pub fn is_catchable(&self) -> bool {
        self.0.recovery != Recovery::None
    }

    /// Marks the error as one that a default `retry` applies to.
    pub fn transient(mut self) -> Self {
        self.0.transient = true;
        self
    }
}

/// `fault!(Type, "…", …)` creates a [`Fault`] of that kind with a formatted message.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Fault::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use fault;
