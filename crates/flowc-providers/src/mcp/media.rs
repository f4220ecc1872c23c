//! Turns the images, audio and binary resources in a tool's result into file values.
//!
//! MCP gives images and audio no names, so they are numbered by their position in the result, as in `image-1.png`.

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};
use flowc_runtime::file_from_bytes;
use flowc_vm::Value;

use super::error::Malformed;
use super::message::field;

/// Some servers leave out the padding.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Returns the file that a content block holds, or `None` for a block of another type. `index` counts from 0.
pub(super) fn file_of(index: usize, block: &Value) -> Result<Option<Value>, Malformed> {
    let (kind, holder, data) = match (text_at(block, "type"), field(block, "resource")) {
        (Some(kind @ ("image" | "audio")), _) => (kind, block, "data"),
        (Some(kind @ "resource"), Some(resource)) if field(resource, "blob").is_some() => (kind, resource, "blob"),
        _ => return Ok(None),
    };
    // Some encoders break base64 into lines.
    let data = text_at(holder, data).ok_or(Malformed::NotBase64)?.replace(['\r', '\n'], "");
    let bytes = BASE64.decode(data).map_err(|_| Malformed::NotBase64)?;
    let media_type = text_at(holder, "mimeType").filter(|media_type| !media_type.is_empty());
    let name = text_at(holder, "uri").and_then(name_in).unwrap_or_else(|| {
        let subtype = media_type.and_then(|media_type| media_type.split(['/', '+', ';']).nth(1));
        format!("{kind}-{}{}", index + 1, subtype.map(|subtype| format!(".{subtype}")).unwrap_or_default())
    });
    Ok(Some(file_from_bytes(&name, media_type, &bytes)))
}

fn text_at<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

/// The last segment of a URI's path.
fn name_in(uri: &str) -> Option<String> {
    let segment = uri.split(['?', '#']).next()?.rsplit('/').next().filter(|segment| !segment.is_empty())?;
    Some(percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned())
}
