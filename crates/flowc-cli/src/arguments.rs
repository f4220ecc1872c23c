//! The command line's grammar. The doc comments here are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Parser, ValueEnum};
use flowc_flags::{AttachFlag, LimitFlags, ProviderFlags, StartFlags, duration, duration_with_unit, thread_count};
use flowc_host::{Rate, StartTime, Store};

const EXIT_STATUSES: &str = "Exit status: 0 success; 1 a compile error, a failed run, a failed test case or evaluation, or a run that cannot be moved; \
    2 wrong usage or unreadable input; 3 the run is waiting for a reply.";

pub const CHAT_HELP: &str = "\
Type a message and press Enter.
  /attach PATH  adds a file to your next message; an empty line sends the files alone
  /detach       removes the files that you have added
  /help         shows this text
  //TEXT        sends /TEXT as a message
  Ctrl-C        stops the current turn
  Ctrl-D, /exit ends the chat";

/// Checks, compiles, runs and tests AI-agent flow graphs
#[derive(Parser)]
#[command(name = "flowc", version, after_help = EXIT_STATUSES)]
pub enum Command {
    /// Create a small project with a passing test
    New(New),
    /// Report errors and warnings in flows
    Check(Check),
    /// Check flows and write their bytecode
    Compile(Compile),
    /// Run a flow and print its result as JSON
    Run(Box<Run>),
    /// Score a flow's results on the rows of a file, and compare models and prompts
    Eval(Box<crate::eval::Eval>),
    /// Talk to a flow in the terminal, turn after turn
    Chat(Box<Chat>),
    /// Continue a stored run that is waiting or was interrupted, or retry one that has failed
    Resume(Box<Resume>),
    /// Start a new run from a step of a stored run
    Fork(Box<Fork>),
    /// Move unfinished runs to edited flows
    Migrate(Migrate),
    /// Convert a Keen builder project to flow files
    Import(crate::import::Import),
    /// List the stored runs
    Runs(Runs),
    /// Print a stored run's steps, its state at one step, or a test that replays it
    Show(crate::show::Show),
    /// Delete stored runs and conversations
    Delete(Delete),
    /// Print the bytecode of flows
    Disasm(Disasm),
    /// Draw flows as Mermaid, DOT or SVG
    Graph(crate::graph::Graph),
    /// Run the test cases in *.test.yaml files
    Test(Test),
    /// List the variables of flows, or those that one node can read
    Vars(Vars),
    /// Explain an error or warning code, and how to fix it
    Explain(Explain),
    /// Print the JSON Schema of flow files
    Schema,
    /// Run the language server on stdin and stdout
    Lsp {
        /// Has no effect; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a tab completion script for a shell
    Completions(Completions),
}

#[derive(Args)]
pub struct New {
    /// The folder for the project; existing files are never overwritten
    pub folder: PathBuf,
    /// What to start from
    #[arg(long, value_enum, default_value_t = Template::Hello)]
    pub template: Template,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Template {
    /// The smallest project: a greeting
    Hello,
    /// A support agent with tools, an approval, a handoff and a summarized history
    Support,
    /// A research agent that works on the parts of a question side by side
    Research,
    /// Extraction of checked data from an image
    Receipt,
}

#[derive(Args)]
pub struct Vars {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// List only the variables that this node can read; write Controller.id if several files use the id
    #[arg(long, value_name = "ID")]
    pub node: Option<String>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Explain {
    /// The code, such as maybe-unset [default: list all codes]
    pub code: Option<String>,
}

#[derive(Args)]
pub struct Completions {
    /// The shell to print the script for
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct Check {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Exit with status 1 if there are warnings
    #[arg(long)]
    pub deny_warnings: bool,
    /// Check the names and arguments of tools against the MCP servers in this file, without calling any tool
    #[arg(long, value_name = "FILE")]
    pub mcp: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Readable text
    Text,
    /// JSON on stdout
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
    /// Replace wrong or blank expectations with the actual values
    #[arg(long)]
    pub update: bool,
    /// Run only the cases whose name contains this text
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// List the nodes and edges that no case reaches
    #[arg(long)]
    pub coverage: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = TestFormat::Text)]
    pub format: TestFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TestFormat {
    /// Readable text
    Text,
    /// JUnit XML on stdout, and the readable text on stderr
    Junit,
}

#[derive(Args)]
pub struct Run {
    /// Flow files, folders to search for them, or one .flowb
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub start: StartFlags,
    /// Run once for each row of a .csv, .tsv, .json or .jsonl file, and print the results in order; - reads JSON Lines from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "record"])]
    pub each: Option<PathBuf>,
    /// The number of threads for --each, or for parallel branches that only compute [default: one for each core]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    pub jobs: Option<NonZeroUsize>,
    /// Keep the transcript and the agent.* and conv.* variables between runs with this id, and save each run
    #[arg(long, value_name = "ID", conflicts_with = "each", value_parser = NonEmptyStringValueParser::new())]
    pub conversation: Option<String>,
    /// Save the run or batch in this file as it progresses, to survive a crash [default: .flowc/store.db, if a run waits, fails or is interrupted]
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub batch: BatchFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
}

/// The flags of a batch. The command also has `--each`, `--jobs` and `--store`.
#[derive(Args)]
#[command(next_help_heading = "Batches, with --each")]
#[group(requires = "each")]
pub struct BatchFlags {
    /// Write the results to this .jsonl, .csv or .tsv file instead of stdout
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The number of runs under way at once [default: the value of --jobs, or else 64]
    #[arg(long, value_name = "N")]
    pub concurrency: Option<NonZeroUsize>,
    /// The most model calls over all rows, such as 500/min or 10/s [default: slow down when a server answers 429]
    #[arg(long, value_name = "N/UNIT")]
    pub rate: Option<Rate>,
    /// Start no more rows once the batch has used this many input and output tokens
    #[arg(long, value_name = "N")]
    pub budget_tokens: Option<u64>,
    /// Do not stop when row after row fails for a cause such as a bad key
    #[arg(long)]
    pub keep_going: bool,
    /// Run the rows again that the store has as failed
    #[arg(long, requires = "store")]
    pub retry_failed: bool,
    /// Go on with a stored batch although its input, flows or options have changed; unchanged rows keep their results
    #[arg(long, requires = "store")]
    pub allow_changes: bool,
}

#[derive(Args)]
#[command(after_help = CHAT_HELP)]
#[command(mut_arg("message", |flag| flag.help("The first message")))]
#[command(mut_arg("input", |flag| flag.help("A JSON object to use as the initial dictionary of each run")))]
#[command(mut_arg("record", |flag| flag.hide(true)))]
pub struct Chat {
    /// Flow files, folders to search for them, or one .flowb
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub start: StartFlags,
    /// The conversation to begin or continue [default: a new one]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub conversation: Option<String>,
    #[command(flatten)]
    pub store: StoreFile,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
#[command(group = ArgGroup::new("reply").args(["answer", "attach"]).multiple(true))]
pub struct Resume {
    /// The run's id
    pub run: String,
    /// The reply to the run's open question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub answer: Option<String>,
    #[command(flatten)]
    pub attach: AttachFlag,
    /// The question to answer: its id in `pending`, its node, or whom it is for [default: the only question for the user]
    #[arg(long, value_name = "QUESTION", requires = "reply")]
    pub to: Option<String>,
    /// Go back to just before the failure that ended the run, and try again; answered requests are not repeated
    #[arg(long, conflicts_with = "reply")]
    pub retry: bool,
    /// With --retry, go on with these edited flows: a flow file, a folder or a .flowb
    #[arg(long, value_name = "PATH", requires = "retry")]
    pub with: Vec<PathBuf>,
    #[command(flatten)]
    pub store: StoreFile,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct Fork {
    /// The id of the run to fork, which stays unchanged
    pub run: String,
    /// The first step that the new run takes, as `flowc show` numbers them
    #[arg(long, value_name = "STEP")]
    pub at: u64,
    /// Run the fork on these edited flows: a flow file, a folder or a .flowb
    #[arg(long, value_name = "PATH")]
    pub with: Vec<PathBuf>,
    #[command(flatten)]
    pub store: StoreFile,
    #[command(flatten)]
    pub host: HostOptions,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct Migrate {
    /// The edited flows: a flow file, a folder or a .flowb
    #[arg(value_name = "PATH")]
    pub flows: PathBuf,
    /// The ids of the runs to move [default: every unfinished run]
    #[arg(value_name = "RUN")]
    pub runs: Vec<String>,
    /// Report what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub store: StoreFile,
}

#[derive(Args)]
pub struct Runs {
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub store: StoreFile,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub struct Delete {
    /// The ids of the runs to delete
    #[arg(value_name = "RUN", group = "what")]
    pub runs: Vec<String>,
    /// Delete every run that is done or has failed
    #[arg(long, group = "what")]
    pub finished: bool,
    /// With --finished, delete only the runs that finished at least this long ago, such as 30d or 12h
    #[arg(long, value_name = "TIME", requires = "finished", value_parser = duration_with_unit)]
    pub older_than: Option<Duration>,
    /// Delete a conversation, with its variables, transcripts and runs
    #[arg(long, value_name = "ID", group = "what")]
    pub conversation: Option<String>,
    /// Allow deleting a run that is waiting or was interrupted
    #[arg(long)]
    pub abandon: bool,
    #[command(flatten)]
    pub store: StoreFile,
}

#[derive(Args)]
pub struct StoreFile {
    /// The file that holds the stored runs
    #[arg(long = "store", value_name = "FILE", default_value = Store::DEFAULT_PATH)]
    pub path: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Answering requests")]
pub struct HostOptions {
    /// The current time, such as 2026-03-09T14:05:00+01:00 [default: the local time]
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<StartTime>,
    #[command(flatten)]
    pub providers: ProviderFlags,
    /// Discard the --mock and --model that a stored run was started with, and send real requests
    #[arg(long, conflicts_with = "mock")]
    pub live: bool,
    /// Record the answers that the run receives, in a file that --mock can replay
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Write the run's events to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The wall-clock time that a run may take in this process, in seconds or with a unit such as ms or m [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,
    /// The number of requests that one run may have in progress; further requests are queued [default: 256]
    #[arg(long, value_name = "N")]
    pub max_open_requests: Option<NonZeroUsize>,
}
