mocks:
  calendar: {result: {slot: "2026-03-11"}}
  assess:
    - {match: baker, result: {match: strong, skills: [bread]}}
    - {match: cook, result: {match: fair}}
    - {match: blank, error: refused, details: {status: 400}}
cases:
  - name: the best candidate is invited
    input:
      role: Chef
      invite: true
      candidates: [{name: Bo, resume: cook, referrer: cy}, {name: Ann, resume: baker, years: 9}, {name: Di, resume: blank}]
    expect: {output: ["Dear Ann, please visit us on Wednesday."], result: ["Ann: 9", "Bo: 2"]}
  - name: nobody is invited by default
    input: {role: Chef, candidates: [{name: Bo, resume: cook}]}
    expect: {output: [], result: ["Bo: 0"]}
