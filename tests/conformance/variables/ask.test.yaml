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

  - name: a boolean is read as people type it, and never guessed
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: times}], static: [{name: seen, value: []}], next: each}
          each: {type: for, each: n, in: "{ range(dictionary.times) }", body: ask, next: done}
          ask: {type: ask, prompt: "Well?", extract: [{name: value, dataType: boolean, isRequired: true}], next: keep, onError: unclear}
          keep: {type: var, set: {seen: "{ seen + [value] }"}, next: each.continue}
          unclear: {type: var, set: {seen: "{ seen + ['?'] }"}, next: each.continue}
          done: {type: end, return: "{ seen }"}
    input: {times: 11}
    mocks:
      ask: [{result: Yes.}, {result: "y"}, {result: "ＹＥＳ！"}, {result: "Yes, please"}, {result: "N"}, {result: "No!!"},
            {result: yes and no}, {result: "yes?"}, {result: not sure}, {result: yse}, {result: "yes..."}]
    expect: {result: [true, true, true, true, false, false, "?", "?", "?", "?", "?"]}

  - name: a number is read as people type it, and never guessed
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: times}], static: [{name: seen, value: []}], next: each}
          each: {type: for, each: n, in: "{ range(dictionary.times) }", body: ask, next: done}
          ask: {type: ask, prompt: "Well?", extract: [{name: value, dataType: number, isRequired: true}], next: keep, onError: unclear}
          keep: {type: var, set: {seen: "{ seen + [value] }"}, next: each.continue}
          unclear: {type: var, set: {seen: "{ seen + ['?'] }"}, next: each.continue}
          done: {type: end, return: "{ seen }"}
    input: {times: 14}
    mocks:
      ask: [{result: "２ "}, {result: "4."}, {result: "+5"}, {result: "−3"}, {result: ".5"}, {result: "07"}, {result: "1,200.50"},
            {result: "1,200,000"}, {result: "1,200"}, {result: "1,5"}, {result: "2 or 3"}, {result: "1.2.3"}, {result: "-"}, {result: "."}]
    expect: {result: [2, 4, 5, -3, 0.5, 7, 1200.5, 1200000, "?", "?", "?", "?", "?", "?"]}

  - name: a reply that could be either of two choices is neither
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Unit?", extract: [{name: unit, enumValues: [mW, MW, {value: w, label: Watt}]}], next: done}
          done: {type: end, return: "{ unit }"}
    mocks: {ask: [{result: MW}, {result: watt.}, {result: mw}]}
    turns: [{expect: {result: MW}}, {expect: {result: w}}, {expect: {error: {type: ValidationError}}}]

  - name: an answer that does not fit is refused, and the question stays open
    files: &refusing
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask, onError: sorry}
          ask:
            type: ask
            prompt: "Sure?"
            extract: [{name: sure, dataType: boolean, isRequired: true}]
            retry: {on: [TimeoutError]}
            next: done
          done: {type: end, return: "{ sure }"}
          sorry: {type: end, return: sorry}
          stop: {type: end, return: stopped, global: {when: "{{ result == 'stop' }}"}}
    turns:
      - expect: {status: waiting}
      - {message: yse, expect: {answerError: {$contains: sure must be true or false}, pending: [{node: ask}]}}
      - {message: "yes", expect: {result: true}}

  - name: an answer that a global node takes need not fit
    files: *refusing
    turns: [{expect: {status: waiting}}, {message: stop, expect: {result: stopped}}]

  - name: the node's own handler gets an answer that does not fit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Sure?", extract: [{name: sure, dataType: boolean}], onError: done}
          done: {type: end, return: "{ exc.type }"}
    turns: [{expect: {status: waiting}}, {message: yse, expect: {result: ValidationError}}]

  - name: a form's reply may be JSON text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Well?", extract: [{name: ok, dataType: boolean, jsonPath: $.ok}, {name: all}], next: done}
          done: {type: end, return: "{ [ok, all] }"}
    mocks: {ask: {result: '{"ok": "yes"}'}}
    expect: {result: [true, '{"ok": "yes"}']}
