//! Traversals of the IR: a node's outputs, the entries that it calls, and the fields and expressions that it evaluates.
//!
//! Most checks do not need to know each node type, because they use these methods. A new node type must therefore be
//! added to the matches here. Some of them end in a wildcard arm, which treats a node as having only a `next` output,
//! calling no entry and not waiting for the host.
//!
//! The traversals of expressions are recursive. That is safe because the parsers limit the depth of a tree.

use super::{Call, Edge, EntryName, Node, NodeKind, ToolTarget};
use crate::span::Name;
use crate::syntax::{Condition, ConditionKind, Expression, ExpressionKind, Field, FieldKind, Pattern, Produces};

/// An output through which a node continues when it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Next,
    OnTrue,
    OnFalse,
    Body,
    /// A case of a `switch`, by index.
    Case(usize),
}

/// Something that a node evaluates.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Field(&'a Field),
    Condition(&'a Condition),
    /// A subscript in the target of a `var`.
    Expression(&'a Expression),
}

impl Node {
    /// Returns each output that this node type has, with its edge if it is connected. `onError` is not included.
    pub fn outputs(&self) -> impl Iterator<Item = (Output, Option<&Edge>)> {
        let next = Some((Output::Next, self.next.as_ref()));
        let (cases, others) = match &self.kind {
            NodeKind::End { .. } | NodeKind::JumpFlow(_) | NodeKind::Fail { .. } | NodeKind::Invalid => {
                (&[][..], [None, None])
            }
            NodeKind::Condition { on_true, on_false, .. } => {
                (&[][..], [Some((Output::OnTrue, on_true.as_ref())), Some((Output::OnFalse, on_false.as_ref()))])
            }
            NodeKind::Loop { body, .. } | NodeKind::For { body, .. } => {
                (&[][..], [Some((Output::Body, body.as_ref())), next])
            }
            NodeKind::Switch { cases } => (&cases[..], [next, None]),
            _ => (&[][..], [next, None]),
        };
        let cases = cases.iter().enumerate().map(|(index, case)| (Output::Case(index), case.next.as_ref()));
        cases.chain(others.into_iter().flatten())
    }

    /// Returns every edge that leaves the node, with `onError` last.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.outputs().filter_map(|(_, edge)| edge).chain(&self.on_error)
    }

    /// Visits everything that the node evaluates, in execution order: a global node's `when` first, and the static
    /// variables last.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        if let Some(global) = &self.global {
            visit(Part::Condition(&global.when));
        }
        self.kind.each_part(visit);
        self.static_variables.iter().for_each(|each| visit(Part::Field(&each.value)));
    }
}

impl NodeKind {
    /// Returns the node's `type`, as the flow file spells it.
    pub fn name(&self) -> &'static str {
        match self {
            NodeKind::Start { .. } => "start",
            NodeKind::End { .. } => "end",
            NodeKind::Assignment { .. } => "assignment",
            NodeKind::Var { .. } => "var",
            NodeKind::Condition { .. } => "condition",
            NodeKind::Switch { .. } => "switch",
            NodeKind::Loop { .. } => "loop",
            NodeKind::For { .. } => "for",
            NodeKind::RunFlow(_) => "runFlow",
            NodeKind::JumpFlow(_) => "jumpFlow",
            NodeKind::Parallel { .. } => "parallel",
            NodeKind::ParallelContext { .. } => "parallelContext",
            NodeKind::Agent(_) => "agent",
            NodeKind::Script(_) => "script",
            NodeKind::Tool { .. } => "tool",
            NodeKind::Http(_) => "http",
            NodeKind::Ask { .. } => "ask",
            NodeKind::Say { .. } => "say",
            NodeKind::Fail { .. } => "fail",
            NodeKind::Invalid => "invalid",
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, NodeKind::Loop { .. } | NodeKind::For { .. })
    }

    /// Whether the node sends a request to the host and waits for the answer.
    pub fn waits(&self) -> bool {
        use NodeKind::*;
        matches!(self, Agent(_) | Script(_) | Tool { .. } | Http(_) | Ask { .. })
    }

    /// Whether the node waits for the user. The file's global nodes are tested after each such reply.
    pub fn asks_user(&self) -> bool {
        matches!(self, NodeKind::Ask { to: None, .. })
    }

    /// Returns the node's call, if it is a node that passes `args` to an entry.
    pub fn call(&self) -> Option<&Call> {
        match self {
            NodeKind::RunFlow(call) | NodeKind::JumpFlow(call) | NodeKind::ParallelContext { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Returns the entries that the node may run, whether by a call, as branches, as tools or by a handoff.
    pub fn entry_names(&self) -> Vec<&EntryName> {
        match self {
            NodeKind::Parallel { branches, .. } => branches.iter().map(|branch| &branch.flow).collect(),
            NodeKind::Agent(agent) => agent.entry_tools().chain(agent.handoffs()).collect(),
            _ => self.call().map(|call| &call.flow).into_iter().collect(),
        }
    }

    /// Returns those of its entries to which the node may hand the conversation.
    pub fn handoffs(&self) -> impl Iterator<Item = &EntryName> {
        let agent = if let NodeKind::Agent(agent) = self { Some(agent) } else { None };
        agent.into_iter().flat_map(|agent| agent.handoffs())
    }

    pub fn entry_names_mut(&mut self) -> Vec<&mut EntryName> {
        match self {
            NodeKind::RunFlow(call) | NodeKind::JumpFlow(call) | NodeKind::ParallelContext { call, .. } => {
                vec![&mut call.flow]
            }
            NodeKind::Parallel { branches, .. } => branches.iter_mut().map(|branch| &mut branch.flow).collect(),
            NodeKind::Agent(agent) => {
                let entries = agent.tools.iter_mut().filter_map(|tool| match &mut tool.target {
                    ToolTarget::Entry(entry) | ToolTarget::Handoff(entry) => Some(entry),
                    ToolTarget::Host(_) => None,
                });
                entries.collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(Part<'a>)) {
        let values = |pairs: &'a [(Name, Field)]| pairs.iter().map(|(_, field)| field);
        let mut fields =
            |fields: &mut dyn Iterator<Item = &'a Field>| fields.for_each(|field| visit(Part::Field(field)));
        match self {
            NodeKind::Start { .. } | NodeKind::Loop { .. } | NodeKind::Parallel { .. } | NodeKind::Invalid => {}
            NodeKind::End { value: field, .. } | NodeKind::Tool { args: field, .. } => fields(&mut field.iter()),
            NodeKind::For { source: field, .. } | NodeKind::Say { text: field } | NodeKind::Fail { message: field } => {
                visit(Part::Field(field));
            }
            NodeKind::Assignment { pairs } => fields(&mut values(pairs)),
            NodeKind::Script(script) => fields(&mut values(&script.pairs)),
            NodeKind::RunFlow(call) | NodeKind::JumpFlow(call) | NodeKind::ParallelContext { call, .. } => {
                fields(&mut values(&call.args));
            }
            NodeKind::Var { set } => {
                for (target, value) in set {
                    visit(Part::Field(value));
                    target.path.iter().for_each(|step| visit(Part::Expression(step)));
                }
            }
            NodeKind::Condition { condition, .. } => visit(Part::Condition(condition)),
            NodeKind::Switch { cases } => cases.iter().for_each(|case| visit(Part::Condition(&case.when))),
            NodeKind::Agent(agent) => {
                let ids = agent.session_id.iter().chain(&agent.request_id);
                fields(&mut ids.chain(agent.prompt_contents()).chain(agent.attachments()));
            }
            NodeKind::Http(http) => fields(&mut http.fields()),
            NodeKind::Ask { prompt, data, .. } => fields(&mut [prompt].into_iter().chain(data.as_deref())),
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
