description: Paths that no run can take, and one finding for one mistake.
cases:
  - name: two conditions that test the same flag
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: invite, dataType: boolean, isRequired: true}], next: first}
          first: {type: condition, expression: $<dictionary.invite>, onTrue: find, onFalse: call}
          find: {type: var, set: {slot: noon}, next: call}
          call: {type: runFlow, flowName: t-Sub, next: second}
          second: {type: condition, expression: $<dictionary.invite>, onTrue: tell}
          tell: {type: say, text: "{{ slot }}"}
          sub: {type: start, label: Sub, next: set}
          set: {type: assignment, pairs: {other: true}}
    expect:
      findings: []

  - name: a call between them changes the flag
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: invite, dataType: boolean, isRequired: true}], next: first}
          first: {type: condition, expression: $<dictionary.invite>, onTrue: find, onFalse: call}
          find: {type: var, set: {slot: noon}, next: call}
          call: {type: runFlow, flowName: t-Sub, next: second}
          second: {type: condition, expression: $<dictionary.invite>, onTrue: tell}
          tell: {type: say, text: "{{ slot }}"}
          sub: {type: start, label: Sub, next: set}
          set: {type: assignment, pairs: {invite: true}}
    expect:
      findings: [maybe-unset]

  - name: a switch that covers an enum
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: gold}, {when: "${dictionary.tier} === 'basic'", next: basic}], next: tell}
          gold: {type: var, set: {rate: 2}, next: tell}
          basic: {type: var, set: {rate: 1}, next: tell}
          tell: {type: say, text: "{{ rate }}"}
    expect:
      findings: []

  - name: a switch that leaves a choice out
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic, trial]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: gold}, {when: "${dictionary.tier} === 'basic'", next: basic}], next: tell}
          gold: {type: var, set: {rate: 2}, next: tell}
          basic: {type: var, set: {rate: 1}, next: tell}
          tell: {type: say, text: "{{ rate }}"}
    expect:
      findings: [maybe-unset]

  - name: a case that an earlier one takes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: done}, {when: "${dictionary.tier} === 'gold'", next: done}]}
          done: {type: end}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: an earlier case}}]

  - name: a lost edge is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: say, text: One}
          two: {type: say, text: Two, next: three}
          three: {type: say, text: Three, next: four}
          four: {type: end}
    expect:
      findings: [{code: unreachable, message: "the node `two` can never run, and nor can the 2 nodes after it"}]

  - name: a key that nothing sets is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: say, text: "${dictionary.guest}", next: two}
          two: {type: say, text: "${dictionary.guest}"}
    expect:
      findings: [{code: never-set, line: 3}]

  - name: forgotten braces are one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {count: 1}, next: add}
          add: {type: var, set: {total: "count + 1"}, next: tell}
          tell: {type: say, text: "{{ total - 1 }} {{ total > 2 }}"}
    expect:
      findings: [{code: type-mismatch, line: 4}]
      rendered: ""

  - name: a misspelt function with a key is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ osrted([1], key=lambda n: -n) }}"}
    expect:
      findings: [unset-variable]
