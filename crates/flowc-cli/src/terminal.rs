//! Reads what a person types, for `flowc chat` and for the questions of a run.
//!
//! At a terminal, a line editor (`rustyline`) does the reading. It gives the arrow keys and a history, takes a line of any
//! length, and keeps a pasted text of several lines together. The history is kept only in memory. A pipe, or a terminal
//! that the editor cannot draw on, is read line by line.
//!
//! While the editor reads, the terminal is in raw mode. Ctrl-C is then a key and not a signal, and a process that a
//! signal ends must first call [`restore_mode`].

use std::io::{self, BufRead, ErrorKind, IsTerminal};
use std::{env, mem};

use flowc_system::files::BYTE_ORDER_MARK;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{Behavior, Config, Editor};

use crate::exit::CommandError;
use crate::print;

pub const PROMPT: &str = "> ";

/// Outside raw mode, Linux drops whatever is typed after this many bytes of a line.
const MAX_UNEDITED_BYTES: usize = 4095;

/// The result of waiting for a line.
pub enum Typed {
    /// The text, without the line break that ended it.
    Line(String),
    /// The line cannot be used, and the person may type another.
    Invalid(CommandError),
    /// Ctrl-C was pressed in the editor.
    Interrupt,
    End,
}

pub struct LineReader {
    editor: Option<Editor<(), MemHistory>>,
}

impl LineReader {
    pub fn new() -> LineReader {
        LineReader { editor: open_editor(MemHistory::new()) }
    }

    /// Shows the prompt if stdin is a terminal, and waits for a line. Afterwards the cursor is on a new line.
    pub fn read(&mut self) -> Typed {
        let Some(editor) = &mut self.editor else { return read_unedited() };
        match system::with_saved_mode(|| editor.readline(PROMPT)) {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Interrupt,
            Err(ReadlineError::Eof) => Typed::End,
            Err(ReadlineError::Io(error)) if error.kind() == ErrorKind::InvalidData => not_utf8(),
            Err(error) => unreadable(&error),
        }
    }

    /// Call this before a question is shown, so that what was typed or pasted earlier cannot answer it.
    pub fn discard_typed_ahead(&mut self) {
        system::discard_input();
        // The editor may have read past the end of its last line, and only a new editor forgets that input.
        self.editor = self.editor.take().and_then(|mut editor| open_editor(mem::take(editor.history_mut())));
    }
}

fn open_editor(history: MemHistory) -> Option<Editor<(), MemHistory>> {
    // With these terminals the editor would not edit, and would write its prompt among the results on stdout.
    let is_basic = env::var("TERM").is_ok_and(|name| matches!(&*name.to_lowercase(), "dumb" | "emacs" | "cons25"));
    let behavior = match io::stdout().is_terminal() {
        _ if is_basic || !io::stdin().is_terminal() => return None,
        true => Behavior::Stdio,
        false if system::is_controlling_terminal() => Behavior::PreferTerm,
        false => return None,
    };
    Editor::with_history(Config::builder().behavior(behavior).auto_add_history(true).build(), history).ok()
}

fn read_unedited() -> Typed {
    let is_terminal = io::stdin().is_terminal();
    if is_terminal {
        print::fragment(PROMPT);
    }
    let mut line = Vec::new();
    match (io::stdin().lock().read_until(b'\n', &mut line), str::from_utf8(&line)) {
        (Ok(0), _) => {
            if is_terminal {
                print::fragment("\n");
            }
            Typed::End
        }
        (Ok(length), _) if is_terminal && length > MAX_UNEDITED_BYTES => Typed::Invalid(CommandError::usage(
            format_args!("this terminal cuts a line at {MAX_UNEDITED_BYTES} bytes, so the line was not sent"),
        )),
        (Ok(_), Ok(line)) => {
            Typed::Line(line.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches(['\r', '\n']).to_owned())
        }
        (Ok(_), Err(_)) => not_utf8(),
        (Err(error), _) => unreadable(&error),
    }
}

fn not_utf8() -> Typed {
    Typed::Invalid(CommandError::usage("the line is not UTF-8 text, so it was not sent"))
}

fn unreadable(error: &dyn std::error::Error) -> Typed {
    print::note(format_args!("error: cannot read stdin: {error}"));
    Typed::End
}

#[cfg(unix)]
pub use system::restore_mode;

#[cfg(unix)]
mod system {
    use std::io;
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use rustix::termios::{OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp, tcsetattr};

    const BRACKETED_PASTE_OFF: &str = "\x1b[?2004l";

    /// The terminal's own mode, for as long as the editor has replaced it.
    fn saved_mode() -> MutexGuard<'static, Option<Termios>> {
        static MODE: Mutex<Option<Termios>> = Mutex::new(None);
        MODE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn with_saved_mode<T>(edit: impl FnOnce() -> T) -> T {
        *saved_mode() = tcgetattr(io::stdin()).ok();
        let result = edit();
        *saved_mode() = None;
        result
    }

    /// Takes the terminal out of raw mode, if the editor is reading.
    pub fn restore_mode() {
        if let Some(mode) = saved_mode().take() {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &mode);
            if io::IsTerminal::is_terminal(&io::stderr()) {
                crate::print::rendered(BRACKETED_PASTE_OFF);
            }
        }
    }

    /// Whether stdin is the terminal that `/dev/tty` opens.
    pub fn is_controlling_terminal() -> bool {
        tcgetpgrp(io::stdin()).is_ok()
    }

    /// Has no effect unless stdin is a terminal.
    pub fn discard_input() {
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }
}

#[cfg(not(unix))]
mod system {
    pub fn with_saved_mode<T>(edit: impl FnOnce() -> T) -> T {
        edit()
    }

    pub fn is_controlling_terminal() -> bool {
        true
    }

    pub fn discard_input() {}
}
