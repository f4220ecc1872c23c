description: Entries that a model may call.
cases:
  - name: a tool's return value answers the model and stays in the transcript
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, prompts: [{role: user, content: Weather}], tools: [App-Weather], maxToolRounds: 2, next: after, onError: handle}
          after: {type: agent, prompts: [{role: user, content: Thanks}], say: false}
          handle: {type: end, return: "{{ exc.type }}"}
          weather:
            type: start
            label: Weather
            description: Looks outside.
            params: [{name: city, dataType: string, isRequired: true}]
            next: known
          known: {type: condition, expression: "{{ city }} === 'Atlantis'", onTrue: stop, onFalse: note}
          stop: {type: fail, message: No such city}
          note: {type: assignment, pairs: {asked: "{{ city }}"}, next: back}
          back: {type: end, return: "Rain in {{ city }}"}
    mocks:
      reply: [{toolCalls: [{name: App-Weather, args: {city: Oslo}}]}, {result: Wet.}]
      after: {result: Bye}
    expect:
      findings: []
      dictionary: {asked: Oslo}
      output: [Wet.]
      requests:
        - payload:
            tools:
              - name: App-Weather
                description: Looks outside.
                parameters: {$contains: {type: object, properties: {city: {type: string}}, required: [city]}}
        - payload:
            messages:
              - {role: user, content: Weather}
              - $contains: {role: assistant, toolCalls: [$contains: {name: App-Weather, args: {city: Oslo}}]}
              - $contains: {role: tool, name: App-Weather, content: Rain in Oslo}
        - payload:
            messages:
              - {role: user, content: Weather}
              - {role: assistant, content: "", toolCalls: [{name: App-Weather, args: {city: Oslo}, id: call_1_1}]}
              - {role: tool, toolCallId: call_1_1, name: App-Weather, content: Rain in Oslo}
              - {role: assistant, content: Wet.}
              - {role: user, content: Thanks}

  - name: several calls in one round run in order
    files: *flow1
    mocks:
      reply: [{toolCalls: [{name: App-Weather, args: {city: Oslo}}, {name: App-Weather, args: {city: Bern}}]}, {result: Wet.}]
      after: {result: Bye}
    expect:
      dictionary: {asked: Bern}
      requests:
        - node: reply
        - payload: {messages: {$contains: [$contains: {content: Rain in Oslo}, $contains: {content: Rain in Bern}]}}
        - node: after

  - name: a tool's failure answers the model and does not fail the agent
    files: *flow1
    mocks:
      reply: [{toolCalls: [{name: App-Weather, args: {city: Atlantis}}]}, {result: Unknown.}]
      after: {result: Bye}
    expect:
      output: [Unknown.]
      requests:
        - node: reply
        - payload: {messages: {$contains: [$contains: {role: tool, content: {$contains: No such city}}]}}
        - node: after

  - name: arguments that do not fit are reported to the model
    files: *flow1
    mocks:
      reply: [{toolCalls: [{name: App-Weather, args: {}}]}, {result: Where}]
      after: {result: Bye}
    expect:
      dictionary: {}
      requests:
        - node: reply
        - payload: {messages: {$contains: [$contains: {role: tool, content: {$contains: city}}]}}
        - node: after

  - name: the last allowed round may be followed by an answer
    files: *flow1
    mocks:
      reply:
        - toolCalls: [{name: App-Weather, args: {city: Oslo}}]
        - toolCalls: [{name: App-Weather, args: {city: Bern}}]
        - result: Wet.
      after: {result: Bye}
    expect: {output: [Wet.], result: null}

  - name: asking for tools for ever is a ModelError for the handler
    files: *flow1
    mocks:
      reply: {toolCalls: [{name: App-Weather, args: {city: Oslo}}]}
    expect: {result: ModelError, output: [], requests: [{node: reply}, {node: reply}, {node: reply}]}
