flow: Hiring
description: Scores each candidate in a clone, and invites the best one if a recruiter wants that.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: role, dataType: string, isRequired: true}
      - {name: invite, dataType: boolean, defaultValue: false}
      - name: candidates
        dataType: array
        isRequired: true
        minItems: 1
        item:
          dataType: object
          properties:
            - {name: name, dataType: string, isRequired: true}
            - {name: resume, dataType: string, isRequired: true}
            - {name: years, dataType: integer, defaultValue: 0}
            - {name: referrer, dataType: string}
    next: needsSlot
  # `slot` is set and read under the same flag.
  needsSlot: {type: condition, expression: $<dictionary.invite>, onTrue: calendar, onFalse: screen}
  calendar:
    type: tool
    name: next_free_slot
    extract: [{name: slot, dataType: string, isRequired: true}]
    next: screen
  screen:
    type: parallelContext
    flowName: Hiring-Screen
    contextCollection: dictionary.candidates
    args: {position: "{ dictionary.role }"}
    next: rank
  rank:
    type: var
    set:
      ranked: "{ sorted(dictionary.candidates, key=lambda candidate: -candidate.points) }"
      winner: "{ ranked[0] }"
    next: invites
  invites: {type: condition, expression: $<dictionary.invite>, onTrue: letter, onFalse: done}
  letter:
    type: say
    text: Dear {{ winner.name }}, please visit us on {{ date.format(slot, '%A') }}.
    next: done
  done:
    type: end
    return: "{ [f'{person.name}: {person.points}' for person in ranked if person.fit != 'weak'] }"

  one:
    type: start
    label: Screen
    params:
      - {name: position, dataType: string, isRequired: true}
      - {name: bonus, dataType: number, defaultValue: 2}
    next: assess
  assess:
    type: agent
    model: gpt-6-luna
    history: false
    prompts:
      - role: system
        content: You screen applications for the post of {{ position }} at a small firm.
      - role: user
        content: ${dictionary.resume}
    extract:
      - {name: match, dataType: string, isRequired: true, enumValues: [strong, fair, weak]}
      - {name: skills, dataType: array, defaultValue: [], item: {dataType: string}}
    next: score
    onError: unread
  score:
    type: assignment
    pairs:
      fit: "{{ match }}"
      points: "{{ len(skills) + min(dictionary.years, 5) + (3 if match == 'strong' else 0) }}"
    next: referred
  referred: {type: condition, expression: $<dictionary.referrer>, onTrue: reward}
  reward:
    type: assignment
    pairs:
      points: "{{ dictionary.points + bonus }}"
      thanks: Thank {{ dictionary.referrer.title() }}.
  unread: {type: assignment, pairs: {fit: weak, points: 0}}
