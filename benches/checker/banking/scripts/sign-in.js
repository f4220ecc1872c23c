import { setSessionValue } from "system/session";
import { info } from "system/log";

export async function exec({ account, channel }) {
  info(`A call from ${dictionary.phone}`);
  setSessionValue("holder", account.owner);
  setSessionValue("channel", channel);
  setSessionValue("expectedPin", account.pin);
  setSessionValue("failures", 0);
  dictionary.funds = { balance: account.cents, overdraft: account.premium ? 50000 : 0 };
}
