flow: Licences
description: >-
  Audits the dependencies in the output of `cargo metadata --format-version 1`.
  One is accepted if its licence is exactly one of the listed expressions. The rest are left for a person to review.
nodes:
  main:
    type: start
    label: Audit
    input: [{name: packages, dataType: array, isRequired: true}]
    next: reset
  reset:
    type: assignment
    pairs:
      policy:
        - MIT
        - Apache-2.0
        - MIT OR Apache-2.0
        - Apache-2.0 OR MIT
        - MIT/Apache-2.0
        - Unlicense OR MIT
        - BSD-2-Clause
        - BSD-3-Clause
        - ISC
        - Zlib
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
    onFalse: eachAllowed
  countOwn:
    type: assignment
    pairs: {own: "{{ dictionary.own + 1 }}"}
    next: eachPackage.continue

  eachAllowed:
    type: loop
    readFrom: dictionary.policy
    setTo: dictionary.allowed
    body: matches
    next: flag
  matches:
    type: condition
    expression: ${dictionary.package.license} === ${dictionary.allowed}
    onTrue: accept
    onFalse: eachAllowed.continue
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
