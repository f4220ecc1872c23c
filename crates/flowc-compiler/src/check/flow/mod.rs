//! Follows variables along every path of a project, to find the reads that may have nothing to read.
//!
//! ```text
//! ir ─ gather (with reads) ─▶ usage + paths ─ equations ─▶ analysis ─ verdict ─ explain (with witness) ─▶ findings
//! ```
//!
//! Conditions are not correlated with one another, so a path is any walk through the graph on which calls return to
//! their callers. What could not be read is assumed to be right, so that it causes no findings here.

mod analysis;
mod companions;
mod doubts;
mod equations;
mod explain;
mod gather;
mod groups;
mod paths;
mod presence;
mod race;
mod reads;
mod rounds;
mod sets;
mod stored_text;
pub(super) mod survey;
mod unfilled;
mod usage;
mod verdict;
mod witness;

use foldhash::HashSet;

use self::analysis::Analysis;
use self::explain::Explainer;
use self::gather::Model;
use self::usage::Store;
use crate::diagnostic::Report;
use crate::ir::Project;

pub(super) fn check(project: &Project, report: &mut Report) {
    let model = Model::of(project);
    let mut explainer = Explainer::new(&model);
    // A node's statics are read on each of its outputs, and an anchor's text at each of its aliases.
    let mut reported = HashSet::default();
    for store in Store::ALL {
        let reads = model.usage.reads.iter();
        let mut reads = reads.filter(|read| model.usage.variable(read.variable).namespace.store() == store).peekable();
        if reads.peek().is_none() {
            continue;
        }
        let mut analysis = Analysis::of(&model, store);
        for read in reads {
            let Some(verdict) = analysis.judge(read) else { continue };
            let (site, code) = (read.site, verdict.problem.code());
            if !model.allows(site, code) && reported.insert((site.file, read.span, code)) {
                report.add(site.file, [explainer.explain(read, verdict, &mut analysis)]);
            }
        }
    }
    for constant in &model.usage.unknown_constants {
        report.add(constant.file, explainer.unknown_constant(constant));
    }
    race::check(&model, report);
    stored_text::check(&model, report);
    unfilled::check(&model, report);
}
