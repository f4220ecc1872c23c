//! Writes a diagram in DOT, the language of Graphviz.
//!
//! Each cluster becomes a `subgraph cluster_N`, and each node gets a generated name, so an id from a flow appears only
//! inside a label. Labels use Graphviz's HTML-like syntax, which allows bold and italic text.

use std::collections::BTreeSet;

use crate::diagram::{Diagram, DiagramEdge, DiagramNode, Mark};
use crate::style::{BACKGROUND, CLUSTER_FILL, CLUSTER_OUTLINE, Category, LineStyle, MUTED_TEXT, TEXT};
use crate::text;

pub fn write(diagram: &Diagram) -> String {
    let mut out = format!(
        "digraph flows {{\n  \
         graph [fontname=Helvetica, fontsize=13, bgcolor=\"{BACKGROUND}\", pad=0.2, nodesep=0.45, ranksep=0.4]\n  \
         node [fontname=Helvetica, fontsize=11, margin=\"0.16,0.08\"]\n  \
         edge [fontname=Helvetica, fontsize=11, arrowsize=0.8]\n"
    );
    let called: BTreeSet<_> = diagram.edges.iter().filter(|each| each.kind.enters_flow()).map(|each| each.to).collect();
    for (number, cluster) in diagram.clusters.iter().enumerate() {
        let (title, file) = (escape(&cluster.title), escape(&cluster.file));
        // Graphviz draws the edges of callers straight through a heading at the top.
        let side = if cluster.members.iter().any(|member| called.contains(member)) { 'b' } else { 't' };
        out += &format!(
            "  subgraph cluster_{number} {{\n    \
             graph [label=<<b>{title}</b><br align=\"left\"/><font point-size=\"10\" color=\"{MUTED_TEXT}\">{file}</font>\
             <br align=\"left\"/>>, labeljust=l, labelloc={side}, margin=16, style=\"rounded,filled\", \
             fillcolor=\"{CLUSTER_FILL}\", color=\"{CLUSTER_OUTLINE}\", fontcolor=\"{TEXT}\"]\n"
        );
        for &index in &cluster.members {
            out += &format!("    n{index} [{}]\n", node(&diagram.nodes[index]));
        }
        out += "  }\n";
    }
    out.extend(diagram.edges.iter().map(|each| format!("  n{} -> n{} [{}]\n", each.from, each.to, edge(each))));
    out + "}\n"
}

fn node(node: &DiagramNode) -> String {
    let (shape, corners) = match node.category {
        Category::Terminal | Category::Failure | Category::AnyReply => ("ellipse, margin=\"0.04,0.03\"", ""),
        Category::Branch => ("hexagon, margin=\"0.04,0.03\"", ""),
        Category::Loop => ("box3d", ""),
        Category::Subflow => ("box, peripheries=2", ""),
        Category::Effect => ("box", ",rounded"),
        Category::Data => ("box", ""),
    };
    let mut label = format!("<b>{}</b><br/><i>{}</i>", escape(&node.id), node.kind);
    label.extend(node.lines.iter().map(|line| format!("<br/>{}", escape(line))));
    label.extend(
        node.badge.iter().map(|badge| format!("<br/><font color=\"{}\"><b>{badge}</b></font>", node.badge_colour())),
    );
    let ([fill, outline, text_colour], dashes) = (node.colours(), if node.is_global { ",dashed" } else { "" });
    format!(
        "label=<{label}>, shape={shape}, style=\"filled{corners}{dashes}\", fillcolor=\"{fill}\", color=\"{outline}\", \
         fontcolor=\"{text_colour}\", penwidth={}",
        node.mark.thickness()
    )
}

fn edge(edge: &DiagramEdge) -> String {
    let mut out = format!("color=\"{}\", penwidth={}", edge.colour, edge.thickness());
    out += match edge.line {
        LineStyle::Solid => "",
        LineStyle::Dashed => ", style=dashed",
        LineStyle::Dotted => ", style=dotted, arrowhead=empty",
    };
    if !edge.label.is_empty() {
        // Graphviz puts a label right against its line, so spaces keep the two apart.
        let lines: Vec<_> = edge.label.iter().map(|line| format!("&nbsp;{}&nbsp;", escape(line))).collect();
        let text_colour = if edge.mark == Mark::Unused { MUTED_TEXT } else { TEXT };
        out += &format!(", fontcolor=\"{text_colour}\", label=<{}>", lines.join("<br/>"));
    }
    out
}

/// Graphviz replaces `\N` and similar escapes even in an HTML label, and its XML parser refuses `]]>`, which brackets
/// can end.
fn escape(text: &str) -> String {
    text::xml(text).replace('\\', "\\\\").replace(']', "&#93;")
}
