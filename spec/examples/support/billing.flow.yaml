flow: Billing
nodes:
  start: {type: start, label: Main, description: Answers questions about invoices and payments., next: clerk}
  clerk:
    type: agent
    model: claude-haiku-4-5
    prompts: [{role: system, content: You answer the billing questions of a tea shop's customers. Be brief.}]
    history: {maxTurns: 20, summarize: true}
    tools: [{tool: find_order}]
