//! Evaluates expressions to abstract values.

use oxc_ast::ast::{
    ArrayExpression, ArrayExpressionElement, AssignmentExpression, BinaryExpression, BinaryOperator, ChainElement,
    Expression, IdentifierReference, LogicalExpression, ObjectExpression, ObjectPropertyKind, UnaryExpression,
    UnaryOperator,
};
use oxc_ast_visit::walk_js;
use oxc_span::GetSpan;

use super::Interpreter;
use super::members::{Assignment, Member};
use super::values::{Atom, Kind, Slot, Value};

/// The result of an arithmetic or bitwise operator.
fn arithmetic<'a>(operator: BinaryOperator, left: &[Atom<'a>], right: &[Atom<'a>]) -> Value<'a> {
    let is_text = |value: &[Atom<'a>]| !value.is_empty() && value.iter().all(Atom::is_text);
    let is_numeric = |value: &[Atom<'a>]| value.iter().all(|atom| matches!(atom, Atom::Number | Atom::Boolean));
    match operator {
        BinaryOperator::Addition if left.is_empty() && right.is_empty() => Value::new(),
        BinaryOperator::Addition if is_text(left) || is_text(right) => vec![Atom::Text],
        BinaryOperator::Addition if !is_numeric(left) || !is_numeric(right) => vec![Atom::Unknown],
        _ => vec![Atom::Number],
    }
}

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn evaluate(&mut self, expression: &Expression<'a>) -> Value<'a> {
        if let Some(member) = expression.as_member_expression() {
            let member = self.member(member);
            return self.get(&member);
        }
        match expression {
            Expression::NullLiteral(_) => Value::new(),
            Expression::BooleanLiteral(_) => vec![Atom::Boolean],
            Expression::NumericLiteral(_) | Expression::BigIntLiteral(_) => vec![Atom::Number],
            Expression::StringLiteral(literal) => vec![Atom::Literal(literal.value.as_str())],
            // The flow's data has no methods, so `this` is never a part of it.
            Expression::ThisExpression(this) => self.instance(this.span),
            Expression::TemplateLiteral(template) => {
                for part in &template.expressions {
                    let value = self.evaluate(part);
                    self.heap.inspect(&value);
                }
                vec![Atom::Text]
            }
            Expression::Identifier(identifier) => self.identifier(identifier),
            Expression::ArrayExpression(array) => self.array_literal(array),
            Expression::ObjectExpression(object) => self.object_literal(object),
            Expression::FunctionExpression(function) => self.function(function),
            Expression::ArrowFunctionExpression(arrow) => self.arrow_function(arrow),
            Expression::CallExpression(call) => self.call(call, false),
            Expression::NewExpression(new) => self.construct(new),
            Expression::ChainExpression(chain) => self.chain(&chain.expression),
            // A promise stands for the value that it will have.
            Expression::AwaitExpression(awaited) => self.evaluate(&awaited.argument),
            Expression::SequenceExpression(sequence) => {
                sequence.expressions.iter().fold(Value::new(), |_, part| self.evaluate(part))
            }
            Expression::ConditionalExpression(conditional) => {
                self.test(&conditional.test);
                let consequent = self.in_branch(|this| this.evaluate(&conditional.consequent));
                let alternate = self.in_branch(|this| this.evaluate(&conditional.alternate));
                self.heap.union(consequent, &alternate)
            }
            Expression::LogicalExpression(logical) => self.logical(logical),
            Expression::UnaryExpression(unary) => self.unary(unary),
            Expression::BinaryExpression(binary) => self.binary(binary),
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::UpdateExpression(update) => {
                let target = self.target(Some(&update.argument));
                self.read_target(&target, Assignment::Update);
                self.write_target(&target, &[Atom::Number], Assignment::Update);
                vec![Atom::Number]
            }
            _ => {
                self.heap.effects.runs_unknown_code |= matches!(expression, Expression::ImportExpression(_));
                walk_js::walk_expression(self, expression);
                vec![Atom::Unknown]
            }
        }
    }

    /// Evaluates an expression that the module tests, and so expects may be missing.
    pub(super) fn test(&mut self, expression: &Expression<'a>) -> Value<'a> {
        let value = self.evaluate_optional(expression);
        self.note_test(&value);
        value
    }

    /// Evaluates an expression for which the module has an alternative.
    fn evaluate_optional(&mut self, expression: &Expression<'a>) -> Value<'a> {
        let outer = std::mem::replace(&mut self.position.has_fallback, true);
        let value = match expression {
            Expression::CallExpression(call) => self.call(call, true),
            _ => self.evaluate(expression),
        };
        self.position.has_fallback = outer;
        self.accesses.test(&value);
        value
    }

    pub(super) fn identifier(&mut self, identifier: &IdentifierReference<'a>) -> Value<'a> {
        match self.scopes.variable(identifier.span) {
            Some(variable) => self.heap.load(Slot::Variable(variable)),
            None => self.global(identifier.name.as_str()),
        }
    }

    /// Evaluates a chain that has a `?.` in it. That operator makes the rest of the chain conditional.
    fn chain(&mut self, chain: &ChainElement<'a>) -> Value<'a> {
        let outer = self.position.is_in_branch;
        let value = if let ChainElement::CallExpression(call) = chain {
            self.call(call, false)
        } else if let Some(member) = chain.as_member_expression() {
            let member = self.member(member);
            self.get(&member)
        } else {
            vec![Atom::Unknown]
        };
        self.position.is_in_branch = outer;
        value
    }

    fn array_literal(&mut self, literal: &ArrayExpression<'a>) -> Value<'a> {
        let array = self.heap.object(literal.span, Kind::Array);
        for element in &literal.elements {
            let value = if let ArrayExpressionElement::SpreadElement(spread) = element {
                let collection = self.evaluate(&spread.argument);
                self.dereference(&collection, Some(spread.argument.span()));
                self.elements(&collection)
            } else {
                element.as_expression().map(|element| self.evaluate(element)).unwrap_or_default()
            };
            self.heap.add_others(array, &value);
        }
        vec![Atom::Object(array)]
    }

    fn object_literal(&mut self, literal: &ObjectExpression<'a>) -> Value<'a> {
        let object = self.heap.object(literal.span, Kind::Plain);
        // A later spread or computed key may replace these properties.
        let mut earlier = Vec::new();
        for property in &literal.properties {
            match property {
                ObjectPropertyKind::ObjectProperty(property) => {
                    let name = self.property_name(&property.key);
                    let value = self.evaluate(&property.value);
                    // A method can change the object through `this`.
                    if value.iter().any(|atom| matches!(atom, Atom::Function(_))) {
                        self.heap.escape(&[Atom::Object(object)]);
                    }
                    if let Some(name) = name {
                        self.heap.add_property(object, name, &value);
                        earlier.push(name);
                        continue;
                    }
                    self.heap.escape(&value);
                    self.heap.store(Slot::Spread(object), &[Atom::Unknown]);
                }
                ObjectPropertyKind::SpreadProperty(spread) => {
                    let source = self.evaluate(&spread.argument);
                    self.copy_properties(&source);
                    self.heap.store(Slot::Spread(object), &source);
                }
            }
            self.heap.open(object);
            self.heap.add_others(object, &[Atom::Unknown]);
            earlier.drain(..).for_each(|name| self.heap.add_property(object, name, &[Atom::Unknown]));
        }
        vec![Atom::Object(object)]
    }

    fn logical(&mut self, logical: &LogicalExpression<'a>) -> Value<'a> {
        let mut left =
            if logical.operator.is_and() { self.test(&logical.left) } else { self.evaluate_optional(&logical.left) };
        if logical.operator.is_and() {
            // The result is the left side only if that is falsy, which an array or an object never is.
            left.retain(|atom| !matches!(*atom, Atom::Object(object) if self.heap.objects[object].kind != Kind::Other));
        }
        let right = self.in_branch(|this| this.evaluate(&logical.right));
        self.heap.union(left, &right)
    }

    fn unary(&mut self, unary: &UnaryExpression<'a>) -> Value<'a> {
        match unary.operator {
            UnaryOperator::LogicalNot => {
                self.test(&unary.argument);
                vec![Atom::Boolean]
            }
            UnaryOperator::Typeof => {
                if let Expression::Identifier(identifier) = &unary.argument {
                    self.heap.effects.globals.insert(identifier.name.as_str());
                }
                let value = self.evaluate_optional(&unary.argument);
                self.note_type_test(&value);
                vec![Atom::Text]
            }
            UnaryOperator::Delete => {
                let outer = self.position.is_in_branch;
                let member = match &unary.argument {
                    Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
                    argument => argument.as_member_expression(),
                };
                match member.map(|member| self.member(member)) {
                    Some(member) => self.set(&member, &[], Assignment::Delete),
                    None => drop(self.evaluate(&unary.argument)),
                }
                self.position.is_in_branch = outer;
                vec![Atom::Boolean]
            }
            UnaryOperator::Void => {
                self.evaluate(&unary.argument);
                Value::new()
            }
            UnaryOperator::UnaryPlus | UnaryOperator::UnaryNegation | UnaryOperator::BitwiseNot => {
                self.evaluate(&unary.argument);
                vec![Atom::Number]
            }
        }
    }

    fn binary(&mut self, binary: &BinaryExpression<'a>) -> Value<'a> {
        let (left, right) = (self.evaluate(&binary.left), self.evaluate(&binary.right));
        let operator = binary.operator;
        if operator.is_in() {
            let name = self.scopes.string(&binary.left);
            self.test_key(&Member { object: right, name, offset: binary.left.span().start });
        } else if operator.is_instance_of() {
            self.note_type_test(&left);
        } else if operator.is_equality() {
            let is_strict = matches!(operator, BinaryOperator::StrictEquality | BinaryOperator::StrictInequality);
            self.note_comparison(&left, &binary.right, is_strict);
            self.note_comparison(&right, &binary.left, is_strict);
            // `flag === true` is a usual way to treat a missing flag as false.
            let is_test =
                |other: &Expression<'a>| other.is_null_or_undefined() || matches!(other, Expression::BooleanLiteral(_));
            if is_test(&binary.left) || is_test(&binary.right) {
                self.note_test(&[left, right].concat());
            }
        } else if operator.is_compare() {
            self.note_ordering(&[left, right].concat());
        } else {
            let result = arithmetic(operator, &left, &right);
            // A bitwise operator treats `undefined` as 0.
            if operator.is_arithmetic() && result != [Atom::Text] {
                self.note_calculation(&left, binary.left.span());
                self.note_calculation(&right, binary.right.span());
            }
            return result;
        }
        vec![Atom::Boolean]
    }

    fn assignment(&mut self, assignment: &AssignmentExpression<'a>) -> Value<'a> {
        let plain = Assignment::Plain { end: assignment.span.end };
        let Some(target) = assignment.left.as_simple_assignment_target() else {
            let value = self.evaluate(&assignment.right);
            self.assign(&assignment.left, &value, plain);
            return value;
        };
        let target = self.target(Some(target));
        if assignment.operator.is_assign() {
            let value = self.evaluate(&assignment.right);
            self.write_target(&target, &value, plain);
            return value;
        }
        let how = if assignment.operator.is_logical() { Assignment::Default } else { Assignment::Update };
        let old = self.read_target(&target, how);
        let value = match assignment.operator.to_binary_operator() {
            Some(operator) => {
                let right = self.evaluate(&assignment.right);
                if operator.is_arithmetic() && !old.iter().any(Atom::is_text) {
                    self.note_calculation(&right, assignment.right.span());
                }
                arithmetic(operator, &old, &right)
            }
            // After `??=`, `||=` or `&&=`, the target may still have its old value.
            None => self.with_default(old, Some(&assignment.right)),
        };
        self.write_target(&target, &value, how);
        value
    }
}
