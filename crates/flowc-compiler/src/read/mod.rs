//! From documents to the IR: the schema of a flow file, and the names that tie nodes and files together.
//!
//! Reading never stops at a mistake. It reports it and goes on with the likeliest meaning, or else notes that
//! something was lost, so that no later finding rests on what could not be read.

mod edge;
mod effect;
mod field;
mod file;
mod http;
mod link;
mod name;
mod node;
mod record;
mod size;
mod statics;
mod synonym;
mod variable;

use foldhash::{HashMap, HashSet};

use self::edge::NodeIndex;
use self::size::{Size, parts};
use crate::Sources;
use crate::diagnostic::{Finding, Report, Suggester};
use crate::document;
use crate::ir::{File, FileId, Project};
use crate::span::{Name, Span};
use crate::syntax::Parser;

pub(crate) fn read(sources: &Sources, report: &mut Report) -> Project {
    let parser = Parser::new();
    let host_variables = sources.system_variables().collect();
    let mut suggester = Suggester::default();
    let mut files = Vec::new();
    let mut size = Size::default();
    for (id, (name, text)) in (0..).map(FileId).zip(sources.files()) {
        let mut findings = Vec::new();
        let document = if size.is_past_limit() { None } else { document::parse(name, text, &mut findings) };
        findings.extend(document.iter().filter_map(|document| size.add(parts(document.root()), Span::default())));
        let file = match document.filter(|_| !size.is_past_limit()) {
            Some(document) => Reader {
                parser: &parser,
                host_variables: &host_variables,
                suggester: &mut suggester,
                findings: &mut findings,
                nodes: NodeIndex::default(),
                custom_variables: HashMap::default(),
                braced: Vec::new(),
                lost_edges: false,
                lost_fields: false,
            }
            .file(name, document.root()),
            None => File::unread(file::controller_from_file_name(name)),
        };
        report.add(id, findings.into_iter().filter(|finding| !file.allow.contains(&finding.code)));
        files.push(file);
    }
    let entries = link::link(&mut files, &mut suggester, report);
    let host_variables = sources.system_variables().map(Into::into).collect();
    let project = Project { files, entries, host_variables, is_too_large: false };
    size.add_copies(&project, report);
    Project { is_too_large: size.is_past_limit(), ..project }
}

/// Reads one file, whose document lives for `'d`.
struct Reader<'r, 'd> {
    parser: &'r Parser,
    host_variables: &'r HashSet<&'r str>,
    suggester: &'r mut Suggester,
    findings: &'r mut Vec<Finding>,
    nodes: NodeIndex<'d>,
    /// Where each is declared.
    custom_variables: HashMap<ecow::EcoString, Span>,
    /// See `File::braced`; those of the node that is being read.
    braced: Vec<Name>,
    /// These become the fields of the same names in the node that is being read.
    lost_edges: bool,
    lost_fields: bool,
}

impl Reader<'_, '_> {
    fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}
