//! What the analysis knows of variables, for tools that show it.

use ecow::EcoString;

use super::analysis::Analysis;
use super::analysis::Quantifier::{EveryPath, SomePath};
use super::gather::Model;
use super::paths::Mark;
use super::usage::{Namespace, Site, Store, VariableId};
use crate::ir::{FileId, NodeId, Project};
use crate::span::Span;
use crate::syntax::Scope;

/// One read or write.
pub(crate) struct Access {
    pub scope: Scope,
    pub name: EcoString,
    pub file: FileId,
    pub node: NodeId,
    /// It holds the name, unless the engine makes the write by itself.
    pub span: Span,
    pub is_write: bool,
}

pub(crate) fn accesses(project: &Project) -> Vec<Access> {
    let usage = Model::of(project).usage;
    let access = |variable: VariableId, Site { file, node }, span, is_write| {
        let variable = usage.variable(variable);
        Access { scope: scope(variable.namespace), name: variable.name.into(), file, node, span, is_write }
    };
    let reads = usage.reads.iter().map(|read| access(read.variable, read.site, read.name, false));
    reads.chain(usage.writes.iter().map(|write| access(write.variable, write.site, write.span, true))).collect()
}

/// The variables that are set on some path to a node, each with whether it is on every one. If the node reads the local
/// `cursor`, they are those at that read.
pub(crate) fn readable(project: &Project, file: FileId, node: NodeId, cursor: &str) -> Vec<(Scope, EcoString, bool)> {
    let mut model = Model::of(project);
    // The checks assume the best of what they cannot see, but only what is known can be listed.
    let is_assumed = |mark: &&mut Mark| matches!(mark, Mark::SetsAnything(_) | Mark::AnythingPresent(_));
    model.paths.marks.iter_mut().filter(is_assumed).for_each(|mark| *mark = Mark::Nothing);
    model.usage.variables.iter_mut().for_each(|variable| variable.is_read = true);

    let (site, usage) = (Site { file, node }, &model.usage);
    let at_cursor = usage.reads.iter().find(|read| read.site == site && usage.variable(read.variable).name == cursor);
    let point = at_cursor.map_or_else(|| model.node_point(site), |read| read.point);
    let is_global = model.node(site).global.is_some();
    let mut readable = Vec::new();
    for store in Store::ALL {
        let mut analysis = Analysis::of(&model, store);
        for &id in usage.members(store) {
            let variable = usage.variable(id);
            let is_in_scope = match variable.namespace {
                Namespace::Local(owner) => owner == file && (!is_global || variable.name == "result"),
                Namespace::Agent(owner) => owner == model.controllers[file.0 as usize],
                namespace => namespace != Namespace::Inherited,
            };
            // A node that no edge leads to yet may come after anything, and an earlier run may have left anything.
            let is_unplaced = !analysis.reaches(point);
            let may_be_set = is_unplaced || store == Store::Conversation || analysis.is_set(id, point, SomePath);
            if is_in_scope && variable.first_write.is_some() && may_be_set {
                let is_certain = !is_unplaced && analysis.is_set(id, point, EveryPath);
                // To read `exc` where some path has had no error is itself an error.
                let is_allowed = is_certain || is_unplaced || (store, variable.name) != (Store::Locals, "exc");
                readable.extend(is_allowed.then(|| (scope(variable.namespace), variable.name.into(), is_certain)));
            }
        }
    }
    readable
}

fn scope(namespace: Namespace) -> Scope {
    match namespace {
        Namespace::Local(_) => Scope::Local,
        Namespace::Agent(_) => Scope::Agent,
        Namespace::Conversation => Scope::Conversation,
        Namespace::Session => Scope::Session,
        Namespace::Dictionary | Namespace::Inherited => Scope::Dictionary,
    }
}
