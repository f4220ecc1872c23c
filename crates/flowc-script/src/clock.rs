//! Gives a script the run's clock and time zone in place of the machine's.
//!
//! The clock starts at the time in the request. It then advances with the work that the script does, not with real
//! time, so the same script reads the same times on every run, and a loop that waits for a later time still ends.
//!
//! QuickJS has no setting for either, so `date.js` adapts `Date`. Most scripts never use `Date`, so that file is
//! evaluated only when the global is first read.

use std::cell::Cell;
use std::rc::Rc;

use flowc_runtime::{Clock as _, Zone};
use flowc_system::clock::{StartTime, SystemClock};
use flowc_vm::protocol::ScriptRequest;
use rquickjs::context::EvalOptions;
use rquickjs::object::{Accessor, Property};
use rquickjs::{Ctx, Error, Function, Object, Result, Value as JsValue};

use super::locale;
use super::modules::SYSTEM_PREFIX;

/// How far the clock advances when QuickJS checks for an interrupt. It does so at a script's first call or jump, and
/// then after every ten thousand.
const MICROSECONDS_PER_CHECK: i64 = 1000;

/// How far the clock advances when it is read. This makes a loop that only waits shorter than it would be in real time.
const MICROSECONDS_PER_READING: i64 = 5;

#[derive(Clone)]
pub(super) struct Clock {
    start_ms: i64,
    utc_offset_minutes: i16,
    /// If the run has a time zone, the offset comes from that instead.
    zone: Option<Zone>,
    /// It starts below zero, since the first check comes before the script has done anything.
    elapsed_microseconds: Rc<Cell<i64>>,
}

impl Clock {
    /// The clock of a script request. A request that has no time gets the machine's.
    pub(super) fn of(script: ScriptRequest<'_>) -> Clock {
        let (start_ms, utc_offset_minutes) = script.unix_ms().zip(script.utc_offset_minutes()).unwrap_or_else(|| {
            let now = StartTime::now();
            (now.unix_ms(), now.utc_offset_minutes())
        });
        let zone = script.time_zone().map(|name| Zone::from_name(name, &SystemClock));
        Clock { start_ms, utc_offset_minutes, zone, elapsed_microseconds: Rc::new(Cell::new(-MICROSECONDS_PER_CHECK)) }
    }

    /// To be called each time that QuickJS checks for an interrupt.
    pub(super) fn tick(&self) {
        self.elapsed_microseconds.update(|elapsed| elapsed + MICROSECONDS_PER_CHECK);
    }

    fn now_ms(&self) -> f64 {
        self.elapsed_microseconds.update(|elapsed| elapsed + MICROSECONDS_PER_READING);
        self.start_ms.saturating_add(self.elapsed_microseconds.get() / 1000) as f64
    }

    /// Replaces the global `Date`. `host` is the object that the context holds as its user data.
    pub(super) fn install<'js>(&self, ctx: &Ctx<'js>, host: &Object<'js>) -> Result<()> {
        host.set("BuiltinDate", ctx.globals().get::<_, JsValue<'js>>("Date")?)?;
        let clock = self.clone();
        let get = move |ctx: Ctx<'js>| clock.adapt_date(&ctx).and_then(|date| set_date(ctx, date));
        ctx.globals().prop("Date", Accessor::new(get, set_date).configurable())
    }

    fn adapt_date<'js>(&self, ctx: &Ctx<'js>) -> Result<JsValue<'js>> {
        let host = ctx.userdata::<Object<'js>>().map(|host| host.clone()).ok_or(Error::Unknown)?;
        let builtin: Object<'js> = host.get("BuiltinDate")?;
        let mut options = EvalOptions::default();
        options.filename = Some(format!("{SYSTEM_PREFIX}date"));
        let adapt: Function<'js> = ctx.eval_with_options(include_str!("date.js"), options)?;
        let clock = self.clone();
        let now = Function::new(ctx.clone(), move || clock.now_ms())?;
        let (zone, fixed) = (self.zone.clone(), self.utc_offset_minutes);
        let offset_at = move |unix_ms: f64| {
            zone.as_ref().and_then(|zone| SystemClock.utc_offset(zone, unix_ms as i64)).unwrap_or(fixed)
        };
        let date = adapt.call((builtin.clone(), now, Function::new(ctx.clone(), offset_at)?))?;
        locale::refuse_date_locales(ctx, &builtin.get("prototype")?)?;
        Ok(date)
    }
}

/// Makes `Date` an ordinary global again.
fn set_date<'js>(ctx: Ctx<'js>, date: JsValue<'js>) -> Result<JsValue<'js>> {
    ctx.globals().prop("Date", Property::from(date.clone()).writable().configurable())?;
    Ok(date)
}
