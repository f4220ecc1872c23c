//! The trees of templates, references and conditions. Every span is a place in the source file.

use ecow::EcoString;
use flowc_vm::Value;

use super::expression_tree::Expression;
use crate::span::{Name, Span};

/// A template or dynamic field: anything that gives one value.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub span: Span,
    pub kind: FieldKind,
}

#[derive(Clone, Debug)]
pub(crate) enum FieldKind {
    /// A number, boolean or null, or text with nothing to fill in.
    Constant(Value),
    /// Exactly one `${…}`, whose value keeps its type.
    Placeholder(Placeholder),
    /// Exactly one `{{ … }}` or `"{ … }"`, whose value keeps its type.
    Expression(Box<Expression>),
    /// The parts, each printed as text, joined. Always gives text.
    Text(Vec<Field>),
    /// A list in the file, or `${Array([…])}`.
    Array(Vec<Field>),
    Object(Vec<(Name, Field)>),
    /// Already reported. It may give any value, so that one mistake causes no other.
    Invalid,
}

#[derive(Clone, Debug)]
pub(crate) enum Placeholder {
    Slot(Slot),
    /// Can never resolve, and so gives null. `written` is the text between the brackets.
    Empty {
        written: EcoString,
        reason: EmptyReason,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EmptyReason {
    UnknownRoot,
    BareRoot,
    Indexing,
}

/// A place in one of the two stores.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    /// The keys below `dictionary`; never empty.
    Dictionary(Vec<Name>),
    /// One flat key, dots and all.
    Session(Name),
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub span: Span,
    pub slot: Slot,
}

/// What a `var` node sets: a variable, or an element below it.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub span: Span,
    pub scope: Scope,
    pub name: Name,
    /// The steps to an element; `.key` is the text constant `key`.
    pub path: Vec<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scope {
    Local,
    Agent,
    Conversation,
    Dictionary,
    Session,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub span: Span,
    pub kind: ConditionKind,
}

impl Condition {
    pub fn as_constant(&self) -> Option<&Value> {
        match &self.kind {
            ConditionKind::Operand(Field { kind: FieldKind::Constant(value), .. }) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ConditionKind {
    /// A literal, quoted text, a placeholder or a `{{ … }}`.
    Operand(Field),
    /// The whole condition is one `{{ … }}`, and so takes Python's truthiness.
    Python(Box<Expression>),
    Not(Box<Condition>),
    Negate(Box<Condition>),
    /// Unary `+`.
    ToNumber(Box<Condition>),
    Binary(ConditionOperator, Box<Condition>, Box<Condition>),
    /// `test ? a : b`.
    Choice(Box<[Condition; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConditionOperator {
    StrictEqual,
    StrictNotEqual,
    LooseEqual,
    LooseNotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Coalesce,
}
