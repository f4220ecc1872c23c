entry: Project-Start
message: Hello
cases:
  - name: a script tool gets the model's arguments and the caller's dictionary, and its prompt is the result
    mocks:
      shopkeeper:
        - toolCalls: [{name: Tools-Stock for shopkeeper, args: {context: " dill ", packet: large}}]
        - {result: We have it., match: shopkeeper may have a large packet of dill}
    expect: {findings: [], output: [We have it.], dictionary: {lookedUp: dill}}

  - name: a tool that throws or files nothing gives no response, and an earlier reply is not used again
    mocks:
      shopkeeper:
        - toolCalls:
            - {name: Tools-Stock for shopkeeper, args: {context: dill}}
            - {name: Tools-Frost Warning, args: {context: now}}
            - {name: Tools-Frost Warning, args: {}}
        - result: I do not know.
    expect:
      output: [I do not know.]
      requests:
        $contains:
          - payload:
              messages:
                $contains:
                  - $contains: {content: shopkeeper may have a plain packet of dill}
                  - $contains: {content: No tool response}
                  - $contains: {content: No tool response}

  - name: a flow tool's agent calls a tool of its own, learns what that changed in its prompt, and keeps a history
    mocks:
      shopkeeper:
        - toolCalls: [{name: Tools-Ask Gardener, args: {context: "What likes shade?"}}]
        - {result: Try mint., match: "The gardener says: Mint."}
        - toolCalls: [{name: Tools-Ask Gardener, args: {context: "And sun?"}}]
        - {result: Try sage., match: "The gardener says: Sage."}
      gardener:
        - {toolCalls: [{name: Tools-Stock for gardener, args: {context: mint}}], match: "What likes shade?"}
        - result: Mint.
          match: "gardener may have a plain packet of mint\n\nIn your instructions, the value of dictionary.lookedUp is now:\nmint"
        - {result: Sage., match: Mint.}
    turns:
      - expect: {output: [Try mint.], dictionary: {lookedUp: mint}}
      - {message: More, expect: {output: [Try sage.]}}

  - name: clones that call one tool at once each get their own result
    entry: Order-Start
    mocks:
      buyer:
        - {toolCalls: [{name: Tools-Stock for buyer, args: {context: dill}}], match: dill}
        - {toolCalls: [{name: Tools-Stock for buyer, args: {context: sage}}], match: sage}
        - {result: Dill is in., match: packet of dill}
        - {result: Sage is in., match: packet of sage}
    expect:
      dictionary:
        plants: [{plant: dill, lookedUp: dill, report: Dill is in.}, {plant: sage, lookedUp: sage, report: Sage is in.}]

  - name: the spare agent answers the message once, and its error is the answer if it fails too
    mocks: {shopkeeper: {error: down}, spare: [{result: Welcome.}, {error: also down}]}
    turns:
      - expect:
          output: [Welcome.]
          requests:
            - {node: shopkeeper}
            - {node: spare, payload: {effort: low, messages: [$contains: {role: system}, {role: user, content: Hello}]}}
      - {message: Again, expect: {output: [also down]}}

  - name: a long history is summarised, by the spare summarizer if the spare agent takes over
    conversation:
      transcript:
        - {role: user, content: q1}
        - {role: user, content: q2}
        - {role: user, content: q3}
        - {role: user, content: q4}
        - {role: user, content: q5}
        - {role: user, content: q6}
        - {role: user, content: q7}
        - {role: user, content: q8}
        - {role: user, content: q9}
        - {role: user, content: q10}
        - {role: user, content: q11}
        - {role: user, content: q12}
        - {role: user, content: q13}
        - {role: user, content: q14}
        - {role: user, content: q15}
        - {role: user, content: q16}
        - {role: user, content: q17}
        - {role: user, content: q18}
        - {role: user, content: q19}
        - {role: user, content: q20}
        - {role: user, content: q21}
    mocks:
      shopkeeper.summary: {error: down}
      shopkeeper: {error: down}
      spare.summary: {result: They grow dill.}
      spare: {result: Yes., match: They grow dill.}
    expect:
      output: [Yes.]
      requests:
        - payload: {summary: true, model: claude-haiku-4-5, maxTokens: 1500}
        - payload: {summary: null, model: claude-haiku-4-5}
        - payload: {summary: true, model: gpt-5-nano, messages: {$contains: [{role: system, content: Keep the plants' names.}]}}
        - payload: {model: gpt-5-mini}
