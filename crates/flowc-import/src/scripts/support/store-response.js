// Runs after an agent, and stores its answer or its error for later scripts. `flowc import` wrote this file.

import { add } from "./store.js";

/**
 * @param {object} props
 * @param {string} props.agent
 * @param {string} props.response
 * @param {string} [props.name]
 * @param {string} [props.sessionId]
 * @param {string} [props.requestId]
 * @param {{channel?: string, requestID?: string}} [props.trigger] The response goes to this prompt's channel.
 */
export function exec({ agent, response, name, sessionId, requestId, trigger }) {
  add("response", {
    agentID: agent,
    agentName: name ?? agent,
    response,
    sessionID: String(sessionId || flowContext.sessionId),
    requestID: String(requestId || trigger?.requestID || flowContext.requestId),
    channel: trigger?.channel ?? "root",
    timestamp: Date.now(),
  });
}
