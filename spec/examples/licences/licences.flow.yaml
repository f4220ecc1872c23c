flow: Licences
description: >-
  Audits the dependencies in the output of `cargo metadata --format-version 1`.
  One is accepted if its licence offers a listed one as a choice. The rest are left for a person to review.
const:
  allowed: [MIT, Apache-2.0, BSD-2-Clause, BSD-3-Clause, ISC, Unicode-3.0, Zlib]
nodes:
  main:
    type: start
    label: Audit
    input: [{name: packages, dataType: array, isRequired: true}]
    next: reset
  reset:
    type: assignment
    pairs:
      own: 0
      accepted: 0
      review: []
    next: eachPackage
  eachPackage:
    type: loop
    readFrom: dictionary.packages
    setTo: dictionary.package
    body: isOwn
    next: report

  # Cargo gives no source for workspace members and path dependencies.
  isOwn:
    type: condition
    expression: ${dictionary.package.source} === null
    onTrue: countOwn
    onFalse: readLicence
  countOwn:
    type: assignment
    pairs: {own: "{{ dictionary.own + 1 }}"}
    next: eachPackage.continue

  # `A/B` is an older spelling of `A OR B`. Brackets bring in further terms, which need a person.
  readLicence:
    type: var
    set:
      licence: "{ dictionary.package.get('license') or '' }"
      choices: "{ [] if '(' in licence else licence.replace('/', ' OR ').split(' OR ') }"
    next: isAllowed
  isAllowed:
    type: condition
    expression: "{{ any(choice.strip() in const.allowed for choice in choices) }}"
    onTrue: accept
    onFalse: flag
  accept:
    type: assignment
    pairs: {accepted: "{{ dictionary.accepted + 1 }}"}
    next: eachPackage.continue
  flag:
    type: assignment
    pairs:
      flagged:
        - package: ${dictionary.package.name} ${dictionary.package.version}
          licence: ${dictionary.package.license}
      review: "{{ dictionary.review + dictionary.flagged }}"
    next: eachPackage.continue

  report:
    type: end
    return:
      own: ${dictionary.own}
      accepted: ${dictionary.accepted}
      review: ${dictionary.review}
