//! Reports the problems that type inference has found, with one finding for each mistake.
//!
//! One missing `isRequired` can make a value doubtful at ten places, and one misspelled key in a literal makes every
//! read of it fail. Inference sees each of those places alone. This module groups them by their cause.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::add_labels;
use super::spelling::Spelling;
use crate::analysis::{Cause, Gap, GapKind, Origin, Problem, TypedIr};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{FileId, Site};
use crate::span::Span;

/// `blamed` has the names that are already reported as misspelled.
pub(super) fn check(ir: &TypedIr<'_>, spelling: &Spelling<'_>, blamed: &HashSet<(FileId, Span)>, report: &mut Report) {
    let project = ir.cfg.project;
    let mut gaps = HashMap::<Origin, Vec<_>>::default();
    let reachable = ir.cfg.structure.reachable();
    let unreachable = project.nodes().filter(|&(site, _)| !reachable.contains(ir.cfg.node_point(site)));
    let cut_off = HashSet::from_iter(unreachable.map(|(site, _)| site.file));
    let mut only_computes = HashMap::default();
    let mut misspelt_keys = BTreeMap::<_, Vec<_>>::new();
    for (site, problem) in ir.problems() {
        let finding = match problem {
            Problem::Gap { span, gap, consequence } => {
                // A `return` that no edge leads to is the likelier mistake, and has been reported.
                let is_explained = gap.origin.cause == Cause::NoReturn && cut_off.contains(&gap.origin.file);
                // A node that only computes has a handler for no other reason than such a failure.
                let node = ir.cfg.node(site);
                let is_handled =
                    node.on_error.is_some() && *only_computes.entry(site).or_insert_with(|| !node.has_result());
                if !is_explained && !is_handled && !project.allows(site, code_of(gap)) {
                    gaps.entry(gap.origin).or_default().push((site, *span, gap, consequence));
                }
                continue;
            }
            // A key that is used again is new on purpose.
            Problem::NewKey { key, .. } if spelling.count(key) > 1 => continue,
            Problem::Finding(finding) | Problem::NewKey { finding, .. } | Problem::UnknownKey { finding, .. } => {
                finding
            }
        };
        if project.allows(site, finding.code) || blamed.contains(&(site.file, finding.span)) {
            continue;
        }
        match problem {
            Problem::UnknownKey { key, similar, .. }
                if spelling.count(key) > 1
                    && let Some(place) = spelling.only_place(similar) =>
            {
                misspelt_keys.entry((place, similar, key)).or_default().push((site, finding.span));
            }
            _ => report.add_at(site.file, site.node, [finding.clone()]),
        }
    }
    for (((file, span), written, meant), reads) in misspelt_keys {
        let message = format!("nothing sets the key `{}`, and nothing reads `{}`", excerpt(meant), excerpt(written));
        let finding =
            Finding::new(Code::NeverSet, span, message).caption(Code::NeverRead.caption()).did_you_mean(meant);
        report.add(file, [add_labels(finding, reads, "read here")]);
    }
    for mut uses in gaps.into_values() {
        uses.sort_by_key(|&(site, span, gap, _)| (site, span.start, gap.kind, span.end));
        uses.dedup_by_key(|&mut (site, span, ..)| (site, span.start));
        let (site, span, gap, consequence) = uses[0];
        let finding = gap_finding(spelling, site, span, gap, consequence);
        let others = uses[1..].iter().map(|&(site, span, ..)| (site, span));
        report.add_at(site.file, site.node, [add_labels(finding, others, "also used here")]);
    }
}

fn code_of(gap: &Gap) -> Code {
    if gap.kind == GapKind::Missing { Code::MaybeUnset } else { Code::MaybeNull }
}

fn gap_finding(spelling: &Spelling<'_>, site: Site, span: Span, gap: &Gap, consequence: &str) -> Finding {
    let text = spelling.text(site.file, span);
    let subject = if text.contains('\n') || text.len() > 60 { "this value".to_owned() } else { format!("`{text}`") };
    let state = if gap.kind == GapKind::Missing { "missing" } else { "null" };
    let (label, help) = match (gap.origin.cause, gap.kind) {
        (Cause::Declared, GapKind::Missing) if !spelling.is_in_script(site, span) => (
            "declared here as optional",
            "add `isRequired: true` or a `defaultValue` to the marked declaration, or read it with `.get(…)` and a default",
        ),
        (Cause::Declared, _) => (
            "declared here as optional",
            "add `isRequired: true` or a `defaultValue` to the marked declaration, or test the value first",
        ),
        (Cause::Schema, _) => ("this tool's schema allows null", "test it first, or give it a default with `or`"),
        (Cause::Get, _) => ("this gives null if the key is missing", "give `get` a default, or test the value first"),
        (Cause::Search, _) => ("this gives null if nothing matches", "test the match first"),
        (Cause::NoReturn, _) => {
            ("the flow can end here, with no `return`", "return a value on that path too, or test `result` first")
        }
        (Cause::Tested, _) => ("it is null on this path", "use it only on the other path, or set it on this one"),
        (Cause::Set, _) => ("set to null here", "test it first, or give it a value on every path"),
    };
    let finding = Finding::new(code_of(gap), span, format!("{subject} may be {state}, and {consequence}")).help(help);
    let is_elsewhere = (gap.origin.file, gap.origin.span) != (site.file, span);
    if is_elsewhere { finding.label_in(gap.origin.file, gap.origin.span, label) } else { finding }
}
