//! Checks the layout on random graphs of any shape, including those that the compiler would reject.

use fastrand::Rng;
use flowc_compiler::outline::{Call, Edge, Entry, Global, Node, Outline, Output};
use graphlay::{Point, Rect};

use super::layout::{lay_out, overlap};
use crate::diagram::Diagram;
use crate::graph::FlowGraph;
use crate::{Error, Format, draw};

fn node(file: usize, kind: &'static str, edges: Vec<Edge>) -> Node {
    let (id, summary, calls) = ("node".to_owned(), Vec::new(), Vec::new());
    Node {
        file,
        id,
        line: 1,
        kind,
        summary,
        edges,
        calls,
        host_tools: Vec::new(),
        approvals: Vec::new(),
        global: None,
        asks_user: kind == "ask",
        terminates: false,
    }
}

/// An outline with self-edges, parallel edges, empty files and nodes that nothing joins.
fn random_outline(random: &mut Rng) -> Outline {
    let mut outline = Outline::default();
    for file in 0..random.usize(0..4) {
        outline.files.push("f".repeat(random.usize(1..30)));
        let ids = outline.nodes.len()..outline.nodes.len() + random.usize(0..8);
        for id in ids.clone() {
            let kind = random.choice(["start", "switch", "loop", "ask", "agent", "parallel", "jumpFlow"]).unwrap();
            let outputs =
                [Output::Next, Output::Body, Output::Error, Output::Case(1, "x ".repeat(random.usize(0..40)))];
            let edges = (0..random.usize(0..4)).map(|_| Edge {
                output: random.choice(&outputs).unwrap().clone(),
                target: Some(random.usize(ids.clone())),
                continues: random.u8(0..5) == 0,
                line: 1,
            });
            let mut node = node(file, kind, edges.collect());
            node.summary = vec!["語 word".repeat(random.usize(0..9)); random.usize(0..5)];
            node.global =
                (random.u8(0..8) == 0).then(|| Global { when: "x".to_owned(), resumes: random.bool(), line: 1 });
            outline.entries.extend((kind == "start").then(|| Entry { name: format!("f-{id}"), start: id }));
            outline.nodes.push(node);
        }
    }
    for node in outline.nodes.iter_mut().filter(|_| !outline.entries.is_empty()) {
        node.calls = (2..random.usize(0..5))
            .map(|_| Call { entry: random.usize(0..outline.entries.len()), ..Call::default() })
            .collect();
    }
    outline
}

fn contains(outer: Rect, inner: Rect) -> bool {
    let slack = Point::new(outer.max.x + 1.0, outer.max.y + 1.0);
    let outer = Rect { min: Point::new(outer.min.x - 1.0, outer.min.y - 1.0), max: slack };
    outer.union(inner) == outer
}

#[test]
fn nothing_overlaps_and_every_edge_joins_its_nodes() {
    for seed in 0..300 {
        let outline = random_outline(&mut Rng::with_seed(seed));
        let diagram = Diagram::of(&FlowGraph::of(&outline), None, None);
        let layout = lay_out(&diagram).unwrap();
        let texts: Vec<_> = layout.nodes.iter().chain(layout.labels.iter().flatten()).chain(&layout.headings).collect();
        for boxes in [texts, layout.clusters.iter().collect()] {
            for (index, &&one) in boxes.iter().enumerate() {
                assert!(contains(layout.bounds, one), "seed {seed}: {one:?} is off the page");
                assert!(boxes[..index].iter().all(|&&other| !overlap(one, other)), "seed {seed}: {one:?} overlaps");
            }
        }
        for (cluster, &bounds) in diagram.clusters.iter().zip(&layout.clusters) {
            assert!(cluster.members.iter().all(|&node| contains(bounds, layout.nodes[node])), "seed {seed}");
        }
        for (edge, route) in diagram.edges.iter().zip(&layout.routes) {
            let touches =
                |node: usize, end: Option<&Point>| contains(layout.nodes[node], Rect::from_point(*end.unwrap()));
            assert!(touches(edge.from, route.points.first()), "seed {seed}");
            assert!(!route.has_head || touches(edge.to, route.points.last()), "seed {seed}");
        }
    }
}

#[test]
fn the_same_outline_gives_the_same_bytes() {
    for seed in 300..330 {
        let outline = random_outline(&mut Rng::with_seed(seed));
        for format in [Format::Mermaid, Format::Dot, Format::Svg] {
            let [first, second] = [(); 2].map(|()| draw(&outline, None, None, format).unwrap());
            assert!(first == second && !first.contains("NaN"), "seed {seed}");
        }
    }
}

/// Each node leads to the next, and the first `errors` of them to the last as well.
fn chain(length: usize, errors: usize) -> Outline {
    let edge = |output, target| Edge { output, target: Some(target), continues: false, line: 1 };
    let edges = |id: usize| {
        let next = (id + 1 < length).then(|| edge(Output::Next, id + 1));
        next.into_iter().chain((id < errors).then(|| edge(Output::Error, length - 1))).collect()
    };
    let nodes = (0..length).map(|id| node(0, "say", edges(id))).collect();
    Outline { files: vec!["f".to_owned()], entries: Vec::new(), nodes }
}

#[test]
fn only_svg_has_a_limit_on_size() {
    assert!(draw(&chain(400, 0), None, None, Format::Svg).is_ok());
    for outline in [chain(401, 0), chain(400, 202), chain(102, 100), chain(200, 90), chain(100_000, 0)] {
        assert!(matches!(draw(&outline, None, None, Format::Svg), Err(Error::TooLarge(_))));
        assert!(draw(&outline, None, None, Format::Dot).is_ok());
    }
}
