flow: Research
description: Splits a question into parts, researches them side by side, and writes one answer.
defaults:
  agent: {model: claude-haiku-4-5, timeoutMs: 120000, retry: {attempts: 2}, history: false}
nodes:
  start: {type: start, label: Main, next: plan}
  plan:
    type: agent
    prompts: [{role: user, content: "Split this into questions that can be researched apart: {{ sys.query }}"}]
    extract:
      - {name: questions, dataType: array, isRequired: true, minItems: 1, maxItems: 5, item: {dataType: string}}
    next: prepare
  prepare:
    type: var
    set: {dictionary.parts: "{ [{'question': question} for question in questions] }"}
    next: research
  research:
    type: parallelContext
    flowName: Research-Part
    contextCollection: dictionary.parts
    onBranchError: collect # one failed part does not lose the others
    next: write
  write:
    type: agent
    say: true
    prompts:
      - {role: system, content: "Answer from the notes alone, name their sources, and say what is still unknown."}
      - role: user
        content: |-
          Question: {{ sys.query }}

          {{ '\n'.join(f"{part.question} {part.get('notes', 'Nothing was found.')}" for part in dictionary.parts) }}

  # Each clone's dictionary is one part. Its agent can use every tool of the MCP server named `web`.
  part: {type: start, label: Part, next: search}
  search:
    type: agent
    prompts:
      - {role: system, content: "Research the question, and answer in three sentences with your sources."}
      - {role: user, content: "{{ dictionary.question }}"}
    tools: [{tool: "web/*"}]
    toolChoice: required
    maxToolRounds: 5
    assignTo: dictionary.notes
