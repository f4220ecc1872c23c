//! Waits for the user's next line or for Ctrl-C, and tells the chat's commands from messages.
//!
//! Reading stdin cannot be interrupted, so a thread does it. That thread reads only when it is asked to, which leaves lines
//! that were typed ahead in the terminal, where they can be discarded.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{env, thread};

use flowc_runtime::StopSignal;

use crate::exit::CommandError;
use crate::terminal::{LineReader, PROMPT, Typed};
use crate::{interrupt, print};

/// What the user has done.
pub enum Action {
    Message(String),
    Attach(PathBuf),
    Detach,
    Help,
    Interrupt,
    Exit,
    Invalid(CommandError),
}

/// What the chat waits for.
enum Event {
    /// The thread has finished reading, and gives the reader back.
    Read(Box<LineReader>, Typed),
    /// The process has received SIGINT.
    Signal,
}

pub struct Input {
    pub is_terminal: bool,
    stop_signal: StopSignal,
    /// It is `None` while the thread has it.
    reader: Option<Box<LineReader>>,
    to_thread: Sender<Box<LineReader>>,
    events: Receiver<Event>,
}

impl Input {
    /// From now on, Ctrl-C raises `stop_signal`. If that is still raised, Ctrl-C ends the process.
    pub fn new(stop_signal: StopSignal) -> Input {
        let ((to_thread, readers), (sender, events)) = (channel::<Box<LineReader>>(), channel());
        let (signal, interrupts) = (stop_signal.clone(), sender.clone());
        interrupt::intercept_ctrl_c(move || !signal.raise() && interrupts.send(Event::Signal).is_ok());
        thread::spawn(move || {
            readers.iter().try_for_each(|mut reader| {
                let typed = reader.read();
                sender.send(Event::Read(reader, typed))
            })
        });
        let reader = Some(Box::new(LineReader::new()));
        Input { is_terminal: io::stdin().is_terminal(), stop_signal, reader, to_thread, events }
    }

    /// Call this before a question is shown, so that what was typed or pasted earlier cannot answer it.
    pub fn discard_typed_ahead(&mut self) {
        self.reader.iter_mut().for_each(|reader| reader.discard_typed_ahead());
    }

    pub fn next_action(&mut self) -> Action {
        match self.reader.take() {
            Some(reader) => _ = self.to_thread.send(reader),
            None if self.is_terminal => print::fragment(PROMPT),
            None => {}
        }
        loop {
            match self.events.recv() {
                Ok(Event::Signal) if self.stop_signal.lower() => return Action::Interrupt,
                // This Ctrl-C has stopped a turn already.
                Ok(Event::Signal) => {}
                Ok(Event::Read(reader, typed)) => {
                    self.reader = Some(reader);
                    return match typed {
                        Typed::Line(line) => parse(line.trim()),
                        Typed::Invalid(error) => Action::Invalid(error),
                        Typed::Interrupt => Action::Interrupt,
                        Typed::End => Action::Exit,
                    };
                }
                Err(_) => return Action::Exit,
            }
        }
    }
}

fn parse(line: &str) -> Action {
    let (command, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let invalid = |problem: &str| Action::Invalid(CommandError::usage(problem));
    // A pasted text of several lines is never a command.
    match command.strip_prefix('/').filter(|_| !line.contains('\n')) {
        Some("attach") if argument.is_empty() => invalid("/attach needs the path of a file"),
        Some("attach") => Action::Attach(typed_path(argument.trim())),
        Some("detach") => Action::Detach,
        Some("help") => Action::Help,
        Some("exit" | "quit") => Action::Exit,
        Some(rest) if rest.starts_with('/') => Action::Message(line[1..].to_owned()),
        Some(word) if !word.is_empty() && word.chars().all(char::is_alphabetic) => {
            invalid(&format!("there is no command {command}; /help lists them, and /{command} sends this as a message"))
        }
        _ => Action::Message(line.to_owned()),
    }
}

/// No shell has seen the path. But people type `~`, and a terminal quotes the path of a file that is dropped into it.
fn typed_path(text: &str) -> PathBuf {
    let path = match shlex::split(text).as_deref() {
        Some([unquoted]) if !Path::new(text).exists() => PathBuf::from(unquoted),
        _ => PathBuf::from(text),
    };
    path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest))).unwrap_or(path)
}
