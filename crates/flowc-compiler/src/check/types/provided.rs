//! The types of the values that the VM provides: the system variables, `exc`, and the `result` of an `agent` or `http` node.
//!
//! Some of these are enums, such as `current_weekday` and `exc.type`, which lets the checker catch a misspelled literal
//! in a comparison with them.

use flowc_vm::ErrorKind;
use flowc_vm::bytecode::json_path::Selector;
use flowc_vm::protocol::key;

use super::lattice::{Keys, Kinds, Type};
use crate::ir::Variable;
use crate::syntax::ContextName;

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) fn system_variable(name: &str) -> Type {
    let up_to = |last: u32| Type::one_of((1..=last).map(|number| number.to_string()));
    match name {
        "current_weekday" => Type::one_of(WEEKDAYS),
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
    let has = |value: &Type, key| value.members().iter().any(|(name, _)| name == key);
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
    let others = [("type".into(), Type::one_of(caught)), ("details".into(), Kinds::OBJECT.into())];
    Type::object(texts.into_iter().chain(others).collect(), Keys::All)
}

/// Returns the type of an agent's `result`. Its properties have unknown types, because `extract` converts only the
/// values that it assigns to variables.
pub(super) fn agent_result(extract: &[Variable]) -> Type {
    if extract.is_empty() {
        return Kinds::TEXT.into();
    }
    let key = |variable: &Variable| match &variable.json_path {
        None => Some((variable.name.text.clone(), Type::ANY)),
        Some(path) => match path.query.segments.first()?.only_child()? {
            Selector::Name(key) => Some((key.as_str().into(), Type::ANY)),
            _ => None,
        },
    };
    let asked: Option<Vec<_>> = extract.iter().map(key).collect();
    asked.map_or(Kinds::OBJECT.into(), |properties| Type::object(properties, Keys::Expected))
}
