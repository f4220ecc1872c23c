description: The requests of `http` nodes, and the results of those that have `fullResponse`.
cases:
  - name: only the secrets in the flow's text are listed
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: given}], next: a}
          a:
            type: http
            url: https://shop.example/
            query: {key: {secret: shop_key}}
            json:
              auth: [{secret: KEY, origins: [https://shop.example]}]
              given: $<dictionary.given>
              guess: {secret: blue}
              hook: {url: a, secret: ABC}
              pin: {secret: "1234"}
              login: {secret: abc123, origin: web}
              word: {secret: "{{ 'BLUE' }}"}
              named: {secret: shop_key, prefix: ""}
    input: {given: {secret: KEY}}
    mocks: {a: {result: 1}}
    expect:
      findings: [{code: ambiguous-secret, line: 10}]
      requests:
        - payload:
            method: POST
            json:
              auth: [{secret: KEY, prefix: ""}]
              given: {secret: KEY}
              guess: {secret: blue}
              hook: {url: a, secret: ABC}
              pin: {secret: "1234"}
              login: {secret: abc123, origin: web}
              word: {secret: BLUE}
              named: {secret: shop_key, prefix: ""}
            secrets:
              /query/key: {secret: shop_key, prefix: ""}
              /json/auth/0: {secret: KEY, prefix: "", origins: [https://shop.example]}
              /json/named: {secret: shop_key, prefix: ""}

  - name: a mock gives only the parts of a full response that matter
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: none}
          none: {type: var, set: {all: []}, next: each}
          each: {type: for, each: n, in: [1, 2, 3, 4], body: a, next: done}
          a: {type: http, url: "https://shop.example/{{ n }}", fullResponse: true, next: keep}
          keep: {type: var, set: {all: "{ all + [result] }"}, next: each.continue}
          done: {type: end, return: "{ all }"}
    mocks:
      a:
        - result: {status: 204}
        - result: {headers: {X-Total: 7}, body: [1]}
        - result: {status: shipped}
        - result: [1]
    expect:
      result:
        - {status: 204, headers: {}, body: null}
        - {status: 200, headers: {x-total: "7"}, body: [1]}
        - {status: 200, headers: {}, body: {status: shipped}}
        - {status: 200, headers: {}, body: [1]}

  - name: the checker knows the bodies and the full response
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: url}], next: a}
          a: {type: http, url: "https://shop.example/", json: 1, form: {a: 1}, next: b}
          b: {type: http, url: "https://shop.example/", file: logo.png, next: c}
          c: {type: http, url: $<dictionary.url>, multipart: {a: [{secret: KEY}]}, fullResponse: true, next: d}
          d: {type: end, return: "{ [result.stauts, result.status.upper()] }"}
    expect:
      findings:
        - {code: invalid-value, message: "an `http` node has one body, so it takes `json` or `form`, not both"}
        - {code: type-mismatch, message: "`file` needs a file, not text"}
        - {code: secret-origin, line: 5}
        - {line: 6, help: "did you mean `status`?"}
        - {code: type-mismatch, line: 6}
