flow: Project
nodes:
  # Note: Sorts a message to the library desk.
  # What the sorter cannot place goes to the general desk.

  start:
    type: start
    label: Start
    next: read_message
    position: {x: 240, y: 0}

  read_message:
    type: script
    file: scripts/read-message.js
    pairs:
      agent: library-desk
    next: set_topic
    onError: stop
    position: {x: 480, y: 0}

  set_topic:
    type: assignment
    pairs:
      topic: other
    next: sorter
    position: {x: 720, y: 0}

  sorter:
    type: agent
    provider: anthropic
    model: claude-haiku-4-5
    temperature: 0.2
    maxTokens: 400
    prompts:
      - role: system
        content: "Answer with one word: loans, rooms or other."
      - role: user
        content: ${dictionary.message}
    history: false
    assignTo: dictionary.topic
    next: if_topic
    onError: if_topic
    position: {x: 960, y: 0}

  if_topic:
    type: condition
    expression: ${dictionary.topic} == "loans"
    onTrue: jump_to_desks_loans
    onFalse: if_topic_2
    position: {x: 0, y: 160}

  jump_to_desks_loans:
    type: jumpFlow
    flowName: Desks-Loans
    position: {x: 480, y: 160}

  if_topic_2:
    type: condition
    expression: ${dictionary.topic} == 'rooms'
    onTrue: rooms_desk
    onFalse: general_desk
    position: {x: 240, y: 160}

  rooms_desk:
    type: agent
    provider: anthropic
    model: claude-haiku-4-5
    temperature: 0.2
    maxTokens: 400
    prompts:
      - role: system
        content: |-
          You book study rooms.

          Confirm in the form {{ '{{' }}room}} at {{ '$<' }}time>, and never quote a price.
    history:
      maxTurns: 50
    next: end
    onError: rooms_desk_say_error
    position: {x: 720, y: 160}
  rooms_desk_say_error:
    type: say
    text: "{{ exc.message }}"
    next: end

  general_desk:
    type: agent
    provider: anthropic
    model: claude-haiku-4-5
    temperature: 0.2
    maxTokens: 400
    prompts:
      - role: system
        content: Answer briefly.
    history:
      maxTurns: 50
    next: end
    onError: general_desk_say_error
    position: {x: 960, y: 160}
  general_desk_say_error:
    type: say
    text: "{{ exc.message }}"
    next: end

  end:
    type: end
    position: {x: 240, y: 320}

  # The builder ends a path that has no edge.
  stop:
    type: end
