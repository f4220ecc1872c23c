cases:
  - name: a jump target gives the answer, and the sorter is not heard
    message: " Renew my book "
    mocks: {sorter: {result: loans}, loans_desk: {result: Renewed.}}
    expect:
      findings: []
      output: [Renewed.]
      dictionary: {message: Renew my book, topic: loans}
      requests:
        - {node: read_message}
        - node: sorter
          payload:
            provider: anthropic
            model: claude-haiku-4-5
            temperature: 0.2
            maxTokens: 400
            messages:
              - {role: system, content: "Answer with one word: loans, rooms or other."}
              - {role: user, content: Renew my book}
        - {node: loans_desk}

  - name: a failed agent with no error edge goes on, and leaves its key as it was
    message: Hello
    mocks: {sorter: {error: busy}, general_desk: {result: Hello!}}
    expect: {output: [Hello!], dictionary: {message: Hello, topic: other}}

  - name: a failed script with no error edge stops the path
    expect: {status: done, output: [], nodes: [start, read_message, stop]}

  - name: the history belongs to the agent id, not to the node
    mocks:
      sorter: [{result: other}, {result: rooms}]
      general_desk: {result: Hello!}
      rooms_desk: {result: Room 2 at noon.}
    turns:
      - message: Hello
      - message: A room, please
        expect:
          output: [Room 2 at noon.]
          requests:
            - {node: read_message}
            - {node: sorter}
            - payload:
                messages:
                  - role: system
                    content: "You book study rooms.\n\nConfirm in the form {{room}} at $<time>, and never quote a price."
                  - {role: user, content: Hello}
                  - {role: assistant, content: Hello!}
                  - {role: user, content: "A room, please"}
