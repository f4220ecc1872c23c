cases:
  - name: branches share only the session, and clones replace their elements
    message: One||Two
    mocks:
      tone_reviewer: {result: calm, delayMs: 50}
      fact_checker: {result: sound, delayMs: 10}
      grader: [{result: A, match: <One>}, {result: C, match: <>}, {result: B, match: <Two>}]
      editor: {result: Publish it., match: "Tone: calm (finding). Facts: sound (finding). Paragraphs: [A][C][B]"}
    expect:
      output: [Publish it.]
      dictionary:
        paragraphs: [{text: One, grade: A}, {grade: C}, {text: Two, grade: B}]
        paragraph: {text: Two, grade: B}
        report: "[A][C][B]"
      requests:
        $contains:
          - {node: tone_reviewer, atMs: 0}
          - {node: fact_checker, atMs: 0}
          - node: grader
            payload: {messages: [{role: system, content: Grade from A to C.}, {role: user, content: <One>}]}
