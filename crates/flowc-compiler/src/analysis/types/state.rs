//! The abstract state: the types of all variables at one point of a flow.
//!
//! The engine copies a state along every edge and joins states wherever paths meet, so both must be cheap. A
//! [`Variables`] map is therefore a persistent trie, whose copies share their unchanged parts. A change to all
//! variables at once, such as "these types are now only assumed", is a [`Marks`] flag on a subtree, and so takes
//! constant time.

use std::borrow::Cow;
use std::rc::Rc;

use super::evidence::Gap;
use super::kinds::Kinds;
use super::lattice::Type;
use crate::cfg::{Store, VariableId};

/// The types of the variables at one point. In the default state, nothing is known.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub locals: Variables,
    pub dictionary: Variables,
    /// The session, `agent.` and `conv.` variables. One that is not listed may hold anything that is ever written to
    /// it.
    pub shared: Variables,
    /// Whether this may be a parallel branch, whose siblings run while it waits.
    pub is_concurrent: bool,
    /// Whether no condition lies on any path to this point, so that nothing can have ruled out a null.
    pub is_unconditional: bool,
    /// Whether the types show that no run comes here.
    pub is_dead: bool,
    /// The order of the latest condition, on the path where that is lowest. It ends the weak gaps from before it.
    pub last_condition: u32,
    /// A Bloom filter of the names that some condition on every path has mentioned since they were last set.
    pub tested: u64,
}

impl State {
    pub fn variables(&self, store: Store) -> &Variables {
        match store {
            Store::Locals => &self.locals,
            Store::Dictionary => &self.dictionary,
            Store::Session | Store::Conversation => &self.shared,
        }
    }

    pub fn variables_mut(&mut self, store: Store) -> &mut Variables {
        match store {
            Store::Locals => &mut self.locals,
            Store::Dictionary => &mut self.dictionary,
            Store::Session | Store::Conversation => &mut self.shared,
        }
    }

    pub fn mark_all(&mut self, marks: Marks) {
        [&mut self.locals, &mut self.dictionary, &mut self.shared].into_iter().for_each(|each| each.mark(marks));
    }

    /// Joins `other` into this state at the point with this order, and returns whether this state changed.
    pub fn join_in_place(&mut self, other: &State, order: u32, work: &mut usize) -> bool {
        let flags = |it: &State| (it.is_concurrent, it.is_unconditional, it.is_dead, it.last_condition, it.tested);
        let before = flags(self);
        (self.last_condition, self.tested) = match (self.is_dead, other.is_dead) {
            (true, false) => (other.last_condition, other.tested),
            (false, true) => (self.last_condition, self.tested),
            _ => (self.last_condition.min(other.last_condition), self.tested & other.tested),
        };
        self.is_concurrent |= other.is_concurrent;
        self.is_unconditional &= other.is_unconditional;
        self.is_dead &= other.is_dead;
        self.locals.join_in_place(&other.locals, order, work)
            | self.dictionary.join_in_place(&other.dictionary, order, work)
            | self.shared.join_in_place(&other.shared, order, work)
            | (flags(self) != before)
    }
}

/// Changes that apply to the types of many variables.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Marks(u8);

impl Marks {
    pub const ASSUMED: Marks = Marks(1);
    const OPTIONAL: Marks = Marks(2);
    pub const WITHOUT_GAPS: Marks = Marks(4);

    fn and(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }

    fn has(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }

    /// Returns the marks with which a type covers itself with either of two sets of marks.
    fn join(self, other: Marks) -> Marks {
        Marks((self.0 | other.0) & !Marks::WITHOUT_GAPS.0 | self.0 & other.0)
    }

    fn apply(self, value: &Type) -> Type {
        let mut value = value.clone().assumed_if(self.has(Marks::ASSUMED));
        value.is_optional |= self.has(Marks::OPTIONAL);
        if self.has(Marks::WITHOUT_GAPS) { value.without_gaps() } else { value }
    }
}

/// A map from variables to types.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    trie: Trie,
    /// Whether a variable that is not listed is taken to be unset. Otherwise it may hold anything.
    pub is_complete: bool,
}

const FAN_OUT: u32 = 4;

/// A trie over the digits of the variables' ids. The marks apply to everything in it.
#[derive(Clone, Default)]
struct Trie(Option<Rc<Level>>, Marks);

#[derive(Clone, Default)]
struct Level {
    /// The remaining digits of the id to which `value` belongs. A variable that is alone in its subtree is kept at the
    /// top of it, so that a small map is shallow. If any digits remain, there is nothing below.
    rest: u32,
    value: Option<Type>,
    below: [Trie; FAN_OUT as usize],
}

impl Variables {
    /// Returns a map in which no variable is set.
    pub fn empty() -> Variables {
        Variables { trie: Trie::default(), is_complete: true }
    }

    pub fn get(&self, VariableId(mut id): VariableId) -> Option<Type> {
        let (mut trie, mut marks) = (&self.trie, Marks::default());
        loop {
            let level = trie.0.as_ref()?;
            marks = marks.and(trie.1);
            if id == level.rest {
                return Some(marks.apply(level.value.as_ref()?));
            }
            let rest = id.checked_sub(1)?;
            (trie, id) = (&level.below[(rest % FAN_OUT) as usize], rest / FAN_OUT);
        }
    }

    pub fn set(&mut self, id: VariableId, value: Option<Type>) {
        self.trie.set(id.0, value);
    }

    pub fn mark(&mut self, marks: Marks) {
        self.trie.1 = self.trie.1.and(marks);
    }

    /// Returns up to `limit` of the variables.
    pub fn sample(&self, limit: usize) -> Vec<VariableId> {
        let (mut found, mut pending) = (Vec::new(), vec![(&self.trie, 0, 1_u32)]);
        for _ in 0..limit * 32 {
            let Some((trie, id, weight)) = pending.pop().filter(|_| found.len() < limit) else { break };
            let Some(level) = &trie.0 else { continue };
            found.extend(level.value.as_ref().map(|_| VariableId(id + level.rest * weight)));
            let below = (1..).zip(&level.below).filter(|(_, trie)| trie.0.is_some());
            pending.extend(below.map(|(digit, trie)| (trie, id + digit * weight, weight.saturating_mul(FAN_OUT))));
        }
        found
    }

    fn join_in_place(&mut self, other: &Variables, order: u32, work: &mut usize) -> bool {
        let mut join = Join { are_complete: [self.is_complete, other.is_complete], order, work };
        let has_grown = join.tries(&self.trie, &other.trie).map(|wider| self.trie = wider).is_some();
        let was_complete = self.is_complete;
        self.is_complete &= other.is_complete;
        has_grown || was_complete != self.is_complete
    }
}

impl Trie {
    fn set(&mut self, id: u32, value: Option<Type>) {
        let Some(level) = &mut self.0 else {
            *self =
                Trie(value.is_some().then(|| Rc::new(Level { rest: id, value, ..Level::default() })), Marks::default());
            return;
        };
        let level = Rc::make_mut(level);
        level.apply(std::mem::take(&mut self.1));
        if id == level.rest {
            level.value = value;
            return;
        }
        level.expand();
        match id.checked_sub(1) {
            Some(rest) => level.below[(rest % FAN_OUT) as usize].set(rest / FAN_OUT, value),
            None => level.value = value,
        }
    }
}

impl Level {
    /// Returns this level with the marks applied, and expanded if that is asked for. It is copied only if it changes.
    fn prepared(&self, marks: Marks, expands: bool) -> Cow<'_, Level> {
        let mut level = Cow::Borrowed(self);
        if marks != Marks::default() {
            level.to_mut().apply(marks);
        }
        if expands && self.rest != 0 {
            level.to_mut().expand();
        }
        level
    }

    /// Moves the value one level down if it has remaining digits, to make room for other variables.
    fn expand(&mut self) {
        if let Some(rest) = std::mem::take(&mut self.rest).checked_sub(1) {
            self.below[(rest % FAN_OUT) as usize].set(rest / FAN_OUT, self.value.take());
        }
    }

    fn apply(&mut self, marks: Marks) {
        if marks != Marks::default() {
            self.value = self.value.as_ref().map(|value| marks.apply(value));
            self.below.iter_mut().for_each(|trie| trie.1 = trie.1.and(marks));
        }
    }
}

/// The join of two maps. Its cost depends only on how much they differ.
struct Join<'w> {
    are_complete: [bool; 2],
    order: u32,
    work: &'w mut usize,
}

/// The marks of a variable that only one of two paths has set.
const ONE_SIDED: Marks = Marks(Marks::ASSUMED.0 | Marks::OPTIONAL.0);

impl Join<'_> {
    /// Returns the join of two tries, or `None` if it equals the first.
    fn tries(&mut self, own: &Trie, other: &Trie) -> Option<Trie> {
        let remarked = |marks: Marks| (marks != own.1).then(|| Trie(own.0.clone(), marks));
        match (&own.0, &other.0) {
            (None, Some(_)) if self.are_complete[0] => Some(Trie(other.0.clone(), other.1.and(ONE_SIDED))),
            (None, _) => None,
            (Some(_), None) if self.are_complete[1] => remarked(own.1.and(ONE_SIDED)),
            (Some(_), None) => Some(Trie::default()),
            (Some(level), Some(same)) if Rc::ptr_eq(level, same) => remarked(own.1.join(other.1)),
            (Some(level), Some(other_level)) => {
                *self.work += 1;
                let expands = level.rest != other_level.rest;
                let (mut level, other_level) = (level.prepared(own.1, expands), other_level.prepared(other.1, expands));
                let mut value = level.value.clone();
                let mut has_grown = self.values(&mut value, other_level.value.clone());
                if has_grown {
                    level.to_mut().value = value;
                }
                for (at, other) in other_level.below.iter().enumerate() {
                    if let Some(wider) = self.tries(&level.below[at], other) {
                        (level.to_mut().below[at], has_grown) = (wider, true);
                    }
                }
                has_grown.then(|| Trie(Some(Rc::new(level.into_owned())), Marks::default()))
            }
        }
    }

    fn values(&self, own: &mut Option<Type>, other: Option<Type>) -> bool {
        match (own.as_mut(), other) {
            (None, Some(other)) if self.are_complete[0] => own.replace(ONE_SIDED.apply(&other)).is_none(),
            (None, _) => false,
            (Some(value), None) if self.are_complete[1] => value.join_in_place(&ONE_SIDED.apply(&Type::NEVER)),
            (Some(_), None) => own.take().is_some(),
            (Some(value), Some(other)) => {
                // A null that meets another value is a new reason for a test, whatever conditions came before.
                let renews_gap = (value.kinds == Kinds::NULL) != (other.kinds == Kinds::NULL);
                let has_grown = value.join_in_place(&other);
                if let Some(gap) = value.gap().filter(|gap| renews_gap && has_grown && gap.since.is_some()) {
                    *value = value.clone().with_gap(Some(Gap { since: Some(self.order), ..gap }));
                }
                has_grown
            }
        }
    }
}
