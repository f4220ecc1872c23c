//! Translates agent and summarizer nodes.
//!
//! The builder keeps a history for each agent id, and treats one agent as the root, which gets the user's message and
//! gives the answer. flowc has neither idea, so they become explicit fields: a `sessionId`, a `history` prompt, a
//! prompt that reads `sys.query`, and `say`. Summarizers, triggers and the builder's tool calls have no equivalent, and
//! get remarks.

use serde_json::Value as Json;

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::NEXT;
use crate::reachability::Context;
use crate::remark::{Rank, listed};
use crate::text::{self, Piece};
use crate::yaml::Yaml;

const NO_HISTORY: &str = "skip-internal-database-interactions";
const NO_TOOLS: &str = "skip-internal-tooling";

fn turn(role: &str, content: Yaml) -> Yaml {
    Yaml::Map(Yaml::fields([("role", role.into()), ("content", content)]))
}

impl NodeTranslator<'_> {
    pub(super) fn agent(&mut self) -> Result<(), NodeError> {
        let id = self.required("agentId")?;
        let is_root = self.project.root_agent.as_deref() == Some(id);
        let has_history = !self.has_rule(NO_HISTORY);
        let gives_answer = is_root && self.project.reachability.is(self.index, Context::Root);
        self.add_agent_remarks(id, is_root, has_history);
        if gives_answer && !self.project.reachability.is_only(self.index, Context::Root) {
            self.remark(Rank::Differs, "its text is output even when its flow is called; the builder's was not");
        }
        if gives_answer && self.node.edge("error").is_none() {
            self.remark(Rank::Differs, "a failed call outputs nothing; the builder stored the error as the response");
        }

        let mut node = self.model().with("prompts", Yaml::List(self.prompts(is_root, has_history)?));
        // The builder keeps a history for each agent id, and flowc keeps a transcript for each session id.
        node = match has_history {
            true => node.with("sessionId", text::escape(id)).with("say", false),
            false => node.with("history", false).maybe("say", gives_answer.then_some(true)),
        };
        let key = self.node.response_key();
        let is_path = |key: &&str| key.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'));
        node = node.maybe("assignTo", key.filter(is_path).map(|key| format!("dictionary.{key}")));

        let mut followers = Vec::new();
        if let Some(key) = key.filter(|key| !is_path(key)) {
            let pairs = Yaml::Map(Yaml::fields([(key, "{{ result }}".into())]));
            followers.push(("keep", NativeNode::new("assignment").with("pairs", pairs)));
        }
        // An agent can output its own answer only if it uses the run's session id, so this one needs a `say` node.
        if gives_answer && has_history {
            followers.push(("say", NativeNode::new("say").with("text", "{{ result }}")));
        }
        let mut on_error = Some(self.edge_or_stop(if self.node.edge("error").is_some() { "error" } else { NEXT }));
        for (suffix, follower) in followers {
            let leader = std::mem::replace(&mut node, follower);
            self.add_before(suffix, |following| leader.with("next", following).maybe("onError", on_error.take()));
        }
        self.add(node.maybe("next", self.edge(NEXT)).maybe("onError", on_error))
    }

    pub(super) fn summarizer(&mut self) -> Result<(), NodeError> {
        let model = self.node.settings()["llm"]["model"].as_str().unwrap_or("none");
        let prompts = self.node.list("prompts").iter().filter_map(|prompt| prompt["content"].as_str());
        let prompts: String = prompts.flat_map(|prompt| ["\n", prompt]).collect();
        self.parts.comments.push(format!("The summarizer `{}`, with the model {model}:{prompts}", self.id));
        self.remark(Rank::Lost, "this summarizer is left out, so no summary is made or added to a system prompt");
        Ok(())
    }

    fn has_rule(&self, name: &str) -> bool {
        self.node.list("specialRules").iter().any(|rule| rule["type"] == name)
    }

    fn model(&mut self) -> NativeNode {
        let llm = &self.node.settings()["llm"];
        let [company, model] = ["company", "model"].map(|key| llm[key].as_str().filter(|name| !name.is_empty()));
        if model.is_none() {
            self.remark(Rank::Broken, "no model is set; name one, or run with --model");
        }
        let mut node = NativeNode::new("agent").maybe("provider", company).maybe("model", model);
        for (name, value) in llm["parameters"].as_object().into_iter().flatten() {
            let field = match name.as_str() {
                "temperature" | "maxTokens" => Some(name.as_str()),
                "top_p" => Some("topP"),
                _ => None,
            };
            // The builder's form may have saved a number as text.
            let number = value.as_str().map_or(value.as_number().cloned(), |text| text.trim().parse().ok());
            match (field, number) {
                (Some(field), Some(number)) => node = node.with(field, Yaml::Data(number.into())),
                _ if value.is_null() || value == "" => {}
                _ => self.remark(Rank::Lost, format!("the model parameter `{name}`, {value}, is left out")),
            }
        }
        node
    }

    fn prompts(&mut self, is_root: bool, has_history: bool) -> Result<Vec<Yaml>, NodeError> {
        let (mut turns, mut last_user_turn) = (Vec::new(), None);
        for prompt in self.node.list("prompts") {
            let (Some(role @ ("system" | "user" | "assistant")), Some(content)) =
                (prompt["role"].as_str(), prompt["content"].as_str())
            else {
                return Err(NodeError::InvalidPrompt);
            };
            last_user_turn = (role == "user").then_some(turns.len()).or(last_user_turn);
            turns.push(turn(role, self.prompt(content)));
        }
        if is_root {
            last_user_turn = Some(turns.len());
            turns.push(turn("user", "{{ sys.query }}".into()));
        }
        if turns.is_empty() {
            return Err(NodeError::NoPrompts);
        }
        // The prompts after the `history` prompt are added to the transcript, together with the answer.
        if has_history {
            turns.insert(last_user_turn.unwrap_or(turns.len()), Yaml::Map(Yaml::fields([("role", "history".into())])));
        }
        Ok(turns)
    }

    fn prompt(&mut self, content: &str) -> Yaml {
        let mut pieces = self.pieces(content);
        let reads_session = |piece: &Piece<'_>| matches!(piece, Piece::Slot(path) if path.starts_with("session."));
        if self.project.reachability.is(self.index, Context::Clone) && pieces.iter().any(reads_session) {
            if self.project.reachability.is_only(self.index, Context::Clone) {
                let paths = text::slots(&pieces).filter(|path| path.starts_with("session."));
                let paths = listed(paths);
                self.parts
                    .comments
                    .push(format!("A prompt leaves out {paths}, which in a clone the builder reads as empty."));
                pieces.retain(|piece| !reads_session(piece));
            } else {
                self.remark(Rank::Differs, "in a clone its prompts read the session, which the builder read as empty");
            }
        }
        self.printed(&pieces)
    }

    fn add_agent_remarks(&mut self, id: &str, is_root: bool, has_history: bool) {
        let (node, scripts) = (self.node, &self.project.scripts);
        let sets_triggers = ["setRootAgentPrompt", "setAgentPrompt"].iter().any(|name| scripts.any_mentions(name));
        let is_pair = || self.project.graph.nodes.iter().any(|node| node.pairs().any(|(_, value)| value == id));
        let has_question = is_root || node.has_user_turn();
        if sets_triggers && (!has_question || scripts.any_mentions(id) || is_pair()) {
            let message = "a prompt that a script sets for this agent does not reach it, and no channel gets its answer; \
                use a user prompt with a placeholder, and `assignTo`";
            self.remark(Rank::Lost, message);
        } else if !has_question {
            let message = "it has no user turn, on which the builder's Anthropic and Google calls failed; \
                flowc sends them the last system prompt as one";
            self.remark(Rank::Differs, message);
        }
        if has_history {
            self.remark(Rank::Differs, "the model gets the whole history; the builder sent the last 50 turns");
        }
        if has_history && !is_root && has_question {
            self.remark(Rank::Differs, "its last user prompt follows the history and joins it, as a trigger would");
        }
        if has_history && node.edge("summary").is_some() {
            self.remark(Rank::Lost, "the `summary` edge is never taken, however long the history grows");
        }
        if self.project.has_tools && !self.has_rule(NO_TOOLS) {
            let message = "tool calls in its text are not run; name entries under `tools` to give it native ones";
            self.remark(Rank::Lost, message);
        }
        for name in ["sessionId", "requestId"] {
            if let Some(value) = node.setting(name) {
                self.remark(
                    Rank::Lost,
                    format!("its `{name}`, `{value}`, is left out, as there are no triggers to choose"),
                );
            }
        }
        let is_known = |rule: &&Json| rule["type"] == NO_HISTORY || rule["type"] == NO_TOOLS;
        for rule in node.list("specialRules").iter().filter(|rule| !is_known(rule)) {
            self.remark(Rank::Lost, format!("the special rule {rule} is left out"));
        }
    }
}
