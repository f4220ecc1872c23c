//! Finding, reading and writing files, with errors that name the file and the cause.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flowc_compiler::data::read_data;
use flowc_vm::{Program, Value};
use walkdir::WalkDir;

/// The most that is read into memory as one file or one line.
pub(crate) const SIZE_LIMIT: u64 = 256 << 20;

pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A file that cannot be found, read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    path: PathBuf,
    pub(crate) cause: String,
}

impl FileError {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A kind of file that is known by the end of its name.
pub(crate) struct FileKind {
    name: &'static str,
    suffixes: &'static [&'static str],
}

pub(crate) const FLOW_FILE: FileKind = FileKind { name: "flow", suffixes: &[".flow.yaml", ".flow.yml", ".flow.json"] };
pub(crate) const TEST_FILE: FileKind = FileKind { name: "test", suffixes: &[".test.yaml", ".test.yml"] };

impl FileKind {
    pub(crate) fn fits(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        self.suffixes.iter().any(|suffix| name.as_encoded_bytes().ends_with(suffix.as_bytes()))
    }

    /// `path` itself if it is a file of this kind, or those below it if it is a folder, in order of name.
    pub(crate) fn find(&self, path: &Path) -> Result<Vec<PathBuf>, FileError> {
        let patterns = || self.suffixes.iter().map(|suffix| format!("*{suffix}")).collect::<Vec<_>>().join(", ");
        if !fs::metadata(path).map_err(|error| FileError::new(path, error))?.is_dir() {
            return match self.fits(path) {
                true => Ok(vec![path.to_owned()]),
                false if is_compiled(path) => {
                    Err(FileError::new(path, "this is a compiled program; only `run` and `disasm` take one, alone"))
                }
                false => Err(FileError::new(path, format!("not a {} file; those are named {}", self.name, patterns()))),
            };
        }
        let found = self.search(path, usize::MAX).collect::<Result<Vec<_>, _>>()?;
        if found.is_empty() {
            return Err(FileError::new(path, format!("no {} files ({}) in this folder", self.name, patterns())));
        }
        Ok(found)
    }

    /// The files of this kind, down to `depth` folders below this one.
    pub(crate) fn search(&self, folder: &Path, depth: usize) -> impl Iterator<Item = Result<PathBuf, FileError>> {
        let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name();
        walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.path())).filter_map(
            move |entry| {
                match entry {
                    Ok(entry) => {
                        (entry.file_type().is_file() && self.fits(entry.path())).then(|| Ok(entry.into_path()))
                    }
                    Err(error) => {
                        let place = error.path().unwrap_or(folder);
                        // A link that loops or dangles hides no file, unless it is itself named like one.
                        let hides_nothing = error.loop_ancestor().is_some() || (place.is_symlink() && !place.exists());
                        let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                        (!hides_nothing || (self.fits(place) && !is_hidden(place)))
                            .then(|| Err(FileError::new(place, cause)))
                    }
                }
            },
        )
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether a search leaves out the file or folder of this name.
pub fn is_skipped(path: &Path) -> bool {
    is_hidden(path) || path.ends_with("target") || path.ends_with("node_modules")
}

fn is_compiled(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("flowb"))
}

/// The folder that holds `file`, which for a bare name is the current one.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(|error| FileError::new(path, error))
}

fn read_bytes(reader: impl Read, path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::with_capacity(8 << 10);
    reader.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).map_err(|error| FileError::new(path, error))?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(FileError::new(path, format!("larger than the limit of {} MiB", SIZE_LIMIT >> 20)));
    }
    Ok(bytes)
}

pub(crate) fn read_stream(reader: impl Read, path: &Path) -> Result<String, FileError> {
    String::from_utf8(read_bytes(reader, path)?).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        FileError::new(path, format!("line {line} is not UTF-8 text; save the file as UTF-8"))
    })
}

pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    read_stream(open(path)?, path)
}

/// Reads the text of a YAML or JSON data file.
pub(crate) fn parse_data(path: &Path, text: &str) -> Result<Value, FileError> {
    read_data(&path.to_string_lossy(), text).map_err(|finding| {
        let help = finding.help().map(|help| format!(" ({help})")).unwrap_or_default();
        FileError::new(
            path,
            format!("line {}, column {}: {}{help}", finding.line(), finding.column(), finding.message()),
        )
    })
}

/// Loads and verifies a `.flowb` file.
pub fn read_program(path: &Path) -> Result<Program, FileError> {
    Program::from_bytes(&read_bytes(open(path)?, path)?).map_err(|error| FileError::new(path, error))
}

/// Writes a `.flowb` file. If that fails, the file that was there stays as it was.
pub fn write_program(program: &Program, path: &Path) -> Result<(), FileError> {
    if !is_compiled(path) {
        return Err(FileError::new(path, "the name of a compiled program must end in .flowb"));
    }
    replace(path, &program.to_bytes())
}

/// Writes beside the file and renames, so that a reader sees the old content or the new, never a part.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_as(path, bytes, false)
}

/// As [`replace`], for a file that holds a run's data, and so is readable only by its owner.
pub(crate) fn replace_private(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    replace_as(path, bytes, true)
}

/// Opens a file for a run's data, which only its owner can read, also if it was there before.
pub fn open_private(path: &Path, options: &mut fs::OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    let file = options.open(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        // A terminal or a pipe is not ours to change.
        if file.metadata().is_ok_and(|old| old.is_file() && old.permissions().mode() & 0o077 != 0) {
            file.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
    }
    Ok(file)
}

fn replace_as(path: &Path, bytes: &[u8], is_private: bool) -> Result<(), FileError> {
    let write = || -> io::Result<()> {
        // A link stays a link: it is the file behind it that is replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&target).ok();
        match &old {
            // A device or a pipe has no content to keep, and must not become a file.
            Some(old) if !old.is_file() => return fs::write(path, bytes),
            // Renaming would take no notice of this.
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let create = |name: &Path| match is_private {
            true => open_private(name, File::options().write(true).create_new(true)),
            false => File::create_new(name),
        };
        let mut file = tempfile::Builder::new().make_in(folder_of(&target), create)?;
        if let Some(old) = old.filter(|_| !is_private) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    write().map_err(|error| FileError::new(path, format!("cannot be written: {error}")))
}
