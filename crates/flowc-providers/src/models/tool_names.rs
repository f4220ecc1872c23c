//! Maps the names of entries to tool names that every provider accepts, and back.
//!
//! An entry's name may hold any characters. A tool name may hold only ASCII letters, digits, `_` and `-`, must not
//! start with a digit or `-`, and has at most 64 of them. Other characters become `_`, and a collision gets a numeric
//! suffix.

use std::collections::BTreeMap;

const MAX_LENGTH: usize = 64;

/// The same entries in the same order always get the same names, so no state is kept between requests.
pub(super) struct ToolNames {
    by_entry: BTreeMap<String, String>,
    by_tool: BTreeMap<String, String>,
}

impl ToolNames {
    /// Names the entries that the request declares as tools.
    pub(super) fn new<'a>(entries: impl Iterator<Item = &'a str>) -> Self {
        let mut names = ToolNames { by_entry: BTreeMap::new(), by_tool: BTreeMap::new() };
        let mut entries: Vec<_> = entries.collect();
        // An entry whose name is legal keeps it.
        entries.sort_by_cached_key(|entry| sanitize(entry) != *entry);
        for entry in entries {
            let name = names.tool(entry);
            names.by_tool.insert(name.clone(), entry.to_owned());
            names.by_entry.insert(entry.to_owned(), name);
        }
        names
    }

    /// The name under which the model sees an entry.
    ///
    /// An earlier call may name an entry that this request does not declare, or a tool that the model made up. Such a
    /// name is made legal too, and never becomes the name of a declared tool.
    pub(super) fn tool(&self, entry: &str) -> String {
        if let Some(name) = self.by_entry.get(entry) {
            return name.clone();
        }
        let stem = sanitize(entry);
        let (mut name, mut number) = (stem.clone(), 1);
        while self.is_declared(&name) {
            number += 1;
            let suffix = format!("_{number}");
            name = format!("{}{suffix}", &stem[..stem.len().min(MAX_LENGTH - suffix.len())]);
        }
        name
    }

    pub(super) fn is_declared(&self, tool: &str) -> bool {
        self.by_tool.contains_key(tool)
    }

    pub(super) fn entry<'a>(&'a self, tool: &'a str) -> &'a str {
        self.by_tool.get(tool).map_or(tool, String::as_str)
    }
}

fn sanitize(name: &str) -> String {
    let prefix = (!name.starts_with(|first: char| first != '-' && !first.is_ascii_digit())).then_some('_');
    let rest = name
        .chars()
        .map(|character| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' });
    prefix.into_iter().chain(rest).take(MAX_LENGTH).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn every_entry_gets_a_legal_name_that_leads_back_to_it(
            entries in prop::collection::vec("(x{62})?[é _2a-]{0,4}", 1..20),
        ) {
            let names = ToolNames::new(entries.iter().map(String::as_str));
            for entry in &entries {
                let tool = names.tool(entry);
                prop_assert!(tool.len() <= 64 && tool.starts_with(['_', 'a', 'x']), "{tool}");
                prop_assert!(tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{tool}");
                prop_assert_eq!(names.entry(&tool), entry);
            }
        }
    }
}
