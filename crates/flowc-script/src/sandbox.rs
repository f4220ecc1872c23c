//! One call of a script, from an empty runtime to the answer.
//!
//! The runtime has JavaScript's own built-ins and what is set up here. QuickJS's modules for files, processes and timers
//! are not linked in.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use flowc_vm::{Answer, Value};
use rquickjs::function::{Rest, This};
use rquickjs::object::Property;
use rquickjs::promise::MaybePromise;
use rquickjs::{Array, Coerced, Context, Ctx, Error, Function, Module, Object, Runtime, Value as JsValue};

use super::bridge::Bridge;
use super::clock::Clock;
use super::commit::{Builtins, Commit, Edits, Refusal};
use super::guard::{Guard, Stop, limit_behind};
use super::session::SessionAccess;
use super::supervisor::Call;
use super::thrown::{Thrown, shown};
use super::{locale, modules};
use flowc_runtime::provider::Reporter;

/// Each level of `system/log`, and the methods of `console` that write at it.
const LOG_LEVELS: [(&str, &[&str]); 4] =
    [("debug", &["debug"]), ("info", &["log", "info"]), ("warning", &["warn"]), ("error", &["error"])];

/// What is charged for a line of the log, beside its text.
const LOG_LINE_SIZE: usize = 256;

/// The promises that were rejected and that nothing has handled yet, each by a hash of its identity.
type Unhandled = Rc<RefCell<Vec<(u64, Thrown)>>>;

pub(super) fn run(call: &Call, reporter: Reporter) -> Answer {
    let module = call.request.payload().get("module").and_then(Value::as_str).unwrap_or_default();
    let outcome = in_new_runtime(call, module, reporter).unwrap_or_else(|error| Err(Thrown::plain(error.to_string())));
    match (call.halt.get(), outcome) {
        (Some(stop), _) => stop.answer(call.limits),
        (None, Ok(answer)) => answer,
        (None, Err(thrown)) => thrown.answer(call.request.program(), module),
    }
}

fn in_new_runtime(call: &Call, module: &str, reporter: Reporter) -> rquickjs::Result<Result<Answer, Thrown>> {
    let runtime = Runtime::new()?;
    let context = Context::full(&runtime)?;
    let clock = Clock::of(call.request.payload());
    let guard = Guard::new(&context, &call.halt, clock.clone())?;
    let program = call.request.program().clone();
    modules::serve(&runtime, move |name| program.script(name).map(str::to_owned));
    let unhandled = track_rejections(&runtime, call, &guard);
    // To QuickJS, zero means no limit.
    runtime.set_memory_limit(call.limits.memory.max(1));
    Ok(context.with(|ctx| {
        let outcome = execute(&ctx, call, module, &clock, reporter).map_err(|refusal| match refusal {
            Refusal::Engine(Error::WouldBlock) => Thrown::plain("the script waits for a promise that can never settle"),
            Refusal::Engine(error) => {
                let exception = ctx.catch();
                // QuickJS throws null when it has no room for an error, and unwinding may have made room since.
                let stop = limit_behind(&ctx, &exception).or(exception.is_null().then_some(Stop::Memory));
                stop.into_iter().for_each(|stop| call.halt.set(stop));
                match error {
                    Error::Exception if call.halt.get().is_none() => Thrown::new(&exception, guard.latest_stack.take()),
                    _ => Thrown::plain(error.to_string()),
                }
            }
            Refusal::Limit(stop) => {
                call.halt.set(stop);
                Thrown::plain("a limit was exceeded")
            }
            Refusal::Unfit(what, path) => Thrown::plain(Refusal::explain(&what, &path)),
        });
        let forgotten = unhandled.take().into_iter().next();
        outcome.and_then(|answer| forgotten.map_or(Ok(answer), |(_, thrown)| Err(thrown)))
    }))
}

/// A missing `await` must not hide an error.
fn track_rejections(runtime: &Runtime, call: &Call, guard: &Guard) -> Unhandled {
    let unhandled = Unhandled::default();
    let (list, halt, stack) = (Rc::clone(&unhandled), Arc::clone(&call.halt), Rc::clone(&guard.latest_stack));
    let hasher = RandomState::new();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, reason, is_handled| {
        /// The first one fails the script, so there is no need to hold all of a flood.
        const MOST: usize = 1024;
        let identity = hasher.hash_one(&promise);
        if is_handled {
            let mut list = list.borrow_mut();
            if let Some(at) = list.iter().rposition(|(other, _)| *other == identity) {
                list.remove(at);
            }
        } else if halt.get().is_none() && list.borrow().len() < MOST {
            let stack = stack.borrow().clone();
            let thrown = Thrown::new(&reason, stack);
            list.borrow_mut().push((identity, thrown));
        }
    })));
    unhandled
}

fn execute<'js>(
    ctx: &Ctx<'js>,
    call: &Call,
    module: &str,
    clock: &Clock,
    reporter: Reporter,
) -> Result<Answer, Refusal> {
    let (bridge, builtins) = (Bridge::new(ctx)?, Builtins::new(ctx)?);
    let given = |name| call.request.payload().get(name).unwrap_or(&Value::NULL);
    let part = |name| bridge.show(given(name));
    let session_access = SessionAccess::new(ctx)?;
    let (dictionary, session, turns) = (part("dictionary")?, part("session")?, Array::new(ctx.clone())?);
    adjust_builtins(ctx)?;
    // Assigning to `dictionary` itself would write nothing, so it is an error.
    ctx.globals().prop("dictionary", Property::from(dictionary.clone()).enumerable())?;
    ctx.globals().prop("flowContext", Property::from(part("flowContext")?).enumerable())?;
    let host = Object::new(ctx.clone())?;
    host.set("log", logger(ctx, call, reporter)?)?;
    host.set("generateUUID", Function::new(ctx.clone(), || uuid::Uuid::new_v4().to_string())?)?;
    host.set("session", session.clone())?;
    host.set("sessionAccess", session_access.record.clone())?;
    host.set("transcript", part("transcript")?)?;
    host.set("turns", turns.clone())?;
    clock.install(ctx, &host)?;
    ctx.store_userdata(host).map_err(|_| Error::Unknown)?;

    let text = call.request.program().script(module).unwrap_or_default();
    let (module, loaded) = Module::declare(ctx.clone(), module, text)?.eval()?;
    loaded.finish::<()>()?;
    let exec = module.get::<_, JsValue<'js>>("exec")?.into_function();
    let exec = exec.ok_or_else(|| rquickjs::Exception::throw_type(ctx, "the script exports no function `exec`"))?;
    let result: JsValue<'js> = exec.call::<_, MaybePromise<'js>>((part("props")?,))?.finish()?;
    if let Err(job) = ctx.drain_jobs() {
        return Err(ctx.throw(job.into_value(ctx)?).into());
    }

    let mut commit = Commit::new(&bridge, &builtins, &call.halt, call.limits.memory);
    let named = |name: &'static str| move |refusal: Refusal| refusal.at(|| name.to_owned());
    let mut parts = flowc_vm::Object::new();
    parts.insert("result", commit.value(&result).map_err(named("result"))?);
    add_edits(&mut parts, commit.store(&dictionary).map_err(named("dictionary"))?, "writes", "deletes");
    let mut session_edits = commit.store(&session).map_err(named("session"))?;
    session_access.add_repeated_writes(&mut session_edits, given("session"))?;
    add_edits(&mut parts, session_edits, "sessionWrites", "sessionDeletes");
    if let Some(reads) = session_access.reads()? {
        parts.insert("sessionReads", reads);
    }
    if !turns.is_empty() {
        parts.insert("turns", commit.value(&turns).map_err(named("turns"))?);
    }
    Ok(Answer::from_value(&parts.into()).unwrap_or_else(|error| Answer::error(&error.to_string())))
}

fn add_edits(answer: &mut flowc_vm::Object, edits: Edits, writes: &str, deletes: &str) {
    if !edits.writes.is_empty() {
        answer.insert(writes, edits.writes.into_iter().collect::<flowc_vm::Object>().into());
    }
    if !edits.deletes.is_empty() {
        answer.insert(deletes, edits.deletes.into_iter().map(Value::from).collect());
    }
}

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

/// Sets up `console`, and gives the functions of `system/log`.
fn logger<'js>(ctx: &Ctx<'js>, call: &Call, reporter: Reporter) -> rquickjs::Result<Object<'js>> {
    let (log, console) = (Object::new(ctx.clone())?, Object::new(ctx.clone())?);
    // Lines wait in a channel until the run's thread takes them, and many scripts may log at once.
    const MOST_SHOWN: usize = 1 << 20;
    let memory = call.limits.memory;
    let room = Rc::new(Cell::new(memory));
    for (level, methods) in LOG_LEVELS {
        let (reporter, room, halt) = (reporter.clone(), Rc::clone(&room), Arc::clone(&call.halt));
        let write = move |Rest(values): Rest<JsValue<'js>>| {
            let charge = |bytes: usize| match room.get().checked_sub(bytes) {
                Some(left) => room.set(left),
                None => halt.set(Stop::Logged),
            };
            let has_been_cut = memory - room.get() > MOST_SHOWN;
            charge(LOG_LINE_SIZE);
            let words = values.iter().take_while(|_| halt.get().is_none()).map(shown);
            let words: Vec<String> = words.inspect(|word| charge(word.len())).collect();
            if halt.get().is_none() && !has_been_cut {
                match memory - room.get() > MOST_SHOWN {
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
