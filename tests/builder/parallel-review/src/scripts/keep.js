import session from "system/session";

export function exec({ key }) {
  session.setSessionValue(key, `${dictionary.finding} (${Object.keys(dictionary)})`);
}
