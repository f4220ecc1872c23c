//! A picture in Graphviz's language.

use std::collections::BTreeSet;

use crate::picture::{Arrow, Card, Mark, Picture};
use crate::style::{FRAME_FILL, FRAME_LINE, INK, Line, PAPER, Role, SOFT_INK};
use crate::text;

pub fn write(picture: &Picture) -> String {
    let mut out = format!(
        "digraph flows {{\n  \
         graph [fontname=Helvetica, fontsize=13, bgcolor=\"{PAPER}\", pad=0.2, nodesep=0.45, ranksep=0.4]\n  \
         node [fontname=Helvetica, fontsize=11, margin=\"0.16,0.08\"]\n  \
         edge [fontname=Helvetica, fontsize=11, arrowsize=0.8]\n"
    );
    let called: BTreeSet<_> =
        picture.arrows.iter().filter(|each| each.kind.enters_flow()).map(|each| each.to).collect();
    for (number, group) in picture.groups.iter().enumerate() {
        let (title, file) = (escape(&group.title), escape(&group.file));
        // Graphviz draws the arrows of callers straight through a heading at the top.
        let side = if group.members.iter().any(|member| called.contains(member)) { 'b' } else { 't' };
        out += &format!(
            "  subgraph cluster_{number} {{\n    \
             graph [label=<<b>{title}</b><br align=\"left\"/><font point-size=\"10\" color=\"{SOFT_INK}\">{file}</font>\
             <br align=\"left\"/>>, labeljust=l, labelloc={side}, margin=16, style=\"rounded,filled\", \
             fillcolor=\"{FRAME_FILL}\", color=\"{FRAME_LINE}\", fontcolor=\"{INK}\"]\n"
        );
        for &index in &group.members {
            out += &format!("    n{index} [{}]\n", card(&picture.cards[index]));
        }
        out += "  }\n";
    }
    out.extend(picture.arrows.iter().map(|each| format!("  n{} -> n{} [{}]\n", each.from, each.to, arrow(each))));
    out + "}\n"
}

fn card(card: &Card) -> String {
    let (shape, corners) = match card.role {
        Role::Terminal | Role::Failure | Role::Hub => ("ellipse, margin=\"0.04,0.03\"", ""),
        Role::Branch => ("hexagon, margin=\"0.04,0.03\"", ""),
        Role::Loop => ("box3d", ""),
        Role::Subflow => ("box, peripheries=2", ""),
        Role::Effect => ("box", ",rounded"),
        Role::Data => ("box", ""),
    };
    let mut label = format!("<b>{}</b><br/><i>{}</i>", escape(&card.id), card.kind);
    label.extend(card.lines.iter().map(|line| format!("<br/>{}", escape(line))));
    label.extend(
        card.badge.iter().map(|badge| format!("<br/><font color=\"{}\"><b>{badge}</b></font>", card.badge_colour())),
    );
    let ([fill, outline, ink], dashes) = (card.colours(), if card.is_global { ",dashed" } else { "" });
    format!(
        "label=<{label}>, shape={shape}, style=\"filled{corners}{dashes}\", fillcolor=\"{fill}\", color=\"{outline}\", \
         fontcolor=\"{ink}\", penwidth={}",
        card.mark.thickness()
    )
}

fn arrow(arrow: &Arrow) -> String {
    let mut out = format!("color=\"{}\", penwidth={}", arrow.colour, arrow.thickness());
    out += match arrow.line {
        Line::Solid => "",
        Line::Dashed => ", style=dashed",
        Line::Dotted => ", style=dotted, arrowhead=empty",
    };
    if !arrow.label.is_empty() {
        // Graphviz sets a label against its line.
        let lines: Vec<_> = arrow.label.iter().map(|line| format!("&nbsp;{}&nbsp;", escape(line))).collect();
        let ink = if arrow.mark == Mark::Unused { SOFT_INK } else { INK };
        out += &format!(", fontcolor=\"{ink}\", label=<{}>", lines.join("<br/>"));
    }
    out
}

/// Graphviz replaces `\N` and its kin even in an HTML label, and its XML parser refuses `]]>`, which brackets can end.
fn escape(text: &str) -> String {
    text::xml(text).replace('\\', "\\\\").replace(']', "&#93;")
}
