message: eggs, pan
cases:
  - name: each step feeds the next, and the root agent is not heard in a called flow
    mocks:
      outliner: {result: "Beat\nFry", match: "eggs, pan"}
      polish: {result: "Beat, then fry.", match: "Rewrite these 2 steps:\nBeat\nFry"}
      present: {result: "Omelette: beat, then fry.", match: "Beat, then fry."}
    expect:
      findings: [maybe-unset]
      output: ["Omelette: beat, then fry."]
      dictionary: {notes: "eggs, pan", outline: "Beat\nFry", steps: 2, polished: "Beat, then fry."}

  - name: the gate stops a short outline
    mocks: {outliner: {result: Fry}, ask_for_more: {result: "What else?"}}
    expect: {output: ["What else?"]}

  - name: a wired error edge is taken
    mocks: {outliner: {error: busy}, ask_for_more: {result: "Once more?"}}
    expect: {output: ["Once more?"], nodes: [start, intake, outliner, ask_for_more, end]}
