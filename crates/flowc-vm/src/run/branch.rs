//! One branch of a `parallel` or `parallelContext` node: what it starts with, and what it leaves.

use super::fiber::BranchInfo;
use super::{Fiber, Join, State};
use crate::bytecode::{Fork, ForkKind, Image, Inherit, Op};
use crate::error::Fault;
use crate::limits::Meter;
use crate::value::{Entry, Key};
use crate::{Object, Value, javascript};

/// A joining fiber, with the node that it is on.
#[derive(Clone, Copy)]
pub(super) struct Parent<'a> {
    pub image: &'a Image,
    pub fiber: &'a Fiber,
    pub fork: &'a Fork,
    pub join: &'a Join,
}

impl<'a> Parent<'a> {
    #[inline]
    pub fn new(image: &'a Image, fiber: &'a Fiber) -> Self {
        match (&image.code[fiber.frame.next as usize - 1], &fiber.state) {
            (Op::Fork { fork }, State::Joining(join)) => Parent { image, fiber, fork, join },
            _ => unreachable!("a fiber has branches only while it is on a fork"),
        }
    }

    /// The fiber of a branch. Its `parent`, `position` and `store` are the caller's to set.
    pub fn branch(self, index: u32, meter: &mut Meter) -> Fiber {
        let number = self.join.first + u64::from(index);
        let mut info = BranchInfo { index, number, depth: self.fiber.depth() + 1, ..self.fiber.branch };
        let mut allocated = size_of::<Fiber>();
        let (entry, dictionary) = match &self.fork.kind {
            ForkKind::Clones { entry, .. } => (entry, clone_dictionary(self.element(index), &mut allocated)),
            ForkKind::Branches(branches) => {
                let branch = &branches[index as usize];
                (info.session, info.parent_session) = (number, Some(info.session));
                (&branch.entry, branch_dictionary(&branch.inherit, &self.fiber.dictionary))
            }
        };
        let fiber = Fiber::new(self.image, entry.0, dictionary, &self.join.arguments, info);
        meter.record_allocation(allocated + size_of_val(&fiber.stack[..]));
        fiber
    }

    pub fn has_fresh_session(self, index: u32) -> bool {
        matches!(&self.fork.kind, ForkKind::Branches(branches) if branches[index as usize].fresh_session)
    }

    /// Whether the other branches go on after this error in one.
    pub fn collects(self, fault: &Fault) -> bool {
        self.fork.collect_errors && fault.is_catchable()
    }

    /// The result of a branch that has ended with this dictionary.
    pub fn result(self, index: u32, mut dictionary: Value, collected: Option<&Fault>, meter: &mut Meter) -> Value {
        let mut allocated = 0;
        if let ForkKind::Clones { .. } = self.fork.kind {
            // The later one first, since taking out the last key moves no other.
            for (key, _) in clone_marks().iter().rev() {
                match self.element(index).find(key) {
                    Some(own) => dictionary.object_mut().put(key, own.clone(), &mut allocated),
                    None => drop(dictionary.object_mut().take(key.probe(), &mut allocated)),
                }
            }
        }
        if let Some(fault) = collected {
            allocated += fault.0.message.len();
            dictionary.object_mut().put(&Key::new("error"), fault.to_exc(self.image), &mut allocated);
        }
        meter.record_allocation(allocated);
        dictionary
    }

    fn element(self, index: u32) -> &'a Value {
        self.join.elements.as_array().and_then(|elements| elements.get(index as usize)).unwrap_or(&Value::NULL)
    }
}

/// The keys that a clone is given, with their values.
#[inline]
fn clone_marks() -> [(Key, Value); 2] {
    [(Key::new("__callContext"), "tool".into()), (Key::new("caller"), "parallel".into())]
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
    Object::from_entries(vec![Entry { key: Key::Heap(arcstr::literal!("inheritDictionary")), value }]).into()
}
