//! `flowc explain`.

use crate::arguments::Explain;
use crate::exit::{Exit, Stop};
use crate::print;

const MANUAL: &str = include_str!(env!("FINDINGS"));

/// Each heading, with the text below it.
fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL
        .split("\n## ")
        .skip(1)
        .filter_map(|section| section.split_once('\n'))
        .map(|(code, text)| (code.trim(), text.trim()))
}

pub fn explain(arguments: &Explain) -> Result<Exit, Stop> {
    let Some(given) = &arguments.code else {
        let summary = |text: &str| text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let row = |(code, text): (&str, &str)| {
            let summary = without_links(&summary(text));
            let mut sentences = summary.split(". ").map(|sentence| sentence.trim_end_matches('.').to_owned());
            [code.to_owned(), sentences.next().unwrap_or_default().to_lowercase(), sentences.next().unwrap_or_default()]
        };
        return print::table(["code", "rank", "meaning"], sections().map(row).collect()).map(|()| Exit::Success);
    };
    // As it is drawn: `error[unknown-node]`.
    let wanted = given.rsplit('[').next().unwrap_or(given).trim_end_matches([']', ':']).to_lowercase();
    match sections().min_by_key(|(code, _)| strsim::osa_distance(code, &wanted)) {
        Some((code, text)) if code == wanted => {
            let mut is_code = false;
            let line = |line: &str| {
                is_code ^= line.starts_with("```");
                (!line.starts_with("```"))
                    .then(|| if is_code { format!("    {line}\n") } else { without_links(line) + "\n" })
            };
            print::result(&format!("{code}\n\n{}", text.lines().filter_map(line).collect::<String>()))
                .map(|()| Exit::Success)
        }
        Some((code, _)) if strsim::osa_distance(code, &wanted) <= code.len() / 3 => {
            Err(Stop::usage(format_args!("there is no finding `{given}`; did you mean `{code}`?")))
        }
        _ => Err(Stop::usage(format_args!("there is no finding `{given}`; `flowc explain` lists them"))),
    }
}

/// `[words](page)` as `words`.
fn without_links(text: &str) -> String {
    let link =
        text.split_once("](").and_then(|(before, after)| Some((before.rsplit_once('[')?, after.split_once(')')?.1)));
    link.map_or(text.to_owned(), |((before, words), after)| format!("{before}{words}{}", without_links(after)))
}
