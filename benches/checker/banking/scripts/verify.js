import { getSessionValue, setSessionValue } from "system/session";

export function exec(props) {
  const matches = props.entered === getSessionValue("expectedPin");
  if (!matches) {
    setSessionValue("failures", getSessionValue("failures") + 1);
  }
  dictionary["verified"] = matches;
}
