description: What happens when a value meets a variable.
cases:
  - name: each of the five types takes its own values, and no type takes anything
    files: &flow1
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: text, dataType: string}
              - {name: number, dataType: number}
              - {name: flag, dataType: boolean}
              - {name: list, dataType: array}
              - {name: map, dataType: object}
              - {name: any}
    input: {text: "1", number: 9007199254740993, flag: false, list: [], map: {a: 1}, any: "2", other: kept}
    expect: {findings: [], dictionary: {text: "1", number: 9007199254740993, flag: false, list: [], map: {a: 1}, any: "2", other: kept}}

  - name: an optional input key that is missing stays absent
    files: *flow1
    expect: {dictionary: {}}

  - name: text that spells a JSON number or boolean is converted
    files: *flow1
    input: {number: "-1.5e2", flag: "true"}
    expect: {dictionary: {number: -150, flag: true}}

  - name: a large integer in text stays exact
    files: *flow1
    input: {number: "9007199254740993"}
    expect: {dictionary: {number: 9007199254740993}}

  - name: a number is not text
    files: *flow1
    input: {text: 1}
    expect: {error: {type: ValidationError, node: main, message: {$contains: text}}}

  - name: a boolean is not a number
    files: *flow1
    input: {number: true}
    expect: {error: {type: ValidationError, message: {$contains: number}}}

  - name: other spellings of a number are not converted
    files: *flow1
    turns:
      - {input: {number: " 1"}, expect: {error: {type: ValidationError}}}
      - {input: {number: "01"}, expect: {error: {type: ValidationError}}}
      - {input: {number: "+1"}, expect: {error: {type: ValidationError}}}
      - {input: {number: "1,000"}, expect: {error: {type: ValidationError}}}
      - {input: {number: "1e999"}, expect: {error: {type: ValidationError}}}
      - {input: {number: "null"}, expect: {error: {type: ValidationError}}}
      - {input: {number: ""}, expect: {error: {type: ValidationError}}}

  - name: other spellings of a boolean are not converted
    files: *flow1
    turns:
      - {input: {flag: "True"}, expect: {error: {type: ValidationError}}}
      - {input: {flag: "yes"}, expect: {error: {type: ValidationError}}}
      - {input: {flag: 1}, expect: {error: {type: ValidationError}}}

  - name: JSON in text is not an array or an object
    files: *flow1
    turns:
      - {input: {list: "[]"}, expect: {error: {type: ValidationError}}}
      - {input: {map: "{}"}, expect: {error: {type: ValidationError}}}
      - {input: {map: []}, expect: {error: {type: ValidationError}}}

  - name: missing and null take the default, but false, zero and empty text do not
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input: [{name: a, defaultValue: 5, isRequired: true}, {name: b, isRequired: true}]
    turns:
      - {input: {b: 0}, expect: {dictionary: {a: 5, b: 0}}}
      - {input: {a: null, b: ""}, expect: {dictionary: {a: 5, b: ""}}}
      - {input: {a: false, b: false}, expect: {dictionary: {a: false, b: false}}}
      - {input: {a: 0, b: null}, expect: {error: {type: ValidationError, message: {$contains: [b, required]}}}}
      - {input: {}, expect: {error: {type: ValidationError}}}

  - name: properties and items are checked to any depth, and unknown keys are kept
    files: &flow2
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - name: items
                dataType: array
                item:
                  dataType: object
                  properties:
                    - {name: price, dataType: number, isRequired: true}
                    - {name: count, dataType: number, defaultValue: 1}
                    - {name: Gift Note, dataType: string}
    input: {items: [{price: "2.5", sku: A}, {price: 1, count: 3}]}
    expect: {findings: [], dictionary: {items: [{price: 2.5, sku: A, count: 1}, {price: 1, count: 3}]}}

  - name: a misfit names its path
    files: *flow2
    input: {items: [{price: "1"}, {price: 2}, {price: free}]}
    expect:
      error: {type: ValidationError, message: {$contains: ["items[2].price", free]}}
      dictionary: {items: [{price: "1"}, {price: 2}, {price: free}]}

  - name: a missing required property names its path
    files: *flow2
    input: {items: [{}]}
    expect: {error: {type: ValidationError, message: {$contains: "items[0].price"}}}

  - name: an enum binds unless it is switched off, and takes no label or other letter case
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: size, dataType: string, enumValues: [{value: s, label: Small}, {value: l}]}
              - {name: colour, enumValues: [{value: red}], isEnumEnabled: false}
    turns:
      - {input: {size: l, colour: teal}, expect: {dictionary: {size: l, colour: teal}}}
      - {input: {}, expect: {dictionary: {}}}
      - {input: {size: Small}, expect: {error: {type: ValidationError}}}
      - {input: {size: S}, expect: {error: {type: ValidationError}}}

  - name: enum values take the type of their variable
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: stars, dataType: number, enumValues: [{value: "1"}, {value: 2}]}
              - {name: plan, dataType: string, enumValues: [1, 2.10]}
    turns:
      - {input: {stars: 1, plan: "2.10"}, expect: {dictionary: {stars: 1, plan: "2.10"}}}
      - {input: {stars: "2", plan: "1"}, expect: {dictionary: {stars: 2, plan: "1"}}}
      - {input: {stars: 3}, expect: {error: {type: ValidationError}}}

  - name: an enum that no value can fit is an error
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: stars, dataType: number, enumValues: [1, many]}
              - {name: tags, dataType: array, enumValues: [a, b]}
              - {name: fine, dataType: array, item: {enumValues: [a, b]}}
    expect: {findings: [{code: invalid-value, line: 6}, {code: invalid-value, line: 7, help: {$contains: item}}]}

  - name: the start node's handler catches bad input
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, dataType: number}], onError: failed}
          failed: {type: end, return: "{ exc.type }"}
    input: {n: x}
    expect: {result: ValidationError}

  - name: custom variables come from the host, and are readable in every entry of their file
    files: &flow3
      App.flow.yaml: |
        variables:
          - {id: v1, name: limit, dataType: number, defaultValue: 25, description: The most, sourceNodeId: n1, sourceNodeType: start}
          - {name: region, isRequired: true, enumValues: [{value: eu}, {value: us}]}
          - {name: note}
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Inner, next: done}
          done: {type: end, return: "{ [limit, note, result] }"}
          inner: {type: start, label: Inner, next: back}
          back: {type: end, return: "{{region}}"}
    turns:
      - {vars: {region: eu}, expect: {result: [25, null, eu], dictionary: {}}}
      - {vars: {region: us, limit: "3", note: [1]}, expect: {result: [3, [1], us]}}

  - name: a required custom variable with no value fails the run at its start node
    files: *flow3
    expect: {error: {type: ValidationError, node: main, message: {$contains: region}}}

  - name: a custom variable that does not fit fails the run
    files: *flow3
    vars: {region: mars}
    expect: {error: {type: ValidationError, node: main}}

  - name: a variable that no file declares is refused
    files: *flow3
    vars: {region: eu, regoin: us}
    expect: {startError: {$contains: regoin}}

  - name: a required custom variable matters only if the entry can reach its file
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
          far: {type: start, label: Far, next: call}
          call: {type: runFlow, flowName: Other-Main}
      Other.flow.yaml: |
        variables: [{name: token, isRequired: true}]
        nodes:
          main: {type: start, label: Main}
    turns:
      - {entry: App-Main, expect: {status: done}}
      - {entry: App-Far, expect: {error: {type: ValidationError, node: far}}}

  - name: two files may declare one name, each with its own type and default
    files:
      App.flow.yaml: |
        variables: [{name: size, dataType: number, defaultValue: 1}]
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: Other-Main, next: done}
          done: {type: end, return: "{ [size, result] }"}
      Other.flow.yaml: |
        variables: [{name: size, dataType: string, defaultValue: small}]
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ size }"}
    turns: [{expect: {result: [1, small]}}, {vars: {size: "7"}, expect: {result: [7, "7"]}}]
