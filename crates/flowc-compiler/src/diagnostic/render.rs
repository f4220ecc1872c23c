//! Diagnostics as text for a person: what is wrong, where, and the fix.

use ariadne::Color;

use super::snippet::{self, Mark, Window, visible};
use super::{Diagnostic, Fix, Place, Severity};
use crate::Sources;

/// How diagnostics and failures are drawn.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    color: bool,
    path_prefix: String,
}

impl RenderOptions {
    /// No colour, and file names as they were given.
    pub fn new() -> RenderOptions {
        RenderOptions::default()
    }

    /// Whether to use a terminal's colours.
    #[must_use]
    pub fn color(mut self, color: bool) -> RenderOptions {
        self.color = color;
        self
    }

    /// Text to show before each file's name, such as `flows/`, so that it can be opened from the current folder.
    #[must_use]
    pub fn path_prefix(mut self, prefix: &str) -> RenderOptions {
        prefix.clone_into(&mut self.path_prefix);
        self
    }

    pub(super) fn location(&self, place: &Place) -> String {
        format!("{}{}:{}:{}", self.path_prefix, place.file, place.start.line, place.start.column)
    }

    fn paint(&self, style: &str, text: &str) -> String {
        if self.color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

impl Diagnostic {
    /// Draws this at its place in the source. The text ends with a line break.
    ///
    /// If `sources` lacks the file, the place is named but not shown.
    pub fn render(&self, sources: &Sources, options: &RenderOptions) -> String {
        let details = &self.0;
        let mut places = vec![(&details.place, details.code.caption())];
        places.extend(details.labels.iter().map(|(place, text)| (place, text.as_str())));
        let mut notes: Vec<_> = details.help.iter().map(|help| ("help", help.clone())).collect();
        if let (Some(fix), Some(source)) = (&details.fix, sources.text(self.file())) {
            notes.extend(preview(source, fix).map(|line| ("fix", line)));
        }
        let drawing = Drawing { severity: self.severity(), code: self.code(), message: self.message(), places, notes };
        drawing.render(|file| sources.text(file), options)
    }
}

/// The line as it would read after `fix`.
fn preview(source: &str, fix: &Fix) -> Option<String> {
    let span = fix.span.range();
    let Window { range, before, after } = snippet::window(source, span.clone());
    let (head, tail) = (source.get(range.start..span.start)?, source.get(span.end..range.end)?);
    (fix.replacement.len() <= 200).then(|| format!("{before}{}{}{tail}{after}", head.trim_start(), fix.replacement))
}

pub(super) struct Drawing<'a> {
    pub severity: Severity,
    pub code: &'a str,
    pub message: &'a str,
    /// Each with the words to draw under it; the main one first.
    pub places: Vec<(&'a Place, &'a str)>,
    pub notes: Vec<(&'a str, String)>,
}

impl Drawing<'_> {
    pub fn render<'s>(&self, source: impl Fn(&str) -> Option<&'s str>, options: &RenderOptions) -> String {
        const MARGIN: &str = "38;5;246";
        let (style, main_color) = match self.severity {
            Severity::Error => ("1;31", Color::Red),
            Severity::Warning => ("1;33", Color::Yellow),
        };
        let title = options.paint(style, &format!("{}[{}]", self.severity, visible(self.code)));
        let mut text = format!("{title}: {}\n", options.paint("1", &visible(self.message)));

        let width = self.places.iter().map(|(place, _)| place.start.line.to_string().len()).max().unwrap_or(1) + 1;
        let margin = |sign: &str| options.paint(MARGIN, &format!("{:width$} {sign}", ""));
        for (index, (first, _)) in self.places.iter().enumerate() {
            if self.places[..index].iter().any(|(earlier, _)| earlier.file == first.file) {
                continue;
            }
            let location = options.location(first);
            text += &format!("{} {}\n", margin(if index == 0 { "╭─" } else { "├─" }), visible(&location));
            let Some(source) = source(&first.file) else { continue };
            let here = self.places.iter().enumerate().filter(|(_, (place, _))| place.file == first.file);
            let marks = here.map(|(index, (place, text))| {
                let color = if index == 0 { main_color } else { Color::Cyan };
                Mark { span: place.span.range(), line: place.start.line, text, color }
            });
            for row in snippet::draw(source, marks.collect(), options.color) {
                let number = row.line.map(|line| line.to_string()).unwrap_or_default();
                if options.color {
                    text += &format!("\x1b[{MARGIN}m{number:>width$} {}\x1b[0m\n", row.body);
                } else {
                    text += &format!("{number:>width$} {}\n", row.body);
                }
            }
        }
        for (name, note) in &self.notes {
            let mut lead = format!("{} {}:", margin("="), options.paint("1;36", name));
            for line in note.lines() {
                text += &format!("{lead} {}\n", visible(line));
                lead = " ".repeat(width + name.len() + 4);
            }
        }
        text
    }
}
