//! The typing rules for reading the keys of objects, and the check for keys that an object does not have.
//!
//! How sure the checker must be depends on how completely a type [lists its keys](Keys). If the flow has built the
//! object, any other key is a mistake. If run-time data may add keys, only a likely misspelling of a known one is.

use flowc_vm::bytecode::json_path::{Query, Selector};

use super::Problem;
use super::evidence::Cause;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, excerpt, listing};
use crate::ir::Variable;
use crate::span::Span;
use crate::syntax::{Arguments, Expression, is_identifier};

/// What an operation needs of a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// The operation is of no use without the key.
    Required,
    /// The operation gives null if the key is missing.
    Optional,
    /// The operation has a default, or only tests whether the key is there.
    Defaulted,
    Write,
}

impl<'p> Visit<'_, '_, 'p> {
    /// Reports a use of a `key` that the object does not have. `span` is the key's.
    pub fn check_key(&mut self, object: &Type, key: &str, span: Span, access: Access) {
        let keys = object.keys();
        if !object.may_be(Kinds::OBJECT)
            || keys == Keys::Partial
            || object.has_property(key)
            || self.is_in_doubt(object)
        {
            return;
        }
        let names = || object.properties().iter().map(|(name, _)| name.as_str());
        // Names that differ only in a final number, such as `line1` and `line2`, are not misspellings.
        let stem = |name| str::trim_end_matches(name, |last: char| last.is_ascii_digit());
        let suggester = &mut self.inference.suggester;
        let meant = match keys == Keys::Several || matches!(access, Access::Defaulted | Access::Write) {
            true => suggester.find_typo(key, names()),
            false => suggester.suggest(key, names()).filter(|&meant| stem(meant) != stem(key)),
        };
        if meant.is_none() && (keys != Keys::All || access != Access::Required) {
            return;
        }
        let (message, label) = match object.origin {
            Some(origin) if origin.cause == Cause::Declared && keys != Keys::All => {
                ("declares no property", "its properties are declared here")
            }
            _ if keys == Keys::All => ("has no key", "it gets its keys here"),
            _ => ("has no known key", "it gets its keys here"),
        };
        let mut finding = Finding::new(Code::NeverSet, span, format!("this object {message} `{}`", excerpt(key)));
        if let Some(origin) = object.origin {
            finding = finding.label_in(origin.file, origin.span, label);
        }
        let finding = match meant {
            // There is no quick fix for a key that is in quotes or contains escapes.
            Some(meant) if span.range().len() == key.len() && is_identifier(meant) => finding.did_you_mean(meant),
            Some(meant) => finding.help(format!("did you mean `{}`?", excerpt(meant))),
            None if object.properties().is_empty() => finding.help("it is empty"),
            None => finding.help(format!("it has {}", listing(names(), "and"))),
        };
        self.problems.push(match meant {
            _ if access == Access::Write => Problem::NewKey { finding, key: key.into() },
            Some(similar) => Problem::UnknownKey { finding, key: key.into(), similar: similar.into() },
            None => Problem::Finding(finding),
        });
    }

    /// Returns the type of a call of `get`, whose operands have been checked.
    pub fn get(
        &mut self,
        call: &'p Expression,
        holder: &'p Expression,
        object: &Type,
        arguments: &'p Arguments,
        given: &[Operand],
    ) -> Type {
        let Some((key, key_type)) = arguments.positional.first().zip(given.first()) else { return Type::ANY };
        let default = given.get(1).filter(|default| default.value.kinds != Kinds::NULL);
        let found = match (key.as_text(), holder.store()) {
            (Some(name), Some(scope)) => self.read(scope, name, key.span),
            (Some(name), None) => {
                self.check_key(
                    object,
                    name,
                    key.span,
                    if default.is_some() { Access::Defaulted } else { Access::Optional },
                );
                object.listed_property(name).unwrap_or_else(|| object.property(name).optional())
            }
            (None, _) if has_every_choice(object, &key_type.value) => object.any_property(),
            (None, _) => object.any_property().optional(),
        };
        if let Some(default) = default {
            return found
                .present()
                .join(&super::expression::with_words(default.value.clone(), &arguments.positional[1]));
        }
        // Definite assignment checks whether a key of a store is set.
        let is_suspect =
            found.is_optional && found.gap().is_none() && holder.store().is_none() && !self.is_tested(call);
        let value = found.or_null().with(Kinds::NULL);
        if is_suspect { value.with_gap(self.weak_gap(call.span, Cause::Get)) } else { value }
    }

    /// Returns the type of the part of a node's result that a variable of its `extract` selects, if it is known.
    pub fn select(&mut self, result: Type, variable: &Variable) -> Option<Type> {
        let by_name = Query::member(&variable.name.text);
        let (query, span) =
            variable.json_path.as_ref().map_or((&by_name, variable.name.span), |path| (&path.query, path.written.span));
        let access = if variable.has_default() { Access::Defaulted } else { Access::Required };
        let selected = query.segments.iter().try_fold(result, |value, segment| {
            let part = match segment.only_child()? {
                Selector::Name(key) => {
                    self.check_key(&value, key.as_str(), span, access);
                    value.listed_property(key.as_str())?
                }
                _ => value.array_item().optional(),
            };
            Some(if value.is_optional || value.gap().is_some() { part.optional() } else { part })
        });
        selected.filter(|part| !query.segments.is_empty() && part.kinds != Kinds::NONE || part.is_known())
    }
}

/// Whether the key is one of several choices, and the object has all of them.
fn has_every_choice(object: &Type, key: &Type) -> bool {
    let is_listed = |choice: &flowc_vm::Value| choice.as_str().is_some_and(|name| object.has_property(name));
    key.choices().is_some_and(|choices| choices.possible().take(super::lattice::MAX_PROPERTIES + 1).all(is_listed))
}
