description: Setting keys of the dictionary.
cases:
  - name: a later pair sees an earlier one
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: b}], next: set}
          set: {type: assignment, pairs: {a: $<dictionary.b>, b: new, c: $<dictionary.a> $<dictionary.b>}}
    input: {b: old}
    expect: {dictionary: {a: old, b: new, c: old new}, findings: []}

  - name: keys keep the order of their first write
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: m}], next: set}
          set: {type: assignment, pairs: {z: 1, m: 2, "10": 3, "2": 4}}
    input: {m: 0}
    keyOrder: true
    expect: {dictionary: {m: 2, z: 1, "10": 3, "2": 4}}

  - name: a key with a dot is one flat key
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: set}
          set: {type: assignment, pairs: {a.b: flat, read: $<dictionary.a.b>}}
    input: {a: {b: nested}}
    expect: {dictionary: {a: {b: nested}, a.b: flat, read: nested}}

  - name: a key is not a template
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: name}], next: set}
          set: {type: assignment, pairs: {"${dictionary.name}": 1}}
    input: {name: key}
    expect: {dictionary: {name: key, "${dictionary.name}": 1}}

  - name: a copy does not follow later writes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}, {name: ages}], next: set}
          set: {type: assignment, pairs: {copy: $<dictionary.user>}, next: each}
          each: {type: loop, readFrom: dictionary.ages, setTo: dictionary.user.age, body: each.continue}
    input: {user: {age: 1}, ages: [2]}
    expect: {dictionary: {user: {age: 2}, ages: [2], copy: {age: 1}}}

  - name: a value can hold its own earlier state
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: set}
          set: {type: assignment, pairs: {a: {before: $<dictionary.a>}}}
    input: {a: {n: 1}}
    expect: {dictionary: {a: {before: {n: 1}}}}
