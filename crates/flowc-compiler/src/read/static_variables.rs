//! Reads a node's `static` variables, and sorts them so that each follows those that it reads.
//!
//! The sort is a depth-first search with an explicit stack. It does not use petgraph's `toposort`, because it must keep
//! the source order wherever it can, report every cycle with its path, and still produce an order afterwards.

use foldhash::HashMap;

use super::Reader;
use super::field::Syntax;
use super::record::FieldValue;
use super::variable::Naming;
use crate::diagnostic::{Code, Finding};
use crate::ir::StaticVariable;
use crate::schema;
use crate::span::Span;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unvisited,
    /// The variable is at this index of the current search path.
    OnPath(usize),
    Placed(usize),
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn static_variables(&mut self, field_value: Option<FieldValue<'d>>) -> Vec<StaticVariable> {
        self.list(field_value, |reader, field_value| {
            let record = reader.record(field_value, &schema::STATIC)?;
            let name = record.get("name").map_or("", |name| name.item.text());
            let value = reader.under_key(name, |reader| reader.required_field(&record, "value", Syntax::Template));
            Some(StaticVariable { variable: reader.named_variable(&record, Naming::Typed)?, value })
        })
    }

    /// Sorts the variables so that each follows those that it reads. Otherwise they keep their source order.
    pub(super) fn in_dependency_order(&mut self, static_variables: Vec<StaticVariable>) -> Vec<StaticVariable> {
        let reads = reads(&static_variables);
        let mut states = vec![State::Unvisited; static_variables.len()];
        let mut placed = 0;
        for first in 0..static_variables.len() {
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
                        self.report(circular(path[start..].iter().map(|&(index, _)| &static_variables[index]), span));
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
        let mut ranked: Vec<_> = states.into_iter().zip(static_variables).collect();
        ranked.sort_by_key(|(state, _)| if let State::Placed(rank) = state { *rank } else { 0 });
        ranked.into_iter().map(|(_, each)| each).collect()
    }
}

/// For each static variable, returns the others that it reads, each with the span of the first read.
fn reads(static_variables: &[StaticVariable]) -> Vec<Vec<(usize, Span)>> {
    let indexes: HashMap<_, _> =
        static_variables.iter().enumerate().map(|(at, each)| (&each.variable.name.text, at)).collect();
    let reads_of = |each: &StaticVariable| {
        let mut reads = Vec::new();
        each.value.each_expression(&mut |expression| {
            expression.each_free_variable(&mut |name| reads.extend(indexes.get(&name.text).map(|&at| (at, name.span))));
        });
        reads.sort_unstable();
        reads.dedup_by_key(|(index, _)| *index);
        reads
    };
    static_variables.iter().map(reads_of).collect()
}

/// Creates the finding for a cycle. `read` is where the last variable of `cycle` reads the first.
fn circular<'a>(cycle: impl ExactSizeIterator<Item = &'a StaticVariable>, read: Span) -> Finding {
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
