//! "Did you mean" suggestions: finds the known word that is closest to a misspelled one.
//!
//! Words are compared by edit distance, in which swapping two letters counts as one edit, after case and separators are
//! ignored. The allowed distance grows with the length of the word, so short names do not get arbitrary suggestions.

/// Longer words get no suggestion, because edit distance takes time quadratic in their length.
const MAX_WORD_LENGTH: usize = 80;

/// Returns the candidate that is closest to `word`, if it is close enough to be what was meant. Ties go to the
/// earliest.
///
/// The cost is linear in the number of candidates. If that number depends on the project, use a [`Suggester`].
pub(crate) fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.is_empty() || word.len() > MAX_WORD_LENGTH {
        return None;
    }
    let folded = fold(word);
    let length = folded.chars().count();
    let mut allowed = if length < 3 { 0 } else { (length / 3).min(3) };
    let mut best = None;
    for candidate in candidates {
        if candidate == word || candidate.len() > MAX_WORD_LENGTH {
            continue;
        }
        let other = fold(candidate);
        if other == folded {
            return Some(candidate);
        }
        if other.chars().count().abs_diff(length) <= allowed {
            let distance = strsim::osa_distance(&folded, &other);
            if distance <= allowed {
                best = Some(candidate);
                allowed = distance - 1;
            }
        }
    }
    best
}

/// Whether two names differ by a slip of the finger, and are unlikely to be two words that someone chose.
///
/// This is stricter than [`suggest`], for a finding that rests on nothing but the likeness of the names. It accepts
/// `penalty` and `penatly`, but not `item` and `items`, `rate` and `date`, or `plan_a` and `plan_b`.
pub(crate) fn is_typo(one: &str, other: &str) -> bool {
    if one == other || one.len().max(other.len()) > MAX_WORD_LENGTH || one.len().abs_diff(other.len()) > 3 {
        return false;
    }
    let (mut short, mut long) = (Vec::from_iter(fold(one).chars()), Vec::from_iter(fold(other).chars()));
    if short.len() > long.len() {
        std::mem::swap(&mut short, &mut long);
    }
    let Some(at) = (0..long.len()).find(|&at| short.get(at) != Some(&long[at])) else { return true };
    if long.len() < 3 || long[at].is_numeric() || short.get(at).is_some_and(|letter| letter.is_numeric()) {
        return false;
    }
    let is_last = at + 1 == long.len();
    match long.len() - short.len() {
        0 if short[at + 1..] == long[at + 1..] => {
            let has_initial = |name: &str| name.split('_').any(|part| part.chars().count() == 1);
            // A last letter tells words apart in `counted` and `counter`, or in `optiona` and `optionb`.
            let is_ending = is_last && [short[at], long[at]].iter().all(|&letter| "abcdenrstxyz".contains(letter));
            long.len() >= 6 && at > 0 && !is_ending && !has_initial(one)
        }
        0 => short[at] == long[at + 1] && short[at + 1] == long[at] && short[at + 2..] == long[at + 2..],
        1 if long.len() < 4 || short[at..] != long[at + 1..] => false,
        1 if is_last => long[at] == long[at - 1] || !"sdry".contains(long[at]),
        1 => at > 0 || long.len() >= 6,
        _ => false,
    }
}

/// Normalises a word, so that `on_true`, `on-true` and `OnTrue` all match `onTrue`.
fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Makes suggestions until a budget of comparisons is used up, so that a project with very many names and very many
/// errors is still checked in linear time. After that, findings have no suggestions.
pub(crate) struct Suggester {
    remaining: usize,
}

impl Default for Suggester {
    fn default() -> Suggester {
        Suggester { remaining: 300_000 }
    }
}

impl Suggester {
    pub fn suggest<'a>(&mut self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        if self.remaining == 0 {
            return None;
        }
        let mut compared = 0;
        let found = suggest(word, candidates.into_iter().inspect(|_| compared += 1));
        self.remaining = self.remaining.saturating_sub(compared);
        found
    }

    /// Returns the first candidate of which `word` is a [typo](is_typo).
    pub fn find_typo<'a>(&mut self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let mut affordable = candidates.into_iter().take_while(|_| self.spend());
        affordable.find(|candidate| is_typo(word, candidate))
    }

    /// Deducts one comparison, and returns whether the budget allowed for it.
    pub fn spend(&mut self) -> bool {
        self.remaining.checked_sub(1).map(|remaining| self.remaining = remaining).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_and_other_spellings() {
        let fields = ["next", "onTrue", "onFalse", "expression"];
        assert_eq!(suggest("nxet", fields), Some("next"));
        assert_eq!(suggest("on_true", fields), Some("onTrue"));
        assert_eq!(suggest("expresion", fields), Some("expression"));
        assert_eq!(suggest("colour", fields), None);
        assert_eq!(suggest("a", ["b"]), None);
    }

    #[test]
    fn a_typo_is_not_another_word() {
        for typo in ["penatly", "penlty", "pennalty", "penalti_", "penakty", "Penalty", "pen_alty", "penaltyy"] {
            assert!(is_typo(typo, "penalty"), "{typo}");
        }
        let words = "item items,rate date,plan_a plan_b,line1 line2,state stage,approve approved,min_age max_age,id di,\
            counted counter,id ids";
        for (one, other) in words.split(',').filter_map(|pair| pair.split_once(' ')) {
            assert!(!is_typo(one, other) && !is_typo(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn stops_comparing_once_the_budget_is_spent() {
        let mut suggester = Suggester { remaining: 2 };
        assert_eq!(suggester.suggest("nxet", ["body", "next"]), Some("next"));
        assert_eq!(suggester.suggest("nxet", ["body", "next"]), None);
    }
}
