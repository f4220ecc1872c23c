//! An HTTP server on loopback, which answers the requests of `flows/stored.flow.yaml`.
//!
//! `GET /N` gives page N as a JSON string. Each page is 1 kB of random letters, so a store gains nothing by looking
//! for repeated text. The benchmarks use a server because a stored run keeps its mocks: a mock file with all of the
//! pages would put them into the store before the first request.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};

use crate::compare::difference;
use crate::random::Random;

const PAGE_BYTES: usize = 1000;

/// The server accepts connections until this value is dropped.
pub struct Server {
    address: SocketAddr,
    pages: Arc<[String]>,
    is_stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(page_count: usize) -> Result<Server> {
        let mut random = Random::new();
        let pages: Arc<[String]> = (0..page_count).map(|_| random.letters(PAGE_BYTES)).collect();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let is_stopped = Arc::new(AtomicBool::new(false));
        let server = Server { address: listener.local_addr()?, pages: pages.clone(), is_stopped: is_stopped.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !is_stopped.load(Ordering::SeqCst)).flatten() {
                let pages = pages.clone();
                // An error closes the connection, and the client reports that.
                thread::spawn(move || serve(&stream, &pages));
            }
        });
        Ok(server)
    }

    pub fn pages(&self) -> &[String] {
        &self.pages
    }

    /// The input of a run that fetches this many pages.
    pub fn input(&self, requests: usize) -> String {
        json!({"port": self.address.port(), "requests": requests}).to_string()
    }

    /// Checks that the `result` which such a run printed is exactly those pages, in order.
    pub fn check(&self, requests: usize, printed: &Json) -> Result<()> {
        match difference(&json!(self.pages[..requests]), &printed["result"]) {
            Some(difference) => bail!("the server's pages and the run disagree, at result{difference}"),
            None => Ok(()),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A connection wakes the thread that waits in `accept`.
        drop(TcpStream::connect(self.address));
    }
}

/// Answers each request of one connection. No request has a body, so each ends at its first empty line.
fn serve(mut stream: &TcpStream, pages: &[String]) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut page = None;
    for line in BufReader::new(stream).lines() {
        let line = line?;
        if let Some(path) = line.strip_prefix("GET /") {
            page = path.split(' ').next().and_then(|number| pages.get(number.parse::<usize>().ok()?));
        } else if line.is_empty() {
            // A page has only letters, so it needs no escaping.
            let (status, text) = page.take().map_or(("404 Not Found", ""), |page| ("200 OK", page.as_str()));
            let headers = format!("Content-Type: application/json\r\nContent-Length: {}", text.len() + 2);
            stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n\"{text}\"").as_bytes())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_pages_are_distinct_and_a_result_must_have_them_in_order() {
        let server = Server::start(100).unwrap();
        let pages = server.pages();
        assert!(pages.iter().all(|page| page.len() == 1000));
        assert_eq!(BTreeSet::from_iter(pages).len(), 100);
        server.check(2, &json!({"result": [pages[0], pages[1]]})).unwrap();
        server.check(2, &json!({"result": [pages[1], pages[0]]})).unwrap_err();
        server.check(2, &json!({"result": [pages[0]]})).unwrap_err();
    }
}
