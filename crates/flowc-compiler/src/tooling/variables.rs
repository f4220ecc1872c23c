//! Each variable's kind, type, writers and readers, and those that a node can read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cursor::CURSOR;
use super::index::{Index, Mention, Symbol, Variable};
use crate::check::{Type, Types, readable};
use crate::diagnostic::{Lines, excerpt, listing, suggest};
use crate::ir::{FileId, NodeId};
use crate::syntax::{SYSTEM_VARIABLES, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum VariableKind {
    Local,
    Dictionary,
    Session,
    Agent,
    Conversation,
    Custom,
    Const,
    System,
}

impl VariableKind {
    pub fn name(self) -> &'static str {
        match self {
            VariableKind::Local => "local",
            VariableKind::Custom => "custom",
            VariableKind::System => "system",
            _ => self.prefix().trim_end_matches('.'),
        }
    }

    /// What a flow writes before a name.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            VariableKind::Local | VariableKind::Custom | VariableKind::System => "",
            VariableKind::Dictionary => "dictionary.",
            VariableKind::Session => "session.",
            VariableKind::Agent => "agent.",
            VariableKind::Conversation => "conv.",
            VariableKind::Const => "const.",
        }
    }
}

impl Serialize for VariableKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Serialize)]
pub struct VariableInfo {
    /// As a flow writes it, such as `dictionary.total`.
    pub name: String,
    pub kind: VariableKind,
    #[serde(rename = "type")]
    pub data_type: String,
    pub writers: Vec<Site>,
    pub readers: Vec<Site>,
}

/// A declaration at the top of a file has no node.
#[derive(Clone, PartialEq, Serialize)]
pub struct Site {
    pub flow: String,
    pub node: Option<String>,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Serialize)]
pub struct Readable {
    #[serde(flatten)]
    pub variable: VariableInfo,
    /// Whether it is set on every path to the node, and not only on some.
    #[serde(rename = "alwaysSet")]
    pub is_always_set: bool,
}

impl Variable {
    pub(super) fn written(&self) -> String {
        format!("{}{}", self.kind.prefix(), self.name)
    }

    /// Whether the engine sets it.
    pub(super) fn is_provided(&self) -> bool {
        self.kind == VariableKind::System || self.kind == VariableKind::Local && matches!(&*self.name, "result" | "exc")
    }

    fn scope(&self) -> Scope {
        match self.kind {
            VariableKind::Dictionary => Scope::Dictionary,
            VariableKind::Session => Scope::Session,
            VariableKind::Agent => Scope::Agent,
            VariableKind::Conversation => Scope::Conversation,
            _ => Scope::Local,
        }
    }
}

impl Index {
    /// Every variable that the project sets, declares or reads, by kind and name.
    pub fn variables(&self) -> Vec<VariableInfo> {
        let mut lines = self.lines();
        let describe = |(variable, mentions): (&Variable, Vec<&Mention>)| {
            self.describe(variable, &self.type_of(variable, &mentions), &mentions, &mut lines)
        };
        self.by_variable().into_iter().map(describe).collect()
    }

    /// What can be read on arriving at a node, which is given as `id`, `Controller.id` or `file:id`.
    pub fn readable(&self, node: &str) -> Result<Vec<Readable>, String> {
        let (file, node) = self.find_node(node)?;
        let (mentions, mut lines) = (self.by_variable(), self.lines());
        let describe = |(variable, value, is_always_set): (Variable, Type, bool)| {
            let mentions = mentions.get(&variable).map_or(&[][..], Vec::as_slice);
            Readable { variable: self.describe(&variable, &value, mentions, &mut lines), is_always_set }
        };
        Ok(self.readable_at(file, node).into_iter().map(describe).collect())
    }

    /// Each with its type there, and whether it is set on every path.
    pub(super) fn readable_at(&self, file: FileId, node: NodeId) -> Vec<(Variable, Type, bool)> {
        let Types { by_node, mut watched } = Types::of(&self.project, Some((file, node, CURSOR.into())));
        let mentions = self.by_variable();
        let mut found = Vec::new();
        for (scope, name, is_certain) in readable(&self.project, file, node, CURSOR) {
            let variable = self.variable(scope, &name, file, node);
            let ever = || self.type_by(&by_node, &variable, mentions.get(&variable).map_or(&[], Vec::as_slice));
            let value = watched.remove(&(scope, name)).unwrap_or_else(ever);
            found.push((variable, value, is_certain));
        }
        let own = self.project.file(file);
        let custom =
            own.variables.iter().map(|each| (VariableKind::Custom, &*each.name.text, Type::of_declared(each, file)));
        let constants =
            own.constants.iter().map(|(name, value)| (VariableKind::Const, &*name.text, Type::of_constant(value)));
        let system = SYSTEM_VARIABLES.into_iter().chain(self.project.host_variables.iter().map(AsRef::as_ref));
        let read_only =
            custom.chain(constants).chain(system.map(|name| (VariableKind::System, name, Type::of_provided(name))));
        found.extend(read_only.map(|(kind, name, value)| (Variable::read_only(kind, name, file), value, true)));
        found.sort_by(|(one, ..), (other, ..)| one.cmp(other));
        found
    }

    fn by_variable(&self) -> BTreeMap<&Variable, Vec<&Mention>> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for mention in &self.mentions {
            if let Symbol::Variable(variable) = &mention.symbol {
                grouped.entry(variable).or_default().push(mention);
            }
        }
        grouped
    }

    /// What covers the values that it has at these mentions.
    pub(super) fn type_of(&self, variable: &Variable, mentions: &[&Mention]) -> Type {
        self.type_by(&self.types().by_node, variable, mentions)
    }

    fn type_by(&self, types: &crate::check::ByNode, variable: &Variable, mentions: &[&Mention]) -> Type {
        let own = variable.owner.map(|(file, _)| (file, self.project.file(file)));
        let declared = match (variable.kind, own) {
            (VariableKind::Custom, Some((id, file))) => file
                .variables
                .iter()
                .find(|each| each.name.text == variable.name)
                .map(|each| Type::of_declared(each, id)),
            (VariableKind::Const, Some((_, file))) => file
                .constants
                .iter()
                .find(|(name, _)| name.text == variable.name)
                .map(|(_, value)| Type::of_constant(value)),
            _ => (variable.is_provided() && variable.name != "result").then(|| Type::of_provided(&variable.name)),
        };
        // A read that may find nothing is of any type, so the writes say more.
        let wants_writes = mentions.iter().any(|mention| mention.defines);
        let nodes =
            mentions.iter().filter_map(|mention| types.get(&(mention.file, mention.node?))?.get(&variable.name));
        let seen = nodes.flatten().filter(|seen| seen.is_write == wants_writes && variable.scope() == seen.scope);
        declared.unwrap_or_else(|| Type::of_all(seen.map(|seen| &seen.value)))
    }

    pub(super) fn lines(&self) -> Vec<Lines<'_>> {
        self.sources.files().map(|(_, text)| Lines::new(text)).collect()
    }

    pub(super) fn describe(
        &self,
        variable: &Variable,
        value: &Type,
        mentions: &[&Mention],
        lines: &mut [Lines],
    ) -> VariableInfo {
        let [writers, readers] = [true, false].map(|defines| {
            let site = |mention: &&Mention| {
                let (file, at) =
                    (self.project.file(mention.file), lines[mention.file.0 as usize].position(mention.span.start));
                let node = mention.node.map(|node| file.node(node).id.text.to_string());
                Site {
                    flow: file.controller.to_string(),
                    node,
                    file: self.name(mention.file).into(),
                    line: at.line,
                    column: at.column,
                }
            };
            mentions.iter().filter(|mention| mention.defines == defines).map(site).collect()
        });
        VariableInfo { name: variable.written(), kind: variable.kind, data_type: value.to_string(), writers, readers }
    }

    fn find_node(&self, wanted: &str) -> Result<(FileId, NodeId), String> {
        let files = (0..).map(FileId).zip(&self.project.files);
        let nodes = files
            .flat_map(|(at, file)| (0..).map(NodeId).zip(&file.nodes).map(move |(node, it)| (at, node, &it.id.text)));
        let names = |file: FileId, id: &str| {
            [id.to_owned(), format!("{}.{id}", self.project.file(file).controller), format!("{}:{id}", self.name(file))]
        };
        let id = wanted.rsplit('.').next().unwrap_or(wanted);
        match nodes
            .clone()
            .filter(|&(file, _, id)| names(file, id).iter().any(|name| name == wanted))
            .collect::<Vec<_>>()[..]
        {
            [(file, node, _)] => Ok((file, node)),
            [] => {
                let meant = suggest(id, nodes.map(|(.., text)| text.as_str()))
                    .map(|meant| format!("; did you mean `{meant}`?"));
                Err(format!("there is no node `{}`{}", excerpt(wanted), meant.unwrap_or_default()))
            }
            ref several => {
                let spelled = |form: usize| {
                    several.iter().map(|&(file, _, id)| names(file, id)[form].clone()).collect::<BTreeSet<_>>()
                };
                let names = Some(spelled(1)).filter(|names| names.len() == several.len()).unwrap_or_else(|| spelled(2));
                Err(format!(
                    "several files have a node `{id}`; write {}",
                    listing(names.iter().map(String::as_str), "or")
                ))
            }
        }
    }
}
