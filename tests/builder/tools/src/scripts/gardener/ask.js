import Agent from "system/agent";

export function exec() {
  Agent.setRootAgentPrompt("gardener", { prompt: toolOptions.toolContext.options.context, sessionID: flowContext.sessionId });
}
