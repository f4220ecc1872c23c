//! The interface between the compiler and a JavaScript parser.
//!
//! The compiler has no JavaScript parser and reads no files, so loading a project with `script` nodes takes three
//! steps:
//!
//! 1. [`Sources::script_uses`] lists the modules that the flows run.
//! 2. The caller reads and parses each one, and follows its imports with [`resolve_import`].
//! 3. [`Sources::add_module`] supplies each as a [`ScriptModule`], with the imports and errors that the parser found.
//!
//! The compiler then reports those errors and any missing modules as ordinary diagnostics, and bundles all modules into
//! the program. This module serves flowc's own project loader, script sandbox and importer, and may change in any
//! release. An embedder normally needs only [`Sources::add_script`].

mod link;
mod path;
pub mod summary;

pub(crate) use self::link::link;
pub(crate) use self::path::resolve_relative;
pub use self::path::{ImportError, ImportTarget, resolve_import};
use crate::Sources;
use crate::diagnostic::{Code, Finding, Lines, Report};
use crate::ir::{FileId, NodeKind, Project, ScriptSource};
pub use crate::sources::ScriptModule;
use crate::span::Span;

const OUTSIDE_HELP: &str = "a project is the folder that flowc is given, or the folder of the flow file";

/// The module that a `script` node runs.
#[derive(Clone, Debug)]
pub struct ScriptUse {
    name: String,
    code: Option<String>,
    lines: Vec<u32>,
}

impl ScriptUse {
    /// The module's path below the project's root. For inline code, it is `<flow file>#<node>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module's text, if it is inline code.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// Returns the line of the flow file on which a line of the inline code starts. Both count from 1.
    pub fn line_in_flow(&self, line: u32) -> Option<u32> {
        self.lines.get(line.checked_sub(1)? as usize).copied()
    }
}

impl Sources {
    /// Parses the flow files, and returns the module of each `script` node in them.
    pub fn script_uses(&self) -> impl Iterator<Item = ScriptUse> {
        self.files().flat_map(|(name, text)| uses(name, text))
    }
}

/// A `script` node, with what is needed to find its module.
struct Site<'a> {
    file: FileId,
    file_name: &'a str,
    file_text: &'a str,
    node: &'a str,
    source: &'a ScriptSource,
}

fn sites<'a>(project: &'a Project, sources: &'a Sources) -> impl Iterator<Item = Site<'a>> {
    let files = (0..).map(FileId).zip(sources.files()).zip(&project.files);
    files.flat_map(|((file, (file_name, file_text)), read)| {
        read.nodes_and_defaults().filter_map(move |node| {
            let NodeKind::Script(script) = &node.kind else { return None };
            Some(Site { file, file_name, file_text, node: &node.id.text, source: &script.source })
        })
    })
}

/// Returns the name of a node's module, or `None` if its `file` is outside the project or it has no valid script.
pub(crate) fn module_name(flow_file: &str, node: &str, source: &ScriptSource) -> Option<String> {
    match source {
        ScriptSource::File(file) => path::resolve_relative(flow_file, &file.text),
        // The name must be in the flow file's folder, because relative imports start there.
        ScriptSource::Code(_) => Some(format!("{flow_file}#{}", node.replace('%', "%25").replace('/', "%2F"))),
        ScriptSource::Invalid => None,
    }
}

/// Returns the modules that the nodes of one flow file run.
fn uses(name: &str, text: &str) -> Vec<ScriptUse> {
    // Most files have no script node, and this test avoids parsing them twice.
    if !text.match_indices("script").any(|(at, _)| !text[at..].starts_with("scription")) {
        return Vec::new();
    }
    let mut alone = Sources::new();
    alone.add_flow(name, text);
    let project = crate::read::read(&alone, &mut Report::default());
    let mut lines = Lines::new(text);
    let describe = |site: Site<'_>| {
        let mut found = ScriptUse { name: module_name(name, site.node, site.source)?, code: None, lines: Vec::new() };
        if let ScriptSource::Code(code) = site.source {
            let (scalar, mut offset) = (code.scalar(site.file_text), 0);
            for line in code.text.split_inclusive('\n') {
                let start = offset + line.len() - line.trim_start().len();
                found.lines.push(lines.position(scalar.locate(start..start + 1).start).line);
                offset += line.len();
            }
            found.code = Some(code.text.to_string());
        }
        Some(found)
    };
    sites(&project, &alone).filter_map(describe).collect()
}

/// Reports the errors of all scripts. The `FileId`s of the script files follow those of the flow and prompt files.
pub(crate) fn check(project: &Project, sources: &Sources, report: &mut Report) {
    let mut inline = foldhash::HashSet::default();
    for site in sites(project, sources) {
        let name = module_name(site.file_name, site.node, site.source);
        match (site.source, name) {
            (ScriptSource::File(file), name) => {
                report.add(site.file, file_finding(&file.text, file.span, name, sources))
            }
            (ScriptSource::Code(code), Some(name)) => {
                if let Some(module) = sources.script(&name).filter(|module| module.text == *code.text) {
                    let scalar = code.scalar(site.file_text);
                    report.add(site.file, module_findings(&name, module, sources, |range| scalar.locate(range)));
                    let start = code.text.len() - code.text.trim_start().len();
                    let first_line = start..start + code.text[start..].lines().next().map_or(0, str::len);
                    report.add(site.file, module.lacks_exec.then(|| no_exec("this code", scalar.locate(first_line))));
                }
                inline.insert(name);
            }
            _ => {}
        }
    }
    for (id, (name, module)) in
        ((project.files.len() + project.prompt_files.len()) as u32..).map(FileId).zip(sources.scripts())
    {
        if !inline.contains(name) {
            report.add(id, module_findings(name, module, sources, Span::of));
        }
    }
}

fn file_finding(written: &str, span: Span, name: Option<String>, sources: &Sources) -> Option<Finding> {
    let Some(name) = name else { return Some(outside(written, span)) };
    missing(&name, span, sources)
        .or_else(|| sources.script(&name)?.lacks_exec.then(|| no_exec(&format!("`{name}`"), span)))
}

fn module_findings(
    name: &str,
    module: &ScriptModule,
    sources: &Sources,
    locate: impl Fn(std::ops::Range<usize>) -> Span,
) -> Vec<Finding> {
    let errors = module
        .errors
        .iter()
        .map(|(span_in_module, message)| Finding::new(Code::Syntax, locate(span_in_module.clone()), message));
    let imports = module.imports.iter().filter_map(|(span_in_module, specifier)| {
        let span = locate(span_in_module.clone());
        match resolve_import(name, specifier) {
            Ok(ImportTarget::System(_)) => None,
            Ok(ImportTarget::File(target)) => missing(&target, span, sources),
            Err(ImportError::Outside(_)) => Some(outside(specifier, span)),
            Err(error @ ImportError::Json(_)) => Some(
                Finding::new(Code::InvalidValue, span, error.to_string())
                    .help("name the file `.js`, and put `export default` before the data"),
            ),
            Err(error) => Some(Finding::new(Code::InvalidValue, span, error.to_string()).help(format!(
                "a script can import `{}`, and files by a path that starts with `./` or `../`",
                path::SYSTEM_MODULES.join("`, `")
            ))),
        }
    });
    errors.chain(imports).collect()
}

pub(crate) fn outside(path: &str, span: Span) -> Finding {
    Finding::new(Code::InvalidValue, span, ImportError::Outside(path.to_owned()).to_string()).help(OUTSIDE_HELP)
}

fn missing(name: &str, span: Span, sources: &Sources) -> Option<Finding> {
    let message = match sources.script(name).map(|module| &module.unreadable) {
        Some(None) => return None,
        Some(Some(cause)) => format!("the script `{name}` cannot be read: {cause}"),
        None => format!("there is no script `{name}` in the project"),
    };
    let finding = Finding::new(Code::InvalidValue, span, message);
    let has_extension = name.rsplit('/').next().is_some_and(|file| file.contains('.'));
    Some(if has_extension { finding } else { finding.help("write the file's whole name, with its `.js`") })
}

fn no_exec(subject: &str, span: Span) -> Finding {
    Finding::new(Code::InvalidValue, span, format!("{subject} does not export `exec`"))
        .help("the node calls `export function exec(props) { … }`")
}

/// Returns the name and text of every module, sorted by name.
pub(crate) fn bundle(project: &Project, sources: &Sources) -> Vec<(String, String)> {
    let supplied = sources.scripts().filter(|(_, module)| module.unreadable.is_none());
    let supplied = supplied.map(|(name, module)| (name.to_owned(), module.text.clone()));
    let inline = sites(project, sources).filter_map(|site| {
        let ScriptSource::Code(code) = site.source else { return None };
        Some((module_name(site.file_name, site.node, site.source)?, code.text.to_string()))
    });
    let mut modules = std::collections::BTreeMap::new();
    modules.extend(supplied.chain(inline));
    modules.into_iter().collect()
}
