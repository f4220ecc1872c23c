//! How a flow names the host's tools. The compiler's checks and the host share these rules.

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

/// Splits a name such as `crm/find` into the server that it names and the rest. `servers` has the name of each server,
/// with the value to return for it.
///
/// A server's own name may hold a slash, as in `io.github.owner/server`, so the longest name that fits is chosen.
pub fn split_server_name<'s, S>(servers: impl Iterator<Item = (&'s str, S)>, name: &str) -> Option<(S, &str)> {
    let named = servers.filter_map(|(prefix, server)| Some((server, name.strip_prefix(prefix)?.strip_prefix('/')?)));
    named.min_by_key(|(_, tool)| tool.len())
}
