//! Follows values from the exports of one file to the imports of another.
//!
//! Each export is a slot in the heap, like a variable. So the passes resolve chains and cycles of imports too.

use flowc_compiler::scripts::{ImportTarget, resolve_import};
use oxc_ast::ast::{ExportAllDeclaration, ExportFromDeclaration, ImportDeclaration, ImportDeclarationSpecifier};

use super::Interpreter;
use super::members::global_member;
use super::values::{Atom, Slot, Value};

impl<'a> Interpreter<'_, 'a> {
    /// The namespace of the module that `specifier` names.
    fn namespace(&self, specifier: &'a str) -> Atom<'a> {
        match resolve_import(&self.files[self.file].0, specifier) {
            Ok(ImportTarget::File(target)) => {
                self.files.iter().position(|(name, _)| *name == target).map_or(Atom::Unknown, Atom::File)
            }
            _ => Atom::Global(specifier),
        }
    }

    fn exported(&self, namespace: Atom<'a>, name: &'a str) -> Value<'a> {
        match namespace {
            Atom::File(file) => self.heap.load(Slot::Export(file, name)),
            Atom::Global(module) => vec![global_member(module, name)],
            _ => vec![Atom::Unknown],
        }
    }

    pub(super) fn import(&mut self, import: &ImportDeclaration<'a>) {
        let namespace = self.namespace(import.source.value.as_str());
        for specifier in import.specifiers.iter().flatten() {
            let value = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(it) => {
                    self.exported(namespace, it.imported.name().as_str())
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => self.exported(namespace, "default"),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => vec![namespace],
            };
            self.declare(specifier.local(), &value);
        }
    }

    pub(super) fn export_from(&mut self, export: &ExportFromDeclaration<'a>) {
        let namespace = self.namespace(export.source.value.as_str());
        for specifier in &export.specifiers {
            let value = self.exported(namespace, specifier.local.name().as_str());
            self.heap.export(self.file, specifier.exported.name().as_str(), &value);
        }
    }

    pub(super) fn export_all(&mut self, export: &ExportAllDeclaration<'a>) {
        match (self.namespace(export.source.value.as_str()), &export.exported) {
            (namespace, Some(name)) => self.heap.export(self.file, name.name().as_str(), &[namespace]),
            (Atom::File(file), None) => {
                for name in self.heap.exported_names(file).into_iter().filter(|&name| name != "default") {
                    self.heap.export(self.file, name, &self.heap.load(Slot::Export(file, name)));
                }
            }
            // The names that a system module exports are not listed here.
            (_, None) => self.heap.effects.runs_unknown_code = true,
        }
    }
}
