//! The command line's grammar. The doc comments here are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser};
use flowc_flags::{AttachFlag, LimitFlags, ProviderFlags, StartFlags, duration, size};
use flowc_host::StartTime;

const AFTER_HELP: &str = "The connection follows TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and Temporal's \
    other variables and profiles.\n\nExit status: 0 success; 1 the run failed, or was cancelled or terminated; 2 bad usage \
    or no connection; 3 the run waits for an answer; 4 it is still running or is held.";

/// Runs flowc's flows on Temporal
#[derive(Parser)]
#[command(name = "flowc-temporal", version, after_help = AFTER_HELP)]
pub enum Command {
    /// Serve programs on a task queue
    Worker(Worker),
    /// Start a run, and print it once it has finished or waits for an answer
    Start(Start),
    /// Answer a run's question, and print the run as `start` does
    Answer(Answer),
    /// Print a run once it has finished or waits for an answer
    Result(Fetch),
    /// Check that this version and these programs can go on with a recorded history
    Replay(Replay),
}

#[derive(Args)]
pub struct Queue {
    /// The task queue
    #[arg(long = "task-queue", value_name = "NAME", env = "TEMPORAL_TASK_QUEUE", default_value = "flowc")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub name: String,
}

#[derive(Args)]
pub struct Worker {
    /// The programs, newest first: a run that names no program gets the first that has its entry
    #[arg(required = true, value_name = "FILE.flowb")]
    pub programs: Vec<PathBuf>,
    #[command(flatten)]
    pub queue: Queue,
    /// The requests that this worker serves at once
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_activities: u16,
    /// How long requests in progress may take to finish after Ctrl-C or SIGTERM
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = duration)]
    pub grace: Duration,
    #[command(flatten)]
    pub providers: ProviderFlags,
}

#[derive(Args)]
pub struct Start {
    /// The program to run, of which only the hash is sent [default: the workers' first that has the entry]
    #[arg(value_name = "FILE.flowb")]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub queue: Queue,
    /// The run's id, which is its workflow's and must be new [default: a unique one]
    #[arg(long, value_name = "RUN", value_parser = NonEmptyStringValueParser::new())]
    pub id: Option<String>,
    #[command(flatten)]
    pub start: StartFlags,
    /// Keep the transcript and the agent.* and conv.* variables between runs with this id
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub conversation: Option<String>,
    /// The current time, such as 2026-03-09T14:05:00+01:00 [default: the local time]
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<StartTime>,
    /// Print the run's id at once, and do not wait
    #[arg(long, conflicts_with = "wait")]
    pub detach: bool,
    #[command(flatten)]
    pub wait: WaitFlag,
    #[command(flatten)]
    pub limits: LimitFlags,
    /// Requests in progress at once, up to 1000; others wait [default: 256]
    #[arg(long, value_name = "N")]
    pub max_open_requests: Option<u64>,
    /// The server's limit on one payload, if it is below Temporal's default [default: 2MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_payload: Option<u64>,
    /// The server's limit on the events of one history, if it is not the default [default: 51200]
    #[arg(long, value_name = "N")]
    pub max_history_events: Option<u64>,
    /// The server's limit on the size of one history, if it is not the default [default: 50MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_history_size: Option<u64>,
}

#[derive(Args)]
pub struct Answer {
    /// The run's id
    pub run: String,
    /// The reply
    #[arg(value_name = "TEXT", allow_hyphen_values = true)]
    pub reply: String,
    #[command(flatten)]
    pub attach: AttachFlag,
    /// The question to answer: its id in `pending`, or its node [default: the only question for the user]
    #[arg(long, value_name = "QUESTION")]
    pub to: Option<String>,
    /// Any text that names this answer, so that sending it again cannot answer the next question
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    pub key: Option<String>,
    /// Return once the run has taken the answer
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub wait: WaitFlag,
}

#[derive(Args)]
pub struct Fetch {
    /// The run's id
    pub run: String,
    /// Also write the state of a run that is waiting or held, for `restore` in Python or Rust
    #[arg(long, value_name = "FILE")]
    pub snapshot: Option<PathBuf>,
    #[command(flatten)]
    pub wait: WaitFlag,
}

#[derive(Args)]
pub struct WaitFlag {
    /// Stop waiting after this long, in seconds or with a unit such as ms or m; the run goes on [default: no limit]
    #[arg(long = "wait", id = "wait", value_name = "TIME", value_parser = duration)]
    pub limit: Option<Duration>,
}

#[derive(Args)]
pub struct Replay {
    /// What `temporal workflow show --output json` printed
    #[arg(value_name = "HISTORY.json")]
    pub history: PathBuf,
    /// The programs, which must include the run's
    #[arg(value_name = "FILE.flowb")]
    pub programs: Vec<PathBuf>,
}
