//! Makes a [file value](File) from bytes, and replaces one by a digest of its content.
//!
//! Attachments, HTTP responses and MCP results all become files here. If nobody states the media type, it is detected from
//! the content. A name says too little, because people rename files.

use base64::prelude::{BASE64_STANDARD, Engine};
use file_format::FileFormat;
use flowc_vm::Value;
use flowc_vm::protocol::File;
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
    let media_type = media_type.map_or_else(|| FileFormat::from_bytes(bytes).media_type().to_owned(), str::to_owned);
    File { name, media_type: &media_type, data: &BASE64_STANDARD.encode(bytes) }.to_value()
}

/// Returns the value with each file in it replaced by `{name, mediaType, size, digest}`, which is short and still tells
/// different contents apart. `found` gets the digest and the `data` of each file.
pub fn with_file_digests(value: &Value, mut found: impl FnMut(&str, &str)) -> Value {
    let replaced = value.replace_parts(|part| {
        let (data, mut fields) = (File::read(part)?.data, File::summary(part)?);
        let digest = format!("{:032x}", xxh3_128(data.as_bytes()));
        found(&digest, data);
        fields.insert("digest", digest.into());
        Some(fields.into())
    });
    replaced.unwrap_or_else(|| value.clone())
}
