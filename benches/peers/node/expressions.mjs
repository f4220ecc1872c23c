import { eachInput } from "./each-input.mjs";

export const prepare = eachInput(({ customer, lines, tags }) => {
  let subtotal = 0;
  let largest = 0;
  let review = false;
  const rows = [];
  const bulk = [];
  const counts = {};
  for (const { sku, name, cents, count } of lines) {
    const amount = cents * count;
    subtotal += amount;
    if (amount > largest) largest = amount;
    if (cents > 9500) review = true;
    if (count >= 5 && !sku.startsWith("gift")) bulk.push(sku.toUpperCase());
    rows.push(`${count} x ${name}: ${(amount / 100).toFixed(2)}`);
    counts[sku] = count;
  }
  const discount = subtotal > 100000 ? Math.min(Math.floor((subtotal * 15) / 100), 20000) : 0;
  const total = Math.floor(((subtotal - discount) * 119) / 100);
  const domain = customer.email.split("@")[1].toLowerCase();
  return {
    total,
    largest,
    bulk,
    counts,
    tags: tags.split(",").map((tag) => tag.trim().replaceAll(" ", "-")).sort(),
    review: review || domain.endsWith(".test"),
    subject: `Invoice for ${customer.name} (${domain}): ${(total / 100).toFixed(2)} EUR`,
    text: rows.join("; "),
  };
});
