const { session } = import.meta.host;

function checked(key) {
  if (typeof key !== "string") throw new TypeError("a session key must be text");
  return key;
}

export function getSessionValue(key) {
  return Object.hasOwn(session, checked(key)) ? session[key] : undefined;
}

export function setSessionValue(key, value) {
  const fits = value === null || Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value);
  if (!fits) throw new TypeError(`session.${checked(key)} can hold only text, a finite number, a boolean or null`);
  session[checked(key)] = value;
}

export function deleteSessionValue(key) {
  return Object.hasOwn(session, checked(key)) && delete session[key];
}

export default { getSessionValue, setSessionValue, deleteSessionValue };
