//! Formats the failure of a run like a compiler error, with a source snippet and a stack trace.
//!
//! A program holds the text of its flow files and a source map, so this needs no access to the original project. It
//! lives in the compiler so that it can share the renderer, and so that the VM does not depend on it.

use flowc_vm::{Failure, Program};

use super::lines::Lines;
use super::render::Drawing;
use super::{Location, RenderOptions, Severity};
use crate::span::Span;

/// How many of the innermost and of the outermost calls are shown. Endless recursion fails about a thousand calls deep.
const CALLS_AT_EACH_END: usize = 5;

/// Formats a failure with a snippet of the node that raised it, and lists the calls that led there. The text ends with
/// a line break.
pub fn render_failure(failure: &Failure, program: &Program, options: &RenderOptions) -> String {
    let locate = |frame: &flowc_vm::Place| {
        let span = Span::of(frame.span());
        let start = Lines::new(program.source(frame.file()).unwrap_or("")).position(span.start);
        Location { file: frame.file().into(), span, start }
    };
    let describe = |frame: &flowc_vm::Place| format!("`{}` of `{}`", frame.node(), frame.flow());
    let origin = failure.trace().first().map(|frame| (locate(frame), format!("in the node {}", describe(frame))));

    let is_same =
        |one: &flowc_vm::Place, other: &flowc_vm::Place| (one.flow(), one.node()) == (other.flow(), other.node());
    let callers: Vec<_> = failure.trace().get(1..).unwrap_or_default().chunk_by(is_same).collect();
    let skipped = CALLS_AT_EACH_END..callers.len().saturating_sub(CALLS_AT_EACH_END);
    let mut notes = Vec::new();
    for (index, repeats) in callers.iter().enumerate() {
        if !skipped.contains(&index) {
            let times = if repeats.len() > 1 { format!(" ({} times)", repeats.len()) } else { String::new() };
            let caller = &repeats[0];
            notes.push(("called by", format!("{}, at {}{times}", describe(caller), options.location(&locate(caller)))));
        } else if index == skipped.start {
            notes.push((
                "called by",
                format!("… {} more", callers[skipped.clone()].iter().map(|calls| calls.len()).sum::<usize>()),
            ));
        }
    }
    let locations = origin.iter().map(|(frame, text)| (frame, text.as_str())).collect();
    let drawing = Drawing {
        severity: Severity::Error,
        code: failure.kind().name(),
        message: failure.message(),
        locations,
        notes,
    };
    drawing.render(|file| program.source(file), options)
}
