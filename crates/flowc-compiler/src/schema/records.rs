//! The schemas of the maps that are not nodes: the top level of a file, the declarations of variables, and the maps
//! inside a node's fields.
//!
//! Each is a static that the reader passes to `Reader::record` when it expects such a map.

use super::Kind::*;
use super::{COUNT, Field, Keys, MAX_MILLISECONDS, RecordSchema, optional, required};

pub(crate) static FILE: RecordSchema = RecordSchema {
    name: "file",
    what: "a flow file",
    doc: "A flowc flow file: a graph of nodes.",
    groups: &[&[
        optional("flow", Text, "The controller's name, without `-` or `.`. The default comes from the file's name."),
        optional("description", Text, "For people and editors."),
        optional("variables", List(&Record(&VARIABLE)), "Read-only variables that the host sets when a run starts."),
        optional("const", Map(Keys::Free, &Data), "Literal values, which expressions read as `const.name`."),
        optional(
            "defaults",
            Defaults,
            "Field values by node type, for the nodes of this file that do not give their own.",
        ),
        required("nodes", Map(Keys::Free, &Node), "The nodes, by id."),
        optional("allow", List(&Warning), "Codes of warnings to silence in this file."),
        optional("$schema", Data, "Where an editor finds this schema."),
    ]],
};

const NAME: Field = required("name", Text, "What it is called.");

const LENGTH: super::Kind = Whole(0, u32::MAX as u64);

static DECLARATION: [Field; 20] = [
    optional(
        "dataType",
        Choice(&["string", "number", "integer", "boolean", "array", "object"]),
        "Without it, any value is allowed.",
    ),
    optional("description", Text, "Told to a model that is asked for the value."),
    optional("enumValues", List(&RecordOr(&ENUM_VALUE, &Text)), "The values that are allowed."),
    optional("isEnumEnabled", Boolean, "`false` switches `enumValues` off."),
    optional("isRequired", Boolean, "Whether having no value, and no default, is a `ValidationError`."),
    optional("defaultValue", Data, "The literal that replaces a missing value or null."),
    optional("minimum", AnyNumber, "The least number that is allowed."),
    optional("maximum", AnyNumber, "The greatest number that is allowed."),
    optional("minLength", LENGTH, "The fewest characters that a text may have."),
    optional("maxLength", LENGTH, "The most characters that a text may have."),
    optional("minItems", LENGTH, "The fewest elements that an array may have."),
    optional("maxItems", LENGTH, "The most elements that an array may have."),
    optional("pattern", Text, "A regular expression that must match some part of a text. Use `^…$` for all of it."),
    optional("extractionPrompt", Text, "Tells a model how to find the value."),
    optional("jsonPath", Text, "In `extract`, where the value is in the result. The default is `$.<name>`."),
    optional("properties", List(&Record(&VARIABLE)), "Declarations for an object's keys."),
    optional("item", Record(&ITEM), "The declaration for an array's elements."),
    optional("id", Data, "For editors; ignored."),
    optional("sourceNodeId", Data, "For editors; ignored."),
    optional("sourceNodeType", Data, "For editors; ignored."),
];

pub(crate) static VARIABLE: RecordSchema =
    RecordSchema { name: "variable", what: "a variable", doc: "A typed variable.", groups: &[&[NAME], &DECLARATION] };

pub(crate) static ITEM: RecordSchema = RecordSchema {
    name: "item",
    what: "a variable",
    doc: "The type of an array's elements.",
    groups: &[&[Field { is_required: false, ..NAME }], &DECLARATION],
};

pub(crate) static STATIC: RecordSchema = RecordSchema {
    name: "staticVariable",
    what: "a static variable",
    doc: "A local that is computed after its node.",
    groups: &[
        &[required("value", Template, "Its value, which may read the other static variables."), NAME],
        &DECLARATION,
    ],
};

pub(crate) static ENUM_VALUE: RecordSchema = RecordSchema {
    name: "enumValue",
    what: "an enum value",
    doc: "One of the values that are allowed.",
    groups: &[&[required("value", Text, "The value."), optional("label", Text, "What a person may reply instead.")]],
};

pub(crate) static GLOBAL: RecordSchema = RecordSchema {
    name: "global",
    what: "a `global` rule",
    doc: "When a node takes over from an `ask`.",
    groups: &[&[
        required("when", Condition, "Tried after each reply of the user, which is `result`."),
        optional("resume", Boolean, "Whether the question is asked again after this one node."),
    ]],
};

pub(crate) static RETRY: RecordSchema = RecordSchema {
    name: "retry",
    what: "a retry rule",
    doc: "When a request is made again.",
    groups: &[&[
        optional("attempts", COUNT, "The maximum number of attempts, including the first. The default is 3."),
        optional("backoffMs", Whole(0, MAX_MILLISECONDS), "The wait before the second try. Each later one doubles."),
        optional("on", List(&ErrorType), "The types of error to retry. The default is the transient ones."),
    ]],
};

pub(crate) static CASE: RecordSchema = RecordSchema {
    name: "case",
    what: "a case",
    doc: "One output of a `switch`.",
    groups: &[&[required("when", Condition, "The test."), optional("next", Edge, "The node to go to if it holds.")]],
};

pub(crate) static BRANCH: RecordSchema = RecordSchema {
    name: "branch",
    what: "a branch",
    doc: "A flow that runs beside others, on a dictionary of its own.",
    groups: &[&[
        required("flowName", Entry, "The entry to run."),
        optional("useParentDictionary", Boolean, "Whether it gets the parent's dictionary as `inheritDictionary`."),
        optional("dictionaryKey", Text, "Passes only the value at this key."),
        optional("session", Choice(&["shared", "fresh"]), "`fresh` gives it a private, empty session store."),
        optional("description", Text, "For people and editors."),
    ]],
};

pub(crate) static SECRET: RecordSchema = RecordSchema {
    name: "secret",
    what: "a secret",
    doc: "A value that the host fills in, so that it never enters the run.",
    groups: &[&[
        required("secret", Text, "The secret's name. `flowc run` reads that environment variable."),
        optional("prefix", Text, "Text to put before it, such as `Bearer `."),
        optional("origins", List(&Template), "The only origins that it may go to, such as `https://shop.example`."),
    ]],
};
