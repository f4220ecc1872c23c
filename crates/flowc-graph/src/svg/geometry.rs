//! The sizes and shapes of nodes, labels and edges, in pixels.
//!
//! The layout needs the size of every box before anything is drawn. The font is monospaced, so that sizes follow from
//! the number of columns and no font file has to be read.
//!
//! The functions for shapes return an SVG element that is still open. The caller adds its colours and closes it.

use graphlay::{Point, Rect, Size};

use crate::clusters::Cluster;
use crate::diagram::{DiagramEdge, DiagramNode};
use crate::style::Category;
use crate::text::columns;

pub const TITLE_FONT: f64 = 13.0;
pub const FONT: f64 = 11.0;
pub const LINE_HEIGHT: f64 = 15.0;
/// The height of a node down to the bottom of its id.
pub const NODE_HEADER: f64 = 26.0;
pub const BADGE_GAP: f64 = 6.0;
pub const CLUSTER_PADDING: f64 = 18.0;
/// The height that a cluster's heading needs in addition to the padding.
pub const CLUSTER_HEADER: f64 = 28.0;
/// The distance between two edges that run side by side.
pub const EDGE_SPACING: f64 = 24.0;

const BEND_RADIUS: f64 = 8.0;
const HEAD_LENGTH: f64 = 8.0;
const HEAD_HALF_WIDTH: f64 = 4.0;

/// Common monospaced fonts advance by 0.55 to 0.603 of their size.
pub fn width(text: &str, font: f64) -> f64 {
    (columns(text) as f64 * font * 0.61).ceil()
}

fn widest(lines: &[String]) -> f64 {
    lines.iter().map(|line| width(line, FONT)).fold(0.0, f64::max)
}

/// The distance from a node's side to its text.
pub fn inset(node: &DiagramNode) -> f64 {
    if matches!(node.category, Category::Effect | Category::Data) { 12.0 } else { 18.0 }
}

pub fn node_size(node: &DiagramNode) -> Size {
    let badge = node.badge.as_deref().map_or(0.0, |text| badge_size(text).width + BADGE_GAP);
    let head = width(&node.id, TITLE_FONT) + 14.0 + width(&node.kind, FONT) + badge;
    let inner = head.max(widest(&node.lines)).max(84.0);
    let height = NODE_HEADER + LINE_HEIGHT * node.lines.len() as f64 + 8.0;
    Size::new(inner + 2.0 * inset(node), height)
}

pub fn badge_size(text: &str) -> Size {
    Size::new(width(text, FONT) + 12.0, 16.0)
}

pub fn label_size(edge: &DiagramEdge) -> Option<Size> {
    (!edge.label.is_empty()).then(|| Size::new(widest(&edge.label) + 12.0, LINE_HEIGHT * edge.label.len() as f64 + 3.0))
}

pub fn heading_size(cluster: &Cluster) -> Size {
    Size::new(width(&cluster.title, TITLE_FONT).max(width(&cluster.file, FONT)), 2.0 * LINE_HEIGHT)
}

/// A coordinate to a tenth of a pixel. Adding zero turns `-0` into `0`.
pub fn coordinate(value: f64) -> f64 {
    (value * 10.0).round() / 10.0 + 0.0
}

pub fn rectangle(place: Rect, radius: f64) -> String {
    let [x, y, width, height] = [place.min.x, place.min.y, place.width(), place.height()].map(coordinate);
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"{radius}\"")
}

/// Every shape has a flat top and bottom, where edges meet it.
pub fn outline(category: Category, place: Rect) -> String {
    let (left, top, right, bottom, middle) = (place.min.x, place.min.y, place.max.x, place.max.y, place.center().y);
    let (near, far) = (left + 11.0, right - 11.0);
    let path = match category {
        Category::Terminal | Category::Failure | Category::AnyReply => return rectangle(place, 17.0),
        Category::Effect => return rectangle(place, 7.0),
        Category::Data => return rectangle(place, 1.0),
        Category::Branch => {
            polygon(&[(left, middle), (near, top), (far, top), (right, middle), (far, bottom), (near, bottom)])
        }
        Category::Loop => polygon(&[
            (left, top + 11.0),
            (near, top),
            (far, top),
            (right, top + 11.0),
            (right, bottom),
            (left, bottom),
        ]),
        Category::Subflow => {
            let band = |from: f64, to: f64| polygon(&[(from, top), (to, top), (to, bottom), (from, bottom)]);
            band(left, right) + &band(left + 7.0, right - 7.0)
        }
    };
    format!("<path d=\"{path}\"")
}

/// The paths of an edge's line, with rounded bends, and of its head.
pub fn edge_paths(route: &[Point], has_head: bool) -> Option<(String, Option<String>)> {
    let &[.., before, tip] = route else { return None };
    let tip = towards(tip, before, 1.5);
    let base = towards(tip, before, HEAD_LENGTH);
    let mut line = format!("M{}", point(route[0]));
    for bend in route.windows(3) {
        let radius = BEND_RADIUS.min(distance(bend[0], bend[1]) / 2.0).min(distance(bend[1], bend[2]) / 2.0);
        let [from, to] = [bend[0], bend[2]].map(|end| point(towards(bend[1], end, radius)));
        line += &format!("L{from}Q{} {to}", point(bend[1]));
    }
    line += &format!("L{}", point(if has_head { base } else { tip }));
    let scale = HEAD_HALF_WIDTH / HEAD_LENGTH;
    let (x, y) = ((tip.y - base.y) * scale, (base.x - tip.x) * scale);
    Some((line, has_head.then(|| polygon(&[(tip.x, tip.y), (base.x + x, base.y + y), (base.x - x, base.y - y)]))))
}

fn polygon(corners: &[(f64, f64)]) -> String {
    let corners: Vec<_> = corners.iter().map(|&(x, y)| point(Point::new(x, y))).collect();
    format!("M{}Z", corners.join("L"))
}

fn point(point: Point) -> String {
    format!("{},{}", coordinate(point.x), coordinate(point.y))
}

/// Not `hypot`, whose last digit differs between platforms.
fn distance(from: Point, to: Point) -> f64 {
    let (x, y) = (to.x - from.x, to.y - from.y);
    (x * x + y * y).sqrt()
}

fn towards(from: Point, to: Point, length: f64) -> Point {
    let share = length / distance(from, to).max(0.001);
    Point::new(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share)
}
