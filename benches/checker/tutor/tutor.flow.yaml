flow: Tutor
description: Sets one exercise for each message, and remembers the student's progress.
variables:
  - {name: subject, dataType: string, enumValues: [algebra, python], defaultValue: algebra}
defaults:
  agent: {model: claude-haiku-4-5, history: false}
nodes:
  main: {type: start, label: Main, next: returning, onError: trouble}
  returning: {type: condition, expression: "{{ sys.exists('conv', 'student') }}", onTrue: pick, onFalse: meet}
  meet:
    type: ask
    prompt: Welcome to the course. What is your name?
    extract: [{name: first_name, dataType: string, isRequired: true}]
    next: enrol
  enrol:
    type: var
    set:
      conv.student: {name: "{ first_name.title() }", level: 1}
      conv.streak: 0
    next: pick
  # The cases cover the enum, so one of them always sets `style`.
  pick:
    type: switch
    cases:
      - {when: "{{ subject == 'algebra' }}", next: algebra}
      - {when: "{{ subject == 'python' }}", next: python}
  algebra:
    type: var
    set:
      style: 'Write formulas in LaTeX, such as $\frac{a}{b}$, $x^{2}$ or $\text{level}_{n}$.'
    next: invent
  python:
    type: var
    set:
      style: |-
        Show code in a fence, like this:
        ```python
        print(f"Hello {first_name}", {"level": 1})
        ```
    next: invent
  invent:
    type: agent
    prompts:
      - {role: system, file: prompts/exercise.md}
      - role: user
        content: Set one exercise for level {{ conv.student.level }} now.
    extract:
      - {name: exercise, dataType: string, isRequired: true}
      - {name: solution, dataType: string, isRequired: true}
      - {name: hint, dataType: string}
    next: pose
  pose:
    type: ask
    prompt: "{{ exercise }}{{ ' Hint: ' + hint if hint else '' }}"
    extract: [{name: answer, dataType: string, defaultValue: no answer}]
    next: mark
  mark:
    type: agent
    prompts:
      - role: user
        content: The solution is {{ solution }}, and the student wrote {{ answer.strip() }}. Mark it.
    extract:
      - {name: verdict, dataType: string, isRequired: true, enumValues: [correct, close, wrong]}
      - {name: feedback, dataType: string}
    next: record
  record:
    type: var
    set:
      conv.streak: "{ conv.streak + 1 if verdict == 'correct' else 0 }"
      agent.attempts: "{ (agent.attempts if sys.exists('agent', 'attempts') else 0) + 1 }"
    next: promoted
  promoted: {type: condition, expression: "{{ conv.streak == 2 }}", onTrue: promote, onFalse: tell}
  promote:
    type: var
    set:
      conv.student.level: "{ conv.student.level + 1 }"
      conv.streak: 0
    next: tell
  tell:
    type: say
    text: "{{ conv.student.name }}, attempt {{ agent.attempts }} was {{ verdict }}. {{ (feedback or 'Go on.').strip() }}"
  trouble: {type: say, text: "The lesson stopped at {{ exc.node }}. Please try again."}
