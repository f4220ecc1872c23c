//! Works out which agents take part in the builder's conversation store.
//!
//! In the builder, a script gives an agent a message by filing a *trigger* for it, and every agent's answer is stored
//! for later scripts to read. The imported project does both with extra script nodes around the agent. Most agents need
//! neither, so this module finds those that may, from the agent ids that scripts pass to `system/agent`. An id that a
//! script computes may be any agent's.

use std::collections::BTreeSet;

use crate::builder::{Graph, Kind};
use crate::scripts::{Argument, Scripts};

const FILE_A_TRIGGER: [&str; 2] = ["setRootAgentPrompt", "setAgentPrompt"];
const USE_AN_AGENTS_RESPONSES: [&str; 7] = [
    "getAgentLastResponse",
    "getAgentLastResponses",
    "getAgentLastResponseByRequestId",
    "getAgentLastResponseBySessionId",
    "getAgentResponseBySessionRequestIds",
    "deleteAgentResponse",
    "deleteAgentResponses",
];
const USE_A_CHANNELS_RESPONSES: [&str; 3] = ["getChannelResponses", "consumeChannelResponses", "deleteChannel"];
/// The remaining functions, apart from `getRootAgentPrompt`, which flowc's own `system/agent` has.
const OTHER_FUNCTIONS: [&str; 6] = [
    "getAgentLastPrompt",
    "getChannelPrompts",
    "consumeChannelPrompts",
    "setAgentResponse",
    "deleteAgentPrompt",
    "deleteAgentPrompts",
];

pub(crate) struct Conversation {
    /// Whether any script uses the store for more than reading the user's message.
    pub is_used: bool,
    triggered: Agents,
    read: Agents,
    reads_channels: bool,
}

/// A set of agent ids.
enum Agents {
    All,
    Only(BTreeSet<String>),
}

impl Agents {
    /// Returns the ids that scripts may pass to any of these functions.
    fn passed_to(functions: &[&str], graph: &Graph, scripts: &Scripts) -> Agents {
        let mut ids = BTreeSet::new();
        for argument in functions.iter().flat_map(|function| scripts.first_arguments(function)) {
            match argument {
                Argument::Literal(id) => _ = ids.insert(id.to_owned()),
                Argument::Prop(key) => match literal_props(graph, key) {
                    Some(values) => ids.extend(values),
                    None => return Agents::All,
                },
                // A prompt for a tool's caller becomes the result of the call.
                Argument::ToolCaller if functions == FILE_A_TRIGGER => {}
                Argument::ToolCaller | Argument::Unknown => return Agents::All,
            }
        }
        Agents::Only(ids)
    }

    fn contains(&self, id: &str) -> bool {
        match self {
            Agents::All => true,
            Agents::Only(ids) => ids.contains(id),
        }
    }
}

/// Returns the values that script nodes give to a key of `props`, if there are some and all are literal text.
fn literal_props(graph: &Graph, key: &str) -> Option<Vec<String>> {
    let pairs = graph.of_kind(Kind::Script).flat_map(|(_, node)| node.pairs()).filter(|(name, _)| *name == key);
    let values = pairs.map(|(_, value)| value.as_str().filter(|text| !text.contains("${")).map(str::to_owned));
    values.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty())
}

impl Conversation {
    pub fn new(graph: &Graph, scripts: &Scripts) -> Conversation {
        let is_called = |functions: &[&str]| functions.iter().any(|name| scripts.any_mentions(name));
        let reads_channels = is_called(&USE_A_CHANNELS_RESPONSES);
        // An agent that no script triggers answers on the channel `root`.
        let names_root = ["'root'", "\"root\"", "`root`"].iter().any(|text| scripts.any_mentions(text))
            || graph.nodes.iter().any(|node| node.pairs().any(|(_, value)| value == "root"));
        let read = match reads_channels && names_root {
            true => Agents::All,
            false => Agents::passed_to(&USE_AN_AGENTS_RESPONSES, graph, scripts),
        };
        let others = [&FILE_A_TRIGGER[..], &USE_AN_AGENTS_RESPONSES, &OTHER_FUNCTIONS];
        let is_used = reads_channels || others.into_iter().any(is_called);
        Conversation { is_used, triggered: Agents::passed_to(&FILE_A_TRIGGER, graph, scripts), read, reads_channels }
    }

    /// Whether a script may file a trigger for this agent.
    pub fn may_trigger(&self, id: &str) -> bool {
        self.triggered.contains(id)
    }

    /// Whether a script may read or delete this agent's responses.
    pub fn may_read_responses(&self, id: &str) -> bool {
        self.read.contains(id) || (self.reads_channels && self.may_trigger(id))
    }
}
