//! What is drawn, in whatever format: cards in frames, and arrows between them. All its text is short and printable.

use flowc_compiler::outline::Node;

use crate::groups::{self, Group};
use crate::style::{self, Line, Role};
use crate::text;
use crate::trace::{Tally, Visits};
use crate::wiring::{Kind, Wire, Wiring, output_name};

const ID_COLUMNS: usize = 40;
const COLUMNS: usize = 28;
const MOST_LINES: usize = 3;

pub struct Picture {
    /// Their members are indices into `cards`.
    pub groups: Vec<Group>,
    pub cards: Vec<Card>,
    pub arrows: Vec<Arrow>,
}

pub struct Card {
    pub id: String,
    pub kind: String,
    pub lines: Vec<String>,
    pub role: Role,
    pub is_global: bool,
    /// Control comes to it from outside its frame's arrows.
    pub is_beginning: bool,
    pub mark: Mark,
    /// What the trace says of it.
    pub badge: Option<String>,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: Vec<String>,
    pub line: Line,
    pub colour: &'static str,
    pub kind: Kind,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// There is no trace.
    Plain,
    Unused,
    Taken,
    /// A run failed or stopped at this card.
    Failed,
}

impl Picture {
    pub fn of(wiring: &Wiring<'_>, start: Option<usize>, tally: Option<&Tally>) -> Picture {
        let shown = start.map_or_else(|| vec![true; wiring.vertex_count()], |start| wiring.reached_from(start));
        let mut groups = groups::of(wiring, &shown);
        let (mut cards, mut card_of) = (Vec::new(), vec![0; shown.len()]);
        for member in groups.iter_mut().flat_map(|group| &mut group.members) {
            let vertex = std::mem::replace(member, cards.len());
            card_of[vertex] = cards.len();
            cards.push(Card::of(wiring.node(vertex), tally.map(|tally| tally.vertices[vertex])));
        }
        let wires = wiring.wires.iter().enumerate().filter(|(_, wire)| shown[wire.from]);
        let arrows = wires.map(|(index, wire)| Arrow::of(wire, &card_of, tally.map(|tally| tally.wires[index])));
        Picture { groups, cards, arrows: arrows.collect() }
    }
}

impl Card {
    fn of(node: Option<&Node>, visits: Option<Visits>) -> Card {
        let mark = match visits {
            Some(visits) if visits.failed + visits.stopped > 0 => Mark::Failed,
            _ => Mark::of(visits.map(|visits| visits.entered)),
        };
        let badge = visits.and_then(badge);
        let Some(node) = node else {
            let (id, kind) = ("any reply".to_owned(), "to an ask".to_owned());
            return Card {
                id,
                kind,
                lines: Vec::new(),
                role: Role::Hub,
                is_global: true,
                is_beginning: true,
                mark,
                badge,
            };
        };
        let mut lines = fit(&node.summary);
        let unwired = node.edges.iter().filter(|edge| edge.target.is_none());
        let unwired: Vec<_> = unwired.filter_map(|edge| output_name(node, &edge.output)).collect();
        if !unwired.is_empty() && !node.global.as_ref().is_some_and(|global| global.resumes) {
            lines.extend(text::wrap(&format!("(ends on {})", unwired.join(", ")), COLUMNS, 2));
        }
        let (id, is_global) = (text::line(&node.id, ID_COLUMNS), node.global.is_some());
        let id = if id.is_empty() { "\"\"".to_owned() } else { id };
        let kind = format!("{}{}", if is_global { "global " } else { "" }, node.kind);
        Card { id, kind, lines, role: Role::of(node.kind), is_global, is_beginning: node.kind == "start", mark, badge }
    }

    /// Its fill, its outline and its text.
    pub fn colours(&self) -> [&'static str; 3] {
        let (fill, outline) = self.role.colours();
        match self.mark {
            Mark::Unused => [style::PAPER, style::UNUSED, style::SOFT_INK],
            Mark::Failed => [fill, style::FAILED, style::INK],
            Mark::Plain | Mark::Taken => [fill, outline, style::INK],
        }
    }

    pub fn badge_colour(&self) -> &'static str {
        if self.mark == Mark::Failed { style::FAILED } else { style::TAKEN }
    }
}

impl Arrow {
    fn of(wire: &Wire, card_of: &[usize], count: Option<u64>) -> Arrow {
        let mut label = fit(&wire.labels);
        let notes = [wire.continues.then(|| "continue".to_owned()), count.filter(|&n| n > 1).map(|n| format!("×{n}"))];
        for note in notes.into_iter().flatten() {
            match label.last_mut().filter(|last| text::columns(last) + note.len() < COLUMNS) {
                Some(last) => *last += &format!("{}{note}", if note == "continue" { ", " } else { " " }),
                None => label.push(note),
            }
        }
        let ((line, colour), mark) = (style::stroke(wire.kind, wire.continues), Mark::of(count));
        let colour = match mark {
            Mark::Unused => style::UNUSED,
            Mark::Taken if wire.kind == Kind::Step => style::TAKEN_STEP,
            _ => colour,
        };
        let (from, to) = (card_of[wire.from], card_of[wire.to]);
        Arrow { from, to, label, line, colour, kind: wire.kind, mark }
    }

    /// Dots lay down less ink than a line of the same width.
    pub fn thickness(&self) -> f64 {
        self.mark.thickness() + if self.line == Line::Dotted { 0.5 } else { 0.0 }
    }
}

impl Mark {
    fn of(count: Option<u64>) -> Mark {
        count.map_or(Mark::Plain, |count| if count == 0 { Mark::Unused } else { Mark::Taken })
    }

    /// The width of an outline or an arrow.
    pub fn thickness(self) -> f64 {
        match self {
            Mark::Unused => 1.0,
            Mark::Plain => 1.5,
            Mark::Taken | Mark::Failed => 3.0,
        }
    }
}

fn badge(Visits { entered, failed, stopped }: Visits) -> Option<String> {
    let passed = entered.saturating_sub(failed + stopped);
    let parts = [("✓", passed), ("✗ failed", failed), ("■ stopped", stopped)].into_iter().filter(|(_, n)| *n > 0);
    let parts: Vec<_> =
        parts.map(|(word, n)| if entered > 1 { format!("{word} ×{n}") } else { word.to_owned() }).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// Gives each phrase a line, and the lines that are left over to the first that need them.
fn fit(phrases: &[String]) -> Vec<String> {
    let shown = if phrases.len() > MOST_LINES { MOST_LINES - 1 } else { phrases.len() };
    let mut lines = Vec::new();
    for (index, phrase) in phrases[..shown].iter().enumerate() {
        let room = MOST_LINES.saturating_sub(lines.len() + phrases.len() - index - 1);
        lines.extend(text::wrap(phrase, COLUMNS, room.max(1)));
    }
    lines.extend((shown < phrases.len()).then(|| "and more…".to_owned()));
    lines
}
