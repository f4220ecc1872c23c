//! The errors that a flow can raise.

use std::fmt;

use crate::Object;

/// The type of an error in a flow, which is `exc.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A variable was read before it was set.
    Name,
    /// An object has no such key.
    Key,
    /// A list or text has no such position.
    Index,
    /// An operation met a value of the wrong type.
    Type,
    /// An operation met a value of the right type that it cannot use.
    Value,
    /// A value has no such attribute or method.
    Attribute,
    /// Division by zero.
    ZeroDivision,
    /// A result is outside the 64-bit integers or the finite floats.
    Overflow,
    /// A value does not fit its declared variable.
    Validation,
    /// A model call failed.
    Model,
    /// A script failed.
    Script,
    /// A tool failed.
    Tool,
    /// An HTTP request failed.
    Http,
    /// No answer came within `timeoutMs`.
    Timeout,
    /// A `fail` node ran.
    Failure,
    /// A limit was exceeded. No handler catches it.
    Limit,
}

impl ErrorKind {
    /// Every kind.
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

    /// The name that flows use, such as `KeyError`.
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

    /// The kind with that [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

pub(crate) type Fallible<T> = Result<T, Fault>;

/// An error on its way to a handler. Operations make it without knowing where they run; unwinding adds the places.
/// It is boxed so that a `Fallible<Value>` is no larger than a value.
#[derive(Clone, Debug)]
pub(crate) struct Fault(pub Box<FaultData>);

#[derive(Clone, Debug)]
pub(crate) struct FaultData {
    pub kind: ErrorKind,
    pub message: String,
    pub details: Object,
    /// Whether a `retry` with no `on` list applies.
    pub transient: bool,
    pub retry_after_ms: Option<u64>,
    pub recovery: Recovery,
    /// See [`Site::path`].
    pub path: Option<u32>,
    /// The calls that it has left, innermost first.
    pub trace: Vec<Site>,
}

/// How a flow may recover from an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Recovery {
    #[default]
    RetryOrHandler,
    HandlerOnly,
    /// It ends the run.
    None,
}

/// An instruction, and the entry in whose call it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub entry: u32,
    pub address: u32,
    /// The operand that could not be read, whose place in the source is more exact than the instruction's.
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

    pub fn transient(mut self) -> Self {
        self.0.transient = true;
        self
    }
}

/// `fault!(Type, "…", …)` makes a [`Fault`] with a formatted message.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Fault::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use fault;
