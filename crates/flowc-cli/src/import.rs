//! `import`: reads a builder project, writes its translation, and says what did not carry over.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use flowc_host::Project;
use flowc_import::{Files, Imported, Rank};
use flowc_vm::Program;
use walkdir::{DirEntry, WalkDir};

use crate::exit::{CommandError, ExitStatus};
use crate::print;

/// The compiler takes no larger file.
const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Args)]
pub struct Import {
    /// The builder project: the folder that holds src/flows
    pub project: PathBuf,
    /// The folder to write to; existing files are never overwritten
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// The builder's root entry [default: Project-Start, or the first entry that no flow calls]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The id of the agent that receives the user's message and answers it [default: inferred]
    #[arg(long, value_name = "ID")]
    pub root_agent: Option<String>,
}

pub fn import(arguments: &Import) -> Result<ExitStatus, CommandError> {
    let Import { project, output, entry, root_agent } = arguments;
    let imported = flowc_import::import(&read(project)?, entry.as_deref(), root_agent.as_deref())?;
    write(&imported.files, output)?;
    list_remarks(&imported);
    let program = check(&imported.files, output)?;

    let (files, remarks) =
        (print::counted(imported.files.len(), "file"), print::counted(imported.remarks.len(), "remark"));
    print::note(format_args!("wrote {files} to {}, with {remarks}", output.display()));
    if let Some(entry) = &imported.entry {
        let default = program.as_ref().and_then(|program| program.choose_entry(None).ok());
        if default == Some(entry) {
            print::note(format_args!("runs start at `{entry}`"));
        } else {
            let command = print::shell_command(["flowc", "run", &output.to_string_lossy(), "--entry", entry]);
            print::note(format_args!("to start a run at `{entry}`, name that entry: {command}"));
        }
    }
    if entry.is_none() && !imported.other_entries.is_empty() {
        let others = imported.other_entries.join("`, `");
        print::note(format_args!("nothing calls `{others}` either, so a run can start there too"));
    }
    if let (Some(id), None) = (&imported.root_agent, root_agent) {
        print::note(format_args!("the root agent is taken to be `{id}`; if it is another, import with --root-agent"));
    }
    let is_whole = program.is_some() && imported.remarks.iter().all(|remark| remark.rank != Rank::Broken);
    Ok(if is_whole { ExitStatus::Success } else { ExitStatus::Failure })
}

fn refusal(path: &Path, cause: impl Display) -> CommandError {
    CommandError::usage(format_args!("{}: {cause}", path.display()))
}

/// A link could bring any file of this computer into the output, so none is followed.
fn read(project: &Path) -> Result<Files, CommandError> {
    let source = project.join("src");
    fs::metadata(project).map_err(|error| refusal(project, error))?;
    if !source.join("flows").is_dir() {
        return Err(refusal(project, "this is not a builder project: it has no folder src/flows"));
    }
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        match entry.depth() {
            1 => matches!(&*name, "flows" | "scripts" | "keen-tools.json"),
            _ => !name.starts_with('.') && name != "node_modules",
        }
    };
    let mut files = Files::new();
    for entry in WalkDir::new(&source).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let path = entry.path();
        if path.is_symlink() {
            return Err(refusal(path, "this is a symbolic link; put a copy in its place"));
        }
        if !entry.file_type().is_dir() {
            let parts: Option<Vec<_>> = path.strip_prefix(&source)?.iter().map(|part| part.to_str()).collect();
            let name = parts.ok_or_else(|| refusal(path, "the file's name is not UTF-8"))?.join("/");
            files.insert(name, read_file(&entry).map_err(|error| refusal(path, error))?);
        }
    }
    Ok(files)
}

fn read_file(entry: &DirEntry) -> io::Result<Vec<u8>> {
    if !entry.file_type().is_file() {
        return Err(io::Error::other("this is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(entry.path())?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(io::Error::other(format!("larger than the limit of {} MiB", SIZE_LIMIT >> 20)));
    }
    Ok(bytes)
}

/// Writes all the files or none.
fn write(files: &Files, output: &Path) -> Result<(), CommandError> {
    for name in files.keys() {
        for (height, part) in Path::new(name).ancestors().filter(|part| part.file_name().is_some()).enumerate() {
            let path = output.join(part);
            match fs::symlink_metadata(&path) {
                Ok(found) if height > 0 && found.is_dir() => {}
                Ok(_) => {
                    return Err(refusal(&path, "it exists already, so nothing was written; choose another folder"));
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => return Err(refusal(&path, error)),
            }
        }
    }
    let mut made = Vec::new();
    for (name, bytes) in files {
        let path = output.join(name);
        let outcome = fs::create_dir_all(path.parent().unwrap_or(output)).and_then(|()| {
            let mut file = File::create_new(&path)?;
            made.push(path.clone());
            file.write_all(bytes)
        });
        if let Err(error) = outcome {
            made.iter().for_each(|path| _ = fs::remove_file(path));
            return Err(refusal(&path, format_args!("cannot be written: {error}")));
        }
    }
    Ok(())
}

fn list_remarks(imported: &Imported) {
    for remarks in imported.remarks.chunk_by(|one, other| (&one.file, &one.node) == (&other.file, &other.node)) {
        let node = remarks[0].node.as_ref().map(|(id, builder_id)| format!(", node {id} ({builder_id})"));
        print::note(format_args!("{}{}", remarks[0].file, node.unwrap_or_default()));
        remarks.iter().for_each(|remark| print::note(format_args!("  {}: {}", remark.rank, remark.message)));
    }
}

/// Draws the errors in the new flows, whatever else the folder holds, and returns their program if they compile.
fn check(files: &Files, output: &Path) -> Result<Option<Program>, CommandError> {
    let flows: Vec<_> = files.keys().filter(|name| !name.contains('/')).map(|name| output.join(name)).collect();
    let project = Project::load(&flows)?;
    let (program, findings) = match flowc_compiler::compile(project.sources()) {
        Ok(compiled) => (Some(compiled.program), compiled.diagnostics),
        Err(error) => (None, error.diagnostics().to_vec()),
    };
    let (errors, warnings): (Vec<_>, Vec<_>) = findings.into_iter().partition(crate::project::is_error);
    crate::project::show_findings(&errors, &project);
    if !warnings.is_empty() {
        print::note(format_args!("`flowc check` has {}", print::counted(warnings.len(), "warning")));
    }
    Ok(program)
}
