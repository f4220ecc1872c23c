import Agent from "system/agent";
import Session from "system/session";

export function exec() {
  const { sessionId } = flowContext;
  Agent.setRootAgentPrompt("reader", { prompt: "Mine.", sessionID: sessionId, requestID: "r1", extra: 1 });
  Agent.setRootAgentPrompt("reader", { prompt: "Newer, but another's.", sessionID: "other", requestID: "r2", channel: "side" });
  Agent.setAgentPrompt("reader", { prompt: "No trigger.", role: "user", sessionID: sessionId, channel: "side" });
  Agent.setAgentResponse({ agentID: "notes", response: "By hand.", channel: "side" });
  if (dictionary.wakeIdler) Agent.setRootAgentPrompt("idler", { prompt: "Wake up.", sessionID: "other" });
  Session.colour = "red";
  dictionary.writer = {
    seesOwnWrite: Agent.getRootAgentPrompt("reader").requestID,
    consumesOwnWrites: Agent.consumeChannelResponses("side").length,
    sessionSize: Session.getSessionSize(),
  };
  Session.clearSessionStorage();
}
