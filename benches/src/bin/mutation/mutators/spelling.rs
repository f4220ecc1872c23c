//! Mistakes in names: typos, and a name in the wrong scope.

use super::Planter;
use crate::mutant::Kind;
use crate::names::{Read, Scope, Spelling, Writer};
use crate::snippet::{FieldKind, Form, field_kind, pattern};
use crate::source::Item;

pub fn plant(planter: &mut Planter<'_>) {
    let names = planter.names;
    for read in &names.reads {
        misspell_read(planter, read);
        change_scope(planter, read);
    }
    for write in names.writes.iter().filter(|write| planter.matters(write)).collect::<Vec<_>>() {
        let kind = match write.writer {
            Writer::Script => Kind::ScriptWrite,
            Writer::Declaration(item) if item.field_path() == ["extract", ""] => Kind::ExtractName,
            _ => Kind::Write,
        };
        planter.misspell(kind, write.name);
    }
    for &key in &names.script_object_keys {
        // No mistake: nothing reads the key.
        if names.reads_of(Scope::Property, key.text()).next().is_some() {
            planter.misspell(Kind::ScriptObjectKey, key);
        }
    }
    for item in planter.project.items() {
        misspell_structure(planter, item);
    }
    misspell_enum_values(planter);
}

fn misspell_read<'a>(planter: &mut Planter<'a>, read: &Read<'a>) {
    let is_known = planter.names.known_properties.contains(read.name.text());
    let kind = match (read.scope, read.snippet.form) {
        (Scope::Property, _) if !is_known && read.name.text() != "inheritDictionary" => Kind::UntypedProperty,
        (Scope::Property, Form::Script) => Kind::ScriptProperty,
        (Scope::Property, _) => Kind::KnownProperty,
        (Scope::Prop, _) => Kind::ScriptProp,
        (_, Form::Script) => Kind::ScriptRead,
        (Scope::Key, _) => Kind::KeyRead,
        (Scope::Local, _) => Kind::LocalRead,
        (Scope::Session, _) => Kind::SessionRead,
        (Scope::Conversation, _) => Kind::ConversationRead,
        (Scope::ReadOnly, _) => Kind::ReadOnlyRead,
        (Scope::Function, _) => Kind::FunctionName,
    };
    match planter.typo(read.name) {
        // The script's own variable keeps its name, so that there is only one mistake.
        Some(typo) if read.spelling == Spelling::Destructured => {
            planter.replace(kind, read.name, format!("{typo}: {}", read.name.text()));
        }
        Some(typo) => planter.replace(kind, read.name, typo),
        None => {}
    }
}

/// Gives a read the prefix of another scope, or none.
fn change_scope<'a>(planter: &mut Planter<'a>, read: &Read<'a>) {
    if read.spelling != Spelling::Plain || read.snippet.form == Form::Script {
        return;
    }
    let name = read.name.text();
    let prefixes: &[&str] = match (read.scope, read.owner) {
        (Scope::Local, _) => &["dictionary"],
        (Scope::Key, _) => &["", "session"],
        (Scope::Session, "session") => &["dictionary"],
        (_, "conv") => &["", "agent"],
        (_, "agent") => &["", "conv"],
        (_, "const") => &[""],
        _ => return,
    };
    let start = read.name.start - read.owner.len() - usize::from(!read.owner.is_empty());
    for prefix in prefixes {
        let scope = if prefix.is_empty() { Scope::Local } else { Scope::after(prefix) };
        // No mistake: the other scope has the name too, perhaps with the same value.
        if scope == read.scope || planter.names.writes_of(scope, name).next().is_none() {
            let path = if prefix.is_empty() { name.to_owned() } else { format!("{prefix}.{name}") };
            planter.replace(Kind::WrongScope, read.name.file.span(start..read.name.end), path);
        }
    }
}

/// Misspells the name of a field, an argument, a node or a flow.
fn misspell_structure<'a>(planter: &mut Planter<'a>, item: Item<'a>) {
    let content = item.content();
    if item.is_edge() {
        let id = item.text().strip_suffix(".continue").unwrap_or(item.text());
        planter.misspell(Kind::MisspeltEdge, content.part(0..id.len()));
    }
    match item.field_path()[..] {
        // The arguments of a `tool` node are left out, because only the tool's server knows their names.
        ["args", _] if item.node_type() != "tool" => planter.misspell(Kind::ArgumentName, item.key_span()),
        // No mistake: no script reads the prop.
        ["pairs", name] if item.node_type() == "script" && planter.names.reads_of(Scope::Prop, name).count() > 0 => {
            planter.misspell(Kind::PairName, item.key_span());
        }
        [_] | ["input" | "params" | "extract" | "prompts" | "cases" | "branches", "", _] | ["retry", _] => {
            planter.misspell(Kind::FieldName, item.key_span());
        }
        _ => {}
    }
    if names_a_flow(item) {
        planter.misspell(Kind::FlowName, content);
    }
}

pub fn names_a_flow(item: Item<'_>) -> bool {
    let is_flow_field = matches!(
        item.field_path()[..],
        ["flowName"] | ["branches", "", "flowName"] | ["tools", ""] | ["tools", "", "entry" | "handoff"]
    );
    is_flow_field && item.style().is_some()
}

/// Misspells a value of an enum where it is compared, passed as an argument or given as a default.
fn misspell_enum_values(planter: &mut Planter<'_>) {
    let is_enum_value =
        |item: &Item<'_>| matches!(item.path()[..], [.., "enumValues", ""] | [.., "enumValues", "", "value"]);
    let values: Vec<&str> = planter.project.items().filter(is_enum_value).map(Item::text).collect();
    for item in planter.project.items().filter(|item| item.style().is_some()) {
        let is_argument = matches!(item.field_path()[..], ["args", _]) && item.node_type() != "tool";
        if (is_argument || item.key() == "defaultValue") && values.contains(&item.text()) {
            planter.misspell(Kind::EnumLiteral, item.content());
        }
        if field_kind(item).is_none_or(|kind| kind == FieldKind::Script) {
            continue;
        }
        for comparison in pattern!(r#"[=!]= \\?['"]\w+|\bin \[[^\]]*\]"#).find_iter(item.text()) {
            let comparison = item.content().part(comparison.range());
            for word in pattern!(r"\w+").find_iter(comparison.text()).filter(|word| values.contains(&word.as_str())) {
                planter.misspell(Kind::EnumLiteral, comparison.part(word.range()));
            }
        }
    }
}
