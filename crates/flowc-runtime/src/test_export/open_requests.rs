//! Identifies an open request in a way that stays the same in another run of the same flows.
//!
//! A retry, a migration or a fork changes the ids and keys of requests. But a branch waits for one call and one timer at a
//! time, so the branch and the kind of request are usually enough. The exception is an agent that calls several of the host's
//! tools at once. Those calls are told apart by their names and arguments, and equal ones by their order.

use std::collections::{BTreeSet, HashMap};

use flowc_vm::protocol::TimerPurpose;
use flowc_vm::{Request, RequestId, RequestKind};
use xxhash_rust::xxh3::xxh3_64;

use crate::mock_keys::Purpose;

/// Which of the things that a branch can wait for a request is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Call(RequestKind),
    Timeout,
    Backoff,
}

impl Target {
    pub fn of(request: &Request) -> Target {
        match request.as_timer().map(|timer| timer.purpose) {
            Some(TimerPurpose::Timeout(_)) => Target::Timeout,
            Some(TimerPurpose::RetryBackoff) => Target::Backoff,
            None => Target::Call(request.kind()),
        }
    }
}

/// What is common to requests that only their order tells apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    branch: u64,
    target: Target,
    /// A hash of the tool call that the request is, approves or limits. It is 0 for any other request.
    tool_call: u64,
}

/// The place of a request among those that are open.
#[derive(Clone, Copy)]
pub(super) struct Position {
    group: Group,
    rank: usize,
}

#[derive(Default)]
pub(super) struct OpenRequests {
    members: HashMap<Group, BTreeSet<RequestId>>,
    groups: HashMap<RequestId, Group>,
}

impl OpenRequests {
    /// Adds a request. A timeout must come after the request that it limits.
    pub fn add(&mut self, request: &Request) {
        let group = self.group_of(request);
        self.groups.insert(request.id(), group);
        self.members.entry(group).or_default().insert(request.id());
    }

    pub fn remove(&mut self, id: RequestId) {
        if let Some(members) = self.groups.remove(&id).and_then(|group| self.members.get_mut(&group)) {
            members.remove(&id);
        }
    }

    pub fn position(&self, request: &Request) -> Position {
        let group = self.groups.get(&request.id()).copied().unwrap_or_else(|| self.group_of(request));
        let rank = self.members.get(&group).map_or(0, |members| members.range(..request.id()).count());
        Position { group, rank }
    }

    pub fn at(&self, position: Position) -> Option<RequestId> {
        self.members.get(&position.group)?.iter().nth(position.rank).copied()
    }

    fn group_of(&self, request: &Request) -> Group {
        let call = match Purpose::of(request) {
            Purpose::ToolCall(_) => Some(request.payload()),
            Purpose::Approval(_) => request.as_ask().map(|ask| ask.data()),
            Purpose::Own | Purpose::Summary => None,
        };
        let hash = call.map(|call| xxh3_64(call.to_json().unwrap_or_default().as_bytes()));
        let guarded = || Some(self.groups.get(&request.guarded_request()?)?.tool_call);
        Group { branch: request.branch(), target: Target::of(request), tool_call: hash.or_else(guarded).unwrap_or(0) }
    }
}
