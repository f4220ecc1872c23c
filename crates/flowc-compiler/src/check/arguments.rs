//! Checks that each call of an entry passes the arguments that the entry's `params` declare.
//!
//! An unknown argument and a missing required parameter are both `argument-mismatch`. If an unknown name looks like a
//! misspelling of a parameter, that parameter counts as passed, so one typo gives one finding. The types of the
//! arguments are checked in [`types`](crate::analysis::types).

use foldhash::HashSet;

use crate::diagnostic::{Code, Finding, Report, Suggester, excerpt, listing};
use crate::ir::{EntryName, FileId, Node, NodeId, NodeKind, Project, Variable};
use crate::span::{Name, Span};
use crate::syntax::Field;

/// `blamed` has the names that are already reported as misspelled. The calls of an entry with such a parameter are not
/// checked.
pub(super) fn check(project: &Project, blamed: &HashSet<(FileId, Span)>, report: &mut Report) {
    let signatures: Vec<_> = (project.entries.iter().map(|entry| Signature::of(entry.file, project.start(entry))))
        .map(|it| it.params.iter().all(|param| !blamed.contains(&(it.file, param.name.span))).then_some(it))
        .collect();
    let signature = |flow: &EntryName| signatures[flow.entry?.0 as usize].as_ref();
    let mut suggester = Suggester::default();
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        for (at, node) in (0..).map(NodeId).zip(&file.nodes) {
            if let Some(call) = node.call()
                && let Some(signature) = signature(&call.flow)
            {
                let (unknown, passed) = signature.match_arguments(&call.flow.name, &call.args, &mut suggester);
                report.add_at(id, at, unknown);
                if !node.has_invalid_fields {
                    report.add_at(id, at, signature.missing(&call.flow.name, &passed, "pass a value in `args`"));
                }
            } else if let NodeKind::Parallel { branches, .. } = &node.kind {
                let help = "a branch has no `args`; give the parameter a `defaultValue`, or use `useParentDictionary`";
                let missing = |flow| signature(flow)?.missing(&flow.name, &HashSet::default(), help);
                report.add(id, branches.iter().filter_map(|branch| missing(&branch.flow)));
            }
        }
    }
}

/// The parameters of one entry.
struct Signature<'p> {
    file: FileId,
    start: &'p Node,
    params: &'p [Variable],
    names: HashSet<&'p str>,
    /// The required parameters that have no default.
    required: Vec<&'p Name>,
}

impl<'p> Signature<'p> {
    fn of(file: FileId, start: &'p Node) -> Signature<'p> {
        let params = if let NodeKind::Start { params, .. } = &start.kind { &params[..] } else { &[] };
        let names = params.iter().map(|param| param.name.text.as_str()).collect();
        let required = params.iter().filter(|param| param.required && param.default.is_none()).map(|param| &param.name);
        Signature { file, start, params, names, required: required.collect() }
    }

    /// Returns a finding for each unknown argument, and the parameters that are passed, including misspelled ones.
    fn match_arguments(
        &self,
        flow: &Name,
        args: &[(Name, Field)],
        suggester: &mut Suggester,
    ) -> (Vec<Finding>, HashSet<&'p str>) {
        let known = |name: &Name| self.names.get(name.text.as_str()).copied();
        let mut passed: HashSet<_> = args.iter().filter_map(|(name, _)| known(name)).collect();
        let names = || self.params.iter().map(|param| param.name.text.as_str());
        let mut findings = Vec::new();
        for (name, _) in args.iter().filter(|(name, _)| known(name).is_none() && !self.start.has_invalid_fields) {
            let message = format!("`{}` has no parameter `{}`", excerpt(&flow.text), excerpt(&name.text));
            let finding = Finding::new(Code::ArgumentMismatch, name.span, message);
            let finding = finding.label_in(self.file, self.start.id.span, "the entry");
            findings.push(match suggester.suggest(&name.text, names()).filter(|&meant| passed.insert(meant)) {
                Some(meant) => finding.did_you_mean(meant),
                None if self.params.is_empty() => finding.help("it takes no arguments; declare them in its `params`"),
                None => finding.help(format!("it takes {}", listing(names(), "and"))),
            });
        }
        (findings, passed)
    }

    fn missing(&self, flow: &Name, passed: &HashSet<&str>, help: &str) -> Option<Finding> {
        let mut missing = self.required.iter().filter(|name| !passed.contains(name.text.as_str())).peekable();
        let first = missing.peek()?.span;
        let names = listing(missing.map(|name| name.text.as_str()), "and");
        let finding =
            Finding::new(Code::ArgumentMismatch, flow.span, format!("`{}` needs {names}", excerpt(&flow.text)));
        Some(finding.label_in(self.file, first, "required here").help(help))
    }
}
