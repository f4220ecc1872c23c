//! The typing rules of nodes: how each node type changes the variables, and to which nodes it passes the state.
//!
//! A visit first executes the node's own action, then its static variables, and then passes the state along each
//! output. Meanwhile it maintains a second state for the error handler, in which each write may or may not have
//! happened. Where the checker cannot know what a node writes, as for a script or a model's tool calls, it forgets the
//! types in that scope.
//!
//! A node type with no arm in `execute` is treated as one that evaluates its fields and, if it waits, gives an unknown
//! `result`.

use foldhash::HashMap;

use super::declaration::declared_type;
use super::lattice::{Cause, Keys, Kinds, Origin, Type};
use super::provided;
use super::state::State;
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding};
use crate::ir::{Agent, Branch, Call, Edge, EntryId, Inherit, NodeKind, Output, Part, StaticVariable, Variable};
use crate::span::Span;
use crate::syntax::{Expression, Field, FieldKind, Reference, Scope, Slot, Target, is_identifier};

impl<'p> Visit<'_, 'p> {
    pub fn node(&mut self) {
        let node = self.node;
        if let Some(global) = &node.global {
            self.test(&global.when);
        }
        if node.has_invalid_fields || node.kind.asks_user() && self.file_info().resumes_with_writes {
            self.forget_all();
        }
        if self.execute().is_some() {
            for StaticVariable { variable, value } in &node.static_variables {
                let given = self.operand_of(value);
                self.check_declaration(variable, self.file, &given, Some(value));
                let value = declared_type(variable, self.file, given.value.or_origin(self.origin_at(value.span)));
                self.write(Scope::Local, &variable.name.text, value);
            }
            if node.has_invalid_fields {
                self.forget_all();
            }
            self.follow_outputs();
        }
        if let (Some(failed), Some(edge)) = (self.on_error.take(), &node.on_error) {
            // The handler of a `start` node can be reached from anywhere in the call, so no types are known there.
            let is_start = matches!(node.kind, NodeKind::Start { .. });
            self.follow(
                edge,
                if is_start { State { concurrent: failed.concurrent, ..State::default() } } else { failed },
            );
        }
    }

    fn forget_all(&mut self) {
        [Scope::Local, Scope::Dictionary, Scope::Session].into_iter().for_each(|scope| self.forget(scope));
    }

    fn follow_outputs(&mut self) {
        let node = self.node;
        let mut outputs = node.outputs().peekable();
        while let Some((output, edge)) = outputs.next() {
            let mut state = if outputs.peek().is_some() { self.state.clone() } else { std::mem::take(&mut self.state) };
            state.is_unconditional &= output == Output::Next && !matches!(node.kind, NodeKind::Switch { .. });
            if let Some((scope, id, either)) = self.after_loop.take_if(|_| output == Output::Next) {
                state.set(scope, id, Some(either));
            }
            match edge {
                Some(edge) => self.follow(edge, state),
                None if node.global.as_ref().is_some_and(|global| global.resume) => {}
                None => self.solver.leave(self.vertex, state, self.no_return()),
            }
        }
    }

    fn no_return(&self) -> Type {
        let origin = Origin { file: self.file, span: self.node.id.span, cause: Cause::NoReturn };
        // An invalid field may have been meant as `return`.
        if self.node.has_invalid_fields { Type::ANY } else { Type::from(Kinds::NULL).or_origin(Some(origin)) }
    }

    fn follow(&mut self, edge: &Edge, state: State) {
        if let Some(target) = edge.target {
            self.solver.flow(self.solver.schedule.vertex(self.file, target), state);
        }
    }

    /// Executes everything that the node does before its static variables. Returns `None` if it calls an entry that is
    /// not yet known to return.
    fn execute(&mut self) -> Option<()> {
        let node = self.node;
        match &node.kind {
            NodeKind::Start { input, params, .. } => {
                for (scope, variables) in [(Scope::Local, params), (Scope::Dictionary, input)] {
                    for variable in variables {
                        let given = self.read(scope, &variable.name.text);
                        self.write(scope, &variable.name.text, declared_type(variable, self.file, given));
                    }
                }
            }
            NodeKind::End { value, terminate } => {
                let span = value.as_ref().map_or(node.id.span, |value| value.span);
                let value = value.as_ref().map_or(self.no_return(), |value| self.field(value));
                if !terminate {
                    self.solver.leave(self.vertex, self.state.clone(), value.or_origin(self.origin_at(span)));
                }
            }
            NodeKind::Assignment { pairs } => {
                for (name, value) in pairs {
                    let value = self.operand_of(value);
                    self.assign(Scope::Dictionary, name, value);
                }
            }
            NodeKind::Var { set } => set.iter().for_each(|(target, value)| self.set(target, value)),
            NodeKind::Condition { condition, .. } => self.test(condition),
            NodeKind::Switch { cases } => {
                for case in cases {
                    self.test(&case.when);
                    self.state.is_unconditional = false;
                }
            }
            NodeKind::Loop { read_from, set_to, .. } => {
                let source = read_from.as_ref().map(|source| self.reference(source));
                let element = source.map_or(Type::ANY, |source| self.element_type(&source, "`readFrom`"));
                if let Some(set_to) = set_to {
                    self.store_element(set_to, element);
                }
            }
            NodeKind::For { each, source, .. } => {
                let source = match check_bare_path(source) {
                    Some(finding) => {
                        self.findings.push(finding);
                        Operand { span: source.span, value: Type::ANY }
                    }
                    None => self.operand_of(source),
                };
                let element = self.element_type(&source, "`in`").or_origin(self.origin_at(source.span));
                self.set_loop_variable(Scope::Local, &each.text, |visit| {
                    visit.write(Scope::Local, &each.text, element)
                });
            }
            NodeKind::RunFlow(call) => {
                let result = self.call(call)?;
                if let Some(first) = node.extract.first() {
                    self.check_returned(&result, first.name.span);
                }
                self.set_result(result);
            }
            NodeKind::JumpFlow(call) => {
                let result = self.call(call)?;
                self.solver.leave(self.vertex, self.state.clone(), result);
            }
            NodeKind::Parallel { branches, assign_to, .. } => {
                branches.iter().for_each(|branch| self.branch(branch));
                self.forget(Scope::Session);
                assign_to.iter().for_each(|target| self.store(target, Type::array(Kinds::OBJECT)));
                self.set_result(Type::array(Kinds::OBJECT));
            }
            NodeKind::ParallelContext { call, collection, .. } => self.clones(call, collection.as_ref()),
            NodeKind::Invalid => {}
            _ => self.request(),
        }
        Some(())
    }

    /// Executes a node that only evaluates its fields and sends a request or message to the host.
    fn request(&mut self) {
        let node = self.node;
        // A later attempt sees the `result` that `extract` rejected, which can be anything.
        if node.retry.is_some() && !node.extract.is_empty() {
            self.write(Scope::Local, "result", Type::ANY);
        }
        let body = if let NodeKind::Http(http) = &node.kind { http.body.as_ref() } else { None };
        let file = body.filter(|body| body.key == flowc_vm::protocol::key::FILE).map(|body| &body.value);
        node.kind.each_part(&mut |part| {
            let Part::Field(field) = part else { return };
            let operand = self.operand_of(field);
            if file.is_some_and(|file| std::ptr::eq(file, field)) {
                let help = "a file is the value `{name, mediaType, data}`, such as an attachment or a binary response";
                self.require(&operand, Kinds::OBJECT, |found| format!("`file` needs a file, not {found}"), help);
            }
        });
        if !node.kind.waits() {
            return;
        }
        if self.state.concurrent || matches!(node.kind, NodeKind::Script(_)) {
            self.forget(Scope::Session);
        }
        match &node.kind {
            NodeKind::Agent(agent) => return self.agent(agent),
            NodeKind::Http(http) if http.full_response => return self.set_result(provided::full_response()),
            NodeKind::Script(script) => match &script.writes {
                Some(keys) => keys.iter().for_each(|key| self.write(Scope::Dictionary, &key.text, Type::ANY)),
                None => self.forget(Scope::Dictionary),
            },
            // A node with `data`, or one that extracts a path from the reply, expects a form instead of text.
            NodeKind::Ask { to: None, data: None, .. } if node.extract.iter().all(takes_whole_reply) => {
                let reply = Type::reply().or_origin(self.origin_at(node.id.span));
                self.write(Scope::Local, "result", reply.clone());
                for variable in &node.extract {
                    let given = if variable.data_type.is_none() { reply.clone() } else { Type::ANY };
                    self.write(Scope::Local, &variable.name.text, declared_type(variable, self.file, given));
                }
                return;
            }
            _ => {}
        }
        self.set_result(Type::ANY);
    }

    fn agent(&mut self, agent: &'p Agent) {
        agent.attachments().for_each(|attach| self.attachment(attach));
        agent.prompt_contents().for_each(|content| content.each_leaf(&mut |part| self.prompt_part(part)));
        if agent.entry_tools().next().is_some() {
            // Tools can run any number of times in any order, and can fail halfway.
            self.forget(Scope::Dictionary);
            self.forget(Scope::Session);
            let state = State { concurrent: self.state.concurrent, ..State::default() };
            agent.entry_tools().filter_map(|tool| tool.entry).for_each(|entry| self.enter(entry, state.clone()));
        }
        for entry in agent.handoffs().filter_map(|handoff| handoff.entry) {
            // The entry also starts later runs, which know nothing of this one. Its result becomes that of this call.
            let state = State { concurrent: self.state.concurrent, ..State::default() };
            self.enter(entry, state.clone());
            self.solver.leave(self.vertex, state, Type::ANY);
        }
        let answer = provided::agent_result(&self.node.extract);
        self.set_result(answer.clone());
        agent.assign_to.iter().for_each(|target| self.store(target, answer.clone()));
        // The VM writes `dictionary.result` only if `__callContext` says that the agent is called as a tool.
        let either = self.read(Scope::Dictionary, "result").join(&answer);
        self.write(Scope::Dictionary, "result", either);
    }

    fn prompt_part(&mut self, part: &'p Field) {
        if provided::holds_file(&self.field(part)) {
            let message = "a file in a prompt's text reaches the model as base64, and not as a file";
            let help = "move it to the prompt's `attach`; the text can mention a file by its `name`";
            self.findings.push(Finding::new(Code::FileAsText, part.span, message).help(help));
        }
    }

    fn attachment(&mut self, attach: &'p Field) {
        let help = "a file is `{name, mediaType, data}`; `{{ sys.files }}` has those that the user attached";
        let message = |found| format!("`attach` takes a file or a list of files, but this is {found}");
        if let FieldKind::Array(items) = &attach.kind {
            return items.iter().for_each(|item| self.attachment(item));
        }
        let operand = self.operand_of(attach);
        self.require(&operand, Kinds::OBJECT | Kinds::ARRAY | Kinds::NULL, message, help);
    }

    fn set_result(&mut self, result: Type) {
        let node = self.node;
        self.write(Scope::Local, "result", result.or_origin(self.origin_at(node.id.span)));
        for variable in &node.extract {
            self.write(Scope::Local, &variable.name.text, declared_type(variable, self.file, Type::ANY));
        }
    }

    fn set(&mut self, target: &'p Target, value: &'p Field) {
        let value = self.operand_of(value);
        if target.path.is_empty() {
            return self.assign(target.scope, &target.name, value);
        }
        let whole = self.read(target.scope, &target.name.text);
        let mut subject = Operand { span: target.name.span, value: whole.clone() };
        for step in &target.path {
            let index = self.operand(step);
            let help = "only an array or an object has elements; set the whole variable instead";
            let is_container =
                self.require(&subject, Kinds::CONTAINER, |found| format!("cannot set an element of {found}"), help);
            let value = if is_container { self.subscript(&subject, &index, step.as_text()) } else { Type::NEVER };
            subject = Operand { span: subject.span.to(step.span), value };
        }
        let steps: Vec<_> = target.path.iter().map(Expression::as_text).collect();
        let changed = whole.with_element(&steps, value.value.or_origin(self.origin_at(value.span)));
        self.write(target.scope, &target.name.text, changed);
    }

    fn reference(&mut self, reference: &'p Reference) -> Operand {
        Operand { span: reference.span, value: self.slot(&reference.slot, reference.span) }
    }

    fn store(&mut self, target: &'p Reference, value: Type) {
        let value = Operand { span: target.span, value };
        match &target.slot {
            Slot::Session(key) => self.assign(Scope::Session, key, value),
            Slot::Dictionary(keys) if keys.len() == 1 => self.assign(Scope::Dictionary, &keys[0], value),
            Slot::Dictionary(keys) => {
                // The VM creates the objects along the path, and replaces whatever was there.
                let value = value.value.or_origin(self.origin_at(target.span));
                let nested = keys[1..]
                    .iter()
                    .rfold(value, |inner, key| Type::object(vec![(key.text.clone(), inner)], Keys::Partial));
                self.write(Scope::Dictionary, &keys[0].text, nested);
            }
        }
    }

    /// Returns the element type of a loop's source.
    ///
    /// The checker treats a `.continue` edge as reading the source again. That can only add to the element type of the
    /// first read, so the result is still an over-approximation.
    fn element_type(&mut self, source: &Operand, field: &str) -> Type {
        let help = match source.displayed_kinds() {
            Kinds::TEXT => "turn it into an array first, with `.split(…)` or `json.loads(…)`",
            Kinds::OBJECT => "iterate over its `.keys()`, `.values()` or `.items()` with a `for` node",
            Kinds::NUMBER => "to count, iterate over `range(…)` with a `for` node",
            _ => "give it an array",
        };
        self.require(
            source,
            Kinds::ARRAY | Kinds::NULL,
            |found| format!("{field} needs an array, but this is {found}"),
            help,
        );
        source.value.array_item()
    }

    /// Writes a loop's variable. If the loop has no iterations, the variable keeps its old value, so the body and the
    /// exit see different types.
    fn set_loop_variable(&mut self, scope: Scope, name: &str, write: impl FnOnce(&mut Self)) {
        let before = self.read(scope, name);
        write(self);
        let either = before.join(&self.read(scope, name));
        self.after_loop = Some((scope, self.id(scope, name), either));
    }

    fn store_element(&mut self, target: &'p Reference, element: Type) {
        let (scope, name) = match &target.slot {
            Slot::Session(key) => (Scope::Session, &key.text),
            Slot::Dictionary(keys) => (Scope::Dictionary, &keys[0].text),
        };
        self.set_loop_variable(scope, name, |visit| visit.store(target, element));
    }

    fn enter(&mut self, entry: EntryId, state: State) {
        self.solver.flow(self.solver.schedule.start(entry), State { changed: Some(Default::default()), ..state });
    }

    /// Checks a call's arguments, and returns the state in which the callee starts.
    fn pass_arguments(&mut self, call: &'p Call) -> State {
        let given: HashMap<&str, _> =
            call.args.iter().map(|(name, field)| (name.text.as_str(), (self.operand_of(field), field))).collect();
        let mut state = State { locals: Default::default(), ..self.state.clone() };
        let Some(entry) = call.flow.entry.filter(|_| !self.node.has_invalid_fields) else { return state };
        let file = self.solver.project.entries[entry.0 as usize].file;
        for param in self.signature(entry).1 {
            self.cost += 1;
            let value = match given.get(param.name.text.as_str()) {
                Some((argument, field)) => {
                    self.check_declaration(param, file, argument, Some(field));
                    argument.value.clone().or_origin(self.origin_at(argument.span))
                }
                // A missing required parameter has already been reported, so its type is unknown.
                None => Type::from(Kinds::NULL).with(Kinds::ANY.when(param.required)),
            };
            state.locals.set(self.solver.variables.id((Scope::Local, file.0, param.name.text.clone())), Some(value));
        }
        state
    }

    /// Returns an entry's `input` and `params`.
    fn signature(&self, entry: EntryId) -> (&'p [Variable], &'p [Variable]) {
        match &self.solver.schedule.node(self.solver.schedule.start(entry)).2.kind {
            NodeKind::Start { input, params, .. } => (input, params),
            _ => (&[], &[]),
        }
    }

    fn check_input(&mut self, entry: EntryId, state: &State, span: Span) {
        let file = self.solver.project.entries[entry.0 as usize].file;
        for variable in self.signature(entry).0 {
            self.cost += 1;
            if let Some(value) = state.dictionary.get(self.id(Scope::Dictionary, &variable.name.text)) {
                self.check_declaration(variable, file, &Operand { span, value: value.clone() }, None);
            }
        }
    }

    /// Executes a call, and returns the type of its result. Returns `None` if the callee is not yet known to return.
    fn call(&mut self, call: &'p Call) -> Option<Type> {
        let state = self.pass_arguments(call);
        if let Some(failed) = &mut self.on_error {
            failed.forget(Scope::Dictionary);
            failed.forget(Scope::Session);
        }
        let (exit, result) = match call.flow.entry {
            Some(entry) => {
                self.check_input(entry, &state, call.flow.name.span);
                self.enter(entry, state);
                self.solver.returns(entry)?
            }
            None => (State::default(), Type::ANY),
        };
        self.state.resume(exit, &self.solver.variables);
        Some(result)
    }

    fn branch(&mut self, branch: &'p Branch) {
        let inherited = match &branch.inherit {
            Inherit::Nothing => None,
            Inherit::Whole => Some(self.whole_dictionary()),
            Inherit::Key(key) => {
                let value = self.read(Scope::Dictionary, &key.text);
                // The VM replaces a falsy value with `{}`.
                let replacement = Kinds::OBJECT.when(value.may_be(Kinds::SCALAR));
                Some(value.without(Kinds::NULL).with(replacement))
            }
        };
        let mut state = State { concurrent: true, ..State::default() };
        state.dictionary.set(self.id(Scope::Dictionary, "inheritDictionary"), inherited);
        if let Some(entry) = branch.flow.entry {
            self.check_input(entry, &state, branch.flow.name.span);
            self.enter(entry, state);
        }
    }

    fn clones(&mut self, call: &'p Call, collection: Option<&'p Reference>) {
        let source = collection.map(|collection| self.reference(collection));
        let element = source.as_ref().map_or(Type::ANY, |source| self.element_type(source, "`contextCollection`"));
        let mut state = State { locals: self.pass_arguments(call).locals, concurrent: true, ..State::default() };
        if !element.may_be(Kinds::OBJECT) {
            state.dictionary.set(self.id(Scope::Dictionary, "value"), Some(element));
        } else if element.kinds == Kinds::OBJECT {
            for (name, _) in element.properties().iter().filter(|(name, _)| name != "caller" && name != "__callContext")
            {
                state.dictionary.set(self.id(Scope::Dictionary, name), Some(element.property(name)));
            }
        }
        if let Some(entry) = call.flow.entry {
            self.conditionally(|visit| visit.check_input(entry, &state, call.flow.name.span));
            self.enter(entry, state);
        }
        self.forget(Scope::Session);
        if let (Some(collection), Some(source)) = (collection, source) {
            // If there are no elements, the VM does not write the collection.
            let unwritten = Kinds::NULL.when(source.value.may_be(Kinds::NULL));
            self.store(collection, Type::array(Kinds::OBJECT).with(unwritten));
        }
        self.set_result(Type::array(Kinds::OBJECT));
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
