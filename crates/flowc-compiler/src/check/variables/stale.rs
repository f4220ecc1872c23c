//! Finds reads in a loop that can get the value of an earlier pass (`stale-value`).
//!
//! The typical mistake is a body that sets `gift` for a large order only, and then prints it for every order. The small
//! order after a large one gets that order's gift. The same happens to `result` if a node fails and its handler leads
//! on to a read of it.
//!
//! So a read is suspect if some paths from the start of the pass set the variable and others do not. Many loops carry a
//! value over on purpose, and the check stays silent at any sign of that: the variable has a value before the loop, or
//! the pass looks at it before it sets it.

use foldhash::HashSet;

use super::counterexample::{Choice, Direction, PathSearch};
use crate::analysis::TypedIr;
use crate::analysis::assignment::Assigned;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{Effect, Loop, Point, Read, Step, StepKind, Store, VariableId, Write, Written};
use crate::diagnostic::{Code, Finding, Report, excerpt};

/// How many of the loops around a read are examined.
const MAX_LOOPS: usize = 3;

/// `doubtful` has the variables that are already reported, because they may not be set at all.
pub(super) fn check(ir: &TypedIr<'_>, doubtful: &HashSet<VariableId>, report: &mut Report) {
    let (cfg, assigned) = (&ir.cfg, ir.known_assigned());
    if cfg.loops.is_empty() || cfg.has_unknown_paths || cfg.has_unknown_writes {
        return;
    }
    // Any other read of a variable that is not set before the loop has a finding already.
    let is_candidate = |read: &&Read| {
        let variable = cfg.usage.variable(read.variable);
        let is_result = variable.store() == Store::Locals && variable.name == "result";
        let may_be_unset = || read.is_guarded() && !ir.assigned().is_set(read.variable, read.point, EveryPath);
        variable.store() >= Store::Dictionary && !doubtful.contains(&read.variable) && (is_result || may_be_unset())
    };
    let mut check = Check { assigned, path_search: PathSearch::new(assigned) };
    let mut reported = HashSet::default();
    for read in cfg.usage.reads.iter().filter(is_candidate) {
        for number in cfg.loops_around(read.point).take(MAX_LOOPS) {
            let each = &cfg.loops[number as usize];
            if !reported.contains(&(read.variable, number))
                && let Some(write) = check.skipped_write(read, each)
            {
                reported.insert((read.variable, number));
                if !cfg.project.allows(read.site, Code::StaleValue) {
                    report.add_at(read.site.file, read.site.node, [finding(ir, read, write, each)]);
                }
                break;
            }
        }
    }
}

struct Check<'t> {
    assigned: Assigned<'t>,
    path_search: PathSearch<'t>,
}

impl<'t> Check<'t> {
    /// Returns a write that a pass of the loop may or may not make before the read, if the read is then stale.
    fn skipped_write(&mut self, read: &Read, each: &Loop) -> Option<&'t Write<'t>> {
        let (assigned, cfg, variable) = (self.assigned, self.assigned.cfg, read.variable);
        let is_inside = |point: Point| cfg.nesting().dominators.dominates(each.pass_point, point);
        let is_within_pass = |step: &Step| !step.enters() && step.to != each.pass_point && is_inside(step.from);
        let sets = |step: &Step, quantifier| match step.kind {
            StepKind::Summary { .. } if assigned.is_set_by(variable, step, quantifier) => true,
            _ => cfg.writes_of(step).any(|write| write.variable == variable),
        };
        let skipping = self.path_search.search(read.point, Direction::Backwards, |index, step| match step.from {
            _ if !is_within_pass(step) || !assigned.is_open(index) || sets(step, EveryPath) => Choice::Avoid,
            from if from == each.pass_point => Choice::Stop,
            _ => Choice::Follow,
        })?;
        let setting =
            self.path_search.search(read.point, Direction::Backwards, |_, step| match is_within_pass(step) {
                true if sets(step, SomePath) => Choice::Stop,
                // A write that comes after the read in an inner loop is for the next pass of that loop.
                true if step.from != read.point => Choice::Follow,
                _ => Choice::Avoid,
            })?[0];
        let write = cfg.writes_of(setting).find(|write| write.variable == variable);
        let write =
            write.or_else(|| self.path_search.write_after(variable, setting.summarises(Store::Dictionary)?.0))?;
        let is_result =
            cfg.usage.variable(variable).store() == Store::Locals && cfg.usage.variable(variable).name == "result";
        let before_loop = cfg.node_point(each.site);
        let is_deliberate = match is_result {
            // The flow cannot avoid that an earlier node has set `result`. Only a failure skips a write by accident.
            true => !skipping.iter().any(|step| step.is_failure()),
            false => assigned.is_set(variable, before_loop, EveryPath) || matches!(write.value, Written::Script(_)),
        };
        let is_guarded = skipping
            .iter()
            .flat_map(|step| cfg.effects(step))
            .any(|it| matches!(it, Effect::Present(other) if *other == variable));
        let is_excused = is_deliberate || is_guarded && is_result || self.is_read_before(variable, setting, each);
        (!is_excused && super::feasibility::can_skip_writes(assigned, variable, read, Some(each.pass_point)))
            .then_some(write)
    }

    /// Whether a pass can read the earlier value of the variable on its way to a step that sets it.
    fn is_read_before(&mut self, variable: VariableId, setting: &Step, each: &Loop) -> bool {
        let cfg = self.assigned.cfg;
        let is_read_at = |search: &PathSearch<'t>, point| search.reads_at(point).any(|read| read.variable == variable);
        let mut points = vec![setting.from];
        self.path_search.search(setting.from, Direction::Backwards, |_, step| {
            if step.to == each.pass_point || step.enters() {
                return Choice::Avoid;
            }
            points.push(step.from);
            Choice::Follow
        });
        let is_in_callee = setting.summarises(Store::Dictionary).is_some_and(|(callee, _)| {
            let is_in_unit = |read: &Read| read.variable == variable && cfg.unit(read.point) == cfg.unit(callee);
            self.path_search.read_from(callee, variable).is_some_and(is_in_unit)
        });
        is_in_callee || points.into_iter().any(|point| is_read_at(&self.path_search, point))
    }
}

fn finding(ir: &TypedIr<'_>, read: &Read, write: &Write<'_>, each: &Loop) -> Finding {
    let (cfg, variable) = (&ir.cfg, ir.cfg.usage.variable(read.variable));
    let (name, id) = (format!("{}{}", variable.namespace.prefix(), excerpt(&variable.name)), &cfg.node(each.site).id);
    let message = format!("`{name}` may be left over from an earlier pass of the loop `{}`", excerpt(&id.text));
    let (label, help) = match name.as_str() {
        "result" => (
            "if this node fails, it leaves `result` as it was",
            format!(
                "let the handler go to `{}.continue`, or keep the value in a variable that it sets too",
                excerpt(&id.text)
            ),
        ),
        _ => (
            "only some passes set it here",
            "reset it at the start of each pass or, to carry it over on purpose, give it a value before the loop"
                .into(),
        ),
    };
    Finding::new(Code::StaleValue, read.span, message).label_in(write.site.file, write.span, label).help(help)
}
