//! A web server on loopback that notes what it is asked. It also stands in for models, which give scripted replies.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// The start of a PNG file, which is enough for flowc to tell its type.
pub const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

#[derive(Clone)]
pub struct Web {
    pub url: String,
    /// The `Key` header of each request, or `hung up` for a client that did.
    seen: Arc<Mutex<Vec<String>>>,
    /// How many requests may be answered. Later ones are held until this changes.
    allowance: Arc<(Mutex<usize>, Condvar)>,
    /// The head and the body of each request.
    requests: Arc<Mutex<Vec<(String, String)>>>,
    /// The coming replies of each model.
    scripts: Arc<Mutex<HashMap<String, VecDeque<Value>>>>,
}

impl Web {
    pub fn start() -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let allowance = Arc::new((Mutex::new(usize::MAX), Condvar::new()));
        let web = Web { url, seen: Arc::default(), allowance, requests: Arc::default(), scripts: Arc::default() };
        let own = web.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let own = own.clone();
                thread::spawn(move || own.serve(&stream));
            }
        });
        web
    }

    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }

    /// The head and the body of each request so far.
    pub fn requests(&self) -> Vec<(String, String)> {
        self.requests.lock().unwrap().clone()
    }

    /// The body of each request to this model.
    pub fn requests_to(&self, model: &str) -> Vec<Value> {
        let bodies = self.requests().into_iter().filter_map(|(_, body)| serde_json::from_str::<Value>(&body).ok());
        bodies.filter(|body| body["model"] == model).collect()
    }

    /// Adds to a model's replies. A reply is text, or a list of `[tool, arguments]`. After the last, the model says "Hello".
    pub fn script(&self, model: &str, replies: impl IntoIterator<Item = Value>) {
        self.scripts.lock().unwrap().entry(model.to_owned()).or_default().extend(replies);
    }

    /// Answers only the first `count` requests, until [`Web::release`] is called.
    pub fn hold_after(&self, count: usize) {
        *self.allowance.0.lock().unwrap() = count;
        self.allowance.1.notify_all();
    }

    pub fn release(&self) {
        self.hold_after(usize::MAX);
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header =
            |name: &str| head.iter().find_map(|line| line.to_lowercase().strip_prefix(name).map(str::to_owned));
        let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        // A worker that is killed may have connected and sent nothing.
        let target = head.first()?.split(' ').nth(1)?;
        self.requests.lock().unwrap().push((head.join("\n"), String::from_utf8_lossy(&body).into()));
        let position = {
            let mut seen = self.seen.lock().unwrap();
            seen.push(header("key: ").unwrap_or_default());
            seen.len()
        };
        let (allowance, changed) = &*self.allowance;
        drop(changed.wait_while(allowance.lock().unwrap(), |allowance| position > *allowance).unwrap());
        let (path, number) =
            target.split_once('=').map_or((target, 0), |(path, number)| (path, number.parse().unwrap_or(0)));
        let (status, kind, body) = match path {
            "/echo" | "/echo?delay" => {
                thread::sleep(Duration::from_millis(number as u64));
                (200, "application/json", body)
            }
            "/noise?size" => (200, "text/plain", noise(number).into()),
            "/busy" => (503, "text/plain", Vec::new()),
            "/echo?token" => (200, "text/plain", body),
            "/picture" => (200, "image/png", PICTURE.into()),
            "/v1/chat/completions" => self.reply_as_model(&serde_json::from_slice(&body).unwrap()),
            // It hangs the first time, until the client has gone.
            _ if position == 1 => {
                let _ = reader.read(&mut [0]);
                self.seen.lock().unwrap().push("hung up".to_owned());
                return None;
            }
            _ => (200, "text/plain", "at last".into()),
        };
        let head = format!(
            "HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), &body].concat()).ok()
    }

    /// Each reply uses 100 input tokens, of which 40 are cached, and 10 output tokens. The model `spent` has no quota left.
    fn reply_as_model(&self, request: &Value) -> (u16, &'static str, Vec<u8>) {
        let model = request["model"].as_str().unwrap();
        if model == "spent" {
            let error = json!({"error": {"message": "No quota is left.", "code": "insufficient_quota"}});
            return (429, "application/json", error.to_string().into());
        }
        let (delta, reason) = match self.scripts.lock().unwrap().get_mut(model).and_then(VecDeque::pop_front) {
            Some(Value::Array(calls)) => {
                let calls = calls.iter().enumerate().map(|(index, call)| {
                    let function = json!({"name": call[0], "arguments": call[1].to_string()});
                    json!({"index": index, "id": format!("c{index}"), "type": "function", "function": function})
                });
                (json!({"tool_calls": Vec::from_iter(calls)}), "tool_calls")
            }
            text => (json!({"content": text.unwrap_or(json!("Hello"))}), "stop"),
        };
        let usage =
            json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
        let piece = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage});
        (200, "text/event-stream", format!("data: {piece}\n\ndata: [DONE]\n\n").into())
    }
}

/// Text that compresses to about three quarters.
pub fn noise(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}
