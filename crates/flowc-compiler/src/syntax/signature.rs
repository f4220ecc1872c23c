//! Binds the arguments of a call to the parameters of a builtin, by Python's rules.
//!
//! The VM's table of builtins gives each signature as a string in Python's notation, such as
//! `iterable, /, *, key=None`. This module parses that string and binds the arguments. The checker reports the errors
//! and the code generator uses the bindings, so the two cannot disagree.

use flowc_vm::bytecode::{Builtin, Form};

use crate::span::{Name, Span};
use crate::syntax::{Arguments, Expression};

/// Returns the builtin that has this name and is called in this form.
pub(crate) fn find(name: &str, form: Form) -> Option<Builtin> {
    all(form).find(|builtin| builtin.name() == name)
}

pub(crate) fn all(form: Form) -> impl Iterator<Item = Builtin> {
    Builtin::ALL.iter().copied().filter(move |builtin| builtin.form() == form)
}

pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    /// Whether the signature has `*rest`.
    has_rest_positional: bool,
    /// Whether the signature has `**rest`.
    has_rest_keywords: bool,
}

pub(crate) struct Parameter {
    pub name: &'static str,
    /// Whether the argument may be passed by position.
    pub by_position: bool,
    /// Whether the argument may be passed by keyword.
    pub by_name: bool,
    pub is_required: bool,
}

/// Why the arguments of a call cannot be bound.
pub(crate) enum BindError<'a> {
    /// There are too many positional arguments. The span is that of the first extra one.
    TooMany(Span),
    UnknownName(&'a Name),
    GivenTwice(&'a Name),
    Missing(&'static str),
}

/// An argument, with the index of its parameter. Arguments for `*rest` and `**rest` have the index after the last
/// parameter.
pub(crate) struct Bound<'a> {
    pub position: usize,
    pub name: Option<&'a Name>,
    pub value: &'a Expression,
}

impl Signature {
    pub fn of(builtin: Builtin) -> Signature {
        let mut signature = Signature { parameters: Vec::new(), has_rest_positional: false, has_rest_keywords: false };
        let mut by_position = true;
        for written in builtin.parameters().split_terminator(", ") {
            if written == "/" {
                signature.parameters.iter_mut().for_each(|parameter| parameter.by_name = false);
            } else if written.starts_with("**") {
                signature.has_rest_keywords = true;
            } else if let Some(rest) = written.strip_prefix('*') {
                (signature.has_rest_positional, by_position) = (!rest.is_empty(), false);
            } else {
                let name = written.split('=').next().unwrap_or(written);
                signature.parameters.push(Parameter { name, by_position, by_name: true, is_required: name == written });
            }
        }
        signature
    }

    /// Binds the arguments, and returns them in source order.
    pub fn bind<'a>(&self, arguments: &'a Arguments) -> Result<Vec<Bound<'a>>, BindError<'a>> {
        let rest = self.parameters.len();
        let mut is_given = vec![false; rest + 1];
        let mut bound = Vec::new();
        for (at, value) in arguments.positional.iter().enumerate() {
            let position = match self.parameters.get(at) {
                Some(parameter) if parameter.by_position => at,
                _ if self.has_rest_positional => rest,
                _ => return Err(BindError::TooMany(value.span)),
            };
            is_given[position] = true;
            bound.push(Bound { position, name: None, value });
        }
        for (name, value) in &arguments.keywords {
            let position = match self.parameters.iter().position(|other| other.by_name && name.text == other.name) {
                Some(position) if is_given[position] => return Err(BindError::GivenTwice(name)),
                Some(position) => position,
                None if self.has_rest_keywords => rest,
                None => return Err(BindError::UnknownName(name)),
            };
            is_given[position] = true;
            bound.push(Bound { position, name: Some(name), value });
        }
        match self.parameters.iter().zip(is_given).find(|(parameter, is_given)| parameter.is_required && !is_given) {
            Some((parameter, _)) => Err(BindError::Missing(parameter.name)),
            None => Ok(bound),
        }
    }
}
