//! The typing rules of scripts.
//!
//! A parser has worked out [what a script reads and writes](crate::scripts::summary). The checker does not follow the
//! script's own control flow, so every type that passes a script is only assumed from then on. For the same reason, it
//! first works out the type that each key has at any time during the script, with all the script's writes and changes.
//! It then checks each of the script's reads and operations against that type.

use flowc_vm::Value;
use foldhash::HashSet;

use super::Problem;
use super::comparison::Equality;
use super::evidence::{Gap, GapKind};
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::Type;
use super::script_changes::{Values, assigned, changed, changed_at, is_declared_object, of_shape, part};
use super::state::Marks;
use super::visit::{Operand, Visit};
use crate::cfg::{self, VariableId};
use crate::ir::{Script, ScriptEffects, ScriptOperation, ScriptRead, Service};
use crate::scripts::summary::{Action, Key, Literal, Shape, Source, Store};
use crate::span::{Name, Span};
use crate::syntax::Scope;

impl<'p> Visit<'_, '_, 'p> {
    pub fn run_script(&mut self, script: &'p Script) {
        if script.writes.is_none() {
            self.note_script();
        }
        self.state.shared.mark(Marks::ASSUMED);
        let Some(effects) = script.effects.as_deref() else { return };
        self.inference.work +=
            effects.reads.len() + effects.members.len() + 4 * (effects.writes.len() + effects.operations.len());
        effects.members.iter().for_each(|member| self.check_own_member(member));
        let before = self.values_before(script, effects);
        // The script may have changed any value that it has read under a computed key.
        if effects.reads_any_key.contains(&Store::Dictionary)
            && (effects.changes_values || !effects.added_properties.is_empty())
        {
            return self.forget(cfg::Store::Dictionary);
        }
        // The first round takes each value that the script copies to be unknown, and gives the second round their types.
        let rough = self.values_during(before.clone(), effects, &Values::default());
        let during = self.values_during(before.clone(), effects, &rough);
        let value = |store, key: &Name| during.get(&(store, key.text.as_str())).cloned().unwrap_or(Type::ANY);
        effects.reads.iter().for_each(|read| self.check_script_read(value(read.store, &read.key), read, effects));
        for operation in &effects.operations {
            let whole = match (&operation.action, before.get(&(operation.store, operation.key.text.as_str()))) {
                // The parser has left out the keys that the script sets before it reads them.
                (Action::Dereference(_) | Action::Calculate(_), Some(before)) if operation.path.is_empty() => {
                    before.clone()
                }
                _ => value(operation.store, &operation.key),
            };
            let path = operation.path.iter().map(|step| step.as_ref().map(|name| name.text.as_str()));
            self.check_operation(path.fold(whole, part), operation, effects);
        }
        for write in effects.writes.iter().filter(|write| write.scope == Scope::Dictionary) {
            self.check_new_keys(&value(Store::Dictionary, &write.key), &write.value, effects);
        }
        self.apply_operations(effects, &during);
        if effects.tests_any_key {
            self.state.dictionary.mark(Marks::WITHOUT_GAPS);
        }
        self.script_values = during;
    }

    fn values_before(&mut self, script: &'p Script, effects: &'p ScriptEffects) -> Values<'p> {
        let mut values = Values::default();
        self.inference.work += script.pairs.len().pow(2) / 32;
        for (name, field) in &script.pairs {
            values.extend(self.recorded(field.span).map(|value| ((Store::Props, name.text.as_str()), value)));
        }
        for (read, scope) in effects.reads.iter().filter_map(|read| Some((read, read.scope()?))) {
            values.insert((read.store, &read.key.text), self.read(scope, &read.key.text, read.key.span));
        }
        values
    }

    fn values_during(&mut self, mut values: Values<'p>, effects: &'p ScriptEffects, copied: &Values<'p>) -> Values<'p> {
        let mut written = Values::default();
        for write in &effects.writes {
            let store = if write.scope == Scope::Session { Store::Session } else { Store::Dictionary };
            let key = (store, write.key.text.as_str());
            if keeps_elements(key, &write.value) {
                continue;
            }
            let earlier = written.remove(&key).or_else(|| match store {
                Store::Session => values.get(&key).cloned(),
                _ => self.listed(self.find(write.scope, &write.key.text)?),
            });
            written.insert(key, assigned(earlier, &write.value, effects, copied));
        }
        values.extend(written);
        for change in effects.operations.iter().filter(|operation| operation.is_change()) {
            if let Some(value) = values.get_mut(&(change.store, change.key.text.as_str())) {
                *value =
                    changed_at(value.clone(), &change.path, &|part| changed(part, &change.action, effects, copied));
            }
        }
        values
    }

    /// Checks the properties that a script reads inside the value of a key or a prop.
    fn check_script_read(&mut self, mut value: Type, read: &ScriptRead, effects: &ScriptEffects) {
        for step in &read.path {
            match step {
                Some(name) if value.is(Kinds::OBJECT) || is_declared_object(&value) => {
                    self.check_key(&value, &name.text, name.span, Access::Optional)
                }
                Some(name) if !value.has_property(&name.text) && !is_added(&name.text, effects) => {
                    self.check_member(value.clone(), &name.text, name.span, false);
                }
                _ => {}
            }
            value = part(value, step.as_ref().map(|name| name.text.as_str()));
        }
    }

    fn check_operation(&mut self, value: Type, operation: &ScriptOperation, effects: &ScriptEffects) {
        match &operation.action {
            Action::Dereference(span) => {
                if let Some(gap) = value.gap().filter(|gap| gap.since.is_none() && !self.state.is_dead) {
                    let consequence = "the script then fails as it reads a part of it".into();
                    self.problems.push(Problem::Gap { span: Span::of(span.clone()), gap, consequence });
                }
            }
            // Null counts as 0, but `undefined` makes the result `NaN`.
            Action::Calculate(span) if value.is(Kinds::NUMBER) && !self.state.is_dead => {
                if let Some(gap) = value.gap().filter(|gap| gap.since.is_none() && gap.kind == GapKind::Missing) {
                    let consequence = "the script's calculation then gives `NaN`".into();
                    self.problems.push(Problem::Gap { span: Span::of(span.clone()), gap, consequence });
                }
            }
            Action::Call(name) if !is_added(&name.name, effects) => {
                self.check_member(value, &name.name, Span::of(name.span.clone()), true);
            }
            Action::Compare { literal, span, is_strict } => {
                let span = Span::of(span.clone());
                let literal = match literal {
                    Literal::Boolean(truth) => Value::from(*truth),
                    Literal::Integer(number) => Value::from(i64::from(*number)),
                    Literal::Text(text) => Value::from(text.as_str()),
                };
                let (subject, other) = (Operand { span, value }, Operand { span, value: Type::of(&literal) });
                self.check_equal(&subject, &literal, span, if *is_strict { Equality::Strict } else { Equality::Loose });
                // A script may accept a word in place of a number, as in `limit === "all"`.
                if *is_strict && literal.as_str().is_none_or(|text| text.parse::<f64>().is_ok()) {
                    self.check_text_with_number(span, [&subject, &other], "text never equals a number");
                }
            }
            Action::Assign { name, value: shape, is_update: false } => {
                self.check_new_key(&value, name);
                self.check_new_keys(&value.property(&name.name), shape, effects);
            }
            Action::Insert(shape) if value.is(Kinds::ARRAY) => self.check_new_keys(&value.array_item(), shape, effects),
            _ => {}
        }
    }

    /// Checks the keys of an object that a script builds against those of the values that it replaces or joins.
    fn check_new_keys(&mut self, all: &Type, shape: &Shape, effects: &ScriptEffects) {
        match shape {
            Shape::Array(item) => self.check_new_keys(&all.array_item(), item, effects),
            Shape::Object { properties, .. } if all.has_structure() => {
                let own = HashSet::from_iter(properties.iter().map(|(key, _)| key.name.as_str()));
                let others =
                    all.clone().rebuilt(|_, listed, _| listed.retain(|(name, _)| !own.contains(name.as_str())));
                for (key, part) in properties {
                    // `check::scripts` compares the keys that one script sets in different places.
                    if !effects.alternative_spans.contains(&Span::of(key.span.clone())) {
                        self.check_key(&others, &key.name, Span::of(key.span.clone()), Access::Write);
                    }
                    self.check_new_keys(&all.property(&key.name), part, effects);
                }
            }
            _ => {}
        }
    }

    /// Checks a key that a script assigns against the object's other keys.
    fn check_new_key(&mut self, object: &Type, key: &Key) {
        let others = object.clone().rebuilt(|_, listed, _| listed.retain(|(name, _)| *name != key.name.as_str()));
        self.check_key(&others, &key.name, Span::of(key.span.clone()), Access::Write);
    }

    /// Gives the keys of the dictionary the types that they have after the script's changes and tests.
    fn apply_operations(&mut self, effects: &ScriptEffects, values: &Values<'p>) {
        let replaced = effects.writes.iter().filter(|write| write.scope == Scope::Dictionary);
        let replaced = HashSet::from_iter(replaced.map(|write| &write.key.text));
        // A script that cannot throw may report the outcome of a test, so the next condition ends the gap.
        let since = Some(self.order().max(self.state.last_condition) + 1);
        let tested = |value: Type| {
            let gap = value.gap().filter(|_| !effects.can_throw).map(|gap| Gap { since, ..gap });
            value.with_gap(gap)
        };
        for operation in effects.operations.iter().filter(|operation| operation.store == Store::Dictionary) {
            let Some(id) = self.find(Scope::Dictionary, &operation.key.text) else { continue };
            let path = &operation.path[..];
            match self.listed(id) {
                Some(value) if operation.is_change() => {
                    let value = changed_at(value, path, &|part| changed(part, &operation.action, effects, values));
                    self.note_change(id, &value);
                    self.state.dictionary.set(id, Some(value));
                }
                None if operation.is_change() && !replaced.contains(&operation.key.text) => {
                    self.note_change(id, &Type::ANY);
                }
                Some(value) if operation.action == Action::Test && value.has_gaps() => {
                    let value = (0..=path.len()).fold(value, |value, end| changed_at(value, &path[..end], &tested));
                    self.state.dictionary.set(id, Some(value));
                }
                _ => {}
            }
        }
    }

    /// Returns the type of a key after an assignment in a script, which may or may not happen.
    pub fn written_by_script(&mut self, id: VariableId, shape: &Shape) -> Type {
        match self.node.service() {
            Some(Service::Script(Script { effects: Some(effects), .. })) => {
                assigned(self.listed(id), shape, effects, &self.script_values)
            }
            _ => Type::ANY,
        }
    }

    pub fn returned_by_script(&self, script: &Script) -> Type {
        script.effects.as_ref().map_or(Type::ANY, |effects| of_shape(&effects.returns, effects, &self.script_values))
    }
}

/// Whether the script sets a property of this name in a value that is not known, such as a prototype.
fn is_added(name: &str, effects: &ScriptEffects) -> bool {
    effects.added_properties.binary_search_by(|added| added.as_str().cmp(name)).is_ok()
}

/// Whether a key is assigned an array of its own elements, as by `filter`.
fn keeps_elements((store, key): (Store, &str), shape: &Shape) -> bool {
    let is_element = |source: &Source| (source.store, source.key.as_str()) == (store, key) && source.path == [None];
    matches!(shape, Shape::Array(item) if matches!(&**item, Shape::Copy(source) if is_element(source)))
}
