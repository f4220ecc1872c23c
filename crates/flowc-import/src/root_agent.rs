//! Chooses the root agent, which receives the user's message and gives the answer, and works out where it runs.
//!
//! The builder stores this choice outside the project, so unless the user names the agent, it is guessed. In order of
//! importance, the guess prefers an agent in the root flow, one whose prompt a script asks for with
//! `getRootAgentPrompt`, and one that has no user prompt of its own.

use std::collections::{BTreeSet, HashSet};

use crate::ImportError;
use crate::builder::{Graph, Kind, NEXT, NO_HISTORY, Node};
use crate::entries::Entries;
use crate::reachability::{Context, Reachability, nodes_leading_to, reading_order};
use crate::scripts::Scripts;

pub(crate) struct RootAgent {
    pub id: Option<String>,
    /// Whether the run's own transcript can be this agent's history. That holds if all its nodes keep a history and
    /// speak to the user, and a run gets at most one answer from them.
    pub owns_transcript: bool,
    /// The nodes from which the root flow can reach a node of this agent.
    predecessors: HashSet<usize>,
}

impl RootAgent {
    pub fn new(id: Option<String>, graph: &Graph, entries: &Entries, reachability: &Reachability) -> RootAgent {
        let nodes: Vec<_> = graph.of_kind(Kind::Agent).filter(|(_, node)| node.agent_id() == id.as_deref()).collect();
        let predecessors = nodes_leading_to(graph, entries, nodes.iter().map(|(index, _)| *index));
        let owns_transcript = nodes.iter().all(|&(index, node)| {
            let answers_again = node.edge(NEXT).is_some_and(|edge| predecessors.contains(&edge.target));
            !node.has_rule(NO_HISTORY) && !reachability.is_called(index) && !answers_again
        });
        RootAgent { id, owns_transcript, predecessors }
    }

    /// Whether this agent can answer after control has reached `node`.
    pub fn can_follow(&self, node: usize) -> bool {
        self.predecessors.contains(&node)
    }
}

pub(crate) fn choose(
    graph: &Graph,
    reachability: &Reachability,
    scripts: &Scripts,
    given: Option<&str>,
) -> Result<Option<String>, ImportError> {
    let ids: BTreeSet<&str> = graph.nodes.iter().filter_map(Node::agent_id).collect();
    match given {
        Some(id) if ids.contains(id) => return Ok(Some(id.to_owned())),
        Some(id) => {
            return Err(ImportError::UnknownAgent {
                id: id.to_owned(),
                known: ids.into_iter().map(str::to_owned).collect(),
            });
        }
        None => {}
    }
    let readers = graph.of_kind(Kind::Script).filter_map(|(_, node)| {
        let script = scripts.find(node.setting("value")?)?;
        scripts.mentions(script, "getRootAgentPrompt").then_some((node, script))
    });
    let readers: Vec<_> = readers.collect();
    let is_asked_for = |id: &&str| {
        let quoted = ['"', '\'', '`'].map(|quote| format!("{quote}{id}{quote}"));
        readers.iter().any(|(node, script)| {
            node.pairs().any(|(_, value)| value == id) || quoted.iter().any(|text| scripts.mentions(script, text))
        })
    };
    let asked_for: BTreeSet<&str> = ids.into_iter().filter(is_asked_for).collect();
    // An agent with no user prompt of its own needs the user's message. The last of equal candidates wins, because the
    // answer usually comes last.
    let evidence = |&(index, id): &(usize, &str)| {
        (reachability.is(index, Context::Root), asked_for.contains(id), !graph.nodes[index].has_user_turn())
    };
    let indexes = graph.flows.iter().flat_map(|flow| reading_order(graph, flow));
    let agents = indexes.filter_map(|index| Some((index, graph.nodes[index].agent_id()?)));
    Ok(agents.max_by_key(evidence).map(|(_, id)| id.to_owned()))
}
