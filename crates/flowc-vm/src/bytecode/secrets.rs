//! Finds the names of the secrets that a program sends, so that a host can look up their values.
//!
//! The image has no table of secrets, so this module recognises the code that the compiler generates for them. In an
//! `http` node, a secret is a field of the request's `headers` or `secrets`. It is either the constant object
//! `{secret, prefix}`, or the object `{secret, prefix, origins}`, which a `MakeObject` instruction builds. In both forms
//! the name is a constant. An agent's secrets are the `apiKey` in the settings of each of its models.

use super::{Image, Op, Source};
use crate::Value;
use crate::protocol::key;

/// Returns the names, sorted and without duplicates.
pub(crate) fn secret_names(image: &Image) -> Vec<String> {
    let constant = |source: &Source| match source {
        Source::Constant(index) => image.constants.get(*index as usize),
        _ => None,
    };
    let mut names: Vec<&Value> = Vec::new();
    for (index, node) in image.nodes.iter().enumerate().filter(|(_, node)| node.kind.as_str() == "http") {
        let end = image.nodes.get(index + 1).map_or(image.code.len(), |next| next.start.0 as usize);
        for op in image.code.get(node.start.0 as usize..end).unwrap_or_default() {
            let Op::MakeObject { fields, .. } = op else { continue };
            if let [(first, name), (second, _), (third, _)] = &fields[..]
                && [first.as_str(), second.as_str(), third.as_str()] == [key::SECRET, key::PREFIX, key::ORIGINS]
            {
                names.extend(constant(name));
            }
            let values = fields.iter().filter_map(|(_, source)| constant(source));
            names.extend(values.filter_map(|value| value.get(key::PREFIX).and(value.get(key::SECRET))));
        }
    }
    let models = image.agents().flat_map(|agent| agent.models());
    names.extend(models.filter_map(|settings| settings.get(key::API_KEY)?.get(key::SECRET)));
    let mut names: Vec<String> = names.into_iter().filter_map(Value::as_str).map(str::to_owned).collect();
    names.sort_unstable();
    names.dedup();
    names
}
