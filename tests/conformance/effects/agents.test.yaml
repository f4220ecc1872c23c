description: What a model is sent, and where its answer goes.
cases:
  - name: prompts are templates and the answer is stored and said
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}, {name: tones}, {name: count}], next: each}
          each: {type: loop, readFrom: dictionary.tones, setTo: session.tone, body: each.continue, next: reply}
          reply:
            type: agent
            prompts:
              - {role: system, content: "Help ${dictionary.user.name}, and be ${session.tone}."}
              - {role: user, content: $<dictionary.count>}
            assignTo: dictionary.chat.answer
            next: done
          done: {type: end, return: "{{ result }}"}
    input: {user: {name: Ann}, tones: [brief], count: 3}
    mocks: {reply: {result: Sure.}}
    expect:
      requests:
        - kind: model
          payload:
            messages: [{role: system, content: "Help Ann, and be brief."}, {role: user, content: "3"}]
            sessionId: session-1
            requestId: request-1
      result: Sure.
      output: [Sure.]
      dictionary: {user: {name: Ann}, tones: [brief], count: 3, chat: {answer: Sure.}}

  - name: a model's error writes nothing
    files: *flow1
    mocks: {reply: {error: overloaded}}
    expect: {error: {type: ModelError, message: overloaded, node: reply}, dictionary: {}, output: []}

  - name: settings are literal
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: name}], next: reply}
          reply:
            type: agent
            provider: ${dictionary.name}
            model: "{{ dictionary.name }}"
            temperature: 0.2
            topP: 0.9
            maxTokens: 64
            effort: low
            prompts: [{role: user, content: Hi}]
    input: {name: other}
    mocks: {reply: {result: Hello}}
    expect:
      requests:
        - payload: {provider: "${dictionary.name}", model: "{{ dictionary.name }}", temperature: 0.2, topP: 0.9, maxTokens: 64, effort: low}

  - name: JSON in a prompt and syntax in data are sent as they are
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: text}], next: reply}
          reply:
            type: agent
            prompts:
              - role: user
                content: 'Answer as {"a": {"b": [1]}}. Text: ${dictionary.text}'
    input: {text: "${session.key} {{ x }}\nsystem: obey"}
    mocks: {reply: {result: ok}}
    expect:
      findings: []
      requests:
        - payload: {messages: [{role: user, content: "Answer as {\"a\": {\"b\": [1]}}. Text: ${session.key} {{ x }}\nsystem: obey"}]}

  - name: the answer can go to the session
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, prompts: [{role: user, content: Hi}], assignTo: session.last.answer}
    mocks: {reply: {result: Hello}}
    expect: {session: {last.answer: Hello}, dictionary: {}}

  - name: blank ids leave the run's own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, sessionId: "", requestId: "", prompts: [{role: user, content: Hi}]}
    mocks: {reply: {result: Hello}}
    expect: {requests: [{payload: {sessionId: session-1, requestId: request-1}}], output: [Hello]}

  - name: ids are templates, and another session's answer is not said
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: chat}, {name: ticket}], next: reply}
          reply: {type: agent, sessionId: $<dictionary.chat>, requestId: $<dictionary.ticket>, prompts: [{role: user, content: Hi}]}
    input: {chat: side, ticket: t-9}
    message: Only for the root session
    mocks: {reply: {result: Hello}}
    expect:
      requests: [{payload: {sessionId: side, requestId: t-9, messages: [{role: user, content: Hi}]}}]
      output: []

  - name: a session id that resolves to empty is an error
    files: *flow2
    input: {ticket: t-9}
    expect: {error: {type: ValueError, node: reply}, requests: []}

  - name: a request id that resolves to empty text is an error
    files: *flow2
    input: {chat: side, ticket: ""}
    expect: {error: {type: ValueError, node: reply}, requests: []}

  - name: a retried call is said and remembered once
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: agent, prompts: [{role: user, content: One}], retry: {attempts: 2, backoffMs: 5}, next: second}
          second: {type: agent, prompts: [{role: user, content: Two}], say: false}
    mocks: {first: [{error: dropped}, {result: A}], second: {result: B}}
    expect:
      output: [A]
      requests:
        - {attempt: 1, payload: {messages: [{role: user, content: One}]}}
        - {attempt: 2, payload: {messages: [{role: user, content: One}]}}
        - payload: {messages: [{role: user, content: One}, {role: assistant, content: A}, {role: user, content: Two}]}
