//! Finds the reads of variables that may not be set, and the other mistakes in the use of variables.
//!
//! 1. [`classify`] compares each read with the variables that are set on every path to it, and on some path.
//! 2. [`feasibility`] drops a warning whose only paths contradict themselves.
//! 3. [`misspelt_writes`] moves the blame from a read to a write, if that is where the typo is.
//! 4. [`explain`] writes the message, and [`counterexample`] finds a path on which the variable is missing.
//!
//! An invalid part of the project is assumed to set whatever is needed, so it causes no findings here. The checks in
//! [`stale`], [`race`], [`unevaluated`] and [`unused_defaults`] use the same facts.

mod classify;
mod counterexample;
mod explain;
mod feasibility;
mod groups;
mod misspelt_writes;
mod race;
mod stale;
mod unevaluated;
mod unused_defaults;

use foldhash::{HashMap, HashSet};

use self::classify::{BadRead, Classifier};
use self::explain::Explainer;
use super::add_labels;
use super::spelling::Spelling;
use crate::analysis::TypedIr;
use crate::cfg::{ReadKind, Store};
use crate::diagnostic::Report;
use crate::ir::FileId;
use crate::span::Span;

/// Returns the places of the writes that it has reported as misspelled.
pub(super) fn check(ir: &TypedIr<'_>, spelling: &Spelling<'_>, report: &mut Report) -> HashSet<(FileId, Span)> {
    let (cfg, classifier) = (&ir.cfg, Classifier::new(ir));
    let mut bad_reads = Vec::from_iter(cfg.usage.reads.iter().filter_map(|read| classifier.classify(read)));
    let doubtful = bad_reads.iter().map(|bad| bad.variable).collect();
    bad_reads.retain(|bad| !cfg.project.allows(bad.read.site, bad.problem.code()));
    let blamed = misspelt_writes::check(ir, spelling, &mut bad_reads, report);
    let mut explainer = Explainer::new(&classifier);
    for group in by_cause(ir, bad_reads) {
        let (site, others) = (group[0].read.site, group[1..].iter().map(|bad| (bad.read.site, bad.read.span)));
        report.add_at(site.file, site.node, [add_labels(explainer.explain(group[0]), others, "also read here")]);
    }
    for constant in &cfg.usage.unknown_constants {
        report.add_at(constant.site.file, constant.site.node, explainer.unknown_constant(constant));
    }
    stale::check(ir, &doubtful, report);
    unused_defaults::check(cfg, report);
    race::check(ir, report);
    unevaluated::check_pairs(cfg, report);
    unevaluated::check_templates(ir, report);
    blamed
}

/// Groups the reads that one missing write explains. Each group becomes one finding, at its first read.
fn by_cause<'t>(ir: &TypedIr<'_>, bad_reads: Vec<BadRead<'t>>) -> Vec<Vec<BadRead<'t>>> {
    let (mut groups, mut numbers, mut seen) = (Vec::<Vec<_>>::new(), HashMap::default(), HashSet::default());
    for bad in bad_reads {
        let (read, variable) = (bad.read, ir.cfg.usage.variable(bad.variable));
        // A finding in shared text names each node for which it holds. `result` and `exc` are new at each use.
        let is_unwritten_key = read.kind == ReadKind::Script && variable.first_write.is_none();
        let is_per_node = ir.cfg.project.is_shared(read.site.file, read.span) && !is_unwritten_key
            || variable.store() == Store::Locals && matches!(&*variable.name, "result" | "exc");
        let node = is_per_node.then_some(read.site);
        // One read in the source can be in the graph several times. A node's static variables are evaluated on each of
        // its outputs, and a YAML anchor is expanded at each alias.
        if seen.insert((read.site.file, node, read.span, bad.problem.code())) {
            let unit = (variable.store() == Store::Locals).then(|| ir.cfg.unit(read.point));
            let number = *numbers.entry((bad.variable, bad.problem, unit, node)).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(bad);
        }
    }
    groups
}
