//! Chooses the name of the file that a binary response becomes.
//!
//! The name comes from `Content-Disposition` (RFC 6266), and otherwise from the last segment of the URL's path. Mail
//! libraries parse a header of the same name, but they prefer `filename` to `filename*`, and HTTP requires the opposite.

use encoding_rs::Encoding;
use percent_encoding::percent_decode_str;
use reqwest::Url;

const FALLBACK: &str = "download";

/// Returns the name as the server gives it, which may include folders.
pub(super) fn file_name(disposition: Option<&str>, url: &Url) -> String {
    let parameters = parameters(disposition.unwrap_or_default());
    let parameter = |wanted: &str| Some(&parameters.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1);
    let in_url = url.path().rsplit('/').next().map(|last| percent_decode_str(last).decode_utf8_lossy().into_owned());
    let candidates = [parameter("filename*").and_then(|value| decode(value)), parameter("filename").cloned(), in_url];
    let mut names = candidates.into_iter().flatten().map(|name| name.replace(char::is_control, "").trim().to_owned());
    let is_name = |name: &String| !matches!(name.rsplit(['/', '\\']).next(), Some("" | "." | ".."));
    names.find(is_name).unwrap_or_else(|| FALLBACK.to_owned())
}

/// Splits a header at the semicolons outside quotes, and returns each `name=value` with its value unquoted.
fn parameters(header: &str) -> Vec<(String, String)> {
    let (mut parts, mut part, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = header.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => part.push(characters.next_if(|next| matches!(next, '"' | '\\')).unwrap_or(character)),
            ';' if !is_quoted => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    let pairs = parts.iter().chain([&part]).filter_map(|part| part.split_once('='));
    pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
}

/// Decodes `charset'language'percent-encoded` (RFC 8187).
fn decode(value: &str) -> Option<String> {
    let (charset, rest) = value.split_once('\'')?;
    let bytes = Vec::from_iter(percent_decode_str(rest.split_once('\'')?.1));
    let encoding = Encoding::for_label_no_replacement(charset.as_bytes())?;
    Some(encoding.decode_without_bom_handling_and_without_replacement(&bytes)?.into_owned())
}
