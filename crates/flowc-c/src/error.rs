//! Error codes, their messages, and the guard that keeps a panic from reaching C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use flowc_vm::LoadError;

/// What a call came to. A flow that fails is no error, but a finished run. Later releases may add codes.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlowcCode {
    /// It worked.
    FlowcOk = 0,
    /// A pointer is null, a handle is wrong, or JSON is malformed or has the wrong shape.
    FlowcErrorArgument = 1,
    /// The bytes are not a program, or not a snapshot of this program.
    FlowcErrorLoad = 2,
    /// The program has no such entry or variable, or cannot take this input.
    FlowcErrorStart = 3,
    /// The request is not open, or the run has not finished.
    FlowcErrorState = 4,
    /// The JSON would exceed 256 MiB. If it is that of events, the run has now failed with a LimitError.
    FlowcErrorLimit = 5,
    /// A fault in flowc. The run that it happened in can only be freed.
    FlowcErrorInternal = 6,
}

pub struct Error(FlowcCode, String);

impl Error {
    pub fn new(code: FlowcCode, message: impl Display) -> Error {
        Error(code, message.to_string())
    }

    pub fn argument(message: impl Display) -> Error {
        Error::new(FlowcCode::FlowcErrorArgument, message)
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Error::new(FlowcCode::FlowcErrorLoad, error)
    }
}

thread_local! {
    static LATEST: RefCell<CString> = RefCell::default();
}

pub fn guard(call: impl FnOnce() -> Result<(), Error>) -> FlowcCode {
    let ended = catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(Error::new(FlowcCode::FlowcErrorInternal, "flowc panicked; stderr says where")));
    let Err(Error(code, message)) = ended else { return FlowcCode::FlowcOk };
    // A thread that is ending has no place for the message any more.
    let _ = LATEST.try_with(|latest| latest.replace(CString::new(message.replace('\0', "\\0")).unwrap_or_default()));
    code
}

pub fn latest() -> *const c_char {
    LATEST.try_with(|latest| latest.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[test]
fn a_panic_becomes_a_code() {
    assert_eq!(guard(|| panic!("on purpose")), FlowcCode::FlowcErrorInternal);
    assert_eq!(LATEST.take(), c"flowc panicked; stderr says where");
}
