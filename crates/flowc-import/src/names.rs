//! Chooses the flowc names of controllers, labels and nodes.
//!
//! The builder's node ids are generated and mean nothing to a reader. So a node is named after its label, or else after
//! what it does, such as `set_total` or `run_orders_price`. Every name is made valid and unique.

use std::collections::HashMap;

use heck::ToSnakeCase;

use crate::builder::{Kind, Node};
use crate::text::{self, Piece};

/// The maximum length in bytes. It leaves room for a suffix within the limits of the compiler and of file systems.
const LONGEST_NAME: usize = 200;
const LONGEST_ID: usize = 48;

/// Allocates names that are unique, even if letter case is ignored.
#[derive(Default)]
pub(crate) struct Names {
    /// For each name in use, the last number that was appended to it.
    taken: HashMap<String, usize>,
}

impl Names {
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name.to_lowercase()) {
            let number = self.taken.entry(wanted.to_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        self.taken.insert(name.to_lowercase(), 1);
        name
    }
}

/// Returns a valid controller name, which is also used as the name of a file.
pub(crate) fn controller(name: &str) -> String {
    legal(name, |letter| letter.is_alphanumeric(), "Flow")
}

pub(crate) fn label(name: &str) -> String {
    legal(name.trim(), |letter| !letter.is_control() && !"${}.".contains(letter), "Start")
}

fn legal(name: &str, allows: impl Fn(char) -> bool, fallback: &str) -> String {
    let name = name[..name.floor_char_boundary(LONGEST_NAME)].replace(|letter| !allows(letter), "_");
    if name.is_empty() { fallback.to_owned() } else { name }
}

pub(crate) fn node_id(node: &Node) -> String {
    let type_name = node.type_name.trim_end_matches("Node");
    // The builder labels a new node with its type, and a condition with its expression. Neither makes a good id.
    let is_informative = |label: &&str| {
        label.to_snake_case().trim_end_matches("_node") != type_name.to_snake_case() && !label.contains("${")
    };
    let label = node.setting("label").filter(is_informative).or(node.data["label"].as_str().filter(is_informative));
    id_from([label.map(str::to_owned), purpose(node), Some(type_name.to_owned())].into_iter().flatten())
}

/// Returns a node id made from the first of `candidates` that has any letters or digits.
pub(crate) fn id_from(candidates: impl IntoIterator<Item = String>) -> String {
    let id = candidates.into_iter().map(|name| name.to_snake_case()).find(|id| !id.is_empty());
    id.map_or("node".to_owned(), |id| id[..id.floor_char_boundary(LONGEST_ID)].trim_end_matches('_').to_owned())
}

fn purpose(node: &Node) -> Option<String> {
    let last_part = |setting, separator| node.setting(setting)?.rsplit(separator).next();
    Some(match node.kind {
        Kind::Assignment => format!("set {}", node.pairs().next()?.0),
        Kind::Condition => text::pieces(node.setting("value")?).into_iter().find_map(|piece| match piece {
            Piece::Slot(path) => Some(format!("if {}", path.rsplit('.').next()?)),
            Piece::Text(_) => None,
        })?,
        Kind::Loop => format!("each {}", last_part("setto", '.')?),
        Kind::Script => last_part("value", '/')?.trim_end_matches(".js").to_owned(),
        Kind::Agent => node.setting("agentName").or(node.agent_id())?.to_owned(),
        Kind::RunFlow => format!("run {}", node.callee()?),
        Kind::JumpFlow => format!("jump to {}", node.callee()?),
        Kind::ParallelIn => "parallel".to_owned(),
        Kind::ParallelFlow => format!("branch {}", node.callee()?),
        Kind::ParallelContext => format!("all {}", last_part("contextCollection", '.')?),
        _ => return None,
    })
}
