//! The instruction set.
//!
//! One table, at the end of this file, defines every instruction. A macro turns it into the [`Op`] enum, its encoding,
//! and the methods that the verifier and the disassembler use. A row has these parts:
//!
//! ```text
//! 25 Call { entry: EntryIndex, arguments: u32 } pops *arguments as usize, pushes 1;
//! ```
//!
//! - The opcode, which is stored in `.flowb` files. Once released, an opcode never changes its meaning.
//! - The name and the operands.
//! - Optionally `pops N, pushes N`: the stack effect in addition to what the `Source` and `Sink` operands imply.
//! - Optionally `=> stops`, if control never falls through to the next instruction.

use super::*;
use crate::RequestKind;
use crate::wire::wire_enum;

macro_rules! opcodes {
    ($(
        $(#[$doc:meta])*
        $number:literal $name:ident { $($field:ident: $type:ty),* }
        $(pops $pops:expr, pushes $pushes:expr)? $(=> $flow:ident)?;
    )*) => {
        /// One instruction.
        ///
        /// An operand named `into` receives the result. A conditional jump goes to `target` if the result of its test
        /// equals `when`, and otherwise falls through.
        #[derive(Clone, Debug)]
        // An explicit tag makes dispatch a single load. A niche-encoded tag would need arithmetic.
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $name { $(#[allow(missing_docs)] $field: $type),* },)*
        }

        wire_enum!(Op { $($number $name { $($field),* }),* });

        #[allow(unused_variables)]
        impl Op {
            /// The names of all instructions.
            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            /// Returns the instruction's name, as the disassembler prints it.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Op::$name { .. } => stringify!($name),)*
                }
            }

            /// Calls `visit` with each part of each operand, together with the operand's name.
            pub fn parts(&self, visit: &mut dyn FnMut(&'static str, Part<'_>)) {
                match self {
                    $(Op::$name { $($field),* } => { $($field.parts(&mut |part| visit(stringify!($field), part));)* })*
                }
            }

            /// Calls `change` on each jump address, so that the assembler can resolve labels.
            pub fn relocate(&mut self, change: &mut dyn FnMut(&mut Address)) {
                match self {
                    $(Op::$name { $($field),* } => { $($field.relocate(change);)* })*
                }
            }

            /// Returns how many values the instruction pops and pushes, not counting its sources and sinks.
            pub(crate) fn stack_effect(&self) -> (usize, usize) {
                match self {
                    $(Op::$name { $($field),* } => (0 $(+ $pops)?, 0 $(+ $pushes)?),)*
                }
            }

            /// Returns whether control can continue with the next instruction.
            pub fn falls_through(&self) -> bool {
                match self {
                    $(Op::$name { .. } => true $(&& stringify!($flow) != "stops")?,)*
                }
            }
        }
    };
}

opcodes! {
    // Moving and building values.

    /// Copies a value, or moves it if it comes from the stack.
    1 Move { from: Source, into: Sink };
    /// Moves a local out of its slot, and leaves the slot unset.
    2 Take { slot: Slot, into: Sink };
    /// Renders a template to text.
    3 Render { template: Box<Template>, into: Sink };
    /// Builds an array.
    4 MakeArray { items: Box<[Source]>, into: Sink };
    /// Builds an object with constant keys.
    5 MakeObject { fields: Box<[(Key, Source)]>, into: Sink };
    /// Appends an item to the array in a slot.
    6 Push { slot: Slot, item: Source };
    /// Sets a computed key of the object in a slot.
    7 Insert { slot: Slot, key: Source, value: Source };
    /// `x[a][b] = value`, where `subject` and `into` both name `x`. Pops the subscripts, and then the value below them.
    /// With `extends`, the value came from `Tail` and is appended as `Extend` would append it.
    8 SetElement { subject: Source, into: Sink, subscripts: u32, extends: bool }
        pops *subscripts as usize + 1, pushes 0;
    /// Reads a system value, such as the session id or the date.
    9 Read { system_value: SystemValue, into: Sink };
    /// Converts a value to text and percent-encodes it for a URL.
    10 PercentEncode { from: Source, into: Sink };

    // Control.

    /// Jumps unconditionally.
    20 Jump { target: Address } => stops;
    /// Jumps depending on whether a value is truthy.
    21 JumpIf { truth: Truthiness, when: bool, subject: Source, target: Address };
    /// An indirect jump to a saved return point. Takes the integer out of a slot, or the last integer if the slot holds
    /// a list, and uses it as an index into `targets`. Falls through if there is none.
    22 JumpBack { slot: Slot, targets: Box<[Address]> };
    /// Starts an iteration. A loop node accepts an array or null. With `python`, the value may be anything that Python
    /// can iterate over.
    23 Begin { python: bool, over: Source, cursor: Cursor };
    /// Stores the next element of an iteration, or jumps to `done` if there is none.
    24 Next { cursor: Cursor, into: Sink, done: Address };
    /// Calls an entry. Pops one value for each parameter, and pushes the value that the call returns.
    25 Call { entry: EntryIndex, arguments: u32 } pops *arguments as usize, pushes 1;
    /// Replaces the current call with a call of an entry.
    26 TailCall { entry: EntryIndex, arguments: u32 } pops *arguments as usize, pushes 0 => stops;
    /// Returns from the current call.
    27 Return { value: Source } => stops;
    /// Ends the whole run with a result.
    28 Terminate { value: Source } => stops;
    /// Raises a `Failure` error.
    29 Fail { message: Source } => stops;
    /// Runs parallel branches, and pushes the array of their dictionaries.
    30 Fork { fork: Box<Fork> } pops fork.inputs(), pushes 1;

    // Conditions, with JavaScript's coercions.

    /// Jumps depending on `===`, `<`, `<=`, `>` or `>=`.
    40 JsCompare { comparison: Comparison, when: bool, left: Source, right: Source, target: Address };
    /// Jumps depending on `==`.
    41 JsLooselyEqual { when: bool, left: Source, right: Source, target: Address };
    /// Applies an arithmetic operator and pushes the result.
    42 JsArithmetic { operator: Operator, left: Source, right: Source } pops 0, pushes 1;

    // Expressions, with Python's rules.

    /// Jumps depending on `==`, `<`, `<=`, `>` or `>=`.
    50 Compare { comparison: Comparison, when: bool, left: Source, right: Source, target: Address };
    /// Jumps depending on `item in container`.
    51 Contains { when: bool, item: Source, container: Source, target: Address };
    /// Applies an arithmetic operator.
    52 Arithmetic { operator: Operator, left: Source, right: Source, into: Sink };
    /// Applies unary `-` if `negate` is set, and otherwise unary `+`.
    53 Sign { negate: bool, from: Source, into: Sink };
    /// `subject[index]`.
    54 Subscript { subject: Source, index: Source, into: Sink };
    /// `subject.key`.
    55 Attribute { subject: Source, key: Box<Key>, into: Sink };
    /// Stores the elements of an iterable in slots, as in `for a, b in pairs`.
    56 Unpack { from: Source, slots: Box<[Slot]> };
    /// `x = x + right`, where `left` and `into` both name `x`. Text and arrays grow in place.
    57 Accumulate { left: Source, right: Source, into: Sink };
    /// The first addition of `x = x + a + b`. If `x` and `a` are both text or both arrays, it pushes only `a`, so that
    /// `Extend` can later append `a + b` in place. Otherwise it pushes `x + a`.
    58 Tail { left: Source, right: Source } pops 0, pushes 1;
    /// Completes an assignment that `Tail` began. Pops a value, and appends it to `into` if both are text or both are
    /// arrays. Otherwise it stores the value there.
    59 Extend { into: Sink } pops 1, pushes 0;
    /// `sys.exists` for a key of a store.
    60 HasKey { subject: Source, key: Source, into: Sink };
    /// `sys.exists` for a local whose slot is known at compile time.
    61 IsSet { slot: Slot, into: Sink };
    /// `sys.exists` for a local whose name is computed.
    62 HasLocal { name: Source, into: Sink };
    /// Calls a builtin function or method. The arguments are in the order of the parameters. `skipped` has a bit set
    /// for each parameter that is omitted before the last given argument.
    63 Builtin { builtin: Builtin, skipped: u32, arguments: Box<[Source]>, into: Sink };

    // Typed variables.

    /// Validates a value against a typed variable, converting it and filling in defaults.
    70 Conform { variable: Box<Variable>, from: Source, into: Sink };
    /// Validates a parameter in its slot.
    71 Parameter { variable: Box<Variable>, slot: Slot };
    /// Validates the keys of the dictionary that a `start` node declares as `input`.
    72 Input { variables: Box<[Variable]> };
    /// Extracts variables from a result, and sets either all of them or none. `reply` says that the result is a
    /// person's reply.
    73 Extract { from: Source, reply: bool, extractions: Box<[Extraction]> };

    // Effects.

    /// Begins a visit to a node: takes a new idempotency key, and resets the attempt counter.
    80 Visit {};
    /// Pops a payload, sends it to the host as a request, waits, and pushes the answer.
    81 Request { kind: RequestKind } pops 1, pushes 1;
    /// Pops the prompts, their attachments and any ids that the flow gives, runs the conversation with the model, and
    /// pushes the model's final answer.
    82 Agent { agent: Box<Agent> } pops agent.inputs(), pushes 1;
    /// Delivers the answer of the preceding `Agent`, once `Extract` has accepted it. `remember` adds it to the
    /// transcript, and `say` shows it to the user.
    83 Deliver { answer: Source, remember: bool, say: bool };
    /// Shows text to the user.
    84 Say { text: Source };
    /// Allows the following `Agent` to extend the transcript (`remember`) or to reach the user (`say`), even when it
    /// runs inside a model's tool call.
    85 Expose { remember: bool, say: bool };
    /// If the model of the preceding `Agent` has chosen a handoff, replaces the current call with a call of that entry.
    86 HandOff {};
}

const _: () = assert!(size_of::<Op>() <= 32);
