//! Python's character classes and title case, where they differ from those of Rust's standard library.
//!
//! The string methods and `repr` use these to match CPython. Most are derived from Unicode's general categories, and
//! the exceptions are listed by code point.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// Returns whether `split` and `strip` treat the character as white space.
pub(crate) fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// Returns whether `splitlines` treats the character as a line break.
pub(super) fn ends_line(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Returns whether `repr` prints the character without an escape.
pub(super) fn is_printable(character: char) -> bool {
    use GeneralCategoryGroup::{Other, Separator};
    if character.is_ascii() {
        !character.is_ascii_control()
    } else {
        !matches!(character.general_category_group(), Other | Separator)
    }
}

fn is_decimal(character: char) -> bool {
    character.is_ascii_digit()
        || !character.is_ascii() && character.general_category() == GeneralCategory::DecimalNumber
}

/// Returns whether `isdigit` accepts the character: a decimal digit, or one with Unicode's `Numeric_Type=Digit`, such
/// as a superscript or circled digit.
pub(super) fn is_digit(character: char) -> bool {
    is_decimal(character)
        || matches!(u32::from(character), 0xB2..=0xB3 | 0xB9 | 0x1369..=0x1371 | 0x19DA | 0x2070 | 0x2074..=0x2079 | 0x2080..=0x2089 | 0x2460..=0x2468 | 0x2474..=0x247C | 0x2488..=0x2490 | 0x24EA | 0x24F5..=0x24FD | 0x24FF | 0x2776..=0x277E | 0x2780..=0x2788 | 0x278A..=0x2792 | 0x10A40..=0x10A43 | 0x10E60..=0x10E68 | 0x11052..=0x1105A | 0x1F100..=0x1F10A)
}

/// Converts a decimal digit of any script to ASCII. Unicode encodes each script's ten digits consecutively, starting at
/// zero.
pub(crate) fn ascii_digit(character: char) -> Option<char> {
    let run = ('0'..=character).rev().take_while(|&other| is_decimal(other)).count();
    char::from_digit(run.checked_sub(1)? as u32 % 10, 10)
}

pub(super) fn is_cased(character: char) -> bool {
    character.is_lowercase()
        || character.is_uppercase()
        || !character.is_ascii() && character.general_category() == GeneralCategory::TitlecaseLetter
}

/// Appends the title case of a character, which is the form that it has at the start of a word.
pub(super) fn push_title_case(character: char, text: &mut String) {
    let code = u32::from(character);
    match code {
        // The Latin digraphs come in groups of three: upper case, title case and lower case.
        0x1C4..=0x1CC => text.extend(char::from_u32(code - (code - 0x1C4) % 3 + 1)),
        0x1F1..=0x1F3 => text.push('\u{1F2}'),
        // Georgian has capital letters, but does not use them to start a word.
        0x10D0..=0x10FF => text.push(character),
        // Greek title case keeps the iota subscript, which upper case writes as a separate letter.
        0x1F80..=0x1FAF => text.extend(char::from_u32(code | 8)),
        0x1FB3 | 0x1FBC | 0x1FC3 | 0x1FCC | 0x1FF3 | 0x1FFC => text.extend(char::from_u32(code & !0xF | 0xC)),
        0x1FB2 | 0x1FB4 | 0x1FB7 | 0x1FC2 | 0x1FC4 | 0x1FC7 | 0x1FF2 | 0x1FF4 | 0x1FF7 => {
            text.extend(character.to_uppercase());
            text.pop();
            text.push('\u{345}');
        }
        // This character becomes an apostrophe followed by a capital letter.
        0x149 => text.extend(character.to_uppercase()),
        _ => {
            let mut upper = character.to_uppercase();
            text.extend(upper.next());
            text.extend(upper.flat_map(char::to_lowercase));
        }
    }
}
