//! `flowc graph`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use flowc_compiler::outline::outline;
use flowc_graph::{Error, draw};
use flowc_host::Project;

use crate::exit::{CommandError, ExitStatus};
use crate::{print, project};

#[derive(Args)]
pub struct Graph {
    /// Flow files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Format,
    /// Draw only the nodes that this entry can reach
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Highlight the paths taken in a trace file from `flowc run --trace`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Source for a `mermaid` block in Markdown
    Mermaid,
    /// Source for Graphviz
    Dot,
    /// A rendered image
    Svg,
}

pub fn graph(arguments: &Graph) -> Result<ExitStatus, CommandError> {
    let project = Project::load(&arguments.paths)?;
    let program = project::compile_project(&project)?;
    let entry = arguments.entry.as_deref().map(|name| program.choose_entry(Some(name))).transpose()?;
    let outline = outline(project.sources()).ok_or_else(|| CommandError::failure("the flows do not compile"))?;
    let format = match arguments.format {
        Format::Mermaid => flowc_graph::Format::Mermaid,
        Format::Dot => flowc_graph::Format::Dot,
        Format::Svg => flowc_graph::Format::Svg,
    };
    let explain = |error| match (&error, &arguments.trace) {
        (Error::Unreadable(_) | Error::Trace(_), Some(path)) => {
            CommandError::usage(format_args!("{}: {error}", path.display()))
        }
        (Error::TooLarge(_), _) => {
            CommandError::usage(format_args!("{error}; use --format dot, or draw a part with --entry"))
        }
        _ => error.into(),
    };
    let file = arguments.trace.as_ref().map(File::open).transpose().map_err(|error| explain(error.into()))?;
    let mut trace = file.map(BufReader::new);
    let trace = trace.as_mut().map(|reader| reader as &mut dyn BufRead);
    print::result(&draw(&outline, entry, trace, format).map_err(explain)?)?;
    Ok(ExitStatus::Success)
}
