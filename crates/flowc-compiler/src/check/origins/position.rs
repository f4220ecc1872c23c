//! Follows text through the start of a URL, to tell whether data can stand in its scheme, host or port.
//!
//! A URL is read from left to right by a small state machine. A piece of text is summarised by its [`Transition`]: the
//! states in which it can leave that machine, for each state in which it can find it. Transitions can be joined and
//! merged without knowing the text, so the check never has to list the URLs that a template can give.

/// How far the reading of a URL has come.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Scheme,
    /// After trusted text of unknown content, which may have been just a scheme, or a whole origin.
    AfterSetting,
    /// After that and one `/`, which begins the path unless another follows.
    AfterSettingAndSlash,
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
    [Scheme, AfterSetting, AfterSettingAndSlash, Slashes, Authority, AfterEncodedData, PastOrigin, ChosenByData];

impl Position {
    fn bit(self) -> u8 {
        1 << self as u8
    }

    fn after(self, character: char) -> Position {
        match (self, character) {
            // URL parsers drop tabs and line breaks.
            (PastOrigin | ChosenByData, _) | (_, '\t' | '\n' | '\r') => self,
            (Scheme | AfterSetting, ':') | (AfterSettingAndSlash | Slashes, '/' | '\\') => Slashes,
            (AfterSetting, '/' | '\\') => AfterSettingAndSlash,
            (AfterEncodedData, '/' | '\\' | '?' | '#') => ChosenByData,
            (AfterSettingAndSlash, _) | (_, '/' | '\\' | '?' | '#') => PastOrigin,
            (Slashes, _) | (AfterEncodedData, '@') => Authority,
            _ => self,
        }
    }
}

/// For each position before a piece of text, the set of positions that are possible after it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Transition([u8; POSITIONS.len()]);

impl Transition {
    fn new(step: impl Fn(Position) -> Position) -> Transition {
        Transition(POSITIONS.map(|position| step(position).bit()))
    }

    pub fn literal(text: &str) -> Transition {
        Transition::new(|position| text.chars().fold(position, Position::after))
    }

    /// Trusted text whose content is not known, such as a custom variable.
    ///
    /// It is assumed not to be empty. If it is, the host refuses to send a secret to the `https:///…` that results.
    pub fn setting() -> Transition {
        Transition::new(|position| match position {
            Scheme => AfterSetting,
            AfterSettingAndSlash => PastOrigin,
            Slashes => Authority,
            _ => position,
        })
    }

    /// Data that may hold any character.
    pub fn data() -> Transition {
        Transition::new(|position| match position {
            AfterSettingAndSlash | PastOrigin => PastOrigin,
            _ => ChosenByData,
        })
    }

    /// Data that is percent-encoded, and so holds no delimiter.
    pub fn encoded_data() -> Transition {
        Transition::new(|position| match position {
            AfterSettingAndSlash | PastOrigin => PastOrigin,
            Slashes | Authority | AfterEncodedData => AfterEncodedData,
            Scheme | AfterSetting | ChosenByData => ChosenByData,
        })
    }

    /// This text, followed by `next`.
    pub fn then(self, next: Transition) -> Transition {
        Transition(self.0.map(|reached| {
            let reached = POSITIONS.iter().filter(|position| reached & position.bit() != 0);
            reached.fold(0, |all, &position| all | next.0[position as usize])
        }))
    }

    /// Either this text or `other`.
    pub fn or(self, other: Transition) -> Transition {
        Transition(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// Whether data can choose the origin, if this text is a whole URL.
    pub fn lets_data_choose_origin(self) -> bool {
        self.0[Scheme as usize] & (AfterEncodedData.bit() | ChosenByData.bit()) != 0
    }
}
