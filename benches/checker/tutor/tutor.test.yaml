mocks:
  meet: {result: ann}
  invent: [{result: {exercise: 1 + 1, solution: "2"}}, {result: {exercise: 2 + 2, solution: "4", hint: Count.}}]
  pose: {result: "2"}
  mark: [{result: {verdict: correct}}, {result: {verdict: correct, feedback: Well done.}}]
cases:
  - name: the student is remembered
    turns:
      - {message: Hello, expect: {output: ["Ann, attempt 1 was correct. Go on."]}}
      - {message: More, vars: {subject: python}, expect: {output: ["Ann, attempt 2 was correct. Well done."]}}
  - name: the model fails
    mocks: {invent: {error: refused, details: {status: 400}}}
    expect: {output: [The lesson stopped at invent. Please try again.]}
