//! What is known of the variables at one point of a flow.

use std::rc::Rc;

use ecow::EcoString;
use foldhash::HashMap;

use super::lattice::Type;
use crate::syntax::Scope;

/// A call that changes more variables than this is taken to change them all.
const MAX_CHANGED: usize = 32;

pub(super) type VariableId = u32;

/// A variable's scope and name, and what owns it: a local's file, or the controller of an `agent.x`.
pub(super) type VariableName = (Scope, u32, EcoString);

/// Every variable of the project.
#[derive(Default)]
pub(super) struct Variables {
    pub ids: HashMap<VariableName, VariableId>,
    pub names: Vec<VariableName>,
    /// For each, all that any node writes to it.
    pub written: Vec<Type>,
}

impl Variables {
    pub fn id(&mut self, name: VariableName) -> VariableId {
        *self.ids.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.written.push(Type::NEVER);
            self.names.len() as VariableId - 1
        })
    }
}

/// The default knows nothing.
#[derive(Clone, Default)]
pub(super) struct State {
    pub locals: Store,
    pub dictionary: Store,
    /// The session, `agent.` and `conv.`. What is not listed may hold anything that is ever written to it.
    pub shared: Store,
    /// The variables other than locals that this call may have changed; `None` is all of them.
    pub changed: Option<Rc<Vec<VariableId>>>,
    /// This may be a parallel branch, whose siblings run while it waits.
    pub concurrent: bool,
    /// No test lies on the way here, so nothing can have ruled out a null.
    pub untested: bool,
}

impl State {
    pub fn store(&mut self, scope: Scope) -> &mut Store {
        match scope {
            Scope::Local => &mut self.locals,
            Scope::Dictionary => &mut self.dictionary,
            Scope::Session | Scope::Agent | Scope::Conversation => &mut self.shared,
        }
    }

    pub fn set(&mut self, scope: Scope, id: VariableId, value: Option<Type>) {
        self.store(scope).set(id, value);
        if scope != Scope::Local {
            self.note_change(id);
        }
    }

    /// Whether that is news.
    fn note_change(&mut self, id: VariableId) -> bool {
        let Some(changed) = self.changed.as_mut().filter(|changed| !changed.contains(&id)) else { return false };
        Rc::make_mut(changed).push(id);
        self.changed.take_if(|changed| changed.len() > MAX_CHANGED);
        true
    }

    pub fn forget(&mut self, scope: Scope) {
        *self.store(scope) = Store::default();
        self.changed.take_if(|_| scope != Scope::Local);
    }

    /// Takes over what a call changed, given the state in which it returns.
    pub fn resume(&mut self, mut exit: State, variables: &Variables) {
        let Some(changed) = exit.changed.take() else {
            (self.dictionary, self.shared, self.changed) = (exit.dictionary, exit.shared, None);
            return;
        };
        for &id in changed.iter() {
            let scope = variables.names[id as usize].0;
            self.set(scope, id, exit.store(scope).get(id).cloned());
        }
    }

    /// Grows to cover `other`, and says whether it had to.
    pub fn absorb(&mut self, other: &State, work: &mut usize) -> bool {
        let mut grew = self.locals.absorb(&other.locals, work)
            | self.dictionary.absorb(&other.dictionary, work)
            | self.shared.absorb(&other.shared, work)
            | (other.concurrent && !self.concurrent)
            | (self.untested && !other.untested);
        self.concurrent |= other.concurrent;
        self.untested &= other.untested;
        match &other.changed {
            Some(changed) => changed.iter().for_each(|&id| grew |= self.note_change(id)),
            None => grew |= self.changed.take().is_some(),
        }
        grew
    }
}

const FAN_OUT: u32 = 4;

/// The types of variables, as a trie over the digits of their ids. Copies share what they have in common, so a copy is
/// free and merging two paths costs only as much as they differ.
#[derive(Clone, Default)]
pub(super) struct Store(Option<Rc<Level>>);

#[derive(Clone, Default)]
struct Level {
    value: Option<Type>,
    below: [Store; FAN_OUT as usize],
}

impl Store {
    pub fn get(&self, id: VariableId) -> Option<&Type> {
        let level = self.0.as_ref()?;
        match id.checked_sub(1) {
            Some(rest) => level.below[(rest % FAN_OUT) as usize].get(rest / FAN_OUT),
            None => level.value.as_ref(),
        }
    }

    pub fn set(&mut self, id: VariableId, value: Option<Type>) {
        if self.0.is_none() && value.is_none() {
            return;
        }
        let level = Rc::make_mut(self.0.get_or_insert_default());
        match id.checked_sub(1) {
            Some(rest) => level.below[(rest % FAN_OUT) as usize].set(rest / FAN_OUT, value),
            None => level.value = value,
        }
    }

    /// Up to `limit` of its variables.
    pub fn sample(&self, limit: usize) -> Vec<(VariableId, &Type)> {
        let (mut found, mut pending) = (Vec::new(), vec![(self, 0, 1_u32)]);
        for _ in 0..limit * 32 {
            let Some((store, id, weight)) = pending.pop().filter(|_| found.len() < limit) else { break };
            let Some(level) = &store.0 else { continue };
            found.extend(level.value.as_ref().map(|value| (id, value)));
            let below = (1..).zip(&level.below).filter(|(_, store)| store.0.is_some());
            pending.extend(below.map(|(digit, store)| (store, id + digit * weight, weight.saturating_mul(FAN_OUT))));
        }
        found
    }

    fn absorb(&mut self, other: &Store, work: &mut usize) -> bool {
        self.widened(other, work).map(|wider| *self = wider).is_some()
    }

    /// What both know, or `None` if that is all that this one knows.
    fn widened(&self, other: &Store, work: &mut usize) -> Option<Store> {
        let level = self.0.as_ref()?;
        let Some(other) = &other.0 else { return Some(Store(None)) };
        if Rc::ptr_eq(level, other) {
            return None;
        }
        *work += 1;
        let mut wider: Option<Level> = None;
        if let Some(value) = &level.value
            && !other.value.as_ref().is_some_and(|other| value.covers(other))
        {
            wider = Some(Level { value: other.value.as_ref().map(|other| value.join(other)), ..Level::clone(level) });
        }
        for (digit, (below, other)) in level.below.iter().zip(&other.below).enumerate() {
            if let Some(store) = below.widened(other, work) {
                wider.get_or_insert_with(|| Level::clone(level)).below[digit] = store;
            }
        }
        wider.map(|level| Store(Some(Rc::new(level))))
    }
}
