description: Tests that run, but do not ask what they seem to.
cases:
  - name: a reply is compared with a number
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, next: test}
          test: {type: condition, expression: "{{ result > 18 }}"}
    expect:
      findings: [{code: text-compared-with-number, help: {$contains: "`extract`"}}]
  - name: so is a variable with no type that is extracted from it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, extract: [{name: years}], next: test}
          test: {type: condition, expression: "{{ years }} === 18"}
    expect:
      findings: [text-compared-with-number]
  - name: a reply is converted first
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, extract: [{name: years, dataType: number, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ years > 18 and int(result) > 18 }}"}
    expect:
      findings: []
  - name: a reply from a form may be anything
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, data: {widget: slider}, next: test}
          test: {type: condition, expression: "{{ result > 18 }}"}
    expect:
      findings: []
  - name: a reply may be an object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, next: test}
          test: {type: condition, expression: "{{ result.years > 18 }}"}
    expect:
      findings: []
  - name: a boolean is compared with text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: ok, dataType: boolean, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ dictionary.ok == 'yes' }} || ${dictionary.ok} === 'true' || ${dictionary.ok} == 'true'"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "boolean never equals"}}, {code: impossible-comparison, message: {$contains: "boolean never equals"}}, {code: impossible-comparison, message: {$contains: "boolean never equals"}}]
  - name: a boolean is compared with what it can equal
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: ok, dataType: boolean}], next: test}
          test: {type: condition, expression: "${dictionary.ok} === true || ${dictionary.ok} == '1' || '${dictionary.ok}' === 'true'"}
    expect:
      findings: []
  - name: text is compared with a boolean
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: assignment, pairs: {ok: "true"}, next: test}
          test: {type: condition, expression: "${dictionary.ok} === true"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "text with a boolean"}}]
  - name: a type of error that there is not
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: work}
          work: {type: tool, name: work, onError: test}
          test: {type: condition, expression: "{{ exc.type == 'Timeout' }}"}
    expect:
      findings: [{code: impossible-comparison, help: {$contains: "`TimeoutError`"}}]
  - name: types of error that there are
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: work}
          work: {type: tool, name: work, onError: test}
          test: {type: condition, expression: "{{ exc.type in ['TimeoutError', 'Failure'] }}"}
    expect:
      findings: []
  - name: a weekday, month or day that there is not
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "{{ current_weekday == 'saturday' or current_month == 'March' or current_day == '01' }}"}
    expect:
      findings: [{code: impossible-comparison, help: {$contains: "`Saturday`"}}, impossible-comparison, impossible-comparison]
  - name: a weekday, month and day that there are
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "{{ current_weekday == 'Saturday' or current_month == '12' or current_day == '31' }}"}
    expect:
      findings: []
  - name: a number outside its enum
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: size, enumValues: [1, 2], isRequired: true}], next: test}
          test: {type: condition, expression: "${dictionary.size} === 3 || {{ dictionary.size in [2, 4] }}"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "`1` or `2`"}}, {code: impossible-comparison, message: {$contains: "`1` or `2`"}}]
  - name: a number of the enum, or one computed from it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: size, enumValues: [1, 2]}], next: test}
          test: {type: condition, expression: "${dictionary.size} === 2.0 || ${dictionary.size} + 1 === 3 || (${dictionary.size} ?? 0) === 0 || '${dictionary.size}' === '1'"}
    expect:
      findings: []
  - name: an enum in quotes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: plan, enumValues: [free, pro]}], next: test}
          test: {type: condition, expression: "'${dictionary.plan}' === 'Pro'"}
    expect:
      findings: [{code: impossible-comparison, help: {$contains: "`pro`"}}]
  - name: an optional enum in quotes may be empty
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: plan, enumValues: [free, pro]}], next: test}
          test: {type: condition, expression: "'${dictionary.plan}' === 'pro' || '${dictionary.plan}' === ''"}
    expect:
      findings: []
  - name: a condition does not chain comparisons
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test: {type: condition, expression: "1 < ${dictionary.n} < 3"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "does not chain"}}]
  - name: a longer chain is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test: {type: condition, expression: "0 < 1 < ${dictionary.n} < 3"}
    expect:
      findings: [impossible-comparison]
  - name: an expression does
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ 1 < dictionary.n < 3 }} && (1 < ${dictionary.n}) < 1"}
    expect:
      findings: []
  - name: an alternative with no comparison
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ dictionary.n == 1 or 2 }} && (${dictionary.n} === 'a' || ${dictionary.n} === 'b' || 'c')"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "compared with nothing"}}, {code: impossible-comparison, message: {$contains: "compared with nothing"}}]
  - name: a fallback is no such alternative
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: tell}
          tell: {type: say, text: "{{ dictionary.n == 1 or dictionary.n == 2 }} {{ dictionary.n or 2 }} {{ dictionary.n == 'a' and 'b' or 'c' }}"}
    expect:
      findings: []
  - name: an array is always true in a condition
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: test}
          test: {type: condition, expression: "!${dictionary.rows}"}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: "even an empty one"}}]
  - name: an optional array may be tested for being there
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array}], next: test}
          test: {type: condition, expression: "!${dictionary.rows}"}
    expect:
      findings: []
  - name: so may any array before a closer test
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: test}
          test: {type: condition, expression: "!${dictionary.rows} || {{ not dictionary.rows }}"}
    expect:
      findings: []
