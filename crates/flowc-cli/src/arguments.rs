//! The command line's grammar. The doc comments here are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Parser, ValueEnum};
use flowc_host::StartTime;
use flowc_host::command_line::{RunLimits, Serving, duration, variable};

const EXIT_STATUSES: &str = "Exit status: 0 success; 1 findings of error rank, a failed run or a failed case; \
    2 bad usage or unreadable input; 3 the run is waiting.";

pub const DEFAULT_STORE: &str = ".flowc/store.db";

/// Checks, compiles, runs and tests AI-agent flow graphs
#[derive(Parser)]
#[command(name = "flowc", version, after_help = EXIT_STATUSES)]
pub enum Command {
    /// Make a small project with a passing test
    New(New),
    /// Report the mistakes in flows
    Check(Check),
    /// Check flows and write their bytecode
    Compile(Compile),
    /// Run a flow and print its result as JSON
    Run(Box<Run>),
    /// Continue a stored run that waits or was interrupted
    Resume(Box<Resume>),
    /// Turn a project of the Keen builder into flow files
    Import(crate::import::Import),
    /// List the stored runs
    Runs(Runs),
    /// Delete stored runs and conversations
    Delete(Delete),
    /// Print the bytecode of flows
    Disasm(Disasm),
    /// Draw flows as Mermaid, DOT or SVG
    Graph(crate::graph::Graph),
    /// Run the cases in *.test.yaml files
    Test(Test),
    /// List the variables of flows, or those that one node can read
    Vars(Vars),
    /// Say what a finding means and how to mend it
    Explain(Explain),
    /// Print the JSON Schema of flow files
    Schema,
    /// Serve an editor as a language server, on stdin and stdout
    Lsp {
        /// Has no effect; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the script with which a shell completes these commands
    Completions(Completions),
}

#[derive(Args)]
pub struct New {
    /// Where to put it; no file that is there is changed
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct Vars {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only what can be read on arriving at this node; as Controller.id if several files have it
    #[arg(long, value_name = "ID")]
    pub node: Option<String>,
    /// How to list them
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Explain {
    /// Such as maybe-unset [default: list them all]
    pub code: Option<String>,
}

#[derive(Args)]
pub struct Completions {
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct Check {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How to report findings
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Exit with status 1 on a warning too
    #[arg(long)]
    pub deny_warnings: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// An array on stdout
    Json,
}

#[derive(Args)]
pub struct Compile {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "OUT.flowb")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Disasm {
    /// Flow files, folders to search for them, or one .flowb
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Test {
    /// Test files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Rewrite the expectations that differ or are blank
    #[arg(long)]
    pub update: bool,
    /// Run only the cases whose name contains this text
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
}

#[derive(Args)]
pub struct Run {
    /// Flow files, folders to search for them, or one .flowb
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The entry to run [default: the only one that nothing calls]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The first dictionary, a JSON object; - is stdin
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Run once for each line, a JSON object, and print the results in order; - is stdin
    #[arg(long, value_name = "FILE.jsonl", conflicts_with_all = ["input", "record"])]
    pub each: Option<PathBuf>,
    /// How many threads run lines, or branches that only compute [default: one for each core]
    #[arg(long, value_name = "N", value_parser = jobs)]
    pub jobs: Option<NonZeroUsize>,
    /// Set a custom variable; an array or object is given as JSON
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    /// The user's message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
    /// Keep agent., conv. and the transcript across the runs with this id, and store each run as it goes
    #[arg(long, value_name = "ID", conflicts_with = "each", value_parser = NonEmptyStringValueParser::new())]
    pub conversation: Option<String>,
    /// Store the run in this file as it goes, so that it survives a crash [default: .flowc/store.db, if it must wait]
    #[arg(long, value_name = "FILE", conflicts_with = "each")]
    pub store: Option<PathBuf>,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub limits: RunLimits,
}

#[derive(Args)]
pub struct Resume {
    /// The run's id
    pub run: String,
    /// The reply to its question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub answer: Option<String>,
    /// Which question, by its id in `pending` or by its node [default: the only one for the user]
    #[arg(long, value_name = "EFFECT", requires = "answer")]
    pub to: Option<String>,
    #[command(flatten)]
    pub store: StoreFile,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub limits: RunLimits,
}

#[derive(Args)]
pub struct Runs {
    /// How to list them
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub store: StoreFile,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub struct Delete {
    /// The ids of runs
    #[arg(value_name = "RUN", group = "what")]
    pub runs: Vec<String>,
    /// Every run that is done or has failed
    #[arg(long, group = "what")]
    pub finished: bool,
    /// A conversation: its variables, its transcript and its runs
    #[arg(long, value_name = "ID", group = "what")]
    pub conversation: Option<String>,
    /// Also delete a run that waits or was interrupted
    #[arg(long)]
    pub abandon: bool,
    #[command(flatten)]
    pub store: StoreFile,
}

#[derive(Args)]
pub struct StoreFile {
    /// The file of stored runs
    #[arg(long = "store", value_name = "FILE", default_value = DEFAULT_STORE)]
    pub path: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Answering requests")]
pub struct HostOptions {
    /// The present time, such as 2026-03-09T14:05:00+01:00 [default: the local time]
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<StartTime>,
    #[command(flatten)]
    pub serving: Serving,
    /// Lift the --mock and --model that a stored run began with, and send real requests
    #[arg(long, conflicts_with = "mock")]
    pub live: bool,
    /// Write the answers that the run gets as a file for --mock
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Write the nodes, requests and answers as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The real time that a run may take in this process, in seconds or with s or ms [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,
    /// The requests that one run may have under way; others wait [default: 256]
    #[arg(long, value_name = "N")]
    pub max_open_requests: Option<NonZeroUsize>,
}

fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= 1024).ok_or("expected a number from 1 to 1024")
}
