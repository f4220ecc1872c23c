//! Validates I-Regexp patterns (RFC 9485), and translates them to the syntax of the `regex-automata` crate.
//!
//! I-Regexp is the small dialect of regular expressions that JSONPath uses. The crate's syntax is much larger, and
//! gives other meanings to `.`, and to `&&`, `--` and `~~` in a character class. The translator therefore never copies
//! a pattern through. It parses each construct and writes its equivalent, and returns `None` for anything that is not
//! I-Regexp.

use std::fmt::Write;

const CATEGORIES: &[&str] = &[
    "L", "Ll", "Lm", "Lo", "Lt", "Lu", "M", "Mc", "Me", "Mn", "N", "Nd", "Nl", "No", "P", "Pc", "Pd", "Pe", "Pf", "Pi",
    "Po", "Ps", "Z", "Zl", "Zp", "Zs", "S", "Sc", "Sk", "Sm", "So", "C", "Cc", "Cf", "Cn", "Co",
];

/// Returns whether a pattern is a valid I-Regexp. With any other pattern, `match` and `search` are always false.
pub fn is_i_regexp(pattern: &str) -> bool {
    translate(pattern).is_some()
}

pub(super) fn translate(pattern: &str) -> Option<String> {
    let mut translator = Translator { rest: pattern, output: String::new() };
    translator.pattern()?;
    Some(translator.output)
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
}

impl<'a> Translator<'a> {
    fn pattern(&mut self) -> Option<()> {
        let mut open_groups = 0_usize;
        let mut follows_atom = false;
        while let Some(character) = self.next() {
            match character {
                '*' | '+' | '?' | '{' if !follows_atom => return None,
                '{' => self.repetition()?,
                // The RFC's grammar treats `^` and `$` as literals. But its mappings to other dialects leave them as
                // anchors, and the compliance suite expects that.
                '*' | '+' | '?' | '|' | '^' | '$' => self.output.push(character),
                '(' => {
                    open_groups += 1;
                    self.output.push_str("(?:");
                }
                ')' => {
                    open_groups = open_groups.checked_sub(1)?;
                    self.output.push(')');
                }
                '.' => self.output.push_str(r"[^\n\r]"),
                '[' => self.class()?,
                ']' | '}' => return None,
                '\\' if self.rest.starts_with(['p', 'P']) => self.category()?,
                '\\' => self.escaped().map(|character| self.literal(character))?,
                _ => self.literal(character),
            }
            follows_atom = !matches!(character, '*' | '+' | '?' | '{' | '|' | '(');
        }
        (open_groups == 0).then_some(())
    }

    /// Translates `{n}`, `{n,}` or `{n,m}`, after the opening brace.
    fn repetition(&mut self) -> Option<()> {
        let inside = self.until_brace()?;
        let count = |digits: &str| {
            let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            // A count that overflows is clamped, since it exceeds the size limit either way.
            is_number.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        match inside.split_once(',').unwrap_or((inside, inside)) {
            (min, "") => write!(self.output, "{{{},}}", count(min)?).ok(),
            (min, max) => {
                let (min, max) = count(min).zip(count(max)).filter(|(min, max)| min <= max)?;
                write!(self.output, "{{{min},{max}}}").ok()
            }
        }
    }

    /// Translates a character class, after the opening bracket.
    fn class(&mut self) -> Option<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.output.push_str(opening);
        if self.eat("-") {
            self.literal('-');
        } else {
            self.class_item()?;
        }
        while !self.eat("]") {
            if self.eat("-]") {
                self.literal('-');
                break;
            }
            self.class_item()?;
        }
        self.output.push(']');
        Some(())
    }

    fn class_item(&mut self) -> Option<()> {
        if self.rest.starts_with(r"\p") || self.rest.starts_with(r"\P") {
            self.next();
            return self.category();
        }
        let first = self.class_character()?;
        self.literal(first);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let last = self.class_character().filter(|&last| first <= last)?;
            self.output.push('-');
            self.literal(last);
        }
        Some(())
    }

    fn class_character(&mut self) -> Option<char> {
        match self.next()? {
            '\\' => self.escaped(),
            '-' | '[' | ']' => None,
            character => Some(character),
        }
    }

    /// Translates `p{Lu}` or `P{Lu}`, after the backslash.
    fn category(&mut self) -> Option<()> {
        let character = self.next()?;
        self.eat("{").then_some(())?;
        let name = self.until_brace().filter(|name| CATEGORIES.contains(name))?;
        write!(self.output, r"\{character}{{gc={name}}}").ok()
    }

    fn escaped(&mut self) -> Option<char> {
        match self.next()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            character => r"()*+-.?[\]^{|}".contains(character).then_some(character),
        }
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_alphanumeric() {
            self.output.push(character);
        } else {
            self.output.extend(character.escape_unicode());
        }
    }

    fn until_brace(&mut self) -> Option<&'a str> {
        let inside;
        (inside, self.rest) = self.rest.split_once('}')?;
        Some(inside)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }
}
