//! The command `chat`, which talks to a flow in the terminal.
//!
//! Each line is a message to one stored conversation, and takes the same way as `flowc run --conversation --message`. A run
//! that waits is left in the store while the user types, so the chat can end at any prompt and be continued later.
//!
//! What the flow says and asks goes to stdout as plain text. Prompts, notes and errors go to stderr.

mod input;

use std::env;
use std::path::Path;
use std::time::SystemTime;

use flowc_compiler::render_failure;
use flowc_flags::is_stdin;
use flowc_host::{Progress, Store, Stored, TurnError, WaitingRun, low_level};
use flowc_runtime::{StartOptions, StopSignal};
use flowc_system::attachments::add_attachment;
use flowc_vm::protocol::File;
use flowc_vm::{JsonError, Outcome, Program, RequestId, Value};
use uuid::Uuid;

use self::input::{Action, Input};
use crate::arguments::{self, CHAT_HELP};
use crate::conversation::Conversation;
use crate::exit::{CommandError, ExitStatus};
use crate::recovery::Recovery;
use crate::run::Loaded;
use crate::{ask, print, progress};

pub fn chat(arguments: &arguments::Chat) -> Result<ExitStatus, CommandError> {
    let arguments::Chat { paths, start, limits, conversation, store, host } = arguments;
    if host.record.is_some() {
        return Err(CommandError::usage(
            "--record takes one run, and a chat has many; `flowc show RUN --as-test` replays one",
        ));
    }
    if start.input.as_deref().is_some_and(is_stdin) {
        return Err(CommandError::usage("a chat reads its messages from stdin, so --input needs a file"));
    }
    let loaded = Loaded::read(paths, start, limits, conversation.is_some())?;
    let setup = loaded.set_up_host(host, None, Some(&store.path))?;
    let stop_signal = StopSignal::default();
    let input = Input::new(stop_signal.clone());
    setup.handle_interrupts();

    let id = conversation.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
    let mut chat = Chat {
        conversation: Conversation {
            id: &id,
            store: &Store::at(&store.path),
            host: &progress::show_chat(low_level::for_chat(setup.host.clone(), stop_signal.clone())),
            program: &loaded.program,
            default_entry: start.entry.as_deref(),
        },
        store_path: &store.path,
        path_prefix: &loaded.path_prefix,
        next: loaded.options.clone(),
        input,
        stop_signal,
        question: None,
        status: None,
    };
    let status = chat.converse();
    if chat.status.is_some() {
        print::note(format_args!("To continue this conversation: {}", command_to_continue(&chat.conversation)));
    }
    setup.finish().and(status)
}

/// This command, with the conversation's id and without the flags that were only for the first message.
///
/// After a handoff, `--entry` is one of those, because it would take the conversation back.
fn command_to_continue(&Conversation { id, store, program, .. }: &Conversation<'_>) -> String {
    let is_handed_off = matches!(store.handoff_entry(program, id), Ok(Some(_)));
    let mut given = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec!["flowc".to_owned()];
    while let Some(word) = given.next() {
        let flag = word.split('=').next().unwrap_or_default();
        if !(matches!(flag, "--message" | "--attach" | "--conversation") || flag == "--entry" && is_handed_off) {
            words.push(word);
        } else if flag == word {
            // The flag's value is the next word.
            given.next();
        }
    }
    print::shell_command(words.iter().map(String::as_str).chain(["--conversation", id]))
}

struct Chat<'a> {
    conversation: Conversation<'a>,
    store_path: &'a Path,
    path_prefix: &'a str,
    /// The options of the next message, with the files that have been attached to it so far.
    next: StartOptions,
    input: Input,
    stop_signal: StopSignal,
    /// The question that was shown last, if it is still open.
    question: Option<Question>,
    /// How the latest turn ended, once there has been one. It becomes the exit status.
    status: Option<ExitStatus>,
}

#[derive(Clone)]
struct Question {
    run: String,
    id: RequestId,
    is_for_user: bool,
}

impl Chat<'_> {
    fn converse(&mut self) -> Result<ExitStatus, CommandError> {
        if self.input.is_terminal {
            let id = self.conversation.id;
            print::note(format_args!(
                "This is the conversation {id}. /help lists the commands, and Ctrl-D ends the chat."
            ));
        }
        let unfinished = self.conversation.store.unfinished_run(self.conversation.id)?;
        match (self.next.message.take(), unfinished) {
            (Some(message), _) => self.take_turn(|chat| chat.send(message, SystemTime::now())),
            (None, Some(run)) => self.take_turn(|chat| chat.resume(&run, |_| Ok(()))),
            (None, None) => {}
        }
        loop {
            let prompted_at = SystemTime::now();
            match (self.input.next_action(), self.question.clone()) {
                (Action::Message(text), _) if text.is_empty() && self.next.attachments.is_empty() => {}
                // Files are the user's, so they stay for the user's next message.
                (Action::Message(text), Some(Question { run, id, is_for_user: false })) => {
                    self.take_turn(|chat| chat.resume(&run, |waiting| ask::answer(waiting, id, &text, &[])));
                }
                (Action::Message(text), _) => self.take_turn(|chat| chat.send(text, prompted_at)),
                (Action::Attach(path), _) => self.attach(&path),
                (Action::Detach, _) => self.next.attachments.clear(),
                (Action::Help, _) => print::note(CHAT_HELP),
                (Action::Invalid(error), _) => _ = print::error(error),
                (Action::Interrupt, Some(Question { run, .. })) => {
                    self.stop_signal.raise();
                    self.take_turn(|chat| chat.resume(&run, |_| Ok(())));
                    // Showing the stopped run has lowered the signal, unless the run could not be loaded.
                    if self.status != Some(ExitStatus::Success) {
                        self.stop_signal.lower();
                    }
                }
                (Action::Interrupt, None) if self.input.is_terminal => print::note("\nCtrl-D ends the chat."),
                (Action::Interrupt | Action::Exit, _) => break,
            }
        }
        if !self.next.attachments.is_empty() {
            let files = print::counted(self.next.attachments.len(), "attached file");
            print::note(format_args!("warning: the chat ended before it sent {files}"));
        }
        Ok(self.status.unwrap_or(ExitStatus::Success))
    }

    fn attach(&mut self, path: &Path) {
        match add_attachment(&mut self.next.attachments, path) {
            Ok(()) => self.next.attachments.last().and_then(File::read).into_iter().for_each(|file| {
                print::note(format_args!("{} ({}) goes with your next message", file.name, file.media_type));
            }),
            Err(error) => _ = print::error(error.into()),
        }
    }

    /// Reports an error of the turn, after which the chat goes on.
    fn take_turn(&mut self, turn: impl FnOnce(&mut Self) -> Result<ExitStatus, CommandError>) {
        self.status = Some(turn(self).unwrap_or_else(print::error));
    }

    /// If the message is refused, its files stay attached for the next try.
    fn send(&mut self, message: String, sent_at: SystemTime) -> Result<ExitStatus, CommandError> {
        let options = StartOptions { message: Some(message), ..self.next.clone() };
        let delivered = self.conversation.send(&options, sent_at, |_| {})?;
        (self.next.entry, self.next.attachments) = (None, Vec::new());
        self.show(&delivered.run, &delivered.program, &delivered.progress)
    }

    /// Continues the conversation's unfinished run without a message. `answer` may first answer one of its questions.
    fn resume(
        &mut self,
        run: &str,
        answer: impl FnOnce(&mut WaitingRun) -> Result<(), CommandError>,
    ) -> Result<ExitStatus, CommandError> {
        let Conversation { store, host, .. } = self.conversation;
        let Stored::Unfinished(mut waiting) = store.load(host, run)? else {
            self.question = None;
            return Err(TurnError::JustFinished(run.to_owned()).into());
        };
        waiting.set_limits(self.next.limits.apply(waiting.limits()));
        // After a refusal, resuming shows the question that is open now.
        answer(&mut waiting).unwrap_or_else(|refusal| _ = print::error(refusal));
        let program = waiting.program().clone();
        self.show(run, &program, &host.resume(waiting)?)
    }

    /// Shows where a run has stopped. What it said on the way has been shown already.
    fn show(&mut self, run: &str, program: &Program, progress: &Progress) -> Result<ExitStatus, CommandError> {
        self.question = None;
        match progress {
            Progress::Finished(outcome) => self.show_outcome(run, program, outcome),
            Progress::Waiting(waiting) => {
                if let Some(question) = waiting.question_for_user().or_else(|| waiting.pending().next()) {
                    self.input.discard_typed_ahead();
                    let (run, id, is_for_user) = (run.to_owned(), question.id(), question.is_for_user());
                    self.question = Some(Question { run, id, is_for_user });
                    print::result(&question.as_ask().map(ask::describe).unwrap_or_default())?;
                }
                Ok(ExitStatus::Waiting)
            }
            _ => Ok(ExitStatus::Waiting),
        }
    }

    fn show_outcome(&self, run: &str, program: &Program, outcome: &Outcome) -> Result<ExitStatus, CommandError> {
        match outcome.result() {
            // A flow that says nothing answers with what it returns.
            Ok(result) if outcome.output().is_empty() && !result.is_null() => {
                print::result(&(readable(result)? + "\n"))?
            }
            Ok(_) => {}
            Err(_) if self.stop_signal.lower() => print::note("\nThe turn was stopped."),
            Err(failure) => {
                print::rendered(&render_failure(failure, program, &print::render_options(self.path_prefix)));
                let show = Recovery::of_stored(run, self.store_path).command("show");
                print::note(format_args!("The turn failed, and you can go on. To see its steps: {show}"));
                return Ok(ExitStatus::Failure);
            }
        }
        Ok(ExitStatus::Success)
    }
}

/// Text as it is, and any other value as JSON.
fn readable(value: &Value) -> Result<String, JsonError> {
    value.as_str().map_or_else(|| value.without_file_data().to_json_pretty(), |text| Ok(text.to_owned()))
}
