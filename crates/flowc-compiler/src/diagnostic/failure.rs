//! A run's failure, drawn at its place in the source.

use flowc_vm::{Failure, Program};

use super::lines::Lines;
use super::render::Drawing;
use super::{Place, RenderOptions, Severity};
use crate::span::Span;

/// Endless recursion fails a thousand calls deep. The innermost and the outermost calls tell the story.
const CALLS_AT_EACH_END: usize = 5;

/// Draws a failure at the node that raised it, and lists the calls that led there. The text ends with a line break.
pub fn render_failure(failure: &Failure, program: &Program, options: &RenderOptions) -> String {
    let locate = |place: &flowc_vm::Place| {
        let span = Span::of(place.span());
        let start = Lines::new(program.source(place.file()).unwrap_or("")).position(span.start);
        Place { file: place.file().into(), span, start }
    };
    let describe = |place: &flowc_vm::Place| format!("`{}` of `{}`", place.node(), place.flow());
    let origin = failure.trace().first().map(|place| (locate(place), format!("in the node {}", describe(place))));

    let callers = failure.trace().get(1..).unwrap_or_default();
    let skipped = CALLS_AT_EACH_END..callers.len().saturating_sub(CALLS_AT_EACH_END);
    let mut notes = Vec::new();
    for (index, caller) in callers.iter().enumerate() {
        if !skipped.contains(&index) {
            notes.push(("called by", format!("{}, at {}", describe(caller), options.location(&locate(caller)))));
        } else if index == skipped.start {
            notes.push(("called by", format!("… {} more", skipped.len())));
        }
    }
    let places = origin.iter().map(|(place, text)| (place, text.as_str())).collect();
    let drawing =
        Drawing { severity: Severity::Error, code: failure.kind().name(), message: failure.message(), places, notes };
    drawing.render(|file| program.source(file), options)
}
