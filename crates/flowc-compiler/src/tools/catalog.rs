//! The tools that the caller has declared, and how a name leads to one.
//!
//! The order is that of a run. A function of the host that has exactly the name comes first. Otherwise a name such as
//! `crm/find` is looked up on the MCP server that it names, and any other name on all the servers.

use std::collections::BTreeMap;
use std::ops::Bound;

use flowc_vm::protocol::{ToolPattern, split_server_name};

use super::ToolSignature;
use super::json_schema::convert;
use super::schema::{Kinds, Property, Schema};

#[derive(Clone, Debug)]
pub(crate) struct Tool {
    /// The schema of a `tool` node's `args`.
    pub input: Schema,
    /// The schema of the `result` that a `tool` node gets.
    pub result: Schema,
}

impl Tool {
    fn new(signature: &ToolSignature) -> Tool {
        let input = convert(&signature.input_schema);
        Tool { input: Schema { kinds: Kinds::OBJECT, ..input }, result: convert(&signature.output_schema) }
    }

    /// The result of an MCP tool is its structured content as it is, so a value that the server has wrapped as
    /// `{"result": …}` stays wrapped. But files that come beside the content are added to it under `files`, and content
    /// that is not an object is then put into one.
    fn of_server(signature: &ToolSignature) -> Tool {
        let Tool { input, mut result } = Tool::new(signature);
        if result.kinds != Kinds::OBJECT {
            result = Schema::any();
        } else if !result.properties.is_empty() {
            let files = Property { schema: Schema::of(Kinds::ARRAY), is_required: false };
            result.properties.entry("files".into()).or_insert(files);
        }
        Tool { input, result }
    }
}

type ToolsByName = BTreeMap<String, Tool>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    functions: ToolsByName,
    servers: BTreeMap<String, ToolsByName>,
    /// Whether the host has no other tools, so that a name which is not found here is a mistake.
    pub is_complete: bool,
}

pub(super) enum Lookup<'a> {
    Found(&'a Tool),
    /// These two servers both have the tool, so a call of it fails.
    Ambiguous(&'a str, &'a str),
    NotFound,
}

impl Catalog {
    pub fn add_function(&mut self, signature: ToolSignature) {
        let tool = Tool::new(&signature);
        self.functions.insert(signature.name, tool);
    }

    pub fn add_server(&mut self, name: String, signatures: impl IntoIterator<Item = ToolSignature>) {
        let tools = signatures.into_iter().map(|signature| (Tool::of_server(&signature), signature.name));
        self.servers.insert(name, tools.map(|(tool, name)| (name, tool)).collect());
    }

    /// Whether the caller has said nothing about tools.
    pub fn is_blank(&self) -> bool {
        !self.is_complete && self.functions.is_empty() && self.servers.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        if let Lookup::Found(tool) = self.look_up(name) { Some(tool) } else { None }
    }

    pub(super) fn look_up(&self, name: &str) -> Lookup<'_> {
        if let Some(tool) = self.functions.get(name) {
            return Lookup::Found(tool);
        }
        if let Some((tools, name)) = self.named_server(name) {
            return tools.get(name).map_or(Lookup::NotFound, Lookup::Found);
        }
        let mut owners = self.servers.iter().filter_map(|(server, tools)| Some((server, tools.get(name)?)));
        match (owners.next(), owners.next()) {
            (Some((one, _)), Some((other, _))) => Lookup::Ambiguous(one, other),
            (Some((_, tool)), None) => Lookup::Found(tool),
            (None, _) => Lookup::NotFound,
        }
    }

    /// Whether a wildcard such as `kb/*` stands for at least one tool.
    pub(super) fn has_group(&self, wildcard: ToolPattern<'_>) -> bool {
        let has_prefix = |(tools, prefix): (&ToolsByName, &str)| {
            let mut later = tools.range::<str, _>((Bound::Excluded(prefix), Bound::Unbounded));
            later.next().is_some_and(|(name, _)| name.starts_with(prefix))
        };
        let Some(prefix) = wildcard.prefix() else { return false };
        has_prefix((&self.functions, prefix)) || self.named_server(prefix).is_some_and(has_prefix)
    }

    /// Returns the tools of the server that `name` begins with, and the rest of the name.
    pub(super) fn named_server<'n>(&self, name: &'n str) -> Option<(&ToolsByName, &'n str)> {
        split_server_name(self.servers.iter().map(|(server, tools)| (server.as_str(), tools)), name)
    }

    /// Returns the server, if there is one, and the name of each tool.
    pub(super) fn names(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let served = self.servers.iter().map(|(server, tools)| (Some(server.as_str()), tools));
        let groups = [(None, &self.functions)].into_iter().chain(served);
        groups.flat_map(|(server, tools)| tools.keys().map(move |name| (server, name.as_str())))
    }
}
