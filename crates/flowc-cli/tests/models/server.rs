//! An HTTP server on the loopback address that keeps its requests and answers them by a closure.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub struct Received {
    /// How many requests came before.
    pub index: usize,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Json,
    /// The body as it was sent, with its order of keys and all its digits.
    pub text: String,
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub chunks: Vec<Vec<u8>>,
    pub ending: Ending,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Whole,
    /// The connection is closed in the middle of the body.
    Broken,
    /// Nothing more is sent until the client leaves.
    Stalled,
    /// The last chunk is repeated until the client leaves.
    Endless,
}

impl Response {
    pub fn stream(events: &[String]) -> Response {
        let chunks = events.iter().map(|event| event.clone().into_bytes()).collect();
        let headers = vec![("content-type", "text/event-stream".to_owned())];
        Response { status: 200, headers, chunks, ending: Ending::Whole }
    }

    pub fn status(status: u16, body: impl ToString) -> Response {
        Response { status, headers: Vec::new(), chunks: vec![body.to_string().into_bytes()], ending: Ending::Whole }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Response {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn ending(self, ending: Ending) -> Response {
        Response { ending, ..self }
    }

    fn write(&self, mut socket: &TcpStream) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        write!(
            socket,
            "HTTP/1.1 {} X\r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n",
            self.status
        )?;
        let mut send =
            |chunk: &[u8]| socket.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        self.chunks.iter().try_for_each(|chunk| send(chunk))?;
        match self.ending {
            Ending::Whole => send(b""),
            Ending::Broken => Ok(()),
            Ending::Stalled => socket.read(&mut [0]).map(drop),
            Ending::Endless => loop {
                send(self.chunks.last().unwrap())?;
            },
        }
    }
}

pub struct Server {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    pub fn new(respond: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { url: format!("http://{}", listener.local_addr().unwrap()), received: Arc::default() };
        let (received, respond) = (server.received.clone(), Arc::new(respond));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (received, respond) = (received.clone(), respond.clone());
                thread::spawn(move || respond(&receive(&socket, &received)).write(&socket));
            }
        });
        server
    }

    /// Gives these responses in turn, and then the last one again.
    pub fn giving<const N: usize>(responses: [Response; N]) -> Server {
        Server::new(move |request| responses[request.index.min(N - 1)].clone())
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn body(&self, index: usize) -> Json {
        self.received()[index].body.clone()
    }
}

pub fn receive(socket: &TcpStream, received: &Mutex<Vec<Received>>) -> Received {
    let mut reader = BufReader::new(socket);
    let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let path = head[0].strip_prefix("POST ").unwrap().strip_suffix(" HTTP/1.1").unwrap().to_owned();
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let text = io::read_to_string(reader.take(headers["content-length"].parse().unwrap())).unwrap();
    let mut received = received.lock().unwrap();
    let request = Received { index: received.len(), path, headers, body: text.parse().unwrap(), text };
    received.push(request.clone());
    request
}
