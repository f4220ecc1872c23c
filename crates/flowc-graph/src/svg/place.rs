//! Where everything stands, as the layout library decides.

use graphlay::{Graph, Layout, LayoutOptions, Point, PortSides, Rect, Tuning};

use super::measure::{self, FRAME_HEAD, FRAME_PADDING, TRACK};
use super::network::{self, Legs};
use crate::Error;
use crate::groups::Group;
use crate::picture::Picture;

const MOST_CARDS: usize = 400;
const MOST_ARROWS: usize = 600;
/// Routing takes far more than linear time in the arrows that meet at one card.
const MOST_AT_A_CARD: usize = 100;
/// An arrow takes one for each row that it passes. They decide the time that a tangled picture takes.
const MOST_WAYPOINTS: usize = 3000;
/// Past this many cards and labels, the passes that save the last few crossings and bends take too long.
const MOST_POLISHED: usize = 120;

/// In the order of the picture's own lists.
pub struct Places {
    pub cards: Vec<Rect>,
    pub frames: Vec<Rect>,
    pub headings: Vec<Rect>,
    pub routes: Vec<Route>,
    pub labels: Vec<Option<Rect>>,
    pub bounds: Rect,
}

pub struct Route {
    pub points: Vec<Point>,
    /// Without one, it ends by joining another route.
    pub has_head: bool,
}

pub fn place(picture: &Picture) -> Result<Places, Error> {
    let (cards, arrows) = (picture.cards.len(), picture.arrows.len());
    if cards > MOST_CARDS || arrows > MOST_ARROWS {
        return Err(Error::TooLarge(format!(
            "it has {cards} nodes and {arrows} edges, and the most is {MOST_CARDS} nodes and {MOST_ARROWS} edges"
        )));
    }
    let meeting = |card| picture.arrows.iter().filter(|arrow| arrow.from == card || arrow.to == card).count();
    if let Some(card) = (0..cards).find(|&card| meeting(card) > MOST_AT_A_CARD) {
        return Err(Error::TooLarge(format!("more than {MOST_AT_A_CARD} edges meet at `{}`", picture.cards[card].id)));
    }
    let (graph, legs) = network::of(picture);
    // The graph is valid as it is built, which leaves only its size to be refused.
    let layout = graphlay::layout(&graph, &options(graph.nodes.len()))
        .map_err(|_| Error::TooLarge(format!("its edges cross more than {MOST_WAYPOINTS} rows of nodes in all")))?;
    let boxes: Vec<_> = layout.nodes.iter().map(|node| Rect::from_center(node.center, node.size)).collect();
    let routes: Vec<_> = legs.iter().map(|legs| route(legs, &graph, &layout)).collect();
    let frames: Vec<_> = boxes[cards..cards + picture.groups.len()].iter().map(|&room| frame(room)).collect();
    let headings = picture.groups.iter().zip(&frames).map(|(group, &frame)| heading(group, frame, &routes)).collect();
    let labels = legs.iter().map(|legs| Some(boxes[legs.label?.index()])).collect();
    let corners = routes.iter().flat_map(|route| &route.points).map(|&point| Rect::from_point(point));
    let bounds = frames.iter().copied().chain(corners).reduce(Rect::union).unwrap_or_default();
    Ok(Places { cards: boxes[..cards].to_vec(), frames, headings, routes, labels, bounds })
}

fn route(legs: &Legs, graph: &Graph, layout: &Layout) -> Route {
    let mut points = Vec::<Point>::new();
    for edge in legs.edges.clone() {
        let leg = &layout.edges[edge].points;
        // Two legs may meet a label at different places, and the step between them is hidden behind it.
        if let (Some(&end), Some(start)) = (points.last(), leg.first()) {
            let middle = layout.nodes[graph.edges[edge].source.index()].center.y;
            points.extend([Point::new(end.x, middle), Point::new(start.x, middle)]);
        }
        points.extend(leg);
    }
    points.dedup();
    Route { points, has_head: legs.has_head }
}

/// The library leaves the same room on every side, and only the top needs enough for a heading.
fn frame(Rect { min, max }: Rect) -> Rect {
    Rect { min: Point::new(min.x + FRAME_HEAD, min.y), max: Point::new(max.x - FRAME_HEAD, max.y - FRAME_HEAD) }
}

/// At the top of its frame: on the left, unless only the right is clear of arrows.
fn heading(group: &Group, frame: Rect, routes: &[Route]) -> Rect {
    let size = measure::heading(group);
    let (inset, y) = (FRAME_PADDING + size.width / 2.0, frame.min.y + 9.0 + size.height / 2.0);
    let [left, right] = [frame.min.x + inset, frame.max.x - inset].map(|x| Rect::from_center(Point::new(x, y), size));
    let is_crossed = |place| {
        let mut lines = routes.iter().flat_map(|route| route.points.windows(2));
        lines.any(|line| overlap(Rect::from_point(line[0]).union(Rect::from_point(line[1])), place))
    };
    if is_crossed(left) && !is_crossed(right) { right } else { left }
}

pub fn overlap(one: Rect, other: Rect) -> bool {
    one.min.x < other.max.x && other.min.x < one.max.x && one.min.y < other.max.y && other.min.y < one.max.y
}

fn options(nodes: usize) -> LayoutOptions {
    let mut options = LayoutOptions::process_map();
    if nodes > MOST_POLISHED {
        let Tuning { order, coords, routing, .. } = &mut options.tuning;
        (order.seeds, order.sweeps, order.sifting_rounds, order.kick_rounds) = (2, 4, 0, 0);
        (coords.pullin_rounds, routing.step_flatten) = (0, 0.0);
    }
    options.limits.max_dummies = Some(MOST_WAYPOINTS);
    options.routing.port_sides = PortSides::FacingOnly;
    options.routing.bundle_parallel = false;
    options.routing.lane_gap = 12.0;
    let spacing = &mut options.spacing;
    (spacing.layer_gap, spacing.node_gap, spacing.dummy_gap) = (30.0, 26.0, TRACK);
    (spacing.isolated_gap, spacing.isolated_max_columns) = (24.0, 4);
    // The library's own header is only a margin, which arrows run along.
    spacing.compound_padding = FRAME_PADDING + FRAME_HEAD;
    options
}
