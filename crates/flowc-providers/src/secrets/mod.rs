//! Keeps credentials out of a run, since servers and client libraries repeat them in errors and debugging pages.
//!
//! [`Secrets`] is a set of texts to mask, each with the stand-in that replaces it. All of them are searched for at once,
//! first in a text as it is and then with its [escapes] undone, so the time is linear in the length of the text.
//!
//! The secrets of `http` nodes are masked for the whole run. No state is kept for that: every secret that the run's
//! program names is masked in all that any provider sends back. So it makes no difference which branch, process or
//! worker sent the secret, or when.

mod answer;
mod escapes;
#[cfg(feature = "http")]
mod named;
#[cfg(all(test, feature = "http"))]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use flowc_runtime::provider::Redactor;
use flowc_vm::Answer;

/// How many layers of escapes are undone. A URL in JSON in an HTML page has three.
const ESCAPE_LAYERS: usize = 3;

/// A secret of fewer bytes may match ordinary text by chance.
const SHORT: usize = 8;

/// Texts to mask. Cloning is cheap, and an empty set allocates nothing.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Option<Arc<Patterns>>);

#[derive(Clone, Default)]
struct Patterns {
    list: Vec<Pattern>,
    /// The name and value of each secret that an `http` node can send.
    #[cfg(feature = "http")]
    named: Vec<(String, String)>,
    /// Whether some pattern could be part of a number.
    has_numerals: bool,
    /// Built for the first search.
    searcher: OnceLock<AhoCorasick>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    stand_in: String,
    is_short: bool,
}

/// The bytes of a text at which a pattern stands.
struct Match<'a> {
    range: Range<usize>,
    pattern: &'a Pattern,
}

impl Redactor for Secrets {
    fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn redact(&self, text: &str) -> String {
        self.hide(text)
    }

    fn redact_stream(&self, buffer: &mut String, piece: &str) -> String {
        self.hide_in_stream(buffer, piece)
    }

    fn redact_answer(&self, answer: Answer) -> (Answer, Option<&str>) {
        self.hide_in_answer(answer)
    }
}

impl Secrets {
    pub fn add(&mut self, secret: &str, stand_in: &str) {
        self.add_pattern(secret, stand_in, secret.len() < SHORT);
    }

    fn add_pattern(&mut self, secret: &str, stand_in: &str, is_short: bool) {
        if secret.is_empty() {
            return;
        }
        let patterns = Arc::make_mut(self.0.get_or_insert_default());
        patterns.searcher.take();
        patterns.has_numerals |= secret.bytes().all(|byte| byte.is_ascii_digit() || b"+-.e".contains(&byte));
        // Undoing a text's escapes also undoes whatever looks like one in the secret itself.
        let layers = std::iter::successors(Some(secret.to_owned()), |text| escapes::unescape(text));
        // A form writes a space as `+`.
        for text in layers.take(1 + ESCAPE_LAYERS).flat_map(|text| [text.replace(' ', "+"), text]) {
            if patterns.list.iter().all(|known| known.text != text) {
                patterns.list.push(Pattern { text, stand_in: stand_in.to_owned(), is_short });
            }
        }
    }

    /// The text with each secret replaced by its stand-in.
    pub fn hide(&self, text: &str) -> String {
        replace(text, &self.find(text))
    }

    /// The secrets in a text, in order of their start, and the longest first. They may overlap.
    fn find(&self, text: &str) -> Vec<Match<'_>> {
        let mut matches = self.0.as_ref().map(|patterns| patterns.find(text, ESCAPE_LAYERS)).unwrap_or_default();
        matches.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
        matches
    }
}

impl Patterns {
    fn find(&self, text: &str, layers: usize) -> Vec<Match<'_>> {
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                // A prefilter compares a whole pattern at each near miss, which is not linear.
                .prefilter(false)
                .build(self.list.iter().map(|pattern| &pattern.text))
                .expect("the searcher has room for hundreds of megabytes of secrets")
        });
        if text.len() < searcher.min_pattern_len() {
            return Vec::new();
        }
        let unescaped = (layers > 0).then(|| escapes::unescape(text)).flatten();
        let mut matches = unescaped.map(|unescaped| self.find(&unescaped, layers - 1)).unwrap_or_default();
        escapes::map_back(text, matches.iter_mut().flat_map(|found| [&mut found.range.start, &mut found.range.end]));
        let plain = searcher.find_iter(text);
        matches.extend(plain.map(|found| Match { range: found.range(), pattern: &self.list[found.pattern()] }));
        matches
    }
}

fn replace(text: &str, matches: &[Match<'_>]) -> String {
    let (mut hidden, mut done) = (String::with_capacity(text.len()), 0);
    for Match { range, pattern } in matches {
        if range.start >= done {
            hidden.extend([&text[done..range.start], &pattern.stand_in]);
        }
        done = done.max(range.end);
    }
    hidden + &text[done..]
}

#[cfg(any(feature = "mcp", feature = "models"))]
impl Secrets {
    /// A key or password. One of under four letters is a dummy, and would be found in any text.
    pub fn add_credential(&mut self, text: &str, stand_in: &str) {
        if text.len() >= 4 {
            self.add(text, stand_in);
        }
    }

    /// A setting that may or may not be a token. Short ones, such as `true`, are not.
    pub fn add_setting(&mut self, text: &str, stand_in: &str) {
        if text.len() >= 8 {
            self.add(text, stand_in);
        }
    }

    /// Servers take tokens in every part of an address but its origin.
    pub fn add_address(&mut self, address: &str) {
        use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
        const STAND_IN: &str = "[secret]";
        let Ok(url) = reqwest::Url::parse(address) else { return self.add_setting(address, STAND_IN) };
        let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();

        let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
        self.add_credential(&password, STAND_IN);
        self.add_setting(&user, STAND_IN);
        if !(user.is_empty() && password.is_empty()) {
            self.add(&format!("{user}:{password}@"), "");
            self.add_credential(&BASE64_STANDARD_NO_PAD.encode(format!("{user}:{password}")), STAND_IN);
        }
        // A gateway's path also has words, such as `anthropic`, that messages need.
        let is_word = |step: &str| step.len() < 16 && step.bytes().all(|byte| byte.is_ascii_lowercase());
        for step in url.path().split('/').filter(|step| !is_word(step)) {
            self.add_setting(&decode(step), STAND_IN);
        }
        for pair in url.query().into_iter().chain(url.fragment()).flat_map(|pairs| pairs.split('&')) {
            self.add_credential(&decode(pair), STAND_IN);
            self.add_setting(&decode(pair.split_once('=').unwrap_or_default().1), STAND_IN);
        }
    }
}
