//! Lists where a project reads, writes and declares each name.
//!
//! Names are matched by their scope and spelling alone, without following the flow's edges. That is enough to tell
//! which mutants are mistakes, and it keeps the benchmark independent of the analyses that it measures.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::corpus::Project;
use crate::snippet::{FieldKind, Form, Snippet, field_kind, pattern};
use crate::source::{Item, Span};

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// A top-level key of the dictionary.
    Key,
    /// A local, a parameter or a custom variable.
    Local,
    /// The last part of a session key.
    Session,
    /// A `conv.` or `agent.` variable.
    Conversation,
    /// A name after `const.`, `sys.` or `command.`.
    ReadOnly,
    Property,
    /// One of the `pairs` that a script receives.
    Prop,
    Function,
}

impl Scope {
    /// The scope of a name that follows `owner` and a dot.
    pub fn after(owner: &str) -> Scope {
        match owner {
            "dictionary" => Scope::Key,
            "conv" | "agent" => Scope::Conversation,
            "const" | "sys" | "command" => Scope::ReadOnly,
            _ if owner.split('.').next() == Some("session") => Scope::Session,
            _ => Scope::Property,
        }
    }
}

/// How a name is written where it is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `a` or `x.a`.
    Plain,
    /// `x.get('a')`, `x['a']`, `'a' in x` or `sys.exists('conv', 'a')`.
    Quoted,
    /// `{ a } = x`, in a script.
    Destructured,
}

pub struct Read<'a> {
    pub scope: Scope,
    pub name: Span<'a>,
    /// What stands before the name's dot, such as `dictionary.order`.
    pub owner: &'a str,
    pub spelling: Spelling,
    pub snippet: &'a Snippet<'a>,
}

impl Read<'_> {
    /// Whether the code goes wrong if the value is null or missing, unless something guards it.
    pub fn needs_value(&self) -> bool {
        let raises_if_missing = self.snippet.is_python() && self.scope != Scope::Local;
        let start = self.name.start - self.owner.len() - usize::from(!self.owner.is_empty());
        self.spelling == Spelling::Plain && (raises_if_missing || is_operand(self.snippet, start..self.name.end))
    }
}

/// Whether the code at these offsets of the file is an operand of arithmetic or ordering, is indexed or iterated, has
/// a property read, or is the first argument of a call. Null is wrong in each of these places.
pub fn is_operand(snippet: &Snippet<'_>, range: Range<usize>) -> bool {
    let (before, after) = match (snippet.form, snippet.item) {
        (Form::Placeholder, Some(item)) if snippet.field_kind == FieldKind::Condition => {
            let (text, field) = (&item.file.text, item.content());
            (&text[field.start..snippet.whole.start], &text[snippet.whole.end..field.end])
        }
        (Form::Placeholder | Form::Reference, _) => return false,
        _ => (&snippet.masked[..range.start - snippet.body.start], &snippet.masked[range.end - snippet.body.start..]),
    };
    let accepts_null = pattern!(r"(\b(str|bool|dumps|get)\(|=>\s*)$").is_match(before);
    pattern!(r"^([.\[]|\s*[-+*/%<>])").is_match(after)
        || !accepts_null && pattern!(r"([-+*/%<>]\s*|[<>]=\s*|\bin |\w[(\[])$").is_match(before)
}

/// What gives a name its value.
#[derive(Clone, Copy)]
pub enum Writer<'a> {
    /// An entry of `set` or of an assignment's `pairs`.
    Pair(Item<'a>),
    /// An element of `input`, `params`, `variables`, `extract` or `static`.
    Declaration(Item<'a>),
    /// The field `assignTo`, `setTo` or `each`.
    Field(Item<'a>),
    Script,
}

pub struct Write<'a> {
    pub scope: Scope,
    pub name: Span<'a>,
    pub writer: Writer<'a>,
}

pub struct Names<'a> {
    pub reads: Vec<Read<'a>>,
    pub writes: Vec<Write<'a>>,
    /// The keys in the object literals of scripts.
    pub script_object_keys: Vec<Span<'a>>,
    /// The names that the project declares as properties, or gives to the objects that it builds.
    pub known_properties: BTreeSet<&'a str>,
    /// Whether a branch's dictionary becomes an object in its parent, so that its keys are read as properties.
    has_branches: bool,
}

impl<'a> Names<'a> {
    pub fn new(project: &'a Project, snippets: &'a [Snippet<'a>]) -> Names<'a> {
        let mut names = Names {
            reads: Vec::new(),
            writes: project.items().filter_map(write_at).collect(),
            script_object_keys: Vec::new(),
            // The manual lists the keys of `exc`.
            known_properties: ["type", "message", "flow", "node", "details"].into(),
            has_branches: project.has_node("parallel") || project.has_node("parallelContext"),
        };
        for snippet in snippets {
            if snippet.form == Form::Script { names.scan_script(snippet) } else { names.scan_field(snippet) }
        }
        for item in project.items() {
            let is_built = matches!(item.field_path()[..], ["return", _, ..] | ["set" | "pairs" | "args", _, _, ..]);
            if is_built || matches!(item.path()[..], ["const", _, _, ..]) {
                names.known_properties.insert(item.key());
            } else if matches!(item.path()[..], [.., "properties", "", "name"]) {
                names.known_properties.insert(item.text());
            }
        }
        let branch_keys = names.writes.iter().filter(|write| names.has_branches && write.scope == Scope::Key);
        names.known_properties.extend(branch_keys.map(|write| write.name.text()));
        names.known_properties.extend(names.script_object_keys.iter().map(|key| key.text()));
        names
    }

    /// The reads that may see a value that is written under this name.
    pub fn reads_of(&self, scope: Scope, name: &str) -> impl Iterator<Item = &Read<'a>> {
        let is_shared = |scope| self.has_branches && matches!(scope, Scope::Key | Scope::Property);
        let sees = move |other| other == scope || is_shared(other) && is_shared(scope);
        self.reads.iter().filter(move |read| read.name.text() == name && sees(read.scope))
    }

    pub fn writes_of(&self, scope: Scope, name: &str) -> impl Iterator<Item = &Write<'a>> {
        self.writes.iter().filter(move |write| write.scope == scope && write.name.text() == name)
    }

    fn add_read(&mut self, snippet: &'a Snippet<'a>, scope: Scope, at: Range<usize>, spelling: Spelling) {
        let owner = if spelling == Spelling::Plain { owner_before(snippet, at.start).unwrap_or("") } else { "" };
        self.reads.push(Read { scope, name: snippet.body.part(at), owner, spelling, snippet });
    }

    /// Scans a placeholder, a reference or an expression.
    fn scan_field(&mut self, snippet: &'a Snippet<'a>) {
        for word in pattern!(r"\b[A-Za-z_]\w*").find_iter(&snippet.masked) {
            let after = &snippet.masked[word.end()..];
            let scope = match owner_before(snippet, word.start()).map(Scope::after) {
                _ if after.starts_with('(') => Scope::Function,
                Some(Scope::Session) if after.starts_with('.') && !snippet.is_python() => continue,
                Some(scope) => scope,
                None if is_assigned(after) || self.writes_of(Scope::Local, word.as_str()).next().is_none() => continue,
                None => Scope::Local,
            };
            self.add_read(snippet, scope, word.range(), Spelling::Plain);
        }
        let quoted = pattern!(concat!(
            r"(?<owner>[\w.]*[\w\])])(?:\.get\(|\[)'(?<key>\w+)'",
            r"|'(?<member>\w+)' (?:not )?in (?<container>dictionary|session)\b[^.]?",
            r"|sys\.exists\('(?<scope>\w+)', '(?<variable>\w+)'"
        ));
        for found in quoted.captures_iter(snippet.body.text()) {
            let first = |groups: [&str; 3]| groups.into_iter().find_map(|group| found.name(group));
            if let (Some(owner), Some(name)) =
                (first(["owner", "container", "scope"]), first(["key", "member", "variable"]))
            {
                let scope = if owner.as_str() == "local" { Scope::Local } else { Scope::after(owner.as_str()) };
                self.add_read(snippet, scope, name.range(), Spelling::Quoted);
            }
        }
        let keys = pattern!(r"[{,]\s*'(\w+)':").captures_iter(snippet.body.text());
        self.known_properties.extend(keys.map(|found| found.extract::<1>().1[0]));
    }

    fn scan_script(&mut self, snippet: &'a Snippet<'a>) {
        let (masked, text) = (&snippet.masked, snippet.body.text());
        let props = pattern!(r"\bexec\b[^(]*\((\w+)\)").captures(masked).map(|found| found.extract::<1>().1[0]);
        let scope_of = |owner: &str| match owner {
            "dictionary" => Scope::Key,
            _ if Some(owner) == props => Scope::Prop,
            _ => Scope::Property,
        };
        let mut accesses = Vec::new();
        for word in pattern!(r"\b[A-Za-z_]\w*").find_iter(masked) {
            let after = &masked[word.end()..];
            let is_builtin = after.starts_with('(') || word.as_str() == "length";
            if let Some(owner) = owner_before(snippet, word.start()).filter(|_| !is_builtin) {
                accesses.push((scope_of(owner), word.range(), Spelling::Plain, is_assigned(after)));
            } else if after.starts_with(':') && masked[..word.start()].trim_end().ends_with(['{', ',']) {
                self.script_object_keys.push(snippet.body.part(word.range()));
            }
        }
        for found in pattern!(r#"(dictionary\[|[gs]etSessionValue\()["'](?:\w+\.)*(\w+)["']\]?"#).captures_iter(text) {
            let scope = if found[1].starts_with("dictionary") { Scope::Key } else { Scope::Session };
            let is_write = found[1].starts_with("set") || is_assigned(&text[found.get_match().end()..]);
            accesses.extend(found.get(2).map(|name| (scope, name.range(), Spelling::Quoted, is_write)));
        }
        for found in pattern!(r"\bexec\b[^(]*\(\{([\w\s,]*)\}|\{([\w\s,]*)\}\s*=\s*([\w.]+)").captures_iter(masked) {
            let scope = found.get(3).map_or(Scope::Prop, |owner| scope_of(owner.as_str()));
            let Some(list) = found.get(1).or(found.get(2)) else { continue };
            for word in pattern!(r"\w+").find_iter(list.as_str()) {
                let range = list.start() + word.start()..list.start() + word.end();
                accesses.push((scope, range, Spelling::Destructured, false));
            }
        }
        for (scope, range, spelling, is_write) in accesses {
            if is_write {
                self.writes.push(Write { scope, name: snippet.body.part(range), writer: Writer::Script });
            } else {
                self.add_read(snippet, scope, range, spelling);
            }
        }
    }
}

/// The path before the dot that precedes a word. It is empty if the dot follows a bracket, and `None` without a dot.
fn owner_before<'a>(snippet: &Snippet<'a>, word: usize) -> Option<&'a str> {
    let before = snippet.masked[..word].strip_suffix('.').filter(|before| !before.ends_with(".."))?;
    let start = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '.').len();
    Some(snippet.body.part(start..before.len()).text())
}

fn is_assigned(after: &str) -> bool {
    pattern!(r"^\s*=[^=>]").is_match(after)
}

fn write_at(item: Item<'_>) -> Option<Write<'_>> {
    let declared = |scope| Some(Write { scope, name: item.get("name")?.content(), writer: Writer::Declaration(item) });
    let (target, writer) = match item.field_path()[..] {
        ["pairs", _] if item.node_type() == "assignment" => {
            return Some(Write { scope: Scope::Key, name: item.key_span(), writer: Writer::Pair(item) });
        }
        ["input", ""] => return declared(Scope::Key),
        ["params" | "extract" | "static", ""] => return declared(Scope::Local),
        [] if item.path() == ["variables", ""] => return declared(Scope::Local),
        ["set", _] => (item.key_span(), Writer::Pair(item)),
        ["assignTo" | "setTo" | "each"] => (item.content(), Writer::Field(item)),
        _ => return None,
    };
    let found = pattern!(r"^(?:([\w.]+)\.)?(\w+)$").captures(target.text())?;
    let scope = found.get(1).map_or(Scope::Local, |owner| Scope::after(owner.as_str()));
    Some(Write { scope, name: target.part(found.get(2)?.range()), writer })
}

/// Whether a value of `set` or `pairs` is the same in every run.
pub fn is_constant(item: Item<'_>) -> bool {
    match field_kind(item) {
        Some(_) => !item.text().contains(['{', '$']),
        None => item.children().all(is_constant),
    }
}
