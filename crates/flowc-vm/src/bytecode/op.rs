//! The one table of instructions. It defines the enum, its encoding, and what the verifier and disassembler see.
//!
//! A row is: the stored number, the name and operands, then `pops N pushes N` beyond what its `Source` and `Sink`
//! operands imply, and `stops` if control never falls through. A released number never changes its meaning.

use super::*;
use crate::RequestKind;
use crate::wire::wire_enum;

macro_rules! opcodes {
    ($(
        $(#[$doc:meta])*
        $number:literal $name:ident { $($field:ident: $type:ty),* }
        $(pops $pops:expr, pushes $pushes:expr)? $(=> $flow:ident)?;
    )*) => {
        #[derive(Clone, Debug)]
        // A tag of its own makes dispatch one load, where a niche would need arithmetic.
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $name { $(#[allow(missing_docs)] $field: $type),* },)*
        }

        wire_enum!(Op { $($number $name { $($field),* }),* });

        #[allow(unused_variables)]
        impl Op {
            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Op::$name { .. } => stringify!($name),)*
                }
            }

            /// Shows `visit` each part of each operand, with the operand's name.
            pub fn parts(&self, visit: &mut dyn FnMut(&'static str, Part<'_>)) {
                match self {
                    $(Op::$name { $($field),* } => { $($field.parts(&mut |part| visit(stringify!($field), part));)* })*
                }
            }

            /// Lets `change` rewrite each address.
            pub fn relocate(&mut self, change: &mut dyn FnMut(&mut Address)) {
                match self {
                    $(Op::$name { $($field),* } => { $($field.relocate(change);)* })*
                }
            }

            /// What it pops and pushes besides its sources and sinks.
            pub(crate) fn stack_effect(&self) -> (usize, usize) {
                match self {
                    $(Op::$name { $($field),* } => (0 $(+ $pops)?, 0 $(+ $pushes)?),)*
                }
            }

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

    1 Move { from: Source, into: Sink };
    /// Moves a local out of its slot, which becomes unset.
    2 Take { slot: Slot, into: Sink };
    3 Render { template: Box<Template>, into: Sink };
    4 MakeArray { items: Box<[Source]>, into: Sink };
    5 MakeObject { fields: Box<[(Key, Source)]>, into: Sink };
    /// Appends to the array in a slot.
    6 Push { slot: Slot, item: Source };
    /// Sets a computed key of the object in a slot.
    7 Insert { slot: Slot, key: Source, value: Source };
    /// Pops the subscripts and, below them, a value, and sets that element of `subject`, which `into` also names.
    /// With `extends`, the value came from `Tail`.
    8 SetElement { subject: Source, into: Sink, subscripts: u32, extends: bool }
        pops *subscripts as usize + 1, pushes 0;
    9 Read { system_value: SystemValue, into: Sink };
    /// Prints a value and percent-encodes it.
    10 PercentEncode { from: Source, into: Sink };

    // Control.

    20 Jump { target: Address } => stops;
    21 JumpIf { truth: Truthiness, when: bool, subject: Source, target: Address };
    /// Takes the integer out of a slot, or the last of a list there, and jumps to that target; falls through if there is none.
    22 JumpBack { slot: Slot, targets: Box<[Address]> };
    /// Starts a walk: a loop's of an array or null, or with `python` one of anything that Python can iterate.
    23 Begin { python: bool, over: Source, cursor: Cursor };
    24 Next { cursor: Cursor, into: Sink, done: Address };
    /// Pops one value for each parameter of the entry, and pushes what the call returns.
    25 Call { entry: EntryIndex, arguments: u32 } pops *arguments as usize, pushes 1;
    26 TailCall { entry: EntryIndex, arguments: u32 } pops *arguments as usize, pushes 0 => stops;
    27 Return { value: Source } => stops;
    28 Terminate { value: Source } => stops;
    29 Fail { message: Source } => stops;
    /// Runs branches, and pushes the array of their dictionaries.
    30 Fork { fork: Box<Fork> } pops fork.inputs(), pushes 1;

    // Conditions, with JavaScript's coercions.

    40 JsCompare { comparison: Comparison, when: bool, left: Source, right: Source, target: Address };
    41 JsLooselyEqual { when: bool, left: Source, right: Source, target: Address };
    42 JsArithmetic { operator: Operator, left: Source, right: Source } pops 0, pushes 1;

    // Expressions, with Python's rules.

    50 Compare { comparison: Comparison, when: bool, left: Source, right: Source, target: Address };
    51 Contains { when: bool, item: Source, container: Source, target: Address };
    52 Arithmetic { operator: Operator, left: Source, right: Source, into: Sink };
    53 Sign { negate: bool, from: Source, into: Sink };
    54 Subscript { subject: Source, index: Source, into: Sink };
    55 Attribute { subject: Source, key: Box<Key>, into: Sink };
    56 Unpack { from: Source, slots: Box<[Slot]> };
    /// `x = x + right`, where `left` and `into` both name `x`; text and arrays grow in place.
    57 Accumulate { left: Source, right: Source, into: Sink };
    /// The first addition of `x = x + a + b`. Pushes just `a` if `x` is text or an array, and otherwise `x + a`.
    58 Tail { left: Source, right: Source } pops 0, pushes 1;
    /// Pops what began as a `Tail`, and appends it to `into` or stores it there, whichever that needs.
    59 Extend { into: Sink } pops 1, pushes 0;
    /// `sys.exists` in a store.
    60 HasKey { subject: Source, key: Source, into: Sink };
    /// `sys.exists` of a local, by its slot or by a computed name.
    61 IsSet { slot: Slot, into: Sink };
    62 HasLocal { name: Source, into: Sink };
    /// The arguments stand in the order of the parameters. `skipped` has a bit for each that is left out before the last.
    63 Builtin { builtin: Builtin, skipped: u32, arguments: Box<[Source]>, into: Sink };

    // Typed variables.

    70 Conform { variable: Box<Variable>, from: Source, into: Sink };
    /// Checks a parameter in its slot.
    71 Parameter { variable: Box<Variable>, slot: Slot };
    /// Checks declared keys of the dictionary.
    72 Input { variables: Box<[Variable]> };
    /// Sets all the extracted variables, or none.
    73 Extract { from: Source, reply: bool, extractions: Box<[Extraction]> };

    // Effects.

    /// Begins a visit to a node: a new idempotency key, and the first attempt.
    80 Visit {};
    /// Pops a payload, waits for the host, and pushes the answer.
    81 Request { kind: RequestKind } pops 1, pushes 1;
    /// Pops the two ids and the prompts, talks with the model, and pushes its final answer.
    82 Agent { agent: Box<Agent> } pops agent.inputs(), pushes 1;
    /// Delivers the answer of the `Agent` before it, now that it has passed `Extract`.
    83 Deliver { answer: Source, remember: bool, say: bool };
    84 Say { text: Source };
    /// Lets the `Agent` after it extend the transcript, or reach the user, even inside a model's tool call.
    85 Expose { remember: bool, say: bool };
}

const _: () = assert!(size_of::<Op>() <= 32);
