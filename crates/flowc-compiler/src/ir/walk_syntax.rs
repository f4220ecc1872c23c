//! Traversals of the fields, conditions and expressions that a node evaluates.
//!
//! They are recursive, which is safe because the parsers limit the depth of a tree.

use smallvec::SmallVec;

use super::Part;
use crate::span::{Name, Span};
use crate::syntax::{
    Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind, Field, FieldKind, Pattern, Produces, Scope,
};

impl Field {
    /// Visits the constants, placeholders and expressions that make up the field, in order.
    pub fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Field)) {
        match &self.kind {
            FieldKind::Text(parts) | FieldKind::Array(parts) => parts.iter().for_each(|part| part.each_leaf(visit)),
            FieldKind::Object(entries) => entries.iter().for_each(|(_, value)| value.each_leaf(visit)),
            _ => visit(self),
        }
    }

    /// Visits each top-level expression in the field.
    pub fn each_expression<'a>(&'a self, visit: &mut impl FnMut(&'a Expression)) {
        self.each_leaf(&mut |leaf| {
            if let FieldKind::Expression(expression) = &leaf.kind {
                visit(expression);
            }
        });
    }
}

impl Condition {
    /// Returns the operands of a chain of one operator, such as `a && b && c`.
    pub fn chain(&self, operator: ConditionOperator) -> SmallVec<[&Condition; 4]> {
        let (mut operands, mut first) = (SmallVec::new(), self);
        while let ConditionKind::Binary(other, left, right) = &first.kind
            && *other == operator
        {
            operands.push(&**right);
            first = left;
        }
        operands.push(first);
        operands.reverse();
        operands
    }

    /// Visits the operands from left to right. Each is a `Part::Field` or a `Part::Expression`.
    pub fn each_operand<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        match &self.kind {
            ConditionKind::Operand(field) => visit(Part::Field(field)),
            ConditionKind::Python(expression) => visit(Part::Expression(expression)),
            ConditionKind::Not(inner) | ConditionKind::Negate(inner) | ConditionKind::ToNumber(inner) => {
                inner.each_operand(visit)
            }
            ConditionKind::Binary(_, left, right) => [left, right].iter().for_each(|side| side.each_operand(visit)),
            ConditionKind::Choice(parts) => parts.iter().for_each(|part| part.each_operand(visit)),
        }
    }
}

impl Expression {
    /// Returns the scope that the expression names, if it is `dictionary` or `session`.
    pub fn store(&self) -> Option<Scope> {
        match self.kind {
            ExpressionKind::Dictionary => Some(Scope::Dictionary),
            ExpressionKind::Session => Some(Scope::Session),
            _ => None,
        }
    }

    /// Splits `x.key` or `x['key']` into its subject, and its key with the key's span.
    pub fn key_access(&self) -> Option<(&Expression, (&str, Span))> {
        match &self.kind {
            ExpressionKind::Attribute(subject, name) => Some((subject, (&name.text, name.span))),
            ExpressionKind::Index(subject, index) => Some((subject, (index.as_text()?, index.span))),
            _ => None,
        }
    }

    /// Returns the operands of a chain of `and` if `is_and` is true, and otherwise those of a chain of `or`.
    pub fn chain(&self, is_and: bool) -> SmallVec<[&Expression; 4]> {
        let (mut operands, mut first) = (SmallVec::new(), self);
        while let (ExpressionKind::And(left, right), true) | (ExpressionKind::Or(left, right), false) =
            (&first.kind, is_and)
        {
            operands.push(&**right);
            first = left;
        }
        operands.push(first);
        operands.reverse();
        operands
    }

    /// Visits the expressions directly inside this one.
    pub fn each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expression)) {
        use ExpressionKind::*;
        match &self.kind {
            Constant(_) | Variable(_) | Agent(_) | Conversation(_) | Const(_) | Dictionary | Session | Context(_)
            | KeyItem | Invalid => {}
            Exists(_, inner)
            | Attribute(inner, _)
            | Not(inner)
            | Negate(inner)
            | Positive(inner)
            | Lambda(_, inner) => visit(inner),
            Index(left, right) | Arithmetic(_, left, right) | And(left, right) | Or(left, right) => {
                visit(left);
                visit(right);
            }
            Slice(subject, bounds) => [&**subject].into_iter().chain(bounds.iter().flatten()).for_each(visit),
            Compare(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).for_each(visit),
            Conditional(parts) => parts.iter().for_each(visit),
            List(items) | Joined(items) => items.iter().for_each(visit),
            Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).for_each(visit),
            Comprehension(comprehension) => {
                for clause in &comprehension.clauses {
                    [&clause.source].into_iter().chain(&clause.filters).for_each(&mut *visit);
                }
                comprehension.produces.expressions().for_each(visit);
            }
            Call(_, arguments) | Method(_, _, arguments) => {
                if let Method(subject, ..) = &self.kind {
                    visit(subject);
                }
                arguments.positional.iter().chain(arguments.keywords.iter().map(|(_, value)| value)).for_each(visit);
            }
            Format { value, spec, .. } => [&**value].into_iter().chain(spec.as_deref()).for_each(visit),
        }
    }

    /// Visits the name in each `const.name`.
    pub fn each_constant<'a>(&'a self, visit: &mut dyn FnMut(&'a Name)) {
        match &self.kind {
            ExpressionKind::Const(name) => visit(name),
            _ => self.each_child(&mut |child| child.each_constant(visit)),
        }
    }

    /// Visits each unprefixed variable name that is not bound by an enclosing comprehension or lambda.
    pub fn each_free_variable<'a>(&'a self, visit: &mut dyn FnMut(&'a Name)) {
        self.free_variables(&mut Vec::new(), visit);
    }

    fn free_variables<'a>(&'a self, bound: &mut Vec<&'a str>, visit: &mut dyn FnMut(&'a Name)) {
        match &self.kind {
            ExpressionKind::Variable(name) if !bound.contains(&name.text.as_str()) => visit(name),
            ExpressionKind::Comprehension(comprehension) => {
                let outer = bound.len();
                for clause in &comprehension.clauses {
                    clause.source.free_variables(bound, visit);
                    clause.pattern.bind(bound);
                    clause.filters.iter().for_each(|filter| filter.free_variables(bound, visit));
                }
                comprehension.produces.expressions().for_each(|element| element.free_variables(bound, visit));
                bound.truncate(outer);
            }
            ExpressionKind::Lambda(parameter, body) => {
                bound.push(&parameter.text);
                body.free_variables(bound, visit);
                bound.pop();
            }
            _ => self.each_child(&mut |child| child.free_variables(bound, visit)),
        }
    }
}

impl Produces {
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        match self {
            Produces::List(element) | Produces::Generator(element) => [element].into_iter().chain(None),
            Produces::Dict(key, value) => [key].into_iter().chain(Some(value)),
        }
    }
}

impl Pattern {
    fn bind<'a>(&'a self, bound: &mut Vec<&'a str>) {
        match self {
            Pattern::Name(name) => bound.push(&name.text),
            Pattern::Unpack(_, patterns) => patterns.iter().for_each(|pattern| pattern.bind(bound)),
        }
    }
}
