//! `flowc resume`, `runs` and `delete`.

use std::time::SystemTime;

use flowc_host::{Store, Stored};
use flowc_vm::Value;

use crate::arguments::{Delete, Format, Resume, Runs};
use crate::exit::{Exit, Stop};
use crate::host::Setup;
use crate::{ask, live, print, run};

pub fn resume(arguments: &Resume) -> Result<Exit, Stop> {
    let (given, store) = (SystemTime::now(), Store::at(&arguments.store.path));
    let setup = Setup::new(&arguments.host, &[], Some(&arguments.store.path))?;
    let host = live::shown_on(setup.host.clone());
    let mut waiting = match store.load(&host, &arguments.run)? {
        Stored::Unfinished(waiting) => waiting,
        Stored::Finished(_) if arguments.answer.is_some() => {
            return Err(Stop::usage(format_args!(
                "the run {} has already finished, so the answer is not used",
                arguments.run
            )));
        }
        Stored::Finished(outcome) => {
            print::json(&outcome)?;
            return Ok(if outcome.get("error").is_some() { Exit::Failure } else { Exit::Success });
        }
        _ => return Err(Stop::usage(format_args!("the run {} cannot be resumed", arguments.run))),
    };
    let program = waiting.program().clone();
    setup.check(&arguments.host, &program)?;
    waiting.set_limits(arguments.limits.overrides().apply(waiting.limits()));
    if let Some(reply) = &arguments.answer {
        let id = ask::choose(&waiting, arguments.to.as_deref())?;
        if arguments.to != Some(id.to_string()) {
            ask::refuse_if_overtaken(&store, &arguments.run, given)?;
        }
        ask::answer(&mut waiting, id, reply)?;
    }
    let exit = host.resume(waiting).map_err(Stop::from).and_then(|progress| ask::converse(&host, progress));
    setup.finish()?;
    run::report(&exit?, &program, "", &[])
}

pub fn list(arguments: &Runs) -> Result<Exit, Stop> {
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
    Ok(Exit::Success)
}

pub fn delete(arguments: &Delete) -> Result<Exit, Stop> {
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
        print::note(format_args!("deleted {}", print::counted(store.delete_finished_runs()?, "finished run")));
    }
    Ok(Exit::Success)
}
