//! Persistent bit sets: immutable sets of small integers that share their structure.
//!
//! The analysis keeps a set of variables for every point of a flow. Ordinary bit sets would need memory proportional to
//! points × variables, although neighbouring sets are nearly equal. Here a set is a trie of fixed height with 64 bits
//! in each leaf, and all tries live in one arena, [`Sets`]. Adding a member copies only the path to its leaf. A union
//! or intersection skips the subtrees that its operands share, and caches recent results. So time and memory depend on
//! the differences between sets, not on their sizes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

const BRANCH_BITS: u32 = 3;
const BRANCHES: usize = 1 << BRANCH_BITS;
const LEAF_BITS: u32 = 6;

/// A handle to a set in [`Sets`]. Equal handles mean equal sets. An operation that changes nothing returns its first
/// operand, so a solver can detect a change by comparing handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Set(u32);

impl Set {
    pub const EMPTY: Set = Set(0);
    pub const FULL: Set = Set(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    Intersection,
}

/// The arena that holds the nodes of all sets.
pub(crate) struct Sets {
    height: u32,
    leaves: Vec<u64>,
    branches: Vec<[Set; BRANCHES]>,
    /// A direct-mapped cache of recent results, indexed by the hash of the operands.
    cache: Vec<((Operation, Set, Set), Set)>,
}

impl Sets {
    /// Creates an arena for sets whose members are less than `limit`.
    pub fn new(limit: usize) -> Sets {
        let bits = limit.next_power_of_two().ilog2();
        Sets {
            height: bits.saturating_sub(LEAF_BITS).div_ceil(BRANCH_BITS),
            leaves: vec![0, u64::MAX],
            branches: vec![[Set::EMPTY; BRANCHES], [Set::FULL; BRANCHES]],
            cache: vec![((Operation::Union, Set::EMPTY, Set::EMPTY), Set::EMPTY); 1 << bits.min(16)],
        }
    }

    pub fn contains(&self, set: Set, member: u32) -> bool {
        let descend = |set: Set, level| self.branches[set.0 as usize][branch_of(member, level)];
        self.leaves[(1..=self.height).rev().fold(set, descend).0 as usize] & bit_of(member) != 0
    }

    pub fn with(&mut self, set: Set, member: u32) -> Set {
        if self.contains(set, member) { set } else { self.insert(set, member, self.height) }
    }

    pub fn union(&mut self, one: Set, other: Set) -> Set {
        self.combine(Operation::Union, one, other, self.height)
    }

    pub fn intersection(&mut self, one: Set, other: Set) -> Set {
        self.combine(Operation::Intersection, one, other, self.height)
    }

    /// Returns the members of `set` that are not in `earlier`, in ascending order. It is fast if one set was derived
    /// from the other.
    pub fn added(&self, set: Set, earlier: Set) -> Vec<u32> {
        let mut members = Vec::new();
        self.collect(set, earlier, self.height, 0, &mut members);
        members
    }

    fn collect(&self, set: Set, earlier: Set, level: u32, prefix: u32, members: &mut Vec<u32>) {
        if set == earlier || set == Set::EMPTY {
            return;
        }
        if level == 0 {
            let bits = self.leaves[set.0 as usize] & !self.leaves[earlier.0 as usize];
            return members.extend((0..64).filter(|&bit| bits & bit_of(bit) != 0).map(|bit| prefix << LEAF_BITS | bit));
        }
        let pairs = self.branches[set.0 as usize].into_iter().zip(self.branches[earlier.0 as usize]);
        for (branch, (set, earlier)) in (0..).zip(pairs) {
            self.collect(set, earlier, level - 1, prefix << BRANCH_BITS | branch, members);
        }
    }

    fn insert(&mut self, set: Set, member: u32, level: u32) -> Set {
        if level == 0 {
            let bits = self.leaves[set.0 as usize] | bit_of(member);
            return reuse_or_add(&mut self.leaves, bits, []);
        }
        let mut children = self.branches[set.0 as usize];
        let child = &mut children[branch_of(member, level)];
        *child = self.insert(*child, member, level - 1);
        reuse_or_add(&mut self.branches, children, [])
    }

    fn combine(&mut self, operation: Operation, one: Set, other: Set, level: u32) -> Set {
        let (neutral, absorbing) = match operation {
            Operation::Union => (Set::EMPTY, Set::FULL),
            Operation::Intersection => (Set::FULL, Set::EMPTY),
        };
        if one == other || other == neutral || one == absorbing {
            return one;
        }
        if one == neutral || other == absorbing {
            return other;
        }
        if level == 0 {
            let (left, right) = (self.leaves[one.0 as usize], self.leaves[other.0 as usize]);
            let bits = if operation == Operation::Union { left | right } else { left & right };
            return reuse_or_add(&mut self.leaves, bits, [one, other]);
        }
        let key = (operation, one, other);
        let slot = FixedState::default().hash_one(key) as usize & (self.cache.len() - 1);
        if self.cache[slot].0 == key {
            return self.cache[slot].1;
        }
        let (left, right) = (self.branches[one.0 as usize], self.branches[other.0 as usize]);
        let children = std::array::from_fn(|at| self.combine(operation, left[at], right[at], level - 1));
        let result = reuse_or_add(&mut self.branches, children, [one, other]);
        self.cache[slot] = (key, result);
        result
    }
}

fn reuse_or_add<T: PartialEq, const N: usize>(store: &mut Vec<T>, content: T, candidates: [Set; N]) -> Set {
    candidates.into_iter().find(|candidate| store[candidate.0 as usize] == content).unwrap_or_else(|| {
        store.push(content);
        Set(store.len() as u32 - 1)
    })
}

fn branch_of(member: u32, level: u32) -> usize {
    (member >> (LEAF_BITS + BRANCH_BITS * (level - 1))) as usize % BRANCHES
}

fn bit_of(member: u32) -> u64 {
    1 << (member % 64)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn agrees_with_ordinary_sets(
            limit in prop::sample::select(vec![1u32, 64, 65, 513, 40_000]),
            steps in prop::collection::vec((0..4, any::<usize>(), any::<usize>(), any::<u32>()), 0..80),
        ) {
            let mut sets = Sets::new(limit as usize);
            let mut made = vec![(Set::EMPTY, BTreeSet::new())];
            for (operation, one, other, member) in steps {
                let ((one, left), (other, right)) = (&made[one % made.len()], &made[other % made.len()]);
                let member = member % limit;
                let (set, expected) = match operation {
                    0 => (sets.union(*one, *other), left | right),
                    1 => (sets.intersection(*one, *other), left & right),
                    _ => (sets.with(*one, member), left | &BTreeSet::from([member])),
                };
                prop_assert_eq!(sets.added(set, Set::EMPTY), Vec::from_iter(expected.iter().copied()));
                prop_assert_eq!(sets.added(set, *one), Vec::from_iter(&expected - left));
                prop_assert_eq!(sets.contains(set, member), expected.contains(&member));
                made.push((set, expected));
            }
        }
    }
}
