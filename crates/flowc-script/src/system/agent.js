const { transcript, turns } = import.meta.host;

export function getTranscript() {
  return [...transcript, ...turns].map((turn) => ({ ...turn }));
}

export function appendTurn(turn) {
  const { role, content } = turn ?? {};
  if (!["system", "user", "assistant"].includes(role) || typeof content !== "string") {
    throw new TypeError("a turn is {role, content}, with the role system, user or assistant, and text as content");
  }
  turns.push({ role, content });
}

export function getRootAgentPrompt(agentID) {
  const { message: prompt, sessionId: sessionID, requestId: requestID } = flowContext;
  if (prompt === null) return null;
  return { agentID, prompt, role: "user", agentChat: true, sessionID, requestID, channel: "root", timestamp: Date.now() };
}

export default { getTranscript, appendTurn, getRootAgentPrompt };
