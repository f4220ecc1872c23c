//! Turns the images, audio and binary resources in a tool's result into file values.
//!
//! MCP gives images and audio no names, so they are numbered by their position in the result, as in `image-1.png`.

use flowc_runtime::file_from_bytes;
use flowc_vm::Value;
use flowc_vm::protocol::File;

use super::message::field;

/// Returns the file that a content block holds, or `None` for a block of another type. `index` counts from 0.
///
/// A block whose data is not base64 is returned as it is. The call has taken effect, so it must not fail for that.
pub(super) fn file_of(index: usize, block: &Value) -> Option<Value> {
    let (kind, holder, data) = match (text_at(block, "type"), field(block, "resource")) {
        (Some(kind @ ("image" | "audio")), _) => (kind, block, "data"),
        (Some(kind @ "resource"), Some(resource)) if field(resource, "blob").is_some() => (kind, resource, "blob"),
        _ => return None,
    };
    let content = text_at(holder, data).and_then(|data| File { name: "", media_type: "", data }.content());
    let Some(bytes) = content else { return Some(block.clone()) };
    let media_type = text_at(holder, "mimeType").filter(|media_type| !media_type.is_empty());
    let name = text_at(holder, "uri").and_then(name_in).unwrap_or_else(|| {
        let subtype = media_type.and_then(|media_type| media_type.split(['/', '+', ';']).nth(1));
        format!("{kind}-{}{}", index + 1, subtype.map(|subtype| format!(".{subtype}")).unwrap_or_default())
    });
    Some(file_from_bytes(&name, media_type, &bytes))
}

fn text_at<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

/// The last segment of a URI's path.
fn name_in(uri: &str) -> Option<String> {
    let segment = uri.split(['?', '#']).next()?.rsplit('/').next().filter(|segment| !segment.is_empty())?;
    Some(percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned())
}
