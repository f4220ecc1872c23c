description: The chat turns that agents read and write.
cases:
  - name: system prompts come first, then the transcript, then the rest
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Welcome, next: first}
          first: {type: agent, prompts: [{role: user, content: One}, {role: system, content: Rules}], next: second}
          second: {type: agent, prompts: [{role: user, content: Two}]}
    message: Hi
    mocks: {first: {result: A}, second: {result: B}}
    expect:
      output: [Welcome, A, B]
      requests:
        - payload:
            messages:
              - {role: system, content: Rules}
              - {role: user, content: Hi}
              - {role: assistant, content: Welcome}
              - {role: user, content: One}
        - payload:
            messages:
              - {role: user, content: Hi}
              - {role: assistant, content: Welcome}
              - {role: user, content: One}
              - {role: assistant, content: A}
              - {role: user, content: Two}

  - name: examples before the history prompt are not remembered
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first:
            type: agent
            prompts:
              - {role: system, content: Rules}
              - {role: user, content: Sample}
              - {role: assistant, content: Sample answer}
              - {role: history}
              - {role: user, content: One}
            next: second
          second: {type: agent, prompts: [{role: history}]}
    message: Hi
    mocks: {first: {result: A}, second: {result: B}}
    expect:
      requests:
        - payload:
            messages:
              - {role: system, content: Rules}
              - {role: user, content: Sample}
              - {role: assistant, content: Sample answer}
              - {role: user, content: Hi}
              - {role: user, content: One}
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: One}, {role: assistant, content: A}]}

  - name: history read and history false add nothing and say nothing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reader}
          reader: {type: agent, history: read, prompts: [{role: user, content: One}], next: blind}
          blind: {type: agent, history: false, prompts: [{role: user, content: Two}], next: last}
          last: {type: agent, prompts: [{role: user, content: Three}]}
    message: Hi
    mocks: {reader: {result: A}, blind: {result: B}, last: {result: C}}
    expect:
      output: [C]
      requests:
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: One}]}
        - payload: {messages: [{role: user, content: Two}]}
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: Three}]}

  - name: say is independent of history
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: quiet}
          quiet: {type: agent, say: false, prompts: [{role: user, content: One}], next: loud}
          loud: {type: agent, history: read, say: true, prompts: [{role: user, content: Two}]}
    mocks: {quiet: {result: A}, loud: {result: B}}
    expect:
      output: [B]
      requests:
        - node: quiet
        - payload: {messages: [{role: user, content: One}, {role: assistant, content: A}, {role: user, content: Two}]}

  - name: each session id has its own transcript
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: agent, sessionId: side, prompts: [{role: user, content: One}], next: root}
          root: {type: agent, prompts: [{role: user, content: Two}], next: again}
          again: {type: agent, sessionId: side, prompts: [{role: user, content: Three}]}
    mocks: {first: {result: A}, root: {result: B}, again: {result: C}}
    expect:
      requests:
        - node: first
        - payload: {messages: [{role: user, content: Two}]}
        - payload: {messages: [{role: user, content: One}, {role: assistant, content: A}, {role: user, content: Three}]}

  - name: the transcript carries over to the next run of a conversation
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, prompts: [{role: system, content: Rules}]}
    mocks: {reply: [{result: A}, {result: B}]}
    turns:
      - message: One
      - message: Two
        expect:
          output: [B]
          requests:
            - payload:
                messages:
                  - {role: system, content: Rules}
                  - {role: user, content: One}
                  - {role: assistant, content: A}
                  - {role: user, content: Two}

  - name: the tool call context diverts answers until it is cleared
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {__callContext: tool}, next: first}
          first: {type: agent, prompts: [{role: user, content: One}], assignTo: dictionary.copy, next: clear}
          clear: {type: assignment, pairs: {__callContext: ""}, next: second}
          second: {type: agent, prompts: [{role: user, content: Two}]}
    message: Hi
    mocks: {first: {result: A}, second: {result: B}}
    expect:
      dictionary: {__callContext: "", copy: A, result: A}
      output: [B]
      requests:
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: One}]}
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: Two}]}
