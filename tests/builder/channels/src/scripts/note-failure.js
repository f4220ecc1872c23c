import Agent from "system/agent";

export function exec() {
  const own = { channel: "french", sessionID: flowContext.sessionId };
  dictionary.failure = Agent.getChannelResponses("french", own)[0].response;
  Agent.deleteAgentResponse("translator", own);
}
