//! Type narrowing: applies what a test has shown to the types of the values that it reads.
//!
//! The [facts](crate::cfg::guards) of a test name a variable and constant keys. A test can also be about a value that
//! has no such path, as in `prices.get(item)` or `rows[0].note`. For those, the state only remembers which names the
//! test has mentioned, and the checker raises no new suspicion about what is computed from them.

use super::choices::{Choices, are_equal};
use super::evidence::{Cause, Certainty, Gap, GapKind};
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::state::Marks;
use super::visit::Visit;
use crate::cfg::guards::{Claim, Fact, Guards, Path};
use crate::ir::Part;
use crate::span::Span;
use crate::syntax::{Condition, Expression, ExpressionKind, FieldKind, Placeholder, Scope, Slot};

/// Returns the bit that stands for a name in `State::tested`.
///
/// Two names can share a bit. A test of one then counts for the other too, which can hide a warning but not cause one.
pub(super) fn name_bit(name: &str) -> u64 {
    // The findings must be the same on every platform, so this uses a fixed hash function, FNV-1a.
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    1 << ((hash ^ (hash >> 16)) % 64)
}

/// Returns the bits of the variables, the constants and the searches that an expression mentions.
pub(super) fn mentioned(expression: &Expression) -> u64 {
    use ExpressionKind::*;
    let first_key = match &expression.kind {
        Method(subject, _, arguments) => {
            subject.store().and(arguments.positional.first()).and_then(|key| key.as_text())
        }
        Compare(key, rest) => rest[0].1.store().and(key.as_text()),
        _ => expression.key_access().filter(|(subject, _)| subject.store().is_some()).map(|(_, (key, _))| key),
    };
    let mut bits = match &expression.kind {
        Variable(name) | Agent(name) | Conversation(name) | Const(name) => name_bit(&name.text),
        Call(name, _) if name.text.starts_with("re.") => name_bit("re."),
        _ => first_key.map_or(0, name_bit),
    };
    expression.each_child(&mut |child| bits |= mentioned(child));
    bits
}

pub(super) fn mentioned_in_condition(condition: &Condition) -> u64 {
    let mut bits = 0;
    condition.each_operand(&mut |operand| match operand {
        Part::Field(field) => field.each_leaf(&mut |leaf| match &leaf.kind {
            FieldKind::Placeholder(Placeholder::Slot(Slot::Dictionary(keys))) => bits |= name_bit(&keys[0].text),
            FieldKind::Expression(expression) => bits |= mentioned(expression),
            _ => {}
        }),
        _ => operand.each_expression(&mut |expression| bits |= mentioned(expression)),
    });
    bits
}

impl<'p> Visit<'_, '_, 'p> {
    /// Whether some test on the way here has mentioned a name that the expression mentions too.
    pub fn is_tested(&self, expression: &Expression) -> bool {
        self.state.tested != 0 && self.state.tested & mentioned(expression) != 0
    }

    /// Continues on the path on which a node's condition has these facts.
    pub fn assume(&mut self, condition: &Condition, facts: &[Fact<'p>]) {
        let is_possible = self.narrow(mentioned_in_condition(condition), facts, condition.span);
        self.set_dead(!is_possible);
    }

    /// Continues in the part of an expression that runs if `test` has this outcome.
    pub fn assume_expression(&mut self, test: &'p Expression, outcome: bool) {
        self.narrow(mentioned(test), &Guards::default().of_expression(test).facts(outcome), test.span);
    }

    pub fn assume_condition(&mut self, test: &'p Condition, outcome: bool) {
        self.narrow(mentioned_in_condition(test), &Guards::default().of_condition(test).facts(outcome), test.span);
    }

    /// Runs `part`, and then undoes the narrowing that it has done.
    pub fn conditionally<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let (state, bound) = (self.state.clone(), self.bound.clone());
        let outcome = part(self);
        (self.state, self.bound) = (state, bound);
        outcome
    }

    /// Applies the facts of a test, and returns false if no value of the types agrees with them.
    fn narrow(&mut self, mentioned: u64, facts: &[Fact<'p>], span: Span) -> bool {
        let (earlier, now) = (self.state.last_condition, self.order().max(self.state.last_condition + 1));
        (self.state.is_unconditional, self.state.last_condition) = (false, now);
        self.state.tested |= mentioned;
        let mut is_possible = true;
        for Fact { path, claim } in facts.iter().filter(|fact| !matches!(fact.claim, Claim::Ordered(..))) {
            let found_null = self.weak_gap(span, Cause::Tested);
            self.refine(path, *claim == Claim::IsSet, |value| match claim {
                Claim::IsSet => (value.is_optional || value.gap.is_some()).then(|| value.present()),
                Claim::NotNull | Claim::LikelyNotNull => without_null(value, *claim == Claim::NotNull),
                Claim::NotEmpty if value.is(Kinds::ARRAY) && !value.is_non_empty() => {
                    Some(narrowed(value.rebuilt(|_, _, refinements| refinements.is_non_empty = true)))
                }
                Claim::NotEmpty | Claim::Truth(_) | Claim::Ordered(..) => None,
                // This condition is about the value itself, so it does not end the value's weak gap.
                &Claim::MayBeNull { is_explicit } => {
                    let is_open = |gap: &Gap| gap.since.is_some_and(|since| since > earlier);
                    let is_news =
                        is_explicit && value.may_be(Kinds::NULL) && value.gap().is_none_or(|it| it.since.is_some());
                    let gap = value.gap().filter(is_open).or(found_null.filter(|_| is_news))?;
                    Some(value.with_gap(Some(Gap { since: Some(now + 1), ..gap })))
                }
                Claim::OneOf(literals) => {
                    let is_text = |values: &[flowc_vm::Value]| values.iter().all(|value| value.as_str().is_some());
                    let choices = value.choices().filter(|it| is_text(&it.values) && is_text(literals))?.clone();
                    Some(with_choices(value, choices.retain(|choice| literals.contains(choice))))
                }
                Claim::Not(literal) => {
                    let choices = value.choices()?.clone().retain(|choice| !are_equal(choice, literal));
                    // A variable that has one value is a setting, which the author may change.
                    let is_used_up = choices.values.len() > 1 && choices.possible().next().is_none();
                    let has_no_other = value.kinds.without(Kinds::ENUMERATED) == Kinds::NONE && !value.is_optional;
                    is_possible &= !(is_used_up && has_no_other && !value.is_assumed());
                    Some(with_choices(value, choices))
                }
            });
        }
        is_possible
    }

    /// Weakens the gaps of the values that an expression tests, because its result may serve as their guard later.
    pub fn note_stored_test(&mut self, test: &'p Expression) {
        let guard = Guards::default().of_expression(test);
        let since = Some(self.order().max(self.state.last_condition) + 1);
        let facts = guard.if_true.iter().chain(&guard.if_false);
        for Fact { path, .. } in facts.filter(|fact| matches!(fact.claim, Claim::IsSet | Claim::NotNull)) {
            self.refine(path, false, |value| value.gap().map(|gap| value.with_gap(Some(Gap { since, ..gap }))));
        }
    }

    /// Removes the gaps of the values in a literal that a comprehension goes through, because the flow is probably
    /// looking for those that are missing.
    pub fn note_surveyed(&mut self, source: &'p Expression) {
        let values = match &source.kind {
            ExpressionKind::Method(object, ..) => return self.note_surveyed(object),
            ExpressionKind::List(items) => Vec::from_iter(items),
            ExpressionKind::Dict(entries) => entries.iter().map(|(_, value)| value).collect(),
            _ => return,
        };
        for value in values {
            self.note_surveyed(value);
            for fact in Guards::default().of_expression(value).if_true.iter().filter(|it| it.claim == Claim::NotNull) {
                self.refine(&fact.path, false, |value| value.gap().map(|_| value.with_gap(None)));
            }
        }
    }

    /// Replaces the type at a path. `change` returns `None` to leave it as it is.
    fn refine(&mut self, path: &Path<'p>, is_set: bool, change: impl FnOnce(Type) -> Option<Type>) {
        self.inference.work += 1;
        if let Some((_, value)) =
            self.bound.iter_mut().rfind(|(name, _)| path.scope == Scope::Local && *name == path.name)
        {
            if let Some(changed) = refined(value.clone(), &path.keys, is_set, change) {
                *value = changed;
            }
            return;
        }
        let Some(id) = self.find(path.scope, path.name) else { return };
        // A test of a name that nothing sets is a mistake already, and may have been meant as a guard.
        if self.cfg.usage.first_write(id).is_none() && path.scope == Scope::Local {
            return self.state.mark_all(Marks::WITHOUT_GAPS);
        }
        let (store, value) = (self.store_of(id), self.value_of(id));
        if let Some(changed) = refined(value, &path.keys, is_set, change) {
            self.state.variables_mut(store).set(id, Some(changed));
        }
    }
}

/// Returns the type of a whole value after a change to the type of its part at `keys`. `is_set` says that the part is
/// known to exist, and so the objects on the way to it do too.
fn refined(whole: Type, keys: &[&str], is_set: bool, change: impl FnOnce(Type) -> Option<Type>) -> Option<Type> {
    let Some((key, rest)) = keys.split_first() else { return change(whole) };
    let part = match whole.listed_property(key) {
        Some(part) => refined(part, rest, is_set, change),
        None => (is_set && whole.may_be(Kinds::OBJECT) && whole.keys() != Keys::Partial).then(|| Type::ANY.assumed()),
    };
    let has_changed = part.is_some() || is_set && (whole.is_optional || whole.gap.is_some());
    let whole = part.into_iter().fold(whole, |whole, part| whole.with_property(key, part));
    let existing = |whole: Type| without_null(whole.clone().present(), true).unwrap_or(whole.present());
    has_changed.then(|| if is_set { existing(whole) } else { whole })
}

/// Removes the reason to expect null. If `is_proven`, null is removed from the kinds too.
fn without_null(mut value: Type, is_proven: bool) -> Option<Type> {
    let had_gap = value.gap.take_if(|gap| gap.kind == GapKind::Null).is_some();
    let is_removed = is_proven && value.may_be(Kinds::NULL) && ![Kinds::ANY, Kinds::NULL].contains(&value.kinds);
    if is_removed { Some(narrowed(value.without(Kinds::NULL))) } else { had_gap.then_some(value) }
}

fn narrowed(mut value: Type) -> Type {
    value.certainty = value.certainty.max(Certainty::Narrowed);
    value
}

fn with_choices(value: Type, choices: Choices) -> Type {
    value.rebuilt(|_, _, refinements| refinements.choices = Some(choices))
}
