//! Adds the steps of the nodes that wait for the host, with the reads and writes of their scripts.

use foldhash::HashSet;

use super::Builder;
use crate::cfg::{CALL_CONTEXT, Effect, Namespace, Protection, ReadKind, StepKind, StepLabel, Store, Written};
use crate::ir::{Script, Service};
use crate::scripts::summary::{self, Action, Shape};
use crate::syntax::Scope;

impl<'a> Builder<'a> {
    pub(super) fn request(&mut self, service: Service<'a>) {
        let node = self.current();
        match service {
            Service::Model(agent) => self.tools(agent),
            Service::Script(script) => self.script_reads(script),
            Service::Tool(..) | Service::Http { .. } | Service::Person { .. } => {}
        }
        let always_gets_reply = self.always_gets_reply();
        if !always_gets_reply {
            self.fail();
        }
        self.cursor.effects.push(Effect::Waits);
        if let Service::Script(script) = service {
            self.script_writes(script);
        }
        self.set_result(Written::Answer(service));
        if always_gets_reply {
            self.fail();
        }
        if node.retry.is_some() && !node.extract.is_empty() {
            self.alternative(|builder| {
                builder.step(builder.cfg.node_point(builder.site), StepKind::Normal, StepLabel::Retry);
            });
        }
        if node.asks_user() {
            self.interrupt();
        }
    }

    /// Whether the node is an `ask` with no timeout. Such a node waits until it is answered, so `result` is set before
    /// it can fail.
    fn always_gets_reply(&self) -> bool {
        self.current().timeout_ms.is_none() && matches!(self.current().service(), Some(Service::Person { .. }))
    }

    /// Whether every attempt of the node after the first sees the previous `result`.
    pub(super) fn repeats_with_result(&self) -> bool {
        self.current().retry.as_ref().is_some_and(|retry| retry.on.is_none()) && self.always_gets_reply()
    }

    fn script_reads(&mut self, script: &'a Script) {
        let reads = script.effects.iter().flat_map(|effects| &effects.reads);
        self.read(|reader| {
            for (read, scope) in reads.filter_map(|read| Some((read, read.scope()?))) {
                let namespace = Namespace::of(scope, reader.site.file, reader.controller);
                let protection = match (read.is_guarded, read.is_conditional) {
                    (true, _) => Protection::Default,
                    // The checker does not follow a script's conditions, so it assumes that they protect the read.
                    (false, true) => Protection::Guard,
                    (false, false) => Protection::None,
                };
                reader.read(namespace, (&read.key.text, read.key.span), read.key.span, ReadKind::Script, protection);
            }
        });
    }

    /// Each key that a script may set counts as set, for the same reason.
    fn script_writes(&mut self, script: &'a Script) {
        self.cursor.effects.push(Effect::RunsScript(script));
        // A script that tests a key and can throw is taken to throw if the key is missing.
        let operations = script.effects.iter().filter(|effects| effects.can_throw).flat_map(|it| &it.operations);
        for test in operations.filter(|it| it.action == Action::Test && it.store == summary::Store::Dictionary) {
            self.cursor.effects.extend(self.cfg.usage.find(Namespace::Dictionary, &test.key.text).map(Effect::Present));
        }
        let shown = script.effects.iter().flat_map(|effects| &effects.writes);
        let shown_keys: HashSet<_> =
            shown.clone().filter(|write| write.scope == Scope::Dictionary).map(|write| &write.key.text).collect();
        let is_all_shown = script.shows_all_writes(summary::Store::Dictionary);
        for key in script.writes.iter().flatten().filter(|key| !is_all_shown || !shown_keys.contains(&key.text)) {
            self.set(Scope::Dictionary, &key.text, key.span, Written::Script(&Shape::Unknown));
        }
        shown.for_each(|write| self.set(write.scope, &write.key.text, write.key.span, Written::Script(&write.value)));
        self.cursor.effects.extend(script.may_write_any_key().then_some(Effect::SetsAnything(Store::Dictionary)));
        self.cursor.effects.extend(script.may_write_any_session_key().then_some(Effect::SetsAnything(Store::Session)));
    }

    /// Reserves an effect for an agent's write of `dictionary.result`, which depends on the rest of the project.
    pub(super) fn reserve_delivery(&mut self) {
        self.cursor.effects.push(Effect::Nothing);
        self.flush_effects();
        self.deliveries.push((self.site, self.cfg.steps.len() as u32 - 1));
    }

    /// Records the write of `dictionary.result` for each agent whose dictionary may say that it is called as a tool.
    pub(super) fn complete_deliveries(&mut self) {
        let Some(context) = self.cfg.usage.find(Namespace::Dictionary, CALL_CONTEXT) else { return };
        let groups = self.cfg.dictionary_groups();
        let marked = self.cfg.usage.writes.iter().filter(|write| write.variable == context);
        let marked: HashSet<_> = marked.map(|write| groups[write.point as usize]).collect();
        for (site, step) in std::mem::take(&mut self.deliveries) {
            let step = self.cfg.step(step);
            let (point, effect) = (step.from, step.effects.end as usize - 1);
            if marked.contains(&groups[point as usize]) {
                self.begin(site, point);
                self.set(Scope::Dictionary, "result", self.current().id.span, Written::Delivered);
                self.cfg.effects[effect] = self.cursor.effects[0];
            }
        }
    }
}
