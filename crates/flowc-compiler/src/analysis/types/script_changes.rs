//! The types of the values that a script builds, or changes in place.
//!
//! The checker does not know whether a change happens, so the type afterwards covers both the old and the new value.

use foldhash::HashMap;

use super::evidence::Cause;
use super::expression::is_word;
use super::kinds::Kinds;
use super::lattice::{Keys, MAX_PROPERTIES, Type};
use crate::ir::ScriptEffects;
use crate::scripts::summary::{Action, Shape, Source, Store};
use crate::span::Name;

/// The types of the keys and props that a script uses.
pub(super) type Values<'p> = HashMap<(Store, &'p str), Type>;

/// Whether a value is declared with `properties`, which leaves its kind open if it has no `dataType`.
pub(super) fn is_declared_object(value: &Type) -> bool {
    value.origin.is_some_and(|origin| origin.cause == Cause::Declared) && !value.properties().is_empty()
}

/// Returns the type of a property, or of any element if there is no name.
pub(super) fn part(value: Type, name: Option<&str>) -> Type {
    match name {
        Some(name) if value.is(Kinds::OBJECT) || is_declared_object(&value) => value.property(name),
        Some("length") if value.is(Kinds::ARRAY) || value.is(Kinds::TEXT) => Kinds::NUMBER.into(),
        None if value.is(Kinds::ARRAY) => value.array_item().with_gap(None),
        None if value.is(Kinds::OBJECT) => value.any_property(),
        _ => Type::ANY,
    }
}

/// Returns the type of a value that a script passes on. It has no gaps, because the script may have tested it.
fn copied(source: &Source, values: &Values<'_>) -> Type {
    let whole = values.get(&(source.store, source.key.as_str())).cloned().unwrap_or(Type::ANY);
    source.path.iter().map(Option::as_deref).fold(whole, part).without_gaps().present()
}

pub(super) fn of_shape(shape: &Shape, effects: &ScriptEffects, values: &Values<'_>) -> Type {
    let value = match shape {
        Shape::Unknown => return Type::ANY,
        Shape::Boolean => Kinds::BOOLEAN.into(),
        Shape::Number => Kinds::NUMBER.into(),
        Shape::OneOf(words) if words.iter().all(|word| is_word(word)) => {
            Type::one_of(words.iter().map(String::as_str), false)
        }
        Shape::Text | Shape::OneOf(_) => Kinds::TEXT.into(),
        Shape::Copy(source) => copied(source, values),
        Shape::Array(item) => Type::array(of_shape(item, effects, values)),
        Shape::Object { properties, is_complete, spread } => {
            let spread = spread.as_ref().map(|source| copied(source, values)).filter(|it| it.is(Kinds::OBJECT));
            let added = effects.added_properties.iter().take(MAX_PROPERTIES + 1);
            let own = properties.iter().map(|(key, part)| (key.name.as_str().into(), of_shape(part, effects, values)));
            let copies = spread.iter().flat_map(Type::properties).cloned();
            let properties = copies.chain(added.map(|name| (name.clone(), Type::ANY))).chain(own);
            let keys = spread.as_ref().map_or(Keys::Several, |it| it.keys().clamp(Keys::Several, Keys::Expected));
            Type::object(properties.collect(), if *is_complete { Keys::All } else { keys })
        }
    };
    value.assumed()
}

/// Returns the type of a key or a property after an assignment that may or may not happen.
pub(super) fn assigned(earlier: Option<Type>, shape: &Shape, effects: &ScriptEffects, values: &Values<'_>) -> Type {
    let written = of_shape(shape, effects, values);
    let earlier = earlier.filter(|_| *shape != Shape::Unknown);
    earlier.map_or(written.clone(), |earlier| earlier.without_gaps().present().join(&written))
}

/// Returns the type of a whole value after `change` is applied to its part at `path`.
pub(super) fn changed_at(whole: Type, path: &[Option<Name>], change: &dyn Fn(Type) -> Type) -> Type {
    match path.split_first() {
        None => change(whole),
        Some((None, rest)) => whole.map_parts(|part| changed_at(part, rest, change)),
        Some((Some(name), rest)) => match whole.listed_property(&name.text) {
            Some(part) => whole.with_property(&name.text, changed_at(part, rest, change)),
            None => whole,
        },
    }
}

/// Returns the type of a value after an action on it.
pub(super) fn changed(value: Type, action: &Action, effects: &ScriptEffects, values: &Values<'_>) -> Type {
    if !value.may_be(Kinds::CONTAINER) || !value.has_structure() {
        return value;
    }
    let changed = match action {
        Action::Assign { name, value: shape, is_update } => match value.listed_property(&name.name) {
            None if *is_update => value,
            // Whatever else the object has under this name is not known.
            None if value.keys() < Keys::Expected => value.with_property(&name.name, Type::ANY),
            // The script may have assigned `length`.
            earlier => value.with_property(&name.name, assigned(earlier, shape, effects, values)).without_refinements(),
        },
        Action::Insert(shape) => value.rebuilt(|item, properties, refinements| {
            *item = assigned(Some(item.clone()), shape, effects, values);
            (*properties, refinements.keys) = (Vec::new(), Keys::Partial);
        }),
        Action::Rearrange => value.without_refinements(),
        Action::Escape => escaped(value, effects),
        Action::Dereference(_) | Action::Calculate(_) | Action::Call(_) | Action::Compare { .. } | Action::Test => {
            return value;
        }
    };
    changed.rebuilt(|_, _, refinements| refinements.constraints = None).assumed()
}

/// Returns the type of a value in which the script may have changed parts at any depth.
fn escaped(value: Type, effects: &ScriptEffects) -> Type {
    let change_part = |part: Type| match (part.may_be(Kinds::CONTAINER) && part.has_structure(), effects.changes_values)
    {
        (true, true) => escaped(part, effects).present().with_gap(None),
        (true, false) => escaped(part, effects),
        (false, true) => Type::ANY,
        (false, false) => part,
    };
    value.map_parts(change_part).rebuilt(|_, properties, refinements| {
        if effects.changes_values {
            (refinements.keys, refinements.is_non_empty) = (refinements.keys.min(Keys::Expected), false);
        }
        let added = effects.added_properties.iter().take(MAX_PROPERTIES + 1);
        properties.extend(added.map(|name| (name.clone(), Type::ANY)));
    })
}
