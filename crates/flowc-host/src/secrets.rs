//! Keeps credentials out of answers, since servers and client libraries repeat them in errors and debugging pages.

#[cfg(feature = "http")]
use flowc_vm::{Object, Value, View};

/// Each secret, and what stands in its place. The longest is first, since one may hold another.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn add(&mut self, secret: &str, stand_in: &str) {
        if !secret.is_empty() {
            let place = self.0.partition_point(|(known, _)| known.len() >= secret.len());
            self.0.insert(place, (secret.to_owned(), stand_in.to_owned()));
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let (mut hidden, mut rest) = (String::new(), text);
        while let Some((before, stand_in, after)) = self.split(rest) {
            hidden.extend([before, stand_in]);
            rest = after;
        }
        hidden + rest
    }

    /// The text before the first secret, its stand-in, and the text after it.
    fn split<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str, &'a str)> {
        text.char_indices().find_map(|(at, _)| {
            let (before, rest) = text.split_at(at);
            self.0.iter().find_map(|(secret, stand_in)| {
                let after = secret.chars().try_fold(rest, strip_letter).or_else(|| rest.strip_prefix(secret))?;
                Some((before, stand_in.as_str(), after))
            })
        })
    }
}

#[cfg(feature = "http")]
impl Secrets {
    pub fn are_in(&self, text: &str) -> bool {
        self.split(text).is_some()
    }

    /// The stand-in of a secret that is short enough to be a dummy, if `hidden` holds it.
    pub fn short_one_hidden_in(&self, hidden: &Value) -> Option<&str> {
        let mut stand_ins = self.0.iter().filter(|(secret, _)| secret.len() < 8).map(|(_, stand_in)| &**stand_in);
        stand_ins.find(|stand_in| hidden.to_json().is_ok_and(|json| json.contains(stand_in)))
    }

    pub fn hide_in(&self, value: &Value) -> Value {
        match value.view() {
            _ if self.0.is_empty() => value.clone(),
            View::Text(text) => self.hide(text).into(),
            View::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            View::Object(object) => {
                object.iter().map(|(key, item)| (self.hide(key), self.hide_in(item))).collect::<Object>().into()
            }
            View::Integer(number) if self.are_in(&number.to_string()) => self.hide(&number.to_string()).into(),
            _ => value.clone(),
        }
    }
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

/// What follows `letter`, if `text` starts with it: plainly, or escaped for a URL, JSON or HTML.
/// Encoders differ in which letters they escape, so each letter is matched by itself.
fn strip_letter(text: &str, letter: char) -> Option<&str> {
    let is_code = |digits: &str, radix, code: u32| u32::from_str_radix(digits, radix) == Ok(code);
    let strip_hex = |text, mark: &str, width, code| {
        let (digits, rest) = str::split_at_checked(str::strip_prefix(text, mark)?, width)?;
        is_code(digits, 16, code).then_some(rest)
    };
    let escaped = match text.as_bytes().first()? {
        b'%' => {
            letter.encode_utf8(&mut [0; 4]).bytes().try_fold(text, |text, byte| strip_hex(text, "%", 2, byte.into()))
        }
        b'+' if letter == ' ' => Some(&text[1..]),
        b'\\' if text.starts_with("\\u") => {
            letter.encode_utf16(&mut [0; 2]).iter().try_fold(text, |text, &unit| strip_hex(text, "\\u", 4, unit.into()))
        }
        b'\\' => text[1..].strip_prefix(letter),
        b'&' => text.bytes().take(10).position(|byte| byte == b';').and_then(|end| {
            let name = &text[1..end];
            let is_letter = match (name.strip_prefix("#x"), name.strip_prefix('#')) {
                (Some(digits), _) => is_code(digits, 16, letter.into()),
                (_, Some(digits)) => is_code(digits, 10, letter.into()),
                _ => {
                    matches!((name, letter), ("amp", '&') | ("lt", '<') | ("gt", '>') | ("quot", '"') | ("apos", '\''))
                }
            };
            is_letter.then(|| &text[end + 1..])
        }),
        _ => None,
    };
    escaped.or_else(|| text.strip_prefix(letter))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Secrets;

    fn spell(letter: char, way: u8) -> String {
        let bytes = letter.to_string().into_bytes();
        match way {
            0 => bytes.iter().map(|byte| format!("%{byte:02X}")).collect(),
            1 => bytes.iter().map(|byte| format!("%{byte:02x}")).collect(),
            2 => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
            3 => format!("&#{};", u32::from(letter)),
            4 => format!("&#x{:X};", u32::from(letter)),
            _ => match letter {
                '/' | '"' | '\\' => format!("\\{letter}"),
                '&' => "&amp;".into(),
                ' ' => "+".into(),
                _ => letter.into(),
            },
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_secret_is_hidden_however_each_letter_is_escaped(
            secret in r#"k[a-c/+="\\& é😀]{3,12}"#,
            ways in prop::collection::vec(0..8u8, 13),
        ) {
            let mut secrets = Secrets::default();
            secrets.add(&secret, "[k]");
            let spelled: String = secret.chars().zip(ways).map(|(letter, way)| spell(letter, way)).collect();
            prop_assert_eq!(secrets.hide(&format!("%é &é; {spelled}, {secret}.")), "%é &é; [k], [k].");
        }
    }
}
