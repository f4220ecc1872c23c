//! Divides the graph into clusters, which are drawn as frames around their nodes.
//!
//! A cluster is a connected component of the graph without its call edges: an entry together with every node that
//! ordinary edges join it to. Entries that share nodes therefore share a cluster, and only calls lead from one cluster
//! to another. The nodes of a file that no entry is joined to form one more cluster, "never reached".

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use crate::graph::FlowGraph;
use crate::text;

const TITLE_COLUMNS: usize = 48;

pub struct Cluster {
    pub title: String,
    pub file: String,
    pub members: Vec<usize>,
}

/// The clusters of the vertices that are shown, in the order of their files and then of their first vertices.
pub fn of(graph: &FlowGraph<'_>, shown: &[bool]) -> Vec<Cluster> {
    let component = components(graph, shown);
    let (replies, nodes): (Vec<_>, Vec<_>) =
        (0..shown.len()).filter(|&vertex| shown[vertex]).partition(|&vertex| graph.node(vertex).is_none());

    let mut titles = BTreeMap::<usize, Vec<&str>>::new();
    for entry in graph.outline.entries.iter().filter(|entry| shown[entry.start]) {
        titles.entry(component[entry.start]).or_default().push(&entry.name);
    }
    for &reply in &replies {
        titles.entry(component[reply]).or_insert(vec!["global nodes"]);
    }
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    // Mermaid and Graphviz break a cycle at the node that they meet first, which should be the reply vertex.
    for vertex in replies.into_iter().chain(nodes) {
        let titled = Some(component[vertex]).filter(|component| titles.contains_key(component));
        members.entry((graph.file(vertex), titled.unwrap_or(usize::MAX))).or_default().push(vertex);
    }
    let cluster = |((file, component), members): ((usize, usize), _)| {
        let title = titles.get(&component).map_or("never reached".to_owned(), |names| names.join(", "));
        let file = &graph.outline.files[file];
        Cluster { title: text::line(&title, TITLE_COLUMNS), file: text::line(file, TITLE_COLUMNS), members }
    };
    members.into_iter().map(cluster).collect()
}

/// For each vertex, the lowest vertex of its component.
fn components(graph: &FlowGraph<'_>, shown: &[bool]) -> Vec<usize> {
    let mut sets = UnionFind::new(shown.len());
    for (from, to, _) in graph.edges().filter(|&(from, _, edge)| shown[from] && !edge.kind.enters_flow()) {
        sets.union(from, to);
    }

    // Global nodes are drawn with the questions that they interrupt, unless those are in several components.
    let mut questions = BTreeMap::<usize, BTreeSet<usize>>::new();
    for vertex in (0..shown.len()).filter(|&vertex| shown[vertex]) {
        if let Some(reply) = graph.reply_vertex_after(vertex).filter(|&reply| !sets.equiv(vertex, reply)) {
            questions.entry(reply).or_default().insert(sets.find(vertex));
        }
    }
    for (reply, components) in questions {
        if let [only] = Vec::from_iter(components)[..] {
            sets.union(reply, only);
        }
    }

    let mut lowest = BTreeMap::new();
    sets.into_labeling().into_iter().enumerate().map(|(vertex, label)| *lowest.entry(label).or_insert(vertex)).collect()
}
