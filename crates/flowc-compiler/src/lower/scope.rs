//! Allocates local slots, and turns variables into the operands that read and write them.
//!
//! Every local of a unit has a fixed slot, so the VM does not look locals up by name. Temporaries, loop cursors and
//! comprehension variables get hidden slots. Temporaries are allocated like a stack, so expressions at the same depth
//! reuse them. All other variables are reached by a path from a root, such as the dictionary or the session.

use ecow::EcoString;
use flowc_vm::Value;
use flowc_vm::bytecode::{Access, Cursor, Key, MAX_STEPS, Path, Root, Sink, Slot, Source, Step};
use foldhash::HashMap;

use super::Lowering;
use crate::span::{Name, Span};
use crate::syntax::{self, Scope};

/// The slots of one unit.
#[derive(Default)]
pub(super) struct Locals {
    pub names: Vec<Key>,
    named: HashMap<EcoString, Slot>,
    /// The compiler's own slots, keyed by their purpose and a number that distinguishes slots with the same purpose.
    hidden: HashMap<(EcoString, u32), Slot>,
    /// The temporaries and comprehension variables that are in scope, innermost last. A temporary has no name.
    bound: Vec<(Option<EcoString>, Slot)>,
}

impl Locals {
    pub fn named(&mut self, name: &str) -> Slot {
        *self.named.entry(name.into()).or_insert_with(|| {
            self.names.push(Key::new(name));
            Slot(self.names.len() as u32 - 1)
        })
    }

    pub fn existing(&self, name: &str) -> Option<Slot> {
        self.named.get(name).copied()
    }

    pub fn hidden(&mut self, purpose: &str, number: u32) -> Slot {
        self.hidden_run(purpose, number, 1)
    }

    pub fn cursor(&mut self, purpose: &str, number: u32) -> Cursor {
        Cursor(self.hidden_run(purpose, number, 2).0)
    }

    fn hidden_run(&mut self, purpose: &str, number: u32, count: usize) -> Slot {
        *self.hidden.entry((purpose.into(), number)).or_insert_with(|| {
            self.names.extend(std::iter::repeat_n(Key::new(&format!("#{purpose}")), count));
            Slot((self.names.len() - count) as u32)
        })
    }

    /// Returns how many slots are in scope. Passing that number to [`Self::unbind`] releases the later ones.
    pub fn depth(&self) -> u32 {
        self.bound.len() as u32
    }

    pub fn unbind(&mut self, depth: u32) {
        self.bound.truncate(depth as usize);
    }

    /// Allocates a slot for a comprehension's variable.
    pub fn bind(&mut self, name: &EcoString) -> Slot {
        let slot = self.hidden(name, self.depth());
        self.bound.push((Some(name.clone()), slot));
        slot
    }

    pub fn temporary(&mut self) -> Slot {
        let slot = self.hidden("(temporary)", self.depth());
        self.bound.push((None, slot));
        slot
    }

    pub fn bound(&self, name: &str) -> Option<Slot> {
        self.bound.iter().rfind(|(other, _)| other.as_deref() == Some(name)).map(|(_, slot)| *slot)
    }
}

pub(super) fn step(key: &str, access: Access) -> Step {
    Step { key: Key::new(key), access }
}

impl Lowering<'_> {
    /// Returns the path to the object that holds the variables of a scope.
    pub(super) fn store(&self, scope: Scope, access: Access) -> (Root, Vec<Step>) {
        match scope {
            Scope::Agent => (Root::Agents, vec![step(&self.file.controller, access)]),
            Scope::Conversation => (Root::Conversation, Vec::new()),
            Scope::Session => (Root::Session, Vec::new()),
            Scope::Dictionary | Scope::Local => (Root::Dictionary, Vec::new()),
        }
    }

    /// Returns the path by which an expression reads a variable.
    pub(super) fn variable_path(&mut self, scope: Scope, name: &str) -> (Root, Vec<Step>) {
        let access = match scope {
            Scope::Local => return (Root::Local(self.locals.named(name)), Vec::new()),
            Scope::Agent | Scope::Conversation => Access::Variable,
            Scope::Dictionary | Scope::Session => Access::Attribute,
        };
        let (root, mut steps) = self.store(scope, access);
        steps.push(step(name, access));
        (root, steps)
    }

    pub(super) fn path_source(&mut self, (root, steps): (Root, Vec<Step>), span: Span) -> Source {
        Source::Path(self.assembler.path(Path { root, steps: steps.into() }, span))
    }

    pub(super) fn variable_sink(&mut self, scope: Scope, name: &Name) -> Sink {
        match scope {
            Scope::Local => Sink::Local(self.locals.named(&name.text)),
            Scope::Dictionary => Sink::Key(self.assembler.keys(std::slice::from_ref(name))),
            _ => {
                let (root, steps) = self.variable_path(scope, &name.text);
                Sink::Path(self.assembler.path(Path { root, steps: steps.into() }, name.span))
            }
        }
    }

    /// Returns the operand that reads a placeholder or a reference.
    pub(super) fn slot_source(&mut self, slot: &syntax::Slot, span: Span) -> Source {
        match slot {
            syntax::Slot::Dictionary(keys) => match u8::try_from(keys.len()) {
                Ok(count) => Source::Lookup { first: self.assembler.keys(keys), count },
                Err(_) => self.assembler.constant(Value::NULL),
            },
            syntax::Slot::Session(key) => {
                self.path_source((Root::Session, vec![step(&key.text, Access::Placeholder)]), span)
            }
        }
    }

    pub(super) fn reference_sink(&mut self, reference: &syntax::Reference) -> Sink {
        match &reference.slot {
            syntax::Slot::Session(key) => self.variable_sink(Scope::Session, key),
            syntax::Slot::Dictionary(keys) if keys.len() == 1 => self.variable_sink(Scope::Dictionary, &keys[0]),
            syntax::Slot::Dictionary(keys) => {
                // A write even this deep exceeds the nesting limit, so the remaining keys make no difference.
                let steps = keys.iter().take(MAX_STEPS).map(|key| step(&key.text, Access::Placeholder)).collect();
                Sink::Path(self.assembler.path(Path { root: Root::Dictionary, steps }, reference.span))
            }
        }
    }
}
