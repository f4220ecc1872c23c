//! Runs a compiled regular expression on a text, as a Pike VM.
//!
//! The matcher reads the text once, and keeps a list of *threads*. A thread is one way in which the pattern could still
//! match: an address, and the positions of the groups so far. The list is in the order in which a backtracking engine
//! would try those ways, so the match and its groups are the ones that Python finds. If two threads reach the same
//! state, only the earlier one goes on, which bounds the work for each character by the size of the pattern.
//!
//! The work is counted as it is done, and charged after each character. Finding all matches may read parts of the text
//! many times, and is charged for each of them.

use std::ops::Range;

use super::compile::{Instruction, compile};
use super::parse::{Assertion, Pattern};
use crate::error::Fallible;
use crate::limits::Meter;

/// The content of a slot whose group has not matched.
const UNSET: usize = usize::MAX;

/// The positions of the groups of one match, as byte offsets in the text.
pub(crate) struct Match(Vec<usize>);

impl Match {
    pub fn range(&self) -> Range<usize> {
        self.0[0]..self.0[1]
    }

    /// Returns the text of a group, or `None` if the group took no part in the match.
    pub fn group<'t>(&self, number: usize, text: &'t str) -> Option<&'t str> {
        text.get(self.0[2 * number]..self.0[2 * number + 1])
    }
}

/// The threads at one position, with the most preferred first.
#[derive(Default)]
struct Threads {
    addresses: Vec<usize>,
    /// The slots of all the threads, one thread after another.
    slots: Vec<usize>,
}

/// What is left to do while a thread follows the instructions that consume nothing.
enum Task {
    /// Continues at an address. The second number counts the enclosing iterations that have consumed nothing yet, which
    /// are always the innermost ones.
    Visit(usize, u32),
    /// Puts an earlier position back into a slot.
    Restore(usize, usize),
}

/// Finds the matches of one pattern in one text.
pub(crate) struct Matcher<'a> {
    pattern: &'a Pattern,
    text: &'a str,
    code: Vec<Instruction>,
    /// For each address, the generation in which it was last visited, and a bit for each count of empty iterations with
    /// which it was visited then.
    visited: Vec<(u64, u64)>,
    /// A number that is different for each position of each search, so that `visited` never needs to be cleared.
    generation: u64,
    tasks: Vec<Task>,
    /// The slots of the thread that is being advanced.
    slots: Vec<usize>,
    /// The steps that have not been charged yet.
    work: usize,
    /// The range of the previous match.
    previous: Option<Range<usize>>,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern, text: &'a str, meter: &mut Meter) -> Fallible<Matcher<'a>> {
        let (size, slots) = (pattern.root.size(), vec![UNSET; 2 * pattern.groups.len()]);
        meter.charge(32 + 2 * size)?;
        // Each instruction can have a thread in each of two lists.
        meter.check_size(size * (64 + 2 * size_of_val(&slots[..])))?;
        let code = compile(&pattern.root);
        let visited = vec![(0, 0); code.len()];
        Ok(Matcher { pattern, text, code, visited, generation: 0, tasks: Vec::new(), slots, work: 0, previous: None })
    }

    /// Finds the first match, or the one after the match that the previous call found.
    pub fn next_match(&mut self, meter: &mut Meter) -> Fallible<Option<Match>> {
        let start = self.previous.as_ref().map_or(0, |previous| previous.end);
        // The same empty match is not found twice, but a longer match may start at its position.
        let least_end = start + usize::from(self.previous.as_ref().is_some_and(Range::is_empty));
        let found = self.search(start, false, least_end, meter)?;
        self.previous = found.as_ref().map(Match::range);
        Ok(found)
    }

    /// Finds a match of the whole text.
    pub fn full_match(&mut self, meter: &mut Meter) -> Fallible<Option<Match>> {
        self.search(0, true, self.text.len(), meter)
    }

    /// Finds the leftmost match from `start` on that ends at `least_end` or later.
    fn search(
        &mut self,
        start: usize,
        is_anchored: bool,
        least_end: usize,
        meter: &mut Meter,
    ) -> Fallible<Option<Match>> {
        let (mut current, mut next) = (Threads::default(), Threads::default());
        let (mut at, mut found, width) = (start, None, self.slots.len());
        self.generation += 1;
        self.work += 16;
        loop {
            if found.is_none() && (at == start || !is_anchored) {
                self.slots.fill(UNSET);
                self.add_threads(0, at, &mut current);
            } else if current.addresses.is_empty() {
                break;
            }
            self.generation += 1;
            let character = self.text[at..].chars().next();
            let after = at + character.map_or(0, char::len_utf8);
            for (&address, slots) in current.addresses.iter().zip(current.slots.chunks_exact(width)) {
                let is_consumed = match (self.code[address], character) {
                    (Instruction::Match, _) if at >= least_end => {
                        // The later threads are less preferred, so only the earlier ones can still replace this match.
                        found = Some(Match(slots.to_vec()));
                        break;
                    }
                    (Instruction::Character(wanted), Some(character)) => wanted == u32::from(character),
                    (Instruction::Class(class), Some(character)) => {
                        let class = &self.pattern.classes[class];
                        self.work += class.cost(character);
                        class.contains(character)
                    }
                    _ => false,
                };
                if is_consumed {
                    self.slots.copy_from_slice(slots);
                    self.add_threads(address + 1, after, &mut next);
                }
            }
            meter.charge(std::mem::take(&mut self.work))?;
            if character.is_none() {
                break;
            }
            std::mem::swap(&mut current, &mut next);
            next.addresses.clear();
            next.slots.clear();
            at = after;
        }
        Ok(found)
    }

    /// Follows the instructions from `address` that consume nothing, and adds a thread wherever they end.
    fn add_threads(&mut self, address: usize, at: usize, threads: &mut Threads) {
        self.tasks.push(Task::Visit(address, 0));
        while let Some(task) = self.tasks.pop() {
            self.work += 1;
            match task {
                Task::Restore(slot, position) => self.slots[slot] = position,
                Task::Visit(address, empty) => self.visit(address, empty, at, threads),
            }
        }
    }

    fn visit(&mut self, address: usize, empty: u32, at: usize, threads: &mut Threads) {
        let instruction = self.code[address];
        let is_thread = matches!(instruction, Instruction::Character(_) | Instruction::Class(_) | Instruction::Match);
        // Once a character is consumed, no iteration is empty, so the count does not tell two threads apart.
        let bit = if is_thread { 1 } else { 1 << empty };
        let (generation, counts) = &mut self.visited[address];
        if std::mem::replace(generation, self.generation) != self.generation {
            *counts = 0;
        }
        if *counts & bit != 0 {
            return;
        }
        *counts |= bit;
        let next = Task::Visit(address + 1, empty);
        match instruction {
            Instruction::Character(_) | Instruction::Class(_) | Instruction::Match => {
                self.work += 1 + self.slots.len() / 4;
                threads.addresses.push(address);
                threads.slots.extend_from_slice(&self.slots);
            }
            Instruction::Assert(assertion) => {
                self.work += 2;
                self.tasks.extend(holds(assertion, self.text, at).then_some(next));
            }
            Instruction::Save(slot) => {
                let earlier = std::mem::replace(&mut self.slots[slot], at);
                self.tasks.extend([Task::Restore(slot, earlier), next]);
            }
            Instruction::Split(first, second) => {
                self.tasks.extend([Task::Visit(second, empty), Task::Visit(first, empty)]);
            }
            Instruction::Jump(target) => self.tasks.push(Task::Visit(target, empty)),
            Instruction::BeginIteration => self.tasks.push(Task::Visit(address + 1, empty + 1)),
            Instruction::EndIteration(end) if empty > 0 => self.tasks.push(Task::Visit(end, empty - 1)),
            Instruction::EndIteration(_) => self.tasks.push(next),
        }
    }
}

fn holds(assertion: Assertion, text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    match assertion {
        Assertion::TextStart => before.is_empty(),
        Assertion::TextEnd => after.is_empty(),
        Assertion::LastLineEnd => after.is_empty() || after == "\n",
        Assertion::LineStart => before.is_empty() || before.ends_with('\n'),
        Assertion::LineEnd => after.is_empty() || after.starts_with('\n'),
        // As in Python 3.11, neither `\b` nor `\B` matches in an empty text.
        Assertion::Boundary(word, is_wanted) => {
            let is_word = |character| word.contains(character);
            !text.is_empty() && (before.ends_with(is_word) != after.starts_with(is_word)) == is_wanted
        }
    }
}
