flow: FanOut
description: Branches that each inherit the whole dictionary and change three of its keys.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: visits, dataType: number, isRequired: true}
      - {name: status, dataType: string, isRequired: true}
      - {name: settings, dataType: object, isRequired: true}
    next: spread
  spread:
    type: parallel
    branches:
      # The benchmark repeats this line once for each branch.
      - {flowName: FanOut-Branch, useParentDictionary: true}
    assignTo: dictionary.results
    next: done
  done: {type: end}

  branch:
    type: start
    label: Branch
    next: write
  write:
    type: var
    set:
      dictionary.inheritDictionary.visits: "{ dictionary.inheritDictionary.visits + 1 }"
      dictionary.inheritDictionary.status: reviewed
      dictionary.inheritDictionary.settings.retries: "{ dictionary.inheritDictionary.settings.retries + 2 }"
    next: done
