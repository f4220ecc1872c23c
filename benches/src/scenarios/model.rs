//! A stand-in for a language model: a server on loopback that speaks OpenAI's Chat Completions protocol.
//!
//! It answers each request after a fixed time, with the start of the request's last message. The answer is streamed if
//! the request asks for that. The server runs on Tokio, because the standard library's listener has room for only 128 new
//! connections, and a client that opens 1,000 at once would have to wait a second for its turn.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value as Json, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};

/// How many characters of the last message the answer repeats.
const ANSWER_LENGTH: usize = 80;
/// How many of them each event of a stream has.
const TOKEN_LENGTH: usize = 4;

/// The server runs until this value is dropped.
pub struct Model {
    _runtime: Runtime,
    address: SocketAddr,
    requests: Arc<AtomicUsize>,
}

impl Model {
    pub fn start(latency: Duration) -> Result<Model> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = runtime.block_on(async { socket.listen(4096) })?;
        let (address, requests) = (listener.local_addr()?, Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&requests);
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                // An error closes the connection, and the client reports that.
                tokio::spawn(serve(stream, latency, Arc::clone(&counted)));
            }
        });
        Ok(Model { _runtime: runtime, address, requests })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn requests(&self) -> usize {
        self.requests.load(SeqCst)
    }
}

/// What the model answers to this message.
pub fn answer_to(message: &str) -> String {
    message.chars().take(ANSWER_LENGTH).collect()
}

async fn serve(stream: TcpStream, latency: Duration, requests: Arc<AtomicUsize>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream).await? {
        requests.fetch_add(1, SeqCst);
        let due = tokio::time::sleep(latency);
        let (media_type, body) = respond(&request);
        let response =
            format!("HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        due.await;
        stream.write_all(response.as_bytes()).await?;
    }
    Ok(())
}

/// Returns the body of the next request, or `None` if the client has closed the connection.
async fn read_request(stream: &mut BufReader<TcpStream>) -> io::Result<Option<Json>> {
    let (mut line, mut length) = (String::new(), 0);
    while line != "\r\n" {
        line.clear();
        if stream.read_line(&mut line).await? == 0 {
            return Ok(None);
        }
        if let Some(value) = line.to_ascii_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok(Some(serde_json::from_slice(&body)?))
}

/// Returns the media type and the body of the response.
fn respond(request: &Json) -> (&'static str, String) {
    let message = request["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str());
    let answer = answer_to(message.unwrap_or_default());
    let usage = json!({"prompt_tokens": 140, "completion_tokens": 20, "total_tokens": 160});
    if request["stream"] != true {
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": answer}, "finish_reason": "stop"});
        let completion = json!({"id": "1", "object": "chat.completion", "created": 0, "model": request["model"],
            "choices": [choice], "usage": usage});
        return ("application/json", completion.to_string());
    }
    let letters = Vec::from_iter(answer.chars());
    let tokens = letters.chunks(TOKEN_LENGTH).map(|token| json!(String::from_iter(token)));
    let events = tokens.map(|token| format!(r#"{{"choices":[{{"index":0,"delta":{{"content":{token}}}}}]}}"#));
    let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage});
    let events = events.chain([last.to_string(), "[DONE]".to_owned()]);
    ("text/event-stream", events.map(|data| format!("data: {data}\n\n")).collect())
}
