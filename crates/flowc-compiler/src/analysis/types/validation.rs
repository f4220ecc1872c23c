//! Finds values that a declaration is certain to reject, such as an argument of the wrong type or a default that is not
//! in its own enum.
//!
//! A constant is validated by the VM's own rule, so the compiler and the VM cannot disagree. Comparing a value with a
//! declaration costs the product of their sizes, so those comparisons share a [`ComparisonBudget`].

use flowc_vm::Value;
use flowc_vm::bytecode::Violation;

use super::declaration::declared_kinds;
use super::evidence::Certainty;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, Report, excerpt, listing};
use crate::ir::{DataType, FileId, NodeKind, Project, Variable};
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

/// A part of a value that a declaration is certain to reject.
struct Mismatch<'v> {
    /// The path from the variable to the part, such as `[2].price`.
    path: String,
    variable: &'v Variable,
    found: String,
    /// What a constraint asks for, if it is a constraint that rejects the part.
    constraint: Option<String>,
    span: Option<Span>,
    /// Whether the type of the part is only assumed.
    is_assumed: bool,
}

impl<'v> Mismatch<'v> {
    fn new(variable: &'v Variable, found: impl ToString) -> Mismatch<'v> {
        Mismatch {
            path: String::new(),
            variable,
            found: found.to_string(),
            constraint: None,
            span: None,
            is_assumed: false,
        }
    }

    fn of_violation(variable: &'v Variable, Violation { wanted, found }: Violation) -> Mismatch<'v> {
        Mismatch { constraint: Some(wanted), ..Mismatch::new(variable, found) }
    }

    fn nested_in(self, step: String) -> Mismatch<'v> {
        Mismatch { path: step + &self.path, ..self }
    }

    fn finding(&self, whole: &Variable, span: Span) -> Finding {
        let choices: Vec<_> = self.variable.choices.iter().map(|choice| describe(&choice.value)).collect();
        let (wanted, help) = match self.variable.data_type {
            _ if let Some(wanted) = &self.constraint => (wanted.clone(), "change the value, or the constraint"),
            _ if !choices.is_empty() => (
                format!("one of {}", listing(choices.iter().map(String::as_str), "or").replace('`', "")),
                "use one of those, or add this to its `enumValues`",
            ),
            None => ("given a value".to_owned(), "give it one, or remove `isRequired`"),
            Some(DataType::String) => {
                ("text".to_owned(), "put a literal in quotes or use `str(…)`, or change the `dataType`")
            }
            Some(DataType::Integer) => ("an integer".to_owned(), "give it one, or change the `dataType` to `number`"),
            Some(_) => (declared_kinds(self.variable).to_string(), "give it such a value, or change the `dataType`"),
        };
        let message = format!("`{}{}` must be {wanted}, but is {}", excerpt(&whole.name.text), self.path, self.found);
        Finding::new(Code::TypeMismatch, self.span.unwrap_or(span), message).help(help)
    }
}

fn describe(value: &Value) -> String {
    match value.to_json() {
        Ok(json) if Type::of(value).may_be(Kinds::SCALAR) => excerpt(&json).into_owned(),
        _ => Type::of(value).kinds.to_string(),
    }
}

fn constraint_mismatch<'v>(
    variable: &'v Variable,
    value: &Value,
    comparison_budget: &mut ComparisonBudget,
) -> Option<Mismatch<'v>> {
    let constraints = variable.constraints.as_ref()?;
    let violation = constraints.violation(&variable.data_type?.convert(value)?, &mut comparison_budget.0)?;
    Some(Mismatch::of_violation(variable, violation))
}

fn value_mismatch<'v>(
    variable: &'v Variable,
    value: &Value,
    comparison_budget: &mut ComparisonBudget,
) -> Option<Mismatch<'v>> {
    if !comparison_budget.spend_on(variable) {
        return None;
    }
    if value.is_null() {
        return (variable.required && !variable.has_default()).then(|| Mismatch::new(variable, "null"));
    }
    if variable.outline().rejects(value) {
        return Some(Mismatch::new(variable, describe(value)));
    }
    if let Some(mismatch) = constraint_mismatch(variable, value, comparison_budget) {
        return Some(mismatch);
    }
    if let (Some(item), Some(items)) = (&variable.item, value.as_array()) {
        return (0..)
            .zip(items)
            .find_map(|(at, each)| Some(value_mismatch(item, each, comparison_budget)?.nested_in(format!("[{at}]"))));
    }
    let object = value.as_object()?;
    variable.properties.iter().find_map(|property| {
        let part = object.get(&property.name.text).unwrap_or(&Value::NULL);
        Some(value_mismatch(property, part, comparison_budget)?.nested_in(format!(".{}", property.name.text)))
    })
}

/// Finds a mismatch between a value and a declaration. `field` is the value's source, if there is one, which is more
/// precise than its type.
fn find_mismatch<'v>(
    variable: &'v Variable,
    given: &Type,
    field: Option<&Field>,
    comparison_budget: &mut ComparisonBudget,
) -> Option<Mismatch<'v>> {
    let found = match field.map(|field| &field.kind) {
        Some(FieldKind::Constant(value)) => value_mismatch(variable, value, comparison_budget),
        written => type_mismatch(variable, given, written, comparison_budget),
    }?;
    Some(Mismatch { span: found.span.or(field.map(|field| field.span)), ..found })
}

fn type_mismatch<'v>(
    variable: &'v Variable,
    given: &Type,
    written: Option<&FieldKind>,
    comparison_budget: &mut ComparisonBudget,
) -> Option<Mismatch<'v>> {
    let fields = if let Some(FieldKind::Object(fields)) = written { fields.len() } else { 0 };
    if !comparison_budget.spend_on(variable) || !comparison_budget.spend(|| fields * variable.properties.len()) {
        return None;
    }
    let converts = variable.data_type.is_some_and(DataType::is_read_from_text);
    let takes_null = !variable.required || variable.has_default();
    let accepted = declared_kinds(variable) | Kinds::TEXT.when(converts) | Kinds::NULL.when(takes_null);
    if given.kinds != Kinds::NONE && !given.may_be(accepted) {
        let needs_test = given.certainty == Certainty::Narrowed && takes_null;
        return Some(Mismatch { is_assumed: given.is_assumed() || needs_test, ..Mismatch::new(variable, given.kinds) });
    }
    match (written, &variable.constraints) {
        (Some(FieldKind::Expression(expression)), _) if let Some(value) = expression.as_constant() => {
            return value_mismatch(variable, value, comparison_budget);
        }
        (Some(FieldKind::Array(fields)), Some(constraints))
            if let Some(violation) = constraints.count_violation(fields.len()) =>
        {
            return Some(Mismatch::of_violation(variable, violation));
        }
        _ => {}
    }
    if let (Some(item), Some(FieldKind::Array(fields))) = (&variable.item, written) {
        let each = |(at, field)| {
            Some(find_mismatch(item, &given.array_item(), Some(field), comparison_budget)?.nested_in(format!("[{at}]")))
        };
        return fields.iter().enumerate().find_map(each);
    }
    variable.properties.iter().filter(|_| given.kinds == Kinds::OBJECT).find_map(|property| {
        let name = &property.name.text;
        let found = match written {
            Some(FieldKind::Object(fields)) => match fields.iter().find(|(key, _)| key.text == *name) {
                Some((_, field)) => find_mismatch(property, &given.property(name), Some(field), comparison_budget),
                None => value_mismatch(property, &Value::NULL, comparison_budget)
                    .map(|_| Mismatch::new(property, "missing")),
            },
            _ if given.keys() == Keys::All && !given.has_property(name) => {
                let missing = value_mismatch(property, &Value::NULL, comparison_budget);
                missing.map(|_| Mismatch { is_assumed: true, ..Mismatch::new(property, "missing") })
            }
            _ => find_mismatch(property, &given.property(name), None, comparison_budget),
        };
        Some(found?.nested_in(format!(".{name}")))
    })
}

impl Visit<'_, '_, '_> {
    /// Reports a value that the variable is certain to reject. `file` is the file that declares the variable.
    pub fn check_declaration(&mut self, variable: &Variable, file: FileId, given: &Operand, field: Option<&Field>) {
        let is_literal = field.is_some_and(|field| matches!(field.kind, FieldKind::Constant(_)));
        match find_mismatch(variable, &given.value, field, &mut self.inference.comparison_budget) {
            Some(mismatch)
                if is_literal || self.state.is_unconditional || mismatch.found != Kinds::NULL.to_string() =>
            {
                let finding =
                    mismatch.finding(variable, given.span).label_in(file, mismatch.variable.name.span, "declared here");
                let given = Operand { span: given.span, value: given.value.clone().assumed_if(mismatch.is_assumed) };
                self.report(finding, &[&given]);
            }
            _ if variable.required && !variable.has_default() => {
                self.reject_null(given, || {
                    format!("the required `{}` would have no value", excerpt(&variable.name.text))
                });
            }
            _ => {}
        }
    }
}

/// Reports each default and enum value that its own declaration rejects.
pub(crate) fn check_defaults(project: &Project, report: &mut Report) {
    let mut comparison_budget = ComparisonBudget::default();
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        let mut pending: Vec<&Variable> = file.variables.iter().collect();
        for node in file.nodes_and_defaults() {
            pending.extend(node.extract.iter().chain(node.static_variables.iter().map(|each| &each.variable)));
            if let NodeKind::Start { input, params, .. } = &node.kind {
                pending.extend(input.iter().chain(params));
            }
        }
        while let Some(variable) = pending.pop() {
            pending.extend(variable.properties.iter().chain(variable.item.as_deref()));
            if let Some((value, span)) = variable.default.as_ref().filter(|_| variable.has_default())
                && let Some(mismatch) = value_mismatch(variable, value, &mut comparison_budget)
            {
                let mut finding = mismatch.finding(variable, *span);
                finding.message.insert_str(0, "the default is invalid: ");
                report.add(id, [finding]);
            }
            for choice in &variable.choices {
                if let Some(mismatch) = constraint_mismatch(variable, &choice.value, &mut comparison_budget) {
                    let mut finding = mismatch.finding(variable, choice.span);
                    finding.message.insert_str(0, "the enum value is invalid: ");
                    report.add(id, [finding]);
                }
            }
        }
    }
}

/// The work left for comparing values with declarations. Once it is used up, any further mismatch is found only at run
/// time.
pub(super) struct ComparisonBudget(usize);

impl Default for ComparisonBudget {
    fn default() -> Self {
        ComparisonBudget(30_000_000)
    }
}

impl ComparisonBudget {
    /// Deducts a cost, and returns whether any budget is left.
    pub fn spend(&mut self, cost: impl FnOnce() -> usize) -> bool {
        self.0 = if self.0 > 0 { self.0.saturating_sub(cost()) } else { 0 };
        self.0 > 0
    }

    /// Deducts the cost of one comparison with a declaration, not counting its nested declarations.
    pub fn spend_on(&mut self, variable: &Variable) -> bool {
        let of_text = |text: Option<&str>| 1 + text.map_or(0, |text| text.len() / 32);
        let choices = variable.choices.iter().map(|each| of_text(each.value.as_str()) + of_text(each.label.as_deref()));
        let properties = variable.properties.iter().map(|each| of_text(Some(&each.name.text)));
        self.spend(|| of_text(Some(&variable.name.text)) + choices.chain(properties).sum::<usize>())
    }
}
