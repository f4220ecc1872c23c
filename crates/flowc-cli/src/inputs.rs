//! Keeps a command from writing over a file that it needs. Every flag that names a file to replace is checked here.

use std::path::{self, Path, PathBuf};

use flowc_project::discovery::{FLOW_FILE, TEST_FILE, is_compiled, is_script};
use flowc_vm::Program;

use crate::exit::CommandError;

/// What a command reads.
#[derive(Clone, Default)]
pub struct Inputs {
    files: Vec<PathBuf>,
    /// A program that comes from a `.flowb` file or a store knows the names of its sources, but not their folder.
    programs: Vec<Program>,
}

impl Inputs {
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Inputs {
        self.files.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Adds the files that a program was compiled from, wherever they are.
    pub fn sources_of(mut self, program: &Program) -> Inputs {
        self.programs.push(program.clone());
        self
    }

    /// Fails if `output`, which is the value of `flag`, is one of the inputs.
    pub fn protect(&self, flag: &str, output: &Path) -> Result<(), CommandError> {
        let is_device = output.exists() && !output.is_file();
        let is_source = output.canonicalize().is_ok_and(|real| self.is_source(&real));
        if !is_device && (is_source || self.files.iter().any(|input| is_same_file(input, output))) {
            return Err(CommandError::usage(format_args!("{}: {flag} would overwrite this input", output.display())));
        }
        Ok(())
    }

    /// As [`protect`](Self::protect), for an output that is not a program, and so must not replace one either.
    pub fn protect_with_programs(&self, flag: &str, output: &Path) -> Result<(), CommandError> {
        self.clone().files(output.canonicalize().ok().filter(|real| is_compiled(real))).protect(flag, output)
    }

    /// Whether a file is named like a source. Such a file is kept even if this command does not read it.
    fn is_source(&self, path: &Path) -> bool {
        let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
        let mut names = (0..parts.len()).map(|first| parts[first..].join("/"));
        let is_in_program = names.any(|name| self.programs.iter().any(|program| program.source(&name).is_some()));
        is_in_program || FLOW_FILE.matches(path) || TEST_FILE.matches(path) || is_script(path)
    }
}

/// Whether two paths name one file, which need not exist yet.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).ok();
    // The comparison opens both files, and opening a named pipe would wait for a writer.
    let is_hard_link = || one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false);
    place(one).is_some_and(|one| Some(one) == place(other)) || is_hard_link()
}
