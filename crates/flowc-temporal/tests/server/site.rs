//! One test's folder, task queue and commands.

use std::io::Read;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, mem, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::web::Web;

pub const FLOWS: &str = include_str!("flows.flow.yaml");

/// The value of the secret `SHOP_KEY`, and the key that the environment has for the provider `openai`.
pub const SECRET: &str = "open-sesame-1234";
pub const PROVIDER_KEY: &str = "provider-key-5678";

/// Timeouts for a test in which a request must get somewhere before its node times out. A busy machine can make any
/// request late, so the test tries each in turn until one is long enough. A fault fails the test with all of them.
pub const TIMEOUTS_MS: [u64; 2] = [2_000, 18_000];

pub struct Site {
    folder: TempDir,
    pub queue: String,
    pub web: Web,
}

#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{:.2000}\n{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn says(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.stderr.contains(words),
            "{}: {:.2000}\n{}",
            self.code,
            self.stdout,
            self.stderr
        );
    }
}

/// It is killed when dropped.
pub struct Worker(pub Child);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run these tests with .ci/temporal"))
}

impl Site {
    /// With the flows as `t.flowb`, and the tools as `mcp.json`.
    pub fn new() -> Site {
        Site::with_flows(FLOWS)
    }

    /// Like [`Site::new`], with other flows.
    pub fn with_flows(flows: &str) -> Site {
        let site = Site { folder: TempDir::new().unwrap(), queue: uuid::Uuid::new_v4().to_string(), web: Web::start() };
        site.compile(flows, "t.flowb");
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/server/tools.py");
        site.write(
            "mcp.json",
            &json!({"mcpServers": {"t": {"command": "python3", "args": [tools, "calls"]}}}).to_string(),
        );
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn compile(&self, flows: &str, name: &str) {
        self.write("t.flow.yaml", flows);
        self.flowc(&format!("compile t.flow.yaml -o {name}"), &Value::Null).says(0, "");
    }

    /// Like [`Site::new`], with another timeout in the entry `Hurry`.
    pub fn with_timeout(milliseconds: u64) -> Site {
        Site::with_flows(&FLOWS.replace("timeoutMs: 6000,", &format!("timeoutMs: {milliseconds},")))
    }

    /// An id that no other test has.
    pub fn id(&self, name: impl std::fmt::Display) -> String {
        format!("{}-{name}", self.queue)
    }

    fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).args(words.split_whitespace()).env_clear().env("PATH", setting("PATH"));
        command.env("TEMPORAL_ADDRESS", setting("TEMPORAL_ADDRESS")).env("TEMPORAL_TASK_QUEUE", &self.queue);
        command.env("HOME", self.folder.path()).env("OPENAI_BASE_URL", format!("{}/v1", self.web.url));
        command.env("SHOP_KEY", SECRET).env("OPENAI_API_KEY", PROVIDER_KEY);
        command
    }

    fn finish(&self, mut command: Command, stdin: &Value) -> Ended {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.to_string().as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn flowc(&self, words: &str, stdin: &Value) -> Ended {
        self.finish(self.command(&setting("FLOWC"), words), stdin)
    }

    /// Temporal's own command.
    pub fn temporal(&self, words: &str) -> Ended {
        self.finish(self.command(&setting("TEMPORAL_CLI"), &format!("{words} --output json")), &Value::Null)
    }

    fn own_with(&self, words: &str, stdin: &Value) -> Ended {
        // So that a fault fails a test, and does not hang it.
        let is_bounded = ["--wait", "--detach", "replay", "worker"].iter().any(|word| words.contains(word));
        let words = format!("{words} {}", if is_bounded { "" } else { "--wait 400" });
        self.finish(self.command(env!("CARGO_BIN_EXE_flowc-temporal"), &words), stdin)
    }

    pub fn own(&self, words: &str) -> Ended {
        self.own_with(words, &Value::Null)
    }

    pub fn start(&self, entry: &str, input: &Value, flags: &str) -> Ended {
        self.own_with(&format!("start t.flowb --entry T-{entry} --input - {flags}"), input)
    }

    /// Runs an entry that makes this many tool calls. That may take any time, as long as it goes on making them.
    pub fn run_with_calls(&self, count: usize, entry: &str, input: &Value, id: &str) -> Ended {
        self.start(entry, input, &format!("--id {id} --detach")).json(0);
        let mut made = 0;
        loop {
            let ended = self.own(&format!("result {id} --wait 120"));
            let before = mem::replace(&mut made, self.read("calls").lines().count());
            if ended.code != 4 || made == before || made > count {
                assert_eq!(made, count, "{ended:?}");
                return ended;
            }
        }
    }

    /// Until `result` gives a cause with these words.
    pub fn until_delayed_by(&self, run: &str, words: &str) {
        // A worker on a busy machine needs longer to answer the client's query.
        let mut seconds = 0;
        until(|| {
            seconds += 3;
            self.own(&format!("result {run} --wait {seconds}")).json(4)["cause"].to_string().contains(words)
        });
    }

    pub fn run_locally(&self, entry: &str, input: &Value) -> Ended {
        self.flowc(&format!("run t.flowb --mcp mcp.json --entry T-{entry} --input -"), input)
    }

    pub fn worker(&self) -> Worker {
        self.worker_with("t.flowb --mcp mcp.json")
    }

    /// What it prints is added to `worker.log`.
    pub fn worker_with(&self, words: &str) -> Worker {
        let log = fs::File::options().create(true).append(true).open(self.path("worker.log")).unwrap();
        Worker(
            self.command(env!("CARGO_BIN_EXE_flowc-temporal"), &format!("worker {words}")).stderr(log).spawn().unwrap(),
        )
    }

    /// The history of each execution of a run, oldest first.
    pub fn histories(&self, run: &str) -> Vec<Value> {
        let mut all = vec![self.temporal(&format!("workflow show -w {run}")).json(0)];
        while let Some(earlier) =
            all[0]["events"][0]["workflowExecutionStartedEventAttributes"]["continuedExecutionRunId"].as_str()
        {
            all.insert(0, self.temporal(&format!("workflow show -w {run} -r {earlier}")).json(0));
        }
        all
    }

    /// With `FLOWC_KEEP` set to a folder, it also leaves the history and the program there, as a fixture. A program
    /// other than the usual one gets the name of the history.
    pub fn replay(&self, history: &Value, name: &str) {
        self.write("history.json", &history.to_string());
        self.own("replay history.json t.flowb").says(0, "replays");
        if let Some(folder) = env::var_os("FLOWC_KEEP").map(PathBuf::from).filter(|_| !name.is_empty()) {
            let history = history.to_string();
            // A worker's identity, and the name of its own queue, hold the name of this machine.
            let identity = history.split(r#""identity":""#).nth(1).unwrap().split('"').next().unwrap();
            let history = history.replace(&format!("@{}", identity.split_once('@').unwrap().1), "@host");
            fs::write(folder.join(name).with_extension("json"), history).unwrap();
            let program = if self.read("t.flow.yaml") == FLOWS { "t" } else { name };
            fs::copy(self.path("t.flowb"), folder.join(program).with_extension("flowb")).unwrap();
        }
    }
}

/// The attributes of each event of one type, such as `activityTaskScheduled`.
pub fn events<'a>(history: &'a Value, kind: &str) -> Vec<&'a Value> {
    history["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|event| event.get(format!("{kind}EventAttributes")))
        .collect()
}

/// Every payload of a history as text, so that a test can tell what Temporal has stored.
pub fn payloads(history: &Value) -> String {
    match history {
        Value::Object(fields) if fields.contains_key("metadata") => {
            let data = BASE64_STANDARD.decode(history["data"].as_str().unwrap_or_default()).unwrap();
            String::from_utf8(data).unwrap_or_else(|binary| {
                let mut unpacked = Vec::new();
                GzDecoder::new(binary.as_bytes()).read_to_end(&mut unpacked).unwrap();
                String::from_utf8_lossy(&unpacked).into_owned()
            })
        }
        Value::Object(fields) => fields.values().map(payloads).collect(),
        Value::Array(items) => items.iter().map(payloads).collect(),
        _ => String::new(),
    }
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(200), "it never came about");
        thread::sleep(Duration::from_millis(20));
    }
}
