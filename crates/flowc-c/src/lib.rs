//! The VM for C. This file is the boundary: it checks pointers, and is the source of `include/flowc.h`.

// The one safety rule, which holds for every function, is at the top of the header.
#![allow(clippy::missing_safety_doc)]

mod error;
mod handles;
mod options;
mod run;

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use flowc_vm::Program;

pub use self::error::FlowcCode;
use self::error::{Error, guard};
pub use self::handles::FlowcHandle;
use self::run::BufferedRun;
pub use self::run::FlowcStatus;

/// Loads and verifies the bytes of a .flowb file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_load(bytes: *const u8, length: usize, program: *mut FlowcHandle) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointers are null or valid.
        let (program, bytes) = unsafe { (result(program, 0, "program")?, self::bytes(bytes, length)?) };
        *program = handles::add_program(Program::from_bytes(bytes)?);
        Ok(())
    })
}

/// Begins a run. Nothing happens until flowc_advance.
///
/// `options` is a JSON object with any of: entry, input, vars, message, attachments, conversation, limits, trace, runId,
/// sessionId, requestId, nowMs (Unix time) and utcOffsetMinutes. `attachments` lists files, each {name, mediaType, data}
/// with its data in base64. By default the run has a unique id, and the present time in UTC.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_start(program: FlowcHandle, options: *const c_char, run: *mut FlowcHandle) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointers are null or valid.
        let (run, options) = unsafe { (result(run, 0, "run")?, text(options, "options")?) };
        *run = handles::add_run(BufferedRun::new(options::start(&handles::program(program)?, options)?));
        Ok(())
    })
}

/// Runs until the flow has finished or can only wait. Unless `steps` is 0, it also pauses after about that many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_advance(run: FlowcHandle, steps: u64, status: *mut FlowcStatus) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointer is null or valid.
        let status = unsafe { result(status.cast::<i32>(), 0, "status")? };
        *status = handles::with_run(run, |run| Ok(run.advance(steps)))? as i32;
        Ok(())
    })
}

/// Takes what has happened since the last call, as a JSON array. Each event is reported once, and is one of:
///
///     {"event": "request", id, kind, flow, node, branch, attempt, key, payload}
///     {"event": "cancel", id}
///     {"event": "output", text}
///     {"event": "toolError", flow, node, branch, tool, error}
///     {"event": "node", flow, node, type, branch}, with the option trace
///
/// The option trace also adds the other trace events of spec/reference/events.md. Skip events that you do not know.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_events(run: FlowcHandle, json: *mut *const c_char) -> FlowcCode {
    // SAFETY: the caller's pointer is null or valid.
    unsafe { give_json(run, json, BufferedRun::events) }
}

/// Answers the request with this id, as in {"result": 4} or {"error": "busy"}. It takes effect in the next flowc_advance.
/// The manual's page on the protocol lists an answer's fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_answer(run: FlowcHandle, id: *const c_char, answer: *const c_char) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointers are null or valid.
        let (id, answer) = unsafe { (text(id, "id")?, text(answer, "answer")?) };
        handles::with_run(run, |run| run.answer(id, answer))
    })
}

/// How a finished run ended: the JSON object that `flowc run` prints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_outcome(run: FlowcHandle, json: *mut *const c_char) -> FlowcCode {
    // SAFETY: the caller's pointer is null or valid.
    unsafe { give_json(run, json, BufferedRun::outcome) }
}

/// What a finished run leaves for the next of its conversation, which takes it as the option `conversation`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_conversation(run: FlowcHandle, json: *mut *const c_char) -> FlowcCode {
    // SAFETY: the caller's pointer is null or valid.
    unsafe { give_json(run, json, BufferedRun::conversation) }
}

/// The source of a module that a script request names or that such a module imports, as a JSON string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_script(run: FlowcHandle, module: *const c_char, json: *mut *const c_char) -> FlowcCode {
    // SAFETY: the caller's pointers are null or valid.
    unsafe { give_json(run, json, |run| run.script(text(module, "module")?)) }
}

/// The whole state of a run, at any point, but for events that have not been taken. The deadlines of its timers are yours
/// to keep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_snapshot(run: FlowcHandle, bytes: *mut *const u8, length: *mut usize) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointers are null or valid.
        let (bytes, length) = unsafe { (result(bytes, ptr::null(), "bytes"), result(length, 0, "length")) };
        let (bytes, length) = (bytes?, length?);
        (*bytes, *length) = handles::with_run(run, |run| {
            let snapshot = run.snapshot();
            Ok((snapshot.as_ptr(), snapshot.len()))
        })?;
        Ok(())
    })
}

/// Continues from a snapshot of a run of the same program. Its first events are the requests that were open.
///
/// `options` is a JSON object that may have `limits`. The run keeps those that it does not name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn flowc_restore(
    program: FlowcHandle,
    bytes: *const u8,
    length: usize,
    options: *const c_char,
    run: *mut FlowcHandle,
) -> FlowcCode {
    guard(|| {
        // SAFETY: the caller's pointers are null or valid.
        let (run, bytes, options) =
            unsafe { (result(run, 0, "run")?, self::bytes(bytes, length)?, text(options, "options")?) };
        *run = handles::add_run(BufferedRun::new(options::restore(&handles::program(program)?, bytes, options)?));
        Ok(())
    })
}

/// Frees a program or a run. A run may outlive the handle of its program.
#[unsafe(no_mangle)]
pub extern "C" fn flowc_free(handle: FlowcHandle) -> FlowcCode {
    guard(|| handles::remove(handle))
}

/// The message of this thread's latest error, or "". It lasts until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn flowc_error() -> *const c_char {
    error::latest()
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn flowc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// `json` must be null or valid.
unsafe fn give_json(
    run: FlowcHandle,
    json: *mut *const c_char,
    make: impl FnOnce(&mut BufferedRun) -> Result<&CStr, Error>,
) -> FlowcCode {
    guard(|| {
        // SAFETY: as this function requires.
        let json = unsafe { result(json, ptr::null(), "json")? };
        *json = handles::with_run(run, |run| make(run).map(CStr::as_ptr))?;
        Ok(())
    })
}

/// A place for a result, set to `blank`. It must be null or valid, but need not be initialised.
unsafe fn result<'a, T>(place: *mut T, blank: T, name: &str) -> Result<&'a mut T, Error> {
    if place.is_null() || !place.is_aligned() {
        return Err(Error::argument(format_args!("`{name}` is null or misaligned")));
    }
    // SAFETY: as this function requires, and it is written before a reference is made.
    unsafe {
        place.write(blank);
        Ok(&mut *place)
    }
}

/// `start` must be null, or valid for `length`.
unsafe fn bytes<'a>(start: *const u8, length: usize) -> Result<&'a [u8], Error> {
    if start.is_null() || isize::try_from(length).is_err() {
        return Err(Error::argument("`bytes` is null, or `length` is negative"));
    }
    // SAFETY: as this function requires.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

/// `start` must be null, or lead to a NUL.
unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str, Error> {
    if start.is_null() {
        return Err(Error::argument(format_args!("`{name}` is null")));
    }
    // SAFETY: as this function requires.
    let text = unsafe { CStr::from_ptr(start) };
    text.to_str().map_err(|error| Error::argument(format_args!("`{name}` is not UTF-8: {error}")))
}

#[test]
fn the_header_is_what_cbindgen_makes_of_this_file() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_root_or_default(folder));
    let mut made = Vec::new();
    builder.with_src(folder.join("src/lib.rs")).generate().unwrap().write(&mut made);
    let header = folder.join("include/flowc.h");
    if std::env::var_os("FLOWC_UPDATE").is_some() {
        std::fs::write(&header, &made).unwrap();
    }
    assert!(std::fs::read(header).unwrap() == made, "renew it with FLOWC_UPDATE=1 cargo test -p flowc-c");
}
