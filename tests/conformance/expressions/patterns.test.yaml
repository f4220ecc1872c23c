description: The functions of `re`.
cases:
  - name: a match is the list of its groups, or None
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - '{ re.search(r"([A-Z])-(\d{2,})(x)?", "order A-123.") }'
              - '{ re.search(r"\d", "none") }'
              - '{ re.fullmatch(r"a|ab", "ab") }'
              - '{ re.fullmatch(r"a$", "a\n") }'
              - '{ re.search(r"a$", "a\n") }'
              - '{ re.search(r"\w+ \d", "né ٣") }'
              - '{ re.search(r"(a*)*", "aab") }'
              - 'JSON {{ re.search(r"{.*}}", "see {a: {b}} now")[0] }} and {{ re.search(r"\d{2}", "123")[0] }}'
    expect:
      findings: [maybe-null, maybe-null]
      result: [[A-123, A, "123", null], null, [ab], null, [a], [né ٣], [aa, ""], "JSON {a: {b}} and 12"]

  - name: findall, split and sub treat groups, counts and empty matches as Python does
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - '{ re.findall(r"\d+", "1 and 22") }'
              - '{ re.findall(r"(\d)\d", "12 34") }'
              - '{ re.findall(r"(a)|(b)", "ab") }'
              - '{ re.findall(r"|a", "a") }'
              - '{ re.split(r"\s*(,)\s*|;", "a , b;c") }'
              - '{ re.split(",", "a,b,c", maxsplit=1) }'
              - '{ re.split(r"\b", "a b") }'
              - '{ re.sub(r"(\w+) (?P<last>\w+)", r"\g<last>,\n\1 (\g<0>)", "Ann Lee") }'
              - '{ re.sub("a", "-", "aaa", count=2) }'
              - '{ re.sub("x*", "-", "abxd") }'
              - '{ re.findall(re.escape("(1.5"), "(1.5 (125") }'
    expect:
      result:
        - ["1", "22"]
        - ["1", "3"]
        - [[a, ""], ["", b]]
        - ["", a, ""]
        - [a, ",", b, null, c]
        - [a, "b,c"]
        - ["", a, " ", b, ""]
        - "Lee,\nAnn (Ann Lee)"
        - --a
        - -a-b--d-
        - ["(1.5"]

  - name: flags are written in the pattern or passed as in Python
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - '{ re.findall(r"(?i)é", "éÉ") }'
              - '{ re.findall("a", "aA", flags=re.IGNORECASE) }'
              - '{ re.findall("^a.", "A\na\n", re.I | re.M | re.S) }'
              - '{ re.findall(r"\d", "1٣", flags=re.ASCII if command.attempt else 0) }'
    expect: {findings: [], result: [[é, É], [a, A], ["A\n", "a\n"], ["1"]]}

  - name: a literal pattern or replacement is checked by the compiler
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - '{ re.search(r"(?<=a)b", sys.query) }'
              - '{ re.search(r"(a)\1", sys.query) }'
              - '{ re.findall("[a", sys.query) }'
              - '{ re.sub("(a)", r"\2", sys.query) }'
              - '{ re.sub("a", "b", sys.query, re.I) }'
              - '{ re.search("(a{1000}){1000}", sys.query) }'
              - '{ re.match("a", sys.query) }'
              - '{ re.search("a", sys.query).group(1) }'
              - '{ re.search("a", sys.query, flags=re.IGNORE) }'
              - '{ re.search("a", 1) }'
              - '{ re.search("a", sys.query) + 1 }'
    expect:
      findings:
        - {code: invalid-value, message: {$contains: [look-behind, linear time]}}
        - {code: invalid-value, message: {$contains: back-reference}}
        - {code: invalid-value, message: {$contains: never closed}}
        - {code: invalid-value, message: "the replacement is invalid: the pattern has no group `2`"}
        - {code: syntax, help: write `flags=` before it}
        - {code: invalid-value, message: {$contains: too large}}
        - {code: unset-variable, help: {$contains: re.fullmatch}}
        - {code: syntax, help: {$contains: a match is a list}}
        - {code: syntax, message: there is no flag `re.IGNORE`}
        - type-mismatch
        - {code: type-mismatch, message: cannot add an array and a number}

  - name: a computed pattern is checked when it is used
    files: &computed
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: pattern}, {name: n}], next: done}
          done: {type: end, return: "{ len(re.findall(dictionary.pattern, 'a' * dictionary.n)) }"}
    input: {pattern: "a(?!b)", n: 1}
    expect: {error: {type: ValueError, message: {$contains: look-ahead}}}

  - name: a pattern on which backtracking never ends takes linear work
    files: *computed
    limits: {steps: 200000}
    input: {pattern: "(a+)+b", n: 2000}
    expect: {result: 0}

  - name: finding all matches is charged for each time that it reads the text
    files: *computed
    limits: {steps: 200000}
    turns:
      - {input: {pattern: a, n: 2000}, expect: {result: 2000}}
      - {input: {pattern: "a*b|a", n: 2000}, expect: {error: {type: LimitError}}}

  - name: a replacement cannot grow beyond the memory limit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ len(re.sub('', 'b' * 10000, 'a' * 10000)) }"}
    limits: {memory: 1000000}
    expect: {error: {type: LimitError, message: {$contains: memory}}}

  - name: variables named re and date keep working
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Sub, args: {date: {year: 2026, add: 1}}, next: back}
          back: {type: end, return: "{ result }"}
          sub: {type: start, label: Sub, params: [{name: date}], next: seed}
          seed: {type: var, set: {re: "a,b,c", most: 1}, next: done}
          done:
            type: end
            return:
              - "{ [date.year, date.add, date.get('x'), re.upper()] }"
              - "{ re.split(',') }"
              - "{ re.split(',', most) }"
              - "{ re.split(sep=',', maxsplit=1) }"
              - "{ re.split(',', 'x,y') + re.split('b', string=re) + re.findall('A', re, flags=re.I) }"
              - "{ date.add('2026-03-09', days=date.add) }"
    expect:
      findings: []
      result: [[2026, 1, null, "A,B,C"], [a, b, c], [a, "b,c"], [a, "b,c"], [x, y, "a,", ",c", a], "2026-03-10"]

  - name: so do loop variables, and those of comprehensions and lambdas
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: seed}
          seed: {type: var, set: {most: 1, text: "x,y"}, next: tell}
          tell:
            type: say
            text: >-
              {{ [f'{re.split(",", most)[1]}' for re in ['a,b,c']] }} {{ [re.I for re in [{'I': 7}]] }}
              {{ max(['a,z', 'b,c'], key=lambda re: re.split(',', most)[1]) }} {{ re.split(',', text) }}
            next: other
          other: {type: runFlow, flowName: Loop-Main}
      Loop.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: re, in: ["a b c"], body: tell}
          tell: {type: say, text: "{{ re.split(' ', len('x'))[1] }}", next: each.continue}
    expect: {findings: [], output: ['["b,c"] [7] a,z ["x","y"]', b c]}
