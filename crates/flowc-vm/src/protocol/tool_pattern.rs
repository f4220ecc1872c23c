//! How an agent's `{tool: NAME}` names the host's tools.

/// A tool's name, or a wildcard such as `kb/*`, as an agent lists it.
#[derive(Clone, Copy, Debug)]
pub struct ToolPattern<'a>(pub &'a str);

impl<'a> ToolPattern<'a> {
    /// For a wildcard, what its tools' names start with, such as `kb/`.
    pub fn prefix(self) -> Option<&'a str> {
        self.0.strip_suffix('*').filter(|prefix| prefix.ends_with('/'))
    }

    /// Whether the pattern stands for the tool of this name.
    pub fn matches(self, name: &str) -> bool {
        self.prefix().map_or(self.0 == name, |prefix| name.len() > prefix.len() && name.starts_with(prefix))
    }
}
