description: How much of the transcript an agent sends, and the summary of the rest.
message: q4
conversation:
  transcript:
    - {role: user, content: q1}
    - {role: assistant, content: a1}
    - {role: user, content: q2}
    - {role: assistant, content: "", toolCalls: [{id: c, name: find, args: {id: 7}}]}
    - {role: tool, toolCallId: c, name: find, content: lost}
    - {role: assistant, content: a2}
    - {role: user, content: q3}
    - {role: assistant, content: a3}
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: help}
      help:
        type: agent
        model: big
        temperature: 1
        prompts: [{role: system, content: Help.}]
        history: {maxTurns: 3, summarize: true}
        retry: {attempts: 2}
mocks:
  help: {result: a}
cases:
  - name: maxTurns sends whole turns, and the transcript keeps the others
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, history: {maxTurns: 3}, next: all}
          all: {type: agent, history: read}
    mocks: {all: {result: b}}
    expect:
      findings: []
      requests:
        - payload:
            messages:
              - {role: user, content: q2}
              - $contains: {role: assistant}
              - $contains: {role: tool}
              - {role: assistant, content: a2}
              - {role: user, content: q3}
              - {role: assistant, content: a3}
              - {role: user, content: q4}
        - payload: {messages: {$contains: [{role: user, content: q1}]}}

  - name: maxTokens never splits a turn, and always sends the current one
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, history: {maxTokens: 30, readOnly: true}, next: least}
          least: {type: agent, history: {maxTokens: 1}}
    mocks: {least: {result: b}}
    expect:
      output: [b]
      requests:
        - payload: {messages: [{role: user, content: q3}, {role: assistant, content: a3}, {role: user, content: q4}]}
        - payload: {messages: [{role: user, content: q4}]}

  - name: maxTokens counts a text file by its size
    conversation:
      transcript:
        - {role: user, content: q1, files: [{name: a.json, mediaType: application/json, data: IlRoZSB0ZXh0IG9mIHRoaXMgZmlsZSBoYXMgNDAgYnl0ZXMuIG9rIg==}]}
        - {role: assistant, content: a1}
        - {role: user, content: q2, files: [{name: b.json, mediaType: application/json, data: e30=}]}
        - {role: assistant, content: a2}
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, history: {maxTokens: 35}}
    expect:
      requests:
        - payload: {messages: [{$contains: {content: q2}}, {role: assistant, content: a2}, {role: user, content: q4}]}

  - name: older turns are folded into a running summary, half of the limit at a time
    mocks: {help.summary: [{result: S1}, {result: S2}]}
    turns:
      - expect:
          output: [a]
          requests:
            - payload:
                summary: true
                say: false
                model: big
                messages:
                  - $contains: {role: system}
                  - role: user
                    content: |
                      The conversation to add to the summary:
                      user: q1
                      assistant: a1
                      user: q2
                      assistant called find with {"id":7}
                      find returned: lost
                      assistant: a2
            - payload:
                messages:
                  - {role: system, content: Help.}
                  - {role: system, content: {$contains: S1}}
                  - {role: user, content: q3}
                  - {role: assistant, content: a3}
                  - {role: user, content: q4}
      - message: q5
        expect:
          requests: [payload: {messages: {$contains: [{role: system, content: {$contains: S1}}, {role: user, content: q3}]}}]
      - message: q6
        expect:
          requests:
            - payload:
                messages:
                  - $contains: {role: system}
                  - role: user
                    content: "The summary so far:\nS1\n\nThe conversation to add to the summary:\nuser: q3\nassistant: a3\nuser: q4\nassistant: a\n"
            - payload:
                messages:
                  - {role: system, content: Help.}
                  - {role: system, content: {$contains: S2}}
                  - {role: user, content: q5}
                  - {role: assistant, content: a}
                  - {role: user, content: q6}

  - name: while the summary's model is down, the newest turns are sent, and the next turn catches up
    mocks: {help.summary: [{error: busy}, {match: q1, result: S1}]}
    turns:
      - expect:
          output: [a]
          requests:
            - {payload: {summary: true}}
            - payload: {messages: {$contains: [{role: system, content: Help.}, {role: user, content: q2}]}}
      - message: q5
        expect:
          requests:
            - {payload: {summary: true}}
            - payload: {messages: {$contains: [{role: system, content: {$contains: S1}}, {role: user, content: q4}]}}

  - name: a summary that is blank, cut off or rejected waits for the next turn
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, history: {maxTurns: 2, summarize: {maxTokens: 300}}}
    mocks:
      help.summary:
        - {result: " "}
        - {error: cut off, details: {reason: cutOff}, usage: {inputTokens: 9, outputTokens: 300}}
        - {error: bad request, details: {status: 400}}
        - {result: S1}
    turns:
      - expect: &answered {output: [a], requests: [payload: {summary: true}, payload: {summary: null}]}
      - {message: q5, expect: *answered}
      - {message: q6, expect: *answered}
      - message: q7
        expect:
          requests:
            - payload: {messages: {$contains: [{role: user, content: {$contains: "user: q1"}}]}}
            - payload: {messages: [{role: system, content: {$contains: S1}}, {role: user, content: q7}]}

  - name: a summary request that is too large is made again with fewer turns
    mocks: {help.summary: [{error: too long, details: {reason: context}}, {result: S1}]}
    expect:
      requests:
        - {payload: {summary: true}}
        - payload: {messages: {$contains: [{role: user, content: "The conversation to add to the summary:\nuser: q1\nassistant: a1\n"}]}}
        - payload: {messages: {$contains: [{role: system, content: {$contains: S1}}, {role: user, content: q2}]}}

  - name: turns that the model refuses to summarize do not block the conversation
    mocks: {help.summary: {error: refused, details: {reason: refused}}}
    expect:
      output: [a]
      requests:
        - {payload: {summary: true}}
        - payload: {messages: {$contains: [{role: system, content: {$contains: could not be summarized}}, {role: user, content: q3}]}}

  - name: a summarizer that names only a model stays at the node's server
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            model: big
            baseUrl: https://models.example
            apiKey: {secret: KEY}
            history: {maxTurns: 2, summarize: {model: gpt-oss-20b}}
    mocks: {help.summary: {result: S1}}
    expect:
      requests:
        - payload: {model: gpt-oss-20b, baseUrl: "https://models.example", apiKey: {secret: KEY}}
        - payload: {model: big}

  - name: a summarizer with its own provider gets nothing of the node's server
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            model: big
            baseUrl: https://models.example
            apiKey: {secret: KEY}
            history: {maxTurns: 2, summarize: {provider: openai, model: small, prompt: Keep a log.}}
    mocks: {help.summary: [{match: models.example, error: leaked}, {match: KEY, error: leaked}, {result: S1}]}
    expect:
      requests:
        - payload: {model: small, messages: {$contains: [{role: system, content: Keep a log.}]}}
        - payload: {model: big, baseUrl: "https://models.example", apiKey: {secret: KEY}}
