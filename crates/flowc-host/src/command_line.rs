//! The flags that `flowc` and `flowc-temporal` share, whose doc comments are the text of `--help`. Not part of the API.

use std::fmt::Write;
use std::num::ParseIntError;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use flowc_vm::Limits;

use crate::{FileError, Host, Http, McpServers, Mocks, ModelChoice, Models};

#[derive(Args)]
pub struct Serving {
    /// Replace the model of every agent node; the provider is openai, anthropic or gemini
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<ModelChoice>,
    /// Fail a model call whose server is silent for this long [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub model_idle_timeout: Option<u64>,
    /// Answer requests from this YAML or JSON file, and send none to a model or server
    #[arg(long, value_name = "FILE")]
    pub mock: Option<PathBuf>,
    /// Serve tool nodes from the MCP servers in this file of Claude, Cursor or VS Code
    #[arg(long, value_name = "FILE")]
    pub mcp: Option<PathBuf>,
    /// The most that the response to an http node may hold [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_response: Option<u64>,
    /// The time that one call of a script may take, in seconds or with s or ms [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_script_time: Option<Duration>,
    /// The memory that one call of a script may hold [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_script_memory: Option<u64>,
}

impl Serving {
    /// A host that takes keys and secrets from the environment, and its mocks.
    pub fn host(&self) -> Result<(Host, Option<Mocks>), FileError> {
        let mut host = Host::new().tool_advice("name its server with --mcp");
        let models = self.model.iter().cloned().fold(Models::from_env(), Models::model);
        let idle_timeout = self.model_idle_timeout.map(Duration::from_secs);
        host = host.models(idle_timeout.into_iter().fold(models, Models::idle_timeout));
        let http = Http::new().secrets(|name| std::env::var(name).ok());
        host = host.http(self.max_response.into_iter().fold(http, Http::max_response));
        host = self.mcp.as_deref().map(McpServers::load).transpose()?.into_iter().fold(host, Host::mcp);
        host = self.max_script_time.into_iter().fold(host, Host::max_script_time);
        host = self.max_script_memory.into_iter().fold(host, Host::max_script_memory);
        let mocks = self.mock.as_deref().map(Mocks::load).transpose()?;
        Ok((mocks.iter().cloned().fold(host, Host::mocks), mocks))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits of one run")]
pub struct RunLimits {
    /// Steps, which are charged by the size of data too [default: 300000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Depth of calls and branches [default: 1000]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Memory held, in bytes or with KiB, MiB or GiB [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// Branches alive at once [default: 100000]
    #[arg(long, value_name = "N")]
    max_branches: Option<u32>,
    /// Size of a value when it is rendered or written out [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_output: Option<u64>,
    /// Calls of models [default: 10000]
    #[arg(long, value_name = "N")]
    max_model_calls: Option<u32>,
}

impl RunLimits {
    /// Those that were given, by their names in JSON.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let all = [
            ("steps", self.max_steps),
            ("depth", self.max_depth.map(u64::from)),
            ("memory", self.max_memory),
            ("branches", self.max_branches.map(u64::from)),
            ("output", self.max_output),
            ("modelCalls", self.max_model_calls.map(u64::from)),
        ];
        all.into_iter().filter_map(|(name, amount)| Some((name, amount?)))
    }

    pub fn apply(&self, limits: Limits) -> Limits {
        self.given().fold(limits, |limits, (name, amount)| limits.named(name, amount).unwrap_or(limits))
    }
}

pub fn variable(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE"),
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let (number, per_second) =
        text.strip_suffix("ms").map_or((text.strip_suffix('s').unwrap_or(text), 1.0), |number| (number, 1e3));
    let seconds = number.trim_end().parse::<f64>().ok().map(|number| number / per_second);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a time, such as 30s or 500ms")
}

pub fn size(text: &str) -> Result<u64, String> {
    let with_unit = |(unit, bytes)| Some((text.strip_suffix(unit)?, bytes));
    let units = [("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
    let (number, unit) = units.into_iter().find_map(with_unit).unwrap_or((text, 1));
    let refuse = |_: ParseIntError| "expected a whole number of bytes, or one with KiB, MiB or GiB, such as 64MiB";
    Ok(number.trim_end().parse::<u64>().map_err(refuse)?.saturating_mul(unit))
}

/// The text with its control characters spelled as in JSON, so that a terminal shows them and does not obey them.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        match letter.is_control() && !matches!(letter, '\n' | '\t') {
            true => _ = write!(shown, "\\u{:04x}", u32::from(letter)),
            false => shown.push(letter),
        }
    }
    shown
}
