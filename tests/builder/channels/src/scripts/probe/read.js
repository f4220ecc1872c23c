import * as Agent from "system/agent";

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error.name;
  }
}

export function exec() {
  const { sessionId } = flowContext;
  dictionary.reader = {
    fields: Object.keys(Agent.getAgentLastPrompt("reader")).sort().join(" "),
    byIds: Agent.getAgentResponseBySessionRequestIds("reader", sessionId, "r1").response,
    byOtherRequest: Agent.getAgentLastResponseByRequestId("reader", "r2"),
    offRoot: Agent.getAgentLastResponses("notes").length,
    side: Agent.getChannelPrompts("side").map((entry) => entry.prompt),
    filtered: Agent.consumeChannelPrompts("side", { sessionID: "other" }).length,
    afterConsuming: Agent.getChannelPrompts("side").length,
    deleted: [Agent.deleteAgentResponses("notes"), Agent.deleteAgentResponses("notes"), Agent.deleteAgentPrompts("reader")],
    message: [Agent.getRootAgentPrompt("clerk").prompt, Agent.deleteAgentPrompt("clerk"), Agent.getRootAgentPrompt("clerk")],
    errors: [() => Agent.deleteChannel(""), () => Agent.setRootAgentPrompt("reader", { prompt: "" })].map(errorOf),
  };
}
