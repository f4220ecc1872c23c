//! Writes a diagram as SVG.
//!
//! Mermaid and Graphviz lay out a graph themselves, but an SVG file needs coordinates. `geometry` measures each box,
//! `layout` places the boxes and routes the edges, and this file paints them from back to front. The image has its own
//! background, so that it reads the same on a light page and on a dark one.

mod geometry;
mod layout;
#[cfg(test)]
mod tests;

use graphlay::{Point, Rect};

use self::geometry::{BADGE_GAP, FONT, LINE_HEIGHT, NODE_HEADER, TITLE_FONT, coordinate, rectangle};
use self::layout::Route;
pub use self::layout::SizeError;
use crate::clusters::Cluster;
use crate::diagram::{Diagram, DiagramEdge, DiagramNode, Mark};
use crate::style::{BACKGROUND, CLUSTER_FILL, CLUSTER_OUTLINE, LineStyle, MUTED_TEXT, TEXT};
use crate::text::xml;

const MARGIN: f64 = 16.0;
const FONTS: &str = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace";

pub fn write(diagram: &Diagram) -> Result<String, SizeError> {
    let layout = layout::lay_out(diagram)?;
    let Rect { min, max } = layout.bounds;
    let (left, top) = ((min.x - MARGIN).floor(), (min.y - MARGIN).floor());
    let (width, height) = ((max.x + MARGIN - left).ceil(), (max.y + MARGIN - top).ceil());
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"{left} {top} {width} {height}\" font-family=\"{FONTS}\" font-size=\"{FONT}\">\n"
    );
    let page = Rect { min: Point::new(left, top), max: Point::new(left + width, top + height) };
    out += &format!("{} fill=\"{BACKGROUND}\"/>\n", rectangle(page, 12.0));
    for &bounds in &layout.clusters {
        out += &format!("{} fill=\"{CLUSTER_FILL}\" stroke=\"{CLUSTER_OUTLINE}\"/>\n", rectangle(bounds, 10.0));
    }
    // Where edges cross, the one that was taken lies on top.
    let mut routes: Vec<_> = diagram.edges.iter().zip(&layout.routes).collect();
    routes.sort_by_key(|(each, _)| each.mark);
    out.extend(routes.into_iter().map(|(each, route)| edge(each, route)));
    out.extend(diagram.clusters.iter().zip(&layout.headings).map(|(cluster, &bounds)| heading(cluster, bounds)));
    out.extend(diagram.nodes.iter().zip(&layout.nodes).map(|(each, &bounds)| node(each, bounds)));
    out.extend(diagram.edges.iter().zip(&layout.labels).filter_map(|(each, &bounds)| Some(label(each, bounds?))));
    Ok(out + "</svg>\n")
}

fn heading(cluster: &Cluster, bounds: Rect) -> String {
    let (x, y) = (bounds.min.x, bounds.min.y + 12.0);
    let (title, file) = (title(x, y, TEXT, &cluster.title), text(x, y + LINE_HEIGHT, MUTED_TEXT, "", &cluster.file));
    format!("<g>{} fill=\"{CLUSTER_FILL}\"/>{title}{file}</g>\n", rectangle(bounds, 0.0))
}

fn node(node: &DiagramNode, bounds: Rect) -> String {
    let ([fill, outline, text_colour], inset) = (node.colours(), geometry::inset(node));
    let dashes = if node.is_global { " stroke-dasharray=\"6 4\"" } else { "" };
    let mut out = format!(
        "<g>{} fill=\"{fill}\" stroke=\"{outline}\" stroke-width=\"{}\"{dashes}/>",
        geometry::outline(node.category, bounds),
        node.mark.thickness().min(2.5)
    );
    let (left, mut y) = (bounds.min.x + inset, bounds.min.y + NODE_HEADER - 5.0);
    out += &title(left, y, text_colour, &node.id);
    let mut right = bounds.max.x - inset;
    if let Some(badge) = &node.badge {
        let size = geometry::badge_size(badge);
        let centre = Point::new(right - size.width / 2.0, y - 4.0);
        out += &format!("{} fill=\"{}\"/>", rectangle(Rect::from_center(centre, size), 8.0), node.badge_colour());
        out += &text(centre.x, y, BACKGROUND, " text-anchor=\"middle\" font-weight=\"bold\"", badge);
        right -= size.width + BADGE_GAP;
    }
    out += &text(right, y, MUTED_TEXT, " text-anchor=\"end\" font-style=\"italic\"", &node.kind);
    for line in &node.lines {
        y += LINE_HEIGHT;
        out += &text(left, y + 2.0, text_colour, "", line);
    }
    out + "</g>\n"
}

fn edge(edge: &DiagramEdge, route: &Route) -> String {
    let Some((line, head)) = geometry::edge_paths(&route.points, route.has_head) else { return String::new() };
    let (colour, width) = (edge.colour, edge.thickness());
    let (dashes, fill) = match edge.line {
        LineStyle::Solid => ("", colour),
        LineStyle::Dashed => (" stroke-dasharray=\"7 4\"", colour),
        LineStyle::Dotted => (" stroke-dasharray=\"1 5\" stroke-linecap=\"round\"", BACKGROUND),
    };
    let outline = width.min(2.0);
    let head = head.map(|head| format!("<path d=\"{head}\" fill=\"{fill}\" stroke-width=\"{outline}\"/>"));
    format!(
        "<g stroke=\"{colour}\" stroke-linejoin=\"round\">\
         <path d=\"{line}\" fill=\"none\" stroke-width=\"{width}\"{dashes}/>{}</g>\n",
        head.unwrap_or_default()
    )
}

fn label(edge: &DiagramEdge, bounds: Rect) -> String {
    let mut out = format!("<g>{} fill=\"{BACKGROUND}\" stroke=\"{}\"/>", rectangle(bounds, 6.0), edge.colour);
    let text_colour = if edge.mark == Mark::Unused { MUTED_TEXT } else { TEXT };
    for (row, line) in edge.label.iter().enumerate() {
        let y = bounds.min.y + 13.0 + LINE_HEIGHT * row as f64;
        out += &text(bounds.center().x, y, text_colour, " text-anchor=\"middle\"", line);
    }
    out + "</g>\n"
}

fn title(x: f64, y: f64, text_colour: &str, content: &str) -> String {
    text(x, y, text_colour, &format!(" font-size=\"{TITLE_FONT}\" font-weight=\"bold\""), content)
}

fn text(x: f64, y: f64, text_colour: &str, attributes: &str, content: &str) -> String {
    format!(
        "<text x=\"{}\" y=\"{}\" fill=\"{text_colour}\"{attributes}>{}</text>",
        coordinate(x),
        coordinate(y),
        xml(content)
    )
}
