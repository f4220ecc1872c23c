//! A node's static variables, put in the order in which they can be computed.

use foldhash::HashMap;

use super::Reader;
use super::field::Syntax;
use super::name::Naming;
use super::record::Given;
use crate::diagnostic::{Code, Finding};
use crate::ir::Static;
use crate::shape;
use crate::span::Span;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unvisited,
    /// At this place on the path that is being followed.
    OnPath(usize),
    Placed(usize),
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn statics(&mut self, given: Option<Given<'d>>) -> Vec<Static> {
        self.list(given, |reader, given| {
            let record = reader.record(given, &shape::STATIC)?;
            let value = reader.required_field(&record, "value", Syntax::Template);
            Some(Static { variable: reader.named_variable(&record, Naming::Typed)?, value })
        })
    }

    /// Each after those that it reads, and otherwise as written.
    pub(super) fn in_dependency_order(&mut self, statics: Vec<Static>) -> Vec<Static> {
        let reads = reads(&statics);
        let mut states = vec![State::Unvisited; statics.len()];
        let mut placed = 0;
        for first in 0..statics.len() {
            if states[first] != State::Unvisited {
                continue;
            }
            states[first] = State::OnPath(0);
            let mut path = vec![(first, reads[first].iter())];
            while let Some((current, unfollowed)) = path.last_mut() {
                match unfollowed.next().map(|&(read, span)| (read, span, states[read])) {
                    Some((read, _, State::Unvisited)) => {
                        states[read] = State::OnPath(path.len());
                        path.push((read, reads[read].iter()));
                    }
                    Some((_, span, State::OnPath(start))) => {
                        self.report(circular(path[start..].iter().map(|&(index, _)| &statics[index]), span));
                    }
                    Some((_, _, State::Placed(_))) => {}
                    None => {
                        states[*current] = State::Placed(placed);
                        placed += 1;
                        path.pop();
                    }
                }
            }
        }
        let mut ranked: Vec<_> = states.into_iter().zip(statics).collect();
        ranked.sort_by_key(|(state, _)| if let State::Placed(rank) = state { *rank } else { 0 });
        ranked.into_iter().map(|(_, each)| each).collect()
    }
}

/// For each static, the others that it reads and where it first does.
fn reads(statics: &[Static]) -> Vec<Vec<(usize, Span)>> {
    let indexes: HashMap<_, _> = statics.iter().enumerate().map(|(at, each)| (&each.variable.name.text, at)).collect();
    let reads_of = |each: &Static| {
        let mut reads = Vec::new();
        each.value.each_expression(&mut |expression| {
            expression.each_free_variable(&mut |name| reads.extend(indexes.get(&name.text).map(|&at| (at, name.span))));
        });
        reads.sort_unstable();
        reads.dedup_by_key(|(index, _)| *index);
        reads
    };
    statics.iter().map(reads_of).collect()
}

/// `read` is where the last of `cycle` reads the first.
fn circular<'a>(cycle: impl ExactSizeIterator<Item = &'a Static>, read: Span) -> Finding {
    const SHOWN: usize = 8;
    let gap = (cycle.len() > SHOWN).then_some("…");
    let names: Vec<_> = cycle.take(SHOWN).map(|each| &each.variable.name).collect();
    let first = names[0];
    let chain: Vec<_> = names.iter().map(|name| name.text.as_str()).chain(gap).chain([first.text.as_str()]).collect();
    let message = format!("the static variable `{}` depends on itself: {}", first.text, chain.join(" → "));
    Finding::new(Code::CircularReference, read, message)
        .label(first.span, "declared here")
        .help("to compute a variable from its earlier value, use a `var` node")
}
