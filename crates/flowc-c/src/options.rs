//! Creates runs from the JSON options of `flowc_start` and `flowc_restore`.

use std::time::SystemTime;

use flowc_runtime::{Limit, LimitOverrides, StartOptions, choose_entry};
use flowc_vm::{Object, Program, Run, Value};

use crate::error::Error;
use crate::error::FlowcCode::FlowcErrorStart;

/// Unless the options say otherwise, the run gets a unique id and the present time in UTC.
pub fn start(program: &Program, json: &str) -> Result<Run, Error> {
    let mut options = StartOptions {
        run_id: Some(uuid::Uuid::new_v4().to_string()),
        now_ms: Some(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)),
        ..StartOptions::default()
    };
    read(json)?.iter().try_for_each(|(name, value)| options.set(name, value)).map_err(Error::argument)?;
    let entry = choose_entry(program, options.entry.as_deref(), options.conversation.as_ref(), "`entry`")
        .map_err(|error| Error::new(FlowcErrorStart, error))?;
    program.start(entry, options.to_start()).map_err(|error| Error::new(FlowcErrorStart, error))
}

pub fn restore(program: &Program, snapshot: &[u8], json: &str) -> Result<Run, Error> {
    let mut run = Run::restore(program, snapshot)?;
    for (name, value) in read(json)?.iter().filter(|(_, value)| !value.is_null()) {
        if name != "limits" {
            return Err(invalid(name, "is not an option of flowc_restore"));
        }
        let limits = LimitOverrides::from_value(value, &Limit::OF_VM).map_err(|error| invalid(name, error))?;
        run.set_limits(limits.apply(run.limits()));
    }
    Ok(run)
}

fn read(options: &str) -> Result<Object, Error> {
    json(options, "options")?.into_object().ok_or_else(|| invalid("options", "must be a JSON object"))
}

pub fn json(text: &str, name: &str) -> Result<Value, Error> {
    Value::from_wrapped_json(text).map_err(|error| invalid(name, format_args!("is not valid JSON: {error}")))
}

fn invalid(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::argument(format_args!("`{name}` {cause}"))
}
