//! The command `explain`. It prints sections of the manual's page on findings, which is compiled into the binary.

use crate::arguments::Explain;
use crate::exit::{CommandError, ExitStatus};
use crate::print;

const MANUAL: &str = include_str!(env!("FINDINGS"));

/// Lists each heading of the page, with the text below it.
fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL
        .split("\n## ")
        .skip(1)
        .filter_map(|section| section.split_once('\n'))
        .map(|(code, text)| (code.trim(), text.trim()))
}

pub fn explain(arguments: &Explain) -> Result<ExitStatus, CommandError> {
    let Some(given) = &arguments.code else {
        let summary = |text: &str| text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let row = |(code, text): (&str, &str)| {
            let summary = without_links(&summary(text));
            let mut sentences = summary.split(". ").map(|sentence| sentence.trim_end_matches('.').to_owned());
            [code.to_owned(), sentences.next().unwrap_or_default().to_lowercase(), sentences.next().unwrap_or_default()]
        };
        return print::table(["code", "severity", "meaning"], sections().map(row).collect())
            .map(|()| ExitStatus::Success);
    };
    // A user may paste the code as a finding shows it: `error[unknown-node]`.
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
                .map(|()| ExitStatus::Success)
        }
        Some((code, _)) if strsim::osa_distance(code, &wanted) <= code.len() / 3 => {
            Err(CommandError::usage(format_args!("there is no finding `{given}`; did you mean `{code}`?")))
        }
        _ => Err(CommandError::usage(format_args!("there is no finding `{given}`; `flowc explain` lists them"))),
    }
}

/// Replaces each Markdown link with its text.
fn without_links(text: &str) -> String {
    let link =
        text.split_once("](").and_then(|(before, after)| Some((before.rsplit_once('[')?, after.split_once(')')?.1)));
    link.map_or(text.to_owned(), |((before, words), after)| format!("{before}{words}{}", without_links(after)))
}
