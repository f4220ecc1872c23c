//! The rules for the names of variables.

use super::Reader;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::span::Name;
use crate::syntax::{is_identifier, is_reserved};

/// What a name is the name of, which decides the rules that it must follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// One of the file's `variables`.
    Custom,
    /// An extracted or static variable.
    Typed,
    /// A parameter, or the element of a `for`.
    Local,
    /// A key of the dictionary or of an object, which may be any text.
    Key,
}

const LONGEST_TYPED_NAME: usize = 50;

impl Reader<'_, '_> {
    pub(super) fn check_name(&mut self, name: &Name, naming: Naming) {
        let text = name.text.as_str();
        if naming == Naming::Key || text.is_empty() {
            return;
        }
        let invalid = || Finding::new(Code::InvalidName, name.span, format!("`{}` is not a valid name", excerpt(text)));
        let finding = if is_reserved(text) {
            reserved(name, "reserved by the language")
        } else if self.host_variables.contains(text) {
            reserved(name, "a system variable")
        } else if naming == Naming::Local && !is_identifier(text) {
            invalid().help("a name is letters, digits and `_`, and does not start with a digit")
        } else if naming != Naming::Local && !is_typed_name(text) {
            let rule = format!(
                "a variable's name is up to {LONGEST_TYPED_NAME} lower-case letters, digits and `_`, and starts with a letter"
            );
            match snake_case(text) {
                meant if is_typed_name(&meant) && !is_reserved(&meant) => {
                    invalid().help(format!("{rule}: `{meant}`")).fix(format!("change to `{meant}`"), name.span, meant)
                }
                _ => invalid().help(rule),
            }
        } else if let Some(&declared) = self.custom_variables.get(text) {
            Finding::new(Code::DuplicateName, name.span, format!("`{text}` is already a custom variable of this file"))
                .label(declared, "declared here")
                .help("rename one of the two")
        } else {
            return;
        };
        self.report(finding);
    }
}

pub(super) fn reserved(name: &Name, what: &str) -> Finding {
    Finding::new(Code::ReservedName, name.span, format!("`{}` is {what}", name.text)).help("choose another name")
}

fn is_typed_name(text: &str) -> bool {
    text.len() <= LONGEST_TYPED_NAME
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut after_lower_case = false;
    for character in text.trim().chars() {
        if character.is_ascii_uppercase() && after_lower_case {
            name.push('_');
        }
        after_lower_case = character.is_ascii_lowercase() || character.is_ascii_digit();
        name.push(if matches!(character, '-' | ' ' | '.') { '_' } else { character.to_ascii_lowercase() });
    }
    name
}
