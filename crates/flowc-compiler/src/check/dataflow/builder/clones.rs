//! Adds the writes that the VM makes by itself: the keys with which a clone starts, and an agent's `dictionary.result`.
//!
//! Both depend on what the rest of the project writes. A clone's keys are known only if nothing changes the declared
//! input that it iterates over, and an agent writes `dictionary.result` only if its dictionary has `__callContext`. So
//! the builder leaves room for these effects during its walk, and this module fills them in afterwards.

use foldhash::HashSet;

use super::ModelBuilder;
use crate::check::dataflow::project_graph::{Effect, StepKind};
use crate::check::dataflow::usage::{Namespace, Site, Store, WriteKind};
use crate::ir::{DataType, NodeKind, Variable};
use crate::syntax::{Reference, Slot};

const CALL_CONTEXT: &str = "__callContext";

/// A `parallelContext` node, and the index of the step by which it enters its clones.
pub(super) struct CloneSite<'a> {
    pub site: Site,
    pub step: usize,
    pub collection: Option<&'a Reference>,
}

impl<'a> ModelBuilder<'a> {
    /// Sets the keys of its element in each clone's dictionary.
    pub(super) fn fill_clones(&mut self) {
        let is_uncertain = self.model.project_graph.effects.contains(&Effect::SetsAnything(Store::Dictionary));
        let clones = std::mem::take(&mut self.clones);
        let elements: Vec<_> =
            clones.iter().map(|clone_site| self.element(clone_site).filter(|_| !is_uncertain)).collect();
        for (clone_site, element) in clones.iter().zip(elements) {
            let entry = self.model.project_graph.steps[clone_site.step].to;
            self.begin(clone_site.site, entry);
            let span = self.current().id.span;
            [CALL_CONTEXT, "caller"].into_iter().for_each(|key| self.set_in_callee(entry, key, span));
            match element {
                Some((site, element)) if !element.properties.is_empty() => {
                    self.site = site;
                    element.properties.iter().for_each(|key| self.set_in_callee(entry, &key.name.text, key.name.span));
                }
                Some((_, element)) if element.data_type.is_some_and(|data_type| data_type != DataType::Object) => {
                    self.set_in_callee(entry, "value", span);
                }
                _ => {
                    self.cursor.effects.push(Effect::SetsAnything(Store::Dictionary));
                    self.model.open_clones.extend((!is_uncertain).then_some(clone_site.step as u32));
                }
            }
            let project_graph = &mut self.model.project_graph;
            let first = project_graph.effects.len() as u32;
            project_graph.effects.extend_from_slice(&self.cursor.effects);
            project_graph.steps[clone_site.step].effects = first..project_graph.effects.len() as u32;
        }
    }

    /// Returns the declaration of the elements, if the collection is an input that only this node changes.
    fn element(&self, clone_site: &CloneSite<'a>) -> Option<(Site, &'a Variable)> {
        let Slot::Dictionary(keys) = &clone_site.collection?.slot else { return None };
        let usage = &self.model.usage;
        let variable = usage.find(Namespace::Dictionary, &keys[0].text)?;
        let write = usage.first_write(variable).filter(|_| usage.variable(variable).write_count == 2)?;
        let NodeKind::Start { input, .. } = &self.model.node(write.site).kind else { return None };
        let named =
            |variables: &'a [Variable], at: usize| variables.iter().find(|each| each.name.text == keys[at].text);
        let collection = (1..keys.len()).try_fold(named(input, 0)?, |outer, at| named(&outer.properties, at))?;
        Some((write.site, collection.item.as_deref()?))
    }

    /// Reserves an effect for an agent's write of `dictionary.result`.
    pub(super) fn reserve_tool_result(&mut self) {
        self.cursor.effects.push(Effect::Nothing);
        self.advance(&[StepKind::Normal]);
        self.tool_results.push((self.site, self.model.project_graph.steps.len() as u32 - 1));
    }

    /// Records the write of `dictionary.result` for each agent whose dictionary may say that it is called as a tool.
    pub(super) fn fill_tool_results(&mut self) {
        let usage = &self.model.usage;
        let Some(context) = usage.find(Namespace::Dictionary, CALL_CONTEXT) else { return };
        let groups = self.model.project_graph.dictionary_groups();
        let marked = usage.writes.iter().filter(|write| write.variable == context);
        let marked: HashSet<_> = marked.map(|write| groups[write.point as usize]).collect();
        for (site, step) in std::mem::take(&mut self.tool_results) {
            let step = self.model.project_graph.step(step);
            let (point, effect) = (step.from, step.effects.end as usize - 1);
            if marked.contains(&groups[point as usize]) {
                self.begin(site, point);
                let write =
                    self.record_write(Namespace::Dictionary, "result", self.current().id.span, WriteKind::Whole);
                self.model.project_graph.effects[effect] = Effect::Sets(write);
            }
        }
    }
}
