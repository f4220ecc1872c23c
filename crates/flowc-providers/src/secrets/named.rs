//! The secrets that `http` nodes name, and the encodings in which a server may repeat one.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use super::{SHORT, Secrets};

/// A piece of Base64 with fewer characters would match unrelated Base64 by chance.
const MIN_BASE64: usize = 6;

/// A password with fewer bytes is a dummy, such as the `x` that some services want after a key.
const MIN_PASSWORD: usize = 4;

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

    pub fn are_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// Adds a header's value, and each credential inside it, in the usual encodings.
    pub fn add_encodings(&mut self, value: &str, stand_in: &str) {
        // A value may include its scheme, as in `Bearer abc`, and a server repeats the token without it.
        let token = value.split_once(' ').map(|(_, token)| token.trim()).filter(|token| token.len() >= SHORT);
        // A server decodes the credentials of Basic authentication.
        let decoded =
            BASE64_STANDARD.decode(token.unwrap_or(value)).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let basic = decoded.as_deref().filter(|text| text.contains(':') && !text.contains(char::is_control));
        // A service that takes a key has it in place of the user's name.
        let password = basic
            .and_then(|text| text.split_once(':'))
            .and_then(|(user, password)| [password, user].into_iter().find(|part| part.len() >= MIN_PASSWORD));
        for secret in [Some(value), token, basic, password].into_iter().flatten() {
            self.add(secret, stand_in);
            encodings(secret.as_bytes()).iter().for_each(|encoded| self.add_pattern(encoded, stand_in, false));
        }
    }
}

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
    if secret.len() >= SHORT {
        let hexadecimal: String = secret.iter().map(|byte| format!("{byte:02x}")).collect();
        all.extend([hexadecimal.to_ascii_uppercase(), hexadecimal]);
    }
    // Many servers read a header's bytes as Latin-1.
    all.push(secret.iter().copied().map(char::from).collect());
    all
}
