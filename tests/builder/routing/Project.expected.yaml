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

  # import (differs): for a list or object in `dictionary.message`, the builder printed nothing; flowc prints
  #   JSON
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

  # import (differs): the model gets the whole history; the builder sent the last 50 turns
  # import (differs): a failed call outputs nothing; the builder stored the error as the response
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
      - role: history
      - role: user
        content: "{{ sys.query }}"
    sessionId: library-desk
    say: false
    next: rooms_desk_say
    onError: end
    position: {x: 720, y: 160}
  rooms_desk_say:
    type: say
    text: "{{ result }}"
    next: end

  # import (differs): the model gets the whole history; the builder sent the last 50 turns
  # import (differs): a failed call outputs nothing; the builder stored the error as the response
  general_desk:
    type: agent
    provider: anthropic
    model: claude-haiku-4-5
    temperature: 0.2
    maxTokens: 400
    prompts:
      - role: system
        content: Answer briefly.
      - role: history
      - role: user
        content: "{{ sys.query }}"
    sessionId: library-desk
    say: false
    next: general_desk_say
    onError: end
    position: {x: 960, y: 160}
  general_desk_say:
    type: say
    text: "{{ result }}"
    next: end

  end:
    type: end
    position: {x: 240, y: 320}

  # Where the builder ends a path for want of an edge.
  stop:
    type: end
