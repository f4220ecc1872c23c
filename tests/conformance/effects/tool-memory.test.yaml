description: Tool calls and their results stay in the transcript, however the turn ends.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: help}
      help:
        type: agent
        prompts: [{role: system, content: Help}]
        tools: [App-Refund, App-Quit]
        maxToolRounds: 2
        retry: {attempts: 2}
      refund: {type: start, label: Refund, next: pay}
      pay: {type: tool, name: pay, next: back}
      back: {type: end, return: "{ result }"}
      quit: {type: start, label: Quit, next: stop}
      stop: {type: end, terminate: true}
mocks: {pay: [{result: R-1}, {result: R-2}]}
cases:
  - name: a failed turn keeps its call, once, though it was retried
    mocks: {help: [&call {toolCalls: [{name: App-Refund, args: {}}]}, {error: busy}, {error: busy}, {result: Done.}]}
    turns:
      - message: Refund me
        expect:
          error: {type: ModelError}
          requests:
            - {node: help}
            - {node: pay}
            - {node: help}
            - attempt: 2
              payload:
                messages:
                  - &system {role: system, content: Help}
                  - &first {role: user, content: Refund me}
                  - &called {role: assistant, content: "", toolCalls: [{name: App-Refund, args: {}, id: call_1_1}]}
                  - &paid {role: tool, toolCallId: call_1_1, name: App-Refund, content: R-1}
      - message: Well?
        expect: {requests: [{payload: {messages: [*system, *first, *called, *paid, &second {role: user, content: "Well?"}]}}]}

  - name: the rounds before maxToolRounds stay, and the one that was refused does not
    mocks: {help: [*call, *call, *call, {result: Done.}]}
    turns:
      - {message: Refund me, expect: {error: {type: ModelError}}}
      - message: Well?
        expect:
          requests:
            - payload:
                messages: [*system, *first, *called, *paid, $contains: {role: assistant}, $contains: {content: R-2}, *second]

  - name: calls that the end of the run cancels get a result that says so
    mocks:
      help:
        - toolCalls: [{name: App-Refund, args: {}}, {name: App-Quit, args: {}}, {name: App-Refund, args: {}}]
        - result: Done.
    turns:
      - {message: Refund me, expect: {status: done}}
      - message: Well?
        expect:
          requests:
            - payload:
                messages:
                  - *system
                  - *first
                  - $contains: {role: assistant}
                  - *paid
                  - $contains: {toolCallId: call_1_2, content: {$contains: [Cancelled, may or may not have taken effect]}}
                  - $contains: {toolCallId: call_1_3, content: {$contains: [Cancelled, never started]}}
                  - *second

  - name: a limit that ends the run cancels the call
    mocks: {help: [*call, {result: Done.}]}
    limits: {depth: 0}
    turns:
      - {message: Refund me, expect: {error: {type: LimitError}}}
      - message: Well?
        expect: {requests: [{payload: {messages: [*system, *first, *called, $contains: {content: {$contains: Cancelled}}, *second]}}]}

  - name: a call whose id is blank or already in the conversation gets a new one
    mocks:
      help:
        - toolCalls: [{name: App-Refund, args: {}, id: ""}]
        - result: Done.
        - toolCalls: [{name: App-Refund, args: {}, id: call_1_1}]
        - result: Done.
    turns:
      - {message: Refund me}
      - message: Again
        expect: {requests: {$contains: [{payload: {messages: {$contains: [*paid, $contains: {toolCallId: call_1_1_1, content: R-2}]}}}]}}

  - name: missing set-up inside a tool call ends the run, past every handler
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: user, content: Go}], tools: [App-Refund], onError: back}
          refund: {type: start, label: Refund, next: pay}
          pay: {type: tool, name: pay, onError: back}
          back: {type: end, return: "{ exc.message }"}
    mocks: {help: *call, pay: {error: no server has it, missingSetup: true}}
    expect: {error: {type: ToolError, node: pay}, requests: [{node: help}, {node: pay}]}

  - name: a script sees what was said, and no tool calls
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: user, content: Go}], tools: [App-Refund], next: read}
          read:
            type: script
            code: 'import { getTranscript } from "system/agent"; export function exec() { return getTranscript(); }'
            next: back
          refund: {type: start, label: Refund, next: pay}
          pay: {type: tool, name: pay, next: back}
          back: {type: end, return: "{ result }"}
    mocks: {help: [*call, {result: Done.}]}
    expect: {result: [{role: user, content: Go}, {role: assistant, content: Done.}]}
