//! The input of a new run.

use flowc_vm::{EntryError, Limits, Object, Program, Run, Start, Value};

use super::Capacity;

const NAMES: &str = "program, entry, input, vars, textVars, message, conversation, sessionId, requestId, nowMs, utcOffsetMinutes, limits";

/// With its prefix, it stays within the 255 bytes to which some servers limit an id.
const LONGEST_CONVERSATION: usize = 200;

pub struct Options {
    pub program: Option<String>,
    pub entry: Option<String>,
    pub conversation: Option<String>,
    pub capacity: Capacity,
    start: Start,
}

impl Options {
    /// `id` and `now_ms` are the workflow's, and serve as defaults.
    pub fn read(input: &Value, id: &str, mut now_ms: i64) -> Result<Options, String> {
        let none = Object::new();
        let fields = if input.is_null() { Some(&none) } else { input.as_object() };
        let fields = fields.ok_or_else(|| format!("a run's argument must be an object, with any of: {NAMES}"))?;
        let session = input.get("conversation").and_then(Value::as_str).unwrap_or(id);
        let (mut start, mut capacity, mut offset) =
            (Start::new().session_id(session).request_id(id), Capacity::DEFAULT, 0);
        let (mut program, mut entry, mut conversation) = (None, None, None);
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            let misfit = |cause: &str| format!("`{name}` {cause}");
            let text = || value.as_str().map(str::to_owned).ok_or_else(|| misfit("must be text"));
            let whole = |_| misfit("must be a whole number within its range");
            match name {
                "program" => program = Some(text()?),
                "entry" => entry = Some(text()?),
                "conversation" if (1..=LONGEST_CONVERSATION).contains(&text()?.len()) => conversation = Some(text()?),
                "conversation" => return Err(misfit(&format!("must have 1 to {LONGEST_CONVERSATION} bytes"))),
                "nowMs" => now_ms = value.to_serde().map_err(whole)?,
                "utcOffsetMinutes" => offset = value.to_serde().map_err(whole)?,
                "textVars" => start = text_variables(start, value).ok_or_else(|| misfit("must map names to texts"))?,
                "limits" => {
                    let rest = capacity.take_from(value).map_err(|cause| misfit(&cause))?;
                    start = start.limits(Limits::default().changed_by(&rest).map_err(|cause| misfit(&cause))?);
                }
                "input" | "vars" | "message" | "sessionId" | "requestId" => {
                    start = start.option(name, value).map_err(|cause| misfit(&cause))?;
                }
                _ => return Err(misfit(&format!("is no option of a run; those are: {NAMES}"))),
            }
        }
        Ok(Options { program, entry, conversation, capacity, start: start.now(now_ms, offset) })
    }

    /// `unique` is what idempotency keys are made from, and `state` is the conversation's.
    pub fn start(&self, program: &Program, unique: &str, state: Value) -> Result<Run, String> {
        let entry = program.choose_entry(self.entry.as_deref()).map_err(|error| match error {
            EntryError::Several(_) => format!("{error}; name one as the entry"),
            _ => error.to_string(),
        })?;
        program.start(entry, self.start.clone().run_id(unique).conversation(state)).map_err(|error| error.to_string())
    }
}

fn text_variables(start: Start, texts: &Value) -> Option<Start> {
    texts.as_object()?.iter().try_fold(start, |start, (name, text)| Some(start.variable_text(name, text.as_str()?)))
}
