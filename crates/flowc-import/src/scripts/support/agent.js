// The builder's `system/agent`: channels, triggers and stored responses. `flowc import` wrote this file.

import * as self from "./agent.js";
import { add, isCommitted, isTrigger, newest, remove, rows } from "./store.js";

export { appendTurn, getTranscript } from "system/agent";
export default /** @type {object} */ (self);

/** @typedef {import("./store.js").Entry} Entry */
/** @typedef {import("./store.js").Kind} Kind */
/** @typedef {import("./store.js").Row} Row */
/** @typedef {{channel?: string, sessionID?: string, requestID?: string}} Filter */

/** @type {(value: unknown, name: string) => void} */
function requireText(value, name) {
  if (typeof value !== "string" || value === "") throw new TypeError(`${name} must be a non-empty string`);
}

/** @type {(value: unknown, name: string) => void} */
function requireObject(value, name) {
  if (typeof value !== "object" || value === null) throw new TypeError(`${name} must be an object`);
}

/** @type {(row: Row) => string} */
const channelOf = (row) => row.entry.channel || "root";

/** @type {(row: Row, filter?: Filter) => boolean} */
const hasIds = ({ entry }, filter) =>
  (typeof filter?.sessionID !== "string" || filter.sessionID === entry.sessionID) &&
  (typeof filter?.requestID !== "string" || filter.requestID === entry.requestID);

// Reading one agent's entries. These functions see the channel `root`, and the script's own writes on any channel.

/** @type {(row: Row, agentID: string) => boolean} */
const isVisible = (row, agentID) => row.entry.agentID === agentID && (channelOf(row) === "root" || !isCommitted(row));

/** @type {(kind: Kind, agentID: string, test?: (row: Row) => boolean) => Entry | null} */
const last = (kind, agentID, test = () => true) => newest(kind, (row) => isVisible(row, agentID) && test(row))?.entry ?? null;

/** @type {(agentID: string) => Entry | null} */
export const getRootAgentPrompt = (agentID) => last("prompt", agentID, (row) => isTrigger(row, agentID));

/** @type {(agentID: string) => Entry | null} */
export const getAgentLastPrompt = (agentID) => last("prompt", agentID);

/** @type {(agentID: string) => Entry | null} */
export const getAgentLastResponse = (agentID) => last("response", agentID);

/** @type {(agentID: string) => Entry[]} */
export const getAgentLastResponses = (agentID) =>
  [...rows("response")].filter((row) => isVisible(row, agentID)).map((row) => row.entry);

/** @type {(agentID: string, requestID: string) => Entry | null} */
export const getAgentLastResponseByRequestId = (agentID, requestID) =>
  last("response", agentID, ({ entry }) => entry.requestID === requestID);

/** @type {(agentID: string, sessionID: string) => Entry | null} */
export const getAgentLastResponseBySessionId = (agentID, sessionID) =>
  last("response", agentID, ({ entry }) => entry.sessionID === sessionID);

/** @type {(agentID: string, sessionID: string, requestID: string) => Entry | null} */
export const getAgentResponseBySessionRequestIds = (agentID, sessionID, requestID) =>
  last("response", agentID, ({ entry }) => entry.sessionID === sessionID && entry.requestID === requestID);

// Reading a channel, newest first. Consuming it also removes its entries, even those that the filter leaves out.

/** @type {(kind: Kind, channel: string) => Row[]} */
function onChannel(kind, channel) {
  requireText(channel, "channel");
  return [...rows(kind)].filter((row) => channelOf(row) === channel);
}

/** @type {(kind: Kind, channel: string) => Row[]} */
function drain(kind, channel) {
  const drained = onChannel(kind, channel).filter(isCommitted);
  drained.forEach(remove);
  return drained;
}

/** @type {(found: Row[], filter?: Filter) => Entry[]} */
const entries = (found, filter) => found.filter((row) => hasIds(row, filter)).map((row) => row.entry);

/** @type {(channel: string, filter?: Filter) => Entry[]} */
export const getChannelPrompts = (channel, filter) => entries(onChannel("prompt", channel), filter);

/** @type {(channel: string, filter?: Filter) => Entry[]} */
export const getChannelResponses = (channel, filter) => entries(onChannel("response", channel), filter);

/** @type {(channel: string, filter?: Filter) => Entry[]} */
export const consumeChannelPrompts = (channel, filter) => entries(drain("prompt", channel), filter);

/** @type {(channel: string, filter?: Filter) => Entry[]} */
export const consumeChannelResponses = (channel, filter) => entries(drain("response", channel), filter);

// Writing.

/** @type {(agentID: string, payload: Partial<Entry>) => Entry} */
export function setAgentPrompt(agentID, payload) {
  requireText(agentID, "agentID");
  requireObject(payload, "payload");
  add("prompt", { ...payload, agentID, timestamp: Date.now() });
  return { ...payload, agentID };
}

/** @type {(agentID: string, payload: Partial<Entry>) => Entry} */
export function setRootAgentPrompt(agentID, payload) {
  requireObject(payload, "payload");
  requireText(payload.prompt, "payload.prompt");
  const fields = ["prompt", "sessionID", "requestID", "channel", "files", "filePaths", "images"];
  const known = Object.entries(payload).filter(([field]) => fields.includes(field));
  return setAgentPrompt(agentID, { ...Object.fromEntries(known), role: "user", agentChat: true });
}

/** @type {(response: Entry) => Entry} */
export function setAgentResponse(response) {
  requireObject(response, "response");
  requireText(response.agentID, "response.agentID");
  add("response", response);
  return response;
}

// Deleting. A script cannot delete what it has written itself.

/**
 * Returns the number of agents that had prompts on the channel, plus the number that had responses there.
 * @type {(channel: string) => number}
 */
export function deleteChannel(channel) {
  const drained = [...drain("prompt", channel), ...drain("response", channel)];
  return new Set(drained.map((row) => `${row.kind} ${row.entry.agentID}`)).size;
}

/** @type {(kind: Kind, agentID: string) => number} */
function deleteAll(kind, agentID) {
  requireText(agentID, "agentID");
  const found = [...rows(kind)].filter((row) => isCommitted(row) && row.entry.agentID === agentID);
  found.forEach(remove);
  return Math.min(found.length, 1);
}

/** @type {(kind: Kind, agentID: string, filter?: Filter) => boolean} */
function deleteNewest(kind, agentID, filter = {}) {
  requireText(agentID, "agentID");
  requireObject(filter, "the filter");
  const channel = filter.channel || "root";
  const found = newest(kind, (row) => {
    return isCommitted(row) && row.entry.agentID === agentID && channelOf(row) === channel && hasIds(row, filter);
  });
  if (found) remove(found);
  return found !== undefined;
}

/** @type {(agentID: string) => number} */
export const deleteAgentPrompts = (agentID) => deleteAll("prompt", agentID);

/** @type {(agentID: string) => number} */
export const deleteAgentResponses = (agentID) => deleteAll("response", agentID);

/** @type {(agentID: string, filter?: Filter) => boolean} */
export const deleteAgentPrompt = (agentID, filter) => deleteNewest("prompt", agentID, filter);

/** @type {(agentID: string, filter?: Filter) => boolean} */
export const deleteAgentResponse = (agentID, filter) => deleteNewest("response", agentID, filter);
