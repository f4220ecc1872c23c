//! Definite assignment: finds the reads of variables that may not be set.
//!
//! ```text
//! IR ─ builder, reads ─▶ Model ─ equations ─▶ Analysis ─ classify ─ explain, counterexample ─▶ findings
//! ```
//!
//! 1. [`builder`] walks every node once and builds the [`Model`]: a control-flow graph of the whole project
//!    ([`project_graph`]), and a table of all reads and writes ([`usage`]).
//! 2. [`equations`] solves two dataflow problems on that graph: which variables are set on *every* path to a point, and
//!    which on *some* path. [`analysis`] runs the solvers on demand.
//! 3. [`classify`] compares each read with those two sets.
//! 4. [`explain`] writes the finding's message, and [`counterexample`] finds a path on which the variable is missing.
//!
//! The analysis is interprocedural, and a call always returns to its own caller. It is not path-sensitive: two
//! conditions are never correlated. It does understand a test of whether a variable is set ([`presence`]). An invalid
//! part of the project is assumed to set whatever is needed, so it causes no findings here.
//!
//! The checks in [`race`], [`single_braces`] and [`unused_defaults`] use the same model. [`queries`] offers it to the editor, and
//! [`export`] to migrations.

mod analysis;
mod builder;
mod classify;
mod counterexample;
mod equations;
mod explain;
pub(super) mod export;
mod fingerprint;
mod groups;
mod implications;
mod key_paths;
mod loop_carried;
mod presence;
mod project_graph;
pub(super) mod queries;
mod race;
mod reads;
mod sets;
mod single_braces;
mod unused_defaults;
mod usage;

use foldhash::HashSet;

use self::analysis::Analysis;
use self::builder::Model;
use self::explain::Explainer;
use self::usage::Store;
use crate::diagnostic::Report;
use crate::ir::Project;

pub(super) fn check(project: &Project, report: &mut Report) {
    let model = Model::of(project);
    let mut explainer = Explainer::new(&model);
    // One read in the source can be in the model several times. A node's static variables are evaluated on each of its
    // outputs, and a YAML anchor is expanded at each alias.
    let mut reported = HashSet::default();
    for store in Store::ALL {
        let reads = model.usage.reads.iter();
        let mut reads = reads.filter(|read| model.usage.variable(read.variable).namespace.store() == store).peekable();
        if reads.peek().is_none() {
            continue;
        }
        let mut analysis = Analysis::of(&model, store);
        for read in reads {
            let Some(bad_read) = analysis.classify(read) else { continue };
            let (site, code) = (read.site, bad_read.problem.code());
            // A finding in shared text names each node for which it holds.
            let node = project.is_shared(site.file, read.span).then_some(site.node);
            if !model.allows(site, code) && reported.insert((site.file, node, read.span, code)) {
                report.add_at(site.file, site.node, [explainer.explain(read, bad_read, &mut analysis)]);
            }
        }
    }
    for constant in &model.usage.unknown_constants {
        report.add_at(constant.site.file, constant.site.node, explainer.unknown_constant(constant));
    }
    unused_defaults::check(&model, report);
    race::check(&model, report);
    single_braces::check_pairs(&model, report);
    single_braces::check_templates(&model, report);
}
