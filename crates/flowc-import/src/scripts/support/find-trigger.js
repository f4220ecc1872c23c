// Runs before an agent, and finds the prompt that the agent should answer. `flowc import` wrote this file.

import { isTrigger, newest } from "./store.js";

/**
 * Returns the agent's newest trigger on any channel, preferring one for its own session id.
 * @param {{agent: string, sessionId?: string}} props
 * @returns {{prompt: unknown, channel?: string, requestID?: string}} The prompt is empty if there is no trigger.
 */
export function exec({ agent, sessionId }) {
  const own = String(sessionId || flowContext.sessionId);
  const row =
    newest("prompt", (row) => isTrigger(row, agent) && row.entry.sessionID === own) ??
    newest("prompt", (row) => isTrigger(row, agent));
  return { prompt: row?.entry.prompt ?? "", channel: row?.entry.channel, requestID: row?.entry.requestID };
}
