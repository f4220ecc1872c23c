//! How calls use connections, which matters once a batch makes thousands of them.

use std::io::Write;
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use flowc_host::{Host, ModelProvider, Models};

use crate::flow::{agent, run_on};
use crate::protocol::Protocol::OpenAi;
use crate::server::receive;

#[test]
fn a_connection_is_used_again_although_its_body_ends_after_the_last_event() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&connections);
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            counted.fetch_add(1, SeqCst);
            thread::spawn(move || {
                socket.set_nodelay(true)?;
                while socket.peek(&mut [0])? > 0 {
                    receive(&socket, &Mutex::default());
                    let body = OpenAi.whole(&["ok"]).concat();
                    write!(
                        socket,
                        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n",
                        body.len()
                    )?;
                    thread::sleep(Duration::from_millis(10));
                    socket.write_all(b"0\r\n\r\n")?;
                }
                std::io::Result::Ok(())
            });
        }
    });
    let host = Host::new().models(Models::new().base_url(ModelProvider::OpenAi, &url));
    for _ in 0..20 {
        assert_eq!(run_on(host.clone(), &agent("model: m")).result(), "ok");
    }
    // On a busy machine, the end of a body may come too late to be waited for.
    assert!(connections.load(SeqCst) < 15, "{connections:?}");
}

#[cfg(unix)]
#[test]
fn more_calls_can_be_open_than_the_soft_limit_on_files_allows() {
    use std::process::Command;
    use std::sync::Barrier;

    use crate::flow::source;
    use crate::server::Server;

    let all_open = Barrier::new(150);
    let server = Server::new(move |_| {
        all_open.wait();
        OpenAi.says(&["ok"])
    });
    let nodes = "a: {type: var, set: {dictionary.all: '{ range(150) }'}, next: all}
  all: {type: parallelContext, flowName: Main-One, contextCollection: dictionary.all, maxConcurrency: 150, next: done}
  one: {type: start, label: One, next: talk}
  talk: {type: agent, model: m, prompts: [{role: user, content: hi}]}";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Main.flow.yaml"), source(nodes)).unwrap();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -Sn 100 && exec "$0" run . --entry Main-Go"#, env!("CARGO_BIN_EXE_flowc")]);
    let output = command.current_dir(&folder).env_clear().env("OPENAI_BASE_URL", &server.url).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(server.received().len(), 150);
}
