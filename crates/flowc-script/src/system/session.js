// Every access is recorded in `sessionAccess`, which session.rs explains.
const { session, sessionAccess } = import.meta.host;

function checked(key) {
  if (typeof key !== "string") throw new TypeError("a session key must be text");
  return key;
}

export function hasSessionKey(key) {
  sessionAccess.read[checked(key)] = true;
  return Object.hasOwn(session, key);
}

export function getSessionValue(key) {
  return hasSessionKey(key) ? session[key] : undefined;
}

export function setSessionValue(key, value) {
  const fits = value === null || Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value);
  if (!fits) throw new TypeError(`session.${checked(key)} can hold only text, a finite number, a boolean or null`);
  session[checked(key)] = value;
  sessionAccess.written[key] = true;
}

export function deleteSessionValue(key) {
  const existed = hasSessionKey(key);
  sessionAccess.written[key] = false;
  return existed && delete session[key];
}

function allKeys() {
  sessionAccess.readAll = true;
  return Object.keys(session);
}

export function clearSessionStorage() {
  allKeys().forEach(deleteSessionValue);
}

export function getSessionSize() {
  return allKeys().length;
}

const functions = { getSessionValue, setSessionValue, deleteSessionValue, hasSessionKey, clearSessionStorage, getSessionSize };
const isKey = (name) => typeof name === "string" && !Object.hasOwn(functions, name);

// Every property that is not one of the functions is a key of the session.
export default new Proxy(functions, {
  get: (_, name) => (isKey(name) ? getSessionValue(name) : functions[name]),
  has: (_, name) => (isKey(name) ? hasSessionKey(name) : name in functions),
  set(_, name, value) {
    if (isKey(name)) setSessionValue(name, value);
    return isKey(name);
  },
  deleteProperty(_, name) {
    if (isKey(name)) deleteSessionValue(name);
    return isKey(name);
  },
});
