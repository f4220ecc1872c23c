//! Runs from the options of `flowc_start` and `flowc_restore`.

use std::time::SystemTime;

use flowc_vm::{Object, Program, Run, Start, Value};

use crate::FlowcCode::FlowcErrorStart;
use crate::error::Error;

pub fn start(program: &Program, options: &str) -> Result<Run, Error> {
    let mut start = Start::new().run_id(&uuid::Uuid::new_v4().to_string());
    let mut now_ms = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64);
    let (options, mut entry, mut offset) = (read(options)?, None, 0);
    for (name, value) in options.iter().filter(|(_, value)| !value.is_null()) {
        let whole = || misfit(name, "must be a whole number within its range");
        match name {
            "entry" => entry = Some(value.as_str().ok_or_else(|| misfit(name, "must be text"))?),
            "nowMs" => now_ms = value.to_serde().map_err(|_| whole())?,
            "utcOffsetMinutes" => offset = value.to_serde().map_err(|_| whole())?,
            _ => start = start.option(name, value).map_err(|cause| misfit(name, &cause))?,
        }
    }
    let entry = program.choose_entry(entry).map_err(|error| Error::new(FlowcErrorStart, error))?;
    program.start(entry, start.now(now_ms, offset)).map_err(|error| Error::new(FlowcErrorStart, error))
}

pub fn restore(program: &Program, snapshot: &[u8], options: &str) -> Result<Run, Error> {
    let mut run = Run::restore(program, snapshot)?;
    for (name, value) in read(options)?.iter().filter(|(_, value)| !value.is_null()) {
        match name {
            "limits" => run.set_limits(run.limits().changed_by(value).map_err(|cause| misfit(name, &cause))?),
            _ => return Err(misfit(name, "is no option of flowc_restore")),
        }
    }
    Ok(run)
}

fn read(options: &str) -> Result<Object, Error> {
    json(options, "options")?.into_object().ok_or_else(|| misfit("options", "must be a JSON object"))
}

pub fn json(text: &str, name: &str) -> Result<Value, Error> {
    Value::from_wrapped_json(text).map_err(|error| misfit(name, &format!("is not valid JSON: {error}")))
}

fn misfit(name: &str, cause: &str) -> Error {
    Error::argument(format_args!("`{name}` {cause}"))
}
