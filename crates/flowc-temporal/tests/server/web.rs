//! A web server on loopback that notes what it is asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone)]
pub struct Web {
    pub url: String,
    /// The `Key` header of each request, or `hung up` for a client that did.
    seen: Arc<Mutex<Vec<String>>>,
    /// How many requests may be answered. Later ones are held until this changes.
    allowance: Arc<(Mutex<usize>, Condvar)>,
}

impl Web {
    pub fn start() -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let web = Web { url, seen: Arc::default(), allowance: Arc::new((Mutex::new(usize::MAX), Condvar::new())) };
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
        let position = {
            let mut seen = self.seen.lock().unwrap();
            seen.push(header("key: ").unwrap_or_default());
            seen.len()
        };
        let (allowance, changed) = &*self.allowance;
        drop(changed.wait_while(allowance.lock().unwrap(), |allowance| position > *allowance).unwrap());
        let (path, number) =
            target.split_once('=').map_or((target, 0), |(path, number)| (path, number.parse().unwrap()));
        let (status, kind, body) = match path {
            "/echo" | "/echo?delay" => {
                thread::sleep(Duration::from_millis(number as u64));
                (200, "application/json", body)
            }
            "/noise?size" => (200, "text/plain", noise(number).into()),
            "/busy" => (503, "text/plain", Vec::new()),
            "/v1/chat/completions" => {
                let piece = r#"{"choices": [{"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}]}"#;
                (200, "text/event-stream", format!("data: {piece}\n\ndata: [DONE]\n\n").into())
            }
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
}

/// Text that compresses to about three quarters.
pub fn noise(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}
