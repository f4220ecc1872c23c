//! Decides whether run-time data can be part of a URL's scheme, host or port.
//!
//! A small state machine reads a URL from left to right. A piece of text is summarised by its [`Transition`], which
//! maps each state before the text to the states that are possible after it. Transitions can be concatenated and merged
//! without knowing the text, so the check never has to list all the URLs that a template can produce.

/// The state of the machine: the part of the URL that it has reached.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Scheme,
    /// After trusted text of unknown content, which may have been only a scheme or a whole origin.
    AfterTrusted,
    /// After such text and one `/`, which begins the path unless another `/` follows.
    AfterTrustedAndSlash,
    /// After the scheme's colon. URL parsers skip any number of slashes here.
    Slashes,
    /// In the user information, host or port.
    Authority,
    /// After percent-encoded data in the authority. An `@` would make that data harmless user information.
    AfterEncodedData,
    /// In the path, query or fragment, with no data in the origin.
    PastOrigin,
    ChosenByData,
}

use Position::*;

const POSITIONS: [Position; 8] =
    [Scheme, AfterTrusted, AfterTrustedAndSlash, Slashes, Authority, AfterEncodedData, PastOrigin, ChosenByData];

impl Position {
    fn bit(self) -> u8 {
        1 << self as u8
    }

    fn after(self, character: char) -> Position {
        match (self, character) {
            // URL parsers drop tabs and line breaks.
            (PastOrigin | ChosenByData, _) | (_, '\t' | '\n' | '\r') => self,
            (Scheme | AfterTrusted, ':') | (AfterTrustedAndSlash | Slashes, '/' | '\\') => Slashes,
            (AfterTrusted, '/' | '\\') => AfterTrustedAndSlash,
            (AfterEncodedData, '/' | '\\' | '?' | '#') => ChosenByData,
            (AfterTrustedAndSlash, _) | (_, '/' | '\\' | '?' | '#') => PastOrigin,
            (Slashes, _) | (AfterEncodedData, '@') => Authority,
            _ => self,
        }
    }
}

/// For each position before a piece of text, the bit set of the positions that are possible after it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Transition([u8; POSITIONS.len()]);

impl Transition {
    fn new(step: impl Fn(Position) -> Position) -> Transition {
        Transition(POSITIONS.map(|position| step(position).bit()))
    }

    pub fn literal(text: &str) -> Transition {
        Transition::new(|position| text.chars().fold(position, Position::after))
    }

    /// Returns the transition of trusted text whose content is unknown, such as a custom variable.
    ///
    /// The text is assumed not to be empty. If it is empty, the host refuses to send a secret to the resulting
    /// `https:///…`.
    pub fn trusted() -> Transition {
        Transition::new(|position| match position {
            Scheme => AfterTrusted,
            AfterTrustedAndSlash => PastOrigin,
            Slashes => Authority,
            _ => position,
        })
    }

    /// Returns the transition of data that may contain any character.
    pub fn data() -> Transition {
        Transition::new(|position| match position {
            AfterTrustedAndSlash | PastOrigin => PastOrigin,
            _ => ChosenByData,
        })
    }

    /// Returns the transition of percent-encoded data, which contains no delimiter.
    pub fn encoded_data() -> Transition {
        Transition::new(|position| match position {
            AfterTrustedAndSlash | PastOrigin => PastOrigin,
            Slashes | Authority | AfterEncodedData => AfterEncodedData,
            Scheme | AfterTrusted | ChosenByData => ChosenByData,
        })
    }

    /// Returns the transition of this text followed by `next`.
    pub fn then(self, next: Transition) -> Transition {
        Transition(self.0.map(|reached| {
            let reached = POSITIONS.iter().filter(|position| reached & position.bit() != 0);
            reached.fold(0, |all, &position| all | next.0[position as usize])
        }))
    }

    /// Returns the transition of a text that is either this one or `other`.
    pub fn or(self, other: Transition) -> Transition {
        Transition(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// Whether data can choose the origin, if this text is a whole URL.
    pub fn lets_data_choose_origin(self) -> bool {
        self.0[Scheme as usize] & (AfterEncodedData.bit() | ChosenByData.bit()) != 0
    }
}
