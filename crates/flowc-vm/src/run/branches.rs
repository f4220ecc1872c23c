//! Starts, ends and cancels the branches of `parallel` and `parallelContext` nodes.

use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use smallvec::SmallVec;

use super::fiber::Lineage;
use super::{Fiber, FiberId, Join, Machine, State};
use crate::bytecode::{Fork, Image, Inherit, Op, Work};
use crate::error::{Fallible, Fault, fault};
use crate::value::{Entry, Key};
use crate::{ErrorKind, Object, Value, javascript};

/// The live fibers, by id. The root's is 0, and it lives as long as the run.
pub(super) struct Fibers {
    pub slots: SmallVec<[Option<Fiber>; 1]>,
    free: Vec<FiberId>,
}

impl Fibers {
    #[inline]
    pub fn new(root: Fiber) -> Self {
        Fibers { slots: [Some(root)].into(), free: Vec::new() }
    }

    pub fn from_slots(slots: SmallVec<[Option<Fiber>; 1]>) -> Self {
        let free = (0..).zip(&slots).filter(|(_, slot)| slot.is_none()).map(|(id, _)| id).collect();
        Fibers { slots, free }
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

/// The keys that a clone is given, with their values.
fn clone_marks() -> [(Key, Value); 2] {
    [(Key::new("__callContext"), "tool".into()), (Key::new("caller"), "parallel".into())]
}

static INHERIT: LazyLock<Key> = LazyLock::new(|| Key::Long(arcstr::literal!("inheritDictionary")));

/// The node that a joining fiber is on, and its progress.
fn joining<'a, 'b>(image: &'a Image, fiber: &'b mut Fiber) -> (&'a Fork, &'b mut Join) {
    match (&image.code[fiber.frame.next as usize - 1], &mut fiber.state) {
        (Op::Fork { fork }, State::Joining(join)) => (fork, join),
        _ => unreachable!("a fiber has branches only while it is on a fork"),
    }
}

impl Machine {
    /// Gives a joining fiber its turn: it starts a branch, finishes, or passes control up.
    pub(super) fn tend(&mut self, id: FiberId) {
        let fiber = &mut self.fibers[id];
        let (fork, join) = joining(&self.program.0.image, fiber);
        if join.first == 0 {
            join.first = self.branches + 1;
            self.branches += join.results.len() as u64;
        }
        let is_left_to_start = (join.started as usize) < join.results.len();
        if is_left_to_start && join.children.len() < fork.max_concurrency as usize {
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
            self.current = fiber.lineage.parent;
        }
    }

    fn start_branch(&mut self, parent_id: FiberId) -> Fallible<()> {
        let limits = self.meter.limits;
        if self.fibers.branch_count() >= limits.branches as usize {
            return Err(fault!(Limit, "the run passed its limit of {} branches under way", limits.branches));
        }
        self.meter.check_depth(self.fibers[parent_id].depth())?;

        let id = self.fibers.vacancy();
        let image = &self.program.0.image;
        let parent = &mut self.fibers[parent_id];
        let mut lineage = Lineage { parent: Some(parent_id), depth: parent.depth() + 1, ..parent.lineage };
        let (Op::Fork { fork }, State::Joining(join)) =
            (&image.code[parent.frame.next as usize - 1], &mut parent.state)
        else {
            unreachable!("only a joining fiber starts branches");
        };
        (lineage.index, lineage.position) = (join.started, join.children.len() as u32);
        lineage.number = join.first + u64::from(join.started);
        join.started += 1;
        join.children.push(id);

        let mut allocated = size_of::<Fiber>();
        let (entry, dictionary) = match &fork.work {
            Work::Clones { entry, .. } => (entry, clone_dictionary(join.element(lineage.index), &mut allocated)),
            Work::Branches(branches) => {
                let branch = &branches[lineage.index as usize];
                (lineage.session, lineage.parent_session) = (lineage.number, Some(lineage.session));
                if branch.fresh_session {
                    lineage.store = id;
                    let sessions = &mut self.stores.sessions;
                    sessions.resize(sessions.len().max(id as usize + 1), Value::NULL);
                    sessions[id as usize] = Object::new().into();
                }
                (&branch.entry, branch_dictionary(&branch.inherit, &parent.dictionary))
            }
        };
        let fiber = Fiber::new(image, entry.0, dictionary, &join.arguments, lineage);
        self.meter.allocated(allocated + size_of_val(&fiber.stack[..]));
        self.fibers.slots[id as usize] = Some(fiber);
        self.current = Some(id);
        Ok(())
    }

    /// Whether a joining fiber lets its other branches go on after this error in one.
    pub(super) fn collects(&mut self, id: FiberId, fault: &Fault) -> bool {
        joining(&self.program.0.image, &mut self.fibers[id]).0.collect_errors && fault.0.kind != ErrorKind::Limit
    }

    /// Hands a branch's dictionary, and control, to its parent.
    pub(super) fn branch_ended(&mut self, id: FiberId, collected: Option<&Fault>) {
        let Some(Fiber { mut dictionary, lineage, .. }) = self.release(id) else { return };
        let Some(parent_id) = lineage.parent else { return };
        let image = &self.program.0.image;
        let (fork, join) = joining(image, &mut self.fibers[parent_id]);
        let mut allocated = 0;
        if let Work::Clones { .. } = fork.work {
            // The later one first, since taking out the last key moves no other.
            for (key, _) in clone_marks().iter().rev() {
                match join.element(lineage.index).find(key) {
                    Some(own) => dictionary.object_mut().put(key, own.clone(), &mut allocated),
                    None => drop(dictionary.object_mut().take(key.probe(), &mut allocated)),
                }
            }
        }
        if let Some(fault) = collected {
            allocated += fault.0.message.len();
            dictionary.object_mut().put(&Key::new("error"), fault.to_exc(image), &mut allocated);
        }
        self.meter.allocated(allocated);
        join.results[lineage.index as usize] = dictionary;
        join.children.swap_remove(lineage.position as usize);
        if let Some(&moved) = join.children.get(lineage.position as usize) {
            self.fibers[moved].lineage.position = lineage.position;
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
        if fiber.lineage.store == id {
            self.stores.sessions[id as usize] = Value::NULL;
        }
        Some(fiber)
    }
}

impl Join {
    fn element(&self, index: u32) -> &Value {
        self.elements.as_array().and_then(|elements| elements.get(index as usize)).unwrap_or(&Value::NULL)
    }
}

fn clone_dictionary(element: &Value, allocated: &mut usize) -> Value {
    let mut dictionary = element.as_object().cloned().unwrap_or_default();
    if element.as_object().is_none() {
        dictionary.put(&Key::new("value"), element.clone(), allocated);
    }
    for (key, value) in clone_marks() {
        dictionary.put(&key, value, allocated);
    }
    dictionary.into()
}

fn branch_dictionary(inherit: &Inherit, parent: &Value) -> Value {
    let inherited = match inherit {
        Inherit::Nothing => return Object::new().into(),
        Inherit::Whole => Some(parent),
        Inherit::Key(key) => parent.find(key).filter(|value| javascript::is_truthy(value)),
    };
    let value = inherited.cloned().unwrap_or_else(|| Object::new().into());
    Object::from_entries(vec![Entry { key: INHERIT.clone(), value }]).into()
}
