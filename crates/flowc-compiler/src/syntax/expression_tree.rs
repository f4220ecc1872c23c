//! The syntax tree of a Python expression.
//!
//! The parser has already resolved the reserved prefixes, so `conv.x`, `sys.query` and `sys.exists(…)` have node kinds
//! of their own. Other names are not resolved, and the names and arguments of calls are checked later. Every span is a
//! position in the flow file.

use flowc_vm::Value;

use crate::span::{Name, Span};

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub span: Span,
    pub kind: ExpressionKind,
}

#[derive(Clone, Debug)]
pub(crate) enum ExpressionKind {
    Constant(Value),
    /// A name with no prefix. It is looked up in this order: the variable of a comprehension or lambda,
    /// `result` or `exc`, a system variable, a custom variable of the file, a local.
    Variable(Name),
    /// `agent.x`.
    Agent(Name),
    /// `conv.x`.
    Conversation(Name),
    /// `const.x`.
    Const(Name),
    /// The dictionary itself. `dictionary.x` is an `Attribute` of it.
    Dictionary,
    Session,
    /// A value such as `sys.query` or `command.id`.
    Context(ContextName),
    /// `sys.exists(scope, name)`.
    Exists(super::tree::Scope, Box<Expression>),
    Attribute(Box<Expression>, Name),
    Index(Box<Expression>, Box<Expression>),
    /// The subject, and then the start, stop and step.
    Slice(Box<Expression>, Box<[Option<Expression>; 3]>),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    Positive(Box<Expression>),
    Arithmetic(ArithmeticOperator, Box<Expression>, Box<Expression>),
    /// A chain such as `a < b <= c`. The list is never empty.
    Compare(Box<Expression>, Vec<(CompareOperator, Expression)>),
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    /// The test, the value if it is true, and the value if it is false.
    Conditional(Box<[Expression; 3]>),
    /// A list or a tuple.
    List(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    Comprehension(Box<Comprehension>),
    /// A call of a builtin function by its full name, such as `len` or `json.dumps`.
    Call(Name, Arguments),
    Method(Box<Expression>, Name, Arguments),
    /// An f-string, which is the concatenation of its parts. Each part gives text.
    Joined(Vec<Expression>),
    /// `{value!r:spec}` in an f-string. `spec` gives text.
    Format {
        value: Box<Expression>,
        conversion: Option<Conversion>,
        spec: Option<Box<Expression>>,
    },
    /// `lambda parameter: body`. The checker accepts it only as a `key=` argument.
    Lambda(Name, Box<Expression>),
    /// The item to which the function of a `key=` argument is applied.
    KeyItem,
    /// An expression whose error has been reported. The checks assume that it may have any value.
    Invalid,
}

impl Expression {
    pub fn as_constant(&self) -> Option<&Value> {
        if let ExpressionKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// Returns the text, if this is a string literal.
    pub fn as_text(&self) -> Option<&str> {
        self.as_constant()?.as_str()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    pub positional: Vec<Expression>,
    pub keywords: Vec<(Name, Expression)>,
}

impl Arguments {
    /// Returns the `key=` argument of a call of `function`, if it is a lambda or the parser has rewritten it as a call
    /// on each item.
    pub fn key_function(&self, function: &str) -> Option<&Expression> {
        let (_, key) = self.keywords.iter().find(|(name, _)| name.text == "key").filter(|_| takes_key(function))?;
        let is_item = |expression: &Expression| matches!(expression.kind, ExpressionKind::KeyItem);
        let is_applied = match &key.kind {
            ExpressionKind::Call(_, arguments) => arguments.positional.iter().any(is_item),
            ExpressionKind::Method(subject, _, arguments) => {
                is_item(subject) || arguments.positional.iter().any(is_item)
            }
            kind => matches!(kind, ExpressionKind::Lambda(..)),
        };
        is_applied.then_some(key)
    }
}

pub(super) fn takes_key(function: &str) -> bool {
    matches!(function, "sorted" | "min" | "max")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContextName {
    Query,
    Files,
    SessionId,
    ParentSessionId,
    RequestId,
    CommandId,
    CommandType,
    CommandAttempt,
    CommandKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    Str,
    Repr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArithmeticOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CompareOperator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    /// The right side of `is` is always the constant `None`.
    Is,
    IsNot,
}

#[derive(Clone, Debug)]
pub(crate) struct Comprehension {
    pub produces: Produces,
    /// The `for` clauses, outermost first. There is always at least one.
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub(crate) enum Produces {
    List(Expression),
    /// A generator gives a list too, except that `any` and `all` stop it early.
    Generator(Expression),
    Dict(Expression, Expression),
}

/// `for pattern in source if filter if filter`.
#[derive(Clone, Debug)]
pub(crate) struct Clause {
    pub pattern: Pattern,
    pub source: Expression,
    pub filters: Vec<Expression>,
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Name(Name),
    Unpack(Span, Vec<Pattern>),
}
