flow: Critique
description: Drafts a slogan and revises it until a critic scores it well or the rounds run out.
variables:
  - {name: max_rounds, dataType: number, defaultValue: 3}
const: {goodEnough: 4}
nodes:
  main:
    type: start
    label: Main
    input: [{name: product, dataType: string, isRequired: true}]
    next: begin
  begin:
    type: var
    set: {drafts: [], revision: ""}
    next: rounds

  rounds:
    type: for
    each: attempt
    in: "{ range(max_rounds) }"
    body: write
    next: anything

  write:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 300
    history: false
    prompts:
      - role: user
        content: |-
          Write one slogan of at most ten words for ${dictionary.product}.
          {{ revision }}
    extract: [{name: slogan, dataType: string, isRequired: true}]
    next: review
    onError: rounds.continue # a failed call costs one round

  review:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 300
    history: false
    prompts:
      - {role: system, content: You are a strict editor. A good slogan is short and names a real benefit.}
      - {role: user, content: "Review this slogan for ${dictionary.product}: {{ slogan }}"}
    extract:
      - {name: score, dataType: number, isRequired: true, enumValues: [1, 2, 3, 4, 5], extractionPrompt: 5 is best}
      - {name: advice, dataType: string, defaultValue: Make it sharper., extractionPrompt: One short sentence}
    next: keep
    onError: rounds.continue

  keep:
    type: var
    set:
      drafts: "{ drafts + [{'slogan': slogan, 'score': score, 'round': attempt + 1}] }"
      revision: 'Your last try was "{{ slogan }}". The editor said: {{ advice }}'
    next: good
  good:
    type: condition
    expression: "{{ score >= const.goodEnough }}"
    onTrue: best
    onFalse: rounds.continue

  anything:
    type: condition
    expression: "{{ drafts }}"
    onTrue: best
    onFalse: nothing
  nothing:
    type: fail
    message: No draft was reviewed in {{ max_rounds }} rounds.
  best:
    type: end
    return: "{ [d for d in drafts if d.score == max(other.score for other in drafts)][-1] }"
