//! Gives values to variables and to the targets of assignments, with or without destructuring.
//!
//! oxc has one family of nodes for the patterns of declarations, and another for those of assignments. Only the second
//! can name a property as a target, as in `[dictionary.first] = list`.

use oxc_ast::ast::{
    AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingPattern, Expression,
    IdentifierReference, PropertyKey, SimpleAssignmentTarget,
};
use oxc_span::{GetSpan, Span};

use super::Interpreter;
use super::members::{Assignment, Member};
use super::scopes::Name;
use super::values::{Atom, Kind, Slot, Value};

/// The target of an assignment, whose parts have been evaluated.
pub(super) enum Target<'t, 'a> {
    Variable(&'t IdentifierReference<'a>),
    Member(Member<'a>),
    /// Syntax that only TypeScript has.
    Other,
}

impl<'a> Interpreter<'_, 'a> {
    /// Gives a value to the variables that a pattern declares.
    pub(super) fn bind(&mut self, pattern: &BindingPattern<'a>, value: &[Atom<'a>]) {
        match pattern {
            BindingPattern::BindingIdentifier(identifier) => self.declare(identifier, value),
            BindingPattern::AssignmentPattern(pattern) => {
                let value = self.with_default(value.to_vec(), Some(&pattern.right));
                self.bind(&pattern.left, &value);
            }
            BindingPattern::ObjectPattern(pattern) => {
                for property in &pattern.properties {
                    let part = self.destructure(value, &property.key);
                    self.bind(&property.value, &part);
                }
                if let Some(rest) = &pattern.rest {
                    let copy = self.shallow_copy(value, rest.span);
                    self.bind(&rest.argument, &copy);
                }
            }
            BindingPattern::ArrayPattern(pattern) => {
                let elements = self.elements(value);
                pattern.elements.iter().flatten().for_each(|element| self.bind(element, &elements));
                if let Some(rest) = &pattern.rest {
                    let array = self.heap.collection(rest.span, Kind::Array, &elements);
                    self.bind(&rest.argument, &array);
                }
            }
        }
    }

    /// Gives a value to the target of an assignment, which may be a pattern.
    pub(super) fn assign(&mut self, target: &AssignmentTarget<'a>, value: &[Atom<'a>], how: Assignment) {
        match target {
            AssignmentTarget::ObjectAssignmentTarget(pattern) => {
                pattern.properties.iter().for_each(|property| self.assign_property(property, value, how));
                if let Some(rest) = &pattern.rest {
                    let copy = self.shallow_copy(value, rest.span);
                    self.assign(&rest.target, &copy, how);
                }
            }
            AssignmentTarget::ArrayAssignmentTarget(pattern) => {
                let elements = self.elements(value);
                pattern.elements.iter().flatten().for_each(|element| self.assign_part(element, &elements, how));
                if let Some(rest) = &pattern.rest {
                    let array = self.heap.collection(rest.span, Kind::Array, &elements);
                    self.assign(&rest.target, &array, how);
                }
            }
            _ => {
                let target = self.target(target.as_simple_assignment_target());
                self.write_target(&target, value, how);
            }
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty<'a>, object: &[Atom<'a>], how: Assignment) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(property) => {
                let name = Name { text: property.binding.name.as_str(), span: property.binding.span };
                let part = self.get(&Member { object: object.to_vec(), name: Some(name), offset: name.span.start });
                let part = self.with_default(part, property.init.as_ref());
                self.write_target(&Target::Variable(&property.binding), &part, how);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(property) => {
                let part = self.destructure(object, &property.name);
                self.assign_part(&property.binding, &part, how);
            }
        }
    }

    fn assign_part(&mut self, target: &AssignmentTargetMaybeDefault<'a>, value: &[Atom<'a>], how: Assignment) {
        if let AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(target) = target {
            let value = self.with_default(value.to_vec(), Some(&target.init));
            self.assign(&target.binding, &value, how);
        } else if let Some(target) = target.as_assignment_target() {
            self.assign(target, value, how);
        }
    }

    pub(super) fn target<'t>(&mut self, target: Option<&'t SimpleAssignmentTarget<'a>>) -> Target<'t, 'a> {
        if let Some(SimpleAssignmentTarget::AssignmentTargetIdentifier(identifier)) = target {
            return Target::Variable(identifier);
        }
        let member = target.and_then(SimpleAssignmentTarget::as_member_expression);
        member.map_or(Target::Other, |member| Target::Member(self.member(member)))
    }

    /// The value that a target has before an assignment such as `+=` or `??=`.
    pub(super) fn read_target(&mut self, target: &Target<'_, 'a>, how: Assignment) -> Value<'a> {
        match target {
            Target::Variable(identifier) => self.identifier(identifier),
            Target::Member(member) if how == Assignment::Update => self.get(member),
            // `??=` often adds a property, so that does not count as read.
            Target::Member(member) => self.get_unrecorded(member),
            Target::Other => vec![Atom::Unknown],
        }
    }

    pub(super) fn write_target(&mut self, target: &Target<'_, 'a>, value: &[Atom<'a>], how: Assignment) {
        match target {
            Target::Variable(identifier) => match self.scopes.variable(identifier.span) {
                Some(variable) => self.heap.store(Slot::Variable(variable), value),
                None => self.heap.escape(value),
            },
            Target::Member(member) => self.set(member, value, how),
            Target::Other => self.heap.escape(value),
        }
    }

    pub(super) fn with_default(&mut self, value: Value<'a>, default: Option<&Expression<'a>>) -> Value<'a> {
        let Some(default) = default else { return value };
        self.accesses.test(&value);
        let default = self.in_branch(|this| this.evaluate(default));
        self.heap.union(value, &default)
    }

    /// The name of a property in a literal or a pattern, or `None` if it is computed.
    pub(super) fn property_name(&mut self, key: &PropertyKey<'a>) -> Option<Name<'a>> {
        if let PropertyKey::StaticIdentifier(identifier) = key {
            return Some(Name { text: identifier.name.as_str(), span: identifier.span });
        }
        let expression = key.as_expression()?;
        self.evaluate(expression);
        self.scopes.string(expression)
    }

    fn destructure(&mut self, object: &[Atom<'a>], key: &PropertyKey<'a>) -> Value<'a> {
        let name = self.property_name(key);
        self.dereference(object, None);
        self.get(&Member { object: object.to_vec(), name, offset: key.span().start })
    }

    fn shallow_copy(&mut self, object: &[Atom<'a>], site: Span) -> Value<'a> {
        self.copy_properties(object);
        self.heap.fresh(site)
    }
}
