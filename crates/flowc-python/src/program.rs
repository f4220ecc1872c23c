//! Programs: compiling and loading them, and beginning their runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use flowc_compiler::{Diagnostic, RenderOptions, Severity};
use flowc_host::Project;
use flowc_vm::{EntryError, Object, Start, Value};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::to_python;
use crate::options::{self, Setup};
use crate::task::Task;
use crate::{LoadError, value_error};

/// How many errors an exception's text draws. Its `findings` has all.
const MOST_DRAWN: usize = 20;

#[pyclass(frozen, module = "flowc._native")]
pub struct Program(Arc<Loaded>);

pub struct Loaded {
    pub program: flowc_vm::Program,
    pub drawing: RenderOptions,
    pub makes_requests: bool,
}

/// The program if there is one, the findings, and the drawing of the errors.
type Compiled<'py> = (Option<Program>, Bound<'py, PyAny>, String);

#[pyfunction]
pub fn compile_paths(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Compiled<'_>> {
    compile(py, &py.detach(|| Project::load(&paths)).map_err(|error| LoadError::new_err(error.to_string()))?)
}

#[pyfunction]
pub fn compile_texts(py: Python<'_>, texts: BTreeMap<String, String>) -> PyResult<Compiled<'_>> {
    compile(py, &py.detach(|| Project::from_texts(texts)))
}

fn compile<'py>(py: Python<'py>, project: &Project) -> PyResult<Compiled<'py>> {
    let drawing = RenderOptions::new().path_prefix(project.path_prefix());
    let compiled = py.detach(|| flowc_compiler::compile(project.sources()));
    let findings = compiled.as_ref().map_or_else(|error| error.diagnostics(), |compiled| &compiled.diagnostics);
    let describe = |finding: &Diagnostic| {
        let mut fields = Object::from_serde(finding).map_err(value_error)?;
        fields.insert("file", format!("{}{}", project.path_prefix(), finding.file()).into());
        Ok(Value::from(fields))
    };
    let described = to_python(py, &findings.iter().map(describe).collect::<PyResult<_>>()?)?;
    let errors = findings.iter().filter(|finding| finding.severity() == Severity::Error);
    let drawn: Vec<_> = errors.take(MOST_DRAWN).map(|error| error.render(project.sources(), &drawing)).collect();
    Ok((compiled.ok().map(|compiled| Program::new(compiled.program, drawing)), described, drawn.join("\n")))
}

#[pyfunction]
pub fn load(py: Python<'_>, bytes: &[u8]) -> PyResult<Program> {
    let loaded = py.detach(|| flowc_vm::Program::from_bytes(bytes));
    Ok(Program::new(loaded.map_err(|error| LoadError::new_err(error.to_string()))?, RenderOptions::new()))
}

impl Program {
    fn new(program: flowc_vm::Program, drawing: RenderOptions) -> Program {
        let makes_requests = program.requesting_nodes().next().is_some();
        Program(Arc::new(Loaded { program, drawing, makes_requests }))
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
        let mut start = options::set(Start::new(), "input", "input", input)?;
        let (mut setup, mut entry) = (Setup::new(&self.0, options)?, None);
        for (name, option) in options::given(options)? {
            match options::START.iter().find(|(own, _)| *own == &*name) {
                Some((own, shared)) => start = options::set(start, own, shared, &option)?,
                None if name == "entry" => entry = Some(options::text(&option, "entry")?),
                None => setup = setup.with(&name, &option)?,
            }
        }
        let program = &self.0.program;
        let entry = program.choose_entry(entry.as_deref()).map_err(|error| match error {
            EntryError::Several(_) => value_error(format_args!("{error}; name one with entry=")),
            _ => value_error(error),
        })?;
        let (setup, limits) = setup.limit(Default::default())?;
        let run = setup.host.prepare(program, entry, start.limits(limits)).map_err(value_error)?;
        Ok(Task::new(run, setup))
    }

    fn restore(&self, py: Python<'_>, snapshot: &[u8], options: &Bound<'_, PyDict>) -> PyResult<Task> {
        let mut setup = Setup::new(&self.0, options)?;
        for (name, option) in options::given(options)? {
            setup = setup.with(&name, &option)?;
        }
        let restored = py.detach(|| setup.host.restore(&self.0.program, snapshot));
        let mut run = restored.map_err(|error| LoadError::new_err(error.to_string()))?;
        let (setup, limits) = setup.limit(run.limits())?;
        run.set_limits(limits);
        Ok(Task::new(run, setup))
    }
}
