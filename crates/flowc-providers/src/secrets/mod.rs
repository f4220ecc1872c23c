//! Masks credentials in what servers send back, since servers and client libraries repeat them in errors and debug
//! pages.
//!
//! [`Secrets`] is a set of texts to mask, each with the placeholder that replaces it. One Aho-Corasick automaton
//! searches for all of them at once, first in a text as it is and then with its [escapes] decoded, so the time is
//! linear in the length of the text. A secret is also registered in the encodings in which a server may repeat it, such
//! as Base64.
//!
//! The secrets that nodes name are masked for the whole run, and no state is kept for that: every secret that the run's
//! program names is masked in everything that any provider sends back. So it makes no difference which branch, process
//! or worker sent the secret, or when.

mod escapes;
mod files;
#[cfg(any(feature = "http", feature = "models"))]
pub(crate) mod source;
#[cfg(all(test, feature = "http"))]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
#[cfg(any(feature = "http", feature = "models"))]
use base64::prelude::BASE64_STANDARD;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use flowc_runtime::provider::Redactor;
use flowc_vm::protocol::File;
use flowc_vm::{Answer, Object, Value, View};

use self::escapes::MAX_EXPANSION;

/// How many layers of escapes are undone. A URL in JSON in an HTML page has three.
const ESCAPE_LAYERS: usize = 3;

/// A secret of fewer bytes may match ordinary text by chance.
const SHORT_SECRET: usize = 8;

/// A piece of Base64 with fewer characters would match unrelated Base64 by chance.
#[cfg(any(feature = "http", feature = "models"))]
const MIN_BASE64: usize = 6;

/// A password with fewer bytes is a dummy, such as the `x` that some services want after a key.
#[cfg(any(feature = "http", feature = "models"))]
const MIN_PASSWORD: usize = 4;

/// Texts to mask. Cloning is cheap, and an empty set allocates nothing.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Option<Arc<Patterns>>);

#[derive(Clone, Default)]
struct Patterns {
    list: Vec<Pattern>,
    /// The name and value of each secret that a node can send.
    #[cfg(any(feature = "http", feature = "models"))]
    named: Vec<(String, String)>,
    /// Whether some pattern could be part of a number.
    has_numerals: bool,
    /// Built for the first search.
    searcher: OnceLock<AhoCorasick>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    placeholder: String,
    is_short: bool,
}

/// An occurrence of a pattern in a text.
struct Match<'a> {
    range: Range<usize>,
    pattern: &'a Pattern,
}

impl Redactor for Secrets {
    fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn redact(&self, text: &str) -> String {
        self.mask(text)
    }

    fn redact_stream(&self, buffer: &mut String, piece: &str) -> String {
        self.mask_stream(buffer, piece)
    }

    fn redact_answer(&self, answer: Answer) -> (Answer, Option<&str>) {
        self.mask_answer(answer)
    }
}

impl Secrets {
    pub fn add(&mut self, secret: &str, placeholder: &str) {
        self.add_pattern(secret, placeholder, secret.len() < SHORT_SECRET);
    }

    fn add_pattern(&mut self, secret: &str, placeholder: &str, is_short: bool) {
        if secret.is_empty() {
            return;
        }
        let patterns = Arc::make_mut(self.0.get_or_insert_default());
        patterns.searcher.take();
        patterns.has_numerals |= secret.bytes().all(|byte| byte.is_ascii_digit() || b"+-.e".contains(&byte));
        // Undoing a text's escapes also undoes whatever looks like one in the secret itself.
        let layers = std::iter::successors(Some(secret.to_owned()), |text| escapes::unescape(text));
        // Form encoding writes a space as `+`.
        for text in layers.take(1 + ESCAPE_LAYERS).flat_map(|text| [text.replace(' ', "+"), text]) {
            if patterns.list.iter().all(|known| known.text != text) {
                patterns.list.push(Pattern { text, placeholder: placeholder.to_owned(), is_short });
            }
        }
    }

    /// The text with each secret replaced by its placeholder.
    pub fn mask(&self, text: &str) -> String {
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
    fn searcher(&self) -> &AhoCorasick {
        self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                // A prefilter compares a whole pattern at each near miss, which is not linear.
                .prefilter(false)
                .build(self.list.iter().map(|pattern| &pattern.text))
                .expect("the searcher has room for hundreds of megabytes of secrets")
        })
    }

    fn find(&self, text: &str, layers: usize) -> Vec<Match<'_>> {
        let searcher = self.searcher();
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
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for Match { range, pattern } in matches {
        if range.start >= done {
            masked.extend([&text[done..range.start], &pattern.placeholder]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

impl Secrets {
    /// Masks every secret in an answer. If one of them was short enough to have matched by chance, its placeholder is
    /// returned too, so that the user can be warned.
    pub fn mask_answer(&self, answer: Answer) -> (Answer, Option<&str>) {
        let mut masker = Masker { secrets: self, short_secret: None };
        let masked = answer.map_data(|data| masker.value(data));
        (masked.unwrap_or_else(|_| Answer::error("the answer holds a secret").permanent()), masker.short_secret)
    }

    /// Adds a piece of a stream to `buffer`, and takes out the masked text that can be shown now.
    ///
    /// A secret can be split between pieces, so the last word stays in `buffer` until it is complete. The caller shows
    /// what is left there, masked, at the end of the stream.
    pub fn mask_stream(&self, buffer: &mut String, piece: &str) -> String {
        buffer.push_str(piece);
        let mut cut = self.start_of_unfinished_secret(buffer);
        let mut matches = self.find(buffer);
        for found in matches.iter().rev() {
            if found.range.end > cut {
                cut = cut.min(found.range.start);
            }
        }
        matches.retain(|found| found.range.end <= cut);
        let shown = replace(&buffer[..cut], &matches);
        buffer.drain(..cut);
        shown
    }

    /// The earliest offset at which a secret that goes on after the end of `text` could begin.
    fn start_of_unfinished_secret(&self, text: &str) -> usize {
        let patterns = || self.0.iter().flat_map(|patterns| &patterns.list).map(|pattern| &pattern.text);
        let longest = patterns().map(String::len).max().unwrap_or(0) * MAX_EXPANSION;
        let mut spaces = patterns().map(|pattern| pattern.matches(' ').count()).max().unwrap_or(0);
        let is_outside = |&(offset, character): &(usize, char)| match character {
            _ if text.len() - offset > longest => true,
            ' ' => spaces.checked_sub(1).map(|left| spaces = left).is_none(),
            _ => !character.is_ascii_graphic() && !patterns().any(|pattern| pattern.contains(character)),
        };
        text.char_indices().rev().find(is_outside).map_or(0, |(offset, character)| offset + character.len_utf8())
    }
}

/// Masks the secrets in a value. Each method returns `None` if there is nothing to mask, so that an ordinary answer is
/// not copied.
struct Masker<'a> {
    secrets: &'a Secrets,
    short_secret: Option<&'a str>,
}

impl Masker<'_> {
    fn text(&mut self, text: &str) -> Option<String> {
        let matches = self.secrets.find(text);
        let short = matches.iter().find(|found| found.pattern.is_short);
        self.short_secret = self.short_secret.or(short.map(|found| found.pattern.placeholder.as_str()));
        (!matches.is_empty()).then(|| replace(text, &matches))
    }

    fn value(&mut self, value: &Value) -> Option<Value> {
        match value.view() {
            View::Null | View::Bool(_) => None,
            View::Text(text) => self.text(text).map(Value::from),
            View::Array(items) => self.items(items),
            View::Object(object) if let Some(file) = File::read(value) => self.file(object, file),
            View::Object(object) => self.entries(object),
            // The value is a number. If its digits hold a secret, it becomes text.
            _ if self.secrets.0.as_ref()?.has_numerals => self.text(&value.to_json().ok()?).map(Value::from),
            _ => None,
        }
    }

    fn items(&mut self, items: &[Value]) -> Option<Value> {
        let mut masked = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(item) = self.value(item) {
                masked.get_or_insert_with(|| items.to_vec())[index] = item;
            }
        }
        masked.map(Value::from)
    }

    fn entries(&mut self, object: &Object) -> Option<Value> {
        let mut masked: Option<Object> = None;
        for (index, (key, item)) in object.iter().enumerate() {
            let (new_key, new_item) = (self.text(key), self.value(item));
            if masked.is_none() && (new_key.is_some() || new_item.is_some()) {
                masked = Some(object.iter().take(index).map(|(key, item)| (key, item.clone())).collect());
            }
            if let Some(masked) = &mut masked {
                masked.insert(new_key.as_deref().unwrap_or(key), new_item.unwrap_or_else(|| item.clone()));
            }
        }
        masked.map(Value::from)
    }
}

/// The secrets that `http` and `agent` nodes name.
#[cfg(any(feature = "http", feature = "models"))]
impl Secrets {
    /// Takes the name and value of each secret.
    pub fn named(values: Vec<(String, String)>) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in &values {
            secrets.add_encodings(value, &format!("[secret {name}]"));
        }
        if let Some(patterns) = &mut secrets.0 {
            Arc::make_mut(patterns).named = values;
        }
        secrets
    }

    /// What [`named`](Self::named) was given.
    pub fn values(&self) -> &[(String, String)] {
        self.0.as_ref().map_or(&[], |patterns| &patterns.named)
    }

    /// Whether the text holds any of the secrets.
    #[cfg(feature = "http")]
    pub fn occur_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// Adds a header's value, and each credential inside it, in the usual encodings.
    pub fn add_encodings(&mut self, value: &str, placeholder: &str) {
        // A value may include its scheme, as in `Bearer abc`, and a server repeats the token without it.
        let token = value.split_once(' ').map(|(_, token)| token.trim()).filter(|token| token.len() >= SHORT_SECRET);
        // A server decodes the credentials of Basic authentication.
        let decoded =
            BASE64_STANDARD.decode(token.unwrap_or(value)).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let basic = decoded.as_deref().filter(|text| text.contains(':') && !text.contains(char::is_control));
        // A service that takes a key has it in place of the user's name.
        let password = basic
            .and_then(|text| text.split_once(':'))
            .and_then(|(user, password)| [password, user].into_iter().find(|part| part.len() >= MIN_PASSWORD));
        for secret in [Some(value), token, basic, password].into_iter().flatten() {
            self.add(secret, placeholder);
            encodings(secret.as_bytes()).iter().for_each(|encoded| self.add_pattern(encoded, placeholder, false));
        }
    }
}

/// The other forms in which a server may repeat a secret: Base64, hexadecimal and Latin-1.
#[cfg(any(feature = "http", feature = "models"))]
fn encodings(secret: &[u8]) -> Vec<String> {
    let mut base64 = vec![BASE64_STANDARD.encode(secret), BASE64_STANDARD_NO_PAD.encode(secret)];
    // Inside a longer text, such as `user:password`, a secret can start at any of the three bytes that Base64 encodes
    // together. The characters at its edges depend on its neighbours, and are left out.
    for offset in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], secret].concat());
        base64.extend(encoded.get((8 * offset).div_ceil(6)..8 * (offset + secret.len()) / 6).map(str::to_owned));
    }
    base64.retain(|encoded| encoded.len() >= MIN_BASE64);
    let mut all: Vec<_> = base64.iter().map(|encoded| encoded.replace('+', "-").replace('/', "_")).collect();
    all.extend(base64);
    if secret.len() >= SHORT_SECRET {
        let hexadecimal: String = secret.iter().map(|byte| format!("{byte:02x}")).collect();
        all.extend([hexadecimal.to_ascii_uppercase(), hexadecimal]);
    }
    // Many servers read a header's bytes as Latin-1.
    all.push(secret.iter().copied().map(char::from).collect());
    all
}

/// The credentials in the settings of models and MCP servers.
#[cfg(any(feature = "mcp", feature = "models"))]
impl Secrets {
    /// Adds a key or password. One that is shorter than four bytes is a dummy that would match any text, and is
    /// ignored.
    pub fn add_credential(&mut self, text: &str, placeholder: &str) {
        if text.len() >= 4 {
            self.add(text, placeholder);
        }
    }

    /// Adds a setting that might be a token. A short one, such as `true`, is not, and is ignored.
    pub fn add_setting(&mut self, text: &str, placeholder: &str) {
        if text.len() >= 8 {
            self.add(text, placeholder);
        }
    }

    /// Adds the parts of a URL that might be tokens. Servers accept tokens anywhere but in the origin.
    pub fn add_address(&mut self, address: &str) {
        const PLACEHOLDER: &str = "[secret]";
        let Ok(url) = reqwest::Url::parse(address) else { return self.add_setting(address, PLACEHOLDER) };
        let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();

        let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
        self.add_credential(&password, PLACEHOLDER);
        self.add_setting(&user, PLACEHOLDER);
        if !(user.is_empty() && password.is_empty()) {
            self.add(&format!("{user}:{password}@"), "");
            self.add_credential(&BASE64_STANDARD_NO_PAD.encode(format!("{user}:{password}")), PLACEHOLDER);
        }
        // A gateway's path also has words, such as `anthropic`, that must stay readable in error messages.
        let is_word = |step: &str| step.len() < 16 && step.bytes().all(|byte| byte.is_ascii_lowercase());
        for step in url.path().split('/').filter(|step| !is_word(step)) {
            self.add_setting(&decode(step), PLACEHOLDER);
        }
        for pair in url.query().into_iter().chain(url.fragment()).flat_map(|pairs| pairs.split('&')) {
            self.add_credential(&decode(pair), PLACEHOLDER);
            self.add_setting(&decode(pair.split_once('=').unwrap_or_default().1), PLACEHOLDER);
        }
    }
}
