//! Walks statements and functions.
//!
//! The interpreter is an oxc visitor, so syntax that has no method here is still walked, and each expression in it
//! escapes. The methods either follow a value more closely than that, or mark the code that may be skipped.

use oxc_ast::ast::{
    ArrowFunctionExpression, BindingIdentifier, CatchParameter, Class, ExportAllDeclaration, ExportDefaultDeclaration,
    ExportDefaultDeclarationKind, ExportFromDeclaration, Expression, ForStatementInit, ForStatementLeft,
    FormalParameters, Function, ImportDeclaration, Statement, VariableDeclarator,
};
use oxc_ast_visit::{VisitJs, walk_js};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::members::Assignment;
use super::scopes::FunctionId;
use super::values::{Atom, Kind, Slot, Value};
use super::{Interpreter, Position};

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn function(&mut self, function: &Function<'a>) -> Value<'a> {
        self.walk_function(function.span.start, &function.params, |this| {
            function.body.iter().for_each(|body| this.visit_function_body(body));
        });
        let value = vec![Atom::Function(function.span.start)];
        function.id.iter().for_each(|name| self.declare(name, &value));
        value
    }

    pub(super) fn arrow_function(&mut self, arrow: &ArrowFunctionExpression<'a>) -> Value<'a> {
        self.walk_function(arrow.span.start, &arrow.params, |this| match arrow.get_expression() {
            Some(expression) => this.return_value(expression),
            None => this.visit_arrow_function_body(&arrow.body),
        });
        vec![Atom::Function(arrow.span.start)]
    }

    /// Walks a function where it is written, with the arguments of all the calls that have been found so far.
    fn walk_function(&mut self, function: FunctionId, parameters: &FormalParameters<'a>, body: impl FnOnce(&mut Self)) {
        let has_escaped = self.heap.escaped_functions.contains(&function);
        let call = self.heap.called_functions.get(&function).copied();
        // A file may have functions that only other scripts use.
        if self.position.function.is_none() && call.is_none() && !has_escaped {
            return;
        }
        let inner = Position {
            function: Some(function),
            is_in_branch: self.exec != Some(function),
            may_have_left: false,
            has_fallback: false,
            is_in_try: self.position.is_in_try || call == Some(true),
        };
        let outer = std::mem::replace(&mut self.position, inner);
        for (index, parameter) in parameters.items.iter().enumerate() {
            if has_escaped {
                self.heap.store(Slot::Parameter(function, index), &[Atom::Unknown]);
            }
            let value = self.heap.load(Slot::Parameter(function, index));
            let value = self.with_default(value, parameter.initializer.as_deref());
            self.bind(&parameter.pattern, &value);
        }
        if let Some(parameter) = &parameters.rest {
            let value = self.heap.collection(parameter.span, Kind::Array, &[Atom::Unknown]);
            self.bind(&parameter.rest.argument, &value);
        }
        body(self);
        if has_escaped {
            self.heap.escape(&self.heap.load(Slot::Result(function)));
        }
        self.position = outer;
    }

    fn return_value(&mut self, expression: &Expression<'a>) {
        let value = self.evaluate(expression);
        if let Some(function) = self.position.function {
            self.heap.store(Slot::Result(function), &value);
        }
    }

    pub(super) fn declare(&mut self, identifier: &BindingIdentifier<'a>, value: &[Atom<'a>]) {
        if let Some(variable) = self.scopes.variable(identifier.span) {
            self.heap.store(Slot::Variable(variable), value);
        }
    }

    /// Walks a `for…of` or `for…in` loop whose variable takes `value`.
    fn iterate(&mut self, variable: &ForStatementLeft<'a>, value: &[Atom<'a>], body: &Statement<'a>) {
        self.in_branch(|this| {
            if let ForStatementLeft::VariableDeclaration(declaration) = variable {
                declaration.declarations.iter().for_each(|declarator| this.bind(&declarator.id, value));
            } else if let Some(target) = variable.as_assignment_target() {
                this.assign(target, value, Assignment::Plain { end: target.span().end });
            }
            this.visit_statement(body);
        });
    }
}

impl<'a> VisitJs<'a> for Interpreter<'_, 'a> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let value = self.evaluate(expression);
        self.heap.escape(&value);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        match statement {
            Statement::ExpressionStatement(statement) => drop(self.evaluate(&statement.expression)),
            Statement::ReturnStatement(statement) => {
                statement.argument.iter().for_each(|argument| self.return_value(argument));
                self.position.may_have_left = true;
            }
            Statement::ThrowStatement(statement) => {
                self.visit_expression(&statement.argument);
                self.heap.effects.can_throw = true;
                self.position.may_have_left = true;
            }
            Statement::IfStatement(statement) => {
                self.test(&statement.test);
                self.in_branch(|this| {
                    this.visit_statement(&statement.consequent);
                    statement.alternate.iter().for_each(|alternate| this.visit_statement(alternate));
                });
            }
            Statement::SwitchStatement(statement) => {
                let value = self.evaluate(&statement.discriminant);
                if statement.cases.iter().flat_map(|case| &case.test).any(Expression::is_null_or_undefined) {
                    self.note_test(&value);
                }
                for case in statement.cases.iter().flat_map(|case| &case.test) {
                    self.note_comparison(&value, case, true);
                }
                self.in_branch(|this| this.visit_switch_cases(&statement.cases));
            }
            Statement::WhileStatement(statement) => {
                self.test(&statement.test);
                self.in_branch(|this| this.visit_statement(&statement.body));
            }
            Statement::DoWhileStatement(statement) => self.in_branch(|this| {
                this.visit_statement(&statement.body);
                this.test(&statement.test);
            }),
            Statement::ForStatement(statement) => {
                match &statement.init {
                    Some(ForStatementInit::VariableDeclaration(declaration)) => {
                        self.visit_variable_declaration(declaration)
                    }
                    init => drop(init.as_ref().and_then(|init| init.as_expression()).map(|init| self.evaluate(init))),
                }
                statement.test.iter().for_each(|test| drop(self.test(test)));
                self.in_branch(|this| {
                    this.visit_statement(&statement.body);
                    statement.update.iter().for_each(|update| drop(this.evaluate(update)));
                });
            }
            Statement::ForOfStatement(statement) => {
                let collection = self.evaluate(&statement.right);
                self.dereference(&collection, Some(statement.right.span()));
                let elements = self.elements(&collection);
                self.iterate(&statement.left, &elements, &statement.body);
            }
            Statement::ForInStatement(statement) => {
                let object = self.evaluate(&statement.right);
                self.heap.inspect(&object);
                self.iterate(&statement.left, &[Atom::Text], &statement.body);
            }
            Statement::TryStatement(statement) => self.in_branch(|this| {
                let outer = this.position.is_in_try;
                this.position.is_in_try |= statement.handler.is_some();
                this.visit_block_statement(&statement.block);
                this.position.is_in_try = outer;
                statement.handler.iter().for_each(|handler| this.visit_catch_clause(handler));
                statement.finalizer.iter().for_each(|finalizer| this.visit_block_statement(finalizer));
            }),
            Statement::LabeledStatement(_) => self.in_branch(|this| walk_js::walk_statement(this, statement)),
            _ => walk_js::walk_statement(self, statement),
        }
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let value = declarator.init.as_ref().map(|init| self.evaluate(init)).unwrap_or_default();
        self.bind(&declarator.id, &value);
    }

    fn visit_catch_parameter(&mut self, parameter: &CatchParameter<'a>) {
        self.bind(&parameter.pattern, &[Atom::Unknown]);
    }

    /// Walks a function declaration, or a method of a class. Calls of methods are not followed.
    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        let value = self.function(function);
        if function.id.is_none() {
            self.heap.escape(&value);
        }
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        class.id.iter().for_each(|name| self.declare(name, &[Atom::Unknown]));
        self.in_branch(|this| walk_js::walk_class(this, class));
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        self.import(import);
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        let value = match (&export.declaration, export.declaration.as_expression()) {
            (ExportDefaultDeclarationKind::FunctionDeclaration(function), _) => self.function(function),
            (_, Some(expression)) => self.evaluate(expression),
            (_, None) => {
                walk_js::walk_export_default_declaration(self, export);
                vec![Atom::Unknown]
            }
        };
        self.heap.export(self.file, "default", &value);
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        self.export_from(export);
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        self.export_all(export);
    }
}
