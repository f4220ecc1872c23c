description: Forgotten braces, the notations of other tools, templates in literal fields, and text that a comment cuts off.
cases:
  - name: paths of stores with no braces
    files:
      t.flow.yaml: |
        const: {rate: 2}
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: var, set: {session.tier: gold, conv.mood: calm, agent.turns: 1}, next: b}
          b: {type: say, text: "Hello dictionary.guest. (session.tier, conv.mood, agent.turns) const.rate: sys.query"}
    expect:
      findings: [{code: stored-as-text, help: {$contains: "`${dictionary.guest}`"}}, stored-as-text, stored-as-text, stored-as-text, stored-as-text, {code: stored-as-text, help: {$contains: "`{{ sys.query }}`"}}]
  - name: paths with no braces in arguments, an address and a handler
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: tool, name: greet, args: {who: [{first: dictionary.guest}], sum: order.total}, next: b, onError: c}
          b: {type: http, url: "https://shop.example/find?who=dictionary.guest", json: {sum: result.total}}
          c: {type: fail, message: "It failed: exc.message"}
    expect:
      findings: [stored-as-text, stored-as-text, stored-as-text, stored-as-text, stored-as-text]
  - name: addresses, file names, events and sentences are not paths
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "See dictionary.org, agent.py, order.json, me@order.shop or the dictionary.Then end the session.", next: b}
          b: {type: say, text: "Open https://order.shop/dictionary.guest or `dictionary.guest`, and call name.upper().", next: c}
          c: {type: tool, name: log, args: {what: order.created, sortBy: order.total, sql: "SELECT order.total", other: user.email}}
    expect:
      findings: []
  - name: a prompt describes the fields of an object that it contains
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: system, content: Look at order.total first.}, {role: user, content: "{{ order }}"}]}
    expect:
      findings: []
  - name: a script is given paths to look up
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: script, code: "export const exec = () => 1", pairs: {paths: [dictionary.guest]}}
    expect:
      findings: []
  - name: a template as the key of a branch is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: parallel, branches: [{flowName: t-B, useParentDictionary: true, dictionaryKey: "${dictionary.guest}"}]}
          b: {type: start, label: B}
    expect:
      findings: [stored-as-text]
  - name: other forms of expression with no braces
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: var, set: {x: "[2 * each for each in items]", y: "', '.join(items)", z: "f'Hi {name}'", w: (name)}, next: b}
          b: {type: tool, name: price, next: c}
          c: {type: var, set: {price: result, kind: result}}
    expect:
      findings: [stored-as-text, stored-as-text, stored-as-text, stored-as-text]
  - name: an expression with no braces
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a:
            type: var
            set:
              total: total + 1
              size: len(items)
              twice: size * 2
            next: b
          b: {type: assignment, pairs: {line: guest.upper()}}
    expect:
      findings: [{code: stored-as-text, help: {$contains: "`{{ total + 1 }}`"}}, stored-as-text, stored-as-text, {code: stored-as-text, help: {$contains: "`dictionary.guest`"}}]
  - name: text that only parses as an expression
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: var, set: {v: total, w: name (optional), x: item(s), y: 1 + 1, z: name-total, u: items in order}, next: b}
          b: {type: tool, name: calculate, args: {expression: total * 2, other: price * 2, columns: {name: name}}}
    expect:
      findings: []
  - name: a variable under its own name, and the result
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: tool, name: greet, args: {name: name, city: city}, next: b}
          b: {type: end, return: result}
    expect:
      findings: [stored-as-text, stored-as-text]
  - name: a static variable reads the result of its own node
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: tool, name: price, static: [{name: sum, value: result.total}]}
    expect:
      findings: [stored-as-text]
  - name: text of the wrong type is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: for, each: item, in: order.lines, body: b}
          b: {type: say, text: "{{ item }}", next: a.continue}
    expect:
      findings: [type-mismatch]
  - name: single braces in values
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: assignment, pairs: {line: "Hello {dictionary.guest}", file: "report_{name}.pdf"}, next: b}
          b: {type: tool, name: mail, args: {subject: "For {guest}", body: "{len(items)} cost {total:.2f} in all"}, next: c}
          c: {type: end, return: ["Hello {name}"]}
    expect:
      findings: [stored-as-text, stored-as-text, {code: stored-as-text, help: {$contains: "`${dictionary.guest}`"}}, stored-as-text, stored-as-text, stored-as-text]
  - name: single braces in the quoted text of a condition
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: condition, expression: "${dictionary.guest} == 'Dr {name}'", onTrue: b, onFalse: b}
          b: {type: end}
    expect:
      findings: [stored-as-text]
  - name: braces of formulas and code
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a:
            type: say
            text: |
              \sqrt{total}, \frac{total}{name}, a_{total}, 2^{total}, `let { name } = options` and { order { name } }
              ```js
              print(f"{name}", $name, dictionary.guest) {% if x %}
              ```
    expect:
      findings: []
  - name: a fence around a placeholder is not code
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: user, content: "Translate ```{name}```"}]}
    expect:
      findings: [stored-as-text]
  - name: a prompt shows a format
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: user, content: "Answer in the format {name}: {total}"}]}
    expect:
      findings: []
  - name: a pattern that the flow fills in
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: var, set: {line: "Hello {name}", other: "Pay {total}"}, next: b}
          b: {type: say, text: "{{ line.replace('{name}', name) }} {{ other }}"}
    expect:
      findings: [{code: stored-as-text, message: {$contains: "`{total}`"}}]
  - name: a pattern that its receiver fills in
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: tool, name: mail, args: {bodyTemplate: "Hi {name} {% if x %}", text: "Pay {total}", vars: {total: 1}}, next: b}
          b: {type: tool, name: find, args: {q: "query($name: ID) { a(b: $name) }", sum: {$sum: $total}, command: echo $name}}
    expect:
      findings: []
  - name: the placeholders of other tools
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "$dictionary.guest, $name, $(dictionary.guest), %(name)s, <%= name %>, ${{ name }}, #{name}"}
    expect:
      findings: [{code: foreign-notation, help: {$contains: "`${dictionary.guest}`"}}, foreign-notation, foreign-notation, foreign-notation, foreign-notation, foreign-notation, stored-as-text]
  - name: prices, shell variables and formulas
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "$5, $USER, $other, ${{ total }}, 5% name 6% and $total + 1$"}
    expect:
      findings: []
  - name: a placeholder that is never closed
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "Hello ${dictionary.guest, you owe {{ total }}"}
    expect:
      findings: [{code: stored-as-text, message: {$contains: "never closed"}}]
  - name: three braces
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "Hello {{{name}}}"}
    expect:
      findings: [{code: syntax, help: {$contains: "`{{ name }}`"}}]
  - name: a filter
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "{{ items | length }}"}
    expect:
      findings: [{code: syntax, help: {$contains: "`len(items)`"}}]
  - name: Jinja tags are one finding for each text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "{% if dictionary.guest %}Hi{% else %}Bye{% endif %}", next: b}
          b: {type: say, text: "{# be kind #}Hi", next: c}
          c: {type: say, text: "{%- for name in items %}{{ name }}{% endfor %}"}
    expect:
      findings: [{code: foreign-notation, help: {$contains: "choose"}}, {code: foreign-notation, help: {$contains: "comment"}}, {code: foreign-notation, help: {$contains: "repeat"}}]
  - name: the variable of a Jinja loop is not reported too
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: say, text: "{% for row in items %}{{ loop.index }}. {{ row.a }} {{ row.b }}{% endfor %}"}
    expect:
      findings: [{code: syntax, message: {$contains: "Jinja"}}]
  - name: a prompt file
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: user, file: ask.md}]}
      ask.md: Greet $dictionary.guest.
    expect:
      findings: [foreign-notation]
  - name: templates in the settings of a model
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a:
            type: agent
            model: ${dictionary.guest}
            provider: dictionary.guest
            stop: ["{{ name }}", "}}", "{{end}}"]
            options: {user: $<dictionary.guest>, template: "{{ .Prompt }}"}
            apiKey: {secret: "${KEY}"}
            extract: [{name: city, extractionPrompt: "The city of {{ name }}", enumValues: ["${dictionary.guest}"]}]
    expect:
      findings: [stored-as-text, stored-as-text, stored-as-text, stored-as-text, stored-as-text, stored-as-text, stored-as-text]
  - name: templates in names and keys
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: tool, name: "{{ name }}", args: {"{{ name }}": 1, "{{name}}": 2}, next: b}
          b: {type: ask, prompt: Well?, to: "${dictionary.guest}"}
    expect:
      findings: [stored-as-text, {code: stored-as-text, message: {$contains: "a key is literal"}}, stored-as-text]
  - name: templates in constants and defaults
    files:
      t.flow.yaml: |
        const: {hello: ["Hi ${dictionary.guest}"], pattern: "Hi {{day}}"}
        nodes:
          main: {type: start, label: Main, params: [{name: day, defaultValue: "{{ current_date }}"}], description: "Uses ${dictionary.a}"}
    expect:
      findings: [stored-as-text, stored-as-text]
  - name: a template that is an error already gets no warning
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, baseUrl: "${dictionary.guest}"}
    expect:
      findings: [invalid-value]
  - name: the content parts of a provider
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: user, content: [{type: text, text: Look}, {type: image_url, image_url: {url: x}}]}]}
    expect:
      findings: [{code: foreign-notation, help: {$contains: "`attach`"}}]
  - name: other data as the content of a prompt
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a: {type: agent, prompts: [{role: user, content: [{type: fruit, text: apple}]}]}
    expect:
      findings: []
  - name: a comment cuts off text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a:
            type: assignment
            pairs:
              shipped: Your order #123 has shipped
              theme: it is #fff
              colour: #00ff00
              room: Ask in #support today
              keys: Press # to go on
              tags:
                - #urgent
    expect:
      findings: [cut-by-comment, cut-by-comment, {code: cut-by-comment, message: {$contains: "is empty"}}, cut-by-comment, cut-by-comment, cut-by-comment]
  - name: ordinary comments
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: guest, dataType: string, isRequired: true}], next: keep}
          keep: {type: var, set: {total: 1, name: Ann, order: {total: 3}, items: [1]}, next: a}
          a:
            type: assignment #1st step
            pairs:
              one: Your order has shipped # keep this short
              two: Your order has shipped #keep this short
              three: 3 #3 is enough
              four: Log in #TODO reword
              five: "Order" #5
              six: Order  #6
              seven: #set later
            next: b #2nd step
          b:
            type: say
            text: Order #7
            allow: [cut-by-comment]
    expect:
      findings: []

  - name: code that has the name of a variable
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {id: 7}, next: tell}
          tell: {type: say, text: "For {{ id }}, call GET /users/{id}, show <a key={id}>, or print(f'{id}').", next: find}
          find: {type: tool, name: sql, args: {query: "select * from users where id = $id"}}
    expect:
      findings: []
