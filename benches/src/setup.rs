//! Finds the implementations that can run on this machine.
//!
//! A peer whose runtime is not installed is skipped with a message. The other flow engines and the Python package are
//! built or installed on demand, in Cargo's target folder.

use std::env::{self, consts::EXE_EXTENSION};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::implementation::{self, Implementation, Runner};
use crate::measure::Variant;

/// flowc first, and then each peer that is installed. `engines` adds those that have to be downloaded.
pub fn implementations(engines: bool) -> Vec<Implementation> {
    let own = |name, variant| Implementation { name, runner: Runner::Builtin(variant) };
    let mut implementations =
        vec![own(implementation::FLOWC, Variant::Flowc), own(implementation::ONE_THREAD, Variant::OneThread)];
    let mut add = |name, runner: Result<Runner>| match runner {
        Ok(runner) => implementations.push(Implementation { name, runner }),
        Err(error) => eprintln!("skipping {name}: {error:#}"),
    };
    add(implementation::LUAJIT, scripts(&["luajit", "-joff"], "require 'cjson'", "lua", "lua"));
    add(implementation::LUA, scripts(&["lua5.4"], "require 'cjson'", "lua", "lua"));
    add(implementation::NODE, scripts(&["node", "--expose-gc"], "0", "node", "mjs"));
    add(implementation::RUST, Ok(Runner::Builtin(Variant::ByHand)));
    if engines {
        add(implementation::PYTHON, python_package());
        add(implementation::DATAFLOW, dataflow());
        add(implementation::LANGGRAPH, langgraph());
    }
    implementations
}

/// The release build of the `flowc` command, brought up to date.
pub fn flowc() -> Result<PathBuf> {
    build(&benches().join("../crates/flowc-cli"), &target()?, "flowc")
}

/// `probe` is code that runs only if all that the driver needs is installed.
fn scripts(command: &'static [&str], probe: &str, folder: &str, extension: &'static str) -> Result<Runner> {
    let ended = Command::new(command[0]).args(["-e", probe]).output().context(command[0])?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).lines().next().unwrap_or_default());
    Ok(Runner::Scripts { command, folder: benches().join("peers").join(folder), extension })
}

fn dataflow() -> Result<Runner> {
    let program = build(&benches().join("peers/dataflow"), &target()?.join("peers"), "dataflow-peer")?;
    Ok(Runner::Engine { command: vec![program], workloads: &["route", "route-json", "cold"] })
}

fn langgraph() -> Result<Runner> {
    let folder = benches().join("peers/langgraph");
    let python = python_with(&["--requirement".as_ref(), &folder.join("requirements.txt")])?;
    Ok(Runner::Engine { command: vec![python, folder.join("driver.py")], workloads: &["route", "cold"] })
}

fn python_package() -> Result<Runner> {
    let python = python_with(&["--force-reinstall".as_ref(), &benches().join("../crates/flowc-python")])?;
    Ok(Runner::Engine { command: vec![python, benches().join("peers/python/route.py")], workloads: &["route"] })
}

/// The interpreter of the one environment that the Python implementations share, after `pip install` with these
/// arguments.
fn python_with(arguments: &[&Path]) -> Result<PathBuf> {
    let environment = target()?.join("peers/python");
    let python = environment.join("bin/python");
    if !python.exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    succeed(Command::new(&python).args(install).args(arguments))?;
    Ok(python)
}

fn build(package: &Path, target: &Path, program: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    succeed(cargo.current_dir(package).args(["build", "--release", "--locked", "--target-dir"]).arg(target))?;
    Ok(target.join("release").join(program).with_extension(EXE_EXTENSION))
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

fn benches() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Cargo's target folder, which this executable is two levels below.
fn target() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("this executable is not in a target folder")?.to_owned())
}
