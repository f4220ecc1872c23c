# Stands in for the model and the search tool, so that the flow runs with no key or server.
plan: {result: {questions: ["How is green tea made?", "How is black tea made?"]}}
search:
  - {match: green tea, toolCalls: [{name: web/search, args: {query: green}}]}
  - {match: black tea, toolCalls: [{name: web/search, args: {query: black}}]}
  - {match: green tea, result: The leaves are heated at once (tea.example/green).}
  - {match: black tea, result: The leaves oxidise fully (tea.example/black).}
web/search:
  - {match: green, result: "tea.example/green: the leaves are heated to stop oxidation."}
  - {match: black, result: "tea.example/black: the leaves are left to oxidise."}
write: {result: "Green tea is heated at once, while black tea oxidises fully (tea.example)."}
