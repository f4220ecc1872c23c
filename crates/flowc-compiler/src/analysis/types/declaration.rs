//! Gives the type of a declared variable after the VM has checked a value against the declaration.
//!
//! A declaration without `isRequired` or a default allows null, but that alone is no reason to expect null. The value
//! that is given decides: an input may be left out, while a static variable has whatever its `value` computes. So the
//! result has the [gap](super::evidence) of the given type.

use super::choices::Choices;
use super::evidence::{Cause, Gap, GapKind, Origin};
use super::kinds::Kinds;
use super::lattice::{Keys, Refinements, Type};
use crate::ir::{DataType, FileId, Variable};

pub(super) fn declared_kinds(variable: &Variable) -> Kinds {
    match variable.data_type {
        Some(DataType::String) => Kinds::TEXT,
        Some(DataType::Number | DataType::Integer) => Kinds::NUMBER,
        Some(DataType::Boolean) => Kinds::BOOLEAN,
        Some(DataType::Array) => Kinds::ARRAY,
        Some(DataType::Object) => Kinds::OBJECT,
        None if variable.choices.is_empty() => Kinds::ANY.without(Kinds::NULL),
        None => variable.choices.iter().fold(Kinds::NONE, |kinds, choice| kinds | Kinds::of(&choice.value)),
    }
}

/// The longest enum whose values a type records. Types are compared wherever paths meet, so they must stay small.
const MAX_CHOICES: usize = 1024;

/// Returns the type of a key that comes from outside, and so may be missing.
pub(super) fn optional_key(key: &Variable, file: FileId) -> Type {
    Type::ANY.optional().with_gap(Some(Gap::declared(GapKind::Missing, file, key.name.span)))
}

/// Returns the type of a variable whose value comes from outside, and so may be null.
pub(super) fn of_host_value(variable: &Variable, file: FileId) -> Type {
    declared_type(variable, file, or_omitted(Type::ANY, variable, file))
}

/// Adds the reason to expect null that the variable may be given no value.
pub(super) fn or_omitted(given: Type, variable: &Variable, file: FileId) -> Type {
    given.present().with(Kinds::NULL).with_gap(Some(Gap::declared(GapKind::Null, file, variable.name.span)))
}

fn has_only_data_type(variable: &Variable) -> bool {
    variable.choices.is_empty() && variable.properties.is_empty() && variable.item.is_none()
}

/// Returns the type of a variable declared in `file`, after a value of type `given` is assigned to it.
pub(super) fn declared_type(variable: &Variable, file: FileId, mut given: Type) -> Type {
    let allows_null = !variable.required && !variable.has_default();
    let may_be_absent = given.may_be(Kinds::NULL) || given.is_optional;
    if let Some((default, span)) = variable.default.as_ref().filter(|_| may_be_absent) {
        given = given.join(&Type::of(default).or_origin(Some(Origin { file, span: *span, cause: Cause::Set })));
    }
    if !allows_null {
        given = given.present().without(Kinds::NULL);
    }
    if has_only_data_type(variable) && variable.data_type.is_none() {
        return given;
    }
    let kinds = declared_kinds(variable).without(Kinds::NULL);
    let result = match has_only_data_type(variable) {
        // The declaration says nothing about elements or properties, so their types are kept.
        true if given.may_be(kinds) => given.clone().only(kinds).present().confirmed(),
        true => kinds.into(),
        false => declared_structure(variable, kinds, file, &given),
    };
    // The VM may convert text, and it checks nothing but the type. So the choices of the value may no longer hold.
    let is_converted = given.is_assumed() || given.may_be(Kinds::TEXT) && kinds != Kinds::TEXT;
    let result = if is_converted && has_only_data_type(variable) { result.without_refinements() } else { result };
    let mut result = result.constrained(variable.data_type == Some(DataType::Integer), variable.constraints.as_deref());
    result.origin = Some(Origin { file, span: variable.name.span, cause: Cause::Declared });
    result.is_optional = given.is_optional;
    result.with(Kinds::NULL.when(allows_null && (may_be_absent || given.is_assumed()))).with_gap(given.gap())
}

fn declared_structure(variable: &Variable, kinds: Kinds, file: FileId, given: &Type) -> Type {
    let part = |declared: &Variable, given: Type| {
        let part = declared_type(declared, file, given);
        match (has_only_data_type(declared), declared.data_type) {
            (true, None) => part.assumed(),
            (true, Some(_)) => part.assumed().confirmed(),
            (false, _) => part,
        }
    };
    let item = variable.item.as_ref().map_or(Type::ANY, |item| part(item, given.array_item()));
    let declared = variable.properties.iter().map(|each| {
        let unlisted = || if given.may_be(Kinds::OBJECT) { optional_key(each, file) } else { Type::NEVER };
        (each.name.text.clone(), part(each, given.listed_property(&each.name.text).unwrap_or_else(unlisted)))
    });
    // The VM keeps the keys that are not declared.
    let properties = given.properties().iter().map(|(name, _)| (name.clone(), given.property(name))).chain(declared);
    let choices = || Choices::new(variable.choices.iter().map(|choice| choice.value.clone()), true);
    let refinements = Refinements {
        choices: (1..=MAX_CHOICES).contains(&variable.choices.len()).then(choices),
        keys: if variable.properties.is_empty() { Keys::Partial } else { Keys::Expected },
        is_non_empty: given.may_be(Kinds::ARRAY) && given.is_non_empty() && !given.is_assumed(),
        ..Refinements::default()
    };
    Type::with_structure(kinds, item, properties.collect(), refinements)
}
