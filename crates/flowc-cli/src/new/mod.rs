//! The command `new`, which writes a small project from a template. It never overwrites a file.
//!
//! The default template is in this folder. The others are examples of the manual, so each is tested there.

use std::fs::{self, File};
use std::io::Write;

use crate::arguments::{New, Template};
use crate::exit::{CommandError, ExitStatus};
use crate::print;

/// The path of a file in the project, and its content.
type TemplateFile = (&'static str, &'static [u8]);

const GITIGNORE: TemplateFile = (".gitignore", b".flowc/\n*.flowb\n");

macro_rules! example {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_bytes!(concat!(env!("EXAMPLES"), "/", $folder, "/", $name)))),*]
    };
}

impl Template {
    fn files(self) -> &'static [TemplateFile] {
        match self {
            Template::Hello => &[
                ("main.flow.yaml", include_bytes!("main.flow.yaml")),
                ("main.test.yaml", include_bytes!("main.test.yaml")),
            ],
            Template::Support => example!("support": "support.flow.yaml", "billing.flow.yaml", "prompts/help.md",
                "support.test.yaml", "mocks.yaml", "servers.json", "servers.py"),
            Template::Research => example!("research": "research.flow.yaml", "research.test.yaml", "mocks.yaml"),
            Template::Receipt => {
                example!("receipt": "receipt.flow.yaml", "receipt.test.yaml", "mocks.yaml", "receipt.png")
            }
        }
    }

    /// A command that runs the new project with no key or server.
    fn first_command(self) -> &'static str {
        match self {
            Template::Hello => "flowc run . --message Ada",
            Template::Support => "flowc chat . --mock mocks.yaml",
            Template::Research => "flowc run . --mock mocks.yaml --message \"How do green and black tea differ?\"",
            Template::Receipt => "flowc run . --mock mocks.yaml --attach receipt.png",
        }
    }
}

pub fn new(New { folder, template }: &New) -> Result<ExitStatus, CommandError> {
    let fail = |cause: &dyn std::fmt::Display| CommandError::usage(format_args!("{}: {cause}", folder.display()));
    let is_taken = |name: &str| folder.join(name).symlink_metadata().is_ok();
    if let Some((name, _)) = template.files().iter().find(|(name, _)| is_taken(name)) {
        return Err(fail(&format_args!("it already has a {name}")));
    }
    for (name, content) in template.files().iter().chain([&GITIGNORE]).filter(|(name, _)| !is_taken(name)) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| File::create_new(&path)?.write_all(content))
            .map_err(|error| fail(&error))?;
    }
    let (folder, command) = (folder.display(), template.first_command());
    print::note(format_args!("made a project in {folder}. From there, try:\n  {command}\n  flowc test ."));
    Ok(ExitStatus::Success)
}
