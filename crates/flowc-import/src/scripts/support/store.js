// The builder's conversation store: the prompts and responses of one run. `flowc import` wrote this file.
//
// The store is a numbered list in the session. `keen.count` is the highest number, and `keen.1`, `keen.2` and so on hold
// one row each, as JSON. Row 0 is the user's message. The session is shared by all branches and is saved when a run
// pauses. If two branches add a row at once, flowc runs one of their scripts again, so no row is lost.

import { deleteSessionValue, getSessionValue, hasSessionKey, setSessionValue } from "system/session";
import { rootSessionId } from "./context.js";

/** The id of the agent that receives the user's message. */
const ROOT_AGENT = "";

/**
 * A prompt or a response, as the builder's scripts see it.
 * @typedef {{agentID: string, channel?: string, sessionID?: string, requestID?: string, [field: string]: unknown}} Entry
 */

/** @typedef {"prompt" | "response"} Kind */

/**
 * @typedef {object} Row
 * @property {number} number
 * @property {Kind} kind
 * @property {Entry} entry
 * @property {string} author The session id of the script that added the row.
 * @property {boolean} [isToolResult] Whether a model has received this prompt as the result of a tool call.
 */

/** @type {Set<number>} */
const addedByThisScript = new Set();

/** @returns {number} The number of the newest row. */
export function count() {
  return Number(getSessionValue("keen.count") ?? 0);
}

/**
 * @param {number} number
 * @returns {Row | null}
 */
function read(number) {
  const key = `keen.${number}`;
  if (hasSessionKey(key)) return JSON.parse(String(getSessionValue(key)));
  if (number > 0 || flowContext.message === null) return null;
  const ids = { agentID: ROOT_AGENT, sessionID: rootSessionId, requestID: flowContext.requestId, channel: "root" };
  const entry = { ...ids, prompt: flowContext.message, role: "user", agentChat: true, timestamp: Date.now() };
  return { number, kind: "prompt", entry, author: rootSessionId };
}

/**
 * Yields the rows of one kind, newest first.
 * @param {Kind} kind
 * @param {number} [oldest] The number at which to stop.
 * @returns {Generator<Row>}
 */
export function* rows(kind, oldest = 0) {
  for (let number = count(); number >= oldest; number--) {
    const row = read(number);
    if (row?.kind === kind) yield row;
  }
}

/**
 * Returns the newest row that passes a test, without reading the older ones.
 * @param {Kind} kind
 * @param {(row: Row) => boolean} test
 * @returns {Row | undefined}
 */
export function newest(kind, test) {
  for (const row of rows(kind)) if (test(row)) return row;
}

/** @param {Row} row */
export function save(row) {
  setSessionValue(`keen.${row.number}`, JSON.stringify(row));
}

/**
 * @param {Kind} kind
 * @param {Entry} entry
 */
export function add(kind, entry) {
  const number = count() + 1;
  save({ number, kind, entry, author: flowContext.sessionId });
  setSessionValue("keen.count", number);
  addedByThisScript.add(number);
}

/** @param {Row} row */
export function remove({ number }) {
  // A missing row 0 stands for the user's message, so its removal has to be recorded.
  if (number === 0) setSessionValue("keen.0", null);
  else deleteSessionValue(`keen.${number}`);
}

/**
 * Whether an earlier node added the row. The builder applies a script's own writes only when the script ends.
 * @param {Row} row
 * @returns {boolean}
 */
export function isCommitted(row) {
  return !addedByThisScript.has(row.number);
}

/**
 * Whether the row is a prompt that this agent should answer.
 * @param {Row} row
 * @param {string} agentID
 * @returns {boolean}
 */
export function isTrigger({ entry, isToolResult }, agentID) {
  return entry.agentID === agentID && entry.role === "user" && entry.agentChat === true && !isToolResult;
}

/** @returns {string[]} The session keys that the store occupies. */
export function sessionKeys() {
  return ["keen.count", ...Array.from({ length: count() + 1 }, (_, number) => `keen.${number}`)].filter(hasSessionKey);
}
