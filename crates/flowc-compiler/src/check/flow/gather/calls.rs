//! The steps that no edge draws: into and around calls, branches, tools, an entry's handler and global nodes.

use super::Gatherer;
use super::clones::Cloning;
use crate::check::flow::paths::{Exit, Link, Mark, Point, Shared, Way};
use crate::check::flow::reads::Use;
use crate::check::flow::usage::{Extent, Form, INHERITED, Namespace, Site, Store};
use crate::ir::{Branch, Call, Concurrency, EntryName, File, FileId, Inherit, NodeId, NodeKind, Output};
use crate::span::Span;
use crate::syntax::{Reference, Slot};

const CALL: Shared = Some(Store::Dictionary);
const SAME_CALL: Shared = Some(Store::Locals);
const ONWARD: Way = Way::Output(Output::Next);

impl<'a> Gatherer<'a> {
    /// From an entry's own point to its `start` node, and to that node's handler.
    pub(super) fn entry(&mut self) {
        let (node, start) = (self.current(), self.model.node_point(self.site));
        if let NodeKind::Start { params, .. } = &node.kind {
            params.iter().for_each(|param| self.set_local(&param.name.text, param.name.span));
        }
        let Some(handler) = &node.on_error else { return self.step(start, Link::Plain, Way::Within) };
        self.handle(handler, Link::Runs { from: start, exit: Exit::Fails, shared: SAME_CALL });
        self.step(start, Link::Protects, Way::Within);
    }

    /// The point of the entry. If it is unknown, anything may have been set.
    fn callee(&mut self, name: &EntryName) -> Option<Point> {
        if name.entry.is_none() {
            self.cursor.marks.extend([Store::Dictionary, Store::Session, Store::Conversation].map(Mark::SetsAnything));
        }
        name.entry.map(|entry| self.model.entry_point(entry))
    }

    fn enter(&mut self, call: &'a Call) -> Option<Point> {
        call.args.iter().for_each(|(_, value)| self.field(value, Use::Kept));
        let callee = self.callee(&call.flow)?;
        self.settle();
        self.step(callee, Link::Enters { shared: CALL, inherits: false }, ONWARD);
        Some(callee)
    }

    pub(super) fn run(&mut self, call: &'a Call) {
        match self.enter(call) {
            Some(from) => {
                self.fail_by(Link::Runs { from, exit: Exit::Fails, shared: CALL });
                self.advance(&[Link::Runs { from, exit: Exit::Returns, shared: CALL }]);
            }
            None => self.fail(),
        }
        self.set_result();
        self.extract();
    }

    pub(super) fn jump(&mut self, call: &'a Call) {
        let Some(from) = self.enter(call) else { return self.step(Exit::Returns.point(), Link::Plain, ONWARD) };
        self.step(Exit::Returns.point(), Link::Runs { from, exit: Exit::Returns, shared: CALL }, ONWARD);
        self.step(Exit::Escapes.point(), Link::Runs { from, exit: Exit::Fails, shared: CALL }, Way::Error);
    }

    /// Moves to a point by which these entries may have run any number of times, in any order, to either end.
    fn mingle(&mut self, entries: &[(Point, Shared)]) {
        let point = self.advance(&[Link::Plain]);
        for &(from, shared) in entries {
            for exit in [Exit::Returns, Exit::Fails] {
                self.step(point, Link::Runs { from, exit, shared }, Way::Within);
            }
        }
    }

    pub(super) fn tools(&mut self, tools: &[EntryName]) {
        let entries: Vec<_> = tools.iter().filter_map(|tool| Some((self.callee(tool)?, CALL))).collect();
        if !entries.is_empty() {
            self.mingle(&entries);
        }
        entries.iter().for_each(|&(tool, shared)| self.step(tool, Link::Enters { shared, inherits: false }, ONWARD));
    }

    pub(super) fn parallel(&mut self, branches: &'a [Branch], concurrency: Concurrency) {
        let shared = |branch: &Branch| Some(if branch.fresh_session { Store::Conversation } else { Store::Session });
        for branch in branches {
            if let Inherit::Key(key) = &branch.inherit {
                let name = (key.text.as_str(), key.span);
                self.read(|reader| reader.read(Namespace::Dictionary, name, key.span, Form::Lenient, true));
            }
        }
        let known: Vec<_> = branches.iter().filter_map(|branch| Some((branch, self.callee(&branch.flow)?))).collect();
        self.mingle(&known.iter().map(|&(branch, entry)| (entry, shared(branch))).collect::<Vec<_>>());
        for &(branch, entry) in &known {
            self.aside(|gatherer| {
                if !matches!(branch.inherit, Inherit::Nothing) {
                    gatherer.give(entry, INHERITED, branch.flow.name.span);
                }
                let inherits = matches!(branch.inherit, Inherit::Whole);
                gatherer.step(entry, Link::Enters { shared: shared(branch), inherits }, ONWARD);
            });
        }
        if !concurrency.collect_errors {
            self.fail();
        }
        for &(branch, from) in &known {
            let ends = [Exit::Returns, Exit::Fails].map(|exit| Link::Runs { from, exit, shared: shared(branch) });
            self.advance(if concurrency.collect_errors { &ends } else { &ends[..1] });
        }
        self.set_result();
    }

    /// Sets a key in the new dictionary with which an entry starts.
    pub(super) fn give(&mut self, entry: Point, key: &'a str, span: Span) {
        let parent = std::mem::replace(&mut self.cursor.point, entry);
        self.set(Namespace::Dictionary, key, span);
        self.cursor.point = parent;
    }

    pub(super) fn clones(&mut self, call: &'a Call, collection: Option<&'a Reference>) {
        collection.iter().for_each(|collection| self.reference(collection));
        call.args.iter().for_each(|(_, value)| self.field(value, Use::Kept));
        if let Some(entry) = self.callee(&call.flow) {
            let shared = Some(Store::Session);
            self.mingle(&[(entry, shared)]);
            self.clones.push(Cloning { site: self.site, step: self.model.paths.steps.len(), collection });
            self.step(entry, Link::Enters { shared, inherits: false }, ONWARD);
        }
        self.fail();
        if let Some(Reference { slot: Slot::Dictionary(keys), span }) = collection {
            self.record_write(Namespace::Dictionary, &keys[0].text, *span, Extent::Part);
        }
        self.set_result();
        self.extract();
    }

    /// The tests of a file's global nodes, which all its questions share.
    pub(super) fn global_rules(&mut self, id: FileId, file: &'a File) -> Option<(Point, bool)> {
        let mut interruption = None;
        for (node, global) in
            (0..).map(NodeId).zip(&file.nodes).filter_map(|(id, node)| Some((id, node.global.as_ref()?)))
        {
            self.site = Site { file: id, node };
            if interruption.is_none() {
                let point = self.new_point();
                self.begin(self.site, point);
            }
            interruption.get_or_insert((self.cursor.point, false)).1 |= global.resume;
            let (presence, _) = self.read(|reader| reader.condition(&global.when, Use::Tested));
            self.aside(|gatherer| {
                gatherer.cursor.marks.extend(presence.if_true.into_iter().map(Mark::Present));
                gatherer.step(gatherer.model.node_point(gatherer.site), Link::Plain, Way::Within);
            });
            self.cursor.marks.extend(presence.if_false.into_iter().map(Mark::Present));
        }
        interruption
    }

    /// After the user's reply, a global node may take over.
    pub(super) fn interrupt(&mut self) {
        let Some((rules, resumes)) = self.interruption else { return };
        // An error in a `when` is the question's.
        self.fail();
        self.step(rules, Link::Plain, Way::Interrupted);
        if resumes {
            let link = Link::Runs { from: rules, exit: Exit::Resumes, shared: SAME_CALL };
            self.step(self.model.node_point(self.site), link, Way::Interrupted);
        }
    }
}
