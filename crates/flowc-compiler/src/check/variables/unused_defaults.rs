//! Finds the unknown names in defaults that no node inherits.
//!
//! Such a default has no place in the graph, so the analysis cannot say which variables are set there. A name that the
//! file neither sets nor declares is a mistake wherever the default may be used later.

use foldhash::HashSet;

use crate::cfg::{Cfg, Namespace};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::FileId;
use crate::span::Name;

pub(super) fn check(cfg: &Cfg<'_>, report: &mut Report) {
    for (id, file) in (0..).map(FileId).zip(&cfg.project.files) {
        if file.defaults.is_empty() || file.has_invalid_entries || cfg.invalid_parts[id.0 as usize].writes {
            continue;
        }
        let mut used = HashSet::default();
        for node in &file.nodes {
            node.each_part(&mut |part| part.each_expression(&mut |expression| _ = used.insert(expression.span)));
        }
        let declared = &cfg.declared[id.0 as usize];
        let mut unknown = |what: &str, name: &Name| {
            let message = format!("there is no {what} named `{}`", excerpt(&name.text));
            report.add(id, [Finding::new(Code::UnsetVariable, name.span, message)]);
        };
        for defaults in &file.defaults {
            let is_known = |name: &str| {
                let own = defaults.extract.iter().chain(defaults.static_variables.iter().map(|each| &each.variable));
                matches!(name, "result" | "exc")
                    || declared.has(name)
                    || cfg.usage.is_written(Namespace::Local(id), name)
                    || own.map(|variable| &variable.name.text).any(|own| own == name)
            };
            let mut unused = Vec::new();
            defaults.each_part(&mut |part| {
                part.each_expression(&mut |each| unused.extend((!used.contains(&each.span)).then_some(each)));
            });
            for expression in unused {
                expression.each_free_variable(&mut |name| {
                    if !is_known(&name.text) {
                        unknown("variable", name);
                    }
                });
                expression.each_constant(&mut |name| {
                    if !declared.constants.contains(name.text.as_str()) {
                        unknown("constant", name);
                    }
                });
            }
        }
    }
}
