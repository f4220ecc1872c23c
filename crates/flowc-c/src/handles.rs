//! The table of the programs and runs that C holds.
//!
//! A handle is a number and not a pointer, so a stale or mistaken one is detected and does no harm.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use flowc_vm::Program;

use crate::error::{Error, FlowcCode};
use crate::run::BufferedRun;

/// A program or a run. It is never 0, and never used a second time.
pub type FlowcHandle = u64;

#[derive(Clone)]
enum Resource {
    Program(Program),
    Run(Arc<Mutex<BufferedRun>>),
}

static RESOURCES: RwLock<BTreeMap<FlowcHandle, Resource>> = RwLock::new(BTreeMap::new());

/// Handles start far above any count or code that might be passed by mistake.
static NEXT: AtomicU64 = AtomicU64::new(1 << 48);

fn add(resource: Resource) -> FlowcHandle {
    let handle = NEXT.fetch_add(1, Ordering::Relaxed);
    RESOURCES.write().unwrap_or_else(PoisonError::into_inner).insert(handle, resource);
    handle
}

pub fn add_program(program: Program) -> FlowcHandle {
    add(Resource::Program(program))
}

pub fn add_run(run: BufferedRun) -> FlowcHandle {
    add(Resource::Run(Arc::new(Mutex::new(run))))
}

fn find(handle: FlowcHandle) -> Result<Resource, Error> {
    RESOURCES.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned().ok_or_else(|| unknown(handle))
}

fn unknown(handle: FlowcHandle) -> Error {
    Error::argument(format_args!("{handle} is not a handle, or has been freed"))
}

pub fn program(handle: FlowcHandle) -> Result<Program, Error> {
    match find(handle)? {
        Resource::Program(program) => Ok(program),
        Resource::Run(_) => Err(Error::argument("the handle is that of a run, not of a program")),
    }
}

pub fn with_run<T>(handle: FlowcHandle, work: impl FnOnce(&mut BufferedRun) -> Result<T, Error>) -> Result<T, Error> {
    let Resource::Run(run) = find(handle)? else {
        return Err(Error::argument("the handle is that of a program, not of a run"));
    };
    work(&mut *run.lock().map_err(|_| Error::new(FlowcCode::FlowcErrorInternal, "flowc has panicked in this run"))?)
}

pub fn remove(handle: FlowcHandle) -> Result<(), Error> {
    let mut resources = RESOURCES.write().unwrap_or_else(PoisonError::into_inner);
    let removed = resources.remove(&handle);
    if resources.is_empty() {
        // An emptied map keeps a node, which a leak checker would report.
        *resources = BTreeMap::new();
    }
    // A large run takes time to free, in which other threads need not wait.
    drop(resources);
    removed.map(drop).ok_or_else(|| unknown(handle))
}
