description: Files that a prompt attaches.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, input: [{name: scans, isRequired: true}], next: read}
      read:
        type: agent
        prompts:
          - {role: user, attach: "{{ dictionary.scans }}"}
          - {role: system, content: Read.}
mocks: {read: {result: Read.}}
cases:
  - name: one file
    input: {scans: {name: a.png, mediaType: image/png, data: AAAA, note: mine}}
    expect:
      findings: []
      requests:
        - payload:
            messages:
              - {role: system, content: Read.}
              - {role: user, content: "", files: [{name: a.png, mediaType: image/png, data: AAAA}]}

  - name: a list, in which null is no file
    input: {scans: [&a {name: a.png, mediaType: image/png, data: AAAA}, null, &b {name: b.pdf, mediaType: application/pdf, data: BBBB}]}
    expect:
      requests: [payload: {messages: {$contains: [{role: user, content: "", files: [*a, *b]}]}}]

  - name: a path is not a file
    input: {scans: scans/a.png}
    expect:
      error: {type: TypeError, message: {$contains: attach takes a file}}
      requests: []

  - name: an invalid request that lacked the user's file does not remove it from the conversation
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: guess}
          guess: {type: agent, history: false, prompts: [{role: user, content: Guess.}], next: read}
          read: {type: agent}
    mocks: {guess: [{error: bad setting, details: {status: 400}}, {result: A cat.}], read: {result: A dog.}}
    turns:
      - {attachments: [{name: dog.txt, mediaType: text/plain, data: ZG9n}], expect: {status: failed}}
      - {message: Again, expect: {requests: [{}, payload: {messages: {$contains: [$contains: {files: [$contains: {name: dog.txt}]}]}}]}}
