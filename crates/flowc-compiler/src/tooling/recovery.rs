//! Error recovery for files that are being edited.
//!
//! A YAML parser cannot continue after a syntax error, so one unfinished line would leave the editor with no symbols
//! for the whole file. This module overwrites the lines that stop the parser with spaces, one at a time, until the file
//! parses. Every other byte keeps its offset, so spans in the repaired text are valid in the original. Only the
//! editor's queries use the repaired text. Diagnostics always come from the real one.

use std::ops::Range;

use crate::Sources;
use crate::diagnostic::Report;
use crate::document;
use crate::ir::Project;

/// A file with more broken lines than this is not repaired.
const MAX_BROKEN_LINES: usize = 6;

/// Reads the project, and repairs each file that does not parse if that is possible. If it is whole and
/// needed no repair, also returns the findings of reading it.
pub(super) fn read(sources: &Sources) -> (Project, Option<Report>) {
    let mut report = Report::default();
    let project = crate::read::read(sources, &mut report);
    let unread =
        sources.files().zip(&project.files).filter(|(_, file)| file.has_invalid_nodes && file.nodes.is_empty());
    let repaired: Vec<_> = unread.filter_map(|((name, text), _)| Some((name, repair(name, text)?))).collect();
    if repaired.is_empty() || project.is_too_large {
        let report = (!project.is_too_large).then_some(report);
        return (project, report);
    }
    let mut sources = sources.clone();
    for (name, text) in repaired {
        sources.add_flow(name, text);
    }
    (crate::read::read(&sources, &mut Report::default()), None)
}

/// Returns the text with the lines that stop the parser replaced by spaces.
pub(super) fn repair(name: &str, text: &str) -> Option<String> {
    let (mut stop, mut text) = (syntax_error_offset(name, text), text.to_owned());
    for _ in 0..MAX_BROKEN_LINES {
        let Some(offset) = stop else { break };
        // The parser often notices an error only on the following line.
        let line = line_at(&text, offset);
        let before = line_at(&text, text[..line.start].trim_end().len());
        let mut best = None;
        for line in [before, line] {
            let attempt = blanked(&text, line);
            let reached = syntax_error_offset(name, &attempt);
            if reached.is_none() {
                return Some(attempt);
            }
            best = best.filter(|(furthest, _)| *furthest > reached).or(Some((reached, attempt)));
        }
        (stop, text) = best?;
    }
    stop.is_none().then_some(text)
}

fn syntax_error_offset(name: &str, text: &str) -> Option<usize> {
    let mut findings = Vec::new();
    document::parse(name, text, &mut findings)
        .is_none()
        .then(|| findings.last().map_or(0, |last| last.span.range().start))
}

/// Returns the range of the line that contains `offset`, without its line break.
pub(super) fn line_at(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..before.len() + after.find(['\n', '\r']).unwrap_or(after.len())
}

pub(super) fn blanked(text: &str, line: Range<usize>) -> String {
    [&text[..line.start], &" ".repeat(line.len()), &text[line.end..]].concat()
}
