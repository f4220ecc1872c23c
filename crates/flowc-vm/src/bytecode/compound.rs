//! Compound operands, which describe a whole template, parallel node or typed variable.
//!
//! Each of these is too large to be part of an [`Op`](super::Op), so the instruction holds it in a box. This file
//! defines only the data and its encoding. The interpreter holds the behaviour, except that validation against a
//! [`Variable`] is in `variable.rs`.

use super::json_path::Query;
use super::{EntryIndex, Key, Operand, Part, Slot, Source, detail_operands};
use crate::Value;
use crate::wire::{Decoded, Decoder, Encoder, Wire, wire_enum, wire_struct};

/// Text with values to insert.
#[derive(Clone, Debug)]
pub struct Template {
    /// Pairs of literal text and the value that follows it.
    pub pieces: Box<[(String, Source)]>,
    /// The literal text after the last value.
    pub tail: String,
    /// Whether the template starts with the variable that it is assigned to. That variable can then grow in place.
    pub appends: bool,
}
wire_struct!(Template { pieces, tail, appends });

impl Operand for Template {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        let literal = |text: &String, visit: &mut dyn FnMut(Part<'_>)| {
            if !text.is_empty() {
                text.parts(visit);
            }
        };
        for (text, source) in &self.pieces {
            literal(text, visit);
            source.parts(visit);
        }
        literal(&self.tail, visit);
    }
}

/// The operand of `Op::Fork`: which branches to run, and how.
#[derive(Clone, Debug)]
pub struct Fork {
    /// Which branches to run.
    pub kind: ForkKind,
    /// The maximum number of branches that run at once.
    pub max_concurrency: u32,
    /// Whether a failed branch gives its error as its result, instead of failing the node.
    pub collect_errors: bool,
    /// Whether no branch can wait, fork, or write anything but its own dictionary and locals. Linking computes this,
    /// and it is never stored, so a file cannot claim it falsely.
    pub is_pure: bool,
}

impl Wire for Fork {
    fn encode(&self, encoder: &mut Encoder) {
        self.kind.encode(encoder);
        (self.max_concurrency, self.collect_errors).encode(encoder);
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let (kind, (max_concurrency, collect_errors)) = decoder.read()?;
        Ok(Fork { kind, max_concurrency, collect_errors, is_pure: false })
    }
}

/// The two ways in which a fork creates branches.
#[derive(Clone, Debug)]
pub enum ForkKind {
    /// A fixed list of branches.
    Branches(Box<[Branch]>),
    /// One branch for each element of a collection. Pops the arguments, and then the collection below them.
    Clones {
        /// The entry that every clone runs.
        entry: EntryIndex,
        /// The number of arguments.
        arguments: u32,
    },
}
wire_enum!(ForkKind { 0 Branches(branches), 1 Clones { entry, arguments } });

/// One of a fixed list of branches.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The entry that the branch runs.
    pub entry: EntryIndex,
    /// What the branch's dictionary starts with.
    pub inherit: Inherit,
    /// Whether the branch gets an empty session store, instead of sharing its parent's.
    pub fresh_session: bool,
}
wire_struct!(Branch { entry, inherit, fresh_session });

/// What a branch inherits from its parent's dictionary. The branch finds it under the key `inheritDictionary`.
#[derive(Clone, Debug)]
pub enum Inherit {
    /// The branch starts with an empty dictionary.
    Nothing,
    /// The branch inherits the whole dictionary.
    Whole,
    /// The branch inherits the value of this key, or an empty object if that is missing or falsy.
    Key(Key),
}
wire_enum!(Inherit { 0 Nothing, 1 Whole, 2 Key(key) });

impl Fork {
    /// Returns how many values the instruction pops.
    pub(crate) fn inputs(&self) -> usize {
        match self.kind {
            ForkKind::Branches(_) => 0,
            ForkKind::Clones { arguments, .. } => arguments as usize + 1,
        }
    }
}

impl Operand for Fork {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        match &self.kind {
            ForkKind::Branches(branches) => branches.iter().for_each(|branch| {
                branch.entry.parts(visit);
                visit(Part::Detail(&format_args!("inherit:{:?} fresh:{}", branch.inherit, branch.fresh_session)));
            }),
            ForkKind::Clones { entry, .. } => entry.parts(visit),
        }
        visit(Part::Detail(&format_args!(
            "max:{} collect:{} pure:{}",
            self.max_concurrency, self.collect_errors, self.is_pure
        )));
    }
}

/// The declaration of a typed variable, which is a small schema for its values.
#[derive(Clone)]
pub struct Variable {
    /// The name of the variable or property.
    pub name: Key,
    /// The required type, or `None` if any type is accepted.
    pub data_type: Option<DataType>,
    /// The values of its enum, with their labels. Empty if there is no enum.
    pub choices: Box<[(Value, Option<String>)]>,
    /// Whether null is rejected when there is no default.
    pub required: bool,
    /// The value that replaces null.
    pub default: Option<Value>,
    /// The declarations of an object's properties.
    pub properties: Box<[Variable]>,
    /// The declaration of an array's elements.
    pub item: Option<Box<Variable>>,
    /// The bounds and the pattern, if there are any.
    pub constraints: Option<Box<super::Constraints>>,
}
detail_operands!(Variable);

/// The byte that stores `required` also says whether constraints follow. A variable without them therefore has the same
/// bytes in every format version, which keeps the hashes of stored programs valid.
impl Wire for Variable {
    fn encode(&self, encoder: &mut Encoder) {
        self.name.encode(encoder);
        self.data_type.encode(encoder);
        self.choices.encode(encoder);
        encoder.bytes.push(u8::from(self.required) | u8::from(self.constraints.is_some()) << 1);
        self.default.encode(encoder);
        self.properties.encode(encoder);
        self.item.encode(encoder);
        self.constraints.iter().for_each(|constraints| constraints.encode(encoder));
    }

    fn decode(decoder: &mut Decoder<'_>) -> Decoded<Self> {
        let (name, data_type, choices, flags) = (decoder.read()?, decoder.read()?, decoder.read()?, decoder.byte()?);
        crate::wire::ensure(flags < 4, "a variable has unknown flags")?;
        let (default, properties, item) = (decoder.read()?, decoder.read()?, decoder.read()?);
        let constraints = (flags & 2 != 0).then(|| decoder.read()).transpose()?;
        Ok(Variable { name, data_type, choices, required: flags & 1 != 0, default, properties, item, constraints })
    }
}

impl std::fmt::Debug for Variable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.name.as_str().escape_debug(), if self.required { "!" } else { "" })?;
        self.data_type.map_or(Ok(()), |data_type| write!(formatter, ":{data_type:?}"))
    }
}

/// The type that a [`Variable`] declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    /// Text.
    String,
    /// An integer or a float.
    Number,
    /// True or false.
    Boolean,
    /// An array.
    Array,
    /// An object.
    Object,
    /// An integer of any size.
    Integer,
}
wire_enum!(DataType { 0 String, 1 Number, 2 Boolean, 3 Array, 4 Object, 5 Integer });

/// One variable that `Op::Extract` takes from a result.
#[derive(Clone, Debug)]
pub struct Extraction {
    /// The declaration that the value must satisfy.
    pub variable: Variable,
    /// The query that selects the value from the result.
    pub query: Query,
    /// The slot that receives the value.
    pub slot: Slot,
}
wire_struct!(Extraction { variable, query, slot });

impl Operand for Extraction {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        self.variable.parts(visit);
        self.slot.parts(visit);
    }
}
