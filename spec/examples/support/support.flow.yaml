flow: Support
defaults:
  agent: {model: claude-haiku-4-5, timeoutMs: 60000}
nodes:
  start: {type: start, label: Main, next: help}
  help:
    type: agent
    prompts: [{role: system, file: prompts/help.md}]
    history: {maxTurns: 20, summarize: true}
    fallback: [openai/gpt-5-mini]
    tools:
      - Support-Escalate
      - {tool: find_order}
      - {tool: "kb/*"}
      - {tool: refund, approve: supervisor}
      - {handoff: Billing-Main}

  escalate: {type: start, label: Escalate, description: Asks a person for advice., params: [{name: question, isRequired: true}], next: consult}
  consult: {type: ask, to: supervisor, prompt: "{{ question }}", next: advice}
  advice: {type: end, return: "{{ result }}"}
