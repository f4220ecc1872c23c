//! Finds the nodes that can run inside a model's tool call, where an `agent` is private by default.

use foldhash::HashSet;

use crate::ir::{EntryName, NodeId, NodeKind, Project};

/// Each such node, by the index of its file and its id.
pub(super) fn nodes_in_tool_calls(project: &Project) -> HashSet<(u32, NodeId)> {
    let start = |name: &EntryName| {
        let entry = &project.entries[name.entry?.0 as usize];
        Some((entry.file.0, entry.start))
    };
    let nodes = project.files.iter().flat_map(|file| &file.nodes);
    let tools = nodes.flat_map(|node| if let NodeKind::Agent(agent) = &node.kind { &agent.tools[..] } else { &[] });
    let mut waiting = Vec::from_iter(tools.filter_map(start));
    let (mut reached, mut files_with_questions) = (HashSet::default(), HashSet::default());
    while let Some((index, id)) = waiting.pop() {
        if !reached.insert((index, id)) {
            continue;
        }
        let file = &project.files[index as usize];
        let node = file.node(id);
        waiting.extend(node.edges().filter_map(|edge| Some((index, edge.target?))));
        waiting.extend(node.kind.entry_names().into_iter().filter_map(start));
        if node.kind.asks_user() && files_with_questions.insert(index) {
            let globals = (0..).map(NodeId).zip(&file.nodes).filter(|(_, node)| node.global.is_some());
            waiting.extend(globals.map(|(id, _)| (index, id)));
        }
    }
    reached
}
