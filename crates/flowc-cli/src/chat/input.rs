//! Waits for the user's next line or for Ctrl-C, and tells the chat's commands from messages.
//!
//! Reading stdin cannot be interrupted, so a thread does it. That thread reads only when it is asked to, which leaves lines
//! that were typed ahead in the terminal, where they can be discarded.

use std::io::{self, BufRead, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{env, thread};

use flowc_runtime::StopSignal;
use flowc_system::files::BYTE_ORDER_MARK;

use crate::exit::CommandError;
use crate::{ask, interrupt, print};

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

pub struct Input {
    pub is_terminal: bool,
    stop_signal: StopSignal,
    line_requests: Sender<()>,
    actions: Receiver<Action>,
    /// Whether the thread has been asked for a line that has not come yet.
    is_reading: bool,
}

impl Input {
    /// From now on, Ctrl-C raises `stop_signal`. If that is still raised, Ctrl-C ends the process.
    pub fn new(stop_signal: StopSignal) -> Input {
        let ((line_requests, wanted), (sender, actions)) = (channel(), channel());
        let (signal, interrupts) = (stop_signal.clone(), sender.clone());
        interrupt::intercept_ctrl_c(move || !signal.raise() && interrupts.send(Action::Interrupt).is_ok());
        thread::spawn(move || wanted.iter().try_for_each(|()| sender.send(read_line())));
        Input { is_terminal: io::stdin().is_terminal(), stop_signal, line_requests, actions, is_reading: false }
    }

    /// Call this before a question is shown, so that what was typed or pasted earlier cannot answer it.
    pub fn discard_typed_ahead(&self) {
        if self.is_terminal {
            ask::discard_typed_ahead();
        }
    }

    pub fn next_action(&mut self) -> Action {
        if self.is_terminal {
            print::fragment("> ");
        }
        if !std::mem::replace(&mut self.is_reading, true) {
            let _ = self.line_requests.send(());
        }
        loop {
            match self.actions.recv().unwrap_or(Action::Exit) {
                Action::Interrupt if self.stop_signal.lower() => return Action::Interrupt,
                // This Ctrl-C has stopped a turn already.
                Action::Interrupt => {}
                action => {
                    self.is_reading = false;
                    return action;
                }
            }
        }
    }
}

fn read_line() -> Action {
    let mut line = Vec::new();
    match (io::stdin().lock().read_until(b'\n', &mut line), str::from_utf8(&line)) {
        (Ok(0), _) => Action::Exit,
        (Ok(_), Ok(line)) => parse(line.trim_start_matches(BYTE_ORDER_MARK).trim()),
        (Ok(_), Err(_)) => Action::Invalid(CommandError::usage("the line is not UTF-8 text, so it was not sent")),
        (Err(error), _) => {
            print::note(format_args!("error: cannot read stdin: {error}"));
            Action::Exit
        }
    }
}

fn parse(line: &str) -> Action {
    let (command, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let invalid = |problem: &str| Action::Invalid(CommandError::usage(problem));
    match command.strip_prefix('/') {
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
