//! The schema of a flow file: which fields each map has, and what each field may hold.
//!
//! The schema is a set of static tables. [`nodes`] has one entry for each node type, and [`records`] and [`agent`] have the
//! other maps. The reader uses them to find unknown fields and to suggest the right ones. The JSON Schema, completion and
//! hover are generated from them, so the `doc` strings here are shown to users. The tables do not drive the parsing of
//! values: `read` has a method for each field, and a test checks that the two agree.

mod agent;
mod nodes;
mod records;

pub(crate) use self::agent::*;
pub(crate) use self::nodes::NODES;
pub(crate) use self::records::*;

/// The schema of a map that has a fixed set of fields.
pub(crate) struct RecordSchema {
    /// A node's `type`, or the name of any other map in the JSON Schema.
    pub name: &'static str,
    /// The phrase for such a map in messages, such as "a retry rule".
    pub what: &'static str,
    pub doc: &'static str,
    /// The fields, in groups that several schemas can share.
    groups: &'static [&'static [Field]],
}

impl RecordSchema {
    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + use<> {
        self.groups.iter().copied().flatten()
    }

    pub fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields().find(|field| field.name == name)
    }
}

pub(crate) struct Field {
    pub name: &'static str,
    pub kind: Kind,
    pub is_required: bool,
    pub doc: &'static str,
}

impl Field {
    /// Whether a file's `defaults` may give this field of a node. What identifies a node or connects it may not, except
    /// for `onError`.
    pub fn can_have_default(&self) -> bool {
        match self.kind {
            Kind::Edge => self.name == "onError",
            _ => !matches!(self.name, "type" | "label" | "description" | "position" | "global" | "cases"),
        }
    }
}

const fn optional(name: &'static str, kind: Kind, doc: &'static str) -> Field {
    Field { name, kind, is_required: false, doc }
}

const fn required(name: &'static str, kind: Kind, doc: &'static str) -> Field {
    Field { name, kind, is_required: true, doc }
}

/// What a field may hold.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// Literal text. A number or boolean is taken as it is spelled.
    Text,
    Boolean,
    /// A number from 0 to this maximum.
    Number(f64),
    /// A number of any sign and size.
    AnyNumber,
    /// An integer between these bounds, inclusive.
    Whole(u64, u64),
    Choice(&'static [&'static str]),
    Warning,
    ErrorType,
    Edge,
    Entry,
    Template,
    Dynamic,
    Condition,
    Reference,
    /// Any value. Placeholders and expressions in it are not evaluated.
    Data,
    Node,
    /// A map from node types to their defaults.
    Defaults,
    /// The defaults of one node type: any of its fields that can have one.
    DefaultsOf(&'static RecordSchema),
    Record(&'static RecordSchema),
    /// Either the record, or a value of the other kind that is not a map.
    RecordOr(&'static RecordSchema, &'static Kind),
    List(&'static Kind),
    Map(Keys, &'static Kind),
}

/// What the keys of a map mean, when the author chooses them.
#[derive(Clone, Copy)]
pub(crate) enum Keys {
    Free,
    Targets,
    Parameters,
}

const COUNT: Kind = Kind::Whole(1, u32::MAX as u64);

/// The longest duration, which is about thirty years. A host can add it to any clock without overflow.
pub(crate) const MAX_MILLISECONDS: u64 = 1_000_000_000_000;
