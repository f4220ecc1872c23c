// Stands in for the builder's system/chat. In flowc, a `say` node speaks to the user.

/** @type {(name: string) => (...values: unknown[]) => void} */
const standIn = (name) => (...values) => console.info(`${name}:`, ...values);

export default new Proxy({}, { get: (_, name) => standIn(String(name)) });
