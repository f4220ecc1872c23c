//! Gives a user's message to a conversation whose run is unfinished.
//!
//! The message answers the run's question for the user. If a deadline has passed, the run first takes its timeouts, and
//! the message goes to whatever follows them: another question or, if the run ends, the conversation's next run.
//!
//! Taking timeouts may call models and tools, so a [`Turn`] keeps the message between resumes. [`Turn::resume`] does the
//! resuming itself. A caller with an event loop of its own calls [`Turn::offer_message`] before each resume instead.

use std::time::SystemTime;

use flowc_runtime::{MessageRoute, RefusedAnswer};
use flowc_store::StoreError;
use flowc_vm::{Answer, InvalidAnswer, Outcome, Value};

use crate::error::RunError;
use crate::host::Host;
use crate::progress::{Progress, WaitingRun};
use crate::store::{Store, Stored};

/// A user's message on its way to the unfinished run of a conversation.
///
/// ```
/// use std::time::SystemTime;
///
/// use flowc_host::{Host, Project, Store, Turn, TurnEnd};
/// use flowc_vm::Start;
/// # let folder = tempfile::tempdir()?;
/// # let store = Store::at(folder.path().join("store.db"));
/// # let project = Project::from_texts([("Chat.flow.yaml", "nodes:
/// #   main: {type: start, label: Main, next: who}
/// #   who: {type: ask, prompt: Who is there, next: greet}
/// #   greet: {type: say, text: 'Hello {{ result }}'}")]);
/// # let program = flowc_compiler::compile(project.sources())?.program;
///
/// let host = Host::new();
/// store.run(&host, &program, "Chat-Main", Start::new().message("Hi"), Some("c1"))?;
///
/// let run = store.unfinished_run("c1")?.expect("it waits for a name");
/// let (turn, waiting) = Turn::begin(&store, &host, &run, Some("Ann"), SystemTime::now())?;
/// let TurnEnd::Continued(progress) = turn.resume(&host, waiting)? else { unreachable!() };
/// assert_eq!(progress.finished().unwrap().output(), ["Hello Ann".into()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Turn {
    /// It is `None` once it has answered a question.
    message: Option<String>,
    attachments: Vec<Value>,
    /// How many texts the run had output when it was loaded. The user has seen those.
    seen_output: usize,
}

/// What became of a [`Turn`].
#[derive(Debug)]
pub enum TurnEnd {
    /// The run took the message, if there was one, and went this far.
    Continued(Progress),
    /// The run ended after a timeout, so the message is unused. Start the conversation's next run with it.
    TimedOut {
        /// How the run ended.
        outcome: Outcome,
        /// What the run output after the timeout, which the user has not seen.
        unseen_output: Vec<Value>,
    },
}

/// Why a [`Turn`] could not be taken.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// The run with this id finished before it could be loaded.
    #[error("another process has just finished the conversation's run {0}; try again")]
    JustFinished(String),
    /// The run with this id was saved after the message was sent, so the message may be meant for an earlier question.
    #[error("another process has taken the run {0} further since this answer was given, so it is not used")]
    Stale(String),
    /// The run with this id was interrupted, or its questions are all for other people.
    #[error("the conversation's run {0} is unfinished but does not wait on the user, so the message is not used")]
    NotWaitingOnUser(String),
    /// The message is not a valid answer. The question stays open.
    #[error(transparent)]
    Refused(#[from] RefusedAnswer),
    /// One of the message's attachments is not a file.
    #[error(transparent)]
    Attachment(#[from] InvalidAnswer),
    /// The run could not be loaded, resumed or saved.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<StoreError> for TurnError {
    fn from(error: StoreError) -> Self {
        TurnError::Run(error.into())
    }
}

impl Turn {
    /// Loads the run that [`Store::unfinished_run`] has named, for a message that was sent at `sent_at`.
    ///
    /// Without a message, the turn only continues the run.
    pub fn begin(
        store: &Store,
        host: &Host,
        run: &str,
        message: Option<&str>,
        sent_at: SystemTime,
    ) -> Result<(Turn, WaitingRun), TurnError> {
        let Stored::Unfinished(waiting) = store.load(host, run)? else {
            return Err(TurnError::JustFinished(run.to_owned()));
        };
        if message.is_some() && store.has_changed_since(run, sent_at)? {
            return Err(TurnError::Stale(run.to_owned()));
        }
        let (message, seen_output) = (message.map(str::to_owned), waiting.output().len());
        Ok((Turn { message, attachments: Vec::new(), seen_output }, waiting))
    }

    /// Attaches a file to the message, as [`Start::attach`](flowc_vm::Start::attach) does for one that starts a run.
    #[must_use]
    pub fn attach(mut self, file: Value) -> Turn {
        self.message.get_or_insert_default();
        self.attachments.push(file);
        self
    }

    /// Gives the message to the run and resumes it, as [`Host::resume`] does.
    pub fn resume(mut self, host: &Host, mut waiting: WaitingRun) -> Result<TurnEnd, TurnError> {
        loop {
            self.offer_message(&mut waiting)?;
            waiting = match host.resume(waiting)? {
                Progress::Waiting(waiting) if self.has_message() => waiting,
                Progress::Finished(outcome) if self.has_message() => {
                    return Ok(TurnEnd::TimedOut { unseen_output: self.unseen_output(&outcome), outcome });
                }
                progress => return Ok(TurnEnd::Continued(progress)),
            };
        }
    }

    /// Answers the run's question for the user with the message, unless the run has to take a timeout first.
    ///
    /// Resume the run next. If it stops to wait and the turn still [has its message](Self::has_message), call this again.
    pub fn offer_message(&mut self, waiting: &mut WaitingRun) -> Result<(), TurnError> {
        let Some(message) = self.message.as_deref() else { return Ok(()) };
        match waiting.route_message() {
            MessageRoute::Answer(question) => {
                waiting.answer(question, Answer::result(message.into()).with_attachments(&self.attachments)?)?;
                self.message = None;
                Ok(())
            }
            MessageRoute::AfterTimeouts => Ok(()),
            MessageRoute::NotWaitingOnUser => Err(TurnError::NotWaitingOnUser(waiting.id().to_owned())),
        }
    }

    /// Whether the message is still unused. If the run has finished, the message starts the conversation's next run.
    pub fn has_message(&self) -> bool {
        self.message.is_some()
    }

    /// What a run that has finished output during this turn.
    pub fn unseen_output(&self, outcome: &Outcome) -> Vec<Value> {
        outcome.output().iter().skip(self.seen_output).cloned().collect()
    }
}
