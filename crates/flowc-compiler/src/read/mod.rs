//! Builds the IR from the parsed documents: validates each file against the schema, and resolves names.
//!
//! A [`Reader`] reads one file. Its methods are spread over these modules, and it calls `syntax` to parse the text of
//! each field. When all files are read, [`link`] resolves the names of entries across them.
//!
//! | Modules | What they read |
//! |---|---|
//! | [`record`], [`field`] | Maps with fixed fields, literal values, and fields that contain expressions |
//! | [`file`](mod@file), [`node`], [`request`], [`http`], [`edge`] | The top level of a file, its nodes and its edges |
//! | [`defaults`], [`prompt_file`] | The text that several nodes can share: a file's `defaults`, and prompt files |
//! | [`variable`], [`static_variables`] | Declarations of variables |
//! | [`notation`], [`literal_fields`], [`comment`] | Text that is valid, but does not mean what it seems to |
//! | [`size`] | The limit on the size of a project |
//!
//! Reading never stops at an error. The reader reports it and continues with the most likely meaning, such as the field
//! that a misspelled key resembles. If there is none, it marks the node or file as having invalid parts, so that the
//! checks do not report errors that follow only from the missing information.

mod agent;
mod comment;
mod constraints;
mod defaults;
mod edge;
mod field;
mod file;
mod http;
mod link;
mod literal_fields;
mod model_settings;
mod node;
mod notation;
mod prompt_file;
mod record;
mod request;
mod size;
mod static_variables;
mod variable;

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use self::defaults::TypeDefaults;
use self::edge::NodeIndex;
use self::notation::Place;
use self::prompt_file::PromptFiles;
use self::size::{Size, parts};
use crate::Sources;
use crate::diagnostic::{Finding, Report, Suggester};
use crate::document::{self, Item};
use crate::ir::{File, FileId, Project};
use crate::span::{Name, Span};
use crate::syntax::Parser;
use crate::syntax::lookalike::Lookalike;

pub(crate) fn read(sources: &Sources, report: &mut Report) -> Project {
    let parser = Parser::new();
    let host_variables = sources.system_variables().collect();
    let mut suggester = Suggester::default();
    let mut files = Vec::new();
    let mut size = Size::default();
    let mut prompt_files = PromptFiles::default();
    for (id, (name, text)) in (0..).map(FileId).zip(sources.files()) {
        let mut findings = Vec::new();
        let document = if size.exceeds_limit() { None } else { document::parse(name, text, &mut findings) };
        findings.extend(document.iter().filter_map(|document| size.add(parts(document.root()), Span::default())));
        let file = match document.filter(|_| !size.exceeds_limit()) {
            Some(document) => Reader {
                sources,
                file_name: name,
                size: &mut size,
                prompt_files: &mut prompt_files,
                prompt_paths: Vec::new(),
                defaults: Vec::new(),
                parser: &parser,
                host_variables: &host_variables,
                suggester: &mut suggester,
                findings: &mut findings,
                nodes: NodeIndex::default(),
                custom_variables: HashMap::default(),
                root: document.root(),
                declared_names: OnceCell::new(),
                place: Place::default(),
                lookalikes: Vec::new(),
                has_invalid_edges: false,
                has_invalid_fields: false,
            }
            .file(),
            None => File::unread(file::controller_from_file_name(name)),
        };
        report.add(id, findings.into_iter().filter(|finding| !file.allow.contains(&finding.code)));
        files.push(file);
    }
    let entries = link::link(&mut files, &mut suggester, report);
    let host_variables = sources.system_variables().map(Into::into).collect();
    let project = Project {
        files,
        prompt_files: prompt_files.files,
        script_offsets: Vec::new(),
        entries,
        host_variables,
        is_too_large: false,
    };
    size.add_copies(&project, report);
    Project { is_too_large: size.exceeds_limit(), ..project }
}

/// Reads one file. `'d` is the lifetime of its document.
struct Reader<'r, 'd> {
    sources: &'r Sources,
    file_name: &'r str,
    size: &'r mut Size,
    prompt_files: &'r mut PromptFiles,
    /// The entries of `File::prompt_paths`.
    prompt_paths: Vec<Name>,
    defaults: Vec<TypeDefaults<'d>>,
    parser: &'r Parser,
    host_variables: &'r HashSet<&'r str>,
    suggester: &'r mut Suggester,
    findings: &'r mut Vec<Finding>,
    nodes: NodeIndex<'d>,
    /// The file's custom variables, each with the span of its declaration.
    custom_variables: HashMap<ecow::EcoString, Span>,
    root: Item<'d>,
    /// The names of the file's custom variables and locals, which are collected on first use.
    declared_names: OnceCell<HashSet<&'d str>>,
    place: Place<'d>,
    /// The entries of `File::lookalikes` for the node that is being read.
    lookalikes: Vec<Lookalike>,
    /// This flag and the next are copied to the node that is being read.
    has_invalid_edges: bool,
    has_invalid_fields: bool,
}

impl Reader<'_, '_> {
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}
