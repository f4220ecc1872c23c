//! A temporary folder in which to run `flowc`.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use flowc_vm::Value;
use tempfile::TempDir;

pub const GREET: &str = "\
nodes:
  start: {type: start, label: Main, input: [{name: name}], next: greet}
  greet:
    type: assignment
    pairs:
      greeting: Hello ${dictionary.name}
    next: done
  done: {type: end, return: '${dictionary.greeting}'}
";

pub const BROKEN: &str = "nodes:\n  start: {type: start, label: Main, next: nowhere}\n";

/// A flow whose entry leads to the node `a`.
pub fn flow(nodes: &str) -> String {
    format!("nodes:\n  start: {{type: start, label: Main, next: a}}\n  {nodes}\n")
}

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `flowc` with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flowc"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `flowc`, which must exit with `status`.
    #[track_caller]
    pub fn flowc(&self, arguments: &str, status: i32) -> Ended {
        finish(&mut self.command(arguments), status)
    }

    /// Runs `flowc`, which must print no result, exit with status 2 and name `cause`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let ended = self.flowc(arguments, 2);
        assert!(ended.stdout.is_empty() && ended.stderr.contains(cause), "{ended:#?}");
    }
}

#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> Ended {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let ended = Ended { status: output.status.code(), stdout, stderr };
    assert_eq!(ended.status, Some(status), "{ended:#?}");
    ended
}

/// The JSON at a dotted path in `json`.
#[track_caller]
pub fn at(json: &str, path: &str) -> String {
    let mut value = &Value::from_json(json).unwrap();
    for step in path.split('.') {
        let item = step.parse::<usize>().ok().and_then(|index| value.as_array()?.get(index));
        value = item.or(value.get(step)).unwrap_or_else(|| panic!("no {path} in {json}"));
    }
    value.to_json().unwrap()
}
