//! Files, such as images and PDFs, as values.
//!
//! A file is the ordinary object `{name, mediaType, data}`, where `data` is the content in base64. It needs no type of
//! its own in the VM, so flows, scripts, snapshots and JSON all handle it as they handle any other object. Strings are
//! shared, so copying a file does not copy its content.

use super::key::{self, value_at};
use crate::{Object, Value};

const MEDIA_TYPE: &str = "mediaType";
const SIZE: &str = "size";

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
    /// Its content in base64. The VM does not check the encoding.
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

    /// The size of its content in bytes, once decoded.
    pub fn size(&self) -> usize {
        self.data.trim_end_matches('=').len() * 3 / 4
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

    /// Whether this is long text that begins as base64 does. Snapshots and stores keep such text only once.
    ///
    /// The test looks at the text alone, so it also finds the content that a flow has taken out of a file. It does no
    /// harm if other text passes it.
    pub fn is_file_data(&self) -> bool {
        /// A reference to shorter text would save too little.
        const MIN_LENGTH: usize = 1024;
        let start = self.text_bytes().and_then(|text| text.get(..MIN_LENGTH));
        start.is_some_and(|start| start.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)))
    }
}
