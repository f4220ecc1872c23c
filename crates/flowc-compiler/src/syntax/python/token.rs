//! The tokens of an expression, as a logos lexer.
//!
//! The lexer matches only the opening quote of a string, and [`string`](super::string) reads the rest. It also matches
//! operators that the language does not have, so that they get a helpful message instead of "unexpected character".

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0C]+|\\\r?\n")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
pub(super) enum Token {
    /// A name. The pattern accepts every non-ASCII character, and the parser then checks which of them are valid.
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
    #[token("lambda")]
    Lambda,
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
    /// An operator from another language, or from a part of Python that is not supported.
    #[regex(r"&&|\|\||===|!==|<>|=>|:=|[-+*/]=|<<|>>|\?\?|\?\.|\$\{|\$<|[!?&|^~@`;]")]
    Foreign,
    /// A parsed literal, or parsed brackets that are a value. The lexer never produces this token.
    Atom,
    /// The parsed brackets of a call, subscript or slice. The lexer never produces this token.
    Suffix,
}

impl Token {
    pub fn ends_value(self) -> bool {
        matches!(self, Token::Name | Token::Atom | Token::Suffix)
    }
}
