//! Writes a diagram as a Mermaid flowchart.
//!
//! Each cluster becomes a subgraph, and each node gets a generated name, so an id from a flow appears only inside a
//! label. Mermaid looks for several kinds of markup even in a quoted label, so most of the work here is escaping.

use std::collections::BTreeMap;

use crate::diagram::{Diagram, DiagramEdge, DiagramNode};
use crate::style::{self, Category, LineStyle};

/// What Mermaid recognises even when it is written with entities: maths, a line break, an icon, and its own
/// placeholders for entities. Only a word joiner in the middle keeps these as text.
const MARKUP_AFTER_DECODING: [&str; 5] = ["$$", "\\n", ":fa-", "ﬂ°", "¶ß"];

pub fn write(diagram: &Diagram) -> String {
    // The lines are broken already, and Mermaid would break them again.
    let mut out = "---\nconfig: {flowchart: {wrappingWidth: 600}}\n---\nflowchart TB\n".to_owned();
    for (number, cluster) in diagram.clusters.iter().enumerate() {
        // Without a direction of its own, a subgraph that no edge leaves is turned on its side.
        out += &format!("  subgraph g{number}[\"{}\"]\n    direction TB\n", escape(&cluster.title));
        for &index in &cluster.members {
            out += &format!("    n{index}{}\n", node(&diagram.nodes[index]));
        }
        out += &format!("  end\n  style g{number} fill:#8881,stroke:{}\n", style::UNUSED);
    }
    for edge in &diagram.edges {
        let link = if edge.line == LineStyle::Solid { "-->" } else { "-.->" };
        let label: Vec<_> = edge.label.iter().map(|line| escape(line)).collect();
        let label = if label.is_empty() { String::new() } else { format!("|\"{}\"|", label.join("<br>")) };
        out += &format!("  n{} {link}{label} n{}\n", edge.from, edge.to);
    }
    for (number, (style, nodes)) in group_by_style(diagram.nodes.iter().map(node_style), "n").enumerate() {
        out += &format!("  classDef c{number} {style}\n  class {nodes} c{number}\n");
    }
    for (style, edges) in group_by_style(diagram.edges.iter().map(edge_style), "") {
        out += &format!("  linkStyle {edges} {style}\n");
    }
    out
}

fn node(node: &DiagramNode) -> String {
    let (open, close) = match node.category {
        Category::Terminal | Category::Failure | Category::AnyReply => ("([", "])"),
        Category::Branch => ("{{", "}}"),
        Category::Loop => ("[/", "\\]"),
        Category::Subflow => ("[[", "]]"),
        Category::Effect => ("(", ")"),
        Category::Data => ("[", "]"),
    };
    let mut label = format!("<b>{}</b> <i>{}</i>", escape(&node.id), node.kind);
    label.extend(node.lines.iter().map(|line| format!("<br>{}", escape(line))));
    label.extend(node.badge.iter().map(|badge| format!("<br><b>{badge}</b>")));
    format!("{open}\"{label}\"{close}")
}

fn node_style(node: &DiagramNode) -> String {
    let [fill, outline, text_colour] = node.colours();
    let dashes = if node.is_global { ",stroke-dasharray:6 4" } else { "" };
    format!("fill:{fill},stroke:{outline},color:{text_colour},stroke-width:{}px{dashes}", node.mark.thickness())
}

fn edge_style(edge: &DiagramEdge) -> String {
    let dashes = match edge.line {
        LineStyle::Solid => "",
        LineStyle::Dashed => ",stroke-dasharray:8 5",
        LineStyle::Dotted => ",stroke-dasharray:2 4",
    };
    format!("stroke:{},stroke-width:{}px{dashes}", edge.colour, edge.thickness())
}

/// Lists each style once, with the names of the items that have it, because Mermaid accepts only 50,000 characters.
fn group_by_style(styles: impl Iterator<Item = String>, prefix: &str) -> impl Iterator<Item = (String, String)> {
    let mut users = BTreeMap::<String, Vec<String>>::new();
    styles.enumerate().for_each(|(index, style)| users.entry(style).or_default().push(format!("{prefix}{index}")));
    users.into_iter().map(|(style, names)| (style, names.join(",")))
}

/// Even in quotes, Mermaid finds HTML, Markdown, maths, icons and directives, so only what is known to be inert stays.
fn escape(text: &str) -> String {
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        let is_inert = match character {
            // A line that holds `direction TB` anywhere is taken for that statement.
            ' ' => !out.ends_with("direction"),
            // These would open a Markdown list or rule, or make a link.
            '-' | '+' | '=' => !out.is_empty(),
            '.' | ')' => !out.ends_with("www") && !out.bytes().all(|byte| byte.is_ascii_digit()),
            ',' | '(' | '?' | '!' | '\'' | '/' | '{' | '}' => true,
            _ => character.is_ascii_alphanumeric() || !character.is_ascii(),
        };
        match is_inert {
            true => out.push(character),
            false => out += &format!("#{};", u32::from(character)),
        }
        if MARKUP_AFTER_DECODING.iter().any(|mark| text[at..].starts_with(mark)) {
            out.push('\u{2060}');
        }
    }
    out
}
