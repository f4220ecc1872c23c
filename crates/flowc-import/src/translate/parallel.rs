//! Translates the parallel nodes.
//!
//! In the builder, each branch is a node of its own that leads into a `parallelInNode`. Together they become one
//! `parallel` node. A `parallelContextNode` becomes a `parallelContext` node, after a `var` node that replaces each
//! element which is not an object with `{}`, as the builder does.

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::NEXT;
use crate::remark::Rank;
use crate::text;
use crate::yaml::Yaml;

impl NodeTranslator<'_> {
    pub(super) fn parallel(&mut self) -> Result<(), NodeError> {
        if self.node.branches.is_empty() {
            self.parts.comments.push("A parallel node without branches is left out.".to_owned());
            return Ok(());
        }
        let branch = |&index: &usize| {
            let entry =
                self.callee(&self.project.graph.nodes[index]).map_err(|cause| NodeError::InBranch(Box::new(cause)))?;
            Ok(Yaml::Map(Yaml::fields([("flowName", entry.into())])))
        };
        let branches = self.node.branches.iter().map(branch).collect::<Result<_, NodeError>>()?;
        self.add(NativeNode::new("parallel").with("branches", Yaml::List(branches)).maybe("next", self.edge(NEXT)))
    }

    /// Handles a branch node. A connected branch is written by its parallel node, so only an unconnected one needs a
    /// comment.
    pub(super) fn branch(&mut self) -> Result<(), NodeError> {
        if self.node.edges.is_empty() {
            let entry = self.node.callee().unwrap_or_default();
            self.parts.comments.push(format!("The branch `{entry}` is left out. It leads nowhere, so it never ran."));
        }
        Ok(())
    }

    pub(super) fn clones(&mut self) -> Result<(), NodeError> {
        let entry = self.callee(self.node)?;
        let path = text::reference(self.required("contextCollection")?).filter(|path| path.starts_with("dictionary."));
        let path = path.ok_or(NodeError::CollectionOutsideDictionary)?;
        let mut settings = self.project.graph.nodes.iter().map(|node| node.settings().to_string());
        let caller = "dictionary.caller";
        if self.project.scripts.any_mentions(caller) || settings.any(|settings| settings.contains(caller)) {
            self.remark(
                Rank::Differs,
                "in a clone, `dictionary.caller` is \"parallel\", whatever the element holds; rename that key",
            );
        }

        let keys: String = path.split('.').skip(1).map(|key| format!("[{}]", text::quoted(key))).collect();
        let list = format!("dictionary{keys}");
        // `+ []` fails for any value that is not a list, and the error edge then leaves that value unchanged.
        let objects = format!("{{ [item if json.dumps(item)[0] == '{{' else {{}} for item in {list} + []] }}");
        self.add_before("clones", |following| {
            NativeNode::new("var")
                .with("description", "An element that is not an object starts as an empty dictionary.")
                .with("set", Yaml::Map(vec![(list, objects.into())]))
                .with("next", following)
                .with("onError", following)
        });
        let node = NativeNode::new("parallelContext").with("flowName", entry).with("contextCollection", path);
        self.add(node.maybe("next", self.edge(NEXT)))
    }
}
