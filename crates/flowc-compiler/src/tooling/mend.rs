//! Makes a half-typed file readable, so that one broken line does not hide the rest.

use std::ops::Range;

use crate::Sources;
use crate::diagnostic::Report;
use crate::document;
use crate::ir::Project;

/// More than this is not a file being typed.
const MOST_BROKEN_LINES: usize = 6;

/// The project, with each file that does not parse mended if it can be.
pub(super) fn read(sources: &Sources) -> Project {
    let project = crate::read::read(sources, &mut Report::default());
    let unread = sources.files().zip(&project.files).filter(|(_, file)| file.lost_nodes && file.nodes.is_empty());
    let mended: Vec<_> = unread.filter_map(|((name, text), _)| Some((name, mend(name, text)?))).collect();
    if mended.is_empty() || project.is_too_large {
        return project;
    }
    let mut sources = sources.clone();
    for (name, text) in mended {
        sources.add_flow(name, text);
    }
    crate::read::read(&sources, &mut Report::default())
}

/// The text with the lines that stop it from parsing turned to spaces. Every other byte keeps its place.
pub(super) fn mend(name: &str, text: &str) -> Option<String> {
    let (mut stop, mut text) = (stops_at(name, text), text.to_owned());
    for _ in 0..MOST_BROKEN_LINES {
        let Some(offset) = stop else { break };
        // The parser often notices only on the line after the mistake.
        let line = line_at(&text, offset);
        let before = line_at(&text, text[..line.start].trim_end().len());
        let mut best = None;
        for line in [before, line] {
            let attempt = blanked(&text, line);
            let reached = stops_at(name, &attempt);
            if reached.is_none() {
                return Some(attempt);
            }
            best = best.filter(|(furthest, _)| *furthest > reached).or(Some((reached, attempt)));
        }
        (stop, text) = best?;
    }
    stop.is_none().then_some(text)
}

fn stops_at(name: &str, text: &str) -> Option<usize> {
    let mut findings = Vec::new();
    document::parse(name, text, &mut findings)
        .is_none()
        .then(|| findings.last().map_or(0, |last| last.span.range().start))
}

/// Without its line break.
pub(super) fn line_at(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..before.len() + after.find(['\n', '\r']).unwrap_or(after.len())
}

pub(super) fn blanked(text: &str, line: Range<usize>) -> String {
    [&text[..line.start], &" ".repeat(line.len()), &text[line.end..]].concat()
}
