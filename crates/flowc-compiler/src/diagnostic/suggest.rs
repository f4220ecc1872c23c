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
    fn stops_comparing_once_the_budget_is_spent() {
        let mut suggester = Suggester { remaining: 2 };
        assert_eq!(suggester.suggest("nxet", ["body", "next"]), Some("next"));
        assert_eq!(suggester.suggest("nxet", ["body", "next"]), None);
    }
}
