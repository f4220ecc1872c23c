//! The limits on a script, and the means of ending a script that exceeds one.
//!
//! A script must not be able to catch such an error and carry on. QuickJS, however, reports a full heap or stack as an
//! ordinary exception. It does call `Error.prepareStackTrace` for every exception before any `catch` runs, so a hook
//! there sees them all. The hook sets a [`StopFlag`] that the script cannot clear, and the interrupt handler then
//! aborts the script. The time limit and cancellation set the same flag from another thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use flowc_vm::Answer;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value as JsValue};

use super::clock::Clock;
use super::exception::stack_text;

/// The native stack that QuickJS may use.
pub(super) const STACK_LIMIT: usize = 8 << 20;

/// The deepest nesting of a value that a script returns or writes. It is the VM's limit for every value of a run.
pub(super) const MAX_NESTING: usize = 128;

/// The limits that the host can configure.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub time: Duration,
    /// In bytes.
    pub memory: usize,
}

/// A thread for QuickJS. Its stack is twice the limit, to leave room for code that QuickJS calls without checking.
pub(super) fn engine_thread() -> thread::Builder {
    thread::Builder::new().name("flowc-script".into()).stack_size(2 * STACK_LIMIT)
}

/// Why a script is being ended.
#[derive(Clone, Copy, Debug)]
pub(super) enum StopReason {
    Cancelled,
    Time,
    Memory,
    Stack,
    /// The result and the writes exceeded the memory limit.
    Written,
    /// The log exceeded the memory limit.
    Logged,
    Nesting,
}

impl StopReason {
    pub(super) fn answer(self, limits: Limits) -> Answer {
        let memory = match limits.memory {
            bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        Answer::limit(&match self {
            StopReason::Cancelled => return Answer::error("the script was cancelled"),
            StopReason::Time => format!("the script exceeded the time limit of {} s", limits.time.as_secs_f64()),
            StopReason::Memory => format!("the script exceeded the memory limit of {memory}"),
            StopReason::Stack => format!("the script's calls exceeded the stack limit of {} MiB", STACK_LIMIT >> 20),
            StopReason::Written => format!("what the script returned and wrote exceeded the memory limit of {memory}"),
            StopReason::Logged => format!("what the script logged exceeded the memory limit of {memory}"),
            StopReason::Nesting => {
                format!("a value from the script exceeded the nesting limit of {MAX_NESTING} levels")
            }
        })
    }
}

/// Tells a script to stop. It keeps the first reason that it is given, and can never be cleared.
#[derive(Default)]
pub(super) struct StopFlag(OnceLock<StopReason>);

impl StopFlag {
    pub(super) fn set(&self, stop: StopReason) {
        self.0.get_or_init(|| stop);
    }

    pub(super) fn get(&self) -> Option<StopReason> {
        self.0.get().copied()
    }
}

/// Heap memory that is held back and freed when a script must end, so that QuickJS can allocate the uncatchable
/// exception that ends it. On a full heap QuickJS would throw `null` instead, which a script can catch.
const RESERVE: usize = 16 << 10;

/// Enforces the limits in one runtime. It must be dropped before the runtime's last handle is.
pub(super) struct LimitEnforcer {
    runtime: Runtime,
    /// The stack of the latest exception, for one that is not an `Error` and so carries none.
    pub latest_stack: Rc<RefCell<String>>,
}

impl LimitEnforcer {
    /// QuickJS has one interrupt handler, so this one also advances `clock`.
    pub(super) fn new(context: &Context, stop_flag: &Arc<StopFlag>, clock: Clock) -> rquickjs::Result<LimitEnforcer> {
        let enforcer = LimitEnforcer { runtime: context.runtime().clone(), latest_stack: Rc::default() };
        let mut reserve = context.with(|ctx| {
            watch_exceptions(&ctx, Arc::clone(stop_flag), Rc::clone(&enforcer.latest_stack))?;
            allocate_reserve(&ctx).map(|block| Some(Persistent::save(&ctx, block)))
        })?;
        let stop_flag = Arc::clone(stop_flag);
        enforcer.runtime.set_max_stack_size(STACK_LIMIT);
        enforcer.runtime.set_interrupt_handler(Some(Box::new(move || {
            clock.tick();
            let must_stop = stop_flag.get().is_some();
            reserve.take_if(|_| must_stop);
            must_stop
        })));
        Ok(enforcer)
    }
}

impl Drop for LimitEnforcer {
    fn drop(&mut self) {
        self.runtime.set_interrupt_handler(None);
        self.runtime.set_host_promise_rejection_tracker(None);
    }
}

fn allocate_reserve<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<rquickjs::String<'js>> {
    static BLOCK: [u8; RESERVE] = [b' '; RESERVE];
    rquickjs::String::from_str(ctx.clone(), str::from_utf8(&BLOCK)?)
}

fn watch_exceptions<'js>(
    ctx: &Ctx<'js>,
    stop_flag: Arc<StopFlag>,
    latest: Rc<RefCell<String>>,
) -> rquickjs::Result<()> {
    let hook = move |ctx: Ctx<'js>, exception: JsValue<'js>, frames: JsValue<'js>| {
        if let Some(stop) = exceeded_limit(&ctx, &exception) {
            stop_flag.set(stop);
        }
        if stop_flag.get().is_some() {
            force_interrupt_check(&ctx);
            return None;
        }
        latest.replace(stack_text(&frames));
        Some(latest.borrow().clone())
    };
    let error: Object<'js> = ctx.globals().get("Error")?;
    error.set("prepareStackTrace", Function::new(ctx.clone(), hook)?)?;
    // The property is an accessor. Removing it leaves the hook installed, and keeps a script from replacing it.
    error.remove("prepareStackTrace")
}

/// The limit that this exception reports, if any.
pub(super) fn exceeded_limit<'js>(ctx: &Ctx<'js>, exception: &JsValue<'js>) -> Option<StopReason> {
    // If the heap is full, QuickJS may not have been able to build the error, so the exception cannot be trusted.
    if allocate_reserve(ctx).is_err() {
        ctx.catch();
        return Some(StopReason::Memory);
    }
    let error = exception.as_exception()?;
    let (name, message) = (error.get::<_, String>("name").ok()?, error.message()?);
    match (name.as_str(), message.as_str()) {
        ("RangeError", "Maximum call stack size exceeded") => Some(StopReason::Stack),
        // Concatenated strings share their parts, so they reach the maximum length before they fill the heap.
        ("RangeError", "invalid string length") | ("InternalError" | "RangeError", "string too long") => {
            Some(StopReason::Memory)
        }
        ("InternalError", message) if message.starts_with("out of memory") => Some(StopReason::Memory),
        _ => None,
    }
}

/// Makes the script's very next call or jump the one at which QuickJS checks for an interrupt.
///
/// `new Promise` swallows even an interrupt, so in a loop around one, every check could otherwise fall inside it and
/// the script would never stop.
fn force_interrupt_check(ctx: &Ctx<'_>) {
    if let Ok(no_op) = Function::new(ctx.clone(), || ()) {
        let call_until_interrupted =
            |max_calls: usize| (0..max_calls).take_while(|_| no_op.call::<_, ()>(()).is_ok()).count();
        call_until_interrupted(usize::MAX);
        let between_checks = call_until_interrupted(usize::MAX);
        call_until_interrupted(between_checks);
    }
    ctx.catch();
}
