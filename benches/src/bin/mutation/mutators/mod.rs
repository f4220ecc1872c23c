//! Finds every place where a mistake of each kind is possible, and chooses some of them.
//!
//! A mutator leaves a place out only if the change there would be no mistake. Each such rule is a comment that starts
//! with "No mistake". A rule must follow from the manual, and never from what the checker can or cannot find.
//!
//! All choices are hashes of the seed and the place. So a new project or kind does not change the other mutants.

mod guards;
mod notation;
mod spelling;
mod structure;

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::corpus::Project;
use crate::mutant::{Kind, Mutant};
use crate::names::{Names, Read, Scope, Write};
use crate::snippet::{self, Snippet, pattern};
use crate::source::Span;

/// Returns at most `per_kind` mutants of each kind.
pub fn sample(project: &Project, seed: u64, per_kind: usize) -> Vec<Mutant<'_>> {
    let snippets = snippet::find(project);
    let names = Names::new(project, &snippets);
    let words = project.files.iter().flat_map(|file| pattern!(r"\w+").find_iter(&file.text));
    let words = words.map(|word| word.as_str()).collect();
    let mut planter = Planter { project, snippets: &snippets, names: &names, words, seed, mutants: Vec::new() };
    spelling::plant(&mut planter);
    guards::plant(&mut planter);
    notation::plant(&mut planter);
    structure::plant(&mut planter);

    let mut mutants = planter.mutants;
    mutants.sort_by_cached_key(|mutant| (mutant.kind, hash(seed, mutant.edit.0, &mutant.edit.1)));
    let chosen = mutants.chunk_by(|a, b| a.kind == b.kind).flat_map(|of_kind| of_kind.iter().take(per_kind));
    // The spans have so far borrowed from `snippets`, which ends here.
    let in_project = |(span, text): &(Span<'_>, String)| {
        let file = project.files.iter().find(|file| file.name == span.file.name).expect("the span is in the project");
        (file.span(span.start..span.end), text.clone())
    };
    chosen
        .map(|mutant| Mutant {
            kind: mutant.kind,
            edit: in_project(&mutant.edit),
            further_edits: mutant.further_edits.iter().map(in_project).collect(),
        })
        .collect()
}

fn hash(seed: u64, place: Span<'_>, salt: &str) -> u64 {
    xxh3_64_with_seed(format!("{} {} {salt}", place.file.name, place.start).as_bytes(), seed)
}

/// What the mutators know about a project, and the mutants that they have made so far.
struct Planter<'a> {
    project: &'a Project,
    snippets: &'a [Snippet<'a>],
    names: &'a Names<'a>,
    /// Every word in the project's files.
    words: BTreeSet<&'a str>,
    seed: u64,
    mutants: Vec<Mutant<'a>>,
}

impl<'a> Planter<'a> {
    fn replace(&mut self, kind: Kind, span: Span<'a>, text: impl Into<String>) {
        self.mutants.push(Mutant { kind, edit: (span, text.into()), further_edits: Vec::new() });
    }

    fn delete(&mut self, kind: Kind, span: Option<Span<'a>>) {
        if let Some(span) = span {
            self.replace(kind, span, "");
        }
    }

    fn misspell(&mut self, kind: Kind, name: Span<'a>) {
        if let Some(typo) = self.typo(name) {
            self.replace(kind, name, typo);
        }
    }

    /// Swaps, drops, doubles or substitutes one letter. The result is not a word that the project already uses.
    fn typo(&self, name: Span<'_>) -> Option<String> {
        let letters: Vec<char> = name.text().chars().collect();
        let places: Vec<usize> = (0..letters.len()).filter(|&at| letters[at].is_ascii_lowercase()).collect();
        let attempt = |number: u32| {
            let choice = hash(self.seed, name, &number.to_string());
            let at = *places.get((choice >> 8) as usize % places.len().max(1))?;
            let mut typo = letters.clone();
            match choice % 4 {
                0 if places.contains(&(at + 1)) => typo.swap(at, at + 1),
                1 if letters.len() > 2 && places.len() > 1 => _ = typo.remove(at),
                2 => typo.insert(at, letters[at]),
                3 => typo[at] = char::from(b'a' + ((choice >> 40) % 26) as u8),
                _ => return None,
            }
            let typo = String::from_iter(typo);
            (typo != name.text() && !self.words.contains(typo.as_str())).then_some(typo)
        };
        (0..20).find_map(attempt)
    }

    /// Whether anything depends on a write. If not, it is no mistake to rename or delete it.
    fn matters(&self, write: &Write<'a>) -> bool {
        // A local is visible in its own flow file, and in the prompt files.
        let sees_it = |read: &Read<'_>| {
            write.scope != Scope::Local || !read.name.file.is_flow() || read.name.file.name == write.name.file.name
        };
        // No mistake: nothing reads the name. It may be an output, whose right name only the host knows.
        let is_unread = !self.names.reads_of(write.scope, write.name.text()).any(sees_it);
        // No mistake: a loop sets the name again at the start of each pass.
        let is_overwritten = structure::is_overwritten_by_reset(self, write);
        // No mistake: the caller of an entry passes its keys, whether or not the entry declares them.
        let is_passed = structure::is_input_of_called_entry(self, write);
        !(is_unread || is_overwritten || is_passed)
    }
}
