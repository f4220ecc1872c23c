//! The state of one line of control: the root flow, or a branch.

use smallvec::SmallVec;

use super::{AgentState, NodeState, RequestId};
use crate::Value;
use crate::bytecode::{Agent, Image, Op};
use crate::cold_field::ColdField;
use crate::value::Footprint;

pub(crate) type FiberId = u32;

pub(crate) struct Fiber {
    /// Always an object.
    pub dictionary: Value,
    /// The locals and then the operands of each call, outermost first.
    pub stack: ColdField<Vec<Value>>,
    pub frame: Frame,
    pub callers: ColdField<Vec<Frame>>,
    pub state: State,
    pub branch: BranchInfo,
}

/// Where a fiber stands among the others. The root's is the default.
#[derive(Clone, Copy, Default)]
pub(crate) struct BranchInfo {
    pub parent: Option<FiberId>,
    /// Its place in the parent's results.
    pub index: u32,
    /// Its place in the parent's `children`.
    pub position: u32,
    /// The calls and branches around its first call.
    pub depth: u32,
    /// Unique in the run.
    pub number: u64,
    /// The number of the branch whose session id it has.
    pub session: u64,
    pub parent_session: Option<u64>,
    /// The fiber whose session store it uses.
    pub store: FiberId,
    /// How many tool calls of models it is inside, those of its ancestors included.
    pub open_tool_calls: u32,
}

pub(crate) struct Frame {
    pub entry: u32,
    /// The instruction after the one that is running, waiting or calling.
    pub next: u32,
    /// Where its locals start in the stack.
    pub base: u32,
    /// Whether the `start` node's `onError` has been taken.
    pub recovered: bool,
    pub attempt: u32,
    /// The number behind `command.key`.
    pub visit: u64,
    pub node_state: Option<Box<NodeState>>,
}

pub(crate) enum State {
    Running,
    Awaiting {
        request: RequestId,
        timeout: Option<RequestId>,
    },
    /// Waiting to try again.
    Sleeping(RequestId),
    Joining(Box<Join>),
    /// Waiting for its turn to run a script again, because the session changed under it.
    Queued,
}

/// A `parallel` or `parallelContext` node under way.
pub(crate) struct Join {
    pub elements: Value,
    pub arguments: Vec<Value>,
    /// One for each branch, null until it has ended.
    pub results: Vec<Value>,
    pub started: u32,
    /// The number of the first branch; zero until the scheduler has seen the join.
    pub first: u64,
    pub children: Vec<FiberId>,
}

/// The data that fibers share.
#[derive(Clone)]
pub(crate) struct Stores {
    /// By the id of the fiber that owns each; the root's is first.
    pub sessions: SmallVec<[Value; 1]>,
    pub agents: ColdField<Value>,
    pub conversation: ColdField<Value>,
    /// The custom variables: an array, which threads share, or null if there are none.
    pub variables: ColdField<Value>,
}

impl Stores {
    #[inline]
    pub fn variables(&self) -> &[Value] {
        self.variables.as_array().unwrap_or_default()
    }
}

impl Frame {
    pub const HIGHEST_BASE: usize = u32::MAX as usize / 2;

    #[inline]
    pub fn new(entry: u32, next: u32, base: usize) -> Frame {
        Frame { entry, next, base: base as u32, recovered: false, attempt: 1, visit: 0, node_state: None }
    }

    /// The agent that this frame is on, if it has made a call or has just had control back from one.
    #[inline]
    pub fn agent<'a>(&self, image: &'a Image) -> Option<&'a Agent> {
        self.node_state.as_ref()?;
        if let Op::Agent { agent } = &image.code[self.next as usize - 1] { Some(agent) } else { None }
    }

    /// The progress of the `agent` node that this frame is on, if it has begun.
    pub fn agent_state(&self) -> Option<&AgentState> {
        self.node_state.as_deref()?.as_agent()
    }

    /// Pushes the locals of a call of `entry`, all unset, and gives its frame.
    #[inline]
    pub fn open(image: &Image, entry: u32, stack: &mut Vec<Value>) -> Frame {
        let base = stack.len();
        stack.resize_with(base + image.unit_of(entry).locals.len(), || Value::UNSET);
        Frame::new(entry, image.entries[entry as usize].start.0, base)
    }
}

impl Fiber {
    /// A fiber about to run `entry`. Parameters beyond `arguments` are null.
    #[inline]
    pub fn new(image: &Image, entry: u32, dictionary: Value, arguments: &[Value], branch: BranchInfo) -> Fiber {
        let mut stack = Vec::new();
        let frame = Frame::open(image, entry, &mut stack);
        for (position, slot) in image.entries[entry as usize].parameters.iter().enumerate() {
            stack[slot.0 as usize] = arguments.get(position).cloned().unwrap_or_default();
        }
        Fiber { dictionary, stack: stack.into(), frame, callers: ColdField::default(), state: State::Running, branch }
    }

    /// Drops the locals first, since one that holds the dictionary would make the next write to it a copy.
    pub fn into_dictionary(self) -> Value {
        self.dictionary
    }

    /// The calls and branches around the running call.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.branch.depth + self.callers.len() as u32
    }

    /// Drops the running call. False if it is the first, which stays.
    #[inline(always)]
    pub fn leave_frame(&mut self) -> bool {
        let Some(caller) = self.callers.pop() else { return false };
        while self.stack.len() > self.frame.base as usize
            && let Some(value) = self.stack.pop()
        {
            value.discard();
        }
        self.frame = caller;
        true
    }

    /// The requests that it waits for.
    pub fn awaited(&self) -> impl Iterator<Item = RequestId> + use<> {
        let ids = match self.state {
            State::Awaiting { request, timeout } => [Some(request), timeout],
            State::Sleeping(timer) => [Some(timer), None],
            State::Running | State::Joining(_) | State::Queued => [None, None],
        };
        ids.into_iter().flatten()
    }

    pub fn measure(&self, footprint: &mut Footprint) {
        footprint.bytes += size_of::<Fiber>() + size_of_val(&self.callers[..]);
        footprint.add(&self.dictionary);
        footprint.add_list(&self.stack);
        for state in self.callers.iter().chain([&self.frame]).filter_map(|frame| frame.node_state.as_ref()) {
            state.measure(footprint);
        }
        if let State::Joining(join) = &self.state {
            footprint.add(&join.elements);
            footprint.add_list(&join.arguments);
            footprint.add_list(&join.results);
        }
    }
}
