//! The semantic checks, which need more than the syntax of a single field.
//!
//! Each check reads the [typed IR](crate::analysis) and adds findings to a `Report`.
//!
//! | Module | What it reports |
//! |---|---|
//! | [`arguments`] | A call of an entry whose `args` do not match the entry's `params` |
//! | [`calls`] | A call of an unknown builtin, or with the wrong arguments |
//! | [`unreachable`], [`loops`] | Unreachable nodes, and loops that are wired wrongly |
//! | [`variables`] | A variable that may not be set, is misspelled or is stale, and races between branches |
//! | [`types`] | An operation that does not fit the types that reach it, or that may meet null |
//! | [`scripts`] | A prop that a script reads and its node does not pass |
//! | [`growth`] | Parallel work in a loop that makes the dictionary grow without bound |
//! | [`origins`] | A secret that is sent to an address which run-time data can choose |
//! | [`placeholder`], [`lookalike`] | A placeholder that can never have a value, and text that only looks like one |
//!
//! Every check follows four rules:
//!
//! - It takes near-linear time in the size of the project, with a work budget where the exact algorithm would not.
//! - It never recurses along the graph, so a long flow cannot overflow the stack.
//! - Where part of the project has already been reported as invalid, it assumes that the part was meant correctly.
//! - One mistake gives one finding. The other places that the mistake affects are labels of that finding.

mod arguments;
pub(crate) mod calls;
mod growth;
mod lookalike;
mod loops;
pub(crate) mod origins;
pub(crate) mod placeholder;
mod scripts;
mod spelling;
mod types;
mod unreachable;
mod variables;

use self::spelling::Spelling;
use crate::Sources;
use crate::analysis::{TypedIr, check_defaults};
use crate::diagnostic::{Code, Finding, MAX_LABELS, Report};
use crate::ir::{FileId, Site};
use crate::span::Span;

pub(crate) fn check(ir: &TypedIr<'_>, sources: &Sources, report: &mut Report) {
    let (project, spelling) = (ir.cfg.project, Spelling::new(ir.cfg.project, sources));
    check_defaults(project, report);
    let blamed = variables::check(ir, &spelling, report);
    arguments::check(project, &blamed, report);
    types::check(ir, &spelling, &blamed, report);
    scripts::check(project, &spelling, report);
    growth::check(&ir.cfg, report);
    let mut findings = loops::check(ir);
    findings.retain(|(site, finding)| !project.allows(*site, finding.code));
    unreachable::check(&ir.cfg, &mut findings);
    findings.into_iter().for_each(|(site, finding)| report.add_at(site.file, site.node, [finding]));
    let first =
        project.nodes().next().filter(|&(site, _)| ir.is_incomplete() && !project.allows(site, Code::IncompleteCheck));
    if let Some((site, node)) = first {
        let message = "this project has too many paths for the checker to follow, so some mistakes may go unreported";
        let finding = Finding::new(Code::IncompleteCheck, node.id.span, message);
        report.add(site.file, [finding.help("split its largest cycle of nodes or of calls")]);
    }
    for (id, file) in (0..).map(FileId).zip(&project.files) {
        report.add(id, calls::check(file));
        report.add(id, origins::check_defaults(file));
        origins::check(file).into_iter().for_each(|(node, finding)| report.add_at(id, node, [finding]));
    }
}

/// Points a finding to the first few of the other places that its mistake affects.
fn add_labels(finding: Finding, places: impl IntoIterator<Item = (Site, Span)>, text: &str) -> Finding {
    places.into_iter().take(MAX_LABELS).fold(finding, |finding, (site, span)| finding.label_in(site.file, span, text))
}
