description: What people bring from other languages.
cases:
  - name: single braces around a known name
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {name: Ann, dictionary.city: Oslo}, next: tell}
          tell: {type: say, text: "Hello {name} of {city}, it is { current_date }"}
    expect:
      findings: [{code: stored-as-text, help: {$contains: "`{{ name }}`"}}, {code: stored-as-text, help: {$contains: "`${dictionary.city}`"}}, {code: stored-as-text, help: {$contains: "`{{ current_date }}`"}}]
  - name: single braces in a prompt
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {name: Ann, dictionary.city: Oslo}, next: tell}
          tell: {type: agent, prompts: [{role: user, content: "Greet {{ name }} of {dictionary.city}"}]}
    expect:
      findings: [{code: stored-as-text, help: {$contains: "`{{ dictionary.city }}`"}}]
  - name: JSON, other words and f-strings in a prompt
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {name: Ann, dictionary.city: Oslo}, next: tell}
          tell: {type: agent, prompts: [{role: user, content: "Give {\"name\": 1}, {name, city}, {name: text} or {other} to {{ f'{name}' }} {{name}}"}]}
    expect:
      findings: []
  - name: a prompt shows the form of its own answer
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: agent, prompts: [{role: user, content: "Answer as {topic}"}], extract: [{name: topic}], next: tell}
    expect:
      findings: []
  - name: a stored pattern, and allow
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {name: Ann, dictionary.city: Oslo}, next: tell}
          tell: {type: assignment, pairs: {pattern: "Hello {name}"}, next: show}
          show: {type: say, text: "Type {name}", allow: [stored-as-text]}
    expect:
      findings: []
  - name: a block of Handlebars is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{#if vip}}Welcome{{else}}Hello{{/if}}"}
    expect:
      findings: [{code: syntax, message: {$contains: "no blocks"}}]
  - name: a comment in an expression is no block
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ # if in doubt\n 1 }}"}
    expect:
      findings: []
  - name: a module's function is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ JSON.stringify(1) }} {{ Object.keys(dictionary) }} {{ os.getenv('HOME') }}"}
    expect:
      findings: [{code: unset-variable, help: {$contains: "json.dumps"}}, {code: unset-variable, help: {$contains: "x.keys()"}}, syntax]
  - name: a method of an unknown name is still reported
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ nmae.upper() }} {{ json.dumps(1) }}"}
    expect:
      findings: [{code: unset-variable, message: {$contains: "`nmae`"}}]
  - name: a default in a placeholder is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: tell}
          tell: {type: say, text: "${dictionary.x || 'y'} ${dictionary.n ?? dictionary.m}"}
    expect:
      findings: [empty-placeholder, empty-placeholder]
  - name: the source of a for is written as a reference
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: each}
          each: {type: for, each: row, in: dictionary.rows, body: each.continue}
    expect:
      findings: [{code: type-mismatch, help: {$contains: "\"{{ dictionary.rows }}\""}}]
  - name: the source of a for is a placeholder
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: each.continue}
    expect:
      findings: []
  - name: numbers are joined, and texts summed
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ ', '.join([1, 2]) }} {{ sum(current_date.split('-')) }}"}
    expect:
      findings: [type-mismatch, type-mismatch]
  - name: that is only a warning if there may be none
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true, item: {dataType: number}}], next: tell}
          tell: {type: say, text: "{{ ', '.join(dictionary.rows) }} {{ sum(['a'][1:]) }}"}
    expect:
      findings: [likely-type-mismatch, likely-type-mismatch]
  - name: a function is named as a key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ max(['a', 'bb'], key=len) }}"}
    expect:
      findings: []
      output: [bb]
  - name: a lambda that is not a key is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ max(['a', 'bb'], lambda word: len(word)) }}"}
    expect:
      findings: [syntax]
  - name: a pattern between slashes
    files:
      t.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            params:
              - {name: a, dataType: string, pattern: "/^a+$/i"}
              - {name: b, dataType: string, pattern: "/^a+$/"}
              - {name: c, dataType: string, pattern: "^[Aa]+$"}
              - {name: d, dataType: string, pattern: "/docs/img"}
              - {name: e, dataType: string, pattern: "/users/[0-9]+/"}
    expect:
      findings: [{code: foreign-notation, help: {$contains: "write `^a+$`; to ignore case"}}, {code: foreign-notation, help: "write `^a+$`"}]
  - name: a date format without strftime codes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: say, text: "{{ date.format(sys.query, 'YYYY-MM-DD') }}", next: b}
          b: {type: say, text: "{{ date.parse(sys.query, format='dd.MM.yyyy') }}", next: c}
          c: {type: say, text: "{{ date.format(date.parse(sys.query), '%Y') }}"}
    expect:
      findings: [{code: foreign-notation, line: 3}, {code: foreign-notation, line: 4}]
  - name: a path in a multipart body, as curl takes it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: http, url: "https://shop.example", multipart: {file: "@a.png", user: "@ada", note: "@ada See a.png"}}
    expect:
      findings: [{code: foreign-notation, message: {$contains: "`@a.png`"}}]
  - name: a number as the history
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: agent, history: 20}
    expect:
      findings: [{code: invalid-value, help: {$contains: "`history: {maxTurns: 20}`"}}]
