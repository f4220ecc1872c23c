//! The patterns of `match` and `search`, each compiled once for a query and run in time linear in the text.
//!
//! The lazy DFA is stepped here, byte by byte, because that shows which transitions are new. Only those cost in
//! proportion to the pattern, so an ordinary search is cheap and a hostile one is charged for what it really does.

use foldhash::HashMap;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::i_regexp::translate;
use crate::error::{Fallible, Fault, fault};
use crate::limits::Meter;

const MAX_PATTERN_BYTES: usize = 4096;
/// A group is up to four levels to the library, which recurses over them.
const MAX_PATTERN_DEPTH: u32 = 64;
const MAX_AUTOMATON_BYTES: usize = 4 << 20;
const TRANSITION_CACHE_BYTES: usize = 256 << 10;
/// PatternCache can come from the data, a new one with each element. Past this many bytes, those cached_bytes are dropped.
const MAX_CACHED_BYTES: usize = 32 << 20;
/// Reading a Unicode category, which is five bytes, is the slowest part of compiling.
const STEPS_PER_PATTERN_BYTE: usize = 512;

#[derive(Default)]
pub(super) struct PatternCache {
    /// Those of `search` and those of `match`. A pattern that is no I-Regexp has no matcher.
    compiled: [HashMap<String, Option<Matcher>>; 2],
    cached_bytes: usize,
}

impl PatternCache {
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
        // Only a match and a dead end are tagged.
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
    fault!(Limit, "a JSONPath pattern exceeded the limit on its repeats or on the nesting of its groups")
}
