// The builder's `system/settings`. `flowc import` wrote this file.

/**
 * The builder keeps an agent's Json Settings outside the project. Copy them here.
 * @type {Record<string, unknown>}
 */
const SETTINGS = {};

/** @type {(key: string) => boolean} */
export const has = (key) => Object.hasOwn(SETTINGS, key);

/** @type {(key: string) => unknown} */
export const get = (key) => (has(key) ? SETTINGS[key] : undefined);

/** @type {(...keys: string[]) => unknown[]} */
export const getMany = (...keys) => keys.map(get);

export default { get, getMany, has };
