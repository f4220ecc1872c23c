//! Says what a script threw, and where.

use flowc_compiler::Sources;
use flowc_vm::{Answer, Object, Program};
use rquickjs::function::This;
use rquickjs::{Coerced, Function, Value as JsValue};

use super::locale::explain_missing_intl;
use super::modules::SYSTEM_PREFIX;

/// More characters than this in an error's message help nobody.
const LONGEST_MESSAGE: usize = 4096;

/// An error's `stack`, with only the frames of the project's own scripts.
pub(super) fn stack_text(frames: &JsValue<'_>) -> String {
    let describe = |frame: rquickjs::Result<rquickjs::Object<'_>>| {
        let frame = frame.ok()?;
        let ask = |method: &str| frame.get::<_, Function<'_>>(method)?.call::<_, JsValue<'_>>((This(frame.clone()),));
        let text = |method| ask(method).ok()?.as_string()?.to_string().ok();
        let number = |method| ask(method).ok()?.as_int();
        let file = text("getFileName").filter(|file| !file.starts_with(SYSTEM_PREFIX))?;
        let function = text("getFunctionName").filter(|name| !name.is_empty()).unwrap_or("<anonymous>".to_owned());
        Some(format!("    at {function} ({file}:{}:{})\n", number("getLineNumber")?, number("getColumnNumber")?))
    };
    frames.as_array().into_iter().flat_map(|frames| frames.iter().filter_map(describe)).collect()
}

/// A value as a log or a message shows it.
pub(super) fn shown(value: &JsValue<'_>) -> String {
    let ctx = value.ctx();
    let json = (value.is_object() && !value.is_error()).then(|| ctx.json_stringify(value.clone()).ok()).flatten();
    let text = json.flatten().or_else(|| value.get::<Coerced<rquickjs::String<'_>>>().ok().map(|text| text.0));
    let text = text.and_then(|text| text.to_string_lossy().ok());
    ctx.catch();
    text.unwrap_or_else(|| format!("[{}]", value.type_name()))
}

/// Why a call of a script failed.
pub(super) struct Thrown {
    message: String,
    stack: String,
}

impl Thrown {
    /// A failure at no line in particular.
    pub(super) fn plain(message: impl Into<String>) -> Thrown {
        Thrown { message: message.into(), stack: String::new() }
    }

    /// `latest_stack` serves for a value that is not an `Error`.
    pub(super) fn new(exception: &JsValue<'_>, latest_stack: String) -> Thrown {
        let stack = exception.as_exception().and_then(|error| error.stack()).unwrap_or(latest_stack);
        Thrown { message: explain_missing_intl(shown(exception).chars().take(LONGEST_MESSAGE).collect()), stack }
    }

    /// The error for a node that ran `module`.
    pub(super) fn answer(&self, program: &Program, module: &str) -> Answer {
        let Some((file, line)) = self.stack.lines().find_map(|frame| place(frame, program)) else {
            return Answer::error(&format!("{module}: {}", self.message));
        };
        let (file, line) = in_flow_file(program, file, line).unwrap_or((file, line));
        Answer::error(&format!("{file}:{line}: {}", self.message))
            .details(Object::from_iter([("file", file.into()), ("line", line.into())]))
    }
}

/// The module and line of `at function (module:line:column)`. Both names may hold brackets and colons.
fn place<'a>(frame: &'a str, program: &Program) -> Option<(&'a str, u32)> {
    let (front, line) = frame.rsplit_once(':')?.0.rsplit_once(':')?;
    let mut modules = front.match_indices(" (").map(|(at, _)| &front[at + 2..]);
    Some((modules.find(|module| program.script(module).is_some())?, line.parse().ok()?))
}

/// A program's hash must not depend on layout, so where inline code stands is worked out from its embedded source.
fn in_flow_file<'a>(program: &Program, module: &'a str, line: u32) -> Option<(&'a str, u32)> {
    let mut files = module.match_indices('#').map(|(at, _)| &module[..at]);
    let (file, text) = files.find_map(|file| Some((file, program.source(file)?)))?;
    let used = Sources::new().add_flow(file, text).script_uses().find(|used| used.name() == module)?;
    Some((file, used.line_in_flow(line)?))
}
