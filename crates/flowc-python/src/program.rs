//! Compiles and loads programs, and starts and restores their runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use flowc_compiler::{Diagnostic, RenderOptions, Severity, ToolSignature};
use flowc_host::Project;
use flowc_runtime::{StartOptions, choose_entry};
use flowc_vm::{Object, Value};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::batch::{Batch, Settings};
use crate::convert::{to_python, to_value};
use crate::errors::{LoadError, value_error};
use crate::loaded::Loaded;
use crate::options::{self, Setup};
use crate::stored_run::{Action, NewRun, StoredRun};
use crate::task::Task;

/// How many errors an exception's text shows. Its `findings` has all.
const MAX_RENDERED: usize = 20;

#[pyclass(frozen, module = "flowc._native")]
pub struct Program(Arc<Loaded>);

/// The program if there is one, the findings, and the rendered errors.
type Compiled<'py> = (Option<Program>, Bound<'py, PyAny>, String);

/// The name of a function in `tools=`, and the JSON Schemas of its arguments and of its result.
type Function<'py> = (String, Bound<'py, PyAny>, Bound<'py, PyAny>);

#[pyfunction]
#[pyo3(signature = (paths, functions, mcp))]
pub fn compile_paths<'py>(
    py: Python<'py>,
    paths: Vec<PathBuf>,
    functions: Option<Vec<Function<'py>>>,
    mcp: Option<Bound<'py, PyAny>>,
) -> PyResult<Compiled<'py>> {
    let project = py.detach(|| Project::load(&paths)).map_err(|error| LoadError::new_err(error.to_string()))?;
    compile(py, &with_tools(project, functions, mcp)?)
}

#[pyfunction]
#[pyo3(signature = (texts, functions, mcp))]
pub fn compile_texts<'py>(
    py: Python<'py>,
    texts: BTreeMap<String, String>,
    functions: Option<Vec<Function<'py>>>,
    mcp: Option<Bound<'py, PyAny>>,
) -> PyResult<Compiled<'py>> {
    compile(py, &with_tools(py.detach(|| Project::from_texts(texts)), functions, mcp)?)
}

/// Declares the tools that `compile` was given, if it was given any, as the only ones.
fn with_tools(
    mut project: Project,
    functions: Option<Vec<Function<'_>>>,
    mcp: Option<Bound<'_, PyAny>>,
) -> PyResult<Project> {
    let sources = project.sources_mut();
    if functions.is_some() || mcp.is_some() {
        sources.declare_no_other_tools();
    }
    for (name, arguments, result) in functions.into_iter().flatten() {
        // A schema that is not JSON, as with an infinite default, allows any value.
        let [arguments, result] = [arguments, result].map(|schema| to_value(&schema, "schema").unwrap_or_default());
        sources.declare_tool(ToolSignature::new(name).input_schema(arguments).output_schema(result));
    }
    if let Some(mcp) = mcp {
        let servers = options::mcp_servers(&mcp)?;
        // The closure owns the servers, so they also stop without holding the GIL.
        let declared = mcp.py().detach(move || servers.declare_tools(sources));
        declared.map_err(|error| LoadError::new_err(error.to_string()))?;
    }
    Ok(project)
}

fn compile<'py>(py: Python<'py>, project: &Project) -> PyResult<Compiled<'py>> {
    let render_options = RenderOptions::new().path_prefix(project.path_prefix());
    let compiled = py.detach(|| flowc_compiler::compile(project.sources()));
    let findings = compiled.as_ref().map_or_else(|error| error.diagnostics(), |compiled| &compiled.diagnostics);
    let describe = |finding: &Diagnostic| {
        let mut fields = Object::from_serde(finding).map_err(value_error)?;
        fields.insert("file", format!("{}{}", project.path_prefix(), finding.file()).into());
        Ok(Value::from(fields))
    };
    let described = to_python(py, &findings.iter().map(describe).collect::<PyResult<_>>()?)?;
    let errors = findings.iter().filter(|finding| finding.severity() == Severity::Error);
    let rendered: Vec<_> =
        errors.take(MAX_RENDERED).map(|error| error.render(project.sources(), &render_options)).collect();
    Ok((compiled.ok().map(|compiled| Program::new(compiled.program, render_options)), described, rendered.join("\n")))
}

#[pyfunction]
pub fn load(py: Python<'_>, bytes: &[u8]) -> PyResult<Program> {
    let loaded = py.detach(|| flowc_vm::Program::from_bytes(bytes));
    Ok(Program::new(loaded.map_err(|error| LoadError::new_err(error.to_string()))?, RenderOptions::new()))
}

impl Program {
    fn new(program: flowc_vm::Program, render_options: RenderOptions) -> Program {
        Program(Arc::new(Loaded::new(program, render_options)))
    }

    /// Divides the arguments of `run` into what the run starts with and what serves it.
    fn read_options(
        &self,
        input: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        mut setup: Setup,
    ) -> PyResult<(StartOptions, Setup)> {
        let mut start = StartOptions::default();
        options::set_start_option(&mut start, "input", input)?;
        for (name, option) in options::given(options)? {
            if !options::set_start_option(&mut start, &name, &option)? {
                setup = setup.with(&name, &option)?;
            }
        }
        setup.check_mocks(&self.0.program)?;
        start.limits = setup.limits.clone();
        Ok((start, setup))
    }
}

#[pymethods]
impl Program {
    fn entries(&self) -> Vec<&str> {
        self.0.program.entries().collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.program.to_bytes()
    }

    fn start(&self, input: &Bound<'_, PyAny>, options: &Bound<'_, PyDict>) -> PyResult<Task> {
        let (start, setup) = self.read_options(input, options, Setup::new(self.0.makes_requests, false, options)?)?;
        let entry = choose_entry(&self.0.program, start.entry.as_deref(), start.conversation.as_ref(), "entry=")
            .map_err(value_error)?;
        let run = setup.host.prepare(&self.0.program, entry, start.to_start()).map_err(value_error)?;
        Ok(Task::in_memory(run, &self.0, setup))
    }

    fn start_stored(
        &self,
        input: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        store: PathBuf,
        conversation: Option<String>,
    ) -> PyResult<Task> {
        let sent_at = SystemTime::now();
        // A conversation's unfinished run may have begun with another program, which makes requests.
        let makes_requests = self.0.makes_requests || conversation.is_some();
        let (options, setup) = self.read_options(input, options, Setup::new(makes_requests, true, options)?)?;
        // A message that answers a conversation's question needs no entry, but a wrong one is still refused.
        if options.entry.is_some() {
            choose_entry(&self.0.program, options.entry.as_deref(), None, "entry=").map_err(value_error)?;
        }
        let action = Action::Start(Box::new(NewRun { loaded: Arc::clone(&self.0), options, conversation, sent_at }));
        Ok(Task::stored(StoredRun::new(store, None, action, self.0.render_options.clone()), setup))
    }

    fn prepare_batch(
        &self,
        rows: &Bound<'_, PyAny>,
        settings: Settings,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Batch> {
        let setup = Setup::new(self.0.makes_requests, true, options)?;
        let (start, setup) = self.read_options(&rows.py().None().into_bound(rows.py()), options, setup)?;
        let entry = choose_entry(&self.0.program, start.entry.as_deref(), None, "entry=").map_err(value_error)?;
        Batch::new(&self.0, (entry, start.to_start()), rows, settings, setup)
    }

    fn restore(&self, py: Python<'_>, snapshot: &[u8], options: &Bound<'_, PyDict>) -> PyResult<Task> {
        let setup = Setup::new(self.0.makes_requests, false, options)?.with_all(options)?;
        setup.check_mocks(&self.0.program)?;
        let restored = py.detach(|| setup.host.restore(&self.0.program, snapshot));
        let mut run = restored.map_err(|error| LoadError::new_err(error.to_string()))?;
        run.set_limits(setup.limits.apply(run.limits()));
        Ok(Task::in_memory(run, &self.0, setup))
    }
}
