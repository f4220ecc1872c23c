//! Which nodes are framed together: an entry with all that its edges join it to.

use std::collections::BTreeMap;

use crate::text;
use crate::wiring::Wiring;

const TITLE_COLUMNS: usize = 48;

pub struct Group {
    pub title: String,
    pub file: String,
    pub members: Vec<usize>,
}

/// The groups of the vertices that are shown, in file order. Only calls lead from one to another.
pub fn of(wiring: &Wiring<'_>, shown: &[bool]) -> Vec<Group> {
    let mut sets = Sets((0..shown.len()).collect());
    for wire in wiring.wires.iter().filter(|wire| shown[wire.from] && !wire.kind.enters_flow()) {
        sets.join(wire.from, wire.to);
    }
    let vertices = || (0..shown.len()).filter(|&vertex| shown[vertex]);

    // Global nodes stand with the questions that they interrupt, unless those are in several groups.
    let mut askers = BTreeMap::new();
    for (vertex, hub) in vertices().filter_map(|vertex| Some((vertex, wiring.hub_after(vertex)?))) {
        let leader = sets.leader(vertex);
        if leader != sets.leader(hub) {
            askers
                .entry(hub)
                .and_modify(|only: &mut Option<_>| *only = only.filter(|&it| it == leader))
                .or_insert(Some(leader));
        }
    }
    askers.into_iter().filter_map(|(hub, only)| Some((hub, only?))).for_each(|(hub, only)| sets.join(hub, only));

    let mut titles = BTreeMap::<usize, Vec<&str>>::new();
    for entry in wiring.outline.entries.iter().filter(|entry| shown[entry.start]) {
        titles.entry(sets.leader(entry.start)).or_default().push(&entry.name);
    }
    for hub in vertices().filter(|&vertex| wiring.node(vertex).is_none()) {
        titles.entry(sets.leader(hub)).or_insert(vec!["global nodes"]);
    }
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    // Mermaid and Graphviz open a cycle at the node that they meet first, which should be the hub.
    let (hubs, nodes): (Vec<_>, Vec<_>) = vertices().partition(|&vertex| wiring.node(vertex).is_none());
    for vertex in hubs.into_iter().chain(nodes) {
        let titled = Some(sets.leader(vertex)).filter(|leader| titles.contains_key(leader));
        members.entry((wiring.file(vertex), titled.unwrap_or(usize::MAX))).or_default().push(vertex);
    }
    let group = |((file, leader), members): ((usize, usize), _)| Group {
        title: text::line(
            &titles.get(&leader).map_or("never reached".to_owned(), |names| names.join(", ")),
            TITLE_COLUMNS,
        ),
        file: text::line(&wiring.outline.files[file], TITLE_COLUMNS),
        members,
    };
    members.into_iter().map(group).collect()
}

/// Disjoint sets, each led by its least member.
struct Sets(Vec<usize>);

impl Sets {
    fn leader(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.0[one.max(other)] = one.min(other);
    }
}
