//! The typing rules of scripts.
//!
//! A parser has worked out [what a script reads and writes](crate::scripts::summary). The checker does not follow the
//! script's own control flow, so every type that passes a script is only assumed from then on.

use ecow::EcoString;

use super::Problem;
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::visit::Visit;
use crate::cfg::{Store, VariableId};
use crate::ir::{Script, ScriptEffects, ScriptRead};
use crate::scripts::summary::{self, Shape};
use crate::syntax::Scope;

impl<'p> Visit<'_, '_, 'p> {
    pub fn run_script(&mut self, script: &'p Script) {
        if script.writes.is_none() {
            self.note_script();
        }
        self.state.shared.mark(super::state::Marks::ASSUMED);
        let Some(effects) = &script.effects else { return };
        effects.reads.iter().for_each(|read| self.check_script_read(script, effects, read));
        if !effects.changes_values {
            return;
        }
        if effects.reads_any_key.contains(&summary::Store::Dictionary) {
            return self.forget(Store::Dictionary);
        }
        for read in effects.reads.iter().filter(|read| read.store == summary::Store::Dictionary && read.path.is_empty())
        {
            if let Some(id) = self.find(Scope::Dictionary, &read.key.text) {
                let value =
                    self.listed(id).map_or(Type::ANY, |value| changed_in_place(value, &effects.added_properties));
                self.note_change(id, &value);
                self.state.dictionary.set(id, Some(value));
            }
        }
    }

    /// Checks the properties that a script reads inside the value of a key or a prop.
    fn check_script_read(&mut self, script: &'p Script, effects: &ScriptEffects, read: &ScriptRead) {
        self.inference.work += 1 + (script.pairs.len() + effects.writes.len() + effects.added_properties.len()) / 16;
        let value = match read.scope() {
            Some(scope) => Some(self.read(scope, &read.key.text, read.key.span)),
            None => script
                .pairs
                .iter()
                .find(|(name, _)| name.text == read.key.text)
                .and_then(|(_, it)| self.recorded(it.span)),
        };
        let is_replaced = || effects.writes.iter().any(|write| write.key.text == read.key.text);
        let Some(mut value) = value.filter(|_| !read.path.is_empty() && !is_replaced()) else { return };
        if let Some(gap) = value.gap().filter(|gap| gap.since.is_none() && !read.is_guarded && !read.is_conditional) {
            let consequence = "the script then fails as it reads a part of it".into();
            self.problems.push(Problem::Gap { span: read.key.span, gap, consequence });
        }
        for step in &read.path {
            value = match step {
                Some(name) if effects.added_properties.contains(&name.text) => return,
                Some(name) if value.is(Kinds::OBJECT) => {
                    self.check_key(&value, &name.text, name.span, Access::Optional);
                    value.property(&name.text)
                }
                None if value.is(Kinds::ARRAY) => value.array_item(),
                _ => return,
            };
        }
    }

    /// Returns the type of a key after an assignment in a script, which may or may not happen.
    pub fn written_by_script(&mut self, id: VariableId, shape: &Shape) -> Type {
        let written = self.made_by_script(shape);
        let earlier = self.listed(id).filter(|_| *shape != Shape::Unknown);
        earlier.map_or(written.clone(), |earlier| earlier.without_gaps().present().join(&written))
    }

    pub fn returned_by_script(&self, script: &Script) -> Type {
        script.effects.as_ref().map_or(Type::ANY, |effects| self.made_by_script(&effects.returns))
    }

    fn made_by_script(&self, shape: &Shape) -> Type {
        let effects = match self.node.service() {
            Some(crate::ir::Service::Script(script)) => script.effects.as_deref(),
            _ => None,
        };
        match effects.filter(|effects| effects.changes_values) {
            Some(effects) => changed_in_place(of_shape(shape), &effects.added_properties),
            None => of_shape(shape),
        }
    }
}

fn of_shape(shape: &Shape) -> Type {
    let value = match shape {
        Shape::Unknown => return Type::ANY,
        Shape::Boolean => Kinds::BOOLEAN.into(),
        Shape::Number => Kinds::NUMBER.into(),
        Shape::Text => Kinds::TEXT.into(),
        Shape::Array(item) => Type::array(of_shape(item)),
        Shape::Object { properties, is_complete } => {
            let properties = properties.iter().map(|(name, part)| (name.as_str().into(), of_shape(part)));
            Type::object(properties.collect(), if *is_complete { Keys::All } else { Keys::Several })
        }
    };
    value.assumed()
}

/// Returns the type of a value whose parts a script may have changed. Only the names of its keys are kept.
fn changed_in_place(value: Type, added: &[EcoString]) -> Type {
    if !value.may_be(Kinds::CONTAINER) || !value.has_structure() {
        return value;
    }
    let change_part = |part: Type| match part.may_be(Kinds::CONTAINER) && part.has_structure() {
        true => changed_in_place(part, added).present().with_gap(None),
        false => Type::ANY,
    };
    let changed = value.map_parts(change_part).rebuilt(|_, properties, refinements| {
        (refinements.keys, refinements.is_non_empty) = (refinements.keys.min(Keys::Expected), false);
        if refinements.keys != Keys::Partial {
            let added = added.iter().take(super::lattice::MAX_PROPERTIES + 1);
            properties.extend(added.map(|name| (name.clone(), Type::ANY)));
        }
    });
    changed.assumed()
}
