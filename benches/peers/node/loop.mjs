function run(orders) {
  /** @type {Record<string, unknown>} */
  const dictionary = { orders };
  for (let index = 0; index < orders.length; index++) {
    const order = orders[index];
    dictionary.current = order;
    if (order.amount > 600 && order.customer.tier === "gold") {
      dictionary.note = `Order ${order.id} is worth ${order.amount}`;
    }
  }
  return dictionary;
}

export function prepare(orders) {
  let result;
  function pass() {
    result = run(orders);
  }
  function output() {
    const alone = orders.slice(0, 1000).map((order) => run([order]).note ?? false);
    return { current: result.current, note: result.note, alone };
  }
  return { pass, output };
}
