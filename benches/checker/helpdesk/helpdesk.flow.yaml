flow: Helpdesk
description: An IT assistant whose tools are entries of this file.
const:
  team: IT Services
  hours: {low: 72, normal: 24, urgent: 2}
nodes:
  main:
    type: start
    label: Main
    input: [{name: login, dataType: string, isRequired: true}]
    next: profile
  profile:
    type: tool
    name: find_user
    args: {login: $<dictionary.login>}
    extract:
      - {name: full_name, dataType: string, isRequired: true}
      - name: device
        dataType: object
        properties:
          - {name: system, dataType: string, isRequired: true, enumValues: [windows, macos, linux]}
          - {name: serial, dataType: string, isRequired: true}
    next: remember
  remember:
    type: var
    set:
      session.user.name: "{ full_name }"
      session.serial: "{ device.serial if device is not None else 'unknown' }"
      managed: "{ device is not None and device.system != 'linux' }"
      conv.tickets: "{ conv.tickets if sys.exists('conv', 'tickets') else [] }"
    next: assist
  assist:
    type: agent
    model: claude-haiku-4-5
    prompts:
      - role: system
        content: |
          You work for {{ const.team }}, and are talking to ${session.user.name}.
          Their device is {{ 'managed' if managed else 'not managed' }}, and they have {{ len(conv.tickets) }} open tickets.
          On Windows, settings are in $env:APPDATA. To list processes, suggest `ps aux | awk '{print $2}'`.
    tools:
      - Helpdesk-OpenTicket
      - {entry: Helpdesk-FindTicket}
    onError: offline
  offline:
    type: say
    text: Please call {{ const.team }} on extension 4000 instead.

  open:
    type: start
    label: OpenTicket
    description: Opens a ticket.
    params:
      - {name: summary, dataType: string, isRequired: true}
      - {name: priority, dataType: string, enumValues: [low, normal, urgent], defaultValue: normal}
      - {name: tags, dataType: array, item: {dataType: string}}
    next: create
  create:
    type: http
    url: https://desk.example/tickets
    json:
      title: "{ summary[:80] }"
      labels: "{ ', '.join(tags or []) }"
      asset: ${session.serial}
      page: "{ priority == 'urgent' }"
    extract: [{name: number, dataType: integer, isRequired: true}]
    next: note
  note:
    type: var
    set:
      ticket: {number: "{ number }", dueHours: "{ const.hours[priority] }"}
      conv.tickets: "{ conv.tickets + [ticket] }"
    next: opened
  opened: {type: end, return: "Ticket #{{ ticket.number }} is due in {{ ticket.dueHours }} hours."}

  find:
    type: start
    label: FindTicket
    description: Looks up the ticket that a text mentions.
    params: [{name: text, dataType: string, isRequired: true}]
    next: parse
  parse: {type: var, set: {found: '{ re.search(r"\d{3,}", text) }'}, next: mentioned}
  mentioned: {type: condition, expression: "{{ found is None }}", onTrue: unclear, onFalse: fetch}
  unclear: {type: end, return: Ask the user for the number of the ticket.}
  fetch: {type: http, url: "https://desk.example/tickets/{{ found[0] }}", next: status}
  status: {type: end, return: "It is {{ result.state }}, and {{ result.assignee }} has it."}
