//! Removes the think block with which a reasoning model opens its answer.
//!
//! Many servers include a model's reasoning in the text of its answer, as `<think>…</think>`. The reasoning is not
//! meant for the user, so it is removed from the result, the transcript and the streamed text.
//!
//! [`ThinkingFilter`] is a small state machine that serves both streams and complete answers. One case needs the
//! complete answer: a block without an opening tag cannot be recognised in a stream, so only [`without_thinking`]
//! removes it.

/// The opening and closing tag of each kind of think block.
const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// Removes the leading think blocks from a model's answer as it streams in.
///
/// ```
/// let mut filter = flowc_vm::ThinkingFilter::default();
/// let shown: String = ["<thi", "nk>A beginner.</th", "ink>\nWater ", "it."].map(|piece| filter.push(piece)).concat();
/// assert_eq!(shown + &filter.finish(), "Water it.");
/// ```
#[derive(Debug, Default)]
pub struct ThinkingFilter {
    position: Position,
    /// Text that is buffered until later input shows whether it belongs to a think block.
    held: String,
}

/// Where in the answer the filter is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Position {
    #[default]
    Start,
    /// Inside a block that ends with this tag.
    Inside(&'static str),
    AfterBlock,
    Answer,
}

impl ThinkingFilter {
    /// Adds the next piece of the stream, and returns the text that can be shown now, which is often empty.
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

    /// Ends the stream, and returns the text that was still buffered. The text of an unclosed block is dropped.
    pub fn finish(self) -> String {
        if matches!(self.position, Position::Inside(_)) { String::new() } else { self.held }
    }
}

/// Removes the think blocks from a complete answer.
pub(crate) fn without_thinking(answer: &str) -> String {
    // Some chat templates put the opening tag into the prompt, so the answer has only the closing tag. The tag is
    // treated as ordinary text if the answer is JSON, has the opening tag too, or quotes the tag as code.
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
