//! The choice of the entry to run.

use crate::Program;

/// No entry to run could be chosen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    /// The program has no `start` node.
    #[error("there is no entry to run; add a `start` node")]
    None,
    /// None was named, and any of these could be meant.
    #[error("there are several entries to choose from: {}", list(.0))]
    Several(Vec<String>),
    /// The program has no entry of that name.
    #[error("there is no entry named `{name}`; the entries are: {}", list(.entries))]
    #[non_exhaustive]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The names that exist.
        entries: Vec<String>,
    },
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

impl Program {
    /// The names of all entries, such as `Orders-Main`.
    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.0.image.entries.iter().map(|entry| entry.name.as_str())
    }

    /// The entry called `name`, or without a name the only entry, or the only one that nothing calls.
    pub fn choose_entry(&self, name: Option<&str>) -> Result<&str, EntryError> {
        let entries = &self.0.image.entries;
        if entries.is_empty() {
            return Err(EntryError::None);
        }
        if let Some(name) = name {
            let unknown =
                || EntryError::Unknown { name: name.into(), entries: self.entries().map(Into::into).collect() };
            return self.0.find_entry(name).map(|index| entries[index as usize].name.as_str()).ok_or_else(unknown);
        }
        match self.0.roots[..] {
            [only] => Ok(&entries[only as usize].name),
            ref roots => Err(EntryError::Several(
                roots.iter().map(|&root| entries[root as usize].name.as_str().into()).collect(),
            )),
        }
    }
}
