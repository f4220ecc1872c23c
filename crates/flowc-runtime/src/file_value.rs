//! Makes a [file value](File) from bytes, and replaces one by a digest of its content.
//!
//! Attachments, HTTP responses and MCP results all become files here. If nobody states the media type, it is detected from
//! the content. A name says too little, because people rename files.

use base64::prelude::{BASE64_STANDARD, Engine};
use file_format::FileFormat;
use flowc_vm::protocol::File;
use flowc_vm::{Object, Value};
use xxhash_rust::xxh3::xxh3_128;

/// Returns the file `{name, mediaType, data}` that has this content. Any folder in `name` is left out.
///
/// Without a `media_type`, the type is detected from the content, and is `application/octet-stream` if it is unknown.
///
/// ```
/// let file = flowc_runtime::file_from_bytes("scans/invoice.JPG", None, b"%PDF-1.7");
/// assert_eq!(file.to_json()?, r#"{"name":"invoice.JPG","mediaType":"application/pdf","data":"JVBERi0xLjc="}"#);
/// # Ok::<(), flowc_vm::JsonError>(())
/// ```
pub fn file_from_bytes(name: &str, media_type: Option<&str>, bytes: &[u8]) -> Value {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let media_type = media_type.map_or_else(|| detect_media_type(bytes), str::to_owned);
    File { name, media_type: &media_type, data: &BASE64_STANDARD.encode(bytes) }.to_value()
}

fn detect_media_type(bytes: &[u8]) -> String {
    // The library knows only UTF-8 as text.
    let format = if is_utf16_text(bytes) { FileFormat::PlainText } else { FileFormat::from_bytes(bytes) };
    format.media_type().to_owned()
}

/// Whether this is UTF-16 with a byte order mark, and has no control characters other than white space.
fn is_utf16_text(bytes: &[u8]) -> bool {
    let (from_bytes, units): (fn([u8; 2]) -> u16, _) = match bytes.as_chunks() {
        ([[0xff, 0xfe], units @ ..], []) => (u16::from_le_bytes, units),
        ([[0xfe, 0xff], units @ ..], []) => (u16::from_be_bytes, units),
        _ => return false,
    };
    let mut characters = char::decode_utf16(units.iter().copied().map(from_bytes));
    characters.all(|character| character.is_ok_and(|character| character.is_whitespace() || !character.is_control()))
}

/// Returns the value with each file in it replaced by `{name, mediaType, size, digest}`, which is short and still tells
/// different contents apart. [Content outside a file](Value::is_file_data) is replaced by `{digest}`. `found` gets each
/// digest with its `data`.
pub fn with_file_digests(value: &Value, mut found: impl FnMut(&str, &str)) -> Value {
    let replaced = value.replace_parts(|part| {
        let (data, mut fields) = match File::read(part) {
            Some(file) => (file.data, File::summary(part)?),
            None => (part.as_str().filter(|_| part.is_file_data())?, Object::new()),
        };
        let digest = format!("{:032x}", xxh3_128(data.as_bytes()));
        found(&digest, data);
        fields.insert("digest", digest.into());
        Some(fields.into())
    });
    replaced.unwrap_or_else(|| value.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_was_taken_out_of_a_file_gets_the_same_digest() {
        let file = file_from_bytes("a.png", None, &[7; 3000]);
        let value = Value::from(vec![file.get("data").unwrap().clone(), file]);
        let mut digests = Vec::new();
        let replaced = with_file_digests(&value, |digest, _| digests.push(digest.to_owned())).to_json().unwrap();
        assert!(replaced.len() < 200 && replaced.matches(&digests[0]).count() == 2, "{replaced}");
    }
}
