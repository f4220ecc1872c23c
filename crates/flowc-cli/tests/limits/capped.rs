//! The harness of the limit tests. A [`Case`] is a temporary project, on which it runs `flowc` under resource caps.
//!
//! The caps turn a flow that escapes flowc's own limits into a failed test, instead of a stalled or swapping machine.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};

use flowc_vm::Value;
use tempfile::TempDir;
use wait4::Wait4;

/// The memory limit is 1 GiB, counted to within a factor of two, and an outcome of 256 MiB may be written.
const MAX_RESIDENT: u64 = 2560 << 20;

/// The kernel ends a process that exceeds 8 GiB of address space, 2 MiB of stack or two minutes of processor time. The
/// cap on real time only ends a process that sleeps for ever, and is long so that a busy machine does not reach it.
const CAPS: &str = "ulimit -v 8388608 && ulimit -s 2048 && ulimit -t 120 && exec timeout 900 \"$@\"";

pub struct Case {
    folder: TempDir,
    flags: String,
}

/// A flow whose entry leads to the first of these nodes, which is called `a`.
pub fn flow(nodes: &str) -> Case {
    let nodes: Vec<_> = nodes.lines().map(str::trim).collect();
    file(&format!("nodes:\n  main: {{type: start, label: Main, next: a}}\n  {}\n", nodes.join("\n  ")))
}

/// A flow that returns an expression.
pub fn expression(text: &str) -> Case {
    flow(&format!("a: {{type: end, return: \"{{{{ {text} }}}}\"}}"))
}

pub fn file(text: &str) -> Case {
    Case { folder: TempDir::new().unwrap(), flags: String::new() }.with("t.flow.yaml", text)
}

/// `piece` for each number below `count`, with `#` standing for that number and `@` for the next.
pub fn numbered(count: usize, piece: &str) -> String {
    (0..count).map(|number| piece.replace('#', &number.to_string()).replace('@', &(number + 1).to_string())).collect()
}

impl Case {
    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Case {
        fs::write(self.folder.path().join(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    pub fn flags(self, flags: &str) -> Case {
        Case { flags: format!("{} {flags}", self.flags), ..self }
    }

    pub fn mocks(self, mocks: &str) -> Case {
        self.with("mocks.yaml", mocks).flags("--mock mocks.yaml")
    }

    pub fn input(self, json: &str) -> Case {
        self.with("input.json", json).flags("--input input.json")
    }

    /// Asserts that the run succeeds, and that this JSON is the whole of its result.
    #[track_caller]
    pub fn gives(&self, result: &str) {
        self.flowc("run . --entry t-Main", 0);
        let stdout = String::from_utf8(self.read("stdout")).unwrap();
        // The outcome can be hundreds of megabytes, so it is compared as text, up to the key that follows the result.
        let rest = stdout.strip_prefix(r#"{"status":"done","result":"#).and_then(|rest| rest.strip_prefix(result));
        assert!(rest.is_some_and(|rest| rest.starts_with(r#","dictionary":"#)), "{stdout:.300}");
    }

    /// The run fails with a `LimitError` that names a node and has these words.
    #[track_caller]
    pub fn exceeds(&self, words: &str) {
        let (stdout, stderr) = self.flowc("run . --entry t-Main", 1);
        let error = stdout.split_once(r#""error":"#).and_then(|(_, rest)| rest.split_once(r#","dictionary""#));
        let error = Value::from_json(error.unwrap_or_else(|| panic!("{stdout:.300}{stderr:.900}")).0).unwrap();
        let part = |name| error.get(name).and_then(Value::as_str).unwrap_or_default();
        assert!(part("type") == "LimitError" && part("message").contains(words), "{error:?}");
        let is_after_the_last_node =
            ["the outcome", "the conversation"].iter().any(|start| part("message").starts_with(start));
        assert!(!part("node").is_empty() || is_after_the_last_node, "{error:?}");
    }

    /// The command ends with this status, and says these words.
    #[track_caller]
    pub fn says(&self, command: &str, status: i32, words: &str) {
        let (stdout, stderr) = self.flowc(command, status);
        assert!(stdout.contains(words) || stderr.contains(words), "{stdout:.300}{stderr:.900}");
    }

    #[track_caller]
    pub fn flowc(&self, command: &str, status: i32) -> (String, String) {
        let (ended, stdout, stderr) = self.output(command);
        assert_eq!(ended.code(), Some(status), "{ended}\n{stdout:.300}\n{stderr:.900}");
        (stdout, stderr)
    }

    /// The status, and the first megabyte of stdout and of stderr.
    #[track_caller]
    pub fn output(&self, command: &str) -> (ExitStatus, String, String) {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.folder.path().join(name));
        let flowc = std::env::var("FLOWC_OPTIMISED").unwrap_or_else(|_| env!("CARGO_BIN_EXE_flowc").to_owned());
        let ended = Command::new("sh")
            .args(["-c", CAPS, "sh", &flowc])
            .args(command.split_whitespace().chain(self.flags.split_whitespace()))
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn()
            .and_then(Wait4::wait4)
            .unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|path| {
            let mut bytes = Vec::new();
            File::open(path).unwrap().take(1 << 20).read_to_end(&mut bytes).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        let (time, resident) = (ended.rusage.utime + ended.rusage.stime, ended.rusage.maxrss);
        println!("{:5.1} s {:5} MiB  {}", time.as_secs_f64(), resident >> 20, std::thread::current().name().unwrap());
        assert!(resident < MAX_RESIDENT, "{} MiB were resident", resident >> 20);
        (ended.status, stdout, stderr)
    }
}
