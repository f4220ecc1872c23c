//! Adds the steps that are not edges in the flow file: calls, parallel branches, tools, entry handlers and global
//! nodes.
//!
//! Each call gets a step that enters the callee, and a summary step for each way in which the callee can end.
//! [`project_graph`](super::super::project_graph) explains why. The kinds of call differ in which stores the callee
//! shares with its caller: `runFlow` and tools share the dictionary, while branches and clones have a new one.

use super::ModelBuilder;
use super::clones::CloneSite;
use crate::check::dataflow::project_graph::{Effect, Exit, Point, Shared, StepKind, StepLabel};
use crate::check::dataflow::reads::Use;
use crate::check::dataflow::usage::{INHERITED, Namespace, ReadKind, Site, Store, WriteKind};
use crate::ir::{Agent, Branch, Call, Concurrency, EntryName, File, FileId, Inherit, NodeId, NodeKind, Output};
use crate::span::Span;
use crate::syntax::{Reference, Slot};

const SHARES_DICTIONARY: Shared = Some(Store::Dictionary);
const SHARES_LOCALS: Shared = Some(Store::Locals);
const NEXT: StepLabel = StepLabel::Output(Output::Next);

impl<'a> ModelBuilder<'a> {
    /// Adds the steps from an entry's own point to its `start` node, and to that node's handler.
    pub(super) fn entry(&mut self) {
        let (node, start) = (self.current(), self.model.node_point(self.site));
        if let NodeKind::Start { params, .. } = &node.kind {
            params.iter().for_each(|param| self.set_local(&param.name.text, param.name.span));
        }
        let Some(handler) = &node.on_error else { return self.step(start, StepKind::Normal, StepLabel::Within) };
        self.handle(handler, StepKind::Summary { from: start, exit: Exit::Fails, shared: SHARES_LOCALS });
        self.step(start, StepKind::EntersProtected, StepLabel::Within);
    }

    /// Returns the point of the called entry. A call of an unknown entry is assumed to set every variable.
    fn callee(&mut self, name: &EntryName) -> Option<Point> {
        if name.entry.is_none() {
            self.cursor
                .effects
                .extend([Store::Dictionary, Store::Session, Store::Conversation].map(Effect::SetsAnything));
        }
        name.entry.map(|entry| self.model.entry_point(entry))
    }

    fn enter(&mut self, call: &'a Call) -> Option<Point> {
        call.args.iter().for_each(|(_, value)| self.field(value, Use::Kept));
        self.enter_without_arguments(&call.flow)
    }

    fn enter_without_arguments(&mut self, entry: &EntryName) -> Option<Point> {
        let callee = self.callee(entry)?;
        self.flush_effects();
        self.step(callee, StepKind::Enters { shared: SHARES_DICTIONARY, inherits: false }, NEXT);
        Some(callee)
    }

    pub(super) fn run(&mut self, call: &'a Call) {
        match self.enter(call) {
            Some(from) => {
                self.fail_by(StepKind::Summary { from, exit: Exit::Fails, shared: SHARES_DICTIONARY });
                self.advance(&[StepKind::Summary { from, exit: Exit::Returns, shared: SHARES_DICTIONARY }]);
            }
            None => self.fail(),
        }
        self.set_result();
        self.extract();
    }

    pub(super) fn jump(&mut self, call: &'a Call) {
        let callee = self.enter(call);
        self.end_as(callee);
    }

    /// Ends the current call in whatever way the entry that replaces it ends.
    fn end_as(&mut self, callee: Option<Point>) {
        let Some(from) = callee else { return self.step(Exit::Returns.point(), StepKind::Normal, NEXT) };
        self.step(
            Exit::Returns.point(),
            StepKind::Summary { from, exit: Exit::Returns, shared: SHARES_DICTIONARY },
            NEXT,
        );
        self.step(
            Exit::Escapes.point(),
            StepKind::Summary { from, exit: Exit::Fails, shared: SHARES_DICTIONARY },
            StepLabel::Error,
        );
    }

    /// Moves the cursor to a point at which these entries may have run any number of times, in any order, and with
    /// success or failure.
    fn run_in_any_order(&mut self, entries: &[(Point, Shared)]) {
        let point = self.advance(&[StepKind::Normal]);
        for &(from, shared) in entries {
            for exit in [Exit::Returns, Exit::Fails] {
                self.step(point, StepKind::Summary { from, exit, shared }, StepLabel::Within);
            }
        }
    }

    pub(super) fn tools(&mut self, agent: &Agent) {
        let entries: Vec<_> =
            agent.entry_tools().filter_map(|tool| Some((self.callee(tool)?, SHARES_DICTIONARY))).collect();
        if !entries.is_empty() {
            self.run_in_any_order(&entries);
        }
        entries.iter().for_each(|&(tool, shared)| self.step(tool, StepKind::Enters { shared, inherits: false }, NEXT));
        for handoff in agent.handoffs() {
            self.alternative(|builder| {
                let callee = builder.enter_without_arguments(handoff);
                builder.end_as(callee);
            });
        }
    }

    pub(super) fn parallel(&mut self, branches: &'a [Branch], concurrency: Concurrency) {
        let shared = |branch: &Branch| Some(if branch.fresh_session { Store::Conversation } else { Store::Session });
        for branch in branches {
            if let Inherit::Key(key) = &branch.inherit {
                let name = (key.text.as_str(), key.span);
                self.read(|reader| reader.read(Namespace::Dictionary, name, key.span, ReadKind::Lenient, true));
            }
        }
        let known: Vec<_> = branches.iter().filter_map(|branch| Some((branch, self.callee(&branch.flow)?))).collect();
        self.run_in_any_order(&known.iter().map(|&(branch, entry)| (entry, shared(branch))).collect::<Vec<_>>());
        for &(branch, entry) in &known {
            self.alternative(|builder| {
                if !matches!(branch.inherit, Inherit::Nothing) {
                    builder.set_in_callee(entry, INHERITED, branch.flow.name.span);
                }
                let inherits = matches!(branch.inherit, Inherit::Whole);
                builder.step(entry, StepKind::Enters { shared: shared(branch), inherits }, NEXT);
            });
        }
        if !concurrency.collect_errors {
            self.fail();
        }
        for &(branch, from) in &known {
            let ends =
                [Exit::Returns, Exit::Fails].map(|exit| StepKind::Summary { from, exit, shared: shared(branch) });
            self.advance(if concurrency.collect_errors { &ends } else { &ends[..1] });
        }
        self.set_result();
    }

    /// Records a write of a key to the new dictionary with which an entry starts.
    pub(super) fn set_in_callee(&mut self, entry: Point, key: &'a str, span: Span) {
        let parent = std::mem::replace(&mut self.cursor.point, entry);
        self.set(Namespace::Dictionary, key, span);
        self.cursor.point = parent;
    }

    pub(super) fn clones(&mut self, call: &'a Call, collection: Option<&'a Reference>) {
        collection.iter().for_each(|collection| self.reference(collection));
        call.args.iter().for_each(|(_, value)| self.field(value, Use::Kept));
        if let Some(entry) = self.callee(&call.flow) {
            let shared = Some(Store::Session);
            self.run_in_any_order(&[(entry, shared)]);
            self.clones.push(CloneSite { site: self.site, step: self.model.project_graph.steps.len(), collection });
            self.step(entry, StepKind::Enters { shared, inherits: false }, NEXT);
        }
        self.fail();
        if let Some(Reference { slot: Slot::Dictionary(keys), span }) = collection {
            self.record_write(Namespace::Dictionary, &keys[0].text, *span, WriteKind::Part);
        }
        self.set_result();
        self.extract();
    }

    /// Adds the tests of a file's global nodes, which all of its `ask` nodes share. Returns their first point, and
    /// whether any of those nodes resumes.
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
            self.alternative(|builder| {
                builder.cursor.effects.extend(presence.if_true.into_iter().map(Effect::Present));
                builder.step(builder.model.node_point(builder.site), StepKind::Normal, StepLabel::Within);
            });
            self.cursor.effects.extend(presence.if_false.into_iter().map(Effect::Present));
        }
        interruption
    }

    /// Adds the steps by which a global node takes over after the user's reply.
    pub(super) fn interrupt(&mut self) {
        let Some((rules, resumes)) = self.interruption else { return };
        // An error in a `when` counts as an error of the `ask` node.
        self.fail();
        self.step(rules, StepKind::Normal, StepLabel::Interrupted);
        if resumes {
            let kind = StepKind::Summary { from: rules, exit: Exit::Resumes, shared: SHARES_LOCALS };
            self.step(self.model.node_point(self.site), kind, StepLabel::Interrupted);
        }
    }
}
