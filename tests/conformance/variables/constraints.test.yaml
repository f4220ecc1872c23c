description: Integers, bounds and patterns in declarations.
cases:
  - name: an integer is converted from a whole float and from text
    files: &typed
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: n, dataType: integer, defaultValue: 0}
              - {name: age, dataType: integer, minimum: 18, maximum: 120}
              - {name: id, dataType: integer, maximum: 9007199254740992}
              - {name: rate, minimum: -0.5}
              - {name: code, dataType: string, minLength: 2, maxLength: 3}
              - {name: sku, pattern: '[A-Z]-\d+$'}
              - {name: word, pattern: '^\p{L}[\w-.]*$'}
              - name: rows
                dataType: array
                minItems: 1
                maxItems: 2
                item: {properties: [{name: count, dataType: integer, minimum: 1}]}
            next: done
          done: {type: end, return: "{ str(dictionary.n) }"}
    turns:
      - {input: {n: 3.0}, expect: {findings: [], result: "3"}}
      - {input: {n: "3"}, expect: {result: "3"}}
      - {input: {n: "-3.0"}, expect: {result: "-3"}}
      - {input: {n: "18446744073709551617"}, expect: {result: "18446744073709551617"}}
      - {input: {n: 3.5}, expect: {error: {type: ValidationError, message: "n must be an integer, but is 3.5"}}}
      - {input: {n: true}, expect: {error: {message: "n must be an integer, but is true"}}}
      - {input: {n: 1.0e+30}, expect: {error: {type: ValidationError}}}

  - name: bounds are inclusive and exact, and apply after conversion
    files: *typed
    turns:
      - {input: {age: 18, rate: -0.5, id: 9007199254740992}, expect: {status: done}}
      - {input: {age: "120"}, expect: {dictionary: {n: 0, age: 120}}}
      - {input: {age: "17"}, expect: {error: {type: ValidationError, message: "age must be at least 18, but is 17"}}}
      - {input: {age: 121}, expect: {error: {message: "age must be at most 120, but is 121"}}}
      - {input: {id: 9007199254740993}, expect: {error: {type: ValidationError}}}

  - name: a constraint gives its type to a declaration that has none
    files: *typed
    turns:
      - {input: {rate: "-1"}, expect: {error: {message: "rate must be at least -0.5, but is -1"}}}
      - {input: {sku: 7}, expect: {error: {message: "sku must be text, but is 7"}}}

  - name: lengths count characters
    files: *typed
    turns:
      - {input: {code: "é世😀"}, expect: {status: done}}
      - {input: {code: "😀"}, expect: {error: {message: "code must be at least 2 characters long, but is 1 character long"}}}
      - {input: {code: abcd}, expect: {error: {message: "code must be at most 3 characters long, but is 4 characters long"}}}

  - name: a pattern has the meaning that JSON Schema gives it
    files: *typed
    turns:
      - {input: {sku: "order A-12", word: "é-a.b"}, expect: {status: done}}
      - {input: {sku: a-12}, expect: {error: {message: 'sku must be text that matches the pattern `[A-Z]-\d+$`, but is "a-12"'}}}
      - {input: {sku: "A-12\n"}, expect: {error: {type: ValidationError}}}
      - {input: {sku: "A-٣"}, expect: {error: {type: ValidationError}}}
      - {input: {word: "1a"}, expect: {error: {type: ValidationError}}}

  - name: arrays and their parts are constrained
    files: *typed
    turns:
      - {input: {rows: [{count: 1.0}, {}]}, expect: {status: done}}
      - {input: {rows: []}, expect: {error: {message: "rows must be an array of at least 1 item, but is an array of 0 items"}}}
      - {input: {rows: [{}, {}, {}]}, expect: {error: {message: {$contains: at most 2 items}}}}
      - {input: {rows: [{}, {count: 0}]}, expect: {error: {message: "rows[1].count must be at least 1, but is 0"}}}

  - name: custom variables, parameters and static variables are constrained
    files:
      App.flow.yaml: |
        variables: [{name: n, dataType: integer, maximum: 9}]
        nodes:
          main: {type: start, label: Main, next: call}
          call:
            type: runFlow
            flowName: App-Half
            args: {whole: "{ n }"}
            static: [{name: half, dataType: integer, value: "{{ result }}"}]
          sub: {type: start, label: Half, params: [{name: whole, minimum: 2}], next: back}
          back: {type: end, return: "{ whole / 2 }"}
    entry: App-Main
    turns:
      - {vars: {n: 4}, expect: {status: done}}
      - {vars: {n: 10}, expect: {error: {message: {$contains: "n must be at most 9"}}}}
      - {vars: {n: 1}, expect: {error: {message: "whole must be at least 2, but is 1"}}}
      - {vars: {n: 3}, expect: {error: {message: "half must be an integer, but is 1.5"}}}

  - name: a question shows its constraints, and stays open after a reply that breaks them
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: party}
          party: {type: ask, prompt: "How many?", extract: [{name: guests, dataType: integer, minimum: 1, maximum: 8}], next: done}
          done: {type: end, return: "{ guests }"}
    turns:
      - expect: {pending: [{expects: [{name: guests, dataType: integer, minimum: 1, maximum: 8}]}]}
      - {message: "12", expect: {answerError: {$contains: "guests must be at most 8, but is 12"}}}
      - {message: "2.5", expect: {answerError: {$contains: "guests must be an integer"}}}
      - {message: " 4. ", expect: {result: 4}}

  - name: a model is sent the constraints, and an answer that breaks them is retried
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: rate}
          rate:
            type: agent
            prompts: [{role: user, content: Rate it}]
            retry: {attempts: 2}
            extract:
              - {name: stars, dataType: integer, minimum: 1, maximum: 5}
              - {name: tags, maxItems: 2, item: {pattern: '^[a-z]+$', maxLength: 9}}
            next: done
          done: {type: end, return: "{ [stars, tags] }"}
    mocks: {rate: [{result: '{"stars": 9}'}, {result: '{"stars": "4", "tags": ["ok"]}'}]}
    expect:
      result: [4, [ok]]
      requests:
        - payload:
            schema:
              $contains:
                properties:
                  stars: {type: integer, minimum: 1, maximum: 5}
                  tags: {type: array, maxItems: 2, items: {type: string, maxLength: 9, pattern: '^[a-z]+$'}}
        - {attempt: 2}

  - name: a tool's parameters carry their constraints, and the model is told what it broke
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: user, content: Book it}], tools: [App-Book]}
          book: {type: start, label: Book, params: [{name: nights, dataType: integer, maximum: 14}], next: booked}
          booked: {type: end, return: "{ nights }"}
    mocks: {help: [{toolCalls: [{name: App-Book, args: {nights: 30}}]}, {result: Sorry.}]}
    expect:
      requests:
        - payload: {tools: [{$contains: {parameters: {$contains: {properties: {nights: {type: integer, maximum: 14}}}}}}]}
        - payload: {messages: {$contains: [{$contains: {content: {$contains: "nights must be at most 14, but is 30"}}}]}}

  - name: constraints that no value can meet are errors
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: a, minimum: 5, maximum: 1}
              - {name: b, minLength: 3, maxLength: 2}
              - {name: c, dataType: integer, minimum: 1.2, maximum: 1.8}
              - {name: d, dataType: array, maxLength: 3}
              - {name: e, minItems: -1}
              - {name: f, pattern: "(a"}
              - {name: g, pattern: "^(?=.*a)"}
              - {name: h, pattern: "(?i)a"}
    expect:
      findings:
        - {code: invalid-value, message: "`minimum` is 5, which is greater than the `maximum` of 1"}
        - {code: invalid-value, line: 7}
        - {code: invalid-value, message: there is no integer between 1.2 and 1.8}
        - {code: type-mismatch, message: "`maxLength` is for text, but this is an array"}
        - {code: invalid-value, line: 10}
        - {code: invalid-value, message: {$contains: is never closed}}
        - {code: invalid-value, message: {$contains: look-ahead}}
        - {code: invalid-value, message: {$contains: have no flags}}

  - name: defaults, enum values and constant arguments must meet the constraints
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call:
            type: runFlow
            flowName: App-Sub
            args:
              n: "{ 0 }"
              whole: 1.5
              code: abc
              pair: ["{ command.key }"]
          sub:
            type: start
            label: Sub
            params:
              - {name: n, minimum: 1, defaultValue: 0}
              - {name: whole, dataType: integer}
              - {name: code, pattern: '^\d+$', enumValues: ["1", abc]}
              - {name: pair, minItems: 2}
    expect:
      findings:
        - {code: type-mismatch, message: "`n` must be at least 1, but is 0"}
        - {code: type-mismatch, message: "`whole` must be an integer, but is 1.5"}
        - {code: type-mismatch, line: 9}
        - {code: type-mismatch, message: "`pair` must be an array of at least 2 items, but is an array of 1 item"}
        - {code: type-mismatch, message: "the default is invalid: `n` must be at least 1, but is 0"}
        - {code: type-mismatch, message: {$contains: the enum value is invalid}}
