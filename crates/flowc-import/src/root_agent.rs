//! Chooses the root agent, which receives the user's message and gives the answer.
//!
//! The builder stores this choice outside the project, so unless the user names the agent, it is guessed. In order of
//! importance, the guess prefers an agent in the root flow, one whose prompt a script asks for with
//! `getRootAgentPrompt`, and one that has no user prompt of its own.

use std::collections::BTreeSet;

use crate::ImportError;
use crate::builder::{Graph, Kind, Node};
use crate::reachability::{Context, Reachability, reading_order};

use crate::scripts::Scripts;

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
