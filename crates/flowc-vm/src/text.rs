//! Values as text, the way a template prints them.

use crate::error::Fallible;
use crate::json::{Writer, write_number};
use crate::limits::Meter;
use crate::value::{Value, View};

/// Appends a value to `output`, which may not pass the output limit. The caller charges for the text.
#[inline]
pub(crate) fn print(value: &Value, output: &mut String, meter: &mut Meter) -> Fallible<()> {
    let room = meter.limits.output.min(meter.limits.memory).saturating_sub(output.len() as u64);
    match value.view() {
        View::Null => {}
        View::Bool(boolean) => output.push_str(if boolean { "true" } else { "false" }),
        View::Integer(_) | View::Float(_) => write_number(value, |digits| output.push_str(digits)),
        View::Text(text) if text.len() as u64 <= room => output.push_str(text),
        View::Text(text) => return Err(meter.no_room_for_text(output.len() + text.len())),
        View::Array(_) | View::Object(_) => print_json(value, output, room, meter)?,
    }
    Ok(())
}

fn print_json(value: &Value, output: &mut String, room: u64, meter: &mut Meter) -> Fallible<()> {
    let mut json = Vec::new();
    let written = Writer::new(&mut json, room).value(value);
    meter.work(json.len() / 4)?;
    written.map_err(|_| meter.no_room_for_text(output.len() + room as usize + 1))?;
    output.push_str(&String::from_utf8_lossy(&json));
    Ok(())
}

/// A value as text; text itself is not copied.
pub(crate) fn printed(value: &Value, meter: &mut Meter) -> Fallible<Value> {
    if value.is_text() {
        return Ok(value.clone());
    }
    let mut output = String::new();
    print(value, &mut output, meter)?;
    meter.allocated(output.len());
    Ok(output.into())
}

/// Leaves only the unreserved characters of RFC 3986, so that the text cannot change the shape of a URL.
pub(crate) fn percent_encoded(value: &Value, meter: &mut Meter) -> Fallible<Value> {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let text = printed(value, meter)?;
    let bytes = text.text_bytes().unwrap_or_default();
    meter.reserve(3 * bytes.len())?;
    // Escaped, so that a host can tell these from dots that the flow's author wrote.
    let escaped = if matches!(bytes, b"." | b"..") { percent_encoding::NON_ALPHANUMERIC } else { RESERVED };
    Ok(percent_encoding::percent_encode(bytes, escaped).to_string().into())
}
