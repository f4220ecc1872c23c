//! Plants single mistakes in correct projects, and reports how many of them the checker finds.
//!
//! The benchmark must not share the checker's blind spots, so it uses nothing of the compiler except `check`. It reads
//! a project with a small analysis of its own, which follows the manual:
//!
//! 1. [`corpus`] loads the projects, and [`source`] parses their YAML into items that know their place in the text.
//! 2. [`snippet`] finds the placeholders, expressions and scripts, and [`names`] lists what they read and write.
//! 3. [`mutators`] turn each place where a mistake is possible into a [`mutant`], and choose a few of each kind.
//! 4. [`report`] checks each mutant, and counts.
//!
//! `spec/internals/checker.md` describes the method.

mod corpus;
mod mutant;
mod mutators;
mod names;
mod report;
mod snippet;
mod source;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::corpus::Project;
use crate::report::Report;

/// Plants single mistakes in correct projects, and reports how many of them the checker finds.
#[derive(Parser)]
struct Arguments {
    /// The folders of the projects. The default is each folder in spec/examples and benches/checker.
    projects: Vec<PathBuf>,
    /// Chooses other places and other typos.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The most mutants of one kind in one project.
    #[arg(long, default_value_t = 3)]
    per_kind: usize,
    /// Lists the mutants that got no new finding.
    #[arg(long)]
    missed: bool,
    /// Lists the mutants that got several new findings.
    #[arg(long)]
    noisy: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let folders = if arguments.projects.is_empty() { corpus::default_folders()? } else { arguments.projects };
    let mut report = Report::default();
    for folder in folders {
        let project = Project::load(&folder)?;
        report.add(&project, &mutators::sample(&project, arguments.seed, arguments.per_kind));
    }
    if arguments.missed {
        println!("{}", report.list("Missed", |findings| findings == 0));
    }
    if arguments.noisy {
        println!("{}", report.list("Several findings", |findings| findings > 1));
    }
    print!("{report}");
    Ok(())
}
