//! Works out which dictionary keys may hold a list or an object.
//!
//! The placeholders of the two engines differ only for such values, so the importer adds a remark only where one may
//! occur. The analysis is conservative: a key counts as scalar only if every write to it in the project is known to be
//! a scalar.

use std::collections::HashSet;

use crate::builder::{Graph, Kind};
use crate::scripts::Scripts;
use crate::text::{self, Piece};

pub(crate) struct KeyTypes {
    /// The keys that only agents and assignments of scalars write.
    scalar: HashSet<String>,
}

impl KeyTypes {
    pub fn new(graph: &Graph, scripts: &Scripts) -> KeyTypes {
        let (mut scalar, mut other) = (HashSet::new(), HashSet::new());
        for node in &graph.nodes {
            scalar.extend(node.response_key().map(str::to_owned));
            let element = node.setting("setto").and_then(text::reference);
            other.extend(element.and_then(|path| path.split('.').nth(1).map(str::to_owned)));
            for (key, value) in node.pairs().filter(|_| node.kind == Kind::Assignment) {
                let is_copy = matches!(
                    text::pieces(value.as_str().unwrap_or_default())[..],
                    [Piece::Slot(path)] if path.starts_with("dictionary.")
                );
                let keys = if is_copy || value.is_array() || value.is_object() { &mut other } else { &mut scalar };
                keys.insert(key.to_owned());
            }
        }
        scalar.retain(|key| !other.contains(key) && !scripts.may_write(key));
        KeyTypes { scalar }
    }

    pub fn may_be_collection(&self, path: &str) -> bool {
        path.strip_prefix("dictionary.").is_some_and(|key| !self.scalar.contains(key))
    }
}
