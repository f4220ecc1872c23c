description: What a placeholder finds, and what it does not.
cases:
  - name: a path walks nested objects
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: set}
          set:
            type: assignment
            pairs:
              found: ${dictionary.a.b.c}
    input: {a: {b: {c: deep}}}
    expect: {dictionary: {a: {b: {c: deep}}, found: deep}, findings: []}

  - name: a missing last key is empty
    files: *flow1
    input: {a: {b: {}}}
    expect: {dictionary: {a: {b: {}}, found: null}}

  - name: a missing first key is empty
    files: *flow1
    expect: {dictionary: {found: null}}

  - name: a path through text is empty
    files: *flow1
    input: {a: {b: text}}
    expect: {dictionary: {$contains: {found: null}}}

  - name: a path through null is empty
    files: *flow1
    input: {a: {b: null}}
    expect: {dictionary: {$contains: {found: null}}}

  - name: a path through an array is empty
    files: *flow1
    input: {a: [{b: {c: 1}}]}
    expect: {dictionary: {$contains: {found: null}}}

  - name: there is no indexing, and arrays and text have no length
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: list}, {name: word}], next: done}
          done:
            type: end
            return:
              - ${dictionary.list[0]}
              - ${dictionary.list.0}
              - ${dictionary.list.length}
              - ${dictionary.word.length}
    input: {list: [first], word: abc}
    expect: {result: [null, null, null, null]}

  - name: digits are an ordinary key of an object
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rooms}], next: done}
          done: {type: end, return: "${dictionary.rooms.0}"}
    input: {rooms: {"0": lobby}}
    expect: {result: lobby, findings: []}

  - name: a bare root is empty
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: done}
          done: {type: end, return: ["${dictionary}", "${session}", "<${dictionary}>"]}
    input: {a: 1}
    expect: {result: [null, null, <>]}

  - name: other roots are empty even when the dictionary has such a key
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: env}, {name: input}, {name: settings}, {name: x}], next: done}
          done:
            type: end
            return: ["${env.x}", "${input.x}", "${settings.x}", "${agent.x}", "${HOME}", "${x}", "<${env.x}>"]
    input: {env: {x: 1}, input: {x: 1}, settings: {x: 1}, x: 1}
    expect: {result: [null, null, null, null, null, null, <>]}

  - name: a missing value vanishes from text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: absent}], next: done}
          done: {type: end, return: "a${dictionary.absent}b"}
    expect: {result: ab}

  - name: there is no syntax for a default
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: absent}], next: done}
          done: {type: end, return: ["${dictionary.absent:-spare}", "${dictionary.absent || spare}", "${dictionary.absent ?? 1}"]}
    expect: {result: [null, null, null]}

  - name: a backslash or a second dollar escapes nothing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: ['\${dictionary.n}', '$${dictionary.n}']}
    input: {n: 5}
    expect: {result: ['\5', $5]}

  - name: an expression writes the opening of a placeholder
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "echo {{ '${' }}HOME}"}
    expect: {result: "echo ${HOME}", findings: []}

  - name: spaces inside the braces do not count
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: ["${ dictionary.n }", "${dictionary.n  }"]}
    input: {n: 5}
    expect: {result: [5, 5], findings: []}

  - name: an opening that is never closed is text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: ["cost ${dictionary.n", "${", "$", "${dictionary.n} and ${"]}
    input: {n: 5}
    expect: {result: ["cost ${dictionary.n", "${", $, "5 and ${"], findings: [stored-as-text]}

  - name: the angle spelling means the same
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}], next: done}
          done: {type: end, return: [$<dictionary.user.age>, age $<dictionary.user.age>, $<dictionary.user.name>]}
    input: {user: {age: 41}}
    expect: {result: [41, age 41, null], findings: []}

  - name: the two spellings mix
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: done}
          done: {type: end, return: "$<dictionary.a>-${dictionary.b}-{{ dictionary.a + dictionary.b }}"}
    input: {a: 1, b: 2}
    expect: {result: 1-2-3}

  - name: an angle that opens no dotted name is text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: ["cc -c $< -o $@", "$<5 or >9", "$<a b>", "$<dictionary.n", "$<>"]}
    input: {n: 5}
    expect:
      result: ["cc -c $< -o $@", "$<5 or >9", "$<a b>", "$<dictionary.n", "$<>"]
      findings: [stored-as-text]

  - name: keys may hold accents and hyphens
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: form}], next: done}
          done: {type: end, return: ["${dictionary.form.prénom}", "${dictionary.form.content-type}", "$<dictionary.form.prénom>"]}
    input: {form: {prénom: Zoé, content-type: text}}
    expect: {result: [Zoé, text, Zoé]}

  - name: names from JavaScript's prototypes are missing keys
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: item}], next: done}
          done: {type: end, return: [$<dictionary.item.constructor>, $<dictionary.item.__proto__>, $<dictionary.item.toString>]}
    input: {item: {}}
    expect: {result: [null, null, null]}

  - name: names from JavaScript's prototypes can be set
    files: *flow2
    input: {item: {constructor: 1, __proto__: {a: 2}}}
    expect: {result: [1, {a: 2}, null]}

  - name: substituted text is not scanned again
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: text}, {name: secret}], next: set}
          set:
            type: assignment
            pairs:
              once: ${dictionary.text}
              twice: <${dictionary.once}>
            next: done
          done: {type: end, return: $<dictionary.twice>}
    input: {text: "${dictionary.secret} $<dictionary.secret> {{ 1 + 1 }}", secret: hidden}
    expect: {result: "<${dictionary.secret} $<dictionary.secret> {{ 1 + 1 }}>"}
