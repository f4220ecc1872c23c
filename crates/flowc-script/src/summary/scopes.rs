//! Resolves each name in a module to its variable, and collects the other facts that need no interpreter.
//!
//! A declaration is visible in its whole scope, even before it is written. So one walk collects the declarations and the
//! references, and the references are resolved afterwards. A name that resolves to nothing is a global.
//!
//! This walk also refuses a tree that is too deep, so the interpreter can recurse freely. A long chain such as
//! `a + b + c` is a deep tree, although a parser reads it in a loop.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use flowc_compiler::scripts::summary::{Key, UndefinedName};
use oxc_ast::ast::{
    ArrowFunctionExpression, BindingIdentifier, BindingPattern, Class, Declaration, ExportDeclaration,
    ExportFromDeclaration, ExportSpecifier, Expression, FormalParameters, Function, IdentifierReference,
    MethodDefinition, ObjectProperty, Program, PropertyKey, Statement, VariableDeclaration,
};
use oxc_ast_visit::{VisitJs, walk_js};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::{ScopeFlags, ScopeId};

const MAX_DEPTH: usize = 1000;

/// How many undefined names are listed, and how many of the variables that each may have been meant as.
const MAX_UNDEFINED: usize = 32;
const MAX_VISIBLE: usize = 256;

/// Identifies a variable by the offset of its first declaration.
pub(super) type VariableId = u32;

/// Identifies a function by the offset at which it starts.
pub(super) type FunctionId = u32;

/// A name that is spelled out in the text, and its span without quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

impl<'a> Name<'a> {
    pub fn key(self) -> Key {
        Key { name: self.text.to_owned(), span: self.span.start as usize..self.span.end as usize }
    }

    fn of_literal(expression: &Expression<'a>) -> Option<Name<'a>> {
        let text = match expression {
            Expression::StringLiteral(literal) => literal.value,
            Expression::TemplateLiteral(template) => template.single_quasi()?,
            _ => return None,
        };
        Some(Name { text: text.as_str(), span: expression.span().shrink(1) })
    }
}

/// How a function takes its arguments.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    /// The number of parameters, without the rest parameter.
    pub parameters: usize,
    pub has_rest: bool,
    /// Whether calls cannot be followed, because the function is a generator or uses `arguments`.
    pub is_opaque: bool,
}

/// What the declarations of a module show.
#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// The variable of each declaration and reference, by its offset.
    variables: HashMap<u32, VariableId>,
    /// The constants whose value is a string literal.
    constants: HashMap<VariableId, Name<'a>>,
    pub signatures: HashMap<FunctionId, Signature>,
    /// The names of the methods that the module defines. A call of one need not be a call of a built-in method.
    pub methods: HashSet<&'a str>,
    /// The names of the methods and fields of all classes.
    pub class_members: BTreeSet<&'a str>,
    /// For each file, the variables that it exports.
    pub exports: Vec<Vec<(&'a str, VariableId)>>,
    /// The globals that the sandbox does not have.
    pub undefined: Vec<UndefinedName>,
}

impl<'a> Scopes<'a> {
    /// Returns `None` if a tree is too deep.
    pub fn of(programs: &[Program<'a>]) -> Option<Scopes<'a>> {
        programs.iter().try_fold(Scopes::default(), Scopes::with_file)
    }

    fn with_file(self, program: &Program<'a>) -> Option<Scopes<'a>> {
        let mut collector = Collector { scopes: self, tree: vec![Scope::default()], ..Collector::default() };
        collector.visit_program(program);
        let Collector { mut scopes, tree, references, exports, is_too_deep, .. } = collector;
        let (globals, mut undefined) = (crate::sandbox::global_names()?, HashSet::new());
        for (name, offset, scope) in references {
            let outwards = || std::iter::successors(Some(&tree[scope]), |scope| Some(&tree[scope.parent?]));
            if let Some(&variable) = outwards().find_map(|scope| scope.variables.get(name)) {
                scopes.variables.insert(offset, variable);
            } else if !globals.contains(name) && scopes.undefined.len() < MAX_UNDEFINED && undefined.insert(name) {
                let declared = outwards().flat_map(|scope| scope.variables.keys().copied()).take(MAX_VISIBLE);
                let visible = declared.chain(globals.iter().map(String::as_str)).map(str::to_owned).collect();
                let name = Key { name: name.to_owned(), span: offset as usize..offset as usize + name.len() };
                scopes.undefined.push(UndefinedName { name, visible });
            }
        }
        let exports = exports.into_iter().filter_map(|(name, span)| Some((name, scopes.variable(span)?))).collect();
        scopes.exports.push(exports);
        (!is_too_deep).then_some(scopes)
    }

    /// The variable that the identifier at `span` declares or refers to, or `None` for a global.
    pub fn variable(&self, span: Span) -> Option<VariableId> {
        self.variables.get(&span.start).copied()
    }

    /// The string that an expression stands for, if it is a literal or a constant.
    pub fn string(&self, expression: &Expression<'a>) -> Option<Name<'a>> {
        match expression {
            Expression::Identifier(identifier) => self.constants.get(&self.variable(identifier.span)?).copied(),
            _ => Name::of_literal(expression),
        }
    }
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    /// The scope that receives the `var` declarations of this one.
    var_scope: usize,
    variables: BTreeMap<&'a str, VariableId>,
}

#[derive(Default)]
struct Collector<'a> {
    scopes: Scopes<'a>,
    tree: Vec<Scope<'a>>,
    current: usize,
    /// The innermost function that is not an arrow function, and so has its own `arguments`.
    function: Option<FunctionId>,
    /// The name, the offset and the scope of each reference.
    references: Vec<(&'a str, u32, usize)>,
    /// Each exported name, and the span of the identifier that it exports.
    exports: Vec<(&'a str, Span)>,
    depth: usize,
    is_too_deep: bool,
}

impl<'a> Collector<'a> {
    /// Declares a variable, unless this identifier has already been declared in another scope.
    fn declare(&mut self, identifier: &BindingIdentifier<'a>, scope: usize) -> VariableId {
        let (offset, declared) = (identifier.span.start, &mut self.tree[scope].variables);
        *self
            .scopes
            .variables
            .entry(offset)
            .or_insert_with(|| *declared.entry(identifier.name.as_str()).or_insert(offset))
    }

    fn declare_function(&mut self, function: FunctionId, parameters: &FormalParameters<'a>, is_opaque: bool) {
        let signature =
            Signature { parameters: parameters.items.len(), has_rest: parameters.rest.is_some(), is_opaque };
        self.scopes.signatures.insert(function, signature);
    }

    /// Walks a function or a class. A declaration puts its name in the current scope, and an expression in a new one.
    fn named(&mut self, name: Option<&BindingIdentifier<'a>>, is_declaration: bool, walk: impl FnOnce(&mut Self)) {
        let outer = self.current;
        self.enter_scope(ScopeFlags::empty(), &Cell::new(None));
        if let Some(name) = name {
            self.declare(name, if is_declaration { outer } else { self.current });
        }
        walk(self);
        self.leave_scope();
    }

    fn descend(&mut self, walk: impl FnOnce(&mut Self)) {
        self.is_too_deep |= self.depth == MAX_DEPTH;
        if !self.is_too_deep {
            self.depth += 1;
            walk(self);
            self.depth -= 1;
        }
    }

    fn define_method(&mut self, key: &PropertyKey<'a>) {
        if let PropertyKey::StaticIdentifier(identifier) = key {
            self.scopes.methods.insert(identifier.name.as_str());
        }
    }
}

impl<'a> VisitJs<'a> for Collector<'a> {
    fn enter_scope(&mut self, flags: ScopeFlags, _: &Cell<Option<ScopeId>>) {
        let (parent, scope) = (self.current, self.tree.len());
        let var_scope = if flags.is_var() { scope } else { self.tree[parent].var_scope };
        self.tree.push(Scope { parent: Some(parent), var_scope, variables: BTreeMap::new() });
        self.current = scope;
    }

    fn leave_scope(&mut self) {
        self.current = self.tree[self.current].parent.unwrap_or_default();
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.descend(|this| walk_js::walk_expression(this, expression));
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        self.descend(|this| walk_js::walk_statement(this, statement));
    }

    fn visit_binding_identifier(&mut self, identifier: &BindingIdentifier<'a>) {
        self.declare(identifier, self.current);
    }

    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        self.references.push((identifier.name.as_str(), identifier.span.start, self.current));
        if let Some(function) = self.function.filter(|_| identifier.name == "arguments") {
            self.scopes.signatures.entry(function).or_default().is_opaque = true;
        }
    }

    fn visit_variable_declaration(&mut self, declaration: &VariableDeclaration<'a>) {
        let scope = if declaration.kind.is_var() { self.tree[self.current].var_scope } else { self.current };
        for declarator in &declaration.declarations {
            for identifier in declarator.id.get_binding_identifiers() {
                let variable = self.declare(identifier, scope);
                if declaration.kind.is_const() && matches!(declarator.id, BindingPattern::BindingIdentifier(_)) {
                    let string = declarator.init.as_ref().and_then(Name::of_literal);
                    self.scopes.constants.extend(string.map(|string| (variable, string)));
                }
            }
        }
        walk_js::walk_variable_declaration(self, declaration);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.declare_function(function.span.start, &function.params, function.generator);
        let outer = self.function.replace(function.span.start);
        self.named(function.id.as_ref(), function.is_declaration(), |this| {
            walk_js::walk_function(this, function, flags)
        });
        self.function = outer;
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.declare_function(arrow.span.start, &arrow.params, false);
        walk_js::walk_arrow_function_expression(self, arrow);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        for key in class.body.body.iter().filter_map(|element| element.property_key()) {
            if let PropertyKey::StaticIdentifier(identifier) = key {
                self.scopes.class_members.insert(identifier.name.as_str());
            }
        }
        self.named(class.id.as_ref(), class.is_declaration(), |this| walk_js::walk_class(this, class));
    }

    fn visit_method_definition(&mut self, method: &MethodDefinition<'a>) {
        self.define_method(&method.key);
        walk_js::walk_method_definition(self, method);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        if property.value.is_function() {
            self.define_method(&property.key);
        }
        walk_js::walk_object_property(self, property);
    }

    fn visit_export_declaration(&mut self, export: &ExportDeclaration<'a>) {
        let identifiers: Vec<_> = match &export.declaration {
            Declaration::VariableDeclaration(declaration) => {
                declaration.declarations.iter().flat_map(|declarator| declarator.id.get_binding_identifiers()).collect()
            }
            declaration => declaration.id().into_iter().collect(),
        };
        self.exports.extend(identifiers.iter().map(|identifier| (identifier.name.as_str(), identifier.span)));
        walk_js::walk_export_declaration(self, export);
    }

    /// The names that are exported from another module are not variables of this one.
    fn visit_export_from_declaration(&mut self, _: &ExportFromDeclaration<'a>) {}

    fn visit_export_specifier(&mut self, specifier: &ExportSpecifier<'a>) {
        let local = specifier.local.span();
        self.references.push((specifier.local.name().as_str(), local.start, self.current));
        self.exports.push((specifier.exported.name().as_str(), local));
    }
}
