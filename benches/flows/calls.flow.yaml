flow: Calls
description: Adds up what a tree of teams costs, with one entry that calls itself and one small helper.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: company, dataType: object, isRequired: true}
    next: all
  all:
    type: runFlow
    flowName: Calls-Cost
    args: {team: "{ dictionary.company }", depth: 0}
    next: done
  done: {type: end, return: "{ result }"}

  cost:
    type: start
    label: Cost
    params:
      - {name: team, dataType: object, isRequired: true}
      - {name: depth, dataType: number, isRequired: true}
    next: own
  own:
    type: runFlow
    flowName: Calls-Budget
    args: {people: "{ team.people }", depth: "{ depth }"}
    next: begin
  begin:
    type: var
    set: {total: "{ result }"}
    next: parts
  parts:
    type: for
    each: part
    in: "{ team.teams }"
    body: descend
    next: summed
  descend:
    type: runFlow
    flowName: Calls-Cost
    args: {team: "{ part }", depth: "{ depth + 1 }"}
    next: add
  add:
    type: var
    set: {total: "{ total + result }"}
    next: parts.continue
  summed: {type: end, return: "{ total }"}

  budget:
    type: start
    label: Budget
    params:
      - {name: people, dataType: number, isRequired: true}
      - {name: depth, dataType: number, isRequired: true}
      - {name: rate, dataType: number, defaultValue: 90}
    next: isLarge
  isLarge:
    type: condition
    expression: "{{ people > 8 }}"
    onTrue: large
    onFalse: small
  large: {type: end, return: "{ people * rate + 500 - depth * 10 }"}
  small: {type: end, return: "{ people * rate }"}
