export const { generateUUID } = import.meta.host;

export function getTimestamp() {
  return Date.now();
}

export default { generateUUID, getTimestamp };
