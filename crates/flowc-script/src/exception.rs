//! Turns what a script threw into an error message with a file and a line.
//!
//! QuickJS gives a location only as text in an error's `stack`. This module builds that text from the frames of the
//! project's own scripts, and later reads the top frame back. For code that stands inline in a flow file, the line is
//! translated to the line in that file.

use flowc_compiler::Sources;
use flowc_vm::Program;
use rquickjs::function::This;
use rquickjs::{Coerced, Function, Value as JsValue};

use super::locale::explain_missing_intl;
use super::modules::SYSTEM_PREFIX;

/// An error's message is truncated to this many characters.
const MAX_MESSAGE_CHARS: usize = 4096;

/// An error's `stack`, with only the frames of the project's own scripts.
pub(super) fn stack_text(frames: &JsValue<'_>) -> String {
    let describe = |frame: rquickjs::Result<rquickjs::Object<'_>>| {
        let frame = frame.ok()?;
        let call = |method: &str| frame.get::<_, Function<'_>>(method)?.call::<_, JsValue<'_>>((This(frame.clone()),));
        let text = |method| call(method).ok()?.as_string()?.to_string().ok();
        let number = |method| call(method).ok()?.as_int();
        let file = text("getFileName").filter(|file| !file.starts_with(SYSTEM_PREFIX))?;
        let function = text("getFunctionName").filter(|name| !name.is_empty()).unwrap_or("<anonymous>".to_owned());
        Some(format!("    at {function} ({file}:{}:{})\n", number("getLineNumber")?, number("getColumnNumber")?))
    };
    frames.as_array().into_iter().flat_map(|frames| frames.iter().filter_map(describe)).collect()
}

/// Formats a value for a log or an error message: an object as JSON, and anything else as `String()` would.
pub(super) fn format_value(value: &JsValue<'_>) -> String {
    let ctx = value.ctx();
    let json = (value.is_object() && !value.is_error()).then(|| ctx.json_stringify(value.clone()).ok()).flatten();
    let text = json.flatten().or_else(|| value.get::<Coerced<rquickjs::String<'_>>>().ok().map(|text| text.0));
    let text = text.and_then(|text| text.to_string_lossy().ok());
    ctx.catch();
    text.unwrap_or_else(|| format!("[{}]", value.type_name()))
}

/// A value that a script threw, or with which it rejected a promise.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct UncaughtException {
    message: String,
    stack: String,
}

impl UncaughtException {
    /// `latest_stack` is used for a value that is not an `Error`, and so has no stack of its own.
    pub(super) fn new(exception: &JsValue<'_>, latest_stack: String) -> Self {
        let stack = exception.as_exception().and_then(|error| error.stack()).unwrap_or(latest_stack);
        let message = explain_missing_intl(format_value(exception).chars().take(MAX_MESSAGE_CHARS).collect());
        UncaughtException { message, stack }
    }

    /// The file and line at which it was thrown, if any frame is in one of the project's scripts.
    pub(super) fn location<'a>(&'a self, program: &Program) -> Option<(&'a str, u32)> {
        let (module, line) = self.stack.lines().find_map(|frame| parse_frame(frame, program))?;
        Some(in_flow_file(program, module, line).unwrap_or((module, line)))
    }
}

/// The module and line of `at function (module:line:column)`. Both names may hold brackets and colons.
fn parse_frame<'a>(frame: &'a str, program: &Program) -> Option<(&'a str, u32)> {
    let (front, line) = frame.rsplit_once(':')?.0.rsplit_once(':')?;
    let mut modules = front.match_indices(" (").map(|(at, _)| &front[at + 2..]);
    Some((modules.find(|module| program.script(module).is_some())?, line.parse().ok()?))
}

/// The flow file and line of a line of inline code. A program does not store that mapping, because its hash must not
/// depend on layout, so the mapping is recomputed from the source that the program embeds.
fn in_flow_file<'a>(program: &Program, module: &'a str, line: u32) -> Option<(&'a str, u32)> {
    let mut files = module.match_indices('#').map(|(at, _)| &module[..at]);
    let (file, text) = files.find_map(|file| Some((file, program.source(file)?)))?;
    let used = Sources::new().add_flow(file, text).script_uses().find(|used| used.name() == module)?;
    Some((file, used.line_in_flow(line)?))
}
