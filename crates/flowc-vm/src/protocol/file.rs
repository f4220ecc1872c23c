//! Files, such as images and PDFs, as values.
//!
//! A file is the ordinary object `{name, mediaType, data}`, where `data` is the content in base64. It needs no type of
//! its own in the VM, so flows, scripts, snapshots and JSON all handle it as they handle any other object. Strings are
//! shared, so copying a file does not copy its content.
//!
//! Flows, scripts and servers all make files, and they write base64 in several ways. [`File::content`] reads them all, and
//! is the only decoder, so a file that one part of flowc accepts is accepted by every other.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::key::{self, value_at};
use crate::{Object, Value};

const MEDIA_TYPE: &str = "mediaType";
const SIZE: &str = "size";

/// The types outside `text/` that are text, apart from those that end in `+json`, `+xml` or `+yaml`.
const TEXT_SUBTYPES: [&str; 11] =
    ["json", "x-ndjson", "jsonl", "xml", "yaml", "x-yaml", "toml", "javascript", "sql", "x-sh", "csv"];
/// How many base64 symbols of a file of unknown type are examined to decide whether it is text.
const EXAMINED_SYMBOLS: usize = 4096;
/// Encoders that break base64 into lines make them at least this long.
const SHORTEST_LINE: usize = 60;
/// And they make them shorter than this.
const LONGEST_LINE: usize = 128;

/// A view of a file.
///
/// ```
/// use flowc_vm::protocol::File;
///
/// let value = File { name: "note.txt", media_type: "text/plain", data: "SGk=" }.to_value();
/// assert_eq!(File::read(&value).map(|file| file.size()), Some(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct File<'a> {
    /// Its name, without a folder.
    pub name: &'a str,
    /// Its media type, such as `image/png`.
    pub media_type: &'a str,
    /// Its content in base64. Decode it with [`content`](Self::content).
    pub data: &'a str,
}

impl<'a> File<'a> {
    /// Views a value as a file, if it is an object whose `name`, `mediaType` and `data` are all text.
    pub fn read(value: &'a Value) -> Option<Self> {
        let text = |key| value_at(value, key).as_str();
        Some(File { media_type: text(MEDIA_TYPE)?, name: text(key::NAME)?, data: text(key::DATA)? })
    }

    /// The JSON form: `{name, mediaType, data}`.
    pub fn to_value(&self) -> Value {
        Value::record([
            (key::NAME, self.name.into()),
            (MEDIA_TYPE, self.media_type.into()),
            (key::DATA, self.data.into()),
        ])
    }

    /// The JSON form of a file without any other keys. It shares its content with `file`.
    pub(crate) fn share(file: &Value) -> Value {
        Value::record([key::NAME, MEDIA_TYPE, key::DATA].map(|name| (name, value_at(file, name).clone())))
    }

    /// Its content, or `None` if `data` is not base64. The base64 may have line breaks, lack its padding, use the
    /// alphabet for URLs, or be part of a `data:` URL.
    pub fn content(&self) -> Option<Vec<u8>> {
        let decode = |symbols: &[u8]| BASE64_STANDARD_NO_PAD.decode(symbols).ok();
        decode(self.base64().as_bytes()).or_else(|| decode(&Vec::from_iter(self.symbols())))
    }

    /// The size of its content in bytes, once decoded.
    pub fn size(&self) -> usize {
        let base64 = self.base64();
        let has_lines = base64.bytes().take(LONGEST_LINE).any(|byte| byte.is_ascii_whitespace());
        (if has_lines { self.symbols().count() } else { base64.len() }) * 3 / 4
    }

    /// Whether it is a text file, which a model gets as part of a message's text.
    pub fn is_text(&self) -> bool {
        let media_type = self.media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match media_type.split_once('/').unwrap_or_default() {
            ("text", _) => true,
            // Servers give this type to any file that they do not know, including source code.
            ("application", "octet-stream") => self.begins_with_text(),
            (_, subtype) => {
                TEXT_SUBTYPES.contains(&subtype) || ["+json", "+xml", "+yaml"].iter().any(|end| subtype.ends_with(end))
            }
        }
    }

    fn begins_with_text(&self) -> bool {
        let symbols = Vec::from_iter(self.symbols().take(EXAMINED_SYMBOLS));
        let Ok(start) = BASE64_STANDARD_NO_PAD.decode(&symbols) else { return false };
        let is_utf8 = match str::from_utf8(&start) {
            Ok(_) => true,
            // The examined part may end in the middle of a character.
            Err(error) => error.error_len().is_none() && symbols.len() == EXAMINED_SYMBOLS,
        };
        is_utf8 && start.iter().all(|byte| byte.is_ascii_whitespace() || !byte.is_ascii_control())
    }

    /// `data` without the prefix of a `data:` URL, and without padding.
    fn base64(&self) -> &'a str {
        let data = self.data.trim_start();
        let in_url = data.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        in_url.map_or(data, |(_, base64)| base64).trim_end_matches(|end: char| end == '=' || end.is_ascii_whitespace())
    }

    /// The base64 in the standard alphabet, without white space.
    fn symbols(&self) -> impl Iterator<Item = u8> {
        self.base64().bytes().filter(|byte| !byte.is_ascii_whitespace()).map(|symbol| match symbol {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        })
    }

    /// Describes a file without its content, as `{name, mediaType, size}`. It is `None` for any other value.
    pub fn summary(value: &Value) -> Option<Object> {
        let (size, mut fields) = (File::read(value)?.size(), value.as_object()?.clone());
        fields.remove(key::DATA);
        fields.insert(SIZE, Value::count(size));
        Some(fields)
    }
}

impl Value {
    /// Returns the value with each file in it replaced by its [summary](File::summary), for a person to read.
    pub fn without_file_data(&self) -> Value {
        self.replace_parts(|part| File::summary(part).map(Value::from)).unwrap_or_else(|| self.clone())
    }

    /// Whether this is long text that begins as base64 does. Snapshots, stores and traces keep such text only once.
    ///
    /// The test looks at the text alone, so it also finds the content that a flow has taken out of a file. It does no
    /// harm if other text passes it.
    pub fn is_file_data(&self) -> bool {
        /// A reference to shorter text would save too little.
        const MIN_LENGTH: usize = 1024;
        let start = self.text_bytes().and_then(|text| text.get(..MIN_LENGTH));
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(byte);
        start.is_some_and(|start| start.iter().all(is_base64) && !start[..SHORTEST_LINE].contains(&b'\n'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_form_of_base64_is_read() {
        for data in ["+/8+/w==", "+/8+/w", "-_8-_w", "+/8+\r\n/w=\n=\n", "data:image/png;base64,+/8+/w=="] {
            let file = File { name: "a", media_type: "image/png", data };
            assert_eq!((file.content(), file.size()), (Some(vec![0xfb, 0xff, 0x3e, 0xff]), 4), "{data}");
        }
        for data in ["?", "A", "SGk=SGk=", "data:text/plain,Hi"] {
            assert_eq!(File { name: "a", media_type: "image/png", data }.content(), None, "{data}");
        }
    }

    #[test]
    fn a_file_is_text_by_its_type_or_else_by_its_content() {
        let is_text = |media_type, content: &[u8]| {
            File { name: "a", media_type, data: &BASE64_STANDARD_NO_PAD.encode(content) }.is_text()
        };
        for media_type in ["text/csv", "Application/JSON; charset=utf-8", "image/svg+xml", "application/yaml"] {
            assert!(is_text(media_type, b""), "{media_type}");
        }
        assert!(!is_text("application/pdf", b"%PDF"));
        assert!(is_text("application/octet-stream", format!("a{}", "é".repeat(5000)).as_bytes()));
        assert!(!is_text("application/octet-stream", b"a\0") && !is_text("application/octet-stream", b"a\xc3"));
    }
}
