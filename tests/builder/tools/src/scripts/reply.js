import Agent from "system/agent";

export function reply(prompt) {
  const call = toolOptions.toolContext;
  Agent.setRootAgentPrompt(call.agentId, { prompt, sessionID: toolOptions.agentNode.flowContext.sessionId });
}
