description: Variables that are extracted from a result, and from a model's answer.
cases:
  - name: the default path is the variable's name, and result stays whole
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find:
            type: tool
            name: find
            extract: [{name: total, dataType: number, isRequired: true}, {name: unit, defaultValue: kg}, {name: note}]
            next: done
          done: {type: end, return: "{ [total, unit, note, result] }"}
    mocks: {find: {result: {total: "5", more: 1}}}
    expect: {findings: [], result: [5, kg, null, {total: "5", more: 1}], dictionary: {}}

  - name: a result that is no object has no keys
    files: *flow1
    mocks: {find: {result: '{"total": 5}'}}
    expect: {error: {type: ValidationError, node: find, message: {$contains: total}}}

  - name: when one variable does not fit, none is set, and the handler can read result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: a}, {name: b, dataType: number}], onError: done}
          done: {type: end, return: "{ [sys.exists('local', 'a'), exc.type, result] }", allow: [maybe-unset]}
    mocks: {find: {result: {a: 1, b: x}}}
    expect: {result: [false, ValidationError, {a: 1, b: x}]}

  - name: a later node may extract the same name, also as null
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: tool, name: first, extract: [{name: city}], next: second}
          second: {type: tool, name: second, args: {from: "{ city }"}, extract: [{name: city}], next: done}
          done: {type: end, return: "{ [city] }"}
    mocks: {first: {result: {city: Oslo}}, second: {result: {}}}
    expect: {findings: [], result: [null], requests: [{node: first}, {payload: {args: {from: Oslo}}}]}

  - name: both parallel nodes and http extract from their results
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: both}
          both: {type: parallel, branches: [{flowName: App-One}, {flowName: App-One}], extract: [{name: ones, jsonPath: "$[*].n"}], next: all}
          all: {type: parallelContext, flowName: App-One, contextCollection: dictionary.rows, extract: [{name: last, jsonPath: "$[-1].value"}], next: get}
          get: {type: http, url: "https://shop.example/stock", extract: [{name: stock}], next: done}
          done: {type: end, return: "{ [ones, last, stock] }"}
          one: {type: start, label: One, next: set}
          set: {type: assignment, pairs: {n: 1}}
    input: {rows: [a, b]}
    mocks: {get: {result: {stock: 3}}}
    expect: {result: [[1, 1], b, 3]}

  - name: an agent is given a schema, and its result is the parsed object
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort:
            type: agent
            prompts: [{role: user, content: Sort it}]
            extract:
              - {name: topic, dataType: string, isRequired: true, enumValues: [{value: billing}, {value: other}], extractionPrompt: What it is about}
              - {name: note, dataType: string}
            next: done
          done: {type: end, return: "{ [topic, note, result] }"}
    mocks: {sort: {result: '{"topic": "billing"}'}}
    expect:
      findings: []
      result: [billing, null, {topic: billing}]
      output: []
      requests:
        - payload:
            schema:
              type: object
              properties:
                topic: {type: string, description: What it is about, enum: [billing, other]}
                note: {type: string}
              required: [topic]
              additionalProperties: false

  - name: the answer may be fenced
    files: *flow2
    mocks: {sort: {result: "Here it is:\r\n```json\r\n{\"topic\": \"other\"}\r\n```\r\nAnything else?"}}
    expect: {result: [other, null, {topic: other}]}

  - name: a bare answer may hold a fence in a string
    files: *flow2
    mocks: {sort: {result: '{"topic": "other", "note": "```{}```"}'}}
    expect: {result: [other, "```{}```", {topic: other, note: "```{}```"}]}

  - name: a fenced answer may hold a fence in a string
    files: *flow2
    mocks: {sort: {result: "```\n{\"topic\": \"other\", \"note\": \"run ```ls```\"}\n```"}}
    expect: {result: [other, "run ```ls```", {topic: other, note: "run ```ls```"}]}

  - name: a later fence does not spoil the first
    files: *flow2
    mocks: {sort: {result: "```json\n{\"topic\": \"other\"}\n```\nThen run:\n```sh\nls\n```"}}
    expect: {result: [other, null, {topic: other}]}

  - name: an answer that is cut off is a ModelError
    files: *flow2
    mocks: {sort: {result: "```json\n{\"topic\": \"other\", \"note\": \"Th"}}
    expect: {error: {type: ModelError, node: sort}}

  - name: a fence inside a cut-off answer is not the answer
    files: *flow2
    mocks: {sort: {result: '{"topic": "other", "note": "try ```{}``` and th'}}
    expect: {error: {type: ModelError, node: sort}}

  - name: JSON that is no object is a ModelError
    files: *flow2
    mocks: {sort: {result: '["billing"]'}}
    expect: {error: {type: ModelError}}

  - name: an answer outside the enum is a ValidationError, never the first value
    files: *flow2
    mocks: {sort: {result: '{"topic": "refunds"}'}}
    expect: {error: {type: ValidationError, node: sort, message: {$contains: [topic, refunds]}}}

  - name: retry asks again after a failed extract
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: count}
          count: {type: agent, prompts: [{role: user, content: Count}], extract: [{name: n, dataType: number}], retry: {attempts: 3}, assignTo: dictionary.answer}
    mocks: {count: [{result: many}, {result: '{"n": "many"}'}, {result: '{"n": 3}'}]}
    expect: {dictionary: {answer: {n: 3}}, requests: [{attempt: 1}, {attempt: 2}, {attempt: 3}]}

  - name: the schema nests as the paths do
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: read}
          read:
            type: agent
            prompts: [{role: user, content: Read it}]
            extract:
              - {name: id, dataType: number, isRequired: true, jsonPath: $.order.id}
              - {name: first, dataType: string, jsonPath: "result.order.lines[0].sku"}
              - {name: prices, dataType: array, item: {dataType: number, isRequired: true}, description: In euros, jsonPath: "$.order.lines[*].price"}
            next: done
          done: {type: end, return: "{ [id, first, prices] }"}
    mocks: {read: {result: '{"order": {"id": 7, "lines": [{"sku": "A", "price": 1}, {"price": 2}]}}'}}
    expect:
      result: [7, A, [1, 2]]
      requests:
        - payload:
            schema:
              type: object
              properties:
                order:
                  type: object
                  properties:
                    id: {type: number}
                    lines:
                      type: array
                      items:
                        type: object
                        properties: {sku: {type: string}, price: {type: number, description: In euros}}
                        required: [price]
                        additionalProperties: false
                  required: [id]
                  additionalProperties: false
              required: [order]
              additionalProperties: false

  - name: a variable at the root describes the whole answer
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: read}
          read:
            type: agent
            prompts: [{role: user, content: Read it}]
            extract: [{name: person, jsonPath: $, properties: [{name: age, dataType: number, isRequired: true}]}, {name: mood}]
            next: done
          done: {type: end, return: "{ person }"}
    mocks: {read: {result: '{"age": "30"}'}}
    expect:
      result: {age: 30}
      requests:
        - payload:
            schema: {type: object, properties: {age: {type: number}, mood: {}}, required: [age], additionalProperties: false}

  - name: where a schema cannot express the path, it is left open and described in words
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: read}
          read:
            type: agent
            prompts: [{role: user, content: Read it}]
            extract:
              - {name: emails, jsonPath: $..email, extractionPrompt: Every address}
              - {name: dear, jsonPath: "$.lines[?@.price > 9].sku"}
    mocks: {read: {result: "{}"}}
    expect:
      requests:
        - payload:
            schema:
              type: object
              description: {$contains: [$..email, Every address]}
              properties: {lines: {type: array, items: {description: {$contains: "@.price > 9"}}}}
              required: []
              additionalProperties: true

  - name: a path that cannot fit an agent's answer is an error
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: read}
          read:
            type: agent
            prompts: [{role: user, content: Read it}]
            extract:
              - {name: names, dataType: array, jsonPath: $}
              - {name: first, jsonPath: "$[0]"}
    expect: {findings: [{code: type-mismatch, line: 7}, {code: type-mismatch, line: 8}]}
