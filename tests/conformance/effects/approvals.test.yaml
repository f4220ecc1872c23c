description: A person approves a model's tool call.
message: Refund me.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: help}
      help:
        type: agent
        timeoutMs: 1000
        tools:
          - {tool: refund, approve: supervisor}
          - {tool: "shop/*"}
          - {entry: App-Cancel, approve: user}
      cancel: {type: start, label: Cancel, params: [{name: id, dataType: number, isRequired: true}], next: note}
      note: {type: assignment, pairs: {cancelled: "{{ id }}"}}
mocks:
  help: [{toolCalls: [{name: refund, args: {id: 7, amount: 12}}]}, {result: Done.}]
  refund: {result: paid}
cases:
  - name: yes runs the call once, however long the answer takes
    turns:
      - expect:
          requests: [{kind: model}, {kind: ask}]
          pending:
            - {node: help, to: supervisor, data: {tool: refund, args: {id: 7, amount: 12}}, deadline: null}
      - waitMs: 86400000
        to: help
        answer: "Yes."
        expect:
          output: [Done.]
          requests:
            - {kind: tool, payload: {name: refund, args: {id: 7, amount: 12}}}
            - payload: {messages: {$contains: [$contains: {role: tool, content: paid}]}}

  - name: no tells the model
    turns:
      - {}
      - answer: "no"
        expect:
          requests:
            - payload: {messages: {$contains: [$contains: {content: "Not approved: a person declined this call, so it did not run."}]}}

  - name: a reason reaches the model, also as JSON text
    turns:
      - {}
      - answer: '{"approved": false, "reason": "Too much."}'
        expect:
          requests:
            - payload: {messages: {$contains: [$contains: {content: {$contains: "Their reason: Too much."}}]}}

  - name: corrected arguments are used, and the model is told
    turns:
      - {}
      - answer: {approved: true, args: {id: 7, amount: 5}}
        expect:
          requests:
            - payload: {args: {id: 7, amount: 5}}
            - payload:
                messages:
                  $contains:
                    - $contains: {content: "paid\n\nThe person who approved this call changed its arguments to {\"id\":7,\"amount\":5}."}

  - name: a reply that is no decision is refused, and the question stays open
    turns:
      - {}
      - {answer: maybe, expect: &refused {answerError: {$contains: an approval takes yes}, requests: []}}
      - {answer: {approved: true, arg: {amount: 5}}, expect: *refused}
      - {answer: {args: {amount: 5}}, expect: *refused}
      - {answer: {approved: true, args: 5}, expect: *refused}
      - {answer: true, expect: {output: [Done.]}}

  - name: such a reply from a mock does not run the call
    mocks: {help.approve: {result: maybe}}
    expect:
      requests:
        - {kind: model}
        - {kind: ask}
        - payload: {messages: {$contains: [$contains: {content: {$contains: the call was not approved}}]}}

  - name: each call of a round has its own approval
    mocks:
      help: [{toolCalls: [{name: refund, args: {id: 1}}, {name: refund, args: {id: 2}}]}, {result: Done.}]
    turns:
      - expect: {pending: [{data: {tool: refund, args: {id: 1}}}]}
      - answer: "yes"
        expect:
          requests: [{kind: tool, payload: {args: {id: 1}}}, {kind: ask}]
          pending: [{data: {tool: refund, args: {id: 2}}}]
      - {answer: "no", expect: {requests: [{kind: model}]}}

  - name: a wildcard is no way around an approval
    mocks:
      help: {toolCalls: [{name: shop/refund}]}
    expect:
      requests: [{kind: model}, {kind: ask}]
      pending: [{to: supervisor}]

  - name: the user approves an entry with the next message
    mocks:
      help: [{toolCalls: [{name: App-Cancel, args: {id: 7}}]}, {result: Done.}]
    turns:
      - expect: {pending: [{to: null, data: {tool: App-Cancel, args: {id: 7}}}]}
      - {message: "yes", expect: {dictionary: {cancelled: 7}}}

  - name: an entry's arguments are checked before the question, and after a correction
    mocks:
      help: [{toolCalls: [{name: App-Cancel, args: {id: x}}]}, {toolCalls: [{name: App-Cancel, args: {id: 7}}]}, {result: Done.}]
    turns:
      - expect: {requests: [{kind: model}, {kind: model}, {kind: ask}], status: waiting}
      - {answer: {approved: true, args: {}}, expect: {answerError: {$contains: id}}}
      - {answer: {approved: true, args: {id: "8"}}, expect: {dictionary: {cancelled: 8}}}

  - name: the user sees the arguments in the prompt, and may reply in their own words
    mocks:
      help: [{toolCalls: [{name: App-Cancel, args: {id: 7}}]}, {match: "They said: no, I meant 8", result: Sorry.}]
    turns:
      - expect: {pending: [{prompt: 'Do you approve this call of App-Cancel with {"id":7}?'}]}
      - {message: '{"approved": tru}', expect: {answerError: {$contains: an approval takes yes}}}
      - {message: "no, I meant 8", expect: {output: [Sorry.], dictionary: {}}}

  - name: no call is sent ahead of one that waits for approval
    mocks:
      help: [{toolCalls: [{name: shop/find}, {name: refund}, {name: refund}, {name: shop/mail}]}, {result: Done.}]
      shop/*: {result: ok}
    turns:
      - expect: {requests: [{kind: model}, {payload: {name: shop/find}}, {kind: ask}]}
      - {answer: "yes", expect: {requests: [{payload: {name: refund}}, {kind: ask}]}}
      - {answer: "yes", expect: {requests: [{payload: {name: refund}}, {payload: {name: shop/mail}}, {kind: model}]}}

  - name: the most specific item decides, and another name of a tool is no way around its approval
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            tools:
              - {tool: "shop/*"}
              - {tool: "shop/admin/*", approve: boss}
              - {tool: shop/admin/list}
              - {tool: refund}
              - {tool: bank/refund, approve: bank}
    mocks:
      help: [{toolCalls: [{name: shop/admin/list}, {name: shop/admin/wipe}, {name: refund}]}, {result: Done.}]
      shop/*: {result: ok}
    turns:
      - expect: {requests: [{kind: model}, {payload: {name: shop/admin/list}}, {kind: ask}], pending: [{to: boss}]}
      - {answer: "no", expect: {pending: [{to: bank}]}}
