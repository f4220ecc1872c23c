//! Reads a trace, and counts how often its runs passed each vertex and wire.
//!
//! A trace names nodes, and not edges, returns or errors. `run` sorts its events into branches, and `branch` works out
//! from the wiring how each got from one node to the next.

mod branch;
mod run;

use std::collections::HashMap;
use std::io::BufRead;

use serde::Deserialize;
use serde::de::IgnoredAny;

use self::branch::Place;
use self::run::Run;
use crate::wiring::Wiring;
use crate::{Error, text};

pub struct Tally {
    pub vertices: Vec<Visits>,
    pub wires: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Visits {
    pub entered: u64,
    pub failed: u64,
    /// The trace of a run ends here, although the flow does not.
    pub stopped: u64,
}

/// The fields of a line that matter here. The others, which may be huge, are skipped.
#[derive(Deserialize)]
struct Event {
    event: String,
    run: String,
    flow: Option<String>,
    node: Option<String>,
    #[serde(rename = "type")]
    node_type: Option<String>,
    branch: Option<u64>,
    id: Option<String>,
    kind: Option<String>,
    answer: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    error: Option<IgnoredAny>,
}

pub fn tally(wiring: &Wiring<'_>, lines: &mut dyn BufRead) -> Result<Tally, Error> {
    let mut reader = Reader::new(wiring);
    for (index, line) in lines.split(b'\n').enumerate() {
        let line = line?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            reader.read(line).map_err(|problem| Error::Trace(format!("line {}: {problem}", index + 1)))?;
        }
    }
    let Reader { runs, mut tally, .. } = reader;
    runs.into_values().for_each(|run| run.finish(wiring, &mut tally));
    if tally.vertices.iter().all(|visits| visits.entered == 0) {
        return Err(Error::Trace("no run in it comes to a node; write a trace with `flowc run --trace`".to_owned()));
    }
    Ok(tally)
}

struct Reader<'a> {
    wiring: &'a Wiring<'a>,
    /// The start node of each entry.
    starts: HashMap<&'a str, usize>,
    /// By file and id.
    nodes: HashMap<(usize, &'a str), usize>,
    runs: HashMap<String, Run>,
    tally: Tally,
}

impl<'a> Reader<'a> {
    fn new(wiring: &'a Wiring<'a>) -> Self {
        let outline = wiring.outline;
        Reader {
            wiring,
            starts: outline.entries.iter().map(|entry| (entry.name.as_str(), entry.start)).collect(),
            nodes: outline.nodes.iter().enumerate().map(|(at, node)| ((node.file, node.id.as_str()), at)).collect(),
            runs: HashMap::new(),
            tally: Tally {
                vertices: vec![Visits::default(); wiring.vertex_count()],
                wires: vec![0; wiring.wires.len()],
            },
        }
    }

    fn read(&mut self, line: &[u8]) -> Result<(), String> {
        let event: Event = serde_json::from_slice(line).map_err(|error| {
            damaged(match error.classify() {
                serde_json::error::Category::Eof => "it is cut short",
                serde_json::error::Category::Data => "a field is missing or of the wrong type",
                _ => "it is not JSON",
            })
        })?;
        let place = matches!(event.event.as_str(), "node" | "request").then(|| self.place(&event)).transpose()?;
        let run = self.runs.entry(event.run).or_default();
        let id = || event.id.ok_or_else(|| damaged("it has no `id`"));
        match (event.event.as_str(), place) {
            ("node", Some((branch, place))) => {
                run.visit(branch, place, self.wiring, &mut self.tally).map_err(|from| {
                    let [from, to] = [from, place.node].map(|node| quoted(&self.wiring.outline.nodes[node].id));
                    foreign(format!("nothing leads from {from} to {to}"))
                })?
            }
            ("request", Some((branch, place))) => {
                run.request(id()?, event.kind.as_deref() == Some("timer"), branch, place, self.wiring, &mut self.tally)
            }
            ("answer", _) => run.answer(&id()?, event.answer.is_some_and(|answer| answer.error.is_some())),
            ("cancel", _) => run.cancel(&id()?),
            _ => {}
        }
        Ok(())
    }

    fn place(&self, event: &Event) -> Result<(u64, Place), String> {
        let (Some(flow), Some(id), Some(branch)) = (&event.flow, &event.node, event.branch) else {
            return Err(damaged("it lacks `flow`, `node` or `branch`"));
        };
        let start = self.starts.get(flow.as_str());
        let start = *start.ok_or_else(|| foreign(format!("there is no entry {}", quoted(flow))))?;
        let node = self.nodes.get(&(self.wiring.file(start), id.as_str()));
        let node = *node.ok_or_else(|| foreign(format!("{} has no node {}", quoted(flow), quoted(id))))?;
        let kind = self.wiring.outline.nodes[node].kind;
        match event.node_type.as_ref().filter(|traced| *traced != kind) {
            Some(traced) => Err(foreign(format!("{} is of type `{kind}`, not {}", quoted(id), quoted(traced)))),
            None => Ok((branch, Place { start, node })),
        }
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", text::line(name, 60))
}

fn damaged(reason: &str) -> String {
    format!("not an event of `flowc run --trace`: {reason}")
}

fn foreign(reason: String) -> String {
    format!("{reason}; the trace is of another project, or the flows have changed since")
}
