//! Fills in the `${…}` variables of a configuration file, so that the file need hold no secret and no absolute path.

use std::collections::BTreeMap;
use std::env;
use std::path::{MAIN_SEPARATOR_STR, Path};

use flowc_vm::Value;

use super::EntryError;
use crate::mcp::message::{field, plain_text};
use crate::secrets::Secrets;

pub(super) struct Variables<'a> {
    pub workspace: &'a Path,
    /// VS Code's `inputs`, which describe the values that it prompts for.
    pub inputs: &'a [Value],
}

impl Variables<'_> {
    /// Replaces each variable in `text`. Values from the environment are added to `secrets`.
    ///
    /// A `${NAME}` that only `own` defines stays as it is. Claude Desktop expands nothing, so its files use that form for
    /// a variable in the entry's `env` that the server expands itself.
    pub fn expand(
        &self,
        text: &str,
        own: &BTreeMap<String, String>,
        secrets: &mut Secrets,
    ) -> Result<String, EntryError> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (variable, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            expanded += before;
            expanded += &match self.value(variable, secrets) {
                Ok(Some(value)) => value,
                Ok(None) => format!("${{{variable}}}"),
                Err(EntryError::Unset(_)) if own.contains_key(variable) => format!("${{{variable}}}"),
                Err(error) => return Err(error),
            };
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// The value of what stands between the braces. It is `None` for a shell's own syntax, such as `${1}` or `${x%.*}`.
    fn value(&self, variable: &str, secrets: &mut Secrets) -> Result<Option<String>, EntryError> {
        let (name, default) = match variable.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (variable, None),
        };
        if let Some(value) = self.predefined(name) {
            return Ok(Some(value));
        }
        let mut from_environment = |name: &str| {
            env::var(name).ok().inspect(|value| secrets.add_credential(value.trim(), &format!("[secret {name}]")))
        };
        let name = match name.split_once(':') {
            Some(("env" | "localEnv", name)) => name,
            Some(("input", id)) => {
                let letter =
                    |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_uppercase() } else { '_' };
                let variable = format!("FLOWC_INPUT_{}", id.chars().map(letter).collect::<String>());
                let value = from_environment(&variable).or_else(|| self.default_of_input(id)).or(default);
                return value.map(Some).ok_or(EntryError::Input { id: id.to_owned(), variable });
            }
            Some(("config" | "command" | "workspaceFolder", _)) => {
                return Err(EntryError::EditorVariable(variable.to_owned()));
            }
            _ if is_identifier(name) => name,
            _ => return Ok(None),
        };
        from_environment(name).or(default).map(Some).ok_or_else(|| EntryError::Unset(name.to_owned()))
    }

    fn predefined(&self, name: &str) -> Option<String> {
        let text = |path: &Path| path.to_str().map(str::to_owned);
        match name {
            "workspaceFolder" | "workspaceRoot" | "cwd" => text(self.workspace),
            "CLAUDE_PROJECT_DIR" => env::var(name).ok().or_else(|| text(self.workspace)),
            "workspaceFolderBasename" => text(self.workspace.file_name()?.as_ref()),
            "userHome" => text(&env::home_dir()?),
            "pathSeparator" | "/" => Some(MAIN_SEPARATOR_STR.to_owned()),
            _ => None,
        }
    }

    fn default_of_input(&self, id: &str) -> Option<String> {
        let input = self.inputs.iter().find(|input| input.get("id").and_then(Value::as_str) == Some(id))?;
        field(input, "default").map(plain_text)
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
