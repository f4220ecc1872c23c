//! The command `vars`, which lists a project's variables from the compiler's index.

use flowc_compiler::tooling::{Index, Site, VariableInfo};
use flowc_host::Project;

use crate::arguments::{Format, Vars};
use crate::exit::{CommandError, ExitStatus};
use crate::{print, project};

pub fn vars(arguments: &Vars) -> Result<ExitStatus, CommandError> {
    let project = Project::load(&arguments.paths)?;
    let index = Index::of(project.sources().clone());
    let locate = |variable: &mut VariableInfo| {
        let sites = variable.writers.iter_mut().chain(&mut variable.readers);
        sites.for_each(|site| site.file.insert_str(0, project.path_prefix()));
    };
    // With several files, a node is named as `--node` takes it.
    let is_one_file = index.has_one_controller();
    let nodes = |sites: &[Site]| {
        let name = |site: &Site| match &site.node {
            Some(node) if is_one_file => node.clone(),
            Some(node) => format!("{}.{node}", site.flow),
            None => format!("{}:{}", site.file, site.line),
        };
        let mut names: Vec<_> = sites.iter().map(name).collect();
        names.dedup();
        if names.is_empty() { "-".to_owned() } else { names.join(", ") }
    };
    let row = |it: &VariableInfo, last: String| {
        [it.name.clone(), it.kind.name().into(), brief(&it.data_type), nodes(&it.writers), last]
    };

    let (json, rows, last): (_, Vec<_>, _) = if let Some(node) = &arguments.node {
        let mut readable = index.readable(node).map_err(CommandError::usage)?;
        readable.iter_mut().for_each(|each| locate(&mut each.variable));
        let rows =
            readable.iter().map(|each| row(&each.variable, if each.is_always_set { "yes" } else { "no" }.into()));
        (serde_json::to_string(&readable)?, rows.collect(), "always set")
    } else {
        let mut variables = index.variables();
        variables.iter_mut().for_each(locate);
        (
            serde_json::to_string(&variables)?,
            variables.iter().map(|each| row(each, nodes(&each.readers))).collect(),
            "read by",
        )
    };
    match arguments.format {
        Format::Json => print::json(&flowc_vm::Value::from_json(&json)?)?,
        Format::Text => print::table(["variable", "kind", "type", "set by", last], rows)?,
    }
    project::warn_of_errors(&project)
}

/// Shortens a type for the table. The JSON output has all of it.
fn brief(data_type: &str) -> String {
    data_type.char_indices().nth(40).map_or(data_type.to_owned(), |(end, _)| format!("{}…", &data_type[..end]))
}
