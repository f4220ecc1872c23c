//! An HTTP server on loopback that keeps the requests it gets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub struct Seen {
    /// `GET /path?query`.
    pub target: String,
    headers: Vec<String>,
    /// The body as text, in which invalid bytes are replaced.
    pub body: String,
    pub bytes: Vec<u8>,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Seen) -> Vec<u8> + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let shared = Arc::new((respond, Arc::clone(&server.seen)));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                thread::spawn(move || {
                    let request = read(&stream)?;
                    shared.1.lock().unwrap().push(request.clone());
                    stream.write_all(&shared.0(&request)).ok()
                });
            }
        });
        server
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// None if the client goes away first.
fn read(stream: &TcpStream) -> Option<Seen> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines();
    let target = lines.next()?.ok()?.strip_suffix(" HTTP/1.1")?.to_owned();
    let mut seen = Seen { target, headers: Vec::new(), body: String::new(), bytes: Vec::new() };
    while let Some(line) = Some(lines.next()?.ok()?).filter(|line| !line.is_empty()) {
        seen.headers.push(line);
    }
    let mut body = vec![0; seen.header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    Some(Seen { body: String::from_utf8_lossy(&body).into_owned(), bytes: body, ..seen })
}

pub const JSON: &str = "content-type: application/json";

pub fn response(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let head =
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}
