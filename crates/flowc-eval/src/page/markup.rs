//! Writes text into HTML. Every name, input, answer and message on the page goes through [`Text`].

use std::fmt::{self, Display, Write};

/// Text that is displayed with HTML's special characters escaped, for an element's content or a quoted attribute.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => formatter.write_str("&amp;"),
            '<' => formatter.write_str("&lt;"),
            '>' => formatter.write_str("&gt;"),
            '"' => formatter.write_str("&quot;"),
            '\n' | '\r' | '\t' => formatter.write_char(character),
            _ if character.is_control() => formatter.write_char(char::REPLACEMENT_CHARACTER),
            _ => formatter.write_char(character),
        })
    }
}
