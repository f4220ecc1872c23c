//! The geometry of cards and arrows. An element is returned open, for the caller to paint and close.

use graphlay::{Point, Rect};

use crate::style::Role;

const BEND_RADIUS: f64 = 8.0;
const HEAD_LENGTH: f64 = 8.0;
const HEAD_HALF_WIDTH: f64 = 4.0;

/// A coordinate to a tenth of a pixel. Adding zero turns `-0` into `0`.
pub fn at(value: f64) -> f64 {
    (value * 10.0).round() / 10.0 + 0.0
}

pub fn rectangle(place: Rect, radius: f64) -> String {
    let [x, y, width, height] = [place.min.x, place.min.y, place.width(), place.height()].map(at);
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"{radius}\"")
}

/// Every shape has a flat top and bottom, where arrows meet it.
pub fn outline(role: Role, place: Rect) -> String {
    let (left, top, right, bottom, middle) = (place.min.x, place.min.y, place.max.x, place.max.y, place.center().y);
    let (near, far) = (left + 11.0, right - 11.0);
    let path = match role {
        Role::Terminal | Role::Failure | Role::Hub => return rectangle(place, 17.0),
        Role::Effect => return rectangle(place, 7.0),
        Role::Data => return rectangle(place, 1.0),
        Role::Branch => {
            polygon(&[(left, middle), (near, top), (far, top), (right, middle), (far, bottom), (near, bottom)])
        }
        Role::Loop => polygon(&[
            (left, top + 11.0),
            (near, top),
            (far, top),
            (right, top + 11.0),
            (right, bottom),
            (left, bottom),
        ]),
        Role::Subflow => {
            let band = |from: f64, to: f64| polygon(&[(from, top), (to, top), (to, bottom), (from, bottom)]);
            band(left, right) + &band(left + 7.0, right - 7.0)
        }
    };
    format!("<path d=\"{path}\"")
}

/// The paths of an arrow's line, with rounded bends, and of its head.
pub fn arrow(route: &[Point], has_head: bool) -> Option<(String, Option<String>)> {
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
    format!("{},{}", at(point.x), at(point.y))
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
