//! Runs the regular expressions of JSONPath's `match` and `search` functions.
//!
//! Each pattern is compiled once for each evaluation of a query, to a lazy DFA, which matches in time linear in the
//! text. A lazy DFA computes each transition when it is first needed, at a cost in proportion to the pattern, and then
//! caches it.
//!
//! This module steps the DFA itself, one byte at a time, so that it can see which transitions are new and charge only
//! for those. An ordinary search is therefore cheap, and a hostile pattern is charged for the work that it really
//! causes.

use foldhash::HashMap;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::i_regexp::translate;
use crate::error::{Fallible, Fault, fault};
use crate::limits::Meter;

const MAX_PATTERN_BYTES: usize = 4096;
/// The nesting limit for the library's parser, which recurses. One group can count as up to four levels.
const MAX_PATTERN_DEPTH: u32 = 64;
const MAX_AUTOMATON_BYTES: usize = 4 << 20;
const TRANSITION_CACHE_BYTES: usize = 256 << 10;
/// The size at which the cache of compiled patterns is cleared. Patterns can come from the data, so each element may
/// bring a new one.
const MAX_CACHED_BYTES: usize = 32 << 20;
/// The charge for compiling. It is set by the slowest construct, a Unicode category, which takes only five bytes to
/// write.
const STEPS_PER_PATTERN_BYTE: usize = 512;

/// The patterns that one evaluation has compiled.
#[derive(Default)]
pub(super) struct PatternCache {
    /// The patterns of `search`, and those of `match`. A pattern that is not a valid I-Regexp has no matcher.
    compiled: [HashMap<String, Option<Matcher>>; 2],
    cached_bytes: usize,
}

impl PatternCache {
    /// Returns whether the pattern matches the `whole` text, or otherwise any part of it.
    pub fn matches(&mut self, pattern: &str, whole: bool, text: &str, meter: &mut Meter) -> Fallible<bool> {
        meter.charge_bytes(pattern.len())?;
        if let Some(matcher) = self.compiled[usize::from(whole)].get_mut(pattern) {
            return matcher.as_mut().map_or(Ok(false), |matcher| matcher.matches(text, meter));
        }
        if self.cached_bytes > MAX_CACHED_BYTES {
            *self = PatternCache::default();
        }
        let mut matcher = Matcher::compile(pattern, whole, meter)?;
        let matches = matcher.as_mut().map_or(Ok(false), |matcher| matcher.matches(text, meter));
        self.cached_bytes +=
            TRANSITION_CACHE_BYTES + matcher.as_ref().map_or(0, |matcher| matcher.dfa.get_nfa().memory_usage());
        self.compiled[usize::from(whole)].insert(pattern.to_owned(), matcher);
        matches
    }
}

struct Matcher {
    dfa: DFA,
    cache: Cache,
    anchored: Anchored,
}

impl Matcher {
    fn compile(pattern: &str, whole: bool, meter: &mut Meter) -> Fallible<Option<Matcher>> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(fault!(Limit, "a JSONPath pattern exceeded the limit of {MAX_PATTERN_BYTES} bytes"));
        }
        meter.charge(STEPS_PER_PATTERN_BYTE * (pattern.len() + 4))?;
        let Some(translated) = translate(pattern) else { return Ok(None) };
        let (translated, anchored) =
            if whole { (format!("(?:{translated})$"), Anchored::Yes) } else { (translated, Anchored::No) };
        let dfa = DFA::builder()
            .syntax(syntax::Config::new().nest_limit(MAX_PATTERN_DEPTH))
            .thompson(
                thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(MAX_AUTOMATON_BYTES)),
            )
            .configure(DFA::config().cache_capacity(TRANSITION_CACHE_BYTES).skip_cache_capacity_check(true))
            .build(&translated)
            .map_err(too_complex)?;
        let size = dfa.get_nfa().memory_usage();
        meter.check_size(size)?;
        meter.charge(2 * size)?;
        Ok(Some(Matcher { cache: dfa.create_cache(), dfa, anchored }))
    }

    fn matches(&mut self, text: &str, meter: &mut Meter) -> Fallible<bool> {
        let Matcher { dfa, cache, anchored } = self;
        meter.charge(8 + text.len() / 2)?;
        let steps_per_transition = 32 + 2 * dfa.get_nfa().states().len();
        let mut state = dfa.start_state_forward(cache, &Input::new(text).anchored(*anchored)).map_err(too_complex)?;
        let mut bytes = text.bytes();
        // Only match states and the dead state are tagged, so the loop ends as soon as the result is known.
        while !state.is_tagged() {
            let Some(byte) = bytes.next() else {
                return Ok(dfa.next_eoi_state(cache, state).map_err(too_complex)?.is_match());
            };
            let known = dfa.next_state_untagged(cache, state, byte);
            state = if known.is_unknown() {
                meter.charge(steps_per_transition)?;
                dfa.next_state(cache, state, byte).map_err(too_complex)?
            } else {
                known
            };
        }
        Ok(state.is_match())
    }
}

fn too_complex(_: impl std::fmt::Display) -> Fault {
    fault!(Limit, "a JSONPath pattern exceeded the limit on its repetitions or on the nesting of its groups")
}
