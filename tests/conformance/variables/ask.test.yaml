description: The ask node.
cases:
  - name: the run waits, and the reply is the result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, static: [{name: thing, value: name}], next: ask}
          ask: {type: ask, prompt: "Your {{ thing }}?", next: done}
          done: {type: end, return: "{ [thing, result] }"}
    turns:
      - expect: {status: waiting, pending: [{node: ask, prompt: "Your name?", to: null, data: null, expects: []}]}
      - {message: " Ann ", expect: {result: [name, " Ann "]}}

  - name: a reply is trimmed and converted, and a blank one is no value
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "How many?", extract: [{name: guests, dataType: number, defaultValue: 2}], next: done}
          done: {type: end, return: "{ guests }"}
    mocks: {ask: [{result: " 4\n"}, {result: "  "}, {result: 5}, {result: four}]}
    turns:
      - expect: {result: 4, requests: [{payload: {expects: [{name: guests, dataType: number, defaultValue: 2}]}}]}
      - expect: {result: 2}
      - expect: {result: 5}
      - expect: {error: {type: ValidationError, node: ask}}

  - name: a boolean takes yes and no in any letter case
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Sure?", extract: [{name: sure, dataType: boolean, isRequired: true}], next: done}
          done: {type: end, return: "{ sure }"}
    mocks: {ask: [{result: "Yes"}, {result: " NO "}, {result: "true"}, {result: maybe}, {result: ""}]}
    turns:
      - expect: {result: true}
      - expect: {result: false}
      - expect: {result: true}
      - expect: {error: {type: ValidationError}}
      - expect: {error: {type: ValidationError}}

  - name: an enum takes a value or a label in any letter case
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Where?", extract: [{name: place, enumValues: [{value: in, label: Café}, {value: out}]}], next: done}
          done: {type: end, return: "{ place }"}
    mocks: {ask: [{result: OUT}, {result: " CAFÉ"}, {result: roof}]}
    turns: [{expect: {result: out}}, {expect: {result: in}}, {expect: {error: {type: ValidationError}}}]

  - name: an enum of numbers with no dataType takes the digits that a person types
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Stars?", extract: [{name: stars, enumValues: [1, 2, 3]}], next: done}
          done: {type: end, return: "{ stars }"}
    mocks: {ask: {result: "2"}}
    expect: {result: 2}

  - name: a form's reply is taken apart by paths
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask:
            type: ask
            prompt: Approve?
            to: supervisor
            data: {amount: "{ 40 + 2 }"}
            extract: [{name: approved, dataType: boolean, jsonPath: $.approved}, {name: why, jsonPath: $.why}]
            next: done
          done: {type: end, return: "{ [approved, why] }"}
    turns:
      - expect:
          pending:
            - to: supervisor
              data: {amount: 42}
              expects: [{name: approved, dataType: boolean, jsonPath: $.approved}, {name: why, jsonPath: $.why}]
      - {answer: {approved: "yes", why: " fine "}, expect: {result: [true, fine]}}

  - name: retry asks again, until the attempts are used up
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask:
            type: ask
            prompt: "{{ 'How many?' if command.attempt == 1 else 'A number, please.' }}"
            extract: [{name: guests, dataType: number}]
            retry: {attempts: 2}
            next: done
          done: {type: end, return: "{ guests }"}
    turns:
      - {expect: {pending: [{prompt: "How many?"}]}}
      - {message: a few, expect: {pending: [{prompt: "A number, please."}]}}
      - {message: "3", expect: {result: 3}}
      - {expect: {status: waiting}}
      - {message: a few, expect: {status: waiting}}
      - {message: some, expect: {error: {type: ValidationError}}}

  - name: an unanswered question times out
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "There?", timeoutMs: 1000, onError: done}
          done: {type: end, return: "{ exc.type }"}
    turns: [{waitMs: 0, expect: {status: waiting}}, {waitMs: 1001, expect: {result: TimeoutError}}]

  - name: only a question for the user enters the transcript
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: user}
          user: {type: ask, prompt: "Why?", next: boss}
          boss: {type: ask, prompt: "Allow?", to: supervisor, next: reply}
          reply: {type: agent, prompts: [{role: system, content: Reply}]}
    message: A refund
    mocks: {user: {result: Broken}, boss: {result: "yes"}, reply: {result: Done}}
    expect:
      requests:
        - {node: user}
        - {node: boss}
        - payload:
            messages:
              - {role: system, content: Reply}
              - {role: user, content: A refund}
              - {role: assistant, content: "Why?"}
              - {role: user, content: Broken}

  - name: three branches wait at one ask, and each answer reaches its own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: all}
          all: {type: parallelContext, flowName: App-Row, contextCollection: dictionary.rows, extract: [{name: counts, jsonPath: "$[*].count"}], next: done}
          done: {type: end, return: "{ counts }"}
          row: {type: start, label: Row, next: ask}
          ask: {type: ask, prompt: "How many ${dictionary.value}?", to: clerk, extract: [{name: count, dataType: number}], next: keep}
          keep: {type: var, set: {dictionary.count: "{ count }"}}
    input: {rows: [apples, pears, plums]}
    mocks:
      ask: [{match: plums, result: "3", delayMs: 10}, {match: apples, result: "1", delayMs: 20}, {match: pears, result: "2", delayMs: 30}]
    expect: {result: [1, 2, 3], requests: [{atMs: 0}, {atMs: 0}, {atMs: 0}]}
