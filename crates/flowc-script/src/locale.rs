//! Refuses locales and formatting options, which QuickJS would ignore.
//!
//! QuickJS has no locale data. Its locale-sensitive methods accept a locale and options such as `timeZone`, and then
//! give the same result as without them. Here such a call throws instead. A call with neither goes ahead.

use rquickjs::function::{Constructor, Rest, This};
use rquickjs::object::Property;
use rquickjs::{Ctx, Exception, Function, Object, Result, Value as JsValue};

/// Each class, its method, and how many arguments come before the locale. The methods of `Date` are handled separately.
const METHODS: [(&str, &str, usize); 6] = [
    ("Number", "toLocaleString", 0),
    ("BigInt", "toLocaleString", 0),
    ("Array", "toLocaleString", 0),
    ("String", "localeCompare", 1),
    ("String", "toLocaleLowerCase", 0),
    ("String", "toLocaleUpperCase", 0),
];

const NO_LOCALES: &str = "scripts have no locale or time zone data";

/// Must be called before any script has run.
pub(super) fn refuse_locales<'js>(ctx: &Ctx<'js>) -> Result<()> {
    let prototype = |class: &str| ctx.globals().get::<_, Object<'js>>(class)?.get::<_, Object<'js>>("prototype");
    for (class, method, position) in METHODS {
        refuse(ctx, &prototype(class)?, method, position)?;
    }
    // All typed arrays inherit the method from one prototype.
    prototype("Uint8Array")?.get_prototype().map_or(Ok(()), |shared| refuse(ctx, &shared, "toLocaleString", 0))
}

pub(super) fn refuse_date_locales<'js>(ctx: &Ctx<'js>, prototype: &Object<'js>) -> Result<()> {
    ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]
        .into_iter()
        .try_for_each(|method| refuse(ctx, prototype, method, 0))
}

/// Makes `method` throw if it is given anything from the argument at `position` on.
fn refuse<'js>(ctx: &Ctx<'js>, prototype: &Object<'js>, method: &'static str, position: usize) -> Result<()> {
    // A proxy hands the original method to its trap. A closure that held it would hide it from the garbage collector.
    let apply = move |ctx: Ctx<'js>, original: Function<'js>, this: JsValue<'js>, arguments: Vec<JsValue<'js>>| {
        if arguments.iter().skip(position).any(|argument| !argument.is_undefined()) {
            let message = format!("{method}() cannot take a locale or options such as timeZone, because {NO_LOCALES}");
            return Err(Exception::throw_range(&ctx, &message));
        }
        original.call::<_, JsValue<'js>>((This(this), Rest(arguments)))
    };
    let handler = Object::new_proto(ctx.clone(), None)?;
    handler.set("apply", Function::new(ctx.clone(), apply)?)?;
    let proxy: Constructor<'js> = ctx.globals().get("Proxy")?;
    let guarded: JsValue<'js> = proxy.construct((prototype.get::<_, JsValue<'js>>(method)?, handler))?;
    prototype.prop(method, Property::from(guarded).writable().configurable())
}

/// Adds the reason to the error of using `Intl`. The global stays undefined, so that a script can test for it.
pub(super) fn explain_missing_intl(message: String) -> String {
    match message.as_str() {
        "ReferenceError: Intl is not defined" => format!("{message}, because {NO_LOCALES}"),
        _ => message,
    }
}
