export const roundCents = (amount) => Math.round(amount * 100) / 100;

export const sumOf = (amounts) => amounts.reduce((sum, amount) => sum + amount, 0);

export function isDomestic() {
  return dictionary.customer.country === "DE";
}
