//! Finds the copies of a file's content among the values that are being encoded.
//!
//! The encoder recognises shared data by its address. But one file often reaches a run along several routes, for example
//! from a stored conversation and from a tool that returns it. Such copies are recognised here, by their content.

use xxhash_rust::xxh3::xxh3_64;

use crate::Value;

/// The distinct [contents of files](Value::is_file_data) that an encoder has met, numbered from 0.
#[derive(Default)]
pub(super) struct FileTable {
    pub contents: Vec<Value>,
    by_hash: foldhash::HashMap<u64, usize>,
    /// Spares hashing one allocation twice. Holding the value keeps its address from being reused.
    by_address: foldhash::HashMap<usize, (Value, usize)>,
}

impl FileTable {
    /// Returns the number of this content, and adds it if it is new.
    pub fn number_of(&mut self, content: &Value) -> usize {
        let bytes = content.text_bytes().unwrap_or_default();
        let find_or_add = || {
            let next = self.contents.len();
            let found = *self.by_hash.entry(xxh3_64(bytes)).or_insert(next);
            if self.contents.get(found) == Some(content) {
                return (content.clone(), found);
            }
            self.contents.push(content.clone());
            (content.clone(), next)
        };
        self.by_address.entry(bytes.as_ptr().addr()).or_insert_with(find_or_add).1
    }
}
