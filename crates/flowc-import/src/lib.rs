//! Turns a project of the Keen visual builder into native flow files.
//!
//! ```text
//! files ─ builder ─▶ graph ─ entries, reach, keys, scripts ─ translate ─ yaml ─▶ files and remarks
//! ```
//!
//! - It does no I/O. The caller supplies the files, and gets files back.
//! - The output is ordinary flowc. What the builder's engine does differently is spelled out in nodes and edges, and
//!   what cannot be is a [`Remark`], which is also a comment at its node.
//! - Text stays text, and no path that it gives back leaves the folder that it is relative to.

mod builder;
mod condition;
mod entries;
mod keys;
mod names;
mod reach;
mod remark;
mod root_agent;
mod scripts;
mod text;
mod translate;
mod yaml;

use std::collections::BTreeMap;

use self::builder::Graph;
use self::entries::Entries;
use self::keys::Keys;
use self::reach::Reach;
pub use self::remark::{Rank, Remark};
use self::scripts::Scripts;
use self::translate::Project;

/// Files by their relative paths, with `/` between the parts.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Translates the files below a project's `src` folder, such as `flows/Project.flow` and `scripts/lib/a.js`.
///
/// The builder keeps the root `entry` and the id of the `root_agent` outside the project. Either is inferred if it is
/// not given.
///
/// # Errors
///
/// If there is no flow, a flow file is not a graph, or a given root does not exist. A broken node is only a [`Remark`].
pub fn import(files: &Files, entry: Option<&str>, root_agent: Option<&str>) -> Result<Imported, ImportError> {
    let graph = Graph::read(files)?;
    let entries = Entries::new(&graph);
    let root = entries.root(&graph, entry)?;
    let reach = Reach::new(&graph, &entries, root);
    let scripts = Scripts::read(files);
    let root_agent = root_agent::choose(&graph, &reach, &scripts, root_agent)?;
    let keys = Keys::new(&graph, &scripts);
    let has_tools = files.contains_key(scripts::TOOLS_FILE);
    let project = Project { graph: &graph, entries, reach, scripts, keys, root_agent, has_tools };

    let (mut written, mut remarks) = project.scripts.copy(files);
    for flow in 0..graph.flows.len() {
        let (name, text) = translate::flow(&project, flow, &mut remarks)?;
        written.insert(name, text.into_bytes());
    }
    let entry = root.map(|start| project.entries.name(&graph, start));
    Ok(Imported { files: written, remarks, entry, root_agent: project.root_agent })
}

/// A translated project.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The flow files and scripts.
    pub files: Files,
    /// Everything that did not carry over.
    pub remarks: Vec<Remark>,
    /// The native name of the entry at which runs start.
    pub entry: Option<String>,
    /// The agent that receives the user's message and gives the answer.
    pub root_agent: Option<String>,
}

/// A project that cannot be translated at all.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ImportError(String);
