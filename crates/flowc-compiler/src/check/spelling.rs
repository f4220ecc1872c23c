//! Decides which of two similar names is the misspelled one, and finds such pairs among many names.
//!
//! If a flow sets `platfrom` and reads `platform`, the dataflow cannot tell which is wrong. But the right spelling
//! usually occurs again somewhere in the project: in another read, a prompt, a description or the id of a node. So the
//! name that occurs less often is blamed. If that does not decide it, a list of words that are common in names does.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;

use crate::Sources;
use crate::ir::{FileId, Project, Service, Site};
use crate::span::Span;

const COMMON_WORDS: &str = include_str!("common_words.txt");

pub(super) struct Spelling<'a> {
    /// The text of each file, in `FileId` order.
    texts: Vec<&'a str>,
    /// For each word in lower case, how often it occurs and where it first does. Few projects need it.
    words: OnceCell<HashMap<String, (usize, FileId, Span)>>,
    project: &'a Project,
}

impl<'a> Spelling<'a> {
    pub fn new(project: &'a Project, sources: &'a Sources) -> Spelling<'a> {
        // The flow file already has the text of an inline script.
        let text = |(name, text): (&str, &'a str)| if name.contains('#') && !sources.is_flow(name) { "" } else { text };
        Spelling { texts: project.texts(sources).map(text).collect(), words: OnceCell::new(), project }
    }

    /// Returns the source text at a span of the IR.
    pub fn text(&self, file: FileId, span: Span) -> &'a str {
        let (file, span) = self.project.source_of(file, span);
        self.texts[file.0 as usize].get(span.range()).unwrap_or_default()
    }

    /// Whether a span of a node lies in its JavaScript.
    pub fn is_in_script(&self, site: Site, span: Span) -> bool {
        let is_script = matches!(self.project.file(site.file).node(site.node).service(), Some(Service::Script(_)));
        is_script && self.project.source_of(site.file, span).0 != site.file
    }

    /// Returns how often a name occurs as a word in the project, in any letter case.
    pub fn count(&self, name: &str) -> usize {
        self.word(name).map_or(0, |(count, ..)| count)
    }

    /// Whether the first of two similar names is more likely the misspelled one. `uses` says how often each is used as
    /// a variable.
    pub fn is_misspelt(&self, names: [&str; 2], uses: [u32; 2]) -> bool {
        let [one, other] = names.map(str::to_lowercase);
        // A singular and its plural are both words, so their other occurrences say nothing.
        let is_inflected = |short: &str, long: &str| matches!(long.strip_prefix(short), Some("s" | "d" | "ed" | "es"));
        let by_count = match is_inflected(&one, &other) || is_inflected(&other, &one) {
            true => Ordering::Equal,
            false => self.count(&one).cmp(&self.count(&other)),
        };
        let by_words = || unknown_words(names[1]).cmp(&unknown_words(names[0]));
        by_count.then(uses[0].cmp(&uses[1])).then_with(by_words).is_lt()
    }

    /// Returns the place of a name that occurs only once, if that place is in a flow file or a script.
    pub fn only_place(&self, name: &str) -> Option<(FileId, Span)> {
        let (_, file, span) = self.word(name).filter(|&(count, ..)| count == 1)?;
        let is_prompt =
            (0..self.project.prompt_files.len()).contains(&(file.0 as usize).wrapping_sub(self.project.files.len()));
        (!is_prompt).then_some((file, span))
    }

    fn word(&self, name: &str) -> Option<(usize, FileId, Span)> {
        let index = || {
            let mut words = HashMap::default();
            for (file, text) in (0..).map(FileId).zip(&self.texts) {
                for word in text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| word.len() > 1) {
                    let start = word.as_ptr().addr() - text.as_ptr().addr();
                    words.entry(word.to_lowercase()).or_insert((0, file, Span::of(start..start + word.len()))).0 += 1;
                }
            }
            words
        };
        self.words.get_or_init(index).get(&name.to_lowercase()).copied()
    }
}

/// Counts the words of a name such as `due_date` or `dueDate` that are not among the common ones.
fn unknown_words(name: &str) -> usize {
    let spaced =
        name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase()));
    let is_common = |word: &str| {
        let has_stem = |common: &str| matches!(word.strip_prefix(common), Some("" | "s" | "d" | "ed" | "es" | "ing"));
        COMMON_WORDS.split_whitespace().any(has_stem)
    };
    String::from_iter(spaced).split('_').filter(|word| !word.is_empty()).take(8).filter(|word| !is_common(word)).count()
}

/// Finds the names that are at most one edit away from a given one, without comparing it with all of them.
///
/// Two such names become equal if at most one letter is deleted from each. So the index files a name under itself and
/// under each of its deletions. This is known as the symmetric delete algorithm.
pub(super) struct NearNames<T>(HashMap<u64, SmallVec<[T; 1]>>);

impl<T: Copy> NearNames<T> {
    pub fn of<'n>(names: impl IntoIterator<Item = (&'n str, T)>) -> NearNames<T> {
        let mut index = HashMap::<_, SmallVec<_>>::default();
        for (name, value) in names {
            deletions(name).for_each(|hash| index.entry(hash).or_default().push(value));
        }
        NearNames(index)
    }

    /// Returns the values of all names that are near this one, and perhaps of a few others.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = T> {
        deletions(name).filter_map(|hash| self.0.get(&hash)).flatten().copied()
    }
}

/// Hashes a name as it is, and with each of its letters left out. Letter case and `_` make no difference.
fn deletions(name: &str) -> impl Iterator<Item = u64> + use<> {
    const MAX_LENGTH: usize = 48;
    let letters = name.chars().filter(|&letter| letter != '_').map(|letter| letter.to_ascii_lowercase());
    let letters = SmallVec::<[char; 16]>::from_iter(letters.take(MAX_LENGTH));
    // Names that differ in a digit are not typos.
    let positions = SmallVec::<[usize; 16]>::from_iter(
        (0..=letters.len()).filter(|&at| !letters.get(at).is_some_and(char::is_ascii_digit)),
    );
    positions.into_iter().map(move |at| {
        let kept = letters.iter().enumerate().filter(|&(other, _)| other != at);
        FixedState::default().hash_one(SmallVec::<[char; 16]>::from_iter(kept.map(|(_, &letter)| letter)))
    })
}
