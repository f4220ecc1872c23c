description: A model's answer is read as real models write it.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: sort}
      sort:
        type: agent
        prompts: [{role: user, content: Sort it}]
        extract:
          - {name: team, enumValues: [billing, delivery], isRequired: true}
          - {name: urgent, dataType: boolean}
          - {name: days, dataType: array, item: {dataType: number}}
          - {name: note, dataType: string}
        next: done
      done: {type: end, return: "{ [team, urgent, days, note] }"}
cases:
  - name: one object among other words is taken
    mocks:
      sort:
        - result: 'Sure! {"team": "billing", "note": "a } b"} Hope that helps {you}.'
        - result: '{"team": "billing"} is my answer.'
        - result: 'For {"id": 4} I say {"team": "delivery"}.'
    turns:
      - expect: {result: [billing, null, null, "a } b"]}
      - expect: {result: [billing, null, null, null]}
      - expect: {result: [delivery, null, null, null]}

  - name: two candidates, or a part of something larger, are not
    mocks:
      sort:
        - result: 'Either {"team": "billing"} or {"team": "delivery"}.'
        - result: 'Here: {"old": {"team": "billing"}, "team": "deli'
        - result: '[{"team": "billing"}]'
        - result: 'Options: [{"team": "billing"}, 5]'
        - result: 'Like {"team": "billing"}. Answer: {"team": "delivery",}'
        - result: 'Not {"team": "billing"} but {"team": "deli'
        - result: "Like ```{\"team\": \"billing\"}``` For you: {\"team\": \"delivery\"}"
    turns: [&refused {expect: {error: {type: ModelError}}}, *refused, *refused, *refused, *refused, *refused, *refused]

  - name: a draft inside a think block is not the answer
    mocks:
      sort:
        - result: "<think>```json\n{\"team\": \"delivery\"}\n```</think>\n{\"team\": \"billing\"}"
        - result: "Maybe {\"team\": \"delivery\"}</think>{\"team\": \"billing\"}"
    turns: [&billing {expect: {result: [billing, null, null, null]}}, *billing]

  - name: values are read freely, and free text is kept as it is
    mocks: {sort: {result: '{"team": "Billing", "urgent": "True", "days": "[1, \" 2\"]", "note": " x "}'}}
    expect: {result: [billing, true, [1, 2], " x "]}

  - name: a retry tells the model what was wrong, and the transcript keeps only the good answer
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, prompts: [{role: user, content: Sort it}], extract: [{name: team, enumValues: [billing]}], retry: {}, next: last}
          last: {type: agent, prompts: [{role: user, content: Thanks}]}
    mocks: {sort: [{result: no idea}, {result: '{"team": "garden"}'}, {result: '{"team": "billing"}'}], last: {result: Bye}}
    expect:
      requests:
        - payload: {messages: [&sort {role: user, content: Sort it}]}
        - payload: {messages: [*sort, {role: assistant, content: no idea}, {role: user, content: {$contains: not a JSON object}}]}
        - payload: {messages: [*sort, {role: assistant, content: '{"team": "garden"}'}, {role: user, content: {$contains: team must be one of}}]}
        - payload: {messages: [*sort, {role: assistant, content: '{"team": "billing"}'}, {role: user, content: Thanks}]}

  - name: thinking is neither output nor remembered, and an answer with nothing else is an error
    files: &chat
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Order], next: done}
          done: {type: end, return: "{ result }"}
          order:
            type: start
            label: Order
            params: [{name: any}, {name: ids, dataType: array}, {name: gift, dataType: boolean}]
            next: keep
          keep: {type: var, set: {dictionary.order: "{ [any, ids, gift] }"}}
    mocks: {sort: [{result: "<think>A beginner.</think>\n\nWater it."}, {result: " \n"}, {result: "<think>Hmm"}]}
    turns:
      - {message: one, expect: {result: Water it., output: [Water it.]}}
      - message: two
        expect:
          error: &blank {type: ModelError, details: {reason: blank}}
          requests: [{payload: {messages: {$contains: [{role: assistant, content: Water it.}]}}}]
      - {message: three, expect: {error: *blank}}

  - name: a tool's arguments are read freely, and a blank answer after its result ends the turn with no output
    files: *chat
    mocks: {sort: [{toolCalls: [{name: App-Order, args: {any: "[1]", ids: "[1, 2]", gift: "False"}}]}, {result: ""}]}
    expect: {result: "", output: [], dictionary: {order: ["[1]", [1, 2], false]}}
