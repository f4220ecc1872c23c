//! The command-line flags that `flowc` and `flowc-temporal` share, and how both show text on a terminal.
//!
//! The doc comment of each flag is its text in `--help`. Each group of flags converts to the type that the runtime or the
//! host takes, so the two commands cannot read a flag differently.

mod values;

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use flowc_host::{FileError, Host, Http, McpServers, Mocks, ModelChoice, Models};
use flowc_project::{read_input, read_input_file};
use flowc_runtime::{Limit, LimitOverrides, StartOptions, VariableValue};
use flowc_system::attachments::add_attachment;
use flowc_vm::Value;

pub use self::values::{ValueError, duration, duration_with_unit, size, thread_count};
use self::values::{positive_duration, variable};

/// The input of a new run.
#[derive(Args)]
pub struct StartFlags {
    /// The entry to run [default: the only entry that no flow calls]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// A JSON object to use as the initial dictionary; - reads stdin
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Set a custom variable; give an array or object as JSON
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    /// The user's message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
    /// The files of that message.
    #[command(flatten)]
    pub attach: AttachFlag,
}

/// The files of a message or of an answer.
#[derive(Args)]
pub struct AttachFlag {
    /// Attach a file, such as an image or a PDF, to what the user says; may be repeated, up to 32MiB in all
    #[arg(long = "attach", id = "attach", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl AttachFlag {
    /// Reads the files.
    pub fn read(&self) -> Result<Vec<Value>, FileError> {
        let mut files = Vec::new();
        self.paths.iter().try_for_each(|path| add_attachment(&mut files, path)).map(|()| files)
    }
}

impl StartFlags {
    /// Reads the input, and returns the options of the run.
    pub fn options(&self, limits: &LimitFlags) -> Result<StartOptions, FileError> {
        let attachments = self.attach.read()?;
        let input = self.input.as_deref().map(|path| match is_stdin(path) {
            true => read_input(io::stdin(), Path::new("stdin")),
            false => read_input_file(path),
        });
        let variables = self.variables.iter().map(|(name, text)| (name.clone(), VariableValue::Text(text.clone())));
        Ok(StartOptions {
            entry: self.entry.clone(),
            input: input.transpose()?,
            variables: variables.collect(),
            message: self.message.clone(),
            attachments,
            limits: limits.overrides(),
            ..StartOptions::default()
        })
    }
}

/// Whether a path is `-`, which stands for the standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

/// What answers the requests of a run.
#[derive(Args)]
pub struct ProviderFlags {
    /// Replace the model of every agent node; the provider is openai, anthropic or gemini
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<ModelChoice>,
    /// Fail a model call whose server is silent for this long [default: 300s]
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    pub model_idle_timeout: Option<Duration>,
    /// Answer requests from this YAML or JSON file, and send none to a model or server
    #[arg(long, value_name = "FILE")]
    pub mock: Option<PathBuf>,
    /// Call tools on the MCP servers in this file, which has the format of Claude, Cursor or VS Code
    #[arg(long, value_name = "FILE")]
    pub mcp: Option<PathBuf>,
    /// The maximum size of the response to an http node [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_response: Option<u64>,
    /// The time that one call of a script may take, in seconds or with a unit such as ms or m [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_script_time: Option<Duration>,
    /// The memory that one call of a script may use [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_script_memory: Option<u64>,
}

impl ProviderFlags {
    /// The providers of models, with `model` in place of the value of `--model`.
    pub fn models(&self, model: Option<&ModelChoice>) -> Models {
        let models = model.into_iter().cloned().fold(Models::from_env(), Models::model);
        self.model_idle_timeout.into_iter().fold(models, Models::idle_timeout)
    }

    /// Builds a host that takes keys and secrets from the environment. The mocks are also returned, to be checked.
    pub fn host(&self) -> Result<(Host, Option<Mocks>), FileError> {
        let mut host = Host::new().missing_tool_hint("name its server with --mcp");
        host = host.models(self.models(self.model.as_ref()));
        let http = Http::new().secrets(|name| std::env::var(name).ok());
        host = host.http(self.max_response.into_iter().fold(http, Http::max_response));
        host = self.mcp.as_deref().map(McpServers::load).transpose()?.into_iter().fold(host, Host::mcp);
        host = self.max_script_time.into_iter().fold(host, Host::max_script_time);
        host = self.max_script_memory.into_iter().fold(host, Host::max_script_memory);
        let mocks = self.mock.as_deref().map(Mocks::load).transpose()?;
        Ok((mocks.iter().cloned().fold(host, Host::mocks), mocks))
    }
}

/// The limits that the VM enforces on one run.
#[derive(Args)]
#[command(next_help_heading = "Limits of one run")]
pub struct LimitFlags {
    /// The maximum number of steps; work on large data costs extra steps [default: 300000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// The maximum depth of nested calls and branches [default: 1000]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// The maximum memory in use, in bytes or with a unit such as MiB or GB [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// The maximum number of branches at once [default: 100000]
    #[arg(long, value_name = "N")]
    max_branches: Option<u32>,
    /// The maximum size of a rendered string, a request or the outcome [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_output: Option<u64>,
    /// The maximum number of model calls [default: 10000]
    #[arg(long, value_name = "N")]
    max_model_calls: Option<u32>,
    /// Start no model call once the run has used this many input and output tokens [default: no limit]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl LimitFlags {
    /// The limits that were given.
    pub fn overrides(&self) -> LimitOverrides {
        let all = [
            (Limit::Steps, self.max_steps),
            (Limit::Depth, self.max_depth.map(u64::from)),
            (Limit::Memory, self.max_memory),
            (Limit::Branches, self.max_branches.map(u64::from)),
            (Limit::Output, self.max_output),
            (Limit::ModelCalls, self.max_model_calls.map(u64::from)),
            (Limit::Tokens, self.max_tokens),
        ];
        all.into_iter().filter_map(|(limit, amount)| Some((limit, amount?))).collect()
    }
}

/// Escapes control characters as JSON does, so that a terminal shows them and does not obey them.
pub fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character.is_control() && !matches!(character, '\n' | '\t') {
            true => _ = write!(shown, "\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}
