//! Reads the top level of a flow file: its name, `allow`, custom variables, constants, defaults and nodes.
//!
//! The declarations are read before the nodes, because the names of locals must not clash with them. A file with no
//! `flow` field takes its controller's name from its file name.

use ecow::EcoString;

use super::Reader;
use super::defaults::exempt_handlers;
use super::record::{FieldValue, Record};
use super::variable::{Naming, declared_names};
use crate::diagnostic::{Code, Finding, Severity, excerpt, listing, suggest};
use crate::ir::{File, NodeId};
use crate::schema;
use crate::span::{Name, Span};

impl<'d> Reader<'_, 'd> {
    pub(super) fn file(mut self) -> File {
        let root = self.root;
        let mut file = File::unread(controller_from_file_name(self.file_name));
        if root.as_map().is_none() {
            let help = "a flow file is a map with `nodes`, such as `nodes: {main: {type: start, label: Main}}`";
            if root.is_null() {
                self.report(Finding::new(Code::MissingField, root.span(), "this flow file has no `nodes`").help(help));
            } else {
                self.wrong_type(root, |found| (format!("expected a flow, found {found}"), Some(help.to_owned())));
            }
            return file;
        }
        self.parser
            .has_variable_re
            .set(self.host_variables.contains("re") || declared_names(root).any(|name| name == "re"));
        let first_key = root.as_map().and_then(|mut entries| entries.next());
        let record = self.record_at(first_key.map_or(root.span(), |(key, _)| key.span()), root, &schema::FILE);
        let mut controller = Name { text: file.controller, span: Span::default() };
        self.controller(&record, &mut controller);
        self.limit_length(&mut controller, "a flow's name");
        file.controller = controller.text;
        let nodes = self.require(&record, "nodes");
        file.has_invalid_entries = self.has_invalid_fields;

        self.optional_text(&record, "description");
        file.allow = self.allow(&record);
        file.variables = self.variables(record.get("variables"), Naming::Custom);
        self.custom_variables = file.variables.iter().map(|each| (each.name.text.clone(), each.name.span)).collect();
        file.constants = self.entries(record.get("const"), |reader, key, item| {
            reader.check_number_spellings(item);
            Some((key.name(), item.to_value()))
        });

        if let Some(nodes) = nodes {
            file.has_invalid_nodes = nodes.item.as_map().is_none() || nodes.item.is_lossy();
            self.index_nodes(nodes.item);
            let defaults = record.get("defaults");
            file.defaults = self.entries(defaults, Self::type_defaults);
            file.defaults_span = defaults.map(|defaults| defaults.item.span()).unwrap_or_default();
            let mut ids = (0..).map(NodeId);
            file.nodes = self.entries(Some(nodes), |reader, key, item| {
                let first_finding = reader.findings.len();
                let (id, node) = (ids.next()?, reader.node(key, item));
                let findings = reader.findings[first_finding..].iter_mut();
                findings.filter(|it| file.defaults_span.contains(it.span)).for_each(|it| it.node = Some(id));
                reader.remove_bound_lookalikes(item);
                file.lookalikes.extend(reader.lookalikes.drain(..).map(|lookalike| (id, lookalike)));
                Some(node)
            });
            exempt_handlers(&mut file.nodes, &file.defaults);
        }
        file.prompt_paths = self.prompt_paths;
        file.has_invalid_entries |= file.has_invalid_nodes;
        file
    }

    fn controller(&mut self, record: &Record<'d>, controller: &mut Name) {
        let Some(field_value) = record.get("flow") else {
            if controller.text.is_empty() {
                let message = "the file's name gives this flow no name";
                self.report(
                    Finding::new(Code::MissingField, Span::default(), message).help("name it with `flow: Name`"),
                );
            }
            return;
        };
        let Some(name) = self.name(field_value) else { return };
        if name.text.contains(['-', '.']) {
            let meant = name.text.replace("-", "_").replace(".", "_");
            let finding = Finding::new(Code::InvalidName, name.span, "a flow's name cannot contain `-` or `.`");
            let help = format!("entries are named `<flow>-<label>`; write `{}`", excerpt(&meant));
            self.report(finding.help(help).fix("use `_`", name.span, meant));
        }
        *controller = name;
    }

    pub(super) fn allow(&mut self, record: &Record<'d>) -> Vec<Code> {
        let mut codes = self.list(record.get("allow"), Self::warning_code);
        codes.sort_unstable();
        codes.dedup();
        codes
    }

    fn warning_code(&mut self, field_value: FieldValue<'d>) -> Option<Code> {
        let name = self.name(field_value)?;
        let warnings = || Code::ALL.iter().filter(|code| code.severity() == Severity::Warning).map(|code| code.name());
        let invalid = |message| Finding::new(Code::InvalidValue, name.span, message);
        match Code::from_name(&name.text) {
            Some(code) if code.severity() == Severity::Warning => Some(code),
            Some(code) => {
                self.report(invalid(format!("`{}` is an error, and only warnings can be allowed", code.name())));
                None
            }
            None => {
                let finding = invalid(format!("there is no warning `{}`", excerpt(&name.text)));
                let meant = suggest(&name.text, warnings());
                self.report(match meant {
                    Some(word) => finding.did_you_mean(word),
                    None => finding.help(format!("the warnings are {}", listing(warnings(), "and"))),
                });
                Code::from_name(meant?)
            }
        }
    }
}

pub(super) fn controller_from_file_name(name: &str) -> EcoString {
    let file = name.rsplit('/').next().unwrap_or(name);
    file.split('.').next().unwrap_or(file).replace('-', "_").into()
}
