//! Translates agent nodes.
//!
//! The builder's engine does several things for an agent that flowc leaves to the flow, so one builder node can become
//! this chain, in which only the agent itself is always present:
//!
//! ```text
//! find the trigger ─▶ agent ─▶ keep the answer ─▶ say it ─▶ store it ─▶ next
//!                       └─ on error ─▶ store the error ─▶ say it ─▶ error edge, or next
//! ```
//!
//! The builder keeps a history for each agent id, and flowc keeps a transcript for each session id, so an agent's id
//! becomes its `sessionId`. The exception is a root agent that simply answers the user. It uses the run's own
//! transcript, as a hand-written agent would, and so needs no prompt for the message and no `say` node.

use serde_json::Value as Json;

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::{NEXT, NO_HISTORY, NO_TOOLS};
use crate::call_syntax::{self, NOTICE};
use crate::reachability::Context;
use crate::remark::{Rank, listed};
use crate::scripts::Support;
use crate::text::{self, Piece};
use crate::yaml::Yaml;

/// The builder has no limit on rounds of tool calls. This one only stops a model that never finishes.
const MAX_TOOL_ROUNDS: u32 = 100;

/// Where an agent gets the message that it answers, apart from its own prompts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Question {
    /// The user's message, which is already in the run's transcript.
    Transcript,
    /// The user's message, as a prompt.
    UserMessage,
    /// The local `trigger`, which the node before the agent sets.
    Trigger,
    None,
}

/// A node that follows the agent, with the suffix of its id.
type Step = (&'static str, NativeNode);

fn turn(role: &str, content: String) -> Yaml {
    Yaml::Map(Yaml::fields([("role", role.into()), ("content", content.into())]))
}

impl NodeTranslator<'_> {
    pub(super) fn agent(&mut self) -> Result<(), NodeError> {
        let (id, project) = (self.required("agentId")?, self.project);
        let is_root = project.root_agent.id.as_deref() == Some(id);
        let question = match () {
            () if project.conversation.may_trigger(id) => Question::Trigger,
            () if is_root && project.root_agent.owns_transcript => Question::Transcript,
            () if is_root => Question::UserMessage,
            () => Question::None,
        };
        let has_history = !self.node.has_rule(NO_HISTORY);
        let gives_answer = is_root && project.reachability.is(self.index, Context::Root);
        self.add_agent_remarks(gives_answer);

        let tools = self.tools();
        let mut node = NativeNode::new("agent");
        node.0.extend(self.model(self.node));
        let prompts = self.prompts(question, is_root, !tools.is_empty())?;
        node = node.maybe("prompts", (!prompts.is_empty()).then_some(Yaml::List(prompts)));
        if !tools.is_empty() {
            node = node.with("tools", Yaml::List(tools)).with("maxToolRounds", Yaml::Data(MAX_TOOL_ROUNDS.into()));
        }
        // An agent can output its own answer only if it uses the run's session id.
        let has_own_session = has_history && question != Question::Transcript;
        node = match has_history {
            true => node.with("history", self.history()),
            false => node.with("history", false).maybe("say", gives_answer.then_some(true)),
        };
        if has_own_session {
            node = node.with("sessionId", text::escape(id)).with("say", false);
        }

        let (mut on_answer, mut on_error): (Vec<Step>, Vec<Step>) = Default::default();
        let is_path = |key: &str| key.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'));
        match self.node.response_key() {
            Some(key) if is_path(key) => node = node.with("assignTo", format!("dictionary.{key}")),
            Some(key) => {
                let pairs = Yaml::Map(Yaml::fields([(key, "{{ result }}".into())]));
                on_answer.push(("keep", NativeNode::new("assignment").with("pairs", pairs)));
            }
            None => {}
        }
        if gives_answer && has_own_session {
            on_answer.push(("say", NativeNode::new("say").with("text", "{{ result }}")));
        }
        if project.conversation.may_read_responses(id) {
            on_answer.push(("store", self.store_response(id, question, "{{ result }}")));
            on_error.push(("store_error", self.store_response(id, question, "{{ exc.message }}")));
        }
        // The error's text is the builder's answer, unless another node of the root agent replaces it.
        let error_output = if self.node.edge("error").is_some() { "error" } else { NEXT };
        let has_fallback = self.node.edge(error_output).is_some_and(|edge| project.root_agent.can_follow(edge.target));
        if gives_answer && !has_fallback {
            on_error.push(("say_error", NativeNode::new("say").with("text", "{{ exc.message }}")));
        }

        if question == Question::Trigger {
            self.find_trigger(id);
        }
        let (next, after_error) = (self.edge(NEXT), self.edge_or_stop(error_output));
        let position = self.parts.nodes.len();
        let next = self.add_steps(on_answer, next);
        let on_error = self.add_steps(on_error, Some(after_error));
        self.parts.nodes.insert(position, (self.id.clone(), node.maybe("next", next).maybe("onError", on_error)));
        Ok(())
    }

    /// Adds a chain of nodes that leads to `next`, and returns the id at which the chain begins.
    fn add_steps(&mut self, steps: Vec<Step>, mut next: Option<String>) -> Option<String> {
        let position = self.parts.nodes.len();
        for (suffix, node) in steps.into_iter().rev() {
            let id = self.file.names.take(&format!("{}_{suffix}", self.id));
            self.parts.nodes.insert(position, (id.clone(), node.maybe("next", next.replace(id))));
        }
        next
    }

    fn find_trigger(&mut self, agent: &str) {
        let pairs = self.pairs_for_store(agent, &[("sessionId", "sessionId")]);
        let node = NativeNode::support(self.modules, Support::FindTrigger, pairs).extracting("trigger");
        self.parts.nodes.push((self.file.input(self.index).clone(), node.with("next", self.id.clone())));
    }

    fn store_response(&mut self, agent: &str, question: Question, response: &str) -> NativeNode {
        let settings = [("name", "agentName"), ("sessionId", "sessionId"), ("requestId", "requestId")];
        let mut pairs = self.pairs_for_store(agent, &settings);
        pairs.extend((question == Question::Trigger).then(|| ("trigger".to_owned(), "{{ trigger }}".into())));
        pairs.push(("response".to_owned(), response.into()));
        NativeNode::support(self.modules, Support::StoreResponse, pairs)
    }

    /// Returns the pair `agent`, and a pair for each of the node's `settings` that is not blank.
    fn pairs_for_store(&mut self, agent: &str, settings: &[(&str, &str)]) -> Vec<(String, Yaml)> {
        let mut pairs = Yaml::fields([("agent", text::escape(agent).into())]);
        for (key, setting) in settings {
            let value = self.node.setting(setting).map(|written| text::template(&self.pieces(written)));
            pairs.extend(value.map(|value| ((*key).to_owned(), value.into())));
        }
        pairs
    }

    /// Returns the names of the entries that the agent can call.
    fn tools(&mut self) -> Vec<Yaml> {
        let Some(offers) = self.project.tools.of_node(self.index) else { return Vec::new() };
        if offers.is_empty() {
            let message = "its prompts show how to call a tool, but name none of keen-tools.json; list its tools under \
                `tools`, and remove the sample call";
            self.remark(Rank::Lost, message);
        }
        offers
            .iter()
            .map(|offer| format!("{}-{}", self.project.entries.tools_controller(), offer.label).into())
            .collect()
    }

    fn prompts(&mut self, question: Question, is_root: bool, has_tools: bool) -> Result<Vec<Yaml>, NodeError> {
        let mut turns = self.authored_turns(has_tools)?;
        for (_, content) in &mut turns {
            *content = self.template(content);
        }
        match (question, turns.last_mut()) {
            (Question::Transcript | Question::None, _) => {}
            (Question::UserMessage, _) => turns.push(("user", "{{ sys.query }}".to_owned())),
            // The author's own question suffices if there is no trigger. The builder joins the two if there is one.
            (Question::Trigger, Some(("user", content))) => {
                *content += r"{{ f'\n\n{trigger.prompt}' if trigger.prompt else '' }}";
            }
            (Question::Trigger, _) => turns.push(("user", "{{ trigger.prompt }}".to_owned())),
        }
        // The prompts after the transcript are added to it, together with the answer. By default, the transcript
        // comes straight after the system prompts.
        let last_user_turn = turns.iter().rposition(|(role, _)| *role == "user");
        let history_at = match question {
            Question::Transcript => turns.len(),
            _ if turns.is_empty() => return Err(NodeError::NoPrompts),
            _ => last_user_turn.unwrap_or(turns.len()),
        };
        let is_default = turns[..history_at].iter().all(|(role, _)| *role == "system");
        let mut prompts: Vec<Yaml> = turns.into_iter().map(|(role, content)| turn(role, content)).collect();
        // The run's transcript has the user's files, but a prompt that stands in for the message does not.
        if let Some(Yaml::Map(fields)) = prompts.last_mut().filter(|_| is_root && question != Question::Transcript) {
            fields.push(("attach".to_owned(), "{{ sys.files }}".into()));
        }
        if !self.node.has_rule(NO_HISTORY) && !is_default {
            prompts.insert(history_at, Yaml::Map(Yaml::fields([("role", "history".into())])));
        }
        Ok(prompts)
    }

    /// Returns the role and text of each prompt. If the agent has tools, the text describes native calls.
    fn authored_turns(&mut self, has_tools: bool) -> Result<Vec<(&'static str, String)>, NodeError> {
        let mut turns = Vec::new();
        for prompt in self.node.list("prompts") {
            let role = ["system", "user", "assistant"].into_iter().find(|&role| prompt["role"] == role);
            let (role, content) = role.zip(prompt["content"].as_str()).ok_or(NodeError::InvalidPrompt)?;
            if has_tools && role == "assistant" && call_syntax::is_shown(content) {
                let message = "an example answer calls a tool in text, which the model may imitate; remove the example";
                self.remark(Rank::Differs, message);
            }
            let is_tool = |name: &str| self.project.tools.is_name(name);
            turns.push((role, if has_tools { call_syntax::rewrite(content, is_tool) } else { content.to_owned() }));
        }
        if has_tools && !turns.iter().any(|(role, content)| *role == "system" && content.contains(NOTICE)) {
            let position = turns.iter().take_while(|(role, _)| *role == "system").count();
            turns.insert(position, ("system", NOTICE.to_owned()));
        }
        Ok(turns)
    }

    fn template(&mut self, content: &str) -> String {
        let mut pieces = self.pieces(content);
        let reads_session = |piece: &Piece<'_>| matches!(piece, Piece::Slot(path) if path.starts_with("session."));
        if self.project.reachability.is_only(self.index, Context::Clone) && pieces.iter().any(reads_session) {
            let paths = listed(text::slots(&pieces).filter(|path| path.starts_with("session.")));
            self.parts
                .comments
                .push(format!("A prompt leaves out {paths}, which in a clone the builder reads as empty."));
            pieces.retain(|piece| !reads_session(piece));
        }
        text::template(&pieces)
    }

    fn add_agent_remarks(&mut self, gives_answer: bool) {
        let node = self.node;
        if node.settings()["llm"]["model"].as_str().is_none_or(str::is_empty) {
            self.remark(Rank::Broken, "no model is set; name one, or run with --model");
        }
        if gives_answer && self.project.reachability.is_called(self.index) {
            let message = "unlike in the builder, it also speaks to the user when its flow is called; give the callers a \
                copy that does not";
            self.remark(Rank::Differs, message);
        }
        let is_known = |rule: &&Json| rule["type"] == NO_HISTORY || rule["type"] == NO_TOOLS;
        for rule in node.list("specialRules").iter().filter(|rule| !is_known(rule)) {
            self.remark(Rank::Lost, format!("the special rule {rule} is left out"));
        }
    }
}
