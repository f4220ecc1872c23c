//! Finds the reads of variables in fields, conditions and expressions.
//!
//! A [`Reader`] walks one syntax tree and records each read in the [`Usage`] table. It also works out two more things.
//! The first is whether a read is *guarded*: it has a fallback, as in `dictionary.get('n', 0)`, or an enclosing test
//! has shown that the variable is set, as in `'n' in dictionary and dictionary.n > 1`. The second is whether the evaluation can fail, in which case the builder adds a
//! step to the node's error handler.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::guards::{Claim, Fact, Guards, literal};
use super::step::Point;
use super::usage::{INHERITED, Namespace, Protection, Read, ReadKind, Store, UnknownConstant, Usage, VariableId};
use crate::check::calls::is_module_call;
use crate::ir::{FileId, Operation, Project, Service, Site};
use crate::span::{Name, Span};
use crate::syntax::{
    Arguments, CompareOperator, Comprehension, Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind,
    Field, FieldKind, Pattern, Placeholder, Produces, SYSTEM_VARIABLES, Scope, Slot,
};

/// The variables that a test has shown to be set.
pub(super) type Present = SmallVec<[VariableId; 2]>;

/// The read-only names of one file, which always have a value.
#[derive(Default)]
pub(crate) struct Declared<'a> {
    /// The custom variables, and the system variables that the embedder declared.
    pub variables: HashSet<&'a str>,
    pub constants: HashSet<&'a str>,
}

impl Declared<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.variables.contains(name) || SYSTEM_VARIABLES.contains(&name)
    }
}

/// Records the reads of something that is evaluated at one point.
pub(super) struct Reader<'a, 'r> {
    pub usage: &'r mut Usage<'a>,
    pub declared: &'r Declared<'a>,
    /// The variables that are known to be set here, each with the number of enclosing tests that show it.
    pub assumed: &'r mut HashMap<VariableId, u32>,
    /// The innermost `agent.` or `conv.` variable among those.
    pub enclosing_test: Option<VariableId>,
    pub site: Site,
    pub controller: FileId,
    pub point: Point,
    /// The variables of the comprehensions that enclose the current expression.
    pub bound: Vec<&'a str>,
    pub assumed_set: &'r AssumedSet<'a>,
    pub guards: Guards,
    /// Whether the evaluation can fail for a reason other than a read that is reported.
    pub can_fail: bool,
    /// Whether some part could not be parsed.
    pub is_invalid: bool,
}

/// How a value is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Kept,
    Printed,
    /// The value is only tested for truth, or for equality with a literal.
    Tested,
    /// The value has a default.
    Defaulted,
}

impl<'a> Reader<'a, '_> {
    pub fn field(&mut self, field: &'a Field, used: Use) {
        match &field.kind {
            // This placeholder has been reported, and it may have been meant as a test.
            FieldKind::Placeholder(Placeholder::Slot(slot)) if slot.computed_key().is_some() => self.is_invalid = true,
            FieldKind::Placeholder(Placeholder::Slot(slot)) => self.slot(slot, field.span, used),
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => {
                let used = if parts.len() == 1 && used != Use::Kept { used } else { Use::Printed };
                parts.iter().for_each(|part| self.field(part, used));
            }
            FieldKind::Array(items) => items.iter().for_each(|item| self.field(item, Use::Kept)),
            FieldKind::Object(entries) => entries.iter().for_each(|(_, value)| self.field(value, Use::Kept)),
            FieldKind::Invalid => self.is_invalid = true,
            FieldKind::Constant(_) | FieldKind::Placeholder(Placeholder::Empty { .. }) => {}
        }
    }

    pub fn slot(&mut self, slot: &'a Slot, span: Span, used: Use) {
        let (namespace, name) = match slot {
            Slot::Session(key) => (Namespace::Session, key),
            Slot::Dictionary(keys) => match &keys[..] {
                [first, second, ..] if first.text == INHERITED => (Namespace::Inherited, second),
                _ => (Namespace::Dictionary, &keys[0]),
            },
        };
        let (kind, protection) = match used {
            Use::Kept => (ReadKind::Lenient, Protection::None),
            Use::Printed => (ReadKind::Printed, Protection::None),
            Use::Tested => (ReadKind::Lenient, Protection::Guard),
            Use::Defaulted => (ReadKind::Lenient, Protection::Default),
        };
        self.read(namespace, (&name.text, name.span), span, kind, protection);
    }

    pub fn variable(&mut self, scope: Scope, name: &'a Name, span: Span) {
        self.read(self.namespace(scope), (&name.text, name.span), span, ReadKind::Strict, Protection::None);
    }

    pub fn read(&mut self, namespace: Namespace, name: (&'a str, Span), span: Span, kind: ReadKind, own: Protection) {
        let variable = self.usage.intern(namespace, name.0);
        let is_tested = self.assumed.get(&variable).is_some_and(|&reasons| reasons > 0);
        let protection = if own == Protection::None && is_tested { Protection::EnclosingTest } else { own };
        self.can_fail |=
            kind == ReadKind::Strict && protection == Protection::None && self.assumed_set.contains(namespace, name.0);
        let (site, point, enclosing_test) = (self.site, self.point, self.enclosing_test);
        self.usage.add_read(Read { variable, site, point, span, name: name.1, kind, protection, enclosing_test });
    }

    fn namespace(&self, scope: Scope) -> Namespace {
        Namespace::of(scope, self.site.file, self.controller)
    }

    /// Returns the variables that these facts show to be set.
    pub fn present(&mut self, facts: &[Fact<'a>]) -> Present {
        let paths = facts.iter().filter(|fact| fact.claim == Claim::IsSet && fact.path.is_lenient);
        let variables = paths.map(|Fact { path, .. }| match (path.scope, path.name, path.keys.first()) {
            (Scope::Dictionary, INHERITED, Some(&key)) => self.usage.intern(Namespace::Inherited, key),
            _ => self.usage.intern(self.namespace(path.scope), path.name),
        });
        variables.collect()
    }

    /// Reads something with the variables assumed that its calls of [`Self::assume`] add to the list.
    fn in_scope(&mut self, read: impl FnOnce(&mut Self, &mut Present)) {
        let (outer, mut assumed) = (self.enclosing_test, Present::new());
        read(self, &mut assumed);
        self.enclosing_test = outer;
        assumed.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() -= 1);
    }

    fn assume(&mut self, facts: &[Fact<'a>], assumed: &mut Present) {
        let present = self.present(facts);
        present.iter().for_each(|&variable| *self.assumed.entry(variable).or_default() += 1);
        let is_persistent = |&&each: &&VariableId| self.usage.variable(each).namespace.store() == Store::Conversation;
        self.enclosing_test = present.iter().find(is_persistent).copied().or(self.enclosing_test);
        assumed.extend(present);
    }

    fn assuming(&mut self, facts: &[Fact<'a>], read: impl FnOnce(&mut Self)) {
        self.in_scope(|reader, assumed| {
            reader.assume(facts, assumed);
            read(reader);
        });
    }

    pub fn condition(&mut self, condition: &'a Condition, used: Use) {
        match &condition.kind {
            ConditionKind::Operand(field) => self.field(field, used),
            ConditionKind::Python(expression) => self.expression(expression),
            ConditionKind::Not(inner) => self.condition(inner, Use::Tested),
            ConditionKind::Negate(inner) | ConditionKind::ToNumber(inner) => {
                self.can_fail = true;
                self.condition(inner, Use::Kept);
            }
            ConditionKind::Choice(parts) => {
                self.condition(&parts[0], Use::Tested);
                let guard = self.guards.of_condition(&parts[0]);
                self.assuming(&guard.if_true, |reader| reader.condition(&parts[1], used));
                self.assuming(&guard.if_false, |reader| reader.condition(&parts[2], used));
            }
            &ConditionKind::Binary(operator @ (ConditionOperator::And | ConditionOperator::Or), _, ref last) => {
                self.in_scope(|reader, assumed| {
                    let operands = condition.chain(operator);
                    for operand in &operands[..operands.len() - 1] {
                        reader.condition(operand, Use::Tested);
                        let guard = reader.guards.of_condition(operand);
                        reader.assume(&guard.facts(operator == ConditionOperator::And), assumed);
                    }
                    reader.condition(last, used);
                });
            }
            ConditionKind::Binary(ConditionOperator::Coalesce, left, right) => {
                self.condition(left, Use::Defaulted);
                self.condition(right, used);
            }
            ConditionKind::Binary(operator, left, right) => self.binary(*operator, left, right),
        }
    }

    /// Reads a comparison or a calculation.
    fn binary(&mut self, operator: ConditionOperator, left: &'a Condition, right: &'a Condition) {
        use ConditionOperator::{LooseEqual, LooseNotEqual, StrictEqual, StrictNotEqual};
        let sides = right.as_constant().map(|literal| (left, literal)).or_else(|| Some((right, left.as_constant()?)));
        match sides {
            Some((subject, literal))
                if matches!(operator, StrictEqual | StrictNotEqual | LooseEqual | LooseNotEqual) =>
            {
                let is_quoted = matches!(&subject.kind, ConditionKind::Operand(Field { kind: FieldKind::Text(_), .. }));
                self.can_fail |= !(literal.is_null() || is_quoted);
                self.condition(subject, Use::Tested);
            }
            _ => {
                self.can_fail = true;
                [left, right].into_iter().for_each(|side| self.condition(side, Use::Kept));
            }
        }
    }

    pub fn expression(&mut self, expression: &'a Expression) {
        use ExpressionKind::*;
        let span = expression.span;
        match &expression.kind {
            Constant(_) | Dictionary | Session | Context(_) | KeyItem => {}
            Invalid => self.is_invalid = true,
            Variable(name) if self.bound.contains(&name.text.as_str()) || self.declared.has(&name.text) => {}
            Variable(name) => self.variable(Scope::Local, name, span),
            Agent(name) => self.variable(Scope::Agent, name, span),
            Conversation(name) => self.variable(Scope::Conversation, name, span),
            Const(name) if self.declared.constants.contains(name.text.as_str()) => {}
            Const(name) => self.usage.unknown_constants.push(UnknownConstant { site: self.site, name }),
            Exists(scope, name) => self.presence_test(self.namespace(*scope), name, span),
            Or(left, default)
                if let (Method(subject, name, arguments), true) = (&left.kind, literal(default).is_some())
                    && name.text == "get" =>
            {
                self.get(subject, arguments, left.span, Protection::Default);
            }
            And(_, last) | Or(_, last) => self.in_scope(|reader, assumed| {
                let is_and = matches!(expression.kind, And(..));
                let operands = expression.chain(is_and);
                for operand in &operands[..operands.len() - 1] {
                    reader.expression(operand);
                    reader.assume(&reader.guards.of_expression(operand).facts(is_and), assumed);
                }
                reader.expression(last);
            }),
            Conditional(parts) => {
                self.expression(&parts[0]);
                let guard = self.guards.of_expression(&parts[0]);
                self.assuming(&guard.if_true, |reader| reader.expression(&parts[1]));
                self.assuming(&guard.if_false, |reader| reader.expression(&parts[2]));
            }
            Compare(left, rest) if let [(operator, right)] = &rest[..] => self.comparison(left, *operator, right, span),
            // The call is reported elsewhere, and its subject is more likely a module than a variable.
            Method(subject, name, arguments) if is_module_call(subject, name) => {
                self.can_fail = true;
                arguments.positional.iter().for_each(|argument| self.expression(argument));
            }
            Method(subject, name, arguments) if name.text == "get" => {
                let has_default = arguments.positional.len() > 1;
                self.get(subject, arguments, span, if has_default { Protection::Default } else { Protection::Guard });
            }
            Comprehension(comprehension) => self.comprehension(comprehension),
            Lambda(parameter, body) => {
                self.bound.push(&parameter.text);
                self.expression(body);
                self.bound.pop();
            }
            Not(_) | List(_) => self.children(expression),
            Dict(entries) if entries.iter().all(|(key, _)| key.as_text().is_some()) => self.children(expression),
            Negate(inner) if inner.as_constant().is_some_and(|value| value.as_f64().is_some()) => {}
            _ => match expression.key_access().and_then(|(subject, key)| Some((store(subject)?, key))) {
                Some((namespace, key)) => self.read(namespace, key, span, ReadKind::Strict, Protection::None),
                None => {
                    self.can_fail = true;
                    expression.each_child(&mut |child| self.operand(child, rejects_null(expression, child)));
                }
            },
        }
    }

    /// Reads an operand. If the operation fails on null, a `get` without a default does not protect the read.
    fn operand(&mut self, operand: &'a Expression, rejects_null: bool) {
        if let (ExpressionKind::Method(subject, name, arguments), true) = (&operand.kind, rejects_null)
            && let (Some(namespace), "get", [key]) = (store(subject), name.text.as_str(), &arguments.positional[..])
            && let Some(text) = key.as_text()
        {
            return self.read(namespace, (text, key.span), operand.span, ReadKind::Strict, Protection::None);
        }
        self.expression(operand);
    }

    fn children(&mut self, expression: &'a Expression) {
        expression.each_child(&mut |child| self.expression(child));
    }

    fn presence_test(&mut self, namespace: Namespace, name: &'a Expression, span: Span) {
        match name.as_text() {
            Some(key) => self.read(namespace, (key, name.span), span, ReadKind::PresenceTest, Protection::Guard),
            None => {
                self.can_fail = true;
                self.expression(name);
            }
        }
    }

    fn get(&mut self, subject: &'a Expression, arguments: &'a Arguments, span: Span, protection: Protection) {
        let key = arguments.positional.first().and_then(|key| Some((key.as_text()?, key.span)));
        match store(subject).zip(key) {
            Some((namespace, key)) => self.read(namespace, key, span, ReadKind::Lenient, protection),
            None => {
                self.can_fail = true;
                self.operand(subject, true);
            }
        }
        let values = arguments.positional.iter().chain(arguments.keywords.iter().map(|(_, value)| value));
        values.for_each(|value| self.expression(value));
    }

    fn comparison(&mut self, left: &'a Expression, operator: CompareOperator, right: &'a Expression, span: Span) {
        use CompareOperator::*;
        let keys_of = match &right.kind {
            ExpressionKind::Method(subject, name, _) if name.text == "keys" => subject,
            _ => right,
        };
        if let (In | NotIn, Some(namespace), Some(_)) = (operator, store(keys_of), left.as_text()) {
            return self.presence_test(namespace, left, span);
        }
        let is_equality = matches!(operator, Equal | NotEqual | Is | IsNot);
        self.can_fail |= !is_equality;
        self.operand(left, !is_equality && !matches!(operator, In | NotIn));
        self.operand(right, !is_equality);
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension) {
        self.can_fail = true;
        let outer = self.bound.len();
        self.in_scope(|reader, assumed| {
            for clause in &comprehension.clauses {
                reader.operand(&clause.source, true);
                reader.bind(&clause.pattern);
                for filter in &clause.filters {
                    reader.expression(filter);
                    reader.assume(&reader.guards.of_expression(filter).if_true, assumed);
                }
            }
            match &comprehension.produces {
                Produces::List(element) | Produces::Generator(element) => reader.expression(element),
                Produces::Dict(key, value) => [key, value].into_iter().for_each(|part| reader.expression(part)),
            }
        });
        self.bound.truncate(outer);
    }

    fn bind(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::Name(name) => self.bound.push(&name.text),
            Pattern::Unpack(_, patterns) => patterns.iter().for_each(|pattern| self.bind(pattern)),
        }
    }
}

/// Whether an operation is certain to fail if this operand of it is null.
fn rejects_null(operation: &Expression, operand: &Expression) -> bool {
    use ExpressionKind::*;
    match &operation.kind {
        Arithmetic(..) | Negate(_) | Positive(_) | Attribute(..) | Index(..) => true,
        Method(subject, ..) | Slice(subject, _) => std::ptr::eq(&**subject, operand),
        Call(name, arguments) => {
            let is_first = arguments.positional.first().is_some_and(|first| std::ptr::eq(first, operand));
            is_first && !matches!(name.text.as_str(), "str" | "repr" | "bool" | "json.dumps")
        }
        _ => false,
    }
}

/// Returns the namespace that the expression names, if it is `dictionary`, `session` or the inherited dictionary.
fn store(expression: &Expression) -> Option<Namespace> {
    match (&expression.kind, expression.key_access()) {
        (ExpressionKind::Dictionary, _) => Some(Namespace::Dictionary),
        (ExpressionKind::Session, _) => Some(Namespace::Session),
        (_, Some((Expression { kind: ExpressionKind::Dictionary, .. }, (INHERITED, _)))) => Some(Namespace::Inherited),
        _ => None,
    }
}

/// Variables that the checker assumes are set, to avoid false warnings.
///
/// Reading one is not a finding, but it can still fail at run time. The read therefore counts as a way to reach an
/// error handler, at which the node's later writes have not happened.
#[derive(Default)]
pub(super) struct AssumedSet<'a> {
    /// The optional inputs that have no default, which stay absent if the host does not pass them.
    optional_inputs: HashSet<&'a str>,
    /// Whether the project has scripts or parallel nodes. The checker cannot tell which of a script's writes happen,
    /// which keys an element has, or how far a sibling branch has run, so it assumes the best.
    any_key: bool,
}

impl<'a> AssumedSet<'a> {
    pub fn of(project: &'a Project) -> AssumedSet<'a> {
        use Operation::*;
        let mut assumed_set = AssumedSet::default();
        for (_, node) in project.nodes() {
            node.each_operation(&mut |operation| match operation {
                Validate { input, .. } => {
                    let optional = input.iter().filter(|key| !key.required && !key.has_default());
                    assumed_set.optional_inputs.extend(optional.map(|key| key.name.text.as_str()));
                }
                Request(Service::Script(_)) | Fork(..) | Clone(..) => {
                    assumed_set.any_key = true;
                }
                Evaluate(..) | Assign(..) | Request(_) | Call(_) | Extract(_) | StoreResult(_) | StoreToolAnswer => {}
                LeaveIf(..) | Leave(..) | Iterate { .. } | Jump(_) | Return(_) | Terminate | Fail => {}
            });
        }
        assumed_set
    }

    pub fn contains(&self, namespace: Namespace, name: &str) -> bool {
        match namespace {
            Namespace::Local(_) => false,
            Namespace::Dictionary => self.any_key || self.optional_inputs.contains(name),
            Namespace::Session | Namespace::Inherited => self.any_key,
            // An earlier turn may have failed after it initialised only some of them.
            Namespace::Agent(_) | Namespace::Conversation => true,
        }
    }
}
