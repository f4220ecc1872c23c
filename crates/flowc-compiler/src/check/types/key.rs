//! Keys that an object does not have.

use super::lattice::{Cause, Keys, Kinds, Type};
use super::visit::Visit;
use crate::diagnostic::{Code, Finding, excerpt, listing};
use crate::span::Span;
use crate::syntax::is_identifier;

impl Visit<'_, '_> {
    /// Reports a `key`, written at `span`, that an object cannot have. Where data may bring other keys than the flow
    /// knows, or the read allows for its absence, it is reported only if it looks like a slip for one that is known.
    pub fn check_key(&mut self, object: &Type, key: &str, span: Span, is_optional: bool) {
        if !object.may_be(Kinds::OBJECT) || object.keys() == Keys::Some || object.lists(key) {
            return;
        }
        let names = || object.properties().iter().map(|(name, _)| name.as_str());
        // `line2` is no slip for `line1`.
        let stem = |name| str::trim_end_matches(name, |last: char| last.is_ascii_digit());
        let meant = self.solver.suggester.suggest(key, names()).filter(|&meant| stem(meant) != stem(key));
        if meant.is_none() && (object.keys() != Keys::All || is_optional) {
            return;
        }
        let is_declared = object.origin.is_some_and(|origin| origin.cause == Cause::Declared);
        let (message, label) = match object.keys() {
            Keys::Expected if is_declared => ("declares no property", "its properties are declared here"),
            Keys::Expected => ("is given no key", "it gets its keys here"),
            _ => ("has no key", "it gets its keys here"),
        };
        let mut finding = Finding::new(Code::NeverSet, span, format!("this object {message} `{}`", excerpt(key)));
        if let Some(origin) = object.origin {
            finding = finding.label_in(origin.file, origin.span, label);
        }
        self.findings.push(match meant {
            // A key in quotes, or one spelled with escapes, is not edited.
            Some(meant) if span.range().len() == key.len() && is_identifier(meant) => finding.did_you_mean(meant),
            Some(meant) => finding.help(format!("did you mean `{}`?", excerpt(meant))),
            None if object.properties().is_empty() => finding.help("it is empty"),
            None => finding.help(format!("it has {}", listing(names(), "and"))),
        });
    }
}
