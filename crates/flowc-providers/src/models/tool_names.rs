//! Maps the names of an agent's tools to names that every provider accepts, and back.
//!
//! The original name, which is that of an entry or of one of the host's tools, may hold any characters. The name that a
//! model sees may hold only ASCII letters, digits, `_` and `-`, must not start with a digit or `-`, and has at most 64 of
//! them. Other characters become `_`, and a collision gets a numeric suffix.

use std::collections::BTreeMap;

const MAX_LENGTH: usize = 64;

/// The same tools in the same order always get the same names, so no state is kept between requests.
pub(super) struct ToolNames {
    by_original: BTreeMap<String, String>,
    by_tool: BTreeMap<String, String>,
}

impl ToolNames {
    /// Names the tools that the request declares.
    pub(super) fn new<'a>(originals: impl Iterator<Item = &'a str>) -> Self {
        let mut names = ToolNames { by_original: BTreeMap::new(), by_tool: BTreeMap::new() };
        let mut originals: Vec<_> = originals.collect();
        // A tool whose name is legal keeps it.
        originals.sort_by_cached_key(|original| sanitize(original) != *original);
        for original in originals {
            let name = names.tool(original);
            names.by_tool.insert(name.clone(), original.to_owned());
            names.by_original.insert(original.to_owned(), name);
        }
        names
    }

    /// The name under which the model sees a tool.
    ///
    /// An earlier call may name a tool that this request does not declare, or one that the model made up. Such a
    /// name is made legal too, and never becomes the name of a declared tool.
    pub(super) fn tool(&self, original: &str) -> String {
        if let Some(name) = self.by_original.get(original) {
            return name.clone();
        }
        let stem = sanitize(original);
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

    pub(super) fn original<'a>(&'a self, tool: &'a str) -> &'a str {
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
        fn every_tool_gets_a_legal_name_that_leads_back_to_it(
            originals in prop::collection::vec("(x{62})?[é _2a-]{0,4}", 1..20),
        ) {
            let names = ToolNames::new(originals.iter().map(String::as_str));
            for original in &originals {
                let tool = names.tool(original);
                prop_assert!(tool.len() <= 64 && tool.starts_with(['_', 'a', 'x']), "{tool}");
                prop_assert!(tool.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{tool}");
                prop_assert_eq!(names.original(&tool), original);
            }
        }
    }
}
