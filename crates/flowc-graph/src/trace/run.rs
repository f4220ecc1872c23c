//! The branches of one run: which node started each, and what each waits for.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Tally;
use super::branch::{Branch, Place, Wait};
use crate::wiring::{Kind, Wiring};

#[derive(Default)]
pub struct Run {
    branches: BTreeMap<u64, Branch>,
    /// A node numbers all its branches at once and starts the first at once, so each block of numbers is known by
    /// its first. This gives the node.
    forks: BTreeMap<u64, usize>,
    /// The branch of each open request, and whether it is a timer.
    requests: HashMap<String, (u64, bool)>,
    /// The branch that last did anything.
    active: u64,
    /// The node of the last event, if that was a visit.
    just_visited: Option<usize>,
    /// The trace begins in the middle, as that of a resumed run does.
    is_partial: bool,
}

impl Run {
    /// Fails with the node from which nothing leads to `place`.
    pub fn visit(&mut self, number: u64, place: Place, wiring: &Wiring<'_>, tally: &mut Tally) -> Result<(), usize> {
        self.is_partial |= self.branches.is_empty() && (number != 0 || place.node != place.start);
        match self.branches.get_mut(&number) {
            Some(branch) => branch.go_to(place, wiring, tally)?,
            None => {
                if let Some(wire) = self.fork_into(number, place, wiring) {
                    tally.wires[wire] += 1;
                }
                self.branches.insert(number, Branch::new(place, self.is_partial));
            }
        }
        tally.vertices[place.node].entered += 1;
        (self.active, self.just_visited) = (number, Some(place.node));
        Ok(())
    }

    /// The wire by which a new branch began.
    fn fork_into(&mut self, number: u64, place: Place, wiring: &Wiring<'_>) -> Option<usize> {
        let wire_from = |node| wiring.between(node, place.node, Kind::Fork);
        let as_sibling = self.forks.range(..number).next_back().and_then(|(_, &node)| wire_from(node));
        let Some((node, wire)) = self.just_visited.and_then(|node| Some((node, wire_from(node)?))) else {
            return as_sibling;
        };
        // A branch may also end at a node that has nothing to clone, and be followed by its sibling.
        let was_empty = wiring.outline.nodes[node].kind == "parallelContext"
            && self.active != 0
            && self.branches.get(&self.active).is_some_and(|branch| branch.can_end(wiring))
            && number.checked_sub(1).is_some_and(|previous| self.branches.contains_key(&previous));
        if was_empty && as_sibling.is_some() {
            return as_sibling;
        }
        self.forks.insert(number, node);
        Some(wire)
    }

    pub fn request(
        &mut self,
        id: String,
        is_timer: bool,
        number: u64,
        place: Place,
        wiring: &Wiring<'_>,
        tally: &mut Tally,
    ) {
        self.is_partial |= !self.branches.contains_key(&number);
        let branch = self.branches.entry(number).or_insert_with(|| {
            tally.vertices[place.node].entered += 1;
            Branch::new(place, true)
        });
        branch.wait_at(place, wiring, tally);
        self.requests.insert(id, (number, is_timer));
        (self.active, self.just_visited) = (number, None);
    }

    /// A timer that runs out is a timeout, unless another attempt follows.
    pub fn answer(&mut self, id: &str, is_error: bool) {
        let Some((number, is_timer)) = self.requests.remove(id) else {
            self.is_partial = true;
            return;
        };
        if let Some(branch) = self.branches.get_mut(&number) {
            branch.hear(if is_error || is_timer { Wait::Failed } else { Wait::Answered });
        }
        (self.active, self.just_visited) = (number, None);
    }

    pub fn cancel(&mut self, id: &str) {
        self.requests.remove(id);
    }

    pub fn finish(self, wiring: &Wiring<'_>, tally: &mut Tally) {
        let live: HashSet<u64> = self.requests.values().map(|(number, _)| *number).chain([self.active]).collect();
        for (number, branch) in &self.branches {
            branch.finish(live.contains(number), wiring, tally);
        }
    }
}
