//! Writes the YAML of a flow file.
//!
//! The YAML library cannot write comments, so it formats one node at a time and this module's callers put comments
//! between the nodes. This module chooses the style of each string so that any text reads back unchanged.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use serde_saphyr::{DoubleQuoted, LitStr, SerializerOptions};

use crate::ImportError;

const COMMENT_WIDTH: usize = 110;

/// A YAML value whose map keys keep their order.
pub(crate) enum Yaml {
    Text(String),
    /// A number, a boolean or null.
    Data(Json),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl Yaml {
    pub fn fields<const N: usize>(fields: [(&str, Yaml); N]) -> Vec<(String, Yaml)> {
        fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

impl From<&str> for Yaml {
    fn from(text: &str) -> Yaml {
        Yaml::Text(text.to_owned())
    }
}

impl From<String> for Yaml {
    fn from(text: String) -> Yaml {
        Yaml::Text(text)
    }
}

impl From<bool> for Yaml {
    fn from(truth: bool) -> Yaml {
        Yaml::Data(truth.into())
    }
}

impl Serialize for Yaml {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Yaml::Text(text) if needs_escapes(text) => DoubleQuoted(text).serialize(serializer),
            Yaml::Text(text) if text.contains('\n') => LitStr(text).serialize(serializer),
            Yaml::Text(text) => text.serialize(serializer),
            Yaml::Data(data) => data.serialize(serializer),
            Yaml::List(items) => items.serialize(serializer),
            Yaml::Map(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// Whether the text must be written in double quotes. Among other cases, blank lines at the end of a block scalar would
/// merge with the blank line between two nodes.
fn needs_escapes(text: &str) -> bool {
    text.contains(is_hidden) || text.ends_with("\n\n") || text.trim().is_empty()
}

fn is_hidden(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\t'))
        || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Formats `key: value` with no indentation.
pub(crate) fn entry(key: &str, value: Yaml) -> Result<String, ImportError> {
    let mut options = SerializerOptions::default();
    options.compact_list_indent = false;
    serde_saphyr::to_string_with_options(&Yaml::Map(Yaml::fields([(key, value)])), options)
        .map_err(|error| ImportError::Yaml { key: key.to_owned(), reason: error.to_string() })
}

pub(crate) fn indented(lines: &str) -> String {
    lines.split_inclusive('\n').flat_map(|line| [if line == "\n" { "" } else { "  " }, line]).collect()
}

/// Formats `text` as wrapped comment lines. No character in it can end the comment.
pub(crate) fn comment(text: &str) -> String {
    let mut comment = String::new();
    for line in text.lines() {
        let mut row = "#".to_owned();
        for word in line.replace(is_hidden, " ").split(' ') {
            if row.len() > 1 && row.len() + word.len() >= COMMENT_WIDTH {
                comment.extend([row.trim_end(), "\n"]);
                row = "#  ".to_owned();
            }
            row.extend([" ", word]);
        }
        comment.extend([row.trim_end(), "\n"]);
    }
    comment
}
