// `system/session`, without the keys in which store.js keeps prompts and responses. `flowc import` wrote this file.

import session from "system/session";
import { sessionKeys } from "./store.js";

export { deleteSessionValue, getSessionValue, hasSessionKey, setSessionValue } from "system/session";

/** @returns {void} */
export function clearSessionStorage() {
  const kept = new Map(sessionKeys().map((key) => [key, session.getSessionValue(key)]));
  session.clearSessionStorage();
  kept.forEach((value, key) => session.setSessionValue(key, value));
}

/** @returns {number} */
export function getSessionSize() {
  return session.getSessionSize() - sessionKeys().length;
}

/** @type {Map<string | symbol, unknown>} */
const replaced = new Map(Object.entries({ clearSessionStorage, getSessionSize }));

export default new Proxy(session, { get: (_, name) => replaced.get(name) ?? Reflect.get(session, name) });
