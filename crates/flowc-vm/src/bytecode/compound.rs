//! Operands that describe a whole template, fan-out, model call or typed variable.

use super::json_path::Query;
use super::{EntryIndex, Key, Operand, Part, Slot, Source, detail_operands};
use crate::wire::{Decoded, Decoder, Encoder, Wire, wire_enum, wire_struct};
use crate::{Object, Value};

#[derive(Clone, Debug)]
pub struct Template {
    /// Literal text, and the value that follows it.
    pub pieces: Box<[(String, Source)]>,
    pub tail: String,
    /// It opens with the very value that it is stored over, which may therefore grow in place.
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

#[derive(Clone, Debug)]
pub struct Fork {
    pub kind: ForkKind,
    pub max_concurrency: u32,
    pub collect_errors: bool,
    /// No branch can wait, fork, or write anything but its own dictionary and locals. Linking works it out, so no file
    /// can claim it.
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

#[derive(Clone, Debug)]
pub enum ForkKind {
    Branches(Box<[Branch]>),
    /// Pops the arguments and, below them, the collection.
    Clones {
        entry: EntryIndex,
        arguments: u32,
    },
}
wire_enum!(ForkKind { 0 Branches(branches), 1 Clones { entry, arguments } });

#[derive(Clone, Debug)]
pub struct Branch {
    pub entry: EntryIndex,
    pub inherit: Inherit,
    pub fresh_session: bool,
}
wire_struct!(Branch { entry, inherit, fresh_session });

#[derive(Clone, Debug)]
pub enum Inherit {
    Nothing,
    Whole,
    Key(Key),
}
wire_enum!(Inherit { 0 Nothing, 1 Whole, 2 Key(key) });

impl Fork {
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

#[derive(Clone, Debug)]
pub struct Agent {
    /// The part of the request that is the same every time: settings, tools and schema.
    pub settings: Object,
    pub roles: Box<[Role]>,
    /// How many of the prompts come before the transcript.
    pub history_at: u32,
    pub reads_history: bool,
    pub say: bool,
    /// Whether the flow gives the session id and the request id.
    pub own_ids: (bool, bool),
    pub tools: Box<[EntryIndex]>,
    pub max_tool_rounds: u32,
    pub wants_json: bool,
    /// The `remember` of the `Deliver` that follows, which linking copies here.
    pub writes_history: bool,
}
wire_struct!(Agent { settings, roles, history_at, reads_history, say, own_ids, tools, max_tool_rounds, wants_json } unstored { writes_history });

impl Agent {
    pub(crate) fn inputs(&self) -> usize {
        usize::from(self.own_ids.0) + usize::from(self.own_ids.1) + self.roles.len()
    }
}

impl Operand for Agent {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        visit(Part::Detail(&self.roles));
        self.tools.parts(visit);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}
wire_enum!(Role { 0 System, 1 User, 2 Assistant });

#[derive(Clone)]
pub struct Variable {
    pub name: Key,
    pub data_type: Option<DataType>,
    /// The values of its enum, with their labels.
    pub choices: Box<[(Value, Option<String>)]>,
    pub required: bool,
    pub default: Option<Value>,
    pub properties: Box<[Variable]>,
    pub item: Option<Box<Variable>>,
}
wire_struct!(Variable { name, data_type, choices, required, default, properties, item });
detail_operands!(Variable);

impl std::fmt::Debug for Variable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.name.as_str().escape_debug(), if self.required { "!" } else { "" })?;
        self.data_type.map_or(Ok(()), |data_type| write!(formatter, ":{data_type:?}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    String,
    Number,
    Boolean,
    Array,
    Object,
}
wire_enum!(DataType { 0 String, 1 Number, 2 Boolean, 3 Array, 4 Object });

#[derive(Clone, Debug)]
pub struct Extraction {
    pub variable: Variable,
    pub query: Query,
    pub slot: Slot,
}
wire_struct!(Extraction { variable, query, slot });

impl Operand for Extraction {
    fn parts(&self, visit: &mut dyn FnMut(Part<'_>)) {
        self.variable.parts(visit);
        self.slot.parts(visit);
    }
}
