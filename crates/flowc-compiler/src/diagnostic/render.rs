//! Formats a diagnostic for a terminal.
//!
//! The output has a title, a source snippet for each file that the diagnostic points into, and notes such as the help
//! and a preview of the quick fix. [`Drawing`] holds those parts, so that run-time failures can use the same layout.
//! [`snippet`] draws the source lines.

use ariadne::Color;

use super::snippet::{self, Mark, Window, visible};
use super::{Diagnostic, Fix, Location, Severity};
use crate::Sources;

/// Options for formatting diagnostics and failures.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    color: bool,
    path_prefix: String,
}

impl RenderOptions {
    /// Returns the default options: no colour, and file names as they were added.
    pub fn new() -> RenderOptions {
        RenderOptions::default()
    }

    /// Sets whether to use a terminal's colours.
    #[must_use]
    pub fn color(mut self, color: bool) -> RenderOptions {
        self.color = color;
        self
    }

    /// Sets text to show before each file's name, such as `flows/`, so that the path is valid from the current folder.
    #[must_use]
    pub fn path_prefix(mut self, prefix: &str) -> RenderOptions {
        prefix.clone_into(&mut self.path_prefix);
        self
    }

    pub(super) fn location(&self, location: &Location) -> String {
        format!("{}{}:{}:{}", self.path_prefix, location.file, location.start.line, location.start.column)
    }

    fn paint(&self, style: &str, text: &str) -> String {
        if self.color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

impl Diagnostic {
    /// Formats this diagnostic with a snippet of its source. The text ends with a line break.
    ///
    /// If `sources` does not have the file, the position is named but the snippet is left out.
    pub fn render(&self, sources: &Sources, options: &RenderOptions) -> String {
        let details = &self.0;
        let mut locations = vec![(&details.location, details.caption)];
        locations.extend(details.labels.iter().map(|(location, text)| (location, text.as_str())));
        let mut notes: Vec<_> = details.help.iter().map(|help| ("help", help.clone())).collect();
        if let (Some(fix), Some(source)) = (&details.fix, sources.text(self.file())) {
            notes.extend(preview(source, fix).map(|line| ("fix", line)));
        }
        let drawing =
            Drawing { severity: self.severity(), code: self.code(), message: self.message(), locations, notes };
        drawing.render(|file| sources.text(file), options)
    }
}

/// Returns the line as it would be after the quick fix.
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
    /// The locations with their labels. The primary location is first.
    pub locations: Vec<(&'a Location, &'a str)>,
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

        let width =
            self.locations.iter().map(|(location, _)| location.start.line.to_string().len()).max().unwrap_or(1) + 1;
        let margin = |sign: &str| options.paint(MARGIN, &format!("{:width$} {sign}", ""));
        for (index, (first, _)) in self.locations.iter().enumerate() {
            if self.locations[..index].iter().any(|(earlier, _)| earlier.file == first.file) {
                continue;
            }
            let location = options.location(first);
            text += &format!("{} {}\n", margin(if index == 0 { "╭─" } else { "├─" }), visible(&location));
            let Some(source) = source(&first.file) else { continue };
            let here = self.locations.iter().enumerate().filter(|(_, (location, _))| location.file == first.file);
            let marks = here.map(|(index, (location, text))| {
                let color = if index == 0 { main_color } else { Color::Cyan };
                Mark { span: location.span.range(), line: location.start.line, text, color }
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
