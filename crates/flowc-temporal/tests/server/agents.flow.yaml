flow: T
defaults:
  agent: {provider: openai, timeoutMs: 600000}
nodes:
  # An agent with the host's tools, an approval and a handoff.
  main: {type: start, label: Main, next: help}
  help:
    type: agent
    model: front
    tools: [{tool: "t/*"}, {tool: refund, approve: boss}, {handoff: T-Billing}]
  billing: {type: start, label: Billing, description: Handles invoices., params: [{name: topic}], next: clerk}
  clerk:
    type: agent
    model: clerk
    prompts: [{role: system, content: "You handle {{ topic }}."}]
    history: {maxTurns: 2, summarize: {model: brief}}

  # A second entry that nothing calls, so that the project has no default.
  named: {type: start, label: Named, next: doubler}
  doubler: {type: agent, model: doubler, tools: [{tool: double, approve: user}]}
