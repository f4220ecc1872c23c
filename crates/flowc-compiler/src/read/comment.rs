//! Warns of a ` #` that cuts off unquoted text, as in `text: Your order #123 has shipped`.
//!
//! YAML takes the rest of such a line for a comment. People nearly always put a space after the `#` of a real comment,
//! but not always, so the check also needs a sign that the text goes on: a number or a colour after the `#`, or a word
//! before it with which no sentence ends.

use super::Reader;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, quoted};
use crate::span::Span;
use crate::syntax::lookalike::{is_listed, is_word_character};

/// The words with which a comment often starts.
const MARKERS: &str = "todo fixme note xxx hack noqa nosec tbd wip bug optional required";
/// The words that lead up to a channel or a hashtag.
const LEADING_WORDS: &str = "a an the your our in into to on at of for from with via and or is use join see tag \
    tagged hashtag channel";

impl<'d> Reader<'_, 'd> {
    /// Checks a value of a field that holds free text.
    pub(super) fn check_comment(&mut self, item: Item<'d>) {
        let Some((start, comment)) = item.comment() else { return };
        let kept = if item.is_null() { "" } else { item.text() };
        // A real comment may follow the text that was cut off.
        let dropped = comment.split(" # ").next().unwrap_or(comment).trim_end();
        if !continues_text(kept, &dropped[1..]) {
            return;
        }
        let span = Span::of(start..start + dropped.len());
        let (message, whole, text) = if kept.is_empty() {
            (format!("YAML reads `{}` as a comment, so this value is empty", excerpt(dropped)), span, dropped.into())
        } else {
            let message = format!("YAML reads `{}` as a comment, so the text ends before it", excerpt(dropped));
            (message, item.span().to(span), format!("{kept} {dropped}"))
        };
        let help = "quote the whole value, or put two spaces before the `#` and one after it if it is a comment";
        self.report(Finding::new(Code::CutByComment, span, message).help(help).fix("quote it", whole, quoted(&text)));
    }
}

/// Whether `after`, which follows the `#`, reads as the rest of the text `kept`.
fn continues_text(kept: &str, after: &str) -> bool {
    let word = after.split(|character| !is_word_character(character)).next().unwrap_or_default();
    let last_word = kept.rsplit(' ').next().unwrap_or_default();
    if is_listed(MARKERS, word) || kept.ends_with(['.', '!', '?']) {
        return false;
    }
    if word.is_empty() {
        let names_the_sign = last_word.len() < kept.len() && is_listed("the your press dial", last_word);
        return after.starts_with(['{', '$']) || after.starts_with(' ') && (names_the_sign || kept == "Press");
    }
    let is_alone = !after.contains(' ');
    let is_colour = matches!(word.len(), 3 | 6 | 8) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_number = word.starts_with(|first: char| first.is_ascii_digit())
        || word.starts_with(char::is_uppercase)
            && after.split(' ').next().is_some_and(|it| it.contains(char::is_numeric));
    // `add` is made of hexadecimal digits too.
    is_number
        || is_colour && word != "add"
        || kept.is_empty() && is_alone
        || is_listed(LEADING_WORDS, last_word)
            && (is_alone || last_word.len() < kept.len() || kept.starts_with(char::is_uppercase))
}
