//! Starts, ends and cancels the branches of `parallel` and `parallelContext` nodes.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::branch::Parent;
use super::{Fiber, FiberId, Join, RunState, State};
use crate::cold_field::ColdField;
use crate::error::{Fallible, Fault, fault};
use crate::{Object, Value};

/// The live fibers, by id. The root's is 0, and it lives as long as the run.
pub(super) struct Fibers {
    pub slots: SmallVec<[Option<Fiber>; 1]>,
    free: ColdField<Vec<FiberId>>,
}

impl Fibers {
    #[inline]
    pub fn new(root: Fiber) -> Self {
        Fibers { slots: [Some(root)].into(), free: ColdField::default() }
    }

    pub fn from_slots(slots: SmallVec<[Option<Fiber>; 1]>) -> Self {
        let free = (0..).zip(&slots).filter(|(_, slot)| slot.is_none()).map(|(id, _)| id).collect::<Vec<_>>();
        Fibers { slots, free: free.into() }
    }

    pub fn get(&self, id: FiberId) -> Option<&Fiber> {
        self.slots.get(id as usize)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fiber> {
        self.slots.iter().flatten()
    }

    fn branch_count(&self) -> usize {
        self.slots.len() - self.free.len() - 1
    }

    fn vacancy(&mut self) -> FiberId {
        self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as FiberId - 1
        })
    }
}

impl Index<FiberId> for Fibers {
    type Output = Fiber;

    #[inline]
    fn index(&self, id: FiberId) -> &Fiber {
        self.slots[id as usize].as_ref().expect("only the ids of live fibers are kept")
    }
}

impl IndexMut<FiberId> for Fibers {
    #[inline]
    fn index_mut(&mut self, id: FiberId) -> &mut Fiber {
        self.slots[id as usize].as_mut().expect("only the ids of live fibers are kept")
    }
}

impl Fiber {
    #[inline]
    fn join_mut(&mut self) -> &mut Join {
        match &mut self.state {
            State::Joining(join) => join,
            _ => unreachable!("only a joining fiber has branches"),
        }
    }
}

impl RunState {
    #[inline]
    pub(super) fn parent(&self, id: FiberId) -> Parent<'_> {
        Parent::new(&self.program.0.image, &self.fibers[id])
    }

    /// Gives a joining fiber its turn: it starts a branch, finishes, or passes control up.
    pub(super) fn advance_join(&mut self, id: FiberId) {
        let max_concurrency = self.parent(id).fork.max_concurrency as usize;
        let fiber = &mut self.fibers[id];
        let join = fiber.join_mut();
        if join.first == 0 {
            join.first = self.branches + 1;
            self.branches += join.results.len() as u64;
        }
        if (join.started as usize) < join.results.len() && join.children.len() < max_concurrency {
            if let Err(fault) = self.start_branch(id) {
                self.cancel_branches(id);
                self.fail(id, fault);
            }
        } else if join.children.is_empty() {
            let results = Value::from(std::mem::take(&mut join.results));
            fiber.state = State::Running;
            match self.meter.check_nesting(&results, 0) {
                Ok(()) => fiber.stack.push(results),
                Err(fault) => self.fail(id, fault),
            }
        } else {
            self.current = fiber.branch.parent;
        }
    }

    fn start_branch(&mut self, parent_id: FiberId) -> Fallible<()> {
        let limits = self.meter.limits;
        if self.fibers.branch_count() >= limits.branches as usize {
            return Err(fault!(Limit, "the run exceeded its limit of {} branches under way", limits.branches));
        }
        self.meter.check_depth(self.fibers[parent_id].depth())?;
        if self.threads.is_some() && !self.trace && self.parent(parent_id).fork.is_pure {
            self.run_speculatively(parent_id);
        }
        let parent = Parent::new(&self.program.0.image, &self.fibers[parent_id]);
        let index = parent.join.started;
        if index as usize == parent.join.results.len() {
            return Ok(());
        }

        let (mut fiber, is_fresh) = (parent.branch(index, &mut self.meter), parent.has_fresh_session(index));
        let id = self.fibers.vacancy();
        let join = self.fibers[parent_id].join_mut();
        (fiber.branch.parent, fiber.branch.position) = (Some(parent_id), join.children.len() as u32);
        join.started += 1;
        join.children.push(id);
        if is_fresh {
            fiber.branch.store = id;
            let sessions = &mut self.stores.sessions;
            sessions.resize(sessions.len().max(id as usize + 1), Value::NULL);
            sessions[id as usize] = Object::new().into();
        }
        self.fibers.slots[id as usize] = Some(fiber);
        self.current = Some(id);
        Ok(())
    }

    /// Hands a branch's dictionary, and control, to its parent.
    pub(super) fn branch_ended(&mut self, id: FiberId, collected: Option<&Fault>) {
        let Some((branch, dictionary)) = self.release(id).map(|fiber| (fiber.branch, fiber.into_dictionary())) else {
            return;
        };
        let Some(parent_id) = branch.parent else { return };
        let parent = Parent::new(&self.program.0.image, &self.fibers[parent_id]);
        let result = parent.result(branch.index, dictionary, collected, &mut self.meter);
        let join = self.fibers[parent_id].join_mut();
        join.results[branch.index as usize] = result;
        join.children.swap_remove(branch.position as usize);
        if let Some(&moved) = join.children.get(branch.position as usize) {
            self.fibers[moved].branch.position = branch.position;
        }
        self.current = Some(parent_id);
    }

    /// Ends everything below a fiber, withdraws what they and it wait for, and leaves it running.
    pub(super) fn cancel_branches(&mut self, id: FiberId) {
        let mut requests: Vec<_> = self.fibers[id].awaited().collect();
        let mut states = vec![std::mem::replace(&mut self.fibers[id].state, State::Running)];
        while let Some(state) = states.pop() {
            let State::Joining(join) = state else { continue };
            for child in join.children {
                self.abandon_tool_calls(child);
                if let Some(fiber) = self.release(child) {
                    requests.extend(fiber.awaited());
                    states.push(fiber.state);
                }
            }
        }
        requests.sort_unstable();
        requests.into_iter().for_each(|request| self.exchange.cancel(request));
    }

    fn release(&mut self, id: FiberId) -> Option<Fiber> {
        let fiber = self.fibers.slots[id as usize].take()?;
        self.fibers.free.push(id);
        if fiber.branch.store == id {
            self.stores.sessions[id as usize] = Value::NULL;
        }
        Some(fiber)
    }
}
