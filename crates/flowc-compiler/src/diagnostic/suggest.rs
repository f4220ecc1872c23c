//! "Did you mean": the known word that a mistyped one most resembles.

/// Edit distance is quadratic in the length of the words, and nobody types longer names than this.
const LONGEST_WORD: usize = 80;

/// The candidate closest to `word`, if it is close enough to be what was meant. Ties go to the earliest.
///
/// The cost is linear in the candidates. Where the project sets their number, go through a [`Suggester`].
pub(crate) fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.is_empty() || word.len() > LONGEST_WORD {
        return None;
    }
    let folded = fold(word);
    let length = folded.chars().count();
    let mut allowed = if length < 3 { 0 } else { (length / 3).min(3) };
    let mut best = None;
    for candidate in candidates {
        if candidate == word || candidate.len() > LONGEST_WORD {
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

/// `on_true`, `on-true` and `OnTrue` are all ways to misremember `onTrue`.
fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Suggests until a budget of comparisons is spent, so that a project with very many names and very many mistakes
/// is still checked in linear time. Only the hints are lost.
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
    fn finds_slips_and_other_spellings() {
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
