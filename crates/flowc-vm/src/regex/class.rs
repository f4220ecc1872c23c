//! Character classes, such as `[a-z_]`, `\d` and `.`.
//!
//! A class holds ranges of code points, and categories that are tested by looking the character up in Unicode's tables.
//! Creating a class therefore costs no more than reading its text.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::python::is_space;

/// A set of characters that has a name in a pattern.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Category {
    Digit,
    Word,
    Space,
    AsciiDigit,
    AsciiWord,
    AsciiSpace,
    /// The general categories whose short names start with this text, as in `\p{L}`.
    General(&'static str),
}

#[rustfmt::skip]
const GENERAL_CATEGORIES: [(&str, GeneralCategory); 30] = {
    use GeneralCategory::*;
    [
        ("Lu", UppercaseLetter), ("Ll", LowercaseLetter), ("Lt", TitlecaseLetter), ("Lm", ModifierLetter),
        ("Lo", OtherLetter), ("Mn", NonspacingMark), ("Mc", SpacingMark), ("Me", EnclosingMark), ("Nd", DecimalNumber),
        ("Nl", LetterNumber), ("No", OtherNumber), ("Pc", ConnectorPunctuation), ("Pd", DashPunctuation),
        ("Ps", OpenPunctuation), ("Pe", ClosePunctuation), ("Pi", InitialPunctuation), ("Pf", FinalPunctuation),
        ("Po", OtherPunctuation), ("Sm", MathSymbol), ("Sc", CurrencySymbol), ("Sk", ModifierSymbol),
        ("So", OtherSymbol), ("Zs", SpaceSeparator), ("Zl", LineSeparator), ("Zp", ParagraphSeparator), ("Cc", Control),
        ("Cf", Format), ("Cs", Surrogate), ("Co", PrivateUse), ("Cn", Unassigned),
    ]
};

impl Category {
    /// Returns the general category that has this name of one or two letters.
    pub fn general(name: &str) -> Option<Category> {
        let (full, _) = GENERAL_CATEGORIES.iter().find(|(full, _)| !name.is_empty() && full.starts_with(name))?;
        Some(Category::General(&full[..name.len()]))
    }

    pub fn contains(self, character: char) -> bool {
        use GeneralCategoryGroup::{Letter, Number};
        match self {
            Category::Digit if !character.is_ascii() => character.general_category() == GeneralCategory::DecimalNumber,
            Category::Word if !character.is_ascii() => matches!(character.general_category_group(), Letter | Number),
            Category::Digit | Category::AsciiDigit => character.is_ascii_digit(),
            Category::Word | Category::AsciiWord => character.is_ascii_alphanumeric() || character == '_',
            Category::Space => is_space(character),
            Category::AsciiSpace => matches!(character, ' ' | '\t'..='\r'),
            Category::General(prefix) => {
                let found = character.general_category();
                GENERAL_CATEGORIES.iter().any(|(name, category)| *category == found && name.starts_with(prefix))
            }
        }
    }
}

/// Which letters match their other case.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Folding {
    None,
    Ascii,
    Unicode,
}

/// One member of a class.
#[derive(Clone, Copy)]
pub(super) enum Member {
    /// The code points from the first to the second, inclusive.
    Range(u32, u32),
    /// The characters in a category if the flag is true, and otherwise those outside it.
    Category(Category, bool),
}

pub(super) struct Class {
    /// The ranges, sorted and without overlaps.
    ranges: Vec<(u32, u32)>,
    categories: Vec<(Category, bool)>,
    has_general_category: bool,
    is_negated: bool,
    folding: Folding,
}

impl Class {
    pub fn new(members: &[Member], is_negated: bool, folding: Folding) -> Class {
        let (mut ranges, mut categories) = (Vec::new(), Vec::new());
        for &member in members {
            match member {
                Member::Range(first, last) => {
                    ranges.push((first, last));
                    // Some letters have several lower-case forms, as `σ` and `ς` do, which fold to the same one.
                    let single = char::from_u32(first).filter(|_| first == last && folding == Folding::Unicode);
                    ranges.extend(single.map(|single| u32::from(fold(single))).map(|folded| (folded, folded)));
                }
                Member::Category(category, is_inside) => categories.push((category, is_inside)),
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|later, earlier| {
            let overlaps = later.0 <= earlier.1;
            if overlaps {
                earlier.1 = earlier.1.max(later.1);
            }
            overlaps
        });
        let has_general_category = categories.iter().any(|(category, _)| matches!(category, Category::General(_)));
        Class { ranges, categories, has_general_category, is_negated, folding }
    }

    /// Returns the steps that testing this character costs. Most tests of ASCII need none of Unicode's tables.
    pub fn cost(&self, character: char) -> usize {
        if character.is_ascii() && !self.has_general_category {
            self.categories.len() + usize::from(self.folding != Folding::None)
        } else {
            8 * self.categories.len() + if self.folding == Folding::Unicode { 16 } else { 0 }
        }
    }

    pub fn contains(&self, character: char) -> bool {
        let is_in_range = |character: char| {
            let at = self.ranges.partition_point(|&(_, last)| last < u32::from(character));
            self.ranges.get(at).is_some_and(|&(first, _)| first <= u32::from(character))
        };
        let is_listed = match self.folding {
            Folding::None => is_in_range(character),
            Folding::Unicode if !character.is_ascii() => {
                let folded = fold(character);
                [character, folded, upper(folded)].into_iter().any(is_in_range)
            }
            _ => is_in_range(character.to_ascii_lowercase()) || is_in_range(character.to_ascii_uppercase()),
        };
        let is_in_category = |&(category, is_inside): &(Category, bool)| category.contains(character) == is_inside;
        (is_listed || self.categories.iter().any(is_in_category)) != self.is_negated
    }
}

/// Returns the upper case of a character, if that is a single character.
fn upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    upper.next().filter(|_| upper.len() == 0).unwrap_or(character)
}

/// Returns the same character for all the cases of a letter.
fn fold(character: char) -> char {
    upper(character).to_lowercase().next().unwrap_or(character)
}
