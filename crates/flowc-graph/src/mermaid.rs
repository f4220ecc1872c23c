//! A picture as a Mermaid flowchart.

use std::collections::BTreeMap;

use crate::picture::{Arrow, Card, Picture};
use crate::style::{self, Line, Role};

/// Maths, a line break, an icon and Mermaid's own stand-ins for entities. Only a word joiner within keeps them text.
const FOUND_AFTER_DECODING: [&str; 5] = ["$$", "\\n", ":fa-", "ﬂ°", "¶ß"];

pub fn write(picture: &Picture) -> String {
    // The lines are broken already, and Mermaid would break them again.
    let mut out = "---\nconfig: {flowchart: {wrappingWidth: 600}}\n---\nflowchart TB\n".to_owned();
    for (number, group) in picture.groups.iter().enumerate() {
        // Without a direction of its own, a subgraph that no arrow leaves is turned on its side.
        out += &format!("  subgraph g{number}[\"{}\"]\n    direction TB\n", escape(&group.title));
        for &index in &group.members {
            out += &format!("    n{index}{}\n", card(&picture.cards[index]));
        }
        out += &format!("  end\n  style g{number} fill:#8881,stroke:{}\n", style::UNUSED);
    }
    for arrow in &picture.arrows {
        let link = if arrow.line == Line::Solid { "-->" } else { "-.->" };
        let label: Vec<_> = arrow.label.iter().map(|line| escape(line)).collect();
        let label = if label.is_empty() { String::new() } else { format!("|\"{}\"|", label.join("<br>")) };
        out += &format!("  n{} {link}{label} n{}\n", arrow.from, arrow.to);
    }
    for (number, (style, cards)) in alike(picture.cards.iter().map(card_style), "n").enumerate() {
        out += &format!("  classDef c{number} {style}\n  class {cards} c{number}\n");
    }
    for (style, arrows) in alike(picture.arrows.iter().map(arrow_style), "") {
        out += &format!("  linkStyle {arrows} {style}\n");
    }
    out
}

fn card(card: &Card) -> String {
    let (open, close) = match card.role {
        Role::Terminal | Role::Failure | Role::Hub => ("([", "])"),
        Role::Branch => ("{{", "}}"),
        Role::Loop => ("[/", "\\]"),
        Role::Subflow => ("[[", "]]"),
        Role::Effect => ("(", ")"),
        Role::Data => ("[", "]"),
    };
    let mut label = format!("<b>{}</b> <i>{}</i>", escape(&card.id), card.kind);
    label.extend(card.lines.iter().map(|line| format!("<br>{}", escape(line))));
    label.extend(card.badge.iter().map(|badge| format!("<br><b>{badge}</b>")));
    format!("{open}\"{label}\"{close}")
}

fn card_style(card: &Card) -> String {
    let [fill, outline, ink] = card.colours();
    let dashes = if card.is_global { ",stroke-dasharray:6 4" } else { "" };
    format!("fill:{fill},stroke:{outline},color:{ink},stroke-width:{}px{dashes}", card.mark.thickness())
}

fn arrow_style(arrow: &Arrow) -> String {
    let dashes = match arrow.line {
        Line::Solid => "",
        Line::Dashed => ",stroke-dasharray:8 5",
        Line::Dotted => ",stroke-dasharray:2 4",
    };
    format!("stroke:{},stroke-width:{}px{dashes}", arrow.colour, arrow.thickness())
}

/// Each style once, with the names of what has it. Mermaid takes only 50,000 characters.
fn alike(styles: impl Iterator<Item = String>, prefix: &str) -> impl Iterator<Item = (String, String)> {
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
        if FOUND_AFTER_DECODING.iter().any(|mark| text[at..].starts_with(mark)) {
            out.push('\u{2060}');
        }
    }
    out
}
