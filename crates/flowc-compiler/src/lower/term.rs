//! Turns values into the operands of instructions.
//!
//! A [`Term`] is anything that has a value: a field, an expression, a condition, or something that the code generator
//! has put together. An instruction's operand can name a constant, a local or a path directly, and only other terms
//! have to be computed onto the stack first. [`Lowering::operands`] makes that choice while it preserves the order in
//! which errors occur.
//!
//! The end of the file has the patterns of jumps that expressions and conditions share, such as short-circuit
//! evaluation.

use flowc_vm::bytecode::{Address, Key, Op, Sink, Slot, Source, Template, Truthiness};
use flowc_vm::{Object, Value};
use smallvec::SmallVec;

use super::Lowering;
use crate::span::{Name, Span};
use crate::syntax::{Condition, ConditionKind, Expression, ExpressionKind, Field, FieldKind, Placeholder};

#[derive(Clone)]
pub(super) enum Term<'t> {
    Constant(Value),
    /// A slot that already holds the value.
    Temporary(Slot),
    Field(&'t Field),
    Expression(&'t Expression),
    Condition(&'t Condition),
    /// The concatenation of the parts, each converted to text.
    Text(Vec<Term<'t>>, Span),
    /// A field, converted to text and percent-encoded for a URL.
    Encoded(&'t Field),
    Object(Vec<(Key, Term<'t>)>, Span),
}

/// What is needed to get a term's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OperandClass {
    /// An operand can name the value, and reading it cannot fail.
    Infallible,
    /// An operand can name the value, but reading it may fail.
    Direct,
    /// The value needs instructions of its own.
    Computed,
}

impl<'t> Term<'t> {
    pub fn optional(field: Option<&'t Field>) -> Term<'t> {
        field.map_or(Term::Constant(Value::NULL), Term::Field)
    }

    /// Returns a term for the field's value converted to text.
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

    /// If this term only wraps an expression or a field, returns the term for that.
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

/// Returns the value of a field that contains no placeholder or expression.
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

    pub(super) fn operand_class(&self, term: &Term<'_>) -> OperandClass {
        if let Some(inner) = term.unwrapped() {
            return self.operand_class(&inner);
        }
        match term {
            Term::Field(Field { kind: FieldKind::Placeholder(_), .. }) if !self.assembler.optimises => {
                OperandClass::Direct
            }
            Term::Constant(_) | Term::Temporary(_) | Term::Field(Field { kind: FieldKind::Placeholder(_), .. }) => {
                OperandClass::Infallible
            }
            Term::Field(field) if literal(field).is_some() => OperandClass::Infallible,
            Term::Expression(expression) => self.expression_class(expression),
            _ => OperandClass::Computed,
        }
    }

    /// Returns the operand that names a term. The term must not be `Computed`.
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

    /// Returns the operands for the terms of one instruction, after it emits code for those that must be computed.
    ///
    /// Naming a term in an operand delays reading it until that instruction. Terms have no side effects, so the delay
    /// can only change which error comes first. A term that may fail is therefore pushed on the stack if a computed
    /// term follows it.
    pub(super) fn operands(&mut self, terms: &[Term<'_>]) -> SmallVec<[Source; 4]> {
        let classes: SmallVec<[OperandClass; 4]> = terms.iter().map(|term| self.operand_class(term)).collect();
        let last_computed = classes
            .iter()
            .rposition(|&operand_class| operand_class == OperandClass::Computed || !self.assembler.optimises);
        let is_pushed =
            |at: usize| classes[at] != OperandClass::Infallible && last_computed.is_some_and(|last| at <= last);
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

    /// Emits code that puts a term's value into a sink.
    pub(super) fn evaluate(&mut self, term: &Term<'_>, into: Sink) {
        if let Some(inner) = term.unwrapped() {
            return self.evaluate(&inner, into);
        }
        if !self.assembler.optimises && into != Sink::Stack {
            self.evaluate(term, Sink::Stack);
            return self.pop_into(into, self.span_of(term));
        }
        if self.operand_class(term) != OperandClass::Computed {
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

    /// Emits the concatenation of the parts as text. `appends` says that the first part is the current value of `into`,
    /// so the VM may append in place.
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

    /// Emits code that stores whether a test holds. `jump_unless` emits the jump that is taken when it does not.
    pub(super) fn test_value(&mut self, into: Sink, span: Span, jump_unless: impl FnOnce(&mut Self, Address)) {
        self.choose(into, span, jump_unless, [Term::Constant(true.into()), Term::Constant(false.into())]);
    }

    /// Emits code that stores the first term if a test holds, and otherwise the second.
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

    /// Emits code that stores the first term if its truthiness equals `keep_when`, and otherwise the second.
    /// `keep_when` is false for `and` and true for `or`.
    pub(super) fn evaluate_and_or(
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

    /// Emits code that jumps to `target` if the truthiness of `a and b` (with `is_and`) or of `a or b` equals `when`.
    pub(super) fn jump_on_and_or<T>(
        &mut self,
        is_and: bool,
        [first, second]: [T; 2],
        (when, target): (bool, Address),
        jump: fn(&mut Self, T, bool, Address),
    ) {
        // `and` short-circuits on a false left side, and `or` on a true one.
        let short_circuit = if when == is_and { self.assembler.label() } else { target };
        jump(self, first, !is_and, short_circuit);
        jump(self, second, when, target);
        if when == is_and {
            self.assembler.bind(short_circuit);
        }
    }
}
