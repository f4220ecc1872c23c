//! Removes the think block with which a reasoning model opens its answer.
//!
//! Many servers pass a model's reasoning on as part of the text, as `<think>…</think>`. It is not meant for the user, so
//! it is left out of the result, the transcript and the streamed text. One filter serves whole answers and streams.
//! Only a block that lacks its opening tag cannot be told in a stream, and is removed from the whole answer alone.

/// The opening and closing tag of each kind of think block.
const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// Takes a model's text piece by piece, and gives back what follows its leading think blocks.
///
/// ```
/// let mut filter = flowc_vm::ThinkingFilter::default();
/// let shown: String = ["<thi", "nk>A beginner.</th", "ink>\nWater ", "it."].map(|piece| filter.push(piece)).concat();
/// assert_eq!(shown + &filter.finish(), "Water it.");
/// ```
#[derive(Debug, Default)]
pub struct ThinkingFilter {
    position: Position,
    /// Text that cannot be judged until more has come.
    held: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Position {
    #[default]
    Start,
    /// Inside a block, which this tag closes.
    Inside(&'static str),
    AfterBlock,
    Answer,
}

impl ThinkingFilter {
    /// Adds the next piece, and returns the text that may be shown now. That is often empty.
    pub fn push(&mut self, piece: &str) -> String {
        if self.position == Position::Start
            && piece.trim().is_empty()
            && !self.held.ends_with(|c: char| !c.is_whitespace())
        {
            self.held.push_str(piece);
            return String::new();
        }
        let text = std::mem::take(&mut self.held) + piece;
        let mut rest = text.as_str();
        loop {
            match self.position {
                Position::Answer => return rest.to_owned(),
                Position::Inside(closing) => match rest.split_once(closing) {
                    Some((_, after)) => (self.position, rest) = (Position::AfterBlock, after),
                    // The end of this piece may be the start of the closing tag.
                    None => break rest = &rest[rest.floor_char_boundary(rest.len().saturating_sub(closing.len()))..],
                },
                Position::Start | Position::AfterBlock => {
                    let trimmed = rest.trim_start();
                    if self.position == Position::AfterBlock {
                        rest = trimmed;
                    }
                    if let Some((opening, closing)) = TAGS.iter().find(|(opening, _)| trimmed.starts_with(opening)) {
                        (self.position, rest) = (Position::Inside(closing), &trimmed[opening.len()..]);
                    } else if TAGS.iter().any(|(opening, _)| opening.starts_with(trimmed)) {
                        break;
                    } else {
                        self.position = Position::Answer;
                    }
                }
            }
        }
        self.held = rest.to_owned();
        String::new()
    }

    /// Ends the text, and returns what was held back. A block that was never closed gives nothing.
    pub fn finish(self) -> String {
        if matches!(self.position, Position::Inside(_)) { String::new() } else { self.held }
    }
}

/// A whole answer without its thinking.
pub(crate) fn without_thinking(answer: &str) -> String {
    // Some chat templates write the opening tag into the prompt, so that the answer has only the closing one.
    // An answer that only mentions the tag is JSON, names the opening one too, or quotes it as code.
    if let Some((before, after)) = answer.split_once("</think>")
        && !(before.trim_start().starts_with('{') || before.contains("<think>") || before.ends_with('`'))
    {
        return after.trim_start().to_owned();
    }
    let mut filter = ThinkingFilter::default();
    filter.push(answer) + &filter.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stream_gives_the_same_text_however_it_is_cut(
            text in "( |\n|<think>|</think>|<thinking>|</thinking>|<th|é|a){0,10}",
            size in 1..9_usize,
        ) {
            let (mut filter, characters) = (ThinkingFilter::default(), Vec::from_iter(text.chars()));
            let shown: String = characters.chunks(size).map(|piece| filter.push(&String::from_iter(piece))).collect();
            let mut whole = ThinkingFilter::default();
            prop_assert_eq!(shown + &filter.finish(), whole.push(&text) + &whole.finish());
        }
    }
}
