//! Translates a project of the Keen visual builder into flowc flow files. It is the library behind `flowc import`.
//!
//! ```text
//! files ─ builder ─▶ graph ─ entries, scripts, tools, conversation, reachability ─ translate ─ yaml ─▶ files
//! ```
//!
//! `builder` parses the builder's files into one graph. Several small analyses then work out what the translation needs
//! to know about the whole project. `translate` turns each builder node into flowc nodes, which the code calls
//! *native*, and `yaml` writes them.
//!
//! - The crate does no I/O. The caller supplies the files, and gets files back.
//! - The output is ordinary flowc. Where the builder's engine behaves differently, the output has extra nodes, edges
//!   and JavaScript modules that reproduce the behaviour. Where that is impossible and the user must act, there is a
//!   [`Remark`], which is also written as a comment at its node.
//! - Literal text in the input stays literal in the output, and no output path leaves the folder that it is relative
//!   to.

mod allow;
mod builder;
mod call_syntax;
mod condition;
mod conversation;
mod entries;
mod error;
mod names;
mod reachability;
mod remark;
mod root_agent;
mod scripts;
mod text;
mod tools;
mod translate;
mod yaml;

use std::collections::BTreeMap;

use self::builder::Graph;
use self::conversation::Conversation;
use self::entries::Entries;
pub use self::error::{FlowFileError, ImportError};
use self::reachability::Reachability;
pub use self::remark::{Rank, Remark};
use self::root_agent::RootAgent;
use self::scripts::{Scripts, Support};
use self::tools::Tools;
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
    let (scripts, mut remarks) = (Scripts::read(files), Vec::new());
    let tools = Tools::read(files, &graph, &entries, &scripts, &mut remarks);
    let conversation = Conversation::new(&graph, &scripts);

    // A run can also start at any other entry that nothing calls, so the root agent answers the user there too.
    let uncalled = entries.uncalled(&graph, tools.starts());
    let root = entries.root(entry, &uncalled)?;
    let other_roots: Vec<usize> = uncalled.into_iter().filter(|&start| Some(start) != root).collect();
    let reach = |others: &[usize]| Reachability::new(&graph, &entries, &tools, root, others);
    let root_agent = root_agent::choose(&graph, &reach(&[]), &scripts, root_agent)?;
    let reachability = reach(&other_roots);
    let root_agent = RootAgent::new(root_agent, &graph, &entries, &reachability);

    let has_tools = !tools.offers.is_empty();
    let has_contexts = has_tools || reachability.has_clones();
    let mut modules = scripts.system_modules(conversation.is_used, has_contexts);
    let mut written = scripts.copy(files, &mut modules, &mut remarks);
    let project = Project { graph: &graph, entries, reachability, scripts, tools, conversation, root_agent };
    let mut flows = Vec::new();
    for flow in 0..graph.flows.len() {
        flows.push(translate::flow(&project, flow, &mut modules, &mut remarks)?);
    }
    if has_tools {
        flows.push(translate::tools::file(&project, &mut modules, &mut remarks)?);
    }
    if modules.contains(Support::Settings) {
        let message = "the builder keeps the agent's Json Settings outside the project; copy them into this file";
        remarks.push(Remark::of_file(Rank::Lost, &modules.require(Support::Settings), message));
    }
    written.extend(modules.files(project.root_agent.id.as_deref()));
    allow::silence_unset_keys(&mut flows, &written);
    written.extend(flows.into_iter().map(|(name, text)| (name, text.into_bytes())));

    let name = |start| project.entries.name(&graph, start);
    let other_entries = other_roots.into_iter().map(name).collect();
    Ok(Imported { files: written, remarks, entry: root.map(name), other_entries, root_agent: project.root_agent.id })
}

/// A translated project.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The flow files and scripts.
    pub files: Files,
    /// The differences from the builder that the user must act on.
    pub remarks: Vec<Remark>,
    /// The flowc name of the entry at which runs start.
    pub entry: Option<String>,
    /// The flowc names of the other entries that nothing calls, at which a run could start too.
    pub other_entries: Vec<String>,
    /// The agent that receives the user's message and gives the answer.
    pub root_agent: Option<String>,
}
