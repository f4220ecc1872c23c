import Agent from "system/agent";

export function exec(props) {
  const { line } = dictionary;
  Agent.setRootAgentPrompt(props.agent, { prompt: line, sessionID: flowContext.sessionId, requestID: line, channel: "french" });
}
