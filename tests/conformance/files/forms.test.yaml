description: Names of entries, and the ways in which a file may be written.
cases:
  - name: the file name gives the controller, with an underscore for a hyphen
    files: &flow1
      sub/order-desk.v2.flow.yml: |
        nodes:
          main: {type: start, label: Main, next: stop}
          stop: {type: fail, message: here}
    entry: order_desk-Main
    expect: {error: {flow: order_desk-Main}}

  - name: an entry that does not exist is refused
    files: *flow1
    entry: order_desk-Other
    expect: {startError: {$contains: order_desk-Other}}

  - name: flow names the controller, and each file has its own node ids
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: Billing-Charge card, next: done}
          done: {type: end, return: "{{ result }}"}
      other.flow.yaml: |
        flow: Billing
        nodes:
          main: {type: start, label: Charge card, next: done}
          done: {type: end, return: charged}
    expect: {result: charged, findings: []}

  - name: JSON is read by the same rules
    files:
      App.flow.json: |
        {
          "$schema": "flow.schema.json",
          "nodes": {
            "main": {"type": "start", "label": "Main", "input": [{"name": "n"}], "next": "done"},
            "done": {"type": "end", "return": ["\u0024{dictionary.n}", "\ud83d\ude00\/", 1e2]}
          }
        }
    input: {n: 2}
    expect: {result: [2, 😀/, 100]}

  - name: node ids may be numbers
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: 1}
          1: {type: say, text: one, next: "2"}
          2: {type: end}
    expect: {nodes: [main, "1", "2"], findings: []}

  - name: comments, markers, anchors, descriptions and positions change nothing
    files:
      App.flow.yaml: |
        %YAML 1.2
        ---
        description: Says it twice.  # and no more
        nodes:

          main: {type: start, label: Main, position: {x: 10, y: 20.5}, next: one}
          one: {type: say, description: "${not} {{ a template", text: &greeting Grüß Gott, next: two}
          two: {type: say, text: *greeting}
        ...
    expect: {output: [Grüß Gott, Grüß Gott], findings: []}

  - name: a byte order mark and CRLF change nothing
    files:
      App.flow.yaml: "\ufeffnodes:\r\n  main: {type: start, label: Main, next: tell}\r\n  tell:\r\n    type:\tsay\r\n    text: |\r\n      one\r\n      two\r\n"
    expect: {output: ["one\ntwo\n"], findings: []}
