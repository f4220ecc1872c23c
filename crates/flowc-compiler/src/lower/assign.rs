//! Writes to variables. One that only adds to what the variable holds is made to do so in place.

use flowc_vm::bytecode::{Op, Operator, Sink, Source};

use super::Lowering;
use super::expression::constant_step;
use super::term::Term;
use crate::span::Name;
use crate::syntax::{ArithmeticOperator, Expression, ExpressionKind, Field, FieldKind, Placeholder, Scope, Slot};

/// A variable, or an element of one.
#[derive(Clone, Copy)]
pub(super) struct Place<'t> {
    pub scope: Scope,
    pub name: &'t Name,
    pub path: &'t [Expression],
}

impl Lowering<'_> {
    pub(super) fn assign(&mut self, place: Place<'_>, value: &Field) {
        let into = self.variable_sink(place.scope, place.name);
        let optimises = self.assembler.optimises;
        let sum = place.sum_in(value).filter(|_| optimises);
        if !place.path.is_empty() {
            match &sum {
                Some((own, addends)) => self.push_tail(own, addends),
                None => self.evaluate(&Term::Field(value), Sink::Stack),
            }
            place.path.iter().for_each(|subscript| self.evaluate(&Term::Expression(subscript), Sink::Stack));
            let path = self.variable_path(place.scope, &place.name.text);
            let subject = self.path_source(path, place.name.span);
            let span = place.path.last().map_or(place.name.span, |last| place.name.span.to(last.span));
            return self.emit(
                Op::SetElement { subject, into, subscripts: place.path.len() as u32, extends: sum.is_some() },
                span,
            );
        }
        match (sum, &value.kind) {
            (Some((own, addends)), _) if addends.len() == 1 => {
                let (left, right) = self.pair(Term::Expression(own), Term::Expression(addends[0]));
                self.emit(Op::Accumulate { left, right, into }, own.span.to(addends[0].span));
            }
            (Some((own, addends)), _) => {
                self.push_tail(own, &addends);
                self.emit(Op::Extend { into }, value.span);
            }
            (None, FieldKind::Text(parts))
                if optimises && parts.first().is_some_and(|first| place.is_read_by(first)) =>
            {
                self.render(&parts.iter().map(Term::Field).collect::<Vec<_>>(), true, into, value.span);
            }
            _ => self.evaluate(&Term::Field(value), into),
        }
    }

    /// See `Op::Tail`.
    fn push_tail(&mut self, own: &Expression, addends: &[&Expression]) {
        let (left, right) = self.pair(Term::Expression(own), Term::Expression(addends[0]));
        self.emit(Op::Tail { left, right }, own.span.to(addends[0].span));
        for addend in &addends[1..] {
            let right = self.operand(Term::Expression(addend));
            let left = Source::Stack(u32::from(matches!(right, Source::Stack(_))));
            self.emit(
                Op::Arithmetic { operator: Operator::Add, left, right, into: Sink::Stack },
                own.span.to(addend.span),
            );
        }
    }
}

impl Place<'_> {
    /// The read of this place and what is added to it, if the value is `place + a + …`.
    fn sum_in(self, value: &Field) -> Option<(&Expression, Vec<&Expression>)> {
        let FieldKind::Expression(expression) = &value.kind else { return None };
        let (mut first, mut addends) = (&**expression, Vec::new());
        while let ExpressionKind::Arithmetic(ArithmeticOperator::Add, left, right) = &first.kind {
            addends.push(&**right);
            first = left;
        }
        addends.reverse();
        (!addends.is_empty() && self.is(first)).then_some((first, addends))
    }

    fn is_read_by(self, field: &Field) -> bool {
        match (&field.kind, self.scope) {
            (FieldKind::Expression(expression), _) => self.is(expression),
            (FieldKind::Placeholder(Placeholder::Slot(Slot::Dictionary(keys))), Scope::Dictionary) => {
                matches!(&keys[..], [key] if key.text == self.name.text)
            }
            (FieldKind::Placeholder(Placeholder::Slot(Slot::Session(key))), Scope::Session) => {
                key.text == self.name.text
            }
            _ => false,
        }
    }

    /// Whether the expression certainly reads this place.
    fn is(self, expression: &Expression) -> bool {
        if let Some((last, path)) = self.path.split_last() {
            let subject = match (&expression.kind, constant_step(expression)) {
                (_, Some((subject, key, _))) => Some(subject).filter(|_| last.as_text() == Some(key)),
                (ExpressionKind::Index(subject, index), _) => Some(&**subject).filter(|_| are_same(index, last)),
                _ => None,
            };
            return subject.is_some_and(|subject| Place { path, ..self }.is(subject));
        }
        match (self.scope, &expression.kind) {
            (Scope::Local, ExpressionKind::Variable(name))
            | (Scope::Agent, ExpressionKind::Agent(name))
            | (Scope::Conversation, ExpressionKind::Conversation(name)) => name.text == self.name.text,
            (scope, _) => constant_step(expression).is_some_and(|(store, key, _)| {
                key == self.name.text.as_str()
                    && matches!(
                        (scope, &store.kind),
                        (Scope::Dictionary, ExpressionKind::Dictionary) | (Scope::Session, ExpressionKind::Session)
                    )
            }),
        }
    }
}

/// Whether two simple subscripts certainly have one value.
fn are_same(one: &Expression, other: &Expression) -> bool {
    use ExpressionKind::*;
    match (&one.kind, &other.kind) {
        (Constant(one), Constant(other)) => one == other,
        (Dictionary, Dictionary) | (Session, Session) => true,
        (Variable(one), Variable(other)) => one.text == other.text,
        (Attribute(one, key), Attribute(other, other_key)) => key.text == other_key.text && are_same(one, other),
        (Index(one, index), Index(other, other_index)) => are_same(index, other_index) && are_same(one, other),
        _ => false,
    }
}
