input: {login: ann}
message: My screen is dark.
mocks:
  profile: {result: {full_name: Ann Lee}}
  create: {result: {number: 120}}
  fetch: {result: {state: open, assignee: Bo}}
cases:
  - name: the assistant uses both tools
    mocks:
      assist:
        - toolCalls:
            - {name: Helpdesk-OpenTicket, args: {summary: Dark screen}}
            - {name: Helpdesk-FindTicket, args: {text: mine}}
            - {name: Helpdesk-FindTicket, args: {text: ticket 120}}
        - result: Bo will help you.
    expect:
      output: [Bo will help you.]
      nodes: {$contains: [note, opened, unclear, status]}
  - name: the model fails
    mocks:
      profile: {result: {full_name: Ann Lee, device: {system: macos, serial: C02}}}
      assist: {error: refused, details: {status: 400}}
    expect: {output: [Please call IT Services on extension 4000 instead.], session: {user.name: Ann Lee, serial: C02}}
