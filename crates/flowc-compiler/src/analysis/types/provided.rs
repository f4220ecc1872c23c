//! The types of the values that the VM and the host provide: the system variables, `exc`, and the answers to requests.
//!
//! Some of these are enums, such as `current_weekday` and `exc.type`, which lets the checker catch a misspelled literal
//! in a comparison with them.

use flowc_vm::ErrorKind;
use flowc_vm::bytecode::json_path::Selector;
use flowc_vm::protocol::key;

use super::choices::Choices;
use super::declaration::{declared_type, optional_key};
use super::evidence::{Cause, Gap, GapKind, Origin};
use super::kinds::Kinds;
use super::lattice::{Keys, Refinements, Type};
use crate::Sources;
use crate::ir::{FileId, Variable};
use crate::syntax::ContextName;
use crate::tools::{Others, Schema};

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) fn system_variable(name: &str) -> Type {
    let up_to = |last: u32| Type::one_of((1..=last).map(|number| number.to_string()), true);
    match name {
        "current_weekday" => Type::one_of(WEEKDAYS, true),
        "current_month" => up_to(12),
        "current_day" => up_to(31),
        _ => Kinds::TEXT.into(),
    }
}

/// Returns the type of a name below `sys` or `command`.
pub(super) fn context(name: ContextName) -> Type {
    match name {
        ContextName::CommandAttempt => Kinds::NUMBER.into(),
        ContextName::Query | ContextName::ParentSessionId => (Kinds::TEXT | Kinds::NULL).into(),
        ContextName::Files => {
            let fields = ["name", "mediaType", "data"].map(|key| (key.into(), Kinds::TEXT.into()));
            Type::array(Type::object(fields.into(), Keys::All))
        }
        _ => Kinds::TEXT.into(),
    }
}

/// Whether a value is known to be a file or a list of files.
pub(super) fn holds_file(value: &Type) -> bool {
    let has = |value: &Type, key| value.has_property(key);
    [value, &value.array_item()].into_iter().any(|value| has(value, "mediaType") && has(value, "data"))
}

/// Returns the type of the `result` of an `http` node that has `fullResponse`.
pub(super) fn full_response() -> Type {
    let parts = [(key::STATUS, Kinds::NUMBER.into()), (key::HEADERS, Kinds::OBJECT.into()), (key::BODY, Type::ANY)];
    Type::object(parts.map(|(name, part)| (name.into(), part)).into(), Keys::All)
}

/// Returns the type of `exc`.
pub(super) fn error() -> Type {
    let caught = ErrorKind::ALL.iter().filter(|&&kind| kind != ErrorKind::Limit).map(|kind| kind.name());
    let texts = ["message", "flow", "node"].map(|key| (key.into(), Kinds::TEXT.into()));
    let others = [("type".into(), Type::one_of(caught, true)), ("details".into(), Kinds::OBJECT.into())];
    Type::object(texts.into_iter().chain(others).collect(), Keys::All)
}

/// Returns the type of an agent's `result`. The types of its properties are only assumed, because `extract` converts
/// only the values that it assigns to variables.
pub(super) fn model_answer(extract: &[Variable], file: FileId) -> Type {
    if extract.is_empty() {
        return Kinds::TEXT.into();
    }
    let property = |variable: &Variable| {
        let declared = || declared_type(variable, file, optional_key(variable, file)).assumed();
        let Some(path) = &variable.json_path else { return Some((variable.name.text.clone(), declared())) };
        let (first, rest) = path.query.segments.split_first()?;
        let Selector::Name(key) = first.only_child()? else { return None };
        Some((key.as_str().into(), if rest.is_empty() { declared() } else { Type::ANY }))
    };
    let asked: Option<Vec<_>> = extract.iter().map(property).collect();
    asked.map_or(Kinds::OBJECT.into(), |properties| Type::object(properties, Keys::Expected))
}

/// Returns the type of what the host's tool with this name returns.
pub(super) fn tool_result(sources: &Sources, name: &crate::span::Name, file: FileId) -> Type {
    let origin = Origin { file, span: name.span, cause: Cause::Schema };
    sources.tool(&name.text).map_or(Type::ANY, |tool| of_schema(&tool.result, origin).with_gap(None).assumed())
}

fn of_schema(schema: &Schema, origin: Origin) -> Type {
    let gap = |kind| Some(Gap { kind, origin, since: None });
    let properties = schema.properties.iter().map(|(name, property)| {
        let value = of_schema(&property.schema, origin);
        // A schema that has no `required` at all says nothing about which properties are there.
        let may_be_missing = !property.is_required && schema.properties.values().any(|other| other.is_required);
        (name.clone(), if may_be_missing { value.optional() } else { value })
    });
    let listed_kinds = schema.values.iter().fold(Kinds::NONE, |kinds, value| kinds | Kinds::of(value));
    let is_enum = !schema.values.is_empty() && !schema.kinds.without(listed_kinds).intersects(Kinds::ENUMERATED);
    let refinements = Refinements {
        choices: is_enum.then(|| Choices::new(schema.values.iter().cloned(), true)),
        keys: match schema.others {
            Others::Forbidden => Keys::All,
            _ if schema.properties.is_empty() => Keys::Partial,
            Others::Unstated => Keys::Expected,
            Others::Allowed(_) => Keys::Several,
        },
        is_integer: schema.is_integer,
        ..Refinements::default()
    };
    let item = schema.items.as_ref().map_or(Type::ANY, |items| of_schema(items, origin));
    let value = Type::with_structure(schema.kinds, item, properties.collect(), refinements).or_origin(Some(origin));
    if schema.kinds != Kinds::ANY && schema.kinds.intersects(Kinds::NULL) {
        value.with_gap(gap(GapKind::Null))
    } else {
        value
    }
}
