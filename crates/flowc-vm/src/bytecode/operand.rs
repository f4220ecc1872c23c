//! The simple operands of instructions: addresses, slots, sources, sinks and operators.
//!
//! Operands are small and `Copy`. Anything larger, such as a constant or a path of keys, lives in a table of the
//! [`Image`](super::Image), and the operand holds its index. Operands with structure of their own are in `compound.rs`.
//!
//! Every operand type implements [`Operand`], which breaks it down into [`Part`]s. The verifier, the disassembler and
//! the analyses work on those parts, so they handle a new instruction without any change.

use std::fmt::Debug;

use super::Key;
use crate::wire::{wire_enum, wire_struct};

/// The position of an instruction in [`Image::code`](super::Image::code).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u32);
wire_struct!(Address { 0 });

/// The index of a local variable in the current call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub u32);
wire_struct!(Slot { 0 });

/// The state of an iteration, in two consecutive slots: the array, and the position of its next element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub u32);
wire_struct!(Cursor { 0 });

/// An index into [`Image::entries`](super::Image::entries).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryIndex(pub u32);
wire_struct!(EntryIndex { 0 });

/// Where an instruction reads an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The value this far below the top of the stack. The instruction pops one value for each such source.
    Stack(u32),
    /// The top of the stack, which is not popped.
    Top,
    /// A local variable. Reading one that is unset raises `NameError`.
    Local(Slot),
    /// An index into `Image::constants`.
    Constant(u32),
    /// A placeholder such as `${dictionary.a.b}`, whose keys are consecutive in `Image::keys`. It gives null if a key
    /// is missing.
    Lookup {
        /// The index of the first key.
        first: u32,
        /// The number of keys.
        count: u8,
    },
    /// An index into `Image::paths`.
    Path(u32),
}
wire_enum!(Source { 0 Stack(depth), 1 Top, 2 Local(slot), 3 Constant(index), 4 Lookup { first, count }, 5 Path(index) });

/// Where an instruction writes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// The result is pushed.
    Stack,
    /// The result is dropped.
    Nowhere,
    /// A local variable.
    Local(Slot),
    /// A key of the dictionary, as an index into `Image::keys`.
    Key(u32),
    /// A place in a store, as an index into `Image::paths`. Missing objects along the path are created.
    Path(u32),
}
wire_enum!(Sink { 0 Stack, 1 Nowhere, 2 Local(slot), 3 Key(index), 4 Path(index) });

/// A sequence of constant keys to follow from a store or a variable, such as `order.customer['name']`.
#[derive(Clone, Debug)]
pub struct Path {
    /// Where the path starts.
    pub root: Root,
    /// The keys to follow, in order.
    pub steps: Box<[Step]>,
}
wire_struct!(Path { root, steps });

/// The store or variable at which a [`Path`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// The current branch's dictionary.
    Dictionary,
    /// The session store.
    Session,
    /// The agent store, which holds one object for each controller.
    Agents,
    /// The conversation store.
    Conversation,
    /// A local variable.
    Local(Slot),
    /// A variable that the host sets, as an index into `Image::variables`.
    Variable(u32),
}
wire_enum!(Root { 0 Dictionary, 1 Session, 2 Agents, 3 Conversation, 4 Local(slot), 5 Variable(index) });

/// One key of a [`Path`].
#[derive(Clone, Debug)]
pub struct Step {
    /// The key to look up.
    pub key: Key,
    /// What happens if the key is missing.
    pub access: Access,
}
wire_struct!(Step { key, access });

/// How a step was written in the source, which decides what happens when its key is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Part of a placeholder such as `${dictionary.key}`. The path gives null.
    Placeholder,
    /// Part of a variable's name. Raises `NameError`.
    Variable,
    /// `x.key`. Raises `KeyError`, or `AttributeError` if `x` is not an object.
    Attribute,
    /// `x['key']`. Raises `KeyError`, or `TypeError` if `x` is not an object.
    Subscript,
}
wire_enum!(Access { 0 Placeholder, 1 Variable, 2 Attribute, 3 Subscript });

/// The rule by which a conditional jump decides whether a value is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truthiness {
    /// The rule of conditions, in which empty arrays and objects are true.
    JavaScript,
    /// The rule of expressions, in which empty arrays and objects are false.
    Python,
    /// Every value except null is true.
    NotNull,
}
wire_enum!(Truthiness { 0 JavaScript, 1 Python, 2 NotNull });

/// A comparison operator. "Not equal" is `Equal` with the jump's `when` inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// JavaScript's `===` and Python's `==`.
    Equal,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}
wire_enum!(Comparison { 0 Equal, 1 Less, 2 LessOrEqual, 3 Greater, 4 GreaterOrEqual });

/// A binary arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `//`, in expressions only.
    FloorDivide,
    /// `%`
    Modulo,
    /// `**`, in expressions only.
    Power,
}
wire_enum!(Operator { 0 Add, 1 Subtract, 2 Multiply, 3 Divide, 4 FloorDivide, 5 Modulo, 6 Power });

/// A read-only value that the VM provides to flows: an id, or a part of the run's current time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemValue {
    /// The user's message.
    Query,
    /// The id of the current branch's session.
    SessionId,
    /// The id of the parent session.
    ParentSessionId,
    /// The request id of the run.
    RequestId,
    /// The number of the current attempt at this node.
    Attempt,
    /// The idempotency key of the current visit to this node.
    CommandKey,
    /// The local date, such as `2025-03-01`.
    Date,
    /// The local time, such as `14:05`.
    Time,
    /// The local date and time with the UTC offset, such as `2025-03-01T14:05:09+01:00`.
    DateTime,
    /// Milliseconds since the Unix epoch.
    Timestamp,
    /// The day of the month, from 1.
    Day,
    /// The number of the month, from 1.
    Month,
    /// The year.
    Year,
    /// The English name of the day of the week.
    Weekday,
    /// The files that the user has attached.
    Files,
}
wire_enum!(SystemValue {
    0 Query, 1 SessionId, 2 ParentSessionId, 3 RequestId, 4 Attempt, 5 CommandKey,
    6 Date, 7 Time, 8 DateTime, 9 Timestamp, 10 Day, 11 Month, 12 Year, 13 Weekday, 14 Files,
});

/// One part of an instruction's operands, as [`Op::parts`](super::Op::parts) reports it.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// An input.
    Source(Source),
    /// An output.
    Sink(Sink),
    /// A local variable that the instruction uses directly.
    Slot(Slot),
    /// A jump target.
    Address(Address),
    /// An entry that the instruction may call.
    Entry(EntryIndex),
    /// Data that refers to no table, and so needs no verification. Only the disassembler uses it.
    Detail(&'a dyn Debug),
}

/// A type that can be an operand of an instruction.
pub(crate) trait Operand {
    /// Calls `visit` with each part of the operand.
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>));

    /// Calls the function on each jump address in the operand.
    fn relocate(&mut self, _: &mut dyn FnMut(&mut Address)) {}
}

/// Implements [`Operand`] for types that are exactly one [`Part`].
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

/// Implements [`Operand`] for types that refer to nothing.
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
