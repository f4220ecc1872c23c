//! Checks that the run has each variable that the rest of the new flows reads, and that its value has a fitting type.
//!
//! The new flows were checked on the assumption that their earlier nodes have run. A migrated run has run the old ones
//! instead. So for each variable that is read before it is written again, this module compares the run's value with
//! what the writes behind the position would have left. It then makes the same comparison with the old flows, and
//! refuses the run only for a difference that the edit has caused.
//!
//! The values come from the translated run, in which new parameters and inputs already have their defaults.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use flowc_compiler::model::{Action, IfUnset, Scope, Variable};
use flowc_vm::Value;

use crate::edit::Edit;
use crate::flows::{Flows, is_same_node};
use crate::misfit::{Misfit, Reason, written};
use crate::placement::{Placement, Position, branch_entry};
use crate::search::{Ahead, Behind, Exits};
use crate::shape::{Mismatch, mismatches};
use crate::usage::{KeyReaders, Reader, Usage, Writer};
use crate::{definitions, fields};

/// `moved_behind` are the nodes that have moved from ahead of the run to behind it.
pub(crate) fn check(
    old: &Placement<'_>,
    new: &Placement<'_>,
    edit: &Edit,
    moved_behind: &BTreeSet<usize>,
) -> Result<(), Misfit> {
    let key_readers = new.branches.iter().map(|_| OnceCell::new()).collect();
    let keeps_nodes = new.calls().all(|(branch, depth)| {
        is_same_node(
            old.flows.node(old.positions[branch][depth].node),
            new.flows.node(new.positions[branch][depth].node),
        )
    });
    let check = Check { old, new, edit, keeps_nodes, moved_behind, key_readers };
    for (branch, depth) in new.calls() {
        check.loops(branch, depth)?;
        check.arguments(branch, depth)?;
        check.locals(branch, depth)?;
    }
    for branch in 0..new.branches.len() {
        check.dictionary(branch)?;
        check.shared_variables(branch)?;
        check.join(branch)?;
    }
    Ok(())
}

struct Check<'a> {
    old: &'a Placement<'a>,
    new: &'a Placement<'a>,
    edit: &'a Edit,
    /// Whether every call is at the node at which it was.
    keeps_nodes: bool,
    moved_behind: &'a BTreeSet<usize>,
    /// For each branch, the readers of keys in the old flows and in the new ones.
    key_readers: Vec<OnceCell<[KeyReaders<'a>; 2]>>,
}

/// One variable of the run, with its uses in both versions of the flows.
pub(crate) struct Subject<'a> {
    branch: usize,
    pub variable: &'a Variable,
    value: Option<&'a Value>,
    pub old: Usage<'a>,
    pub new: Usage<'a>,
}

/// The methods here find the variables of each scope.
impl<'a> Check<'a> {
    fn read_in(&self, scope: Scope) -> impl Iterator<Item = &'a Variable> + use<'a> {
        self.new.flows.reads.keys().filter(move |variable| variable.scope == scope)
    }

    fn key_readers(&self, branch: usize) -> &[KeyReaders<'a>; 2] {
        self.key_readers[branch].get_or_init(|| [self.old.key_readers(branch), self.new.key_readers(branch)])
    }

    fn loops(&self, branch: usize, depth: usize) -> Result<(), Misfit> {
        let (old, new) = (self.old.flows, self.new.flows);
        let (old_position, position) = (&self.old.positions[branch][depth], &self.new.positions[branch][depth]);
        let continues =
            |flows: &Flows, position, cursor| !flows.ahead(position, cursor, Exits::BOTH, false).reads.is_empty();
        for cursor in self.read_in(Scope::Loop) {
            let Some(node) = new.find_node(position.entry, &cursor.name) else { continue };
            let remaining = self.new.branches[branch].calls[depth].loops.iter().find(|(id, _)| *id == cursor.name);
            let names = || (new.name(position.node), cursor.name.clone());
            match (remaining, continues(old, old_position, cursor), continues(new, position, cursor)) {
                (None, false, true) => {
                    let (node, name) = names();
                    return Err(Reason::LoopNotBegun { node, name }.into());
                }
                // An edit may break out of a loop, but the run must not be taken out of one with its node.
                (Some(_), true, false) if !new.order(position, false).behind.contains(&node) => {
                    let (node, name) = names();
                    return Err(Reason::LeftLoop { node, name }.into());
                }
                (Some((_, elements)), _, true) => {
                    self.elements(branch, node, elements)?;
                    self.uses_of_elements(branch, node, elements)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks the elements that a loop has yet to take. It took them from its source when it began.
    fn elements(&self, branch: usize, node: usize, elements: &[Value]) -> Result<(), Misfit> {
        fn usage(flows: &Flows, node: Option<usize>) -> Usage<'_> {
            let Some((node, Action::Loop { element, .. })) = node.map(|node| (node, &flows.node(node).action)) else {
                return Usage::default();
            };
            let (readers, writers) =
                (vec![Reader::of_whole(node)], vec![Writer { node, write: None, shape: Some(element) }]);
            Usage { readers, writers, ..Usage::default() }
        }
        let (old, new) = (self.old.flows, self.new.flows);
        let variable = &Variable { scope: Scope::Loop, name: format!("{}[]", new.node(node).id) };
        let (old, new) = (usage(old, old.counterpart(new.node(node))), usage(new, Some(node)));
        let subject = Subject { branch, variable, value: None, old, new };
        elements.iter().try_for_each(|element| self.check_type(&subject, element))
    }

    /// Checks those elements against the reads of the loop's variable, which may all be behind the run in this iteration.
    fn uses_of_elements(&self, branch: usize, node: usize, elements: &[Value]) -> Result<(), Misfit> {
        fn usage(flows: &Flows, node: usize) -> Option<(&Variable, Usage<'_>)> {
            let variable = |write: usize| &flows.model.variables[flows.model.writes[write].variable];
            let mut writes = flows.model.writes.iter().enumerate();
            let (write, _) =
                writes.find(|(index, it)| it.node == node && it.defines && variable(*index).scope != Scope::Loop)?;
            let reads = flows.reads_of(variable(write)).filter(|&read| flows.reaching_writes(read).contains(&write));
            let ahead = Ahead { reads: reads.collect(), ..Ahead::default() };
            let behind = Behind { writes: vec![(node, Some(write))], is_defined: true };
            Some((variable(write), Usage::of(flows, &ahead, &behind)))
        }
        let (old_flows, flows) = (self.old.flows, self.new.flows);
        let old = old_flows.counterpart(flows.node(node)).and_then(|node| usage(old_flows, node));
        let Some((variable, mut new)) = usage(flows, node).filter(|_| !elements.is_empty()) else { return Ok(()) };
        // A read that other writes can reach too may never see an element as it is now.
        new.readers.retain(|reader| reader.read.is_some_and(|read| flows.reaching_writes(read).len() == 1));
        let subject = Subject { branch, variable, value: None, old: old.map(|(_, old)| old).unwrap_or_default(), new };
        definitions::check(self.old, self.new, self.edit, &subject, elements)?;
        elements.iter().try_for_each(|element| fields::check(flows, &subject, element))
    }

    /// Checks that a call under way is not missing an argument that its caller now passes.
    fn arguments(&self, branch: usize, depth: usize) -> Result<(), Misfit> {
        let position = &self.new.positions[branch][depth];
        if position.may_follow_jump {
            self.new.flows.jumps_to(position.entry).try_for_each(|jump| self.new_arguments(jump.node, position))
        } else {
            self.new.caller(branch, depth).map_or(Ok(()), |caller| self.new_arguments(caller, position))
        }
    }

    fn new_arguments(&self, caller: usize, position: &Position) -> Result<(), Misfit> {
        let (old, new) = (self.old.flows, self.new.flows);
        let Some(old_caller) = old.counterpart(new.node(caller)).map(|node| old.node(node)) else { return Ok(()) };
        let names = new.node(caller).arguments.iter().map(|(name, _)| name);
        for name in names.filter(|name| !old_caller.arguments.iter().any(|(old, _)| old == *name)) {
            let usage = self.new.usage_in_call(position, &Variable { scope: Scope::Local, name: name.clone() }, false);
            let is_argument = usage.writers.iter().any(|writer| writer.node == new.model.entries[position.entry].start);
            if let Some(reader) = usage.readers.first().filter(|_| is_argument) {
                let (reader, caller) = (new.name(reader.node), new.name(caller));
                return Err(Reason::NewArgument { reader, name: name.clone(), caller }.into());
            }
        }
        Ok(())
    }

    fn locals(&self, branch: usize, depth: usize) -> Result<(), Misfit> {
        for variable in self.read_in(Scope::Local) {
            let value = self.new.branches[branch].calls[depth].locals.get(&variable.name);
            let usage =
                |side: &Placement<'a>| side.usage_in_call(&side.positions[branch][depth], variable, value.is_none());
            self.check_variable(branch, variable, value, usage)?;
        }
        Ok(())
    }

    fn dictionary(&self, branch: usize) -> Result<(), Misfit> {
        let dictionary = &self.new.branches[branch].dictionary;
        let key_readers = self.new.branches[branch].parent.map(|(parent, _)| self.key_readers(parent));
        let read_later = key_readers.iter().flat_map(|[_, new]| new.keys());
        let names = self.read_in(Scope::Dictionary).map(|variable| variable.name.as_str()).chain(read_later.copied());
        for name in BTreeSet::from_iter(names) {
            let (variable, value) = (&Variable { scope: Scope::Dictionary, name: name.into() }, dictionary.get(name));
            let usage = |side: &Placement<'a>| {
                let readers = key_readers.map(|[old, new]| if std::ptr::eq(side, self.old) { old } else { new });
                side.usage_in_branch(
                    branch,
                    variable,
                    value.is_none(),
                    readers.and_then(|readers| readers.get(name).copied()),
                )
            };
            self.check_variable(branch, variable, value, usage)?;
        }
        for variable in self.read_in(Scope::Inherited) {
            let value = dictionary.get("inheritDictionary").and_then(|inherited| inherited.get(&variable.name));
            self.check_variable(branch, variable, value, |side| {
                side.usage_in_branch(branch, variable, value.is_none(), None)
            })?;
        }
        Ok(())
    }

    /// Checks the stores that this branch owns: its session, and for the root flow the `agent.` and `conv.` variables.
    fn shared_variables(&self, branch: usize) -> Result<(), Misfit> {
        let (session, view) = (self.new.branches[branch].session.as_ref(), self.new.run.inspect());
        for variable in self.new.flows.reads.keys() {
            let value = match (&variable.scope, session, branch) {
                (Scope::Session, Some(session), _) => session.get(&variable.name),
                (Scope::Conversation, _, 0) => view.conversation_variables().get(&variable.name),
                (Scope::Agent(controller), _, 0) => {
                    view.agent_variables().get(controller).and_then(|own| own.get(&variable.name))
                }
                _ => continue,
            };
            self.check_variable(branch, variable, value, |side| side.shared_usage(branch, variable, value.is_none()))?;
        }
        Ok(())
    }

    /// Checks the branches that have ended or not started, if this branch waits at a parallel node.
    fn join(&self, branch: usize) -> Result<(), Misfit> {
        let Some(join) = &self.new.branches[branch].join else { return Ok(()) };
        let (flows, fork) = (self.new.flows, self.new.innermost(branch).node);
        if let Some(entry) = branch_entry(flows.node(fork), join.unstarted.start).filter(|_| !join.unstarted.is_empty())
        {
            self.new_arguments(fork, &Position::start(flows, entry))?;
        }
        join.finished.iter().try_for_each(|(index, dictionary)| self.branch_result(branch, fork, *index, dictionary))
    }

    /// Checks the keys that later nodes read in the final dictionary of one of the branches of `fork`.
    fn branch_result(&self, branch: usize, fork: usize, index: usize, dictionary: &Value) -> Result<(), Misfit> {
        let (old, new) = (self.old.flows, self.new.flows);
        let Some(entry) = branch_entry(new.node(fork), index) else { return Ok(()) };
        let old_entry = old.counterpart(new.node(fork)).and_then(|fork| branch_entry(old.node(fork), index));
        let [old_readers, new_readers] = self.key_readers(branch);
        for &name in new_readers.keys() {
            let variable = &Variable { scope: Scope::Dictionary, name: name.into() };
            let usage = |flows, entry: Option<usize>, readers: &KeyReaders<'_>| {
                let behind = entry.map(|entry| Flows::behind_return(flows, entry, variable)).unwrap_or_default();
                let readers = readers.get(name).copied().map(Reader::of_whole).into_iter().collect();
                Usage { readers, ..Usage::of(flows, &Ahead::default(), &behind) }
            };
            let (old, new) = (usage(old, old_entry, old_readers), usage(new, Some(entry), new_readers));
            self.check_subject(&Subject { branch, variable, value: dictionary.get(name), old, new })?;
        }
        Ok(())
    }
}

/// The methods here decide about one variable.
impl<'a> Check<'a> {
    fn check_variable(
        &self,
        branch: usize,
        variable: &Variable,
        value: Option<&Value>,
        usage: impl Fn(&Placement<'a>) -> Usage<'a>,
    ) -> Result<(), Misfit> {
        // A branch's dictionary is also linked to variables of other names in its parent.
        let is_linked = branch > 0 && matches!(variable.scope, Scope::Dictionary | Scope::Inherited);
        if self.edit.leaves_unaffected(variable) && self.keeps_nodes && !is_linked {
            return Ok(());
        }
        let new = usage(self.new);
        if new.readers.is_empty() {
            return Ok(());
        }
        let subject = Subject { branch, variable, value, old: usage(self.old), new };
        self.check_subject(&subject)?;
        self.check_branch_results(&subject)
    }

    fn check_subject(&self, subject: &Subject<'_>) -> Result<(), Misfit> {
        let Some(value) = subject.value else { return self.check_unset(subject) };
        self.check_origin(subject)?;
        self.check_type(subject, value)?;
        definitions::check(self.old, self.new, self.edit, subject, std::slice::from_ref(value))?;
        fields::check(self.new.flows, subject, value)
    }

    fn is_same(&self, old: usize, new: usize) -> bool {
        is_same_node(self.old.flows.node(old), self.new.flows.node(new))
    }

    /// Decides whether the run can do without a variable that it does not have.
    fn check_unset(&self, Subject { variable, old, new, .. }: &Subject<'_>) -> Result<(), Misfit> {
        let flows = self.new.flows;
        let needs = |reader: &&Reader<'_>| reader.if_unset != IfUnset::Handled;
        let old_readers = || old.readers.iter().filter(needs);
        let added_writer =
            new.writers.iter().find(|new| !old.writers.iter().any(|old| self.is_same(old.node, new.node)));
        // The checker assumes too much only of stores. An unset local that it counts on was never kept, as `exc` is not
        // in a flow that does not read it.
        let is_newly_defined = new.is_defined && (!old.is_defined || variable.scope == Scope::Local);
        for reader in new.readers.iter().filter(needs) {
            let was_read_here = old_readers().any(|old| self.is_same(old.node, reader.node));
            let is_excused = was_read_here && (!is_newly_defined || reader.if_unset == IfUnset::TestsNull);
            let writer = added_writer.or(new.writers.first().filter(|_| is_newly_defined));
            let names = || (flows.name(reader.node), written(variable).to_string());
            if let Some(writer) = writer.filter(|_| !is_excused) {
                let (reader, variable) = names();
                return Err(Reason::SetEarlier { reader, variable, writer: flows.name(writer.node) }.into());
            }
            let could_fail = || old_readers().any(|old| old.if_unset == IfUnset::Fails);
            if reader.if_unset == IfUnset::Fails && new.later_writers.is_empty() && !could_fail() {
                let (reader, variable) = names();
                return Err(Reason::Unset { reader, variable }.into());
            }
        }
        Ok(())
    }

    /// Refuses a value that is left over from another node than the one that the new flows take it from.
    fn check_origin(&self, Subject { variable, old, new, .. }: &Subject<'_>) -> Result<(), Misfit> {
        let flows = self.new.flows;
        if let Some(writer) = new.writers.iter().find(|writer| self.moved_behind.contains(&writer.node)) {
            return Err(Reason::Skipped(flows.name(writer.node)).into());
        }
        // Every request and call sets `result`, so that variable is there even if the node that matters has not run.
        let is_result = variable.scope == Scope::Local && variable.name == "result";
        let shares_writer =
            || new.writers.iter().any(|new| old.writers.iter().any(|old| self.is_same(old.node, new.node)));
        let was_renamed = || old.writers.iter().all(|old| flows.counterpart(self.old.flows.node(old.node)).is_none());
        let is_added = |writer: &Writer<'_>| self.old.flows.counterpart(flows.node(writer.node)).is_none();
        match (new.readers.first(), new.writers.first()) {
            (Some(reader), Some(writer)) if is_result && !shares_writer() && !(was_renamed() && is_added(writer)) => {
                Err(Reason::OtherResult { reader: flows.name(reader.node), writer: flows.name(writer.node) }.into())
            }
            _ => Ok(()),
        }
    }

    /// Checks a value against the type that each write behind the run would now give it.
    ///
    /// The run took only one path, so its value may differ from the writes on the others. Such a difference is there in
    /// the old flows too.
    fn check_type(
        &self,
        Subject { branch, variable, old, new, .. }: &Subject<'_>,
        value: &Value,
    ) -> Result<(), Misfit> {
        let is_read = |key: &str| self.key_readers(*branch)[1].contains_key(key);
        for writer in &new.writers {
            let earlier = Vec::from_iter(old.writers.iter().filter(|old| self.is_same(old.node, writer.node)));
            let Some(shape) = writer.shape.filter(|_| earlier.iter().all(|old| old.shape != writer.shape)) else {
                continue;
            };
            for reader in &new.readers {
                let has = |old: &Writer<'_>, mismatch: &Mismatch<'_>| {
                    old.shape.is_some_and(|shape| {
                        mismatches(shape, value, reader, &is_read).iter().any(|old| old.is_like(mismatch))
                    })
                };
                let is_from_other_writer = |mismatch: &Mismatch<'_>| {
                    let is_kept = |old: &&Writer<'_>| new.writers.iter().any(|new| self.is_same(old.node, new.node));
                    mismatch.found.is_some()
                        && old.writers.iter().filter(is_kept).any(|old| old.shape.is_some() && !has(old, mismatch))
                };
                let is_excused = |mismatch: &Mismatch<'_>| match earlier.is_empty() {
                    false => earlier.iter().any(|old| has(old, mismatch)),
                    true => old.writers.iter().any(|old| has(old, mismatch)) || is_from_other_writer(mismatch),
                };
                if let Some(mismatch) =
                    mismatches(shape, value, reader, &is_read).iter().find(|found| !is_excused(found))
                {
                    return Err(self.wrong_type(variable, reader, writer, mismatch).into());
                }
            }
        }
        Ok(())
    }

    fn wrong_type(
        &self,
        variable: &Variable,
        reader: &Reader<'_>,
        writer: &Writer<'_>,
        mismatch: &Mismatch<'_>,
    ) -> Reason {
        let (reader, writer) = (self.new.flows.name(reader.node), self.new.flows.name(writer.node));
        let variable = format!("{}{}", written(variable), mismatch.path);
        let Some(found) = mismatch.found.map(Value::description) else {
            return Reason::SetEarlier { reader, variable, writer };
        };
        let (wanted, found) = match mismatch.shape.excluded.contains(&found) {
            true => (mismatch.shape.description.as_str(), found),
            false => (mismatch.constraint.as_deref().unwrap_or("one of its `enumValues`"), "another value"),
        };
        Reason::WrongType { reader, variable, writer, wanted: wanted.into(), found: found.into() }
    }

    /// Checks the dictionaries in a variable that may hold the result of a parallel node that has ended.
    fn check_branch_results(&self, Subject { branch, variable, value, new, .. }: &Subject<'_>) -> Result<(), Misfit> {
        for writer in &new.writers {
            let (Action::Parallel { target, .. } | Action::Clones { target }) =
                &self.new.flows.node(writer.node).action
            else {
                continue;
            };
            let results = match (&variable.scope, target.split_first()) {
                (Scope::Dictionary, Some((_, keys))) => {
                    value.and_then(|value| keys.iter().try_fold(value, |value, key| value.get(key)))
                }
                _ => value.filter(|_| variable.name == "result"),
            };
            let dictionaries = results.and_then(Value::as_array).unwrap_or_default().iter().enumerate();
            for (index, dictionary) in dictionaries.filter(|(_, dictionary)| dictionary.as_object().is_some()) {
                self.branch_result(*branch, writer.node, index, dictionary)?;
            }
        }
        Ok(())
    }
}
