//! A read-only view of a run, for debuggers and status pages.
//!
//! The view borrows the run and copies none of its data, so taking one is cheap and changes nothing. It shows the
//! scheduler's fibers under the names that the language uses: a fiber is a branch, and a frame is a call. The
//! compiler's own locals, such as the cursors of loops, are left out.

use std::fmt;

use super::{Fiber, Frame, Run, RunState, State};
use crate::{Object, Place, RequestId, Value};

/// Stands in for a store that is not an object, which only a damaged snapshot can cause.
static EMPTY: Object = Object::new();

impl Run {
    /// Shows where the run is: its branches, their calls and their variables. Tracing does not need to be on.
    ///
    /// ```
    /// use flowc_vm::{BranchState, Start, Value};
    /// # let mut sources = flowc_compiler::Sources::new();
    /// # sources.add_flow("Shop.flow.yaml", "nodes:
    /// #   main: {type: start, label: Main, next: check}
    /// #   check: {type: runFlow, flowName: Shop-Approve, args: {total: 120}}
    /// #   approve: {type: start, label: Approve, params: [{name: total}], next: boss}
    /// #   boss: {type: ask, prompt: 'Approve {{ total }}?'}");
    /// # let program = flowc_compiler::compile(&sources)?.program;
    ///
    /// let mut run = program.start("Shop-Main", Start::new())?;
    /// run.advance();
    ///
    /// let root = run.inspect().branches().next().unwrap();
    /// assert!(matches!(root.state(), BranchState::Waiting { .. }));
    /// let nodes: Vec<_> = root.frames().map(|frame| frame.place().node().to_owned()).collect();
    /// assert_eq!(nodes, ["check", "boss"]);
    /// let innermost = root.frames().last().unwrap();
    /// assert_eq!(Vec::from_iter(innermost.locals()), [("total", &Value::from(120))]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// A value that you clone from the view is shared with the run. While you keep the clone, the run must copy that
    /// value before it changes it, which costs steps.
    pub fn inspect(&self) -> RunView<'_> {
        RunView { run: &self.0 }
    }
}

/// A run at one moment. See [`Run::inspect`].
#[derive(Clone, Copy)]
pub struct RunView<'a> {
    run: &'a RunState,
}

/// The root flow or one branch that is under way.
#[derive(Clone, Copy)]
pub struct BranchView<'a> {
    run: &'a RunState,
    fiber: &'a Fiber,
}

/// One call of an entry that is under way.
#[derive(Clone, Copy)]
pub struct FrameView<'a> {
    branch: BranchView<'a>,
    depth: usize,
}

/// What a branch is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BranchState {
    /// It goes on when the run is advanced.
    Ready,
    /// It waits for the answer to a request. An answer that has been given takes effect when the run is advanced.
    #[non_exhaustive]
    Waiting {
        /// The request. [`Run::pending`] has its details until it is answered.
        request: RequestId,
        /// The timer of the node's `timeoutMs`, if it has one.
        timeout: Option<RequestId>,
    },
    /// It waits before the next attempt of a node with `retry`.
    #[non_exhaustive]
    Backoff {
        /// The timer that ends the wait.
        timer: RequestId,
    },
    /// It is at a `parallel` or `parallelContext` node, and waits for that node's branches.
    #[non_exhaustive]
    Joining {
        /// The numbers of the branches that are under way, in ascending order.
        branches: Vec<u64>,
        /// How many branches have been started, including those that have ended.
        started: usize,
        /// How many branches the node has in all.
        total: usize,
    },
    /// Its script must run again, because another branch changed the session, and it waits for its turn to do so.
    Queued,
    /// The run is over. Only the root flow is shown then, and it has no frames.
    Finished,
}

impl<'a> RunView<'a> {
    /// The root flow and every branch that is under way, in the order of their numbers.
    pub fn branches(self) -> impl ExactSizeIterator<Item = BranchView<'a>> {
        let run = self.run;
        let mut fibers = if run.result.is_some() { vec![&run.fibers[0]] } else { run.fibers.iter().collect() };
        fibers.sort_unstable_by_key(|fiber| fiber.branch.number);
        fibers.into_iter().map(move |fiber| BranchView { run, fiber })
    }

    /// The root flow's dictionary.
    pub fn dictionary(self) -> &'a Object {
        object(&self.run.fibers[0].dictionary)
    }

    /// The run's session store.
    pub fn session(self) -> &'a Object {
        object(&self.run.stores.sessions[0])
    }

    /// The `agent.` variables, as one object for each controller that has set any.
    pub fn agent_variables(self) -> &'a Object {
        object(&self.run.stores.agents)
    }

    /// The `conv.` variables.
    pub fn conversation_variables(self) -> &'a Object {
        object(&self.run.stores.conversation)
    }

    /// The view as JSON: `{branches, session, agent, conv}`.
    pub fn to_value(self) -> Value {
        Value::record([
            ("branches", self.branches().map(BranchView::to_value).collect()),
            ("session", self.session().clone().into()),
            ("agent", self.agent_variables().clone().into()),
            ("conv", self.conversation_variables().clone().into()),
        ])
    }
}

impl<'a> BranchView<'a> {
    /// The branch's number, as in events and requests. The root flow's is 0.
    pub fn number(self) -> u64 {
        self.fiber.branch.number
    }

    /// The number of the branch that started this one. The root flow has no parent.
    pub fn parent(self) -> Option<u64> {
        Some(self.run.fibers.get(self.fiber.branch.parent?)?.branch.number)
    }

    /// The position of the branch in the result of the node that started it, from 0. The root flow has none.
    pub fn index(self) -> Option<u32> {
        self.fiber.branch.parent.map(|_| self.fiber.branch.index)
    }

    /// What the branch is doing, and what it waits for.
    pub fn state(self) -> BranchState {
        match &self.fiber.state {
            _ if self.run.result.is_some() => BranchState::Finished,
            State::Running => BranchState::Ready,
            &State::Awaiting { request, timeout } => BranchState::Waiting { request, timeout },
            State::AwaitingTools => {
                let oldest = self.fiber.awaited_with_timeouts().first().copied();
                oldest.map_or(BranchState::Ready, |(request, timeout)| BranchState::Waiting { request, timeout })
            }
            &State::Sleeping(timer) => BranchState::Backoff { timer },
            State::Joining(join) => {
                let mut branches = Vec::from_iter(join.children.iter().map(|&id| self.run.fibers[id].branch.number));
                branches.sort_unstable();
                BranchState::Joining { branches, started: join.started as usize, total: join.results.len() }
            }
            State::Queued => BranchState::Queued,
        }
    }

    /// The calls that are under way in this branch, outermost first.
    pub fn frames(self) -> impl DoubleEndedIterator<Item = FrameView<'a>> + ExactSizeIterator {
        let count = if self.run.result.is_some() { 0 } else { self.fiber.callers.len() + 1 };
        (0..count).map(move |depth| FrameView { branch: self, depth })
    }

    /// The branch's own dictionary.
    pub fn dictionary(self) -> &'a Object {
        object(&self.fiber.dictionary)
    }

    /// The session store that the branch uses. It is the run's, unless the branch is inside one with `session: fresh`.
    pub fn session(self) -> &'a Object {
        self.run.stores.sessions.get(self.fiber.branch.store as usize).map_or(&EMPTY, object)
    }

    /// The branch as JSON: `{branch, parent, index, state, waitsFor, frames, dictionary}`, and `session` if that is not
    /// the run's.
    pub fn to_value(self) -> Value {
        let id = |id: RequestId| Value::from(id.to_string());
        let count = |count: usize| Value::count(count as u64);
        let (state, waits_for) = match self.state() {
            BranchState::Ready => ("ready", Value::NULL),
            BranchState::Waiting { request, timeout } => {
                ("waiting", Value::record([("request", id(request)), ("timeout", timeout.map(id).unwrap_or_default())]))
            }
            BranchState::Backoff { timer } => ("backoff", Value::record([("timer", id(timer))])),
            BranchState::Joining { branches, started, total } => {
                let branches = branches.into_iter().map(Value::count).collect();
                (
                    "joining",
                    Value::record([("branches", branches), ("started", count(started)), ("total", count(total))]),
                )
            }
            BranchState::Queued => ("queued", Value::NULL),
            BranchState::Finished => ("finished", Value::NULL),
        };
        let mut fields = Object::from([
            ("branch", Value::count(self.number())),
            ("parent", self.parent().map(Value::count).unwrap_or_default()),
            ("index", self.index().map(Value::from).unwrap_or_default()),
            ("state", state.into()),
            ("waitsFor", waits_for),
            ("frames", self.frames().map(FrameView::to_value).collect()),
            ("dictionary", self.dictionary().clone().into()),
        ]);
        if self.fiber.branch.store != 0 {
            fields.insert("session", self.session().clone().into());
        }
        fields.into()
    }
}

impl<'a> FrameView<'a> {
    /// The entry that was called, and the node that the call is in or is about to enter.
    pub fn place(self) -> Place {
        Place::new(&self.branch.run.program, self.branch.fiber.site(self.depth))
    }

    /// The locals that are set, by name. They include the parameters, `result` and, if the flow reads it, `exc`.
    pub fn locals(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let frame = self.frame();
        let names = self.branch.run.program.0.image.unit_of(frame.entry).locals.iter().map(|name| name.as_str());
        let values = &self.branch.fiber.stack[frame.base as usize..];
        names.zip(values).filter(|(name, value)| !name.starts_with('#') && !value.is_unset())
    }

    /// The call as JSON: `{flow, node, type, locals}`.
    pub fn to_value(self) -> Value {
        let place = self.place();
        let locals: Object = self.locals().map(|(name, value)| (name, value.clone())).collect();
        Value::record([
            ("flow", place.flow().into()),
            ("node", place.node().into()),
            ("type", place.node_type().into()),
            ("locals", locals.into()),
        ])
    }

    fn frame(self) -> &'a Frame {
        self.branch.fiber.callers.get(self.depth).unwrap_or(&self.branch.fiber.frame)
    }
}

fn object(store: &Value) -> &Object {
    store.as_object().unwrap_or(&EMPTY)
}

impl fmt::Debug for RunView<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.branches()).finish()
    }
}

impl fmt::Debug for BranchView<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("BranchView");
        fields.field("number", &self.number()).field("state", &self.state());
        fields.field("frames", &Vec::from_iter(self.frames())).finish_non_exhaustive()
    }
}

impl fmt::Debug for FrameView<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().fmt(formatter)
    }
}
