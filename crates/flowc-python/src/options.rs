//! Reads the keyword arguments of `run`, `run_many`, `restore` and `Store.load`, and builds the host that they describe.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{env, process};

use flowc_host::{Host, Http, McpServers, Mocks, Models, low_level, read_attachment};
use flowc_runtime::{Limit, LimitOverrides, StartOptions, check_attachments};
use flowc_vm::{Program, RequestKind, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::call_queue::CallQueue;
use crate::convert::{to_value, type_name};
use crate::errors::{LoadError, value_error};
use crate::mutex::lock;
use crate::tools::Describer;

/// The options that only a new run takes: each keyword, with its name in [`StartOptions::set`].
const START_KEYWORDS: [(&str, &str); 9] = [
    ("input", "input"),
    ("entry", "entry"),
    ("vars", "vars"),
    ("message", "message"),
    ("attachments", "attachments"),
    ("conversation", "conversation"),
    ("run_id", "runId"),
    ("session_id", "sessionId"),
    ("request_id", "requestId"),
];

/// The options that say where a new run is saved. The package reads them itself.
const STORE_KEYWORDS: [&str; 2] = ["store", "conversation_id"];

/// Lists the keyword arguments that are not `None`.
pub fn given<'py>(options: &Bound<'py, PyDict>) -> PyResult<Vec<(PyBackedStr, Bound<'py, PyAny>)>> {
    options.iter().filter(|(_, option)| !option.is_none()).map(|(name, option)| Ok((name.extract()?, option))).collect()
}

/// Sets an option of a new run. Returns false if the keyword is not one of those.
pub fn set_start_option(start: &mut StartOptions, keyword: &str, option: &Bound<'_, PyAny>) -> PyResult<bool> {
    let Some((_, name)) = START_KEYWORDS.iter().find(|(each, _)| *each == keyword) else { return Ok(false) };
    if keyword == "attachments" {
        start.attachments = attachments(option)?;
        return Ok(true);
    }
    let result = start.set(name, &to_value(option, keyword)?);
    result.map(|()| true).map_err(|error| PyTypeError::new_err(format!("{keyword} {}", error.problem)))
}

/// Reads `attachments`: a list of paths and file values, or one of those alone.
pub fn attachments(option: &Bound<'_, PyAny>) -> PyResult<Vec<Value>> {
    let is_list = option.is_instance_of::<PyList>() || option.is_instance_of::<PyTuple>();
    let items: Vec<Bound<'_, PyAny>> = if is_list { option.extract()? } else { vec![option.clone()] };
    let mut files = Vec::new();
    for item in &items {
        if item.is_instance_of::<PyDict>() {
            files.push(to_value(item, "an attachment")?);
            continue;
        }
        // Bytes would be taken for a path, and the error would then quote a file's whole content.
        let path = if item.is_instance_of::<PyBytes>() { None } else { existing_path(item)? };
        let path =
            path.ok_or_else(|| wrong_type("an attachment", "a path or a dict of name, mediaType and data", item))?;
        files.push(item.py().detach(|| read_attachment(&path)).map_err(value_error)?);
    }
    check_attachments(&files).map(|()| files).map_err(value_error)
}

fn flag(option: &Bound<'_, PyAny>, name: &str) -> PyResult<bool> {
    option.extract().map_err(|_| wrong_type(name, "True or False", option))
}

fn wrong_type(name: &str, wanted: &str, option: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("{name} must be {wanted}, not {}", type_name(option)))
}

/// What serves one run, or all the runs of a batch.
pub struct Setup {
    pub host: Host,
    pub queue: Arc<CallQueue>,
    pub limits: LimitOverrides,
    pub mcp: Option<McpServers>,
    mocks: Option<Mocks>,
    /// Whether Python gets only the calls of the tools that it has. Any other then goes to the MCP servers, or counts as
    /// missing set-up.
    selects_tools: bool,
}

impl Setup {
    /// Returns a setup to which no option has been applied. Without `makes_requests`, it has no providers.
    ///
    /// `notices_missing_tools` is for a stored run or a batch, which must tell a missing tool from one that fails.
    pub fn new(makes_requests: bool, notices_missing_tools: bool, options: &Bound<'_, PyDict>) -> PyResult<Setup> {
        let get = |name| PyResult::Ok(options.get_item(name)?.filter(|option| !option.is_none()));
        let is_allowed = || get("network")?.map_or(Ok(true), |option| flag(&option, "network"));
        let host = if makes_requests && is_allowed()? { networked_host() } else { Host::new() };
        let host = host.missing_tool_hint("pass it in tools= or name its server in mcp=");
        let queue = Arc::<CallQueue>::default();
        let host = if makes_requests { queue.collect_warnings(host) } else { host };
        let selects_tools = notices_missing_tools || makes_requests && get("mcp")?.is_some();
        Ok(Setup { host, queue, limits: LimitOverrides::default(), mcp: None, mocks: None, selects_tools })
    }

    /// Returns the setup for a run that is to be loaded from a store, whose program is not known yet.
    pub fn for_stored_run(options: &Bound<'_, PyDict>) -> PyResult<Setup> {
        Setup::new(true, true, options)?.with_all(options)
    }

    /// Refuses mocks that name no node of the run's program.
    pub fn check_mocks(&self, program: &Program) -> PyResult<()> {
        self.mocks.iter().try_for_each(|mocks| mocks.check(program)).map_err(value_error)
    }

    pub fn with_all(self, options: &Bound<'_, PyDict>) -> PyResult<Setup> {
        given(options)?.iter().try_fold(self, |setup, (name, option)| setup.with(name, option))
    }

    pub fn with(mut self, name: &str, option: &Bound<'_, PyAny>) -> PyResult<Setup> {
        let host = self.host;
        self.host = match name {
            "tools" => {
                let names = self.selects_tools.then(|| tool_names(option)).transpose()?;
                let host = match names.clone() {
                    Some(names) => self.queue.serve_tools(host, names),
                    None => self.queue.serve(host, RequestKind::Tool),
                };
                low_level::with_tool_provider(host, Arc::new(Describer { queue: Arc::clone(&self.queue), names }))
            }
            "mcp" => host.mcp(self.mcp.insert(mcp_servers(option)?).clone()),
            "model" => self.queue.serve(host, RequestKind::Model),
            "on_event" => self.queue.observe(host),
            "trace" if flag(option, name)? => host.observe_nodes(),
            "live" if flag(option, name)? => host.live(),
            "trace" | "live" => host,
            "network" => host.network(flag(option, name)?),
            "mocks" => host.mocks(self.mocks.insert(mocks(option)?).clone()),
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
            _ if STORE_KEYWORDS.contains(&name) => {
                return Err(PyTypeError::new_err(format!("{name}= can be given only when a run starts")));
            }
            _ => {
                let known = "tools, mcp, model, on_event, trace, mocks, now, limits, network, live";
                let start = START_KEYWORDS.map(|(keyword, _)| keyword).join(", ");
                let store = STORE_KEYWORDS.join(", ");
                return Err(PyTypeError::new_err(format!(
                    "there is no option {name}=; there are {known}, {start}, {store}"
                )));
            }
        };
        Ok(self)
    }
}

/// The keys of `tools`. The package checks its type, and a key that is not text can match no node.
fn tool_names(option: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    let Ok(names) = option.try_iter() else { return Ok(Vec::new()) };
    names.filter_map(|name| name.map(|name| name.extract().ok()).transpose()).collect()
}

/// Returns the option as a path, if it is one. A missing file raises Python's own `FileNotFoundError`.
pub fn existing_path(option: &Bound<'_, PyAny>) -> PyResult<Option<PathBuf>> {
    let Ok(path) = option.extract() else { return Ok(None) };
    option.py().import("os")?.call_method1("stat", (option,))?;
    Ok(Some(path))
}

fn mocks(option: &Bound<'_, PyAny>) -> PyResult<Mocks> {
    match existing_path(option)? {
        Some(path) => Mocks::load(&path).map_err(|error| LoadError::new_err(error.to_string())),
        None => Mocks::from_value(&to_value(option, "mocks")?).map_err(value_error),
    }
}

pub fn mcp_servers(option: &Bound<'_, PyAny>) -> PyResult<McpServers> {
    if let Some(path) = existing_path(option)? {
        return McpServers::load(&path).map_err(|error| LoadError::new_err(error.to_string()));
    }
    let configuration = option.cast::<PyDict>().map_err(|_| wrong_type("mcp", "a path or a dict", option))?;
    McpServers::from_value(&to_value(configuration, "mcp")?).map_err(|error| value_error(format_args!("mcp: {error}")))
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
