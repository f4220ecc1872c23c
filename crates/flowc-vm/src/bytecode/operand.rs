//! The operands of instructions.

use std::fmt::Debug;

use super::Key;
use crate::wire::{wire_enum, wire_struct};

/// The position of an instruction in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u32);
wire_struct!(Address { 0 });

/// A local of the running call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);
wire_struct!(Slot { 0 });

/// Two slots in a row: an array that is being walked, and the next position in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u32);
wire_struct!(Cursor { 0 });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryIndex(pub u32);
wire_struct!(EntryIndex { 0 });

/// Where an input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// This far below the top of the stack. The instruction pops one value for each such source.
    Stack(u32),
    /// The top of the stack, which stays.
    Top,
    /// A `NameError` if it is unset.
    Local(Slot),
    Constant(u32),
    /// `${dictionary.a.b}`: a run of `Image::keys`. Null if it leads nowhere.
    Lookup {
        first: u32,
        count: u8,
    },
    /// One of `Image::paths`.
    Path(u32),
}
wire_enum!(Source { 0 Stack(depth), 1 Top, 2 Local(slot), 3 Constant(index), 4 Lookup { first, count }, 5 Path(index) });

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Stack,
    Nowhere,
    Local(Slot),
    /// The dictionary, under one of `Image::keys`.
    Key(u32),
    /// One of `Image::paths` into a store. Missing objects on the way are made.
    Path(u32),
}
wire_enum!(Sink { 0 Stack, 1 Nowhere, 2 Local(slot), 3 Key(index), 4 Path(index) });

/// Constant keys to follow from a store or variable.
#[derive(Clone, Debug)]
pub struct Path {
    pub root: Root,
    pub steps: Box<[Step]>,
}
wire_struct!(Path { root, steps });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Dictionary,
    Session,
    /// Holds an object for each controller.
    Agents,
    Conversation,
    Local(Slot),
    /// One of `Image::variables`.
    Variable(u32),
}
wire_enum!(Root { 0 Dictionary, 1 Session, 2 Agents, 3 Conversation, 4 Local(slot), 5 Variable(index) });

#[derive(Clone, Debug)]
pub struct Step {
    pub key: Key,
    pub access: Access,
}
wire_struct!(Step { key, access });

/// How a step was written, which decides what happens when it leads nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The path gives null.
    Placeholder,
    /// A `NameError`.
    Variable,
    /// `x.key`.
    Attribute,
    /// `x['key']`.
    Subscript,
}
wire_enum!(Access { 0 Placeholder, 1 Variable, 2 Attribute, 3 Subscript });

/// Whose idea of "holds" a jump takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truthiness {
    JavaScript,
    Python,
    NotNull,
}
wire_enum!(Truthiness { 0 JavaScript, 1 Python, 2 NotNull });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// JavaScript's `===` and Python's `==`.
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}
wire_enum!(Comparison { 0 Equal, 1 Less, 2 LessOrEqual, 3 Greater, 4 GreaterOrEqual });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}
wire_enum!(Operator { 0 Add, 1 Subtract, 2 Multiply, 3 Divide, 4 FloorDivide, 5 Modulo, 6 Power });

/// A fact about the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemValue {
    Query,
    SessionId,
    ParentSessionId,
    RequestId,
    Attempt,
    CommandKey,
    Date,
    Time,
    DateTime,
    Timestamp,
    Day,
    Month,
    Year,
    Weekday,
}
wire_enum!(SystemValue {
    0 Query, 1 SessionId, 2 ParentSessionId, 3 RequestId, 4 Attempt, 5 CommandKey,
    6 Date, 7 Time, 8 DateTime, 9 Timestamp, 10 Day, 11 Month, 12 Year, 13 Weekday,
});

/// One part of an instruction, as the verifier and the disassembler see it.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Source(Source),
    Sink(Sink),
    Slot(Slot),
    Address(Address),
    Entry(EntryIndex),
    /// Refers to nothing, so there is nothing to verify.
    Detail(&'a dyn Debug),
}

pub(crate) trait Operand {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>));

    fn relocate(&mut self, _: &mut dyn FnMut(&mut Address)) {}
}

macro_rules! plain_operands {
    ($($part:ident: $type:ty),*) => {$(
        impl Operand for $type {
            fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
                visit(Part::$part(*self));
            }
        }
    )*};
}
plain_operands!(Source: Source, Sink: Sink, Slot: Slot, Entry: EntryIndex);

macro_rules! detail_operands {
    ($($type:ty),*) => {$(
        impl $crate::bytecode::Operand for $type {
            fn parts(&self, visit: &mut dyn FnMut($crate::bytecode::Part<'_>)) {
                visit($crate::bytecode::Part::Detail(self));
            }
        }
    )*};
}
pub(crate) use detail_operands;
detail_operands!(
    bool,
    u32,
    String,
    Key,
    Truthiness,
    Comparison,
    Operator,
    SystemValue,
    super::Builtin,
    crate::RequestKind
);

impl Operand for Address {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        visit(Part::Address(*self));
    }

    fn relocate(&mut self, change: &mut dyn FnMut(&mut Address)) {
        change(self);
    }
}

impl Operand for Cursor {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        visit(Part::Slot(Slot(self.0)));
        visit(Part::Slot(Slot(self.0.saturating_add(1))));
    }
}

impl<T: Operand> Operand for Box<T> {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        T::parts(self, visit);
    }
}

impl<T: Operand> Operand for Box<[T]> {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        self.iter().for_each(|item| item.parts(visit));
    }

    fn relocate(&mut self, change: &mut dyn FnMut(&mut Address)) {
        self.iter_mut().for_each(|item| item.relocate(change));
    }
}

impl<A: Operand, B: Operand> Operand for (A, B) {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        self.0.parts(visit);
        self.1.parts(visit);
    }
}
