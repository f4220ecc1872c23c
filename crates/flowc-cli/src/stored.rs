//! The commands `runs`, `migrate` and `delete`, which manage stored runs without driving them.

use std::path::Path;

use flowc_host::{Migration, Store};
use flowc_vm::Value;

use crate::arguments::{Delete, Format, Migrate, Runs};
use crate::exit::{CommandError, ExitStatus};
use crate::{print, project};

pub fn list(arguments: &Runs) -> Result<ExitStatus, CommandError> {
    let runs = Store::at(&arguments.store.path).runs()?;
    match arguments.format {
        Format::Json => print::json(&runs.into())?,
        Format::Text if runs.is_empty() => {
            print::note(format_args!("{} holds no runs", arguments.store.path.display()))
        }
        Format::Text => {
            const COLUMNS: [&str; 5] = ["run", "status", "entry", "conversation", "updated"];
            let row =
                |run: &Value| COLUMNS.map(|column| run.get(column).and_then(Value::as_str).unwrap_or("-").to_owned());
            print::table(COLUMNS, runs.iter().map(row).collect())?
        }
    }
    Ok(ExitStatus::Success)
}

pub fn migrate(arguments: &Migrate) -> Result<ExitStatus, CommandError> {
    // A deployment must not take a mistyped path for a store in which every run has moved.
    if !arguments.store.path.exists() && arguments.store.path != Path::new(Store::DEFAULT_PATH) {
        return Err(CommandError::usage(format_args!("{}: there is no such store", arguments.store.path.display())));
    }
    let program = project::load(std::slice::from_ref(&arguments.flows))?.program;
    let runs = Some(&arguments.runs[..]).filter(|runs| !runs.is_empty());
    let migrations = Store::at(&arguments.store.path).migrate(&program, runs, arguments.dry_run)?;
    match arguments.format {
        Format::Json => print::json(&migrations.iter().map(Migration::to_value).collect())?,
        Format::Text if migrations.is_empty() => {
            print::note(format_args!("{} holds no unfinished runs", arguments.store.path.display()))
        }
        Format::Text => {
            let [moved, stays] = if arguments.dry_run { ["would move", "would stay"] } else { ["moved", "stays"] };
            let row = |migration: &Migration| match &migration.result {
                Ok(()) => [migration.run.clone(), moved.to_owned(), String::new()],
                Err(reason) => [migration.run.clone(), stays.to_owned(), reason.to_string()],
            };
            print::table(["run", "result", "reason"], migrations.iter().map(row).collect())?
        }
    }
    Ok(if migrations.iter().all(|migration| migration.result.is_ok()) {
        ExitStatus::Success
    } else {
        ExitStatus::Failure
    })
}

pub fn delete(arguments: &Delete) -> Result<ExitStatus, CommandError> {
    let store = Store::at(&arguments.store.path);
    for run in &arguments.runs {
        store.delete_run(run, arguments.abandon)?;
        print::note(format_args!("deleted the run {run}"));
    }
    if let Some(conversation) = &arguments.conversation {
        store.delete_conversation(conversation, arguments.abandon)?;
        print::note(format_args!("deleted the conversation {conversation:?} and its runs"));
    }
    if arguments.finished {
        let count = store.delete_finished_runs_older_than(arguments.older_than.unwrap_or_default())?;
        print::note(format_args!("deleted {}", print::counted(count, "finished run")));
    }
    Ok(ExitStatus::Success)
}
