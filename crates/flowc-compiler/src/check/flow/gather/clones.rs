//! The keys that the engine sets, which are known only once every write of the project is.

use foldhash::HashSet;

use super::Gatherer;
use crate::check::flow::paths::{Link, Mark};
use crate::check::flow::usage::{Extent, Namespace, Site, Store};
use crate::ir::{DataType, NodeKind, Variable};
use crate::syntax::{Reference, Slot};

const CALL_CONTEXT: &str = "__callContext";

/// A `parallelContext` node, and the step by which it enters its clones.
pub(super) struct Cloning<'a> {
    pub site: Site,
    pub step: usize,
    pub collection: Option<&'a Reference>,
}

impl<'a> Gatherer<'a> {
    /// Gives each clone the keys of its element.
    pub(super) fn fill_clones(&mut self) {
        let is_uncertain = self.model.paths.marks.contains(&Mark::SetsAnything(Store::Dictionary));
        let clones = std::mem::take(&mut self.clones);
        let elements: Vec<_> = clones.iter().map(|cloning| self.element(cloning).filter(|_| !is_uncertain)).collect();
        for (cloning, element) in clones.iter().zip(elements) {
            let entry = self.model.paths.steps[cloning.step].to;
            self.begin(cloning.site, entry);
            let span = self.current().id.span;
            [CALL_CONTEXT, "caller"].into_iter().for_each(|key| self.give(entry, key, span));
            match element {
                Some((site, element)) if !element.properties.is_empty() => {
                    self.site = site;
                    element.properties.iter().for_each(|key| self.give(entry, &key.name.text, key.name.span));
                }
                Some((_, element)) if element.data_type.is_some_and(|data_type| data_type != DataType::Object) => {
                    self.give(entry, "value", span);
                }
                _ => {
                    self.cursor.marks.push(Mark::SetsAnything(Store::Dictionary));
                    self.model.open_clones.extend((!is_uncertain).then_some(cloning.step as u32));
                }
            }
            let paths = &mut self.model.paths;
            let first = paths.marks.len() as u32;
            paths.marks.extend_from_slice(&self.cursor.marks);
            paths.steps[cloning.step].marks = first..paths.marks.len() as u32;
        }
    }

    /// The declaration of the elements, if the collection is an input that nothing but this node changes.
    fn element(&self, cloning: &Cloning<'a>) -> Option<(Site, &'a Variable)> {
        let Slot::Dictionary(keys) = &cloning.collection?.slot else { return None };
        let usage = &self.model.usage;
        let variable = usage.find(Namespace::Dictionary, &keys[0].text)?;
        let write = usage.first_write(variable).filter(|_| usage.variable(variable).write_count == 2)?;
        let NodeKind::Start { input, .. } = &self.model.node(write.site).kind else { return None };
        let named =
            |variables: &'a [Variable], at: usize| variables.iter().find(|each| each.name.text == keys[at].text);
        let collection = (1..keys.len()).try_fold(named(input, 0)?, |outer, at| named(&outer.properties, at))?;
        Some((write.site, collection.item.as_deref()?))
    }

    /// Leaves room for an agent's write of `dictionary.result`.
    pub(super) fn deliver(&mut self) {
        self.cursor.marks.push(Mark::Nothing);
        self.advance(&[Link::Plain]);
        self.deliveries.push((self.site, self.model.paths.steps.len() as u32 - 1));
    }

    /// An agent writes `dictionary.result` if its dictionary may say that it is called as a tool.
    pub(super) fn fill_deliveries(&mut self) {
        let usage = &self.model.usage;
        let Some(context) = usage.find(Namespace::Dictionary, CALL_CONTEXT) else { return };
        let groups = self.model.paths.dictionary_groups();
        let marked = usage.writes.iter().filter(|write| write.variable == context);
        let marked: HashSet<_> = marked.map(|write| groups[write.point as usize]).collect();
        for (site, step) in std::mem::take(&mut self.deliveries) {
            let step = self.model.paths.step(step);
            let (point, mark) = (step.from, step.marks.end as usize - 1);
            if marked.contains(&groups[point as usize]) {
                self.begin(site, point);
                let write = self.record_write(Namespace::Dictionary, "result", self.current().id.span, Extent::Whole);
                self.model.paths.marks[mark] = Mark::Sets(write);
            }
        }
    }
}
