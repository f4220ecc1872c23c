//! Parses a regular expression to a tree.
//!
//! This is a recursive descent parser for both [dialects](Dialect). It applies the flags as it goes, so the tree has
//! none. It also enforces every limit on a pattern, so a pattern that parses can be compiled.

use super::class::{Category, Class, Folding, Member};
use super::error::{PatternError, Reason};
use super::{Dialect, RegexFlags};

pub(super) const MAX_PATTERN_BYTES: usize = 4096;
/// The limit on the nesting of groups. The matcher needs one bit of a `u64` for each level.
const MAX_DEPTH: usize = 50;
const MAX_GROUPS: usize = 100;
/// The limit on [`Node::size`].
const MAX_SIZE: usize = 100_000;

/// A parsed regular expression.
pub(crate) struct Pattern {
    pub(super) root: Node,
    pub(super) classes: Vec<Class>,
    /// The name of each group, if it has one. Group 0 is the whole match.
    pub groups: Vec<Option<String>>,
}

pub(super) enum Node {
    Character(u32),
    /// An index into [`Pattern::classes`].
    Class(usize),
    Assertion(Assertion),
    /// A capturing group, with its number.
    Group(usize, Box<Node>),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Repetition(Box<Node>, Quantifier),
}

#[derive(Clone, Copy)]
pub(super) struct Quantifier {
    pub min: usize,
    pub max: Option<usize>,
    pub is_lazy: bool,
}

/// A test of a position, which consumes no character.
#[derive(Clone, Copy)]
pub(super) enum Assertion {
    TextStart,
    TextEnd,
    /// The end of the text, or the position before a line break that ends it.
    LastLineEnd,
    LineStart,
    LineEnd,
    /// `\b` if the flag is true, and otherwise `\B`. The category says which characters form words.
    Boundary(Category, bool),
}

impl Node {
    /// Returns an upper bound on the number of instructions, and on the work of generating them.
    pub fn size(&self) -> usize {
        match self {
            Node::Character(_) | Node::Class(_) | Node::Assertion(_) => 1,
            Node::Group(_, inner) => inner.size().saturating_add(2),
            Node::Sequence(nodes) => nodes.iter().map(Node::size).fold(1, usize::saturating_add),
            Node::Alternatives(nodes) => nodes.iter().map(Node::size).fold(2 * nodes.len(), usize::saturating_add),
            Node::Repetition(inner, Quantifier { min, max, .. }) => {
                inner.size().saturating_add(4).saturating_mul(max.unwrap_or(min.saturating_add(1)).max(1))
            }
        }
    }
}

impl Pattern {
    pub fn parse(text: &str, dialect: Dialect, flags: RegexFlags) -> Result<Pattern, PatternError> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(Reason::Exceeds(MAX_PATTERN_BYTES, "bytes").into());
        }
        let mut parser = Parser { rest: text, dialect, flags, depth: 0, classes: Vec::new(), groups: vec![None] };
        let root = Node::Group(0, Box::new(parser.alternatives()?));
        if !parser.rest.is_empty() {
            return Err(Reason::Unopened.into());
        }
        if root.size() > MAX_SIZE {
            return Err(Reason::TooManyRepetitions.into());
        }
        Ok(Pattern { root, classes: parser.classes, groups: parser.groups })
    }
}

type Parsed<T> = Result<T, Reason>;

struct Parser<'a> {
    rest: &'a str,
    dialect: Dialect,
    flags: RegexFlags,
    depth: usize,
    classes: Vec<Class>,
    groups: Vec<Option<String>>,
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self) -> Parsed<Node> {
        let mut alternatives = vec![self.sequence(self.depth == 0)?];
        while self.eat("|") {
            alternatives.push(self.sequence(false)?);
        }
        Ok(if alternatives.len() == 1 { alternatives.remove(0) } else { Node::Alternatives(alternatives) })
    }

    fn sequence(&mut self, starts_pattern: bool) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while let Some(character) = self.rest.chars().next().filter(|character| !matches!(character, '|' | ')')) {
            self.next();
            let is_verbose = self.flags.has(RegexFlags::VERBOSE);
            if is_verbose && character == '#' {
                self.take_while(usize::MAX, |character| character != '\n');
            } else if let Some(quantifier) = self.quantifier(character)? {
                match nodes.pop() {
                    None | Some(Node::Assertion(_)) => return Err(Reason::NothingToRepeat(character)),
                    Some(Node::Repetition(..)) => return Err(Reason::RepeatedRepetition),
                    Some(node) => nodes.push(Node::Repetition(Box::new(node), quantifier)),
                }
            } else if character == '(' {
                let group = self.group(starts_pattern && nodes.is_empty())?;
                nodes.extend(group);
            } else if !(is_verbose && Category::AsciiSpace.contains(character)) {
                nodes.push(self.atom(character)?);
            }
        }
        Ok(Node::Sequence(nodes))
    }

    /// Reads the quantifier that starts with `first`, if there is one.
    fn quantifier(&mut self, first: char) -> Parsed<Option<Quantifier>> {
        let counts = match first {
            '*' => Some((0, None)),
            '+' => Some((1, None)),
            '?' => Some((0, Some(1))),
            '{' => self.counts()?,
            _ => None,
        };
        let Some((min, max)) = counts else { return Ok(None) };
        if self.eat("+") {
            return Err(Reason::NeedsBacktracking("a possessive quantifier such as `*+`"));
        }
        Ok(Some(Quantifier { min, max, is_lazy: self.eat("?") }))
    }

    /// Reads the rest of `{n}`, `{n,}`, `{,m}` or `{n,m}`. Any other brace is an ordinary character.
    fn counts(&mut self) -> Parsed<Option<(usize, Option<usize>)>> {
        let start = self.rest;
        let count = |parser: &mut Self| {
            let digits = parser.take_while(usize::MAX, |character| character.is_ascii_digit());
            (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
        };
        let min = count(self);
        let max = if self.eat(",") { count(self) } else { min };
        if start.starts_with('}') || !self.eat("}") {
            self.rest = start;
            return Ok(None);
        }
        if min.is_none() {
            self.require_python("`{,n}`; write `{0,n}`")?;
        }
        let min = min.unwrap_or(0);
        if max.is_some_and(|max| max < min) { Err(Reason::ReversedCounts) } else { Ok(Some((min, max))) }
    }

    fn atom(&mut self, first: char) -> Parsed<Node> {
        let (is_python, is_multiline) = (self.dialect == Dialect::Python, self.flags.has(RegexFlags::MULTILINE));
        let line_breaks = ['\n', '\r', '\u{2028}', '\u{2029}'].map(single);
        Ok(match first {
            '^' if is_multiline => Node::Assertion(Assertion::LineStart),
            '^' => Node::Assertion(Assertion::TextStart),
            '$' if is_multiline => Node::Assertion(Assertion::LineEnd),
            '$' if is_python => Node::Assertion(Assertion::LastLineEnd),
            '$' => Node::Assertion(Assertion::TextEnd),
            '.' if self.flags.has(RegexFlags::DOT_ALL) => self.class_node(&[], true),
            '.' if is_python => self.class_node(&line_breaks[..1], true),
            '.' => self.class_node(&line_breaks, true),
            '[' => self.class()?,
            '\\' => match self.next().ok_or(Reason::FinalBackslash)? {
                letter @ ('A' | 'Z') => {
                    self.require_python("`\\A` or `\\Z`; write `^` or `$`")?;
                    Node::Assertion(if letter == 'A' { Assertion::TextStart } else { Assertion::TextEnd })
                }
                letter @ ('b' | 'B') => Node::Assertion(Assertion::Boundary(self.category('w'), letter == 'b')),
                digit @ ('1'..='9' | 'k') if !self.is_octal_escape(digit) => {
                    return Err(Reason::NeedsBacktracking("a back-reference such as `\\1`"));
                }
                other => self.escape(other).map(|member| self.class_node(&[member], false))?,
            },
            _ => self.class_node(&[single(first)], false),
        })
    }

    /// Whether `first` starts three octal digits, which are a character and not the number of a group.
    fn is_octal_escape(&self, first: char) -> bool {
        first.is_digit(8) && matches!(self.rest.as_bytes(), [b'0'..=b'7', b'0'..=b'7', ..])
    }

    /// Reads what follows a `(`. A comment and the flags of the whole pattern give no node.
    fn group(&mut self, starts_pattern: bool) -> Parsed<Option<Node>> {
        const UNSUPPORTED: [(&[&str], &str); 5] = [
            (&["?=", "?!"], "look-ahead, `(?=…)` or `(?!…)`,"),
            (&["?<=", "?<!"], "look-behind, `(?<=…)` or `(?<!…)`,"),
            (&["?P="], "a back-reference such as `(?P=name)`"),
            (&["?("], "a conditional group"),
            (&["?>"], "an atomic group"),
        ];
        if let Some((_, what)) = UNSUPPORTED.iter().find(|(openers, _)| openers.iter().any(|opener| self.eat(opener))) {
            return Err(Reason::NeedsBacktracking(what));
        }
        let outer_flags = self.flags;
        let number = if self.eat("?P<") || self.eat("?<") {
            let name = self.group_name()?;
            Some(self.add_group(Some(name))?)
        } else if self.eat("?:") {
            None
        } else if self.eat("?#") {
            self.require_python("comments")?;
            self.take_while(usize::MAX, |character| character != ')');
            return self.eat(")").then_some(None).ok_or(Reason::Unclosed('('));
        } else if self.eat("?") {
            let added = self.flag_letters()?;
            self.flags.0 |= added;
            if added != 0 && self.eat(")") {
                return starts_pattern.then_some(None).ok_or(Reason::MisplacedFlags);
            }
            if self.eat("-") {
                self.flags.0 &= !self.flag_letters()?;
            }
            self.eat(":").then_some(None).ok_or(Reason::BadGroup)?
        } else {
            Some(self.add_group(None)?)
        };
        if self.depth == MAX_DEPTH {
            return Err(Reason::Exceeds(MAX_DEPTH, "nested groups"));
        }
        self.depth += 1;
        let inner = self.alternatives()?;
        (self.depth, self.flags) = (self.depth - 1, outer_flags);
        self.eat(")").then_some(()).ok_or(Reason::Unclosed('('))?;
        Ok(Some(match number {
            Some(number) => Node::Group(number, Box::new(inner)),
            None => inner,
        }))
    }

    fn group_name(&mut self) -> Parsed<String> {
        let name = self.take_while(usize::MAX, |character| Category::Word.contains(character));
        let is_new = self.groups.iter().all(|other| other.as_deref() != Some(name));
        let is_valid = name.starts_with(|first: char| !first.is_numeric()) && is_new && self.eat(">");
        is_valid.then(|| name.to_owned()).ok_or(Reason::BadGroupName)
    }

    fn add_group(&mut self, name: Option<String>) -> Parsed<usize> {
        let number = self.groups.len();
        self.groups.push(name);
        if number > MAX_GROUPS { Err(Reason::Exceeds(MAX_GROUPS, "groups")) } else { Ok(number) }
    }

    /// Reads letters such as `im`, and returns the bits of their flags.
    fn flag_letters(&mut self) -> Parsed<u16> {
        self.require_python("flags; to ignore case, write a class such as `[Aa]`")?;
        let letters = self.take_while(usize::MAX, |character| character.is_ascii_lowercase()).to_ascii_uppercase();
        let bit = |at| RegexFlags::bit_named(&letters[at..=at]).ok_or(Reason::BadGroup);
        (0..letters.len()).try_fold(0, |bits, at| Ok(bits | bit(at)?))
    }

    /// Reads what follows a `[`.
    fn class(&mut self) -> Parsed<Node> {
        let is_negated = self.eat("^");
        let mut members = Vec::new();
        // In Python, a `]` that comes first is an ordinary character.
        while members.is_empty() && self.dialect == Dialect::Python || !self.eat("]") {
            let start = self.rest;
            let first = self.class_member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                members.push(first);
                continue;
            }
            match (first, self.class_member()?) {
                (Member::Range(first, _), Member::Range(last, _)) if first <= last => {
                    members.push(Member::Range(first, last));
                }
                // JavaScript reads the dash of `[\w-.]` as an ordinary character.
                (Member::Category(..), last) if self.dialect == Dialect::JsonSchema => {
                    members.extend([first, single('-'), last]);
                }
                _ => return Err(Reason::BadRange(start[..start.len() - self.rest.len()].to_owned())),
            }
        }
        Ok(self.class_node(&members, is_negated))
    }

    fn class_member(&mut self) -> Parsed<Member> {
        match self.next().ok_or(Reason::Unclosed('['))? {
            '\\' => self.next().ok_or(Reason::FinalBackslash).and_then(|first| self.escape(first)),
            character => Ok(single(character)),
        }
    }

    fn class_node(&mut self, members: &[Member], is_negated: bool) -> Node {
        let folding = match (self.flags.has(RegexFlags::IGNORE_CASE), self.flags.has(RegexFlags::ASCII)) {
            (false, _) => Folding::None,
            (true, true) => Folding::Ascii,
            (true, false) => Folding::Unicode,
        };
        match *members {
            [Member::Range(first, last)] if first == last && !is_negated && folding == Folding::None => {
                Node::Character(first)
            }
            _ => {
                self.classes.push(Class::new(members, is_negated, folding));
                Node::Class(self.classes.len() - 1)
            }
        }
    }

    /// Reads an escape that stands for characters. `first` is what follows the backslash.
    fn escape(&mut self, first: char) -> Parsed<Member> {
        let is_python = self.dialect == Dialect::Python;
        let code = match first {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' => {
                return Ok(Member::Category(self.category(first.to_ascii_lowercase()), first.is_lowercase()));
            }
            'p' | 'P' if !is_python => {
                let category = self.braced().and_then(Category::general).ok_or(Reason::BadCategory)?;
                return Ok(Member::Category(category, first == 'p'));
            }
            'u' if !is_python && self.rest.starts_with('{') => {
                self.braced().and_then(|digits| u32::from_str_radix(digits, 16).ok())
            }
            'x' => self.hexadecimal(2),
            'u' => self.hexadecimal(4),
            'U' if is_python => self.hexadecimal(8),
            '0'..='7' => {
                let digits = [first].into_iter().chain(self.take_while(2, |digit| digit.is_digit(8)).chars());
                u8::from_str_radix(&String::from_iter(digits), 8).ok().map(u32::from)
            }
            _ if first.is_ascii_alphanumeric() => control_character(first).map(u32::from),
            _ => Some(first.into()),
        };
        let code = code.filter(|&code| code <= char::MAX.into()).ok_or(Reason::BadEscape(first))?;
        Ok(Member::Range(code, code))
    }

    /// Returns the category of `\d`, `\w` or `\s`.
    fn category(&self, letter: char) -> Category {
        let is_ascii = self.flags.has(RegexFlags::ASCII);
        match (letter, is_ascii || self.dialect == Dialect::JsonSchema) {
            ('d', true) => Category::AsciiDigit,
            ('d', false) => Category::Digit,
            ('w', true) => Category::AsciiWord,
            ('w', false) => Category::Word,
            _ if is_ascii => Category::AsciiSpace,
            _ => Category::Space,
        }
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let digits = self.take_while(length, |digit| digit.is_ascii_hexdigit());
        u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length)
    }

    fn braced(&mut self) -> Option<&'a str> {
        let inside;
        (inside, self.rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        Some(inside)
    }

    fn require_python(&self, what: &'static str) -> Parsed<()> {
        if self.dialect == Dialect::Python { Ok(()) } else { Err(Reason::NotJsonSchema(what)) }
    }

    /// Reads up to `most` characters that pass the test.
    fn take_while(&mut self, most: usize, test: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.chars().take(most).take_while(|&character| test(character)).map(char::len_utf8).sum();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.take_while(1, |_| true).chars().next()
    }
}

fn single(character: char) -> Member {
    Member::Range(character.into(), character.into())
}

/// Returns the character that a backslash and this letter stand for, as in `\n`.
pub(crate) fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|at| char::from(7 + at as u8))
}
