//! The stdio transport: a child process that reads and writes one message on each line.
//!
//! The process gets a minimal environment, so that it does not inherit the keys of models. It runs in a process group
//! of its own, so that stopping it also stops whatever it has started. To stop it, the transport closes its input, then
//! sends SIGTERM, and then SIGKILL. What it writes to stderr is passed on to this process's stderr.

use std::io::{self, BufRead, PipeWriter, Read, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::Receiver;
use tokio::time::{sleep, timeout};

use crate::mcp::config::ProcessConfig;
use crate::mcp::error::{Error, MAX_MESSAGE};
use crate::mcp::message;
use crate::mcp::rpc::{Outgoing, RequestHandle, RpcClient};
use crate::mcp::shutdown::Shutdown;

/// How long a process has to exit after its input is closed, and again after it is asked to terminate.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// How long the output is still read after the process has exited or closed its input. The output need not end then,
/// because a process that the server started may hold it open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A longer line on a server's stderr is split.
const MAX_LOG_LINE: u64 = 64 << 10;

/// The only environment variables that a server inherits. The others may hold the keys of models.
const INHERITED: [&str; 17] = [
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "USER",
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

pub(super) fn spawn(launch: &ProcessConfig) -> Result<Child, Error> {
    let mut command = Command::new(&launch.command);
    let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(&launch.arguments).env_clear().envs(inherited).envs(&launch.environment);
    if let Some(folder) = &launch.folder {
        // Without this check, a missing folder would be reported as a missing command.
        std::fs::read_dir(folder)
            .map_err(|error| Error::WorkingDirectory { folder: folder.clone(), cause: error.to_string() })?;
        command.current_dir(folder);
    }
    // A launcher such as `npx` runs the server as its own child. In a group of their own, both can be ended together.
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let child = stderr_pipe().and_then(|log| command.stderr(log).spawn());
    child.map_err(|error| Error::Spawn { command: launch.command.clone(), cause: error.to_string() })
}

pub(super) async fn run(mut child: Child, rpc: Arc<RpcClient>, queue: Receiver<Outgoing>, mut shutdown: Shutdown) {
    let (Some(id), Some(input), Some(output)) = (child.id(), child.stdin.take(), child.stdout.take()) else {
        return rpc.close(Error::Closed);
    };
    // It stays open until the process has ended, so that a last log line does not break the server's own clean-up.
    let mut output = BufReader::new(output);
    let transport = async {
        let lost = async {
            tokio::select! {
                () = write_lines(input, queue) => {}
                _ = child.wait() => {}
            }
            rpc.start_draining();
            sleep(DRAIN_TIMEOUT).await;
        };
        tokio::select! {
            () = read_lines(&mut output, &rpc) => {}
            () = lost => {}
        }
        Error::Closed
    };
    shutdown.supervise(&rpc, transport).await;

    // The input is closed now, which asks the server to exit. One that is still starting would not notice.
    if rpc.has_answered() {
        let _ = timeout(EXIT_TIMEOUT, child.wait()).await;
    }
    end_group(id, &mut child).await;
    let _ = timeout(EXIT_TIMEOUT, child.kill()).await;
}

/// Ends whatever is left of the process group: with SIGTERM, and if that does not work, with SIGKILL.
#[cfg(unix)]
async fn end_group(id: u32, child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    let Some(group) = i32::try_from(id).ok().and_then(Pid::from_raw) else { return };
    if kill_process_group(group, Signal::TERM).is_err() {
        return;
    }
    let _ = timeout(EXIT_TIMEOUT, child.wait()).await;
    // The launcher's children cannot be waited for, so they get a fixed, short time to follow it.
    if test_kill_process_group(group).is_ok() {
        sleep(Duration::from_millis(200)).await;
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
async fn end_group(_: u32, _: &mut Child) {}

/// Returns when the server has closed its input.
async fn write_lines(mut input: ChildStdin, mut queue: Receiver<Outgoing>) {
    while let Some(Outgoing { json, handle, .. }) = queue.recv().await {
        // A call that timed out in the queue must not take effect afterwards.
        let is_wanted = !handle.as_ref().is_some_and(RequestHandle::is_done);
        if is_wanted && input.write_all((json + "\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

/// Returns when the server has closed its output.
async fn read_lines(output: &mut BufReader<ChildStdout>, rpc: &RpcClient) {
    // Whether the next bytes continue a line that exceeded the limit.
    let mut is_skipping = false;
    loop {
        let mut line = Vec::new();
        if !matches!((&mut *output).take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line).await, Ok(1..)) {
            return;
        }
        let is_too_long = line.len() > MAX_MESSAGE && !line.ends_with(b"\n");
        if std::mem::replace(&mut is_skipping, is_too_long) || line.trim_ascii().is_empty() {
            continue;
        }
        let messages = if is_too_long {
            vec![message::classify_malformed(&line, Error::TooLarge)]
        } else {
            message::parse(without_log_text(&line))
        };
        messages.into_iter().for_each(|message| rpc.receive(message, None));
    }
}

/// A server that prints without a line break leaves that text in front of its next message.
fn without_log_text(line: &[u8]) -> &[u8] {
    let is_json = line.trim_ascii_start().starts_with(b"{") || line.trim_ascii_start().starts_with(b"[{");
    let openings = [&b"{\"jsonrpc\""[..], b"{\"result\"", b"{\"error\"", b"{\"id\""];
    let start = (0..line.len()).find(|&at| is_json || openings.iter().any(|opening| line[at..].starts_with(opening)));
    // A log line may quote other JSON.
    let is_message = |&at: &usize| line[at..].windows(9).any(|part| part == b"\"jsonrpc\"");
    &line[start.filter(is_message).unwrap_or(0)..]
}

/// Returns a pipe that leads to this process's stderr. A server's log may repeat a flow's data, so control characters
/// are escaped to keep a terminal from acting on them.
fn stderr_pipe() -> io::Result<PipeWriter> {
    let (reader, writer) = io::pipe()?;
    thread::Builder::new().name("flowc-mcp-log".into()).spawn(move || {
        let (mut reader, mut line) = (io::BufReader::new(reader), Vec::new());
        while (&mut reader).take(MAX_LOG_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let escape = |character: char| match character.is_control() && character != '\t' {
                true => format!("\\u{:04x}", u32::from(character)),
                false => character.into(),
            };
            let shown: String = String::from_utf8_lossy(line.trim_ascii_end()).chars().map(escape).collect();
            let _ = writeln!(io::stderr(), "{shown}");
            line.clear();
        }
    })?;
    Ok(writer)
}

#[cfg(test)]
mod tests {
    use super::without_log_text;

    #[test]
    fn a_message_is_found_after_text_that_ends_no_line() {
        let message = r#"{"result":{"id":1},"jsonrpc":"2.0","id":2}"#;
        for before in ["", "working...", "[info] 50% {of it} "] {
            assert_eq!(without_log_text(format!("{before}{message}").as_bytes()), message.as_bytes());
        }
    }
}
