//! The tokens of an expression.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0C]+|\\\r?\n")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
pub(super) enum Token {
    /// Takes in all that is not ASCII; which of those characters a name may hold is checked afterwards.
    #[regex(r"[A-Za-z_[^\x00-\x7F]][A-Za-z0-9_[^\x00-\x7F]]*")]
    Name,
    #[regex(r"([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eE][+-]?[0-9_]+)?|0[xXoObB][0-9a-zA-Z_]*")]
    Number,
    /// A string's prefix and its first quote.
    #[regex(r#"([rRfFbBuU]|[rR][fFbB]|[fFbB][rR])?["']"#)]
    Quote,
    #[token("True")]
    True,
    #[token("False")]
    False,
    #[token("None")]
    None,
    #[token("and")]
    And,
    #[token("or")]
    Or,
    #[token("not")]
    Not,
    #[token("in")]
    In,
    #[token("is")]
    Is,
    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("for")]
    For,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("//")]
    DoubleSlash,
    #[token("%")]
    Percent,
    #[token("**")]
    Power,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    #[token("=")]
    Assign,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("(")]
    OpenRound,
    #[token(")")]
    CloseRound,
    #[token("[")]
    OpenSquare,
    #[token("]")]
    CloseSquare,
    #[token("{")]
    OpenCurly,
    #[token("}")]
    CloseCurly,
    /// Python outside the subset, or a habit from another language.
    #[regex(r"&&|\|\||===|!==|<>|=>|:=|[-+*/]=|<<|>>|\?\?|\?\.|\$\{|\$<|[!?&|^~@`;]")]
    Foreign,
    /// Not lexed: a finished literal, or brackets that give a value.
    Atom,
    /// Not lexed: the finished brackets of a call, subscript or slice.
    Suffix,
}

impl Token {
    pub fn ends_value(self) -> bool {
        matches!(self, Token::Name | Token::Atom | Token::Suffix)
    }
}
