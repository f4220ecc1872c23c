//! Lists variables with their kinds, types, writers and readers, for `flowc vars`, hover and completion.
//!
//! There are two views. [`Index::variables`] lists every variable of the project, with a type that covers all its
//! writes. [`Index::readable`] lists the variables that one node can read, with their types at that node. The public
//! types here serialise to the JSON that `flowc vars` prints.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cursor::CURSOR;
use super::index::{Index, Mention, Symbol, Variable};
use crate::analysis::Type;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{Namespace, Store, VariableId};
use crate::diagnostic::{Lines, excerpt, listing, suggest};
use crate::ir::{self, FileId, NodeId};
use crate::syntax::SYSTEM_VARIABLES;

/// Where a variable lives. The kinds before `Custom` are the ones that nodes can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum VariableKind {
    /// A local of one call.
    Local,
    /// A key of the dictionary.
    Dictionary,
    /// A key of the session.
    Session,
    /// An `agent.` variable.
    Agent,
    /// A `conv.` variable.
    Conversation,
    /// One of a file's `variables`, which the host sets.
    Custom,
    /// A `const.` value.
    Const,
    /// A system variable, such as `current_date`.
    System,
}

impl VariableKind {
    /// Returns the word for this kind in `flowc vars`.
    pub fn name(self) -> &'static str {
        match self {
            VariableKind::Local => "local",
            VariableKind::Custom => "custom",
            VariableKind::System => "system",
            _ => self.prefix().trim_end_matches('.'),
        }
    }

    /// Returns the prefix that a flow writes before a name of this kind.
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

/// One variable, with its type and its uses.
#[derive(Serialize)]
pub struct VariableInfo {
    /// The name as a flow writes it, such as `dictionary.total`.
    pub name: String,
    /// Where the variable lives.
    pub kind: VariableKind,
    /// The inferred type, such as `array<string>`.
    #[serde(rename = "type")]
    pub data_type: String,
    /// The places that set or declare it.
    pub writers: Vec<Site>,
    /// The places that read it.
    pub readers: Vec<Site>,
}

/// A place that reads, sets or declares a variable.
#[derive(Clone, PartialEq, Serialize)]
pub struct Site {
    /// The name of the file's controller.
    pub flow: String,
    /// The id of the node. A declaration at the top of a file has none.
    pub node: Option<String>,
    /// The name of the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

/// A variable that a node can read.
#[derive(Serialize)]
pub struct Readable {
    /// The variable, with the type that it has at that node.
    #[serde(flatten)]
    pub variable: VariableInfo,
    /// Whether it is set on every path to the node, as opposed to only some.
    #[serde(rename = "alwaysSet")]
    pub is_always_set: bool,
}

/// A name does not identify exactly one node.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FindNodeError {
    /// No node has the name.
    #[error("there is no node `{name}`{}", did_you_mean(.suggestion.as_deref()))]
    Unknown {
        /// The name that was given.
        name: String,
        /// A similar id that does exist.
        suggestion: Option<String>,
    },
    /// Several files have a node with the id.
    #[error("several files have a node `{id}`; write {}", listing(.candidates.iter().map(String::as_str), "or"))]
    Ambiguous {
        /// The id that was given.
        id: String,
        /// An unambiguous name for each of the nodes.
        candidates: Vec<String>,
    },
}

fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

impl Variable {
    pub(super) fn written(&self) -> String {
        format!("{}{}", self.kind.prefix(), self.name)
    }

    /// Whether the VM sets the variable.
    pub(super) fn is_provided(&self) -> bool {
        self.kind == VariableKind::System || self.kind == VariableKind::Local && matches!(&*self.name, "result" | "exc")
    }
}

impl Index {
    /// Returns every variable that the project sets, declares or reads, sorted by kind and name.
    pub fn variables(&self) -> Vec<VariableInfo> {
        let mut lines = self.lines();
        let describe = |(variable, mentions): (&Variable, Vec<&Mention>)| {
            self.describe(variable, &self.type_of(variable, &mentions), &mentions, &mut lines)
        };
        self.by_variable().into_iter().map(describe).collect()
    }

    /// Returns the variables that can be read at the start of a node. `node` has the form `id`, `Controller.id` or
    /// `file:id`.
    pub fn readable(&self, node: &str) -> Result<Vec<Readable>, FindNodeError> {
        let (file, node) = self.find_node(node)?;
        let (mentions, mut lines) = (self.by_variable(), self.lines());
        let describe = |(variable, value, is_always_set): (Variable, Type, bool)| {
            let mentions = mentions.get(&variable).map_or(&[][..], Vec::as_slice);
            Readable { variable: self.describe(&variable, &value, mentions, &mut lines), is_always_set }
        };
        Ok(self.readable_at(file, node).into_iter().map(describe).collect())
    }

    /// Returns each variable that the node can read, with its type there and whether it is set on every path.
    pub(super) fn readable_at(&self, file: FileId, node: NodeId) -> Vec<(Variable, Type, bool)> {
        let (ir, mentions) = (self.ir(), self.by_variable());
        let (cfg, assigned, site) = (&ir.cfg, ir.known_assigned(), ir::Site { file, node });
        // Completion puts a read of a special name at the cursor, which may come after some of the node's writes.
        let at_cursor =
            cfg.usage.reads.iter().find(|it| it.site == site && cfg.usage.variable(it.variable).name == CURSOR);
        let point = at_cursor.map_or_else(|| cfg.node_point(site), |read| read.point);
        let (is_global, is_unreachable) = (cfg.node(site).global.is_some(), !assigned.reaches(point));
        let mut found = Vec::new();
        for (id, known) in (0..).map(VariableId).zip(&cfg.usage.variables).filter(|(_, it)| it.first_write.is_some()) {
            let is_in_scope = match known.namespace {
                Namespace::Local(owner) => owner == file && (!is_global || known.name == "result"),
                Namespace::Agent(owner) => owner == cfg.controllers[file.0 as usize],
                namespace => namespace != Namespace::Inherited,
            };
            // A node that is not connected yet may be placed after anything, and an earlier turn may have set any
            // `agent.` or `conv.` variable.
            if !is_in_scope
                || !(is_unreachable || known.store() == Store::Conversation || assigned.is_set(id, point, SomePath))
            {
                continue;
            }
            let is_certain = !is_unreachable && assigned.is_set(id, point, EveryPath);
            // Reading `exc` is an error unless every path to the node has had an error.
            if is_certain || is_unreachable || (known.store(), &*known.name) != (Store::Locals, "exc") {
                let variable = self.variable(known.namespace.scope(), &known.name, file, node);
                let ever = || self.type_of(&variable, mentions.get(&variable).map_or(&[], Vec::as_slice));
                let value = ir.variable_at(id, point).unwrap_or_else(ever);
                found.push((variable, value, is_certain));
            }
        }
        let own = self.project.file(file);
        let custom =
            own.variables.iter().map(|each| (VariableKind::Custom, &*each.name.text, Type::of_declared(each, file)));
        let constants = own.constants.iter().map(|(name, value)| (VariableKind::Const, &*name.text, Type::of(value)));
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

    /// Returns a type that covers the variable's values at these mentions.
    pub(super) fn type_of(&self, variable: &Variable, mentions: &[&Mention]) -> Type {
        let own = variable.owner.map(|(file, _)| (file, self.project.file(file)));
        let declared = match (variable.kind, own) {
            (VariableKind::Custom, Some((id, file))) => file
                .variables
                .iter()
                .find(|each| each.name.text == variable.name)
                .map(|each| Type::of_declared(each, id)),
            (VariableKind::Const, Some((_, file))) => {
                file.constants.iter().find(|(name, _)| name.text == variable.name).map(|(_, value)| Type::of(value))
            }
            _ => (variable.is_provided() && variable.name != "result").then(|| Type::of_provided(&variable.name)),
        };
        // A read of a variable that may be unset has an unknown type, so the writes are more informative.
        let wants_writes = mentions.iter().any(|mention| mention.defines);
        let (ir, accesses) = (self.ir(), mentions.iter().filter(|mention| mention.defines == wants_writes));
        let seen = accesses.filter_map(|mention| match (mention.access?, mention.defines) {
            (write, true) => Some(ir.type_written(write)),
            (read, false) => ir.type_at(ir.cfg.usage.reads[read].site, ir.cfg.usage.reads[read].name),
        });
        declared.unwrap_or_else(|| Type::of_all(seen))
    }

    pub(super) fn lines(&self) -> Vec<Lines<'_>> {
        self.project.texts(&self.sources).map(|(_, text)| Lines::new(text)).collect()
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
                    (self.project.file(mention.file), lines[mention.source.0 as usize].position(mention.span.start));
                let node = mention.node.map(|node| file.node(node).id.text.to_string());
                Site {
                    flow: file.controller.to_string(),
                    node,
                    file: self.name(mention.source).into(),
                    line: at.line,
                    column: at.column,
                }
            };
            mentions.iter().filter(|mention| mention.defines == defines).map(site).collect()
        });
        VariableInfo { name: variable.written(), kind: variable.kind, data_type: value.to_string(), writers, readers }
    }

    fn find_node(&self, wanted: &str) -> Result<(FileId, NodeId), FindNodeError> {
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
                let suggestion = suggest(id, nodes.map(|(.., text)| text.as_str())).map(str::to_owned);
                Err(FindNodeError::Unknown { name: excerpt(wanted).into_owned(), suggestion })
            }
            ref several => {
                let spelled = |form: usize| {
                    several.iter().map(|&(file, _, id)| names(file, id)[form].clone()).collect::<BTreeSet<_>>()
                };
                let names = Some(spelled(1)).filter(|names| names.len() == several.len()).unwrap_or_else(|| spelled(2));
                Err(FindNodeError::Ambiguous { id: id.to_owned(), candidates: names.into_iter().collect() })
            }
        }
    }
}
