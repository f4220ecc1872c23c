//! Reads the keyword arguments of `run` and `restore`, and builds the host that they describe.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{env, process};

use flowc_host::{Host, Http, Mocks, Models, low_level};
use flowc_runtime::{Limit, LimitOverrides, StartOptions};
use flowc_vm::RequestKind;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::call_queue::CallQueue;
use crate::convert::{to_value, type_name};
use crate::errors::{LoadError, value_error};
use crate::loaded::Loaded;
use crate::mutex::lock;

/// The options that only a new run takes: each keyword, with its name in [`StartOptions::set`].
const START_KEYWORDS: [(&str, &str); 8] = [
    ("input", "input"),
    ("entry", "entry"),
    ("vars", "vars"),
    ("message", "message"),
    ("conversation", "conversation"),
    ("run_id", "runId"),
    ("session_id", "sessionId"),
    ("request_id", "requestId"),
];

/// Lists the keyword arguments that are not `None`.
pub fn given<'py>(options: &Bound<'py, PyDict>) -> PyResult<Vec<(PyBackedStr, Bound<'py, PyAny>)>> {
    options.iter().filter(|(_, option)| !option.is_none()).map(|(name, option)| Ok((name.extract()?, option))).collect()
}

/// Sets an option of a new run. Returns false if the keyword is not one of those.
pub fn set_start_option(start: &mut StartOptions, keyword: &str, option: &Bound<'_, PyAny>) -> PyResult<bool> {
    let Some((_, name)) = START_KEYWORDS.iter().find(|(each, _)| *each == keyword) else { return Ok(false) };
    let result = start.set(name, &to_value(option, keyword)?);
    result.map(|()| true).map_err(|error| PyTypeError::new_err(format!("{keyword} {}", error.problem)))
}

fn flag(option: &Bound<'_, PyAny>, name: &str) -> PyResult<bool> {
    option.extract().map_err(|_| wrong_type(name, "True or False", option))
}

fn wrong_type(name: &str, wanted: &str, option: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("{name} must be {wanted}, not {}", type_name(option)))
}

/// What serves one run.
pub struct Setup {
    pub loaded: Arc<Loaded>,
    pub host: Host,
    pub queue: Arc<CallQueue>,
    pub limits: LimitOverrides,
}

impl Setup {
    pub fn new(loaded: &Arc<Loaded>, options: &Bound<'_, PyDict>) -> PyResult<Setup> {
        let is_allowed = || {
            let option = options.get_item("network")?.filter(|option| !option.is_none());
            option.map_or(Ok(true), |option| flag(&option, "network"))
        };
        let host = if loaded.makes_requests && is_allowed()? { networked_host() } else { Host::new() };
        let (host, queue) = (host.missing_tool_hint("pass it in tools="), Arc::<CallQueue>::default());
        let host = if loaded.makes_requests { queue.collect_tool_errors(host) } else { host };
        Ok(Setup { loaded: Arc::clone(loaded), host, queue, limits: LimitOverrides::default() })
    }

    pub fn with(mut self, name: &str, option: &Bound<'_, PyAny>) -> PyResult<Setup> {
        let host = self.host;
        self.host = match name {
            "tools" => self.queue.serve(host, RequestKind::Tool),
            "model" => self.queue.serve(host, RequestKind::Model),
            "on_event" => self.queue.observe(host),
            "trace" if flag(option, name)? => host.observe_nodes(),
            "live" if flag(option, name)? => host.live(),
            "trace" | "live" => host,
            "network" => host.network(flag(option, name)?),
            "mocks" => host.mocks(mocks(option, &self.loaded)?),
            "now" => host.start_time(time(option)?.parse().map_err(|error| value_error(format_args!("now: {error}")))?),
            "limits" => {
                let limits = to_value(option.cast::<PyDict>().map_err(|_| wrong_type(name, "a dict", option))?, name)?;
                self.limits = LimitOverrides::from_value(&limits, &[&Limit::OF_VM[..], &Limit::OF_HOST].concat())
                    .map_err(|error| value_error(format_args!("limits {error}")))?;
                low_level::override_limits(host, &self.limits)
            }
            _ if START_KEYWORDS.iter().any(|(keyword, _)| *keyword == name) => {
                return Err(PyTypeError::new_err(format!(
                    "{name}= is fixed when a run starts, and is in its snapshot"
                )));
            }
            _ => {
                let known = "tools, model, on_event, trace, mocks, now, limits, network, live";
                let start = START_KEYWORDS.map(|(keyword, _)| keyword).join(", ");
                return Err(PyTypeError::new_err(format!("there is no option {name}=; there are {known}, {start}")));
            }
        };
        Ok(self)
    }
}

fn mocks(option: &Bound<'_, PyAny>, loaded: &Loaded) -> PyResult<Mocks> {
    let mocks = match option.extract::<PathBuf>() {
        Ok(path) => {
            // For Python's own `FileNotFoundError`.
            option.py().import("os")?.call_method1("stat", (option,))?;
            Mocks::load(&path).map_err(|error| LoadError::new_err(error.to_string()))?
        }
        Err(_) => Mocks::from_value(&to_value(option, "mocks")?).map_err(value_error)?,
    };
    mocks.check(&loaded.program).map(|()| mocks).map_err(value_error)
}

/// RFC 3339. A `datetime` with no zone is local, as everywhere in Python.
fn time(option: &Bound<'_, PyAny>) -> PyResult<String> {
    if !option.is_instance(&option.py().import("datetime")?.getattr("datetime")?)? {
        return Err(wrong_type("now", "a datetime", option));
    }
    let is_naive = option.call_method0("utcoffset")?.is_none();
    let aware = if is_naive { option.call_method0("astimezone")? } else { option.clone() };
    aware.call_method0("isoformat")?.extract()
}

/// A host that reaches models and servers as `flowc run` does. It keeps its connections from run to run, until the
/// environment changes or the process is forked.
fn networked_host() -> Host {
    type Environment = (u32, Vec<(OsString, OsString)>);
    static LATEST: Mutex<Option<(Environment, Host)>> = Mutex::new(None);

    let (now, mut latest) = ((process::id(), env::vars_os().collect()), lock(&LATEST));
    match &*latest {
        Some((then, host)) if *then == now => return host.clone(),
        // Its connections belong to the parent, and to a runtime whose threads are not here.
        Some(((process_id, _), _)) if *process_id != now.0 => std::mem::forget(latest.take()),
        _ => {}
    }
    // A copy, since other threads must not read the environment while Python may be changing it.
    let secrets: BTreeMap<OsString, OsString> = now.1.iter().cloned().collect();
    let http = Http::new().secrets(move |name| secrets.get(&OsString::from(name))?.to_str().map(str::to_owned));
    latest.insert((now, Host::new().models(Models::from_env()).http(http))).1.clone()
}
