flow: Main
nodes:
  start:
    type: start
    label: Greet
    next: named
  named:
    type: condition
    expression: "{{ sys.query }}"
    onTrue: greet
    onFalse: invite
  greet:
    type: say
    text: Hello, {{ sys.query }}!
  invite:
    type: say
    text: Hello! Who is there?
