//! Traversals of the IR: a node's outputs, the entries that it calls, and the fields and expressions that it evaluates.
//!
//! The traversals of a node are derived from its [operations](super::operation), so they know no node types. Those of
//! expressions are recursive, which is safe because the parsers limit the depth of a tree.

use smallvec::SmallVec;

use super::{Call, Collection, Edge, EntryName, Node, Operation, Output, Place, Service};
use crate::span::{Name, Span};
use crate::syntax::{
    Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind, Field, FieldKind, Pattern, Produces, Scope,
};

/// Something that a node evaluates.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Field(&'a Field),
    Condition(&'a Condition),
    /// A subscript in the target of a `var`.
    Expression(&'a Expression),
}

impl Node {
    /// Returns the first value that `select` gives for one of the node's operations.
    fn find_operation<'a, T>(&'a self, select: impl Fn(Operation<'a>) -> Option<T>) -> Option<T> {
        let mut found = None;
        self.each_operation(&mut |operation| found = found.take().or_else(|| select(operation)));
        found
    }

    /// Returns each output that this node has, with its edge if it is connected. `onError` is not included.
    pub fn outputs(&self) -> impl DoubleEndedIterator<Item = (Output, Option<&Edge>)> {
        use Operation::*;
        let mut outputs = SmallVec::<[_; 2]>::new();
        self.each_operation(&mut |operation| match operation {
            LeaveIf(_, output, edge) | Leave(output, edge) => outputs.push((output, edge)),
            Iterate { body, .. } => outputs.extend([(Output::Body, body), (Output::Next, self.next.as_ref())]),
            Validate { .. } | Evaluate(..) | Assign(..) | Request(_) | Call(_) | Fork(..) | Clone(..) | Extract(_) => {}
            StoreResult(_) | Deliver | Jump(_) | Return(_) | Terminate | Fail => {}
        });
        outputs.into_iter()
    }

    /// Returns every edge that leaves the node, with `onError` last.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        self.outputs().filter_map(|(_, edge)| edge).chain(&self.on_error)
    }

    /// Visits everything that the node evaluates, in execution order: a global node's `when` first, and the static
    /// variables last.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        if let Some(global) = &self.global {
            visit(Part::Condition(&global.when));
        }
        self.each_operation(&mut |operation| operation.each_part(visit));
        self.static_variables.iter().for_each(|each| visit(Part::Field(&each.value)));
    }

    pub fn is_loop(&self) -> bool {
        self.find_operation(|operation| matches!(operation, Operation::Iterate { .. }).then_some(())).is_some()
    }

    /// Returns who answers the node's request, if it sends one to the host and waits.
    pub fn service(&self) -> Option<Service<'_>> {
        self.find_operation(|operation| if let Operation::Request(service) = operation { Some(service) } else { None })
    }

    /// Whether the node waits for the user. The file's global nodes are tested after each such reply.
    pub fn asks_user(&self) -> bool {
        matches!(self.service(), Some(Service::Person { is_user: true, .. }))
    }

    /// Whether the node sets `result`, which it does by waiting for the host or by running other flows.
    pub fn has_result(&self) -> bool {
        self.find_operation(|operation| matches!(operation, Operation::Extract(_)).then_some(())).is_some()
    }

    /// Returns the node's call, if it is a node that passes `args` to an entry.
    pub fn call(&self) -> Option<&Call> {
        self.find_operation(Operation::call)
    }

    /// Returns the entries that the node may run, whether by a call, as branches, as tools or by a handoff.
    pub fn entry_names(&self) -> Vec<&EntryName> {
        let mut names = Vec::new();
        self.each_operation(&mut |operation| match operation {
            Operation::Fork(branches, _) => names.extend(branches.iter().map(|branch| &branch.flow)),
            Operation::Request(Service::Model(agent)) => names.extend(agent.entry_tools().chain(agent.handoffs())),
            _ => names.extend(operation.call().map(|call| &call.flow)),
        });
        names
    }

    /// Returns those of its entries to which the node may hand the conversation.
    pub fn handoffs(&self) -> impl Iterator<Item = &EntryName> {
        let agent = if let Some(Service::Model(agent)) = self.service() { Some(agent) } else { None };
        agent.into_iter().flat_map(|agent| agent.handoffs())
    }
}

impl<'a> Operation<'a> {
    fn call(self) -> Option<&'a Call> {
        use Operation::*;
        match self {
            Call(call) | Clone(call, ..) | Jump(call) => Some(call),
            Validate { .. } | Evaluate(..) | Assign(..) | Request(_) | Fork(..) | Extract(_) | StoreResult(_) => None,
            Deliver | LeaveIf(..) | Leave(..) | Iterate { .. } | Return(_) | Terminate | Fail => None,
        }
    }

    /// Visits what the operation evaluates, apart from references.
    pub fn each_part(self, visit: &mut impl FnMut(Part<'a>)) {
        use Operation::*;
        match self {
            Evaluate(field, _) | Return(Some(field)) | Iterate { collection: Some(Collection::Field(field)), .. } => {
                visit(Part::Field(field));
            }
            Assign(place, value) => {
                visit(Part::Field(value));
                if let Place::Target(target) = place {
                    target.path.iter().for_each(|step| visit(Part::Expression(step)));
                }
            }
            Call(call) | Clone(call, ..) | Jump(call) => call.args.iter().for_each(|(_, arg)| visit(Part::Field(arg))),
            LeaveIf(condition, ..) => visit(Part::Condition(condition)),
            Validate { .. } | Request(_) | Fork(..) | Extract(_) | StoreResult(_) | Deliver | Leave(..) => {}
            Iterate { .. } | Return(None) | Terminate | Fail => {}
        }
    }
}

impl<'a> Part<'a> {
    /// Visits each top-level expression in this part.
    pub fn each_expression(self, visit: &mut dyn FnMut(&'a Expression)) {
        match self {
            Part::Field(field) => field.each_expression(&mut |expression| visit(expression)),
            Part::Condition(condition) => condition.each_operand(&mut |operand| operand.each_expression(visit)),
            Part::Expression(expression) => visit(expression),
        }
    }
}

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
