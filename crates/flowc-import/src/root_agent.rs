//! Which agent hears the user and gives the answer.

use std::collections::BTreeSet;

use crate::ImportError;
use crate::builder::{Graph, Kind, Node};
use crate::reach::{Reach, Way, reading_order};
use crate::remark::listed;
use crate::scripts::Scripts;

pub(crate) fn choose(
    graph: &Graph,
    reach: &Reach,
    scripts: &Scripts,
    given: Option<&str>,
) -> Result<Option<String>, ImportError> {
    let ids: BTreeSet<&str> = graph.nodes.iter().filter_map(Node::agent_id).collect();
    match given {
        Some(id) if ids.contains(id) => return Ok(Some(id.to_owned())),
        Some(id) => return Err(ImportError(format!("no agent has the id `{id}`; the ids are: {}", listed(ids)))),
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
    // An agent with no user turn of its own needs the user's. Among equals the last wins, as an answer comes last.
    let evidence = |&(place, id): &(usize, &str)| {
        (reach.is(place, Way::Root), asked_for.contains(id), !graph.nodes[place].has_user_turn())
    };
    let places = graph.flows.iter().flat_map(|flow| reading_order(graph, flow));
    let agents = places.filter_map(|place| Some((place, graph.nodes[place].agent_id()?)));
    Ok(agents.max_by_key(evidence).map(|(_, id)| id.to_owned()))
}
