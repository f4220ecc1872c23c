//! The command `new`, which writes a small project from the templates in this folder. It never overwrites a file.

use std::fs::{self, File};
use std::io::Write;

use crate::arguments::New;
use crate::exit::{CommandError, ExitStatus};
use crate::print;

const FILES: [(&str, &str); 3] = [
    ("main.flow.yaml", include_str!("main.flow.yaml")),
    ("main.test.yaml", include_str!("main.test.yaml")),
    (".gitignore", ".flowc/\n*.flowb\n"),
];

pub fn new(New { folder }: &New) -> Result<ExitStatus, CommandError> {
    let fail = |cause: &dyn std::fmt::Display| CommandError::usage(format_args!("{}: {cause}", folder.display()));
    let is_taken = |name: &str| folder.join(name).symlink_metadata().is_ok();
    if let Some((name, _)) = FILES.iter().find(|(name, _)| !name.starts_with('.') && is_taken(name)) {
        return Err(fail(&format_args!("it already has a {name}")));
    }
    fs::create_dir_all(folder).map_err(|error| fail(&error))?;
    for (name, text) in FILES.iter().filter(|(name, _)| !is_taken(name)) {
        File::create_new(folder.join(name))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| fail(&error))?;
    }
    print::note(format_args!(
        "made a project in {}. From there, try:\n  flowc run . --message Ada\n  flowc test .",
        folder.display()
    ));
    Ok(ExitStatus::Success)
}
