//! Branches and clones.

use std::collections::HashSet;

use super::{Broken, Draft, Native};
use crate::builder::{Kind, NEXT};
use crate::remark::Rank;
use crate::text;
use crate::yaml::Yaml;

impl Draft<'_> {
    pub(super) fn parallel(&mut self) -> Result<(), Broken> {
        if self.node.branches.is_empty() {
            self.remark(Rank::Differs, "this parallel node has no branches, so edges lead past it");
            return Ok(());
        }
        let branch = |&place: &usize| {
            let entry =
                self.callee(&self.project.graph.nodes[place]).map_err(|cause| format!("in a branch, {cause}"))?;
            Ok(Yaml::Map(Yaml::fields([("flowName", entry.into())])))
        };
        let branches = self.node.branches.iter().map(branch).collect::<Result<_, Broken>>()?;
        self.add(Native::new("parallel").with("branches", Yaml::List(branches)).maybe("next", self.edge(NEXT)))
    }

    /// A branch that is wired is written by its parallel node.
    pub(super) fn branch(&mut self) -> Result<(), Broken> {
        if self.node.edges.is_empty() {
            let entry = self.node.callee().unwrap_or_default();
            self.remark(Rank::Differs, format!("the branch `{entry}` is left out: it leads nowhere, so it never ran"));
        }
        Ok(())
    }

    pub(super) fn clones(&mut self) -> Result<(), Broken> {
        let entry = self.callee(self.node)?;
        let path = text::reference(self.required("contextCollection")?).filter(|path| path.starts_with("dictionary."));
        let path = path.ok_or("the setting `contextCollection` is not a path in the dictionary")?;
        if let Some(ignored) = self.node.setting("assignTo") {
            self.parts.comments.push(format!("The builder ignores this node's assignTo, `{ignored}`."));
        }
        if self.clone_can_stop_early() {
            let message = "a clone that stops without reaching an End node still replaces its element";
            self.remark(Rank::Differs, message);
        }
        let mut settings = self.project.graph.nodes.iter().map(|node| node.settings().to_string());
        let caller = "dictionary.caller";
        if self.project.scripts.any_mentions(caller) || settings.any(|settings| settings.contains(caller)) {
            self.remark(Rank::Differs, "in a clone, `dictionary.caller` is \"parallel\", whatever the element holds");
        }

        let keys: String = path.split('.').skip(1).map(|key| format!("[{}]", text::quoted(key))).collect();
        let list = format!("dictionary{keys}");
        // Adding a list fails for anything but a list, which is then left as it is.
        let objects = format!("{{ [item if json.dumps(item)[0] == '{{' else {{}} for item in {list} + []] }}");
        self.add_before("clones", |following| {
            Native::new("var")
                .with("description", "An element that is not an object starts as an empty dictionary.")
                .with("set", Yaml::Map(vec![(list, objects.into())]))
                .with("next", following)
                .with("onError", following)
        });
        let node = Native::new("parallelContext").with("flowName", entry).with("contextCollection", path);
        self.add(node.maybe("next", self.edge(NEXT)))
    }

    /// Whether the flow of the clones has an output that ends the path because it has no edge.
    fn clone_can_stop_early(&self) -> bool {
        let (graph, entries) = (self.project.graph, &self.project.entries);
        let mut waiting = Vec::from_iter(self.node.callee().and_then(|name| entries.find(name)));
        let mut seen = HashSet::new();
        while let Some(place) = waiting.pop() {
            let node = &graph.nodes[place];
            if !seen.insert(place) {
                continue;
            }
            let needed =
                if matches!(node.kind, Kind::Agent | Kind::Summarizer) { &[NEXT] } else { node.kind.outputs() };
            if needed.iter().any(|output| node.edge(output).is_none()) {
                return true;
            }
            waiting.extend(node.edges.iter().map(|edge| edge.target));
            waiting.extend(node.callee().filter(|_| node.kind == Kind::JumpFlow).and_then(|name| entries.find(name)));
        }
        false
    }
}
