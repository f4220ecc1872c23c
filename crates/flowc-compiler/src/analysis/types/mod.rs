//! Type inference: works out the type of every expression and variable, and finds the operations that do not fit them.
//!
//! Flows have few type annotations, so the types come from abstract interpretation. The analysis follows each step of
//! the control-flow graph with types instead of values, and the engine joins the states where paths meet. It follows
//! calls, but is context-insensitive: the states of all callers of an entry are joined.
//!
//! A mismatch is reported only if the operation fails for *every* value of the type, so an unknown type never causes a
//! finding. Null is the exception, and [`evidence`] explains when it is reported.
//!
//! | Modules | Job |
//! |---|---|
//! | [`kinds`], [`choices`], [`evidence`], [`lattice`], [`construct`], [`display`] | The types of values |
//! | [`state`] | The types of all variables at one point |
//! | [`inference`] | The analysis that the engine runs |
//! | [`visit`] | The context of one step: reading, writing and reporting |
//! | [`effects`], [`entering`], [`calls`], [`forks`], [`script`], [`narrow`] | The typing rules of steps |
//! | [`script_changes`], [`script_members`] | How a script changes values, and the members that JavaScript gives them |
//! | [`condition`], [`expression`], [`operators`], [`comprehension`], [`builtin`], [`keys`] | The typing rules of fields and expressions |
//! | [`declaration`], [`validation`], [`comparison`] | Declared types, values that do not match them, and suspicious comparisons |
//! | [`provided`] | The types of the values that the VM and the host provide |

mod builtin;
mod calls;
mod choices;
mod comparison;
mod comprehension;
mod condition;
mod construct;
mod declaration;
mod display;
mod effects;
mod entering;
mod evidence;
mod expression;
mod forks;
mod inference;
mod keys;
mod kinds;
mod lattice;
mod narrow;
mod operators;
mod provided;
mod script;
mod script_changes;
mod script_members;
mod state;
#[cfg(test)]
mod tests;
mod validation;
mod visit;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use ecow::EcoString;
use foldhash::HashMap;

pub(crate) use self::evidence::{Cause, Gap, GapKind, Origin};
pub(crate) use self::kinds::Kinds;
pub(crate) use self::lattice::{Keys, Type};
use self::state::State;
pub(crate) use self::validation::check_defaults;
use crate::cfg::Cfg;
use crate::diagnostic::Finding;
use crate::ir::Site;
use crate::span::Span;

/// The results of type inference.
#[derive(Default)]
pub(crate) struct Types {
    /// Whether the budget ran out, so that each node was analysed alone.
    pub is_incomplete: bool,
    /// For each write, the type of its variable afterwards.
    pub writes: Vec<Type>,
    /// For each step, whether the types show that no run takes it, as when a `switch` has a case for every choice.
    pub dead_steps: Vec<bool>,
    /// For each step that starts clones, the type of the element that becomes a clone's dictionary.
    pub clone_elements: BTreeMap<u32, Type>,
    /// What is wrong with the operations of each step.
    pub problems: BTreeMap<u32, Vec<Problem>>,
    /// The types of the expressions, fields and variable names of all steps, by their spans.
    values: Vec<(Span, Type)>,
    /// The part of `values` that belongs to each step.
    ranges: Vec<Range<u32>>,
    by_span: OnceCell<HashMap<(Site, Span), Type>>,
    /// The state at each point, if the editor has asked for it.
    states: Vec<Option<State>>,
}

/// An operation that does not fit the types. The checks decide how to report those that are not yet findings.
pub(crate) enum Problem {
    Finding(Finding),
    /// The value at `span` may be null or missing, and `consequence` says what would then go wrong.
    Gap {
        span: Span,
        gap: Gap,
        consequence: String,
    },
    /// The finding is about a key that an object lacks, although it has the key `similar`.
    UnknownKey {
        finding: Finding,
        key: EcoString,
        similar: EcoString,
    },
    /// The finding is about an assignment that adds a key which looks like a typo.
    NewKey {
        finding: Finding,
        key: EcoString,
    },
}

impl Types {
    /// Returns the type of the expression, the field or the name of a variable that has this span in a node.
    pub(super) fn at(&self, cfg: &Cfg<'_>, site: Site, span: Span) -> Option<&Type> {
        let index = || {
            let mut by_span = HashMap::<_, Type>::default();
            for (step, range) in cfg.steps.iter().zip(&self.ranges) {
                let Some(site) = cfg.sites[step.from as usize] else { continue };
                for (span, value) in &self.values[range.start as usize..range.end as usize] {
                    by_span
                        .entry((site, *span))
                        .and_modify(|known| *known = known.join(value))
                        .or_insert(value.clone());
                }
            }
            by_span
        };
        self.by_span.get_or_init(index).get(&(site, span))
    }

    pub(super) fn state_at(&self, point: u32) -> Option<&State> {
        self.states.get(point as usize)?.as_ref()
    }

    /// Replaces the values of a step with those of its latest visit.
    fn record(&mut self, step: u32, values: &mut Vec<(Span, Type)>) {
        let range = &mut self.ranges[step as usize];
        if range.len() == values.len() {
            self.values[range.start as usize..range.end as usize].swap_with_slice(values);
            return values.clear();
        }
        *range = self.values.len() as u32..(self.values.len() + values.len()) as u32;
        self.values.append(values);
    }
}
