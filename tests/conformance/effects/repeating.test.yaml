description: Requests that a retry must not repeat.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, input: [{name: method}], next: call}
      call:
        type: http
        method: ${dictionary.method}
        url: https://shop.example/
        extract: [{name: id, isRequired: true}]
        retry: {attempts: 2}
cases:
  - name: a POST that succeeded is not repeated because its extract failed
    input: {method: post}
    mocks: {call: {result: {}}}
    expect: {error: {type: ValidationError}, requests: [{attempt: 1}]}

  - name: a GET is
    input: {method: GET}
    mocks: {call: [{result: {}}, {result: {id: 1}}]}
    expect: {requests: [{attempt: 1}, {attempt: 2}]}

  - name: a server's wait is honoured up to two minutes
    input: {method: GET}
    mocks: {call: [{error: busy, retryAfterMs: 120000}, {result: {id: 1}}]}
    expect: {requests: [{atMs: 0}, {atMs: 120000}]}

  - name: a longer one fails the node at once
    input: {method: GET}
    mocks: {call: {error: busy, retryAfterMs: 120001}}
    expect: {error: {type: HttpError}, requests: [{attempt: 1}]}
