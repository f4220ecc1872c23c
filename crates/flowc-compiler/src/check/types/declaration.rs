//! What a declared variable holds, and what is certain not to fit it.

use std::rc::Rc;

use flowc_vm::Value;

use super::effort::Effort;
use super::lattice::{Cause, Keys, Kinds, Origin, Traits, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, Report, excerpt, listing};
use crate::ir::{DataType, FileId, NodeKind, Project, Variable};
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

fn declared_kinds(variable: &Variable) -> Kinds {
    match variable.data_type {
        Some(DataType::String) => Kinds::TEXT,
        Some(DataType::Number) => Kinds::NUMBER,
        Some(DataType::Boolean) => Kinds::BOOLEAN,
        Some(DataType::Array) => Kinds::ARRAY,
        Some(DataType::Object) => Kinds::OBJECT,
        None if variable.choices.is_empty() => Kinds::ANY.without(Kinds::NULL),
        None => variable.choices.iter().fold(Kinds::NONE, |kinds, choice| kinds | Type::of(&choice.value).kinds),
    }
}

/// A type does not list a longer enum, since types are compared wherever paths meet.
const MOST_CHOICES: usize = 1024;

/// What a variable of `file` holds once it has been given a value of type `given`.
pub(super) fn held(variable: &Variable, file: FileId, mut given: Type) -> Type {
    let nullable = given.may_be(Kinds::NULL) && !variable.required && !variable.has_default();
    if let Some((default, span)) = variable.default.as_ref().filter(|_| given.may_be(Kinds::NULL)) {
        given = given.join(&Type::of(default).or_from(Some(Origin { file, span: *span, cause: Cause::Set })));
    }
    let is_plain = variable.choices.is_empty() && variable.properties.is_empty() && variable.item.is_none();
    if is_plain && variable.data_type.is_none() {
        return given.without(Kinds::NULL.when(!nullable));
    }
    let kinds = declared_kinds(variable).without(Kinds::NULL);
    let mut held = if is_plain {
        // What is inside passes through unchanged.
        if given.may_be(kinds) { given.only(kinds) } else { kinds.into() }
    } else {
        let item = variable.item.as_ref().map_or(Type::ANY, |item| held(item, file, Type::ANY));
        let properties = variable.properties.iter().map(|each| (each.name.text.clone(), held(each, file, Type::ANY)));
        let choices = variable.choices.iter().map(|choice| choice.value.clone());
        let choices = Some(choices.collect::<Rc<[_]>>()).filter(|choices| (1..=MOST_CHOICES).contains(&choices.len()));
        let keys = if variable.properties.is_empty() { Keys::Some } else { Keys::Expected };
        // Keys that are not declared are kept.
        let properties = given.properties().iter().cloned().chain(properties);
        Type::shaped(kinds, item, properties.collect(), Traits { choices, keys, ..Traits::default() })
    };
    held.origin = Some(Origin { file, span: variable.name.span, cause: Cause::Declared });
    held.with(Kinds::NULL.when(nullable))
}

/// A part of a value that a variable is certain to refuse.
struct Misfit<'v> {
    /// The steps from the variable to the part, such as `[2].price`.
    path: String,
    variable: &'v Variable,
    found: String,
    span: Option<Span>,
}

impl<'v> Misfit<'v> {
    fn new(variable: &'v Variable, found: impl ToString) -> Misfit<'v> {
        Misfit { path: String::new(), variable, found: found.to_string(), span: None }
    }

    fn below(self, step: String) -> Misfit<'v> {
        Misfit { path: step + &self.path, ..self }
    }

    fn finding(&self, whole: &Variable, span: Span) -> Finding {
        let choices: Vec<_> = self.variable.choices.iter().map(|choice| shown(&choice.value)).collect();
        let (wanted, help) = match self.variable.data_type {
            _ if !choices.is_empty() => (
                format!("one of {}", listing(choices.iter().map(String::as_str), "or").replace('`', "")),
                "use one of those, or add this to its `enumValues`",
            ),
            None => ("given a value".to_owned(), "give it one, or remove `isRequired`"),
            Some(DataType::String) => {
                ("text".to_owned(), "put a literal in quotes or use `str(…)`, or change the `dataType`")
            }
            Some(_) => (declared_kinds(self.variable).to_string(), "give it such a value, or change the `dataType`"),
        };
        let message = format!("`{}{}` must be {wanted}, but is {}", excerpt(&whole.name.text), self.path, self.found);
        Finding::new(Code::TypeMismatch, self.span.unwrap_or(span), message).help(help)
    }
}

fn shown(value: &Value) -> String {
    match value.to_json() {
        Ok(json) if Type::of(value).may_be(Kinds::SCALAR) => excerpt(&json).into_owned(),
        _ => Type::of(value).kinds.to_string(),
    }
}

fn misfit_of_value<'v>(variable: &'v Variable, value: &Value, effort: &mut Effort) -> Option<Misfit<'v>> {
    if !effort.spend_on(variable) {
        return None;
    }
    if value.is_null() {
        return (variable.required && !variable.has_default()).then(|| Misfit::new(variable, "null"));
    }
    if variable.outline().rejects(value) {
        return Some(Misfit::new(variable, shown(value)));
    }
    if let (Some(item), Some(items)) = (&variable.item, value.as_array()) {
        return (0..)
            .zip(items)
            .find_map(|(at, each)| Some(misfit_of_value(item, each, effort)?.below(format!("[{at}]"))));
    }
    let object = value.as_object()?;
    variable.properties.iter().find_map(|property| {
        let part = object.get(&property.name.text).unwrap_or(&Value::NULL);
        Some(misfit_of_value(property, part, effort)?.below(format!(".{}", property.name.text)))
    })
}

/// `field`, where there is one, is how the value is written, which tells more than its type.
fn misfit<'v>(variable: &'v Variable, given: &Type, field: Option<&Field>, effort: &mut Effort) -> Option<Misfit<'v>> {
    let found = match field.map(|field| &field.kind) {
        Some(FieldKind::Constant(value)) => misfit_of_value(variable, value, effort),
        written => misfit_of_type(variable, given, written, effort),
    }?;
    Some(Misfit { span: found.span.or(field.map(|field| field.span)), ..found })
}

fn misfit_of_type<'v>(
    variable: &'v Variable,
    given: &Type,
    written: Option<&FieldKind>,
    effort: &mut Effort,
) -> Option<Misfit<'v>> {
    let fields = if let Some(FieldKind::Object(fields)) = written { fields.len() } else { 0 };
    if !effort.spend_on(variable) || !effort.spend(|| fields * variable.properties.len()) {
        return None;
    }
    let converts = matches!(variable.data_type, Some(DataType::Number | DataType::Boolean));
    let takes_null = !variable.required || variable.has_default();
    let accepted = declared_kinds(variable) | Kinds::TEXT.when(converts) | Kinds::NULL.when(takes_null);
    if given.kinds != Kinds::NONE && !given.may_be(accepted) {
        return Some(Misfit::new(variable, given.kinds));
    }
    if let (Some(item), Some(FieldKind::Array(fields))) = (&variable.item, written) {
        let each = |(at, field)| Some(misfit(item, &given.item(), Some(field), effort)?.below(format!("[{at}]")));
        return fields.iter().enumerate().find_map(each);
    }
    variable.properties.iter().filter(|_| given.kinds == Kinds::OBJECT).find_map(|property| {
        let name = &property.name.text;
        let found = match written {
            Some(FieldKind::Object(fields)) => match fields.iter().find(|(key, _)| key.text == *name) {
                Some((_, field)) => misfit(property, &given.property(name), Some(field), effort),
                None => misfit_of_value(property, &Value::NULL, effort).map(|_| Misfit::new(property, "missing")),
            },
            _ => misfit(property, &given.property(name), None, effort),
        };
        Some(found?.below(format!(".{name}")))
    })
}

impl Visit<'_, '_> {
    /// Reports a value that the variable, which `file` declares, is certain to refuse.
    pub fn check_fit(&mut self, variable: &Variable, file: FileId, given: &Operand, field: Option<&Field>) {
        let Some(misfit) = misfit(variable, &given.value, field, &mut self.solver.effort) else { return };
        let is_literal = field.is_some_and(|field| matches!(field.kind, FieldKind::Constant(_)));
        if is_literal || self.state.untested || misfit.found != Kinds::NULL.to_string() {
            let finding = misfit.finding(variable, given.span);
            self.report(finding.label_in(file, misfit.variable.name.span, "declared here"), &[given]);
        }
    }
}

pub(super) fn check_defaults(project: &Project, report: &mut Report) {
    let mut effort = Effort::default();
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        let mut pending: Vec<&Variable> = file.variables.iter().collect();
        for node in &file.nodes {
            pending.extend(node.extract.iter().chain(node.statics.iter().map(|each| &each.variable)));
            if let NodeKind::Start { input, params, .. } = &node.kind {
                pending.extend(input.iter().chain(params));
            }
        }
        while let Some(variable) = pending.pop() {
            pending.extend(variable.properties.iter().chain(variable.item.as_deref()));
            if let Some((value, span)) = variable.default.as_ref().filter(|_| variable.has_default())
                && let Some(misfit) = misfit_of_value(variable, value, &mut effort)
            {
                let mut finding = misfit.finding(variable, *span);
                finding.message.insert_str(0, "the default does not fit: ");
                report.add(id, [finding]);
            }
        }
    }
}
