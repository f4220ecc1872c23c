//! A picture as SVG. It brings its own background, so that it reads the same on a light page and a dark one.

mod measure;
mod network;
mod place;
mod shapes;
#[cfg(test)]
mod tests;

use graphlay::{Point, Rect};

use self::measure::{BADGE_GAP, CARD_HEAD, FONT, LINE, TITLE_FONT};
use self::place::Route;
use self::shapes::{at, rectangle};
use crate::Error;
use crate::groups::Group;
use crate::picture::{Arrow, Card, Mark, Picture};
use crate::style::{FRAME_FILL, FRAME_LINE, INK, Line, PAPER, SOFT_INK};
use crate::text::xml;

const MARGIN: f64 = 16.0;
const FONTS: &str = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace";

pub fn write(picture: &Picture) -> Result<String, Error> {
    let places = place::place(picture)?;
    let Rect { min, max } = places.bounds;
    let (left, top) = ((min.x - MARGIN).floor(), (min.y - MARGIN).floor());
    let (width, height) = ((max.x + MARGIN - left).ceil(), (max.y + MARGIN - top).ceil());
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"{left} {top} {width} {height}\" font-family=\"{FONTS}\" font-size=\"{FONT}\">\n"
    );
    let page = Rect { min: Point::new(left, top), max: Point::new(left + width, top + height) };
    out += &format!("{} fill=\"{PAPER}\"/>\n", rectangle(page, 12.0));
    for &frame in &places.frames {
        out += &format!("{} fill=\"{FRAME_FILL}\" stroke=\"{FRAME_LINE}\"/>\n", rectangle(frame, 10.0));
    }
    // Where arrows cross, the one that was taken lies on top.
    let mut routes: Vec<_> = picture.arrows.iter().zip(&places.routes).collect();
    routes.sort_by_key(|(each, _)| each.mark);
    out.extend(routes.into_iter().map(|(each, route)| arrow(each, route)));
    out.extend(picture.groups.iter().zip(&places.headings).map(|(group, &place)| heading(group, place)));
    out.extend(picture.cards.iter().zip(&places.cards).map(|(each, &place)| card(each, place)));
    out.extend(picture.arrows.iter().zip(&places.labels).filter_map(|(each, &place)| Some(label(each, place?))));
    Ok(out + "</svg>\n")
}

fn heading(group: &Group, place: Rect) -> String {
    let (x, y) = (place.min.x, place.min.y + 12.0);
    let (title, file) = (title(x, y, INK, &group.title), text(x, y + LINE, SOFT_INK, "", &group.file));
    format!("<g>{} fill=\"{FRAME_FILL}\"/>{title}{file}</g>\n", rectangle(place, 0.0))
}

fn card(card: &Card, place: Rect) -> String {
    let ([fill, outline, ink], inset) = (card.colours(), measure::inset(card));
    let dashes = if card.is_global { " stroke-dasharray=\"6 4\"" } else { "" };
    let mut out = format!(
        "<g>{} fill=\"{fill}\" stroke=\"{outline}\" stroke-width=\"{}\"{dashes}/>",
        shapes::outline(card.role, place),
        card.mark.thickness().min(2.5)
    );
    let (left, mut y) = (place.min.x + inset, place.min.y + CARD_HEAD - 5.0);
    out += &title(left, y, ink, &card.id);
    let mut right = place.max.x - inset;
    if let Some(badge) = &card.badge {
        let size = measure::badge(badge);
        let centre = Point::new(right - size.width / 2.0, y - 4.0);
        out += &format!("{} fill=\"{}\"/>", rectangle(Rect::from_center(centre, size), 8.0), card.badge_colour());
        out += &text(centre.x, y, PAPER, " text-anchor=\"middle\" font-weight=\"bold\"", badge);
        right -= size.width + BADGE_GAP;
    }
    out += &text(right, y, SOFT_INK, " text-anchor=\"end\" font-style=\"italic\"", &card.kind);
    for line in &card.lines {
        y += LINE;
        out += &text(left, y + 2.0, ink, "", line);
    }
    out + "</g>\n"
}

fn arrow(arrow: &Arrow, route: &Route) -> String {
    let Some((line, head)) = shapes::arrow(&route.points, route.has_head) else { return String::new() };
    let (colour, width) = (arrow.colour, arrow.thickness());
    let (dashes, fill) = match arrow.line {
        Line::Solid => ("", colour),
        Line::Dashed => (" stroke-dasharray=\"7 4\"", colour),
        Line::Dotted => (" stroke-dasharray=\"1 5\" stroke-linecap=\"round\"", PAPER),
    };
    let outline = width.min(2.0);
    let head = head.map(|head| format!("<path d=\"{head}\" fill=\"{fill}\" stroke-width=\"{outline}\"/>"));
    format!(
        "<g stroke=\"{colour}\" stroke-linejoin=\"round\">\
         <path d=\"{line}\" fill=\"none\" stroke-width=\"{width}\"{dashes}/>{}</g>\n",
        head.unwrap_or_default()
    )
}

fn label(arrow: &Arrow, place: Rect) -> String {
    let mut out = format!("<g>{} fill=\"{PAPER}\" stroke=\"{}\"/>", rectangle(place, 6.0), arrow.colour);
    let ink = if arrow.mark == Mark::Unused { SOFT_INK } else { INK };
    for (row, line) in arrow.label.iter().enumerate() {
        let y = place.min.y + 13.0 + LINE * row as f64;
        out += &text(place.center().x, y, ink, " text-anchor=\"middle\"", line);
    }
    out + "</g>\n"
}

fn title(x: f64, y: f64, ink: &str, content: &str) -> String {
    text(x, y, ink, &format!(" font-size=\"{TITLE_FONT}\" font-weight=\"bold\""), content)
}

fn text(x: f64, y: f64, ink: &str, attributes: &str, content: &str) -> String {
    format!("<text x=\"{}\" y=\"{}\" fill=\"{ink}\"{attributes}>{}</text>", at(x), at(y), xml(content))
}
