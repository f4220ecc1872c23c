//! `flowc lsp`, driven over stdio as an editor drives it. In a text, `‸` is the cursor.

mod completion;
mod editor;
mod findings;
mod names;
mod shared_text;
mod uris;

const SHOP: &str = "\
flow: Shop
variables: [{name: rate, dataType: number, defaultValue: 2}]
const: {unit: kg}
nodes:
  main:
    type: start
    label: Main
    input: [{name: user, dataType: object, properties: [{name: name, dataType: string, isRequired: true}]}]
    next: count
  count: {type: var, set: {total: 0, session.seen: true}, next: each}
  each: {type: for, each: n, in: [1, 2], body: add, next: price}
  add: {type: var, set: {total: '{ total + n * rate }'}, next: each.continue}
  price:
    type: runFlow
    flowName: Stock-Price
    args: {amount: '{ total }'}
    next: tell
  tell:
    type: say
    text: 🛒 ${dictionary.user.name} owes {{ total }} for {{ const.unit }}
";

const STOCK: &str = "\
flow: Stock
nodes:
  price:
    type: start
    label: Price
    description: Costs *an* amount.
    params: [{name: amount, dataType: number, isRequired: true}, {name: rush, dataType: boolean}]
    next: look
  look:
    type: tool
    name: stock
    extract:
      - name: cost
    next: done
  done: {type: end, return: \"{ [cost, amount, dictionary['user']] }\"}
  other: {type: start, label: Other, next: own}
  own: {type: var, set: {amount: 1}}
";

fn shop() -> editor::Editor {
    editor::Editor::with(&[("shop.flow.yaml", SHOP), ("parts/stock.flow.yaml", STOCK)])
}

/// The text with `marked` in place of the same words without their cursor.
fn at(text: &str, marked: &str) -> String {
    assert!(text.contains(&marked.replace('‸', "")), "{marked}");
    text.replacen(&marked.replace('‸', ""), marked, 1)
}
