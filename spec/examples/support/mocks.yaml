# Stands in for the model and the tools, so that the agent runs with no key or server.
help:
  - toolCalls: [{name: find_order, args: {id: A-7}}, {name: kb/search, args: {query: lost order}}]
  - toolCalls: [{name: refund, args: {id: A-7, amount: 12}}]
  - {match: Not approved, result: "I am sorry, but the refund was not approved."}
  - result: Order A-7 was lost, so I have refunded 12 EUR.
  - toolCalls: [{name: Billing-Main}]
clerk: {result: This is billing. Your invoice is in your account.}
help.summary: {result: The customer asked for a refund of order A-7.}
clerk.summary: {result: "The customer asked for a refund of order A-7, and then about an invoice."}
find_order: {result: {item: Oolong, total: 12, status: lost}}
kb/search: {result: [A lost or damaged order is refunded in full.]}
refund: {result: Refunded 12 EUR for order A-7.}
