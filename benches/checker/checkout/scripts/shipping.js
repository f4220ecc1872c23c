import { isDomestic } from "./money.js";

export function exec(props) {
  if (!isDomestic()) {
    return { carrier: "air mail", postage: 12 };
  }
  return { carrier: "van", postage: dictionary.subtotal >= props.freeFrom ? 0 : 4 };
}
