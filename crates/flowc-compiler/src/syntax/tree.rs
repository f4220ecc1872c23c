//! The syntax trees of templates, references, targets and conditions.
//!
//! A [`Field`] is the general form of anything in a node that has a value. It mirrors the YAML structure of the field,
//! with placeholders and expressions as its leaves. The IR stores these trees unchanged. Every span is a position in
//! the flow file.

use ecow::EcoString;
use flowc_vm::Value;

use super::expression_tree::Expression;
use crate::span::{Name, Span};

/// A template or a dynamic field.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub span: Span,
    pub kind: FieldKind,
}

#[derive(Clone, Debug)]
pub(crate) enum FieldKind {
    /// A number, a boolean, null, or text with no placeholder or expression in it.
    Constant(Value),
    /// Exactly one `${…}`, whose value keeps its type.
    Placeholder(Placeholder),
    /// Exactly one `{{ … }}` or `"{ … }"`, whose value keeps its type.
    Expression(Box<Expression>),
    /// The concatenation of the parts, each converted to text.
    Text(Vec<Field>),
    /// A list in the file, or `${Array([…])}`.
    Array(Vec<Field>),
    Object(Vec<(Name, Field)>),
    /// A field whose error has been reported. The checks assume that it may have any value, so that one error causes no
    /// others.
    Invalid,
}

#[derive(Clone, Debug)]
pub(crate) enum Placeholder {
    Slot(Slot),
    /// A placeholder that can never have a value, and so gives null. `written` is the text between the brackets.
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

/// A position in the dictionary or the session.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    /// The keys below `dictionary`. There is always at least one.
    Dictionary(Vec<Name>),
    /// A single key, which may contain dots.
    Session(Name),
}

/// A key may contain any character, but a key that contains one of these was probably meant as an expression.
const OPERATORS: &[&str] =
    &["||", "&&", "??", ":-", "==", "!=", ">=", "<=", "()", " > ", " < ", " + ", " - ", " * ", " / ", " | ", " ? "];

impl Slot {
    /// Returns the first key of the slot that contains an operator.
    pub fn computed_key(&self) -> Option<&Name> {
        let keys = match self {
            Slot::Dictionary(keys) => keys,
            Slot::Session(key) => std::slice::from_ref(key),
        };
        let (_, key) = keys.iter().enumerate().find(|(index, key)| {
            if key.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return false;
            }
            let chains_optionally = key.text.ends_with('?') && index + 1 < keys.len();
            chains_optionally || OPERATORS.iter().any(|operator| key.text.contains(operator))
        })?;
        Some(key)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub span: Span,
    pub slot: Slot,
}

/// The target of an assignment in a `var` node: a variable, or an element of it.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub span: Span,
    pub scope: Scope,
    pub name: Name,
    /// The subscripts that lead to the element. `.key` is stored as the string constant `key`.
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
    /// A condition that is a single `{{ … }}`, and so uses Python's truthiness.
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
