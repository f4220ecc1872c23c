//! The abstract state: the types of all variables at one point of a flow.
//!
//! The solver copies a state along every edge and merges states wherever paths meet, so both must be cheap. A [`Store`]
//! is therefore a persistent trie, whose copies share their unchanged parts.
//!
//! A state also lists the variables that the current call has changed. When a call returns, the caller takes only those
//! from the callee. That keeps the types of its other variables precise, although the callee's state is merged from all
//! its callers.

use std::rc::Rc;

use ecow::EcoString;
use foldhash::HashMap;

use super::lattice::Type;
use crate::syntax::Scope;

/// A call that changes more variables than this is treated as changing all of them.
const MAX_CHANGED: usize = 32;

pub(super) type VariableId = u32;

/// A variable's scope, owner and name. The owner is the file of a local, or the controller of an `agent.` variable.
pub(super) type VariableName = (Scope, u32, EcoString);

/// The interned variables of the project.
#[derive(Default)]
pub(super) struct Variables {
    pub ids: HashMap<VariableName, VariableId>,
    pub names: Vec<VariableName>,
    /// For each variable, the join of everything that any node writes to it.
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

/// The types of the variables at one point. In the default state, nothing is known.
#[derive(Clone, Default)]
pub(super) struct State {
    pub locals: Store,
    pub dictionary: Store,
    /// The session, `agent.` and `conv.` variables. One that is not listed may hold anything that is ever written to
    /// it.
    pub shared: Store,
    /// The variables other than locals that the current call may have changed. `None` means all of them.
    pub changed: Option<Rc<Vec<VariableId>>>,
    /// Whether this may be a parallel branch, whose siblings run while it waits.
    pub concurrent: bool,
    /// Whether no condition lies on any path to this point, so that nothing can have ruled out a null.
    pub is_unconditional: bool,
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

    /// Adds the variable to `changed`, and returns whether it is new there.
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

    /// Continues after a call, by copying the variables that the callee changed from its state at `exit`.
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

    /// Joins `other` into this state, and returns whether this state changed.
    pub fn join_in_place(&mut self, other: &State, work: &mut usize) -> bool {
        let mut grew = self.locals.join_in_place(&other.locals, work)
            | self.dictionary.join_in_place(&other.dictionary, work)
            | self.shared.join_in_place(&other.shared, work)
            | (other.concurrent && !self.concurrent)
            | (self.is_unconditional && !other.is_unconditional);
        self.concurrent |= other.concurrent;
        self.is_unconditional &= other.is_unconditional;
        match &other.changed {
            Some(changed) => changed.iter().for_each(|&id| grew |= self.note_change(id)),
            None => grew |= self.changed.take().is_some(),
        }
        grew
    }
}

const FAN_OUT: u32 = 4;

/// A map from variables to types, as a persistent trie over the digits of their ids. A copy takes constant time, and
/// the cost of joining two maps depends only on how much they differ.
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

    /// Returns up to `limit` of the variables, with their types.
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

    fn join_in_place(&mut self, other: &Store, work: &mut usize) -> bool {
        self.joined(other, work).map(|wider| *self = wider).is_some()
    }

    /// Returns the join of the two maps, or `None` if it equals this map.
    fn joined(&self, other: &Store, work: &mut usize) -> Option<Store> {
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
            if let Some(store) = below.joined(other, work) {
                wider.get_or_insert_with(|| Level::clone(level)).below[digit] = store;
            }
        }
        wider.map(|level| Store(Some(Rc::new(level))))
    }
}
