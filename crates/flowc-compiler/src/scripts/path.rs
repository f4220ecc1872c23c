//! Resolves the specifier of an `import` to a module.
//!
//! The compiler, the project loader and the sandbox all call [`resolve_import`], so an import that passes the check
//! means the same module at run time. Resolution is purely textual, and never leaves the project's root.

pub(super) const SYSTEM_MODULES: &[&str] = &["system/agent", "system/log", "system/session", "system/tools"];

/// The module that an import refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportTarget {
    /// A module that the host provides, such as `system/log`.
    System(&'static str),
    /// The script with this path below the project's root.
    File(String),
}

/// An import that is not allowed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The path is absolute, or leads above the project's root.
    #[error("`{0}` is outside the project")]
    Outside(String),
    /// The specifier is neither a relative path nor a system module.
    #[error("there is no module `{0}`")]
    Unknown(String),
    /// The specifier names a JSON file.
    #[error("`{0}` is JSON, and only JavaScript can be imported")]
    Json(String),
}

/// Resolves `specifier`, as written in the script module named `importer`.
pub fn resolve_import(importer: &str, specifier: &str) -> Result<ImportTarget, ImportError> {
    if let Some(module) = SYSTEM_MODULES.iter().find(|&&module| module == specifier) {
        return Ok(ImportTarget::System(module));
    }
    if !["./", "../", "/"].iter().any(|start| specifier.starts_with(start)) {
        return Err(ImportError::Unknown(specifier.to_owned()));
    }
    if specifier.to_ascii_lowercase().ends_with(".json") {
        return Err(ImportError::Json(specifier.to_owned()));
    }
    resolve_relative(importer, specifier)
        .map(ImportTarget::File)
        .ok_or_else(|| ImportError::Outside(specifier.to_owned()))
}

/// Resolves `path` against the folder of `file`. Returns `None` if the result is outside the project.
pub(crate) fn resolve_relative(file: &str, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return None;
    }
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
