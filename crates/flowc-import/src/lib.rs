//! Translates a project of the Keen visual builder into flowc flow files. It is the library behind `flowc import`.
//!
//! ```text
//! files ─ builder ─▶ graph ─ entries, reachability, key_types, scripts ─ translate ─ yaml ─▶ files and remarks
//! ```
//!
//! `builder` parses the builder's files into one graph. Several small analyses then work out what the translation needs
//! to know about the whole project. `translate` turns each builder node into flowc nodes, which the code calls
//! *native*, and `yaml` writes them.
//!
//! - The crate does no I/O. The caller supplies the files, and gets files back.
//! - The output is ordinary flowc. Where the builder's engine behaves differently, the output has extra nodes and edges
//!   that reproduce the behaviour. Where that is impossible, there is a [`Remark`], which is also written as a comment
//!   at its node.
//! - Literal text in the input stays literal in the output, and no output path leaves the folder that it is relative
//!   to.

mod builder;
mod condition;
mod entries;
mod error;
mod key_types;
mod names;
mod reachability;
mod remark;
mod root_agent;
mod scripts;
mod text;
mod translate;
mod yaml;

use std::collections::BTreeMap;

use self::builder::Graph;
use self::entries::Entries;
pub use self::error::{FlowFileError, ImportError};
use self::key_types::KeyTypes;
use self::reachability::Reachability;
pub use self::remark::{Rank, Remark};
use self::scripts::Scripts;
use self::translate::Project;

/// The contents of files by their relative paths, with `/` between the parts.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Translates the files below a project's `src` folder, such as `flows/Project.flow` and `scripts/lib/a.js`.
///
/// The builder stores the root `entry` and the id of the `root_agent` outside the project. Each is inferred if it is
/// not given.
///
/// # Errors
///
/// Fails if there is no flow, if a flow file is not a graph, or if a given root does not exist. An invalid node is only
/// a [`Remark`].
pub fn import(files: &Files, entry: Option<&str>, root_agent: Option<&str>) -> Result<Imported, ImportError> {
    let graph = Graph::read(files)?;
    let entries = Entries::new(&graph);
    let root = entries.root(&graph, entry)?;
    let reachability = Reachability::new(&graph, &entries, root);
    let scripts = Scripts::read(files);
    let root_agent = root_agent::choose(&graph, &reachability, &scripts, root_agent)?;
    let keys = KeyTypes::new(&graph, &scripts);
    let has_tools = files.contains_key(scripts::TOOLS_FILE);
    let project = Project { graph: &graph, entries, reachability, scripts, keys, root_agent, has_tools };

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
    /// Everything that behaves differently than it did in the builder.
    pub remarks: Vec<Remark>,
    /// The flowc name of the entry at which runs start.
    pub entry: Option<String>,
    /// The agent that receives the user's message and gives the answer.
    pub root_agent: Option<String>,
}
