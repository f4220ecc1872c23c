//! Shows a run's progress on stderr: streamed answers, log lines and long waits before a retry. On a terminal it also
//! shows the run's output.
//!
//! In a chat, the run's output and the answers for the user are the result, so they go to stdout. Other answers are not shown.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};

use flowc_host::{Activity, Host, Observation};
use flowc_runtime::Throttle;
use flowc_vm::protocol::{Request, RequestId, TimerPurpose};

use crate::print;

/// Returns the host with an observer that shows the progress of one run.
pub fn show_activity(host: Host) -> Host {
    observe(host, ProgressPrinter { shows_output: io::stderr().is_terminal(), ..ProgressPrinter::default() })
}

/// Returns the host with an observer that shows the flow's side of a chat.
pub fn show_chat(host: Host) -> Host {
    observe(host, ProgressPrinter { is_chat: true, shows_output: true, ..ProgressPrinter::default() })
}

fn observe(host: Host, printer: ProgressPrinter) -> Host {
    let printer = Mutex::new(printer);
    host.observer(move |observation| printer.lock().unwrap_or_else(PoisonError::into_inner).show(observation))
}

/// For many runs at once, shows only what no result reports: the failures of tools that models called, and rate limits.
pub fn show_batch_warnings(host: Host) -> Host {
    host.observer(|observation| match observation.activity() {
        Activity::ToolError(call) => {
            print::note(format_args!("[{} {}] warning: {call}", observation.run(), call.agent().node()));
        }
        Activity::Log { request, line, .. } if Throttle::is_warning(request, line) => {
            print::note(format_args!("warning: {line}"));
        }
        _ => {}
    })
}

#[derive(Default)]
struct ProgressPrinter {
    is_chat: bool,
    shows_output: bool,
    /// The request whose text is on the unfinished last line.
    streaming: Option<RequestId>,
    /// That text, so that it is not shown again when it becomes output.
    streamed: String,
    /// The error in the latest answer, which explains a retry.
    error: Option<String>,
    /// The latest request for a summary, whose failure does not fail its node.
    summary: Option<RequestId>,
}

impl ProgressPrinter {
    fn show(&mut self, observation: &Observation<'_>) {
        match observation.activity() {
            Activity::Request(request) if request.as_model().is_some() => self.announce_fallback(request),
            Activity::Request(request) => self.announce_retry(request),
            Activity::ToolError(call) => self.line(&format!("[{}] warning: {call}", call.agent().node())),
            Activity::Text { request, text, say, .. } if say || !self.is_chat => {
                if self.streaming != Some(request.id()) {
                    self.end_line();
                    self.streaming = Some(request.id());
                    self.streamed.clear();
                    // A first attempt at an answer for the user needs no tag.
                    if request.attempt() > 1 || !say {
                        let branch =
                            if request.branch() > 0 { format!(", branch {}", request.branch()) } else { String::new() };
                        let attempt = if request.attempt() > 1 {
                            format!(", attempt {}", request.attempt())
                        } else {
                            String::new()
                        };
                        print::fragment(&format!("[{}{branch}{attempt}] ", request.node()));
                    }
                }
                self.streamed.push_str(text);
                self.say(text);
            }
            Activity::Answer { id, answer, .. } => {
                self.error = answer.as_error().map(|error| error.message().to_owned());
                if self.streaming == Some(id) {
                    self.end_line();
                }
                if let Some(error) = self.error.take_if(|_| self.summary == Some(id)) {
                    self.line(&format!("warning: a summary of earlier turns failed: {error}"));
                }
            }
            Activity::Cancel(id) if self.streaming == Some(id) => self.end_line(),
            Activity::Output { text, .. } if self.shows_output => {
                let text = text.as_str().unwrap_or_default();
                if std::mem::take(&mut self.streamed).trim() != text.trim() {
                    self.end_line();
                    self.say(&format!("{text}\n"));
                }
            }
            Activity::Log { request, level, line, .. } => self.line(&format!("[{}] {level}: {line}", request.node())),
            _ => {}
        }
    }

    /// If the request is the wait before a retry, and lasts a second or more, tells the user why nothing is happening.
    fn announce_retry(&mut self, request: &Request) {
        let backoff = request.as_timer().filter(|timer| timer.purpose == TimerPurpose::RetryBackoff);
        let seconds = backoff.map_or(0, |timer| timer.delay_ms / 1000);
        if seconds > 0 {
            let cause = self.error.take().map(|error| error + "; ").unwrap_or_default();
            self.line(&format!("[{}] {cause}trying again in {seconds} s", request.node()));
        }
    }

    /// Tells the user that another model is taking over, and why. Later rounds of the same visit need no line.
    fn announce_fallback(&mut self, request: &Request) {
        if request.as_model().is_some_and(|model| model.is_summary()) {
            self.summary = Some(request.id());
        }
        if let Some(model) = request.as_model().filter(|model| model.is_fallback())
            && let Some(cause) = self.error.take()
        {
            self.line(&format!("[{}] warning: {cause}; trying {}", request.node(), model.model().unwrap_or_default()));
        }
    }

    fn line(&mut self, text: &str) {
        self.end_line();
        print::fragment(&format!("{text}\n"));
    }

    fn end_line(&mut self) {
        if self.streaming.take().is_some() {
            self.say("\n");
        }
    }

    /// Writes text of a model or of the flow.
    fn say(&self, text: &str) {
        // A run must not fail because its text cannot be shown.
        if self.is_chat { _ = print::result(text) } else { print::fragment(text) }
    }
}
