description: Tools of the host that a model calls directly.
message: Where is my order?
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: help}
      help:
        type: agent
        timeoutMs: 1000
        tools: [{tool: find}, {tool: "kb/*"}, App-Note]
      note: {type: start, label: Note, next: keep}
      keep: {type: assignment, pairs: {noted: yes}}
cases:
  - name: the request names them, and each call has its own key
    mocks:
      help: [{toolCalls: [{name: find, args: {id: 7}}, {name: find, args: {id: 8}}]}, {result: Found.}]
      find: [{result: {status: lost}}, {result: null}]
    expect:
      findings: []
      output: [Found.]
      requests:
        - {kind: model, key: "run-1:1", payload: {hostTools: [find, kb/*], tools: [$contains: {name: App-Note}]}}
        - {kind: tool, node: help, key: "run-1:2", payload: {name: find, args: {id: 7}}}
        - {kind: tool, node: help, key: "run-1:3", payload: {name: find, args: {id: 8}}}
        - payload:
            messages:
              - {role: user, content: "Where is my order?"}
              - $contains: {role: assistant}
              - {role: tool, toolCallId: call_1_1, name: find, content: '{"status":"lost"}'}
              - {role: tool, toolCallId: call_1_2, name: find, content: "null"}

  - name: the calls of a round overlap, also around an entry, and their results keep their order
    mocks:
      help: [{toolCalls: [{name: find}, {name: App-Note}, {name: kb/search}]}, {result: Found.}]
      find: {result: slow, delayMs: 900}
      kb/search: {result: quick, delayMs: 300}
    expect:
      requests:
        - {atMs: 0}
        - {atMs: 0, payload: {name: find}}
        - {atMs: 0, payload: {name: kb/search}}
        - atMs: 900
          payload:
            messages:
              - $contains: {role: user}
              - $contains: {role: assistant}
              - $contains: {name: find, content: slow}
              - $contains: {name: App-Note}
              - $contains: {name: kb/search, content: quick}

  - name: an error or a timeout of one call goes to the model, and the others finish
    mocks:
      help: [{toolCalls: [{name: find}, {name: kb/search}, {name: kb/read}]}, {result: Sorry.}]
      find: {error: no such order}
      kb/search: {result: late, delayMs: 5000}
      kb/read: {result: text, delayMs: 10}
    expect:
      output: [Sorry.]
      requests:
        - {kind: model}
        - {kind: tool}
        - {kind: tool, cancelled: true}
        - {kind: tool}
        - atMs: 1000
          payload:
            messages:
              $contains:
                - $contains: {content: "ToolError: no such order"}
                - $contains: {content: "TimeoutError: no answer came within 1000 ms; the call may or may not have taken effect"}
                - $contains: {content: text}

  - name: a tool that the node does not list is never called
    mocks:
      help: [{toolCalls: [{name: wipe}, {name: other/search}, {name: kb/}, {name: find, args: [1]}]}, {result: Sorry.}]
    expect:
      requests:
        - {kind: model}
        - payload:
            messages:
              $contains:
                - $contains: {content: 'NameError: there is no tool named "wipe"'}
                - $contains: {content: 'NameError: there is no tool named "other/search"'}
                - $contains: {content: 'NameError: there is no tool named "kb/"'}
                - $contains: {content: "ValidationError: the arguments must be a JSON object"}

  - name: a file in a result goes to the model as a file
    mocks:
      help: [{toolCalls: [{name: find}]}, {result: Seen.}]
      find: {result: {photos: [{name: box.png, mediaType: image/png, data: AAAA}], count: 1}}
    expect:
      requests:
        - {kind: model}
        - {kind: tool}
        - payload:
            messages:
              $contains:
                - $contains:
                    content: '{"photos":[{"name":"box.png","mediaType":"image/png"}],"count":1}'
                    files: [{name: box.png, mediaType: image/png, data: AAAA}]

  - name: a round that is cancelled says which calls may have taken effect
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: both}
          both: {type: parallel, branches: [{flowName: App-Help}, {flowName: App-Fail}], onError: after}
          after: {type: agent, sessionId: work}
          h: {type: start, label: Help, next: help}
          help: {type: agent, sessionId: work, prompts: [{role: user, content: Go}], tools: [{tool: find}, {tool: pay, approve: boss}]}
          f: {type: start, label: Fail, next: wait}
          wait: {type: tool, name: sleep}
    mocks:
      help: {toolCalls: [{name: find}, {name: find}, {name: pay}]}
      find: [{result: late, delayMs: 100}, {result: early}]
      wait: {error: broken, delayMs: 50}
      after: {result: Done.}
    expect:
      requests:
        $contains:
          - $contains:
              node: after
              payload:
                $contains:
                  messages:
                    $contains:
                      - $contains: {content: {$contains: may or may not have taken effect}}
                      - $contains: {content: early}
                      - $contains: {content: "Cancelled: the call was never started."}

  - name: a forced choice holds for the first round only
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, toolChoice: kb/search, tools: [{tool: "kb/*"}]}
    mocks:
      help: [{toolCalls: [{name: kb/search}]}, {match: toolChoice, error: still forced}, {result: Found.}]
      kb/search: {result: text}
    expect:
      output: [Found.]
      requests: [{payload: {toolChoice: {name: kb/search}}}, {kind: tool}, {kind: model}]

  - name: no tool runs if toolChoice is none
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, toolChoice: none, tools: [{tool: find}]}
    mocks: {help: {toolCalls: [{name: find}]}, find: {result: found}}
    expect:
      error: {type: ModelError, message: {$contains: toolChoice}}
      requests: [{kind: model}]
