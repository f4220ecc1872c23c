import { roundCents, sumOf } from "./money.js";

const COUPONS = { WELCOME: 0.1, SPRING: 0.2 };

export function exec({ couponCode, isGold }) {
  dictionary.subtotal = roundCents(sumOf(dictionary.basket.map((line) => line.unitPrice * line.quantity)));
  const rate = Math.max(COUPONS[couponCode] ?? 0, isGold ? 0.05 : 0);
  dictionary.discount = roundCents(dictionary.subtotal * rate);
}
