//! The programs that are compared: flowc and its peers.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::measure::Measurement;
use crate::workloads::Workload;

/// A runtime whose folder in `peers/` holds a `driver` and a file named for each workload that it takes part in.
pub struct Peer {
    name: &'static str,
    program: &'static str,
    options: &'static [&'static str],
    /// Arguments with which the program succeeds only if all that the driver needs is installed.
    probe: &'static [&'static str],
    folder: &'static str,
    extension: &'static str,
}

const LUAJIT: Peer = Peer {
    name: "LuaJIT `-joff`",
    program: "luajit",
    options: &["-joff"],
    probe: &["-e", "require 'cjson'"],
    folder: "lua",
    extension: "lua",
};

const PEERS: &[Peer] = &[
    LUAJIT,
    Peer { name: "Lua 5.4", program: "lua5.4", options: &[], ..LUAJIT },
    Peer { name: "Node", program: "node", options: &[], probe: &["-e", "0"], folder: "node", extension: "mjs" },
];

pub enum Side {
    /// This executable, started again so that its peak memory is that of one workload.
    Flowc(PathBuf),
    Peer(&'static Peer),
}

/// flowc first, and then each peer that works on this machine.
pub fn installed() -> Result<Vec<Side>> {
    let mut sides = vec![Side::Flowc(std::env::current_exe()?)];
    for peer in PEERS {
        match Command::new(peer.program).args(peer.probe).output() {
            Ok(probe) if probe.status.success() => sides.push(Side::Peer(peer)),
            Ok(probe) => {
                let complaint = String::from_utf8_lossy(&probe.stderr);
                eprintln!("skipping {}: {}", peer.name, complaint.lines().next().unwrap_or("it does not work"));
            }
            Err(error) => eprintln!("skipping {}: cannot start {}: {error}", peer.name, peer.program),
        }
    }
    Ok(sides)
}

impl Side {
    pub fn name(&self) -> &'static str {
        match self {
            Side::Flowc(_) => "flowc",
            Side::Peer(peer) => peer.name,
        }
    }

    /// None if this side has no code for the workload.
    pub fn measure(&self, workload: &Workload, input: &str, seconds: f64) -> Result<Option<Measurement>> {
        let Some(mut command) = self.command(workload) else { return Ok(None) };
        let mut child = command.arg(seconds.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        // A side reads all its input before it writes, so this cannot deadlock. If it died, its status says more.
        let sent = child.stdin.take().context("it has no stdin")?.write_all(input.as_bytes());
        let ended = child.wait_with_output()?;
        ensure!(ended.status.success(), "it ended with {}", ended.status);
        sent?;
        Ok(Some(serde_json::from_slice(&ended.stdout).context("it did not print a measurement")?))
    }

    /// All but the last argument, which is the time to measure for.
    fn command(&self, workload: &Workload) -> Option<Command> {
        match self {
            Side::Flowc(executable) => {
                let mut command = Command::new(executable);
                command.args(["--side", workload.name, "--seconds"]);
                Some(command)
            }
            Side::Peer(peer) => {
                let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(peer.folder);
                let file = |name| folder.join(name).with_extension(peer.extension);
                let mut command = Command::new(peer.program);
                command.args(peer.options).arg(file("driver")).arg(file(workload.name));
                file(workload.name).exists().then_some(command)
            }
        }
    }
}
