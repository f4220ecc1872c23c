//! Masks secrets in the content of a file.
//!
//! The base64 of a large file contains any short word by chance, and a placeholder in it would make it undecodable. So
//! the content is decoded and searched instead. A file of text is masked as any other text is. In a binary file, a secret
//! is overwritten with as many asterisks, which keeps the file's offsets valid, and a short one is not looked for.

use base64::prelude::{BASE64_STANDARD, Engine};
use flowc_vm::protocol::{File, key};
use flowc_vm::{Object, Value};

use super::{Masker, SHORT_SECRET};

/// Shorter `data` may be a token that only looks like base64, so it is also searched as it is.
const MIN_CONTENT_LENGTH: usize = 256;

impl Masker<'_> {
    /// Masks an object that is a file. Returns `None` if there is nothing to mask.
    pub(super) fn file(&mut self, fields: &Object, file: File<'_>) -> Option<Value> {
        let Some(content) = file.content() else { return self.entries(fields) };
        let masked = match String::from_utf8(content) {
            Ok(text) => self.text(&text).map(String::into_bytes),
            Err(binary) => self.binary(binary.into_bytes()),
        };
        if masked.is_none() && file.data.len() < MIN_CONTENT_LENGTH {
            return self.entries(fields);
        }
        let mut others = fields.clone();
        others.insert(key::DATA, Value::NULL);
        let masked_others = self.entries(&others).and_then(Value::into_object);
        if masked.is_none() && masked_others.is_none() {
            return None;
        }
        let mut fields = masked_others.unwrap_or(others);
        fields
            .insert(key::DATA, masked.map_or_else(|| file.data.into(), |masked| BASE64_STANDARD.encode(masked).into()));
        Some(fields.into())
    }

    fn binary(&self, mut content: Vec<u8>) -> Option<Vec<u8>> {
        let found = self.secrets.0.as_ref()?.searcher().find_iter(&content);
        let ranges = Vec::from_iter(found.filter(|found| found.len() >= SHORT_SECRET).map(|found| found.range()));
        let has_secret = !ranges.is_empty();
        ranges.into_iter().for_each(|range| content[range].fill(b'*'));
        has_secret.then_some(content)
    }
}

#[cfg(test)]
mod tests {
    use flowc_runtime::file_from_bytes;
    use flowc_vm::Answer;
    use flowc_vm::protocol::File;

    use crate::secrets::Secrets;

    #[test]
    fn a_file_stays_decodable_and_gives_no_secret_away() {
        let mut secrets = Secrets::default();
        secrets.add("////", "[short]");
        secrets.add("sk-0123456789", "[key]");
        let file = |name: &str, content: &[u8]| Answer::result(file_from_bytes(name, Some("image/png"), content));
        let masked = |name, content: &[u8]| secrets.mask_answer(file(name, content)).0;

        // The base64 of these bytes is nothing but the short secret.
        let image = [0xff; 3000];
        assert_eq!(masked("a.png", &image), file("a.png", &image));
        assert_eq!(masked("sk-0123456789.png", &image), file("[key].png", &image));
        assert_eq!(masked("a", b"\xff sk-0123456789 ////"), file("a", b"\xff ************* ////"));
        assert_eq!(masked("a", b"token=sk-0123456789"), file("a", b"token=[key]"));

        // A line break in the middle of the secret hides it from a search of the base64.
        let in_lines = File { name: "a", media_type: "image/png", data: "c2stMDEy\nMzQ1Njc4\nOQ==\n" };
        assert_eq!(secrets.mask_answer(Answer::result(in_lines.to_value())).0, file("a", b"[key]"));
    }
}
