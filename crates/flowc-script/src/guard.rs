//! Notices that a script has exceeded a limit, and ends it whatever it catches.
//!
//! QuickJS reports a full heap or stack as an ordinary exception. But it asks `Error.prepareStackTrace` about every
//! exception before any `catch` runs, so a hook there sees them all, and sets a flag that the script cannot clear.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use flowc_vm::Answer;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value as JsValue};

use super::clock::Clock;
use super::{STACK_LIMIT, Scripts, thrown};

/// As for every value of a run.
pub(super) const MAX_NESTING: usize = 128;

/// Why a script is being ended.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    Cancelled,
    Time,
    Memory,
    Stack,
    Written,
    Logged,
    Nesting,
}

impl Stop {
    pub(super) fn answer(self, limits: Scripts) -> Answer {
        let memory = match limits.memory {
            bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        Answer::limit(&match self {
            Stop::Cancelled => return Answer::error("the script was cancelled"),
            Stop::Time => format!("the script exceeded the time limit of {} s", limits.time.as_secs_f64()),
            Stop::Memory => format!("the script exceeded the memory limit of {memory}"),
            Stop::Stack => format!("the script's calls exceeded the stack limit of {} MiB", STACK_LIMIT >> 20),
            Stop::Written => format!("what the script returned and wrote exceeded the memory limit of {memory}"),
            Stop::Logged => format!("what the script logged exceeded the memory limit of {memory}"),
            Stop::Nesting => format!("a value from the script exceeded the nesting limit of {MAX_NESTING} levels"),
        })
    }
}

/// The first reason to end a script.
#[derive(Default)]
pub(super) struct Halt(OnceLock<Stop>);

impl Halt {
    pub(super) fn set(&self, stop: Stop) {
        self.0.get_or_init(|| stop);
    }

    pub(super) fn get(&self) -> Option<Stop> {
        self.0.get().copied()
    }
}

/// Enough for the exception that ends a script. On a full heap QuickJS would throw `null` instead, which can be caught.
const RESERVE: usize = 16 << 10;

/// The limits of one runtime. It must be dropped before the runtime's last handle is.
pub(super) struct Guard {
    runtime: Runtime,
    /// The stack of the latest exception, for one that is not an `Error` and so carries none.
    pub latest_stack: Rc<RefCell<String>>,
}

impl Guard {
    /// QuickJS has one interrupt handler, so the guard's also advances `clock`.
    pub(super) fn new(context: &Context, halt: &Arc<Halt>, clock: Clock) -> rquickjs::Result<Guard> {
        let guard = Guard { runtime: context.runtime().clone(), latest_stack: Rc::default() };
        let mut reserve = context.with(|ctx| {
            watch_exceptions(&ctx, Arc::clone(halt), Rc::clone(&guard.latest_stack))?;
            allocate(&ctx).map(|block| Some(Persistent::save(&ctx, block)))
        })?;
        let halt = Arc::clone(halt);
        guard.runtime.set_max_stack_size(STACK_LIMIT);
        guard.runtime.set_interrupt_handler(Some(Box::new(move || {
            clock.tick();
            let is_over = halt.get().is_some();
            reserve.take_if(|_| is_over);
            is_over
        })));
        Ok(guard)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.runtime.set_interrupt_handler(None);
        self.runtime.set_host_promise_rejection_tracker(None);
    }
}

fn allocate<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<rquickjs::String<'js>> {
    static BLOCK: [u8; RESERVE] = [b' '; RESERVE];
    rquickjs::String::from_str(ctx.clone(), str::from_utf8(&BLOCK)?)
}

fn watch_exceptions<'js>(ctx: &Ctx<'js>, halt: Arc<Halt>, latest: Rc<RefCell<String>>) -> rquickjs::Result<()> {
    let hook = move |ctx: Ctx<'js>, exception: JsValue<'js>, frames: JsValue<'js>| {
        if let Some(stop) = limit_behind(&ctx, &exception) {
            halt.set(stop);
        }
        if halt.get().is_some() {
            hasten_interrupt(&ctx);
            return None;
        }
        latest.replace(thrown::stack_text(&frames));
        Some(latest.borrow().clone())
    };
    let error: Object<'js> = ctx.globals().get("Error")?;
    error.set("prepareStackTrace", Function::new(ctx.clone(), hook)?)?;
    // That was a setter. Without it the hook stays for good.
    error.remove("prepareStackTrace")
}

/// The limit that QuickJS means by this exception, if any.
pub(super) fn limit_behind<'js>(ctx: &Ctx<'js>, exception: &JsValue<'js>) -> Option<Stop> {
    // With no room for an error's object or message, what is thrown says nothing.
    if allocate(ctx).is_err() {
        ctx.catch();
        return Some(Stop::Memory);
    }
    let error = exception.as_exception()?;
    let (name, message) = (error.get::<_, String>("name").ok()?, error.message()?);
    match (name.as_str(), message.as_str()) {
        ("RangeError", "Maximum call stack size exceeded") => Some(Stop::Stack),
        // Joined strings share their halves, so they reach the greatest length before they fill the heap.
        ("RangeError", "invalid string length") | ("InternalError" | "RangeError", "string too long") => {
            Some(Stop::Memory)
        }
        ("InternalError", message) if message.starts_with("out of memory") => Some(Stop::Memory),
        _ => None,
    }
}

/// Makes the script's very next call or jump the one at which QuickJS checks for an interrupt.
///
/// `new Promise` swallows even an interrupt, so a loop around one would otherwise take each in the same place for ever.
fn hasten_interrupt(ctx: &Ctx<'_>) {
    if let Ok(idle) = Function::new(ctx.clone(), || ()) {
        let spend = |most: usize| (0..most).take_while(|_| idle.call::<_, ()>(()).is_ok()).count();
        spend(usize::MAX);
        let between_checks = spend(usize::MAX);
        spend(between_checks);
    }
    ctx.catch();
}
