//! What C holds. Handles are numbers and not pointers, so that a stale or mistaken one is found out and does no harm.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use flowc_vm::Program;

use crate::error::Error;
use crate::run::Running;
use crate::{FlowcCode, FlowcHandle};

#[derive(Clone)]
enum Held {
    Program(Program),
    Run(Arc<Mutex<Running>>),
}

static HELD: RwLock<BTreeMap<FlowcHandle, Held>> = RwLock::new(BTreeMap::new());

/// Far above any count or code that might be passed by mistake.
static NEXT: AtomicU64 = AtomicU64::new(1 << 48);

fn add(held: Held) -> FlowcHandle {
    let handle = NEXT.fetch_add(1, Ordering::Relaxed);
    HELD.write().unwrap_or_else(PoisonError::into_inner).insert(handle, held);
    handle
}

pub fn add_program(program: Program) -> FlowcHandle {
    add(Held::Program(program))
}

pub fn add_run(run: Running) -> FlowcHandle {
    add(Held::Run(Arc::new(Mutex::new(run))))
}

fn find(handle: FlowcHandle) -> Result<Held, Error> {
    HELD.read().unwrap_or_else(PoisonError::into_inner).get(&handle).cloned().ok_or_else(|| unknown(handle))
}

fn unknown(handle: FlowcHandle) -> Error {
    Error::argument(format_args!("{handle} is no handle, or has been freed"))
}

pub fn program(handle: FlowcHandle) -> Result<Program, Error> {
    match find(handle)? {
        Held::Program(program) => Ok(program),
        Held::Run(_) => Err(Error::argument("the handle is that of a run, not of a program")),
    }
}

pub fn with_run<T>(handle: FlowcHandle, work: impl FnOnce(&mut Running) -> Result<T, Error>) -> Result<T, Error> {
    let Held::Run(run) = find(handle)? else {
        return Err(Error::argument("the handle is that of a program, not of a run"));
    };
    work(&mut *run.lock().map_err(|_| Error::new(FlowcCode::FlowcErrorInternal, "flowc has panicked in this run"))?)
}

pub fn remove(handle: FlowcHandle) -> Result<(), Error> {
    let mut held = HELD.write().unwrap_or_else(PoisonError::into_inner);
    let removed = held.remove(&handle);
    if held.is_empty() {
        // An emptied map keeps a node, which a leak checker would report.
        *held = BTreeMap::new();
    }
    // A large run takes time to free, in which other threads need not wait.
    drop(held);
    removed.map(drop).ok_or_else(|| unknown(handle))
}
