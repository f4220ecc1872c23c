//! Silences the compiler's warning `maybe-unset` in the imported files that would get it.
//!
//! In the builder, a placeholder whose key is missing is empty, and authors rely on that. For example, a prompt says
//! what to do if the report below it is empty, and an error edge skips the node that writes the report. The imported
//! flow behaves the same, so the warning would only report what the author meant.

use std::collections::HashSet;

use flowc_compiler::Sources;

use crate::Files;

const CODE: &str = "maybe-unset";

/// Adds `allow` to each of `flows`, a list of names and texts, that needs it.
pub(crate) fn silence_unset_keys(flows: &mut [(String, String)], scripts: &Files) {
    let mut sources = Sources::new();
    for (name, text) in flows.iter() {
        sources.add_flow(name, text);
    }
    for (name, bytes) in scripts {
        sources.add_script(name, &*String::from_utf8_lossy(bytes));
    }
    let findings = flowc_compiler::check(&sources);
    let files: HashSet<&str> = findings.iter().filter(|found| found.code() == CODE).map(|found| found.file()).collect();
    let allow =
        format!("\n# As in the builder, a placeholder is empty if its key is not set.\nallow: [{CODE}]\nnodes:");
    for (_, text) in flows.iter_mut().filter(|(name, _)| files.contains(name.as_str())) {
        *text = text.replacen("\nnodes:", &allow, 1);
    }
}
