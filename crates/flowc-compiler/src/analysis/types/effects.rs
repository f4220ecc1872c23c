//! The typing rules of steps: how each effect changes the variables.

use super::declaration::{declared_type, optional_key, or_omitted};
use super::evidence::{Cause, Origin};
use super::keys::Access;
use super::kinds::Kinds;
use super::lattice::{Keys, Type};
use super::state::Marks;
use super::visit::{Operand, Visit};
use super::{Problem, provided};
use crate::cfg::{Effect, Exit, StepKind, StepLabel, Store, VariableId, Write, WriteKind, Written};
use crate::diagnostic::{Code, Finding};
use crate::ir::{Collection, Purpose, Service, Variable};
use crate::syntax::{Expression, Field, FieldKind, Scope, Target, is_identifier};

impl<'p> Visit<'_, '_, 'p> {
    /// Follows the step, sends the state on, and returns the problems on the way.
    pub fn step(mut self) -> Vec<Problem> {
        let (cfg, step) = (self.cfg, self.step);
        if let StepKind::Summary { from, exit, shared } = step.kind
            && !self.summary(from, exit, shared)
        {
            return self.problems;
        }
        cfg.effects(step).iter().for_each(|&effect| self.effect(effect));
        match step.label {
            StepLabel::Error => {
                self.state.is_unconditional = false;
                if matches!(self.node.service(), Some(Service::Script(_))) {
                    self.state.mark_all(Marks::ASSUMED);
                }
            }
            // A later attempt sees the `result` that `extract` has rejected.
            StepLabel::Retry => {
                let result = self.find(Scope::Local, "result");
                result.into_iter().for_each(|id| self.state.locals.set(id, Some(Type::ANY)));
            }
            // The global nodes must work after every question of their file.
            StepLabel::Interrupted if step.kind == StepKind::Normal => {
                self.state.mark_all(Marks::ASSUMED);
                self.state.is_unconditional = false;
            }
            _ => {}
        }
        if step.to == Exit::Returns.point() {
            let value = self.returned.take().unwrap_or_else(|| self.no_return());
            self.leave(value);
        } else if self.inference.follows(step.from, step.to) {
            self.solver.send(step.to, self.state);
        }
        self.problems
    }

    fn effect(&mut self, effect: Effect<'p>) {
        match effect {
            Effect::Sets(write) | Effect::Changes(write) => self.apply_write(write),
            Effect::Validates(index) => {
                let write = &self.cfg.usage.writes[index as usize];
                let Written::Parameter(parameter) = write.value else { return };
                let value = declared_type(parameter, self.file, self.listed(write.variable).unwrap_or(Type::ANY));
                self.inference.types.writes[index as usize] = value.clone();
                self.write(write.variable, value.present());
            }
            Effect::Present(_) | Effect::Nothing => {}
            Effect::SetsAnything(store) => self.forget(store),
            Effect::AnythingPresent(_) => self.state.mark_all(Marks::WITHOUT_GAPS),
            Effect::Evaluates(field, purpose) => self.evaluate(field, purpose),
            Effect::Tests(condition) => self.test(condition),
            Effect::Assumes { condition, facts, .. } => self.assume(condition, &self.cfg.facts[facts as usize]),
            Effect::BeginsLoop(number, collection) => {
                let array = self.collection(collection);
                self.state.locals.set(self.loop_variable(number), Some(array));
                self.state.is_unconditional = false;
            }
            Effect::SkipsLoop(number) => {
                let array = self.state.locals.get(self.loop_variable(number)).unwrap_or(Type::ANY);
                self.set_dead(array.kinds == Kinds::ARRAY && array.is_non_empty() && !array.is_assumed());
            }
            Effect::Waits if self.state.is_concurrent => self.forget(Store::Session),
            Effect::Waits => {}
            Effect::RunsScript(script) => self.run_script(script),
            Effect::Returns(field) => self.returned = Some(self.stored(field).value),
            Effect::Passes(entrance) => self.enter(entrance),
        }
    }

    /// Records whether the types rule out this step.
    pub fn set_dead(&mut self, is_dead: bool) {
        self.inference.types.dead_steps[self.index as usize] = is_dead;
        if is_dead {
            self.state.is_dead = true;
            self.state.mark_all(Marks::WITHOUT_GAPS);
        }
    }

    fn no_return(&self) -> Type {
        let span = self.node.id.span;
        let null = Type::from(Kinds::NULL).or_origin(Some(Origin { file: self.file, span, cause: Cause::NoReturn }));
        // An invalid field may have been meant as `return`.
        if self.node.has_invalid_fields { Type::ANY } else { null.with_gap(self.weak_gap(span, Cause::NoReturn)) }
    }

    fn evaluate(&mut self, field: &'p Field, purpose: Purpose) {
        match purpose {
            Purpose::Text | Purpose::Data => _ = self.field(field),
            Purpose::Prompt => field.each_leaf(&mut |part| {
                if provided::holds_file(&self.field(part)) {
                    let message = "a file in a prompt's text reaches the model as base64, and not as a file";
                    let help = "move it to the prompt's `attach`; the text can mention a file by its `name`";
                    self.add(Finding::new(Code::FileAsText, part.span, message).help(help));
                }
            }),
            Purpose::Attachment if let FieldKind::Array(items) = &field.kind => {
                items.iter().for_each(|item| self.evaluate(item, purpose));
            }
            Purpose::Attachment => {
                let help = "a file is `{name, mediaType, data}`; `{{ sys.files }}` has those that the user attached";
                let message = |found| format!("`attach` takes a file or a list of files, but this is {found}");
                let operand = self.operand_of(field);
                self.require(&operand, Kinds::OBJECT | Kinds::ARRAY | Kinds::NULL, message, help);
            }
            Purpose::File => {
                let help = "a file is the value `{name, mediaType, data}`, such as an attachment or a binary response";
                let operand = self.operand_of(field);
                self.require(&operand, Kinds::OBJECT, |found| format!("`file` needs a file, not {found}"), help);
            }
        }
    }

    fn apply_write(&mut self, index: u32) {
        let write = &self.cfg.usage.writes[index as usize];
        let Some(Operand { span, mut value }) = self.written(write) else { return };
        if self.store_of(write.variable) == Store::Session && !matches!(write.value, Written::Script(_)) {
            let operand = Operand { span, value };
            let help = "it holds only text, numbers, booleans and null; use the dictionary, or store `json.dumps(…)`";
            self.require(&operand, Kinds::SCALAR, |found| format!("the session cannot hold {found}"), help);
            value = operand.value.only(Kinds::SCALAR);
        }
        // The VM creates the objects along the path of a reference, and replaces whatever else was there.
        let nest = |inner, key: &crate::span::Name| Type::object(vec![(key.text.clone(), inner)], Keys::Partial);
        let value = write.keys.iter().rfold(value.or_origin(self.origin_at(span)), nest);
        self.inference.types.writes[index as usize] = value.clone();
        // A declaration under `input` says nothing new about whether the caller's key is missing.
        let is_input = matches!(write.value, Written::Input(_));
        self.note_change(write.variable, &if is_input { value.clone().without_gaps() } else { value.clone() });
        self.write(write.variable, value);
    }

    /// Returns what a write stores, or `None` if another effect takes care of it.
    fn written(&mut self, write: &Write<'p>) -> Option<Operand> {
        let value = match write.value {
            Written::Parameter(_) | Written::Initial => return None,
            Written::Field(field) => return Some(self.stored(field)),
            Written::Element(target, field) => self.with_element(write.variable, target, field),
            Written::Input(key) => {
                let given = self.listed(write.variable).unwrap_or_else(|| optional_key(key, self.file));
                declared_type(key, self.file, given)
            }
            Written::Extracted(variable) => self.extracted(variable),
            Written::Static(each) => {
                let given = self.stored(&each.value);
                self.check_declaration(&each.variable, self.file, &given, Some(&each.value));
                declared_type(&each.variable, self.file, given.value)
            }
            Written::LoopElement(number, collection) => {
                let array = self.state.locals.get(self.loop_variable(number)).unwrap_or(Type::ANY);
                let span = if let Some(Collection::Field(field)) = collection { field.span } else { write.span };
                return Some(Operand { span, value: array.array_item() });
            }
            Written::Answer(service) => self.answer(service),
            Written::Returned(entry) => {
                let result = entry.and_then(|entry| self.returns(entry)).map_or(Type::ANY, |(_, result)| result);
                self.node.extract.iter().take(1).for_each(|first| _ = self.check_returned(&result, first.name.span));
                result
            }
            Written::Branches(branches, concurrency) => self.final_branches(branches, concurrency),
            Written::Clones(entry, collection, concurrency) => self.final_clones(entry, collection, concurrency),
            // Clones leave their collection as it is if it is null or missing.
            Written::Result if write.kind == WriteKind::Part => {
                let before = write.keys.iter().fold(self.value_of(write.variable), |it, key| it.property(&key.text));
                self.result().with(Kinds::NULL.when(before.may_be(Kinds::NULL) || before.is_optional))
            }
            Written::Result => self.result(),
            Written::Delivered => self.listed(write.variable).unwrap_or(Type::NEVER).join(&self.result()).assumed(),
            Written::Error => self.provided("exc").unwrap_or(Type::ANY),
            Written::Script(shape) => self.written_by_script(write.variable, shape),
        };
        Some(Operand { span: write.span, value })
    }

    fn result(&self) -> Type {
        self.find(Scope::Local, "result").and_then(|id| self.listed(id)).unwrap_or(Type::ANY)
    }

    fn answer(&mut self, service: Service<'p>) -> Type {
        let extract = &self.node.extract;
        match service {
            Service::Model(_) => provided::model_answer(extract, self.file),
            Service::Script(script) => self.returned_by_script(script),
            Service::Tool(name, _) => provided::tool_result(self.inference.sources, name, self.file),
            Service::Http { is_full_response: true } => provided::full_response(),
            // A node with `data`, or one that extracts a path from the reply, expects a form instead of text.
            Service::Person { is_user: true, has_data: false } if extract.iter().all(takes_whole_reply) => {
                Type::reply()
            }
            Service::Http { .. } | Service::Person { .. } => Type::ANY,
        }
    }

    fn extracted(&mut self, variable: &'p Variable) -> Type {
        let result = self.result();
        let is_list = variable.json_path.as_ref().is_some_and(|path| !path.query.is_singular());
        let given = match self.node.service() {
            Some(Service::Person { .. }) if variable.data_type.is_none() && result.is_likely_text() => {
                or_omitted(result, variable, self.file)
            }
            _ if is_list => Type::from(Kinds::ARRAY).assumed(),
            Some(Service::Person { .. } | Service::Model(_)) => or_omitted(Type::ANY, variable, self.file),
            _ => match self.select(result, variable) {
                Some(part) => {
                    let value = part.clone().with_gap(None).assumed();
                    self.check_declaration(variable, self.file, &Operand { span: variable.name.span, value }, None);
                    let may_be_absent = part.is_optional || part.gap().is_some();
                    if may_be_absent { or_omitted(part, variable, self.file) } else { part }.assumed()
                }
                None => or_omitted(Type::ANY, variable, self.file),
            },
        };
        declared_type(variable, self.file, given)
    }

    fn with_element(&mut self, variable: VariableId, target: &'p Target, field: &'p Field) -> Type {
        let value = self.stored(field).value;
        let whole = self.read(target.scope, &target.name.text, target.name.span);
        let mut subject = Operand { span: target.name.span, value: whole };
        for (at, step) in target.path.iter().enumerate() {
            subject.value = self.require_present(subject.value, subject.span);
            let index = self.operand(step);
            let help = "only an array or an object has elements; set the whole variable instead";
            let is_container =
                self.require(&subject, Kinds::CONTAINER, |found| format!("cannot set an element of {found}"), help);
            if let Some(key) = step.as_text() {
                let access = if at + 1 == target.path.len() { Access::Write } else { Access::Required };
                self.check_key(&subject.value, key, step.span, access);
            }
            let value = if is_container { self.subscript(&subject, &index, step.as_text()) } else { Type::NEVER };
            subject = Operand { span: subject.span.to(step.span), value };
        }
        let steps: Vec<_> = target.path.iter().map(Expression::as_text).collect();
        self.value_of(variable).with_element(&steps, value)
    }

    /// Returns the hidden local that holds the array of a loop.
    fn loop_variable(&self, number: u32) -> VariableId {
        VariableId(self.cfg.usage.variables.len() as u32 + number)
    }

    fn collection(&mut self, collection: Collection<'p>) -> Type {
        match collection {
            Collection::Reference(reference) => {
                let value = self.slot(&reference.slot, reference.span);
                self.require_array(Operand { span: reference.span, value }, "`readFrom`")
            }
            Collection::Field(field) if let Some(finding) = check_bare_path(field) => {
                self.add(finding);
                Type::ANY
            }
            Collection::Field(field) => {
                // A list that a flow only loops over is commonly declared without `isRequired`.
                if let FieldKind::Expression(expression) = &field.kind {
                    self.tolerated = Some(expression.span);
                }
                let operand = self.operand_of(field);
                self.require_array(operand, "`in`")
            }
        }
    }

    /// Checks the collection in the field with this name, and returns its type.
    pub fn require_array(&mut self, source: Operand, field: &str) -> Type {
        let help = match source.displayed_kinds() {
            Kinds::TEXT => "turn it into an array first, with `.split(…)` or `json.loads(…)`",
            Kinds::OBJECT => "iterate over its `.keys()`, `.values()` or `.items()` with a `for` node",
            Kinds::NUMBER => "to count, iterate over `range(…)` with a `for` node",
            _ => "give it an array",
        };
        let message = |found| format!("{field} needs an array, but this is {found}");
        self.require(&source, Kinds::ARRAY | Kinds::NULL, message, help);
        source.value
    }
}

fn takes_whole_reply(variable: &Variable) -> bool {
    variable.json_path.as_ref().is_none_or(|path| path.query.segments.is_empty())
}

/// Reports a `for` node whose `in` is a bare path, as `readFrom` of a `loop` would be. Without braces, that is text.
fn check_bare_path(source: &Field) -> Option<Finding> {
    let FieldKind::Constant(value) = &source.kind else { return None };
    let path = value.as_str().filter(|path| path.split('.').all(is_identifier))?;
    let meant = format!("\"{{{{ {path} }}}}\"");
    let finding = Finding::new(Code::TypeMismatch, source.span, "`in` needs an array, but this is text");
    Some(finding.help(format!("to iterate over its value, write `{meant}`")).fix(
        "make it an expression",
        source.span,
        meant,
    ))
}
