flow: Booking
description: Books a restaurant table in a conversation, and remembers the guest for next time.
nodes:
  main:
    type: start
    label: Main
    next: known
    onError: sorry

  known:
    type: condition
    expression: "{{ sys.exists('conv', 'guest') }}"
    onTrue: party
    onFalse: who
  who:
    type: ask
    prompt: What name should the table be under?
    extract: [{name: guest, dataType: string, isRequired: true}]
    retry: {attempts: 3}
    next: remember
  remember:
    type: var
    set:
      conv.guest: "{ guest }"
    next: party

  party:
    type: ask
    prompt: "{{ 'For how many, ' + conv.guest + '?' if command.attempt == 1 else 'Please give a number, such as 4.' }}"
    extract: [{name: people, dataType: number, isRequired: true}]
    retry: {attempts: 3}
    next: when
  when:
    type: ask
    prompt: Lunch or dinner?
    extract:
      - name: time
        dataType: string
        isRequired: true
        enumValues: [{value: "12:30", label: Lunch}, {value: "19:30", label: Dinner}]
    retry: {attempts: 3}
    next: reserve

  reserve:
    type: tool
    name: reserve_table
    args:
      name: "{ conv.guest }"
      people: "{ people }"
      time: "{ time }"
      idempotencyKey: "{ command.key }" # a retry cannot book a second table
    extract: [{name: reference, dataType: string, isRequired: true}]
    timeoutMs: 5000
    retry: {attempts: 2, on: [TimeoutError]}
    next: record
  record:
    type: var
    set:
      agent.bookings: "{ (agent.bookings if sys.exists('agent', 'bookings') else []) + [reference] }"
    next: confirm
  confirm:
    type: say
    text: Booked for {{ people }} at {{ time }}. Your reference is {{ reference }}.
    next: done
  done:
    type: end
    return: "{ agent.bookings }"

  sorry:
    type: say
    text: Sorry, I could not book that. Please call us.

  # These two can take over at any question.
  cancel:
    type: say
    text: No problem, nothing is booked.
    global: {when: "{{ result.strip().lower() == 'cancel' }}"}
  question:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 400
    history: false
    say: true
    prompts:
      - role: system
        content: >-
          You are the host of a restaurant. It serves lunch at 12:30 and dinner at 19:30, has vegan dishes, and welcomes dogs.
          Answer in one short sentence.
      - {role: user, content: "{{ result }}"}
    global: {when: "{{ result.strip().endswith('?') }}", resume: true}
