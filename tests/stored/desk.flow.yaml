nodes:
  help: {type: start, label: Help, next: model}
  model:
    type: agent
    provider: openai
    model: small
    tools: [desk-Fetch]
    prompts: [{role: system, content: Be brief.}, {role: user, content: "${dictionary.inheritDictionary.log}"}]
    assignTo: dictionary.answer
  fetch: {type: start, label: Fetch, params: [{name: page}], next: get}
  get: {type: http, url: "https://example.com/{{ page }}", next: fetched}
  fetched: {type: end, return: "{ result }"}
  confirm: {type: start, label: Confirm, next: question}
  question: {type: ask, prompt: "Go on?", next: script}
  script: {type: script, code: "export function exec() {}", pairs: {reply: "{{ result }}"}}
