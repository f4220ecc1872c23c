//! The fields of every map in a flow file. The reader, the JSON Schema and completion all work from these tables.

mod nodes;
mod records;

pub(crate) use self::nodes::NODES;
pub(crate) use self::records::*;

/// A map with a fixed set of fields.
pub(crate) struct Shape {
    /// A node's `type`, or for any other map its name in the schema.
    pub name: &'static str,
    /// How a message speaks of one.
    pub what: &'static str,
    pub doc: &'static str,
    /// In groups that several shapes can share.
    groups: &'static [&'static [Field]],
}

impl Shape {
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

const fn optional(name: &'static str, kind: Kind, doc: &'static str) -> Field {
    Field { name, kind, is_required: false, doc }
}

const fn required(name: &'static str, kind: Kind, doc: &'static str) -> Field {
    Field { name, kind, is_required: true, doc }
}

/// What a field may hold.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// Literal. A number or boolean is taken as it was spelled.
    Text,
    Boolean,
    /// From 0 up to this.
    Number(f64),
    /// From the first up to the second.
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
    /// Any value, in which nothing is filled in.
    Data,
    Node,
    Record(&'static Shape),
    /// The record, or in place of a map this.
    RecordOr(&'static Shape, &'static Kind),
    List(&'static Kind),
    Map(Keys, &'static Kind),
}

/// What the keys of a map are, where the author chooses them.
#[derive(Clone, Copy)]
pub(crate) enum Keys {
    Free,
    Targets,
    Parameters,
}

const COUNT: Kind = Kind::Whole(1, u32::MAX as u64);

/// Some thirty years; a host can add that to any clock.
pub(crate) const MOST_MILLISECONDS: u64 = 1_000_000_000_000;
