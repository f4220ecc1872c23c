description: A file's `defaults` gives field values by node type.
cases:
  - name: a node's own field replaces the default whole, and null removes it
    files:
      t.flow.yaml: |
        defaults:
          http: {url: "https://shop.example/", headers: &common {A: "1"}}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: http, next: b}
          b: {type: http, headers: {B: "2"}, next: c}
          c: {type: http, headers: null, next: d}
          d: {type: http, headers: {<<: *common, B: "2"}}
    mocks: {a: {result: 1}, b: {result: 1}, c: {result: 1}, d: {result: 1}}
    expect:
      findings: []
      requests:
        - {payload: {url: "https://shop.example/", headers: {A: "1"}}}
        - {payload: {headers: {B: "2"}}}
        - {payload: {headers: {}}}
        - {payload: {headers: {A: "1", B: "2"}}}

  - name: defaults stay in their file
    files:
      a.flow.yaml: "{defaults: {say: {text: hi}}, nodes: {main: {type: start, label: Main, next: a}, a: {type: say}}}"
      b.flow.yaml: "nodes: {main: {type: start, label: Main, next: a}, a: {type: say}}"
    expect:
      findings: [{code: missing-field, file: b.flow.yaml}]

  - name: a default handler does not handle its own errors
    files:
      t.flow.yaml: |
        defaults:
          tool: {name: t, onError: log}
        nodes:
          main: {type: start, label: Main, next: work}
          work: {type: tool}
          log: {type: tool, next: page}
          page: {type: tool}
    mocks: {work: {error: first}, log: {result: 1}, page: {error: second}}
    expect:
      nodes: [main, work, log, page]
      error: {message: second}

  - name: a model of another provider does not get the default provider
    files:
      t.flow.yaml: |
        defaults:
          agent: {provider: anthropic, model: claude-haiku-4-5, maxTokens: 9, prompts: [{role: user, content: Hi}]}
        nodes:
          main: {type: start, label: Main, next: same}
          same: {type: agent, model: tuned-for-us, next: other}
          other: {type: agent, model: gpt-5-mini}
    mocks:
      same: {match: '"provider":"anthropic"', result: a}
      other: [{match: '"provider"', error: it has a provider}, {result: b}]
    expect:
      output: [a, b]
      requests: [{payload: {model: tuned-for-us}}, {payload: {model: gpt-5-mini, maxTokens: 9}}]

  - name: the default key goes only to the default server
    files:
      t.flow.yaml: |
        defaults:
          agent:
            provider: openai
            baseUrl: http://localhost:1/v1
            apiKey: {secret: KEY}
            options: {top_k: 1}
            toolChoice: required
            prompts: [{role: user, content: Hi}]
        nodes:
          main: {type: start, label: Main, next: same}
          same: {type: agent, model: claude-haiku-4-5, next: server}
          server: {type: agent, model: llama, baseUrl: "http://localhost:2/v1", next: vendor}
          vendor: {type: agent, provider: anthropic, model: claude-haiku-4-5}
    mocks:
      same: {match: KEY, result: a}
      server: [{match: KEY, error: it has the key}, {result: b}]
      vendor: [{match: KEY, error: key}, {match: localhost, error: address}, {match: top_k, error: options}, {result: c}]
    expect:
      findings: []
      output: [a, b, c]

  - name: a secret for the default url does not go to another origin
    files:
      t.flow.yaml: |
        defaults:
          http: {url: "https://shop.example/a", headers: {Key: {secret: KEY}}, json: {a: 1}}
        nodes:
          main: {type: start, label: Main, next: same}
          same: {type: http, url: "https://shop.example/b", next: other}
          other: {type: http, url: "https://other.example/a", method: GET}
    mocks:
      same: {result: 1}
      other: [{match: '"json"', error: it has a body}, {result: 1}]
    expect:
      requests: [{payload: {headers: {Key: {secret: KEY, prefix: ""}}}}, {payload: {headers: {}}}]

  - name: a default secret with no origins may reach only one origin
    files:
      t.flow.yaml: |
        const: {orders: "https://Shop.example:443/orders"}
        defaults:
          http: {headers: &keyed {Key: {secret: A}}, query: {key: {secret: B}}}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: http, url: "https://shop.example/a", next: b}
          b: {type: http, url: "{{ const.orders }}/1", next: c}
          c: {type: http, url: "https://other.example/", headers: null, next: d}
          d: {type: http, url: "http://shop.example/", query: null, next: e}
          e: {type: http, url: "https://other.example/", query: null, headers: *keyed}
      u.flow.yaml: |
        variables: [{name: shop, defaultValue: a}, {name: other, defaultValue: b}]
        defaults:
          http: {headers: {Key: {secret: A}}}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: http, url: "{{ shop }}/a", next: b}
          b: {type: http, url: "{{ shop + '/b' }}", next: c}
          c: {type: http, url: "{{ other }}/a"}
      v.flow.yaml: |
        defaults:
          http: {headers: {Key: {secret: A, origins: [https://a.example, https://b.example]}}}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: http, url: "https://a.example/", next: b}
          b: {type: http, url: "https://b.example/"}
    expect:
      findings:
        - {code: secret-origin, line: 8, message: "the default secret `B` would be sent to a second origin"}
        - {code: secret-origin, line: 9, message: "the default secret `A` would be sent to a second origin"}
        - {code: secret-origin, file: u.flow.yaml, line: 8}

  - name: a default apiKey may reach only one provider
    files:
      t.flow.yaml: |
        defaults:
          agent: {apiKey: {secret: KEY}}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: agent, model: claude-big, next: b}
          b: {type: agent, model: claude-small, next: c}
          c: {type: agent, model: gpt-5-mini}
    expect:
      findings: [{code: secret-origin, line: 7}]

  - name: arguments and code belong to the default that they were written for
    files:
      t.flow.yaml: |
        defaults:
          tool: {name: search, args: {limit: 3}}
          script: {file: a.js}
        nodes:
          main: {type: start, label: Main, next: same}
          same: {type: tool, name: search, next: other}
          other: {type: tool, name: count, next: own}
          own: {type: script, code: "export const exec = () => 2", next: done}
          done: {type: end, return: "{ result }"}
      a.js: export const exec = () => 1
    mocks: {same: {result: 1}, other: {result: 1}}
    expect:
      result: 2
      requests: [{payload: {args: {limit: 3}}}, {payload: {args: {}}}, {node: own}]

  - name: a mistake is reported once, whether two nodes use it or none
    files:
      t.flow.yaml: |
        defaults:
          tool: {timeoutMs: soon, nmae: t}
          say: {text: "{{ lenght(1) }}", onError: nowhere}
          runFlow: {flowName: t-Nope}
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: tool, next: b}
          b: {type: tool}
    expect:
      findings:
        - {code: invalid-value, line: 2, column: 21, message: "expected a whole number of 1 or more in `timeoutMs`, found text"}
        - {code: unknown-field, line: 2, column: 27}
        - {line: 3, column: 19}
        - {code: unknown-node, line: 3}
        - {code: unknown-flow, line: 4}

  - name: the names and origins in a default that no node uses are checked
    files:
      t.flow.yaml: |
        const: {shop: a}
        defaults:
          say: {text: "{{ const.shpo }} {{ nmae }} {{ const.shop }} {{ current_date }} {{ [n for n in result] }}"}
          http: {query: {key: {secret: KEY, origins: [shop.example]}}}
        nodes:
          main: {type: start, label: Main}
    expect:
      findings:
        - {message: "there is no constant named `shpo`"}
        - {message: "there is no variable named `nmae`"}
        - {message: this is not an origin}

  - name: what belongs to one node cannot have a default
    files:
      t.flow.yaml: |
        defaults:
          start: {label: Main}
          say: {type: say, next: main}
          agnet: {}
          timeoutMs: 5
          tool: 5
        nodes:
          main: {type: start, label: Main}
    expect:
      findings:
        - {code: unknown-field, message: "`label` cannot have a default"}
        - {code: unknown-field, message: "`type` cannot have a default"}
        - {code: unknown-field, message: "`next` cannot have a default"}
        - {code: unknown-field, help: "did you mean `agent`?"}
        - {code: unknown-field, help: {$contains: listed by node type}}
        - {code: invalid-value, line: 6}

  - name: a finding that holds for one node names it
    files:
      t.flow.yaml: |
        defaults:
          say: {text: "{{ name }}"}
        nodes:
          main: {type: start, label: Main, next: early}
          early: {type: say, next: set}
          set: {type: var, set: {name: Ann}, next: late}
          late: {type: say}
    expect:
      findings:
        - {code: unset-variable, line: 2, column: 19, message: "`name` is read before anything sets it (in the node `early`)"}
