description: Keys below a variable, and results that are not there.
cases:
  - name: a slip for a declared property, however it is read
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user, isRequired: true, properties: [{name: email}, {name: line1}]}], next: tell}
          tell: {type: say, text: "${dictionary.user.emial} {{ dictionary.user.emal }} {{ dictionary.user['meail'] }} {{ dictionary.user.get('emaail') }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`email`"}}, {code: never-set, help: {$contains: "`email`"}}, {code: never-set, help: {$contains: "`email`"}}, {code: never-set, help: {$contains: "`email`"}}]
  - name: data may have properties that are not declared
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user, properties: [{name: email}, {name: line1}]}], next: tell}
          tell: {type: say, text: "${dictionary.user.email} ${dictionary.user.phone} ${dictionary.user.line2}"}
    expect:
      findings: []
  - name: a slip for a key that the flow wrote
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {order: {total: 1}}, next: tell}
          tell: {type: say, text: "{{ order.totla }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`total`"}}]
  - name: a key that is added, or that one path has, is no slip
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: keep}
          keep: {type: var, set: {order: {item: 1}, row: {item: 1}, row.items: 2}, next: test}
          test: {type: condition, expression: "${dictionary.vip}", onTrue: other, onFalse: tell}
          other: {type: var, set: {order: {items: 1}}, next: tell}
          tell: {type: say, text: "{{ order.items }} {{ order.item }} {{ row.items }}"}
    expect:
      findings: []
  - name: a computed key may be any
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip, isRequired: true}], next: keep}
          keep: {type: var, set: {order: {item: 1}, "order[dictionary.vip]": 2}, next: tell}
          tell: {type: say, text: "{{ order.items }}"}
    expect:
      findings: []
  - name: exc has only its five keys
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: work}
          work: {type: tool, name: work, onError: tell}
          tell: {type: say, text: "{{ exc.msg }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`message`"}}]
  - name: the keys of exc's details are not known
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: work}
          work: {type: tool, name: work, onError: tell}
          tell: {type: say, text: "{{ exc.message }} {{ exc.details.status }}"}
    expect:
      findings: []
  - name: a constant has only its own keys
    files:
      t.flow.yaml: |
        const: {hours: {billing: 9, sales: 8}}
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ const.hours.biling }} {{ const.hours.support }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "did you mean `billing`"}}, {code: never-set, help: {$contains: "`billing` and `sales`"}}]
  - name: a default allows for a key that a constant lacks
    files:
      t.flow.yaml: |
        const: {hours: {billing: 9, sales: 8}}
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ const.hours.billing }} {{ const.hours.get('support', 0) }}"}
    expect:
      findings: []
  - name: a slip for a key of an agent's answer
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, prompts: [{role: user, content: Sort}], extract: [{name: topic}, {name: id, jsonPath: $.order.id}], next: tell}
          tell: {type: say, text: "{{ result.topc }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`topic`"}}]
  - name: the keys that an agent is asked for
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, prompts: [{role: user, content: Sort}], extract: [{name: topic, isRequired: true}, {name: id, jsonPath: $.order.id, isRequired: true}], next: tell}
          tell: {type: say, text: "{{ result.topic }} {{ result.order.id }}"}
    expect:
      findings: []
  - name: the result of a flow with no return
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: tell}
          sub: {type: start, label: Sub, next: done}
          done: {type: end}
          tell: {type: say, text: "{{ result }}"}
    expect:
      findings: [{code: never-set, message: {$contains: "returns nothing"}}]
  - name: an operation on it is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: tell}
          sub: {type: start, label: Sub, next: done}
          done: {type: say, text: Hi}
          tell: {type: say, text: "{{ result.total }}"}
    expect:
      findings: [{code: type-mismatch, help: {$contains: "`{type: end, return: …}`"}}]
  - name: extracting from it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, extract: [{name: total}]}
          sub: {type: start, label: Sub, next: done}
          done: {type: end}
    expect:
      findings: [{code: never-set, message: {$contains: "returns nothing"}}]
  - name: a flow that returns on one path
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: call}
          call: {type: runFlow, flowName: t-Sub, next: tell}
          sub: {type: start, label: Sub, next: done}
          done: {type: condition, expression: $<dictionary.vip>, onTrue: give}
          give: {type: end, return: 1}
          tell: {type: say, text: "{{ result }}"}
    expect:
      findings: []
