//! Finds writes that nothing reads because their name is misspelled.
//!
//! A variable that nothing reads is normal: it may be the flow's output. It is a mistake only if its name is close to
//! one that is read. There are two cases.
//!
//! - Those reads have findings, which would all go away if the write had their spelling. Then either the write or the
//!   reads are wrong, and [`Spelling`] decides which.
//! - Those reads are fine, because an earlier write has set their variable. The misspelled write should have changed
//!   that value, and the flow silently goes on with the old one (`never-read`).

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::classify::{BadRead, Problem};
use super::counterexample::PathSearch;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::analysis::assignment::Solutions;
use crate::analysis::{Kinds, TypedIr};
use crate::cfg::{Cfg, Namespace, Store, VariableId, Write, Written};
use crate::check::add_labels;
use crate::check::spelling::{NearNames, Spelling};
use crate::diagnostic::{Code, Finding, Report, Suggester, excerpt, is_typo};
use crate::ir::{FileId, Site};
use crate::span::Span;
use crate::syntax::{ExpressionKind, FieldKind, is_identifier};

/// Reports the misspelled writes, removes the reads that they explain, and returns their places.
pub(super) fn check(
    ir: &TypedIr<'_>,
    spelling: &Spelling<'_>,
    bad_reads: &mut Vec<BadRead<'_>>,
    report: &mut Report,
) -> HashSet<(FileId, Span)> {
    let usage = &ir.cfg.usage;
    let is_unread =
        |&id: &VariableId| usage.variable(id).read_count == 0 && usage.first_write(id).is_some_and(is_spelled);
    let mut unread = Vec::from_iter((0..usage.variables.len() as u32).map(VariableId).filter(is_unread));
    let mut check = Check { ir, spelling, report, suggester: Suggester::default(), blamed: HashSet::default() };
    if !unread.is_empty() {
        let suspects = check.explain_reads(&unread, bad_reads);
        unread.retain(|id| !suspects.contains_key(id));
        check.find_lost_updates(&unread);
    }
    check.blamed
}

/// Whether the author has written the name of the write.
fn is_spelled(write: &Write<'_>) -> bool {
    use Written::*;
    match write.value {
        Field(_) | Parameter(_) | Input(_) | Extracted(_) | Static(_) | LoopElement(..) | Result | Script(_) => true,
        Element(..) | Answer(_) | Returned(_) | Branches(..) | Clones(..) | Delivered | Error | Initial => false,
    }
}

struct Check<'a> {
    ir: &'a TypedIr<'a>,
    spelling: &'a Spelling<'a>,
    report: &'a mut Report,
    suggester: Suggester,
    blamed: HashSet<(FileId, Span)>,
}

impl Check<'_> {
    /// Handles the first case. Returns each unread variable that is close to the variable of a bad read.
    fn explain_reads(
        &mut self,
        unread: &[VariableId],
        bad_reads: &mut Vec<BadRead<'_>>,
    ) -> HashMap<VariableId, VariableId> {
        let usage = &self.ir.cfg.usage;
        let mut by_variable = BTreeMap::<_, Vec<_>>::new();
        bad_reads.iter().for_each(|bad| by_variable.entry(bad.variable).or_default().push(*bad));
        let mut suspects = BTreeMap::new();
        for &read in by_variable.keys() {
            let wanted = usage.variable(read);
            let names = unread.iter().map(|&id| usage.variable(id));
            let names = names.map(|other| if other.namespace == wanted.namespace { &*other.name } else { "" });
            let similar = self.suggester.suggest(&wanted.name, names);
            suspects.extend(similar.and_then(|name| usage.find(wanted.namespace, name)).map(|written| (written, read)));
        }
        let aliases = HashMap::from_iter(suspects.clone());
        let solutions = Solutions::with_aliases(aliases.clone());
        let renamed = self.ir.assigned_by(&solutions);
        let is_repaired = |bad: &BadRead<'_>| {
            let needs_every_path = !bad.read.is_guarded() && usage.variable(bad.variable).store() >= Store::Dictionary;
            let is_persistent = usage.variable(bad.variable).store() == Store::Conversation;
            is_persistent
                || renamed.is_set(bad.variable, bad.read.point, if needs_every_path { EveryPath } else { SomePath })
        };
        let mut explained = HashSet::default();
        for (written, read) in suspects {
            // A script's reads come before its writes in the graph, but not always in its text.
            let script = usage.first_write(written).filter(|it| matches!(it.value, Written::Script(_)));
            let is_in_script = |bad: &BadRead<'_>| script.is_some_and(|write| write.site == bad.read.site);
            let repaired =
                Vec::from_iter(by_variable[&read].iter().filter(|bad| is_repaired(bad) || is_in_script(bad)));
            let (one, other) = (usage.variable(written), usage.variable(read));
            // Where the read has its own writes, a similar name is more likely another variable.
            let is_plausible = other.first_write.is_none() || is_typo(&one.name, &other.name);
            let Some(worst) = repaired.iter().map(|bad| bad.problem.code()).min() else { continue };
            let uses = [one.write_count, other.read_count + other.write_count];
            if is_plausible && self.spelling.is_misspelt([&one.name, &other.name], uses) {
                let code = if worst == Problem::MaybeUnset.code() { Code::NeverRead } else { worst };
                self.report(code, written, read, repaired.iter().map(|bad| (bad.read.site, bad.read.span)));
                explained.extend(repaired.iter().map(|bad| std::ptr::from_ref(bad.read)));
            }
        }
        bad_reads.retain(|bad| !explained.contains(&std::ptr::from_ref(bad.read)));
        aliases
    }

    /// Handles the second case.
    fn find_lost_updates(&mut self, unread: &[VariableId]) {
        let (cfg, usage) = (&self.ir.cfg, &self.ir.cfg.usage);
        let read =
            (0..).map(VariableId).zip(&usage.variables).filter(|(_, it)| it.read_count > 0 && it.first_write.is_some());
        // Locals are compared only within their file, so their names are filed under that too.
        let mut index = HashMap::<Namespace, Vec<_>>::default();
        read.for_each(|(id, variable)| index.entry(variable.namespace).or_default().push((&*variable.name, id)));
        let mut near_names = HashMap::default();
        let mut path_search = PathSearch::new(self.ir.assigned());
        for &written in unread.iter().filter(|&&id| usage.variable(id).write_count == 1) {
            let variable = usage.variable(written);
            let (Some(write), Some(names)) = (usage.first_write(written), index.get(&variable.namespace)) else {
                continue;
            };
            let near = near_names.entry(variable.namespace).or_insert_with(|| NearNames::of(names.iter().copied()));
            let mut candidates = near.candidates(&variable.name).take_while(|_| self.suggester.spend());
            let by_typo = candidates.find(|&other| is_typo(&variable.name, &usage.variable(other).name));
            let Some(meant) = by_typo.or_else(|| self.updated_by(write)) else { continue };
            if self.spelling.count(&variable.name) == 1
                && !is_set_beside(cfg, write, meant)
                && self.may_have_same_kind(written, meant)
                && let Some(read) = path_search.read_after(meant, write)
            {
                self.report(Code::NeverRead, written, meant, [(read.site, read.span)]);
            }
        }
    }

    /// Returns the variable that a write in a cycle was meant to update, as `trys: "{ tries + 1 }"` was.
    fn updated_by(&self, write: &Write<'_>) -> Option<VariableId> {
        let (cfg, variable) = (&self.ir.cfg, self.ir.cfg.usage.variable(write.variable));
        let Written::Field(field) = write.value else { return None };
        let FieldKind::Expression(expression) = &field.kind else { return None };
        let ExpressionKind::Arithmetic(_, left, _) = &expression.kind else { return None };
        let text = self.spelling.text(write.site.file, left.span);
        let name = text.strip_prefix(variable.namespace.prefix())?;
        let is_close = strsim::osa_distance(name.get(..name.len().min(64))?, &variable.name) <= 2 && name.len() > 3;
        let cycle = |point| cfg.structure.cycle(point);
        let is_repeated = || cfg.steps_from(write.point).any(|step| cycle(step.to) == cycle(step.from));
        cfg.usage.find(variable.namespace, name).filter(|_| is_close && is_repeated())
    }

    fn may_have_same_kind(&self, one: VariableId, other: VariableId) -> bool {
        let kinds = |id| {
            let first = self.ir.cfg.usage.variable(id).first_write;
            let kinds =
                first.map_or(Kinds::NONE, |write| self.ir.type_written(write as usize).kinds.without(Kinds::NULL));
            if kinds == Kinds::NONE { Kinds::ANY } else { kinds }
        };
        kinds(one).intersects(kinds(other))
    }

    fn report(
        &mut self,
        code: Code,
        written: VariableId,
        meant: VariableId,
        reads: impl IntoIterator<Item = (Site, Span)>,
    ) {
        let (cfg, variable) = (&self.ir.cfg, self.ir.cfg.usage.variable(written));
        let (Some(write), meant) = (cfg.usage.first_write(written), &cfg.usage.variable(meant).name) else { return };
        let (prefix, name) = (variable.namespace.prefix(), excerpt(&variable.name));
        let message = match code {
            Code::NeverRead => {
                format!("nothing reads `{prefix}{name}`, but `{prefix}{}` is read later", excerpt(meant))
            }
            _ => format!("nothing sets `{prefix}{}`, and nothing reads `{prefix}{name}`", excerpt(meant)),
        };
        let mut finding = Finding::new(code, write.span, message)
            .caption(Code::NeverRead.caption())
            .help(format!("did you mean `{}`?", excerpt(meant)));
        // The span of a write may include a prefix, and the name may be in quotes.
        if let Some(start) =
            self.spelling.text(write.site.file, write.span).rfind(&*variable.name).filter(|_| is_identifier(meant))
        {
            let start = write.span.range().start + start;
            finding =
                finding.fix(format!("change to `{meant}`"), Span::of(start..start + variable.name.len()), &**meant);
        }
        self.blamed.insert((write.site.file, write.span));
        if !cfg.project.allows(write.site, code) {
            self.report.add_at(write.site.file, write.site.node, [add_labels(finding, reads, "read here")]);
        }
    }
}

/// Whether the node of a write sets the other variable too, and so knows that they differ.
fn is_set_beside(cfg: &Cfg<'_>, write: &Write<'_>, other: VariableId) -> bool {
    let Some(index) = cfg.usage.variable(write.variable).first_write else { return false };
    let (before, after) = cfg.usage.writes.split_at(index as usize);
    let is_beside = |it: &&Write<'_>| it.site == write.site;
    before.iter().rev().take_while(is_beside).chain(after.iter().take_while(is_beside)).any(|it| it.variable == other)
}
