//! Ends an answer at the first of a node's `stop` texts.
//!
//! Providers differ here. The Responses API has no such setting, the others limit the number of texts or refuse white
//! space, and some models reject it altogether. So each codec sends the texts that its server takes, which saves
//! tokens, and [`AnswerText`] applies all of them to whatever comes back.

/// The text of an answer as it streams in, cut at the first stop text.
pub(super) struct AnswerText<'a> {
    stops: Vec<&'a str>,
    text: String,
    /// The bytes at the start of `text` that are certain to be part of the answer.
    shown: usize,
    is_stopped: bool,
}

impl<'a> AnswerText<'a> {
    pub(super) fn new(stops: impl Iterator<Item = &'a str>) -> Self {
        let stops = stops.filter(|stop| !stop.is_empty()).collect();
        AnswerText { stops, text: String::new(), shown: 0, is_stopped: false }
    }

    /// Adds a piece, and returns the text that can be shown now. An end that may begin a stop text is held back.
    pub(super) fn push(&mut self, piece: &str) -> &str {
        if self.is_stopped {
            return "";
        }
        self.text.push_str(piece);
        let unshown = &self.text[self.shown..];
        // A model stops at the text that it completes first.
        let found = self.stops.iter().filter_map(|stop| unshown.find(stop).map(|start| (start + stop.len(), start)));
        if let Some((_, start)) = found.min() {
            self.text.truncate(self.shown + start);
            self.is_stopped = true;
            return self.flush();
        }
        let may_begin_stop = |&start: &usize| self.stops.iter().any(|stop| stop.starts_with(&unshown[start..]));
        let certain = unshown.char_indices().map(|(start, _)| start).find(may_begin_stop).unwrap_or(unshown.len());
        self.show_until(self.shown + certain)
    }

    /// Returns the text that was held back. Call it when the answer is complete.
    pub(super) fn flush(&mut self) -> &str {
        self.show_until(self.text.len())
    }

    fn show_until(&mut self, end: usize) -> &str {
        &self.text[std::mem::replace(&mut self.shown, end)..end]
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether a stop text has been found, so that the rest of the answer is discarded.
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn the_cut_does_not_depend_on_how_the_text_is_split(
            pieces in prop::collection::vec("[abé]{0,4}", 0..8),
            stops in prop::collection::vec("[abé]{1,4}", 0..3),
        ) {
            let mut expected = String::new();
            for character in pieces.concat().chars() {
                expected.push(character);
                if let Some(length) = stops.iter().filter(|stop| expected.ends_with(*stop)).map(String::len).max() {
                    expected.truncate(expected.len() - length);
                    break;
                }
            }
            let mut text = AnswerText::new(stops.iter().map(String::as_str));
            let shown: String = pieces.iter().map(|piece| text.push(piece).to_owned()).collect();
            prop_assert_eq!(&(shown + text.flush()), &expected);
            prop_assert_eq!(text.as_str(), expected);
        }
    }
}
