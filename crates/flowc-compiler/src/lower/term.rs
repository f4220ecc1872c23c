//! Anything that gives a value, and how several of them become the operands of one instruction.

use flowc_vm::bytecode::{Address, Key, Op, Sink, Slot, Source, Template, Truthiness};
use flowc_vm::{Object, Value};
use smallvec::SmallVec;

use super::Lowering;
use crate::span::{Name, Span};
use crate::syntax::{Condition, ConditionKind, Expression, ExpressionKind, Field, FieldKind, Placeholder};

#[derive(Clone)]
pub(super) enum Term<'t> {
    Constant(Value),
    /// A slot that has been set.
    Temporary(Slot),
    Field(&'t Field),
    Expression(&'t Expression),
    Condition(&'t Condition),
    /// The parts, printed and joined.
    Text(Vec<Term<'t>>, Span),
    /// Printed, and escaped for a URL.
    Encoded(&'t Field),
    Object(Vec<(Key, Term<'t>)>, Span),
}

/// What it takes to get at a term's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// An operand can name it, and reading it cannot fail.
    Certain,
    /// An operand can name it.
    Direct,
    /// It needs instructions of its own.
    Computed,
}

impl<'t> Term<'t> {
    pub fn optional(field: Option<&'t Field>) -> Term<'t> {
        field.map_or(Term::Constant(Value::NULL), Term::Field)
    }

    /// A field as text.
    pub fn printed(field: &'t Field) -> Term<'t> {
        match &field.kind {
            FieldKind::Text(_) => Term::Field(field),
            FieldKind::Constant(value) if value.as_str().is_some() => Term::Field(field),
            _ => Term::Text(vec![Term::Field(field)], field.span),
        }
    }

    pub fn pairs(pairs: &'t [(Name, Field)], span: Span) -> Term<'t> {
        Term::Object(pairs.iter().map(|(name, field)| (Key::new(&name.text), Term::Field(field))).collect(), span)
    }

    /// The innermost term that means the same.
    fn unwrapped(&self) -> Option<Term<'t>> {
        match self {
            Term::Field(Field { kind: FieldKind::Expression(expression), .. }) => Some(Term::Expression(expression)),
            Term::Condition(Condition { kind: ConditionKind::Python(expression), .. }) => {
                Some(Term::Expression(expression))
            }
            Term::Condition(Condition { kind: ConditionKind::Operand(field), .. }) => Some(Term::Field(field)),
            _ => None,
        }
    }
}

/// The value of a field that has nothing to fill in.
fn literal(field: &Field) -> Option<Value> {
    match &field.kind {
        FieldKind::Constant(value) => Some(value.clone()),
        FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => Some(Value::NULL),
        FieldKind::Array(items) => items.iter().map(literal).collect(),
        FieldKind::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| Some((key.text.as_str(), literal(value)?)));
            entries.collect::<Option<Object>>().map(Value::from)
        }
        FieldKind::Placeholder(_) | FieldKind::Expression(_) | FieldKind::Text(_) => None,
    }
}

impl Lowering<'_> {
    pub(super) fn emit(&mut self, op: Op, span: Span) {
        self.assembler.emit(op, span);
    }

    pub(super) fn reach(&self, term: &Term<'_>) -> Reach {
        if let Some(inner) = term.unwrapped() {
            return self.reach(&inner);
        }
        match term {
            Term::Field(Field { kind: FieldKind::Placeholder(_), .. }) if !self.assembler.optimises => Reach::Direct,
            Term::Constant(_) | Term::Temporary(_) | Term::Field(Field { kind: FieldKind::Placeholder(_), .. }) => {
                Reach::Certain
            }
            Term::Field(field) if literal(field).is_some() => Reach::Certain,
            Term::Expression(expression) => self.expression_reach(expression),
            _ => Reach::Computed,
        }
    }

    /// The operand that names a term that is not computed.
    fn source(&mut self, term: &Term<'_>) -> Source {
        if let Some(inner) = term.unwrapped() {
            return self.source(&inner);
        }
        match term {
            Term::Field(Field { kind: FieldKind::Placeholder(Placeholder::Slot(slot)), span }) => {
                self.slot_source(slot, *span)
            }
            Term::Field(field) => self.assembler.constant(literal(field).unwrap_or_default()),
            Term::Expression(expression) => self.expression_source(expression),
            Term::Constant(value) => self.assembler.constant(value.clone()),
            Term::Temporary(slot) => Source::Local(*slot),
            _ => unreachable!("a computed term has no operand"),
        }
    }

    /// Operands for terms that one instruction takes, after code for those that need it.
    ///
    /// Naming a term in an operand puts off reading it until that instruction. Terms have no effects, so this can be
    /// seen only in which error comes first; a term that may fail is therefore not put off past one that is computed.
    pub(super) fn operands(&mut self, terms: &[Term<'_>]) -> SmallVec<[Source; 4]> {
        let reaches: SmallVec<[Reach; 4]> = terms.iter().map(|term| self.reach(term)).collect();
        let last_computed = reaches.iter().rposition(|&reach| reach == Reach::Computed || !self.assembler.optimises);
        let is_pushed = |at: usize| reaches[at] != Reach::Certain && last_computed.is_some_and(|last| at <= last);
        let mut above = (0..terms.len()).filter(|&at| is_pushed(at)).count() as u32;
        let mut sources = SmallVec::new();
        for (at, term) in terms.iter().enumerate() {
            sources.push(if is_pushed(at) {
                self.evaluate(term, Sink::Stack);
                above -= 1;
                Source::Stack(above)
            } else {
                self.source(term)
            });
        }
        sources
    }

    pub(super) fn operand(&mut self, term: Term<'_>) -> Source {
        self.operands(&[term])[0]
    }

    pub(super) fn pair(&mut self, left: Term<'_>, right: Term<'_>) -> (Source, Source) {
        let sources = self.operands(&[left, right]);
        (sources[0], sources[1])
    }

    /// Code that puts a term's value into a sink.
    pub(super) fn evaluate(&mut self, term: &Term<'_>, into: Sink) {
        if let Some(inner) = term.unwrapped() {
            return self.evaluate(&inner, into);
        }
        if !self.assembler.optimises && into != Sink::Stack {
            self.evaluate(term, Sink::Stack);
            return self.pop_into(into, self.span_of(term));
        }
        if self.reach(term) != Reach::Computed {
            let from = self.source(term);
            return self.emit(Op::Move { from, into }, self.span_of(term));
        }
        match term {
            Term::Field(Field { kind: FieldKind::Text(parts), span }) => {
                self.render(&parts.iter().map(Term::Field).collect::<Vec<_>>(), false, into, *span);
            }
            Term::Field(Field { kind: FieldKind::Array(items), span }) => {
                self.make_array(&items.iter().map(Term::Field).collect::<Vec<_>>(), into, *span);
            }
            Term::Field(Field { kind: FieldKind::Object(entries), span }) => {
                self.evaluate(&Term::pairs(entries, *span), into)
            }
            Term::Text(parts, span) => self.render(parts, false, into, *span),
            Term::Encoded(field) => {
                let from = self.operand(Term::Field(field));
                self.emit(Op::PercentEncode { from, into }, field.span);
            }
            Term::Object(entries, span) => {
                let (keys, values): (Vec<Key>, Vec<Term<'_>>) = entries.iter().cloned().unzip();
                let fields = keys.into_iter().zip(self.operands(&values)).collect();
                self.emit(Op::MakeObject { fields, into }, *span);
            }
            Term::Expression(expression) => self.expression(expression, into),
            Term::Condition(condition) => self.condition_value(condition, into),
            Term::Constant(_) | Term::Temporary(_) | Term::Field(_) => unreachable!("these are not computed"),
        }
    }

    fn span_of(&self, term: &Term<'_>) -> Span {
        match term {
            Term::Field(field) | Term::Encoded(field) => field.span,
            Term::Expression(expression) => expression.span,
            Term::Condition(condition) => condition.span,
            Term::Text(_, span) | Term::Object(_, span) => *span,
            Term::Constant(_) | Term::Temporary(_) => self.file.node(self.node).id.span,
        }
    }

    pub(super) fn make_array(&mut self, items: &[Term<'_>], into: Sink, span: Span) {
        let items = self.operands(items).into_iter().collect();
        self.emit(Op::MakeArray { items, into }, span);
    }

    /// With `appends`, the first part is the very value that `into` holds.
    pub(super) fn render(&mut self, parts: &[Term<'_>], appends: bool, into: Sink, span: Span) {
        let (mut literals, mut values, mut tail) = (Vec::new(), Vec::new(), String::new());
        for part in parts {
            match self.known_text(part) {
                Some(text) => tail.push_str(text),
                None => {
                    literals.push(std::mem::take(&mut tail));
                    values.push(part.clone());
                }
            }
        }
        let pieces = literals.into_iter().zip(self.operands(&values)).collect();
        self.emit(Op::Render { template: Box::new(Template { pieces, tail, appends }), into }, span);
    }

    fn known_text<'t>(&self, term: &Term<'t>) -> Option<&'t str> {
        match *term {
            Term::Field(Field { kind: FieldKind::Constant(value), .. })
            | Term::Expression(Expression { kind: ExpressionKind::Constant(value), .. }) => value.as_str(),
            _ => None,
        }
    }

    /// Code that stores whether a test holds, given code that jumps when it does not.
    pub(super) fn test_value(&mut self, into: Sink, span: Span, jump_unless: impl FnOnce(&mut Self, Address)) {
        self.choose(into, span, jump_unless, [Term::Constant(true.into()), Term::Constant(false.into())]);
    }

    /// Code that stores the first term if a test holds, and otherwise the second.
    pub(super) fn choose(
        &mut self,
        into: Sink,
        span: Span,
        jump_unless: impl FnOnce(&mut Self, Address),
        [holds, fails]: [Term<'_>; 2],
    ) {
        let (otherwise, done) = (self.assembler.label(), self.assembler.label());
        jump_unless(self, otherwise);
        self.evaluate(&holds, into);
        self.emit(Op::Jump { target: done }, span);
        self.assembler.bind(otherwise);
        self.evaluate(&fails, into);
        self.assembler.bind(done);
    }

    /// Code that stores the first term if its truth is `keep_when`, and otherwise the second.
    pub(super) fn either(
        &mut self,
        truth: Truthiness,
        keep_when: bool,
        [first, second]: [Term<'_>; 2],
        into: Sink,
        span: Span,
    ) {
        let done = self.assembler.label();
        self.evaluate(&first, Sink::Stack);
        self.emit(Op::JumpIf { truth, when: keep_when, subject: Source::Top, target: done }, span);
        self.emit(Op::Move { from: Source::Stack(0), into: Sink::Nowhere }, span);
        self.evaluate(&second, Sink::Stack);
        self.assembler.bind(done);
        self.pop_into(into, span);
    }

    /// Moves the top of the stack into a sink.
    pub(super) fn pop_into(&mut self, into: Sink, span: Span) {
        if into != Sink::Stack {
            self.emit(Op::Move { from: Source::Stack(0), into }, span);
        }
    }

    /// Code that jumps to `target` if the truth of `a and b` (with `is_and`) or `a or b` is `when`.
    pub(super) fn jump_on_both<T>(
        &mut self,
        is_and: bool,
        [first, second]: [T; 2],
        (when, target): (bool, Address),
        jump: fn(&mut Self, T, bool, Address),
    ) {
        // `and` is settled by a false first side, and `or` by a true one.
        let settled = if when == is_and { self.assembler.label() } else { target };
        jump(self, first, !is_and, settled);
        jump(self, second, when, target);
        if when == is_and {
            self.assembler.bind(settled);
        }
    }
}
