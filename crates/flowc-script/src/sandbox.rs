//! Runs one call of a script, from a new runtime to the answer.
//!
//! The runtime has JavaScript's own built-ins and what is set up here: the globals `dictionary`, `flowContext` and
//! `console`, and the system modules. QuickJS's modules for files, processes and timers are not linked in. The call
//! evaluates the module, calls its `exec`, runs every pending promise job, and then converts the result and the
//! changes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use flowc_runtime::provider::Reporter;
use flowc_vm::protocol::{Message, MessageBuf, ScriptChanges, ScriptRequest};
use flowc_vm::{Answer, InvalidAnswer, Request, Value};
use rquickjs::function::{Rest, This};
use rquickjs::object::Property;
use rquickjs::promise::MaybePromise;
use rquickjs::{Array, Coerced, Context, Ctx, Error, Function, Module, Object, Runtime, Value as JsValue};

use super::clock::Clock;
use super::exception::{UncaughtException, format_value};
use super::from_js::{Builtins, ConvertError, FromJs};
use super::limits::{LimitEnforcer, Limits, StopFlag, StopReason, exceeded_limit};
use super::session::SessionAccess;
use super::to_js::ToJs;
use super::{locale, modules};

/// Each level of `system/log`, and the methods of `console` that write at it.
const LOG_LEVELS: [(&str, &[&str]); 4] =
    [("debug", &["debug"]), ("info", &["log", "info"]), ("warning", &["warn"]), ("error", &["error"])];

/// The bytes that a line of the log counts against the memory limit, in addition to its text.
const LOG_LINE_SIZE: usize = 256;

/// The promises that were rejected and that nothing has handled yet, each by a hash of its identity.
type Unhandled = Rc<RefCell<Vec<(u64, UncaughtException)>>>;

/// One call of a script.
pub(super) struct Call {
    pub request: Request,
    pub limits: Limits,
    pub stop_flag: Arc<StopFlag>,
}

/// Why a call of a script failed.
#[derive(Debug, thiserror::Error)]
enum ScriptError {
    #[error(transparent)]
    Uncaught(UncaughtException),
    #[error("the script waits for a promise that can never settle")]
    NeverSettles,
    #[error(transparent)]
    Convert(ConvertError),
    #[error(transparent)]
    InvalidChanges(#[from] InvalidAnswer),
    #[error(transparent)]
    Engine(#[from] Error),
}

/// Runs the script on the current thread, which must be an `engine_thread`.
pub(super) fn run(call: &Call, reporter: Reporter) -> Answer {
    let Some(script) = call.request.as_script() else {
        return Answer::error("the sandbox serves only script requests").permanent();
    };
    let error = match (in_new_runtime(call, script, reporter), call.stop_flag.get()) {
        (_, Some(stop)) => return stop.answer(call.limits),
        (Ok(answer), None) => return answer,
        (Err(error), None) => error,
    };
    if let ScriptError::Uncaught(exception) = &error
        && let Some((file, line)) = exception.location(call.request.program())
    {
        let details = flowc_vm::Object::from([("file", file.into()), ("line", line.into())]);
        return Answer::error(&format!("{file}:{line}: {error}")).details(details);
    }
    Answer::error(&format!("{}: {error}", script.module()))
}

fn in_new_runtime(call: &Call, script: ScriptRequest<'_>, reporter: Reporter) -> Result<Answer, ScriptError> {
    let runtime = Runtime::new()?;
    let context = Context::full(&runtime)?;
    let clock = Clock::of(script);
    let enforcer = LimitEnforcer::new(&context, &call.stop_flag, clock.clone())?;
    let program = call.request.program().clone();
    modules::install_loader(&runtime, move |name| program.script(name).map(str::to_owned));
    let unhandled = track_rejections(&runtime, call, &enforcer);
    // To QuickJS, zero means no limit.
    runtime.set_memory_limit(call.limits.memory.max(1));
    context.with(|ctx| {
        let outcome = execute(&ctx, call, script, &clock, reporter).map_err(|error| match error {
            ConvertError::Engine(Error::WouldBlock) => ScriptError::NeverSettles,
            ConvertError::Engine(error) => {
                let exception = ctx.catch();
                // QuickJS throws null when it cannot allocate an error, and unwinding may have freed memory since.
                let stop = exceeded_limit(&ctx, &exception).or(exception.is_null().then_some(StopReason::Memory));
                stop.into_iter().for_each(|stop| call.stop_flag.set(stop));
                match error {
                    Error::Exception if call.stop_flag.get().is_none() => {
                        ScriptError::Uncaught(UncaughtException::new(&exception, enforcer.latest_stack.take()))
                    }
                    _ => ScriptError::Engine(error),
                }
            }
            ConvertError::Limit(stop) => {
                call.stop_flag.set(stop);
                ScriptError::Convert(error)
            }
            ConvertError::Unsupported { .. } => ScriptError::Convert(error),
        });
        let first_unhandled = unhandled.take().into_iter().next();
        let (result, changes) = outcome?;
        match first_unhandled {
            Some((_, rejection)) => Err(ScriptError::Uncaught(rejection)),
            None => Ok(Answer::script(result, changes)?),
        }
    })
}

/// Collects unhandled rejections, so that a missing `await` does not hide an error.
fn track_rejections(runtime: &Runtime, call: &Call, enforcer: &LimitEnforcer) -> Unhandled {
    let unhandled = Unhandled::default();
    let (list, stop_flag, stack) =
        (Rc::clone(&unhandled), Arc::clone(&call.stop_flag), Rc::clone(&enforcer.latest_stack));
    let hasher = RandomState::new();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, reason, is_handled| {
        /// The first one fails the script, so there is no need to keep more than this many.
        const MAX_UNHANDLED: usize = 1024;
        let identity = hasher.hash_one(&promise);
        if is_handled {
            let mut list = list.borrow_mut();
            if let Some(at) = list.iter().rposition(|(other, _)| *other == identity) {
                list.remove(at);
            }
        } else if stop_flag.get().is_none() && list.borrow().len() < MAX_UNHANDLED {
            let stack = stack.borrow().clone();
            let rejection = UncaughtException::new(&reason, stack);
            list.borrow_mut().push((identity, rejection));
        }
    })));
    unhandled
}

/// Sets up the script's environment, calls `exec`, and returns its result and changes.
fn execute<'js>(
    ctx: &Ctx<'js>,
    call: &Call,
    script: ScriptRequest<'_>,
    clock: &Clock,
    reporter: Reporter,
) -> Result<(Value, ScriptChanges), ConvertError> {
    let (to_js, builtins) = (ToJs::new(ctx)?, Builtins::new(ctx)?);
    let session_access = SessionAccess::new(ctx)?;
    let (dictionary, session, turns) =
        (to_js.convert(script.dictionary())?, to_js.convert(script.session())?, Array::new(ctx.clone())?);
    adjust_builtins(ctx)?;
    // Assigning to `dictionary` itself would write nothing, so it is an error.
    ctx.globals().prop("dictionary", Property::from(dictionary.clone()).enumerable())?;
    ctx.globals().prop("flowContext", Property::from(to_js.convert(script.flow_context())?).enumerable())?;
    let host = Object::new(ctx.clone())?;
    host.set("log", logger(ctx, call, reporter)?)?;
    host.set("generateUUID", Function::new(ctx.clone(), || uuid::Uuid::new_v4().to_string())?)?;
    host.set("session", session.clone())?;
    host.set("sessionAccess", session_access.record.clone())?;
    host.set("transcript", to_js.convert(script.transcript())?)?;
    host.set("turns", turns.clone())?;
    clock.install(ctx, &host)?;
    ctx.store_userdata(host).map_err(|_| Error::Unknown)?;

    let text = call.request.program().script(script.module()).unwrap_or_default();
    let (module, loaded) = Module::declare(ctx.clone(), script.module(), text)?.eval()?;
    loaded.finish::<()>()?;
    let exec = module.get::<_, JsValue<'js>>("exec")?.into_function();
    let exec = exec.ok_or_else(|| rquickjs::Exception::throw_type(ctx, "the script exports no function `exec`"))?;
    let result: JsValue<'js> = exec.call::<_, MaybePromise<'js>>((to_js.convert(script.props())?,))?.finish()?;
    if let Err(job) = ctx.drain_jobs() {
        return Err(ctx.throw(job.into_value(ctx)?).into());
    }

    let mut from_js = FromJs::new(&to_js, &builtins, &call.stop_flag, call.limits.memory);
    let named = |name: &'static str| move |error: ConvertError| error.at(|| name.to_owned());
    let result = from_js.value(&result).map_err(named("result"))?;
    let dictionary = from_js.store(&dictionary).map_err(named("dictionary"))?;
    let mut session = from_js.store(&session).map_err(named("session"))?;
    session_access.add_repeated_writes(&mut session, script.session())?;
    let session_reads = session_access.reads()?;
    let turns = if turns.is_empty() { Value::NULL } else { from_js.value(&turns).map_err(named("turns"))? };
    let messages = turns.as_array().unwrap_or_default().iter().map(Message::new).map(MessageBuf::from).collect();
    Ok((result, ScriptChanges { dictionary: dictionary.into(), session: session.into(), session_reads, messages }))
}

/// The names that a script can use without declaring them, or `None` if the engine cannot be started.
pub(super) fn global_names() -> Option<&'static BTreeSet<String>> {
    static NAMES: OnceLock<Option<BTreeSet<String>>> = OnceLock::new();
    let list = || {
        Context::full(&Runtime::new()?)?.with(|ctx| {
            adjust_builtins(&ctx)?;
            ctx.eval::<Vec<String>, _>(
                "[globalThis, Object.prototype].flatMap(Object.getOwnPropertyNames)
                    .concat('dictionary', 'flowContext', 'console', 'arguments')",
            )
        })
    };
    NAMES.get_or_init(|| list().ok().map(BTreeSet::from_iter)).as_ref()
}

/// Removes or changes the built-ins that would be nondeterministic, misleading or unsafe with a flow's data.
fn adjust_builtins<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<()> {
    let prototype = |class: &str| ctx.globals().get::<_, Object<'js>>(class)?.get::<_, Object<'js>>("prototype");
    ctx.globals().remove("performance")?;
    locale::refuse_locales(ctx)?;
    // Without this accessor, `__proto__` is a key like any other.
    prototype("Object")?.remove("__proto__")?;
    // `JSON.stringify` would refuse any data that happens to hold a large integer.
    let digits = |ctx: Ctx<'js>, This(integer): This<Coerced<String>>| {
        let raw: Function<'js> = ctx.globals().get::<_, Object<'js>>("JSON")?.get("rawJSON")?;
        raw.call::<_, JsValue<'js>>((integer.0,))
    };
    prototype("BigInt")?.prop("toJSON", Property::from(Function::new(ctx.clone(), digits)?).writable().configurable())
}

/// Sets up `console`, and returns the functions of `system/log`.
fn logger<'js>(ctx: &Ctx<'js>, call: &Call, reporter: Reporter) -> rquickjs::Result<Object<'js>> {
    let (log, console) = (Object::new(ctx.clone())?, Object::new(ctx.clone())?);
    // Lines wait in a channel until the run's thread takes them, and many scripts may log at once.
    const MAX_LOG_BYTES: usize = 1 << 20;
    let memory = call.limits.memory;
    let budget = Rc::new(Cell::new(memory));
    for (level, methods) in LOG_LEVELS {
        let (reporter, budget, stop_flag) = (reporter.clone(), Rc::clone(&budget), Arc::clone(&call.stop_flag));
        let write = move |Rest(values): Rest<JsValue<'js>>| {
            let charge = |bytes: usize| match budget.get().checked_sub(bytes) {
                Some(left) => budget.set(left),
                None => stop_flag.set(StopReason::Logged),
            };
            let is_truncated = memory - budget.get() > MAX_LOG_BYTES;
            charge(LOG_LINE_SIZE);
            let words = values.iter().take_while(|_| stop_flag.get().is_none()).map(format_value);
            let words: Vec<String> = words.inspect(|word| charge(word.len())).collect();
            if stop_flag.get().is_none() && !is_truncated {
                match memory - budget.get() > MAX_LOG_BYTES {
                    true => reporter
                        .log("warning", "the rest of this script's log is left out, since it exceeds 1 MiB".into()),
                    false => reporter.log(level, words.join(" ")),
                }
            }
        };
        let write = Function::new(ctx.clone(), write)?;
        methods.iter().try_for_each(|&method| console.set(method, write.clone()))?;
        log.set(level, write)?;
    }
    ctx.globals().set("console", console)?;
    Ok(log)
}
