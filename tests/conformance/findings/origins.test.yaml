description: Data must not choose where a secret header is sent.
cases:
  - name: the flow's text, a constant or a custom variable fixes the origin
    files:
      App.flow.yaml: |
        const:
          base: https://shop.example
          folder: https://shop.example/orders/
          scheme: https://
          urls: {eu: https://eu.shop.example/, us: https://us.shop.example/}
          shops: [{url: https://a.example}, {url: https://b.example}]
          letters: abcdefghijklmnopqrstuvwxyz
        variables: [{name: shop, dataType: string, isRequired: true}, {name: tenant, dataType: string, isRequired: true}]
        nodes:
          main: {type: start, label: Main, input: [{name: x, isRequired: true}, {name: y, isRequired: true}], next: n1}
          n1: {type: http, url: "https://shop.example", headers: {Key: {secret: KEY}}, next: n2}
          n2: {type: http, url: "https://shop.example/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n3}
          n3: {type: http, url: "https://shop.example?q=${dictionary.x}", headers: {Key: {secret: KEY}}, next: n4}
          n4: {type: http, url: "{{ const.base }}/orders/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n5}
          n5: {type: http, url: "{{ const.folder }}${dictionary.x}", headers: {Key: {secret: KEY}}, next: n6}
          n6: {type: http, url: "{{ const.base + '/x' }}", headers: {Key: {secret: KEY}}, next: n7}
          n7: {type: http, url: "{{ const.base + '/' + dictionary.x }}", headers: {Key: {secret: KEY}}, next: n8}
          n8: {type: http, url: "{{ f'{const.base}/orders/{dictionary.x}' }}", headers: {Key: {secret: KEY}}, next: n9}
          n9: {type: http, url: "{{ f'https://shop.example/{dictionary.x:>8}' }}", headers: {Key: {secret: KEY}}, next: n10}
          n10: {type: http, url: "{{ '/'.join([const.base, 'orders', dictionary.x]) }}", headers: {Key: {secret: KEY}}, next: n11}
          n11: {type: http, url: "{{ const.base.rstrip('/') }}/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n12}
          n12: {type: http, url: "https://{{ tenant }}.shop.example/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n13}
          n13: {type: http, url: "{{ shop }}/${dictionary.x}/${dictionary.y}", headers: {Key: {secret: KEY}}, next: n14}
          n14: {type: http, url: "{{ shop }}:8443/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n15}
          n15: {type: http, url: "{{ shop + '/' + dictionary.x }}", headers: {Key: {secret: KEY}}, next: n16}
          n16: {type: http, url: "https://${dictionary.x}:${dictionary.y}@shop.example/", headers: {Key: {secret: KEY}}}
    expect: {findings: []}

  - name: data may pick among origins that the author wrote
    files:
      App.flow.yaml: |
        const:
          base: https://shop.example
          folder: https://shop.example/orders/
          scheme: https://
          urls: {eu: https://eu.shop.example/, us: https://us.shop.example/}
          shops: [{url: https://a.example}, {url: https://b.example}]
          letters: abcdefghijklmnopqrstuvwxyz
        variables: [{name: shop, dataType: string, isRequired: true}, {name: tenant, dataType: string, isRequired: true}]
        nodes:
          main: {type: start, label: Main, input: [{name: x, isRequired: true}, {name: y, isRequired: true}], next: n1}
          n1: {type: http, url: "{{ const.base if dictionary.x else shop }}/orders", headers: {Key: {secret: KEY}}, next: n2}
          n2: {type: http, url: "{{ const.urls[dictionary.x] }}${dictionary.y}", headers: {Key: {secret: KEY}}, next: n3}
          n3: {type: http, url: "{{ const.urls.get(dictionary.x, const.folder) }}${dictionary.y}", headers: {Key: {secret: KEY}}, next: n4}
          n4: {type: http, url: "{{ const.shops[dictionary.x].url }}/orders", headers: {Key: {secret: KEY}}}
    expect: {findings: []}

  - name: a placeholder stands in the scheme, the host or the port
    files:
      App.flow.yaml: |
        const:
          base: https://shop.example
          folder: https://shop.example/orders/
          scheme: https://
          urls: {eu: https://eu.shop.example/, us: https://us.shop.example/}
          shops: [{url: https://a.example}, {url: https://b.example}]
          letters: abcdefghijklmnopqrstuvwxyz
        variables: [{name: shop, dataType: string, isRequired: true}, {name: tenant, dataType: string, isRequired: true}]
        nodes:
          main: {type: start, label: Main, input: [{name: x}, {name: y}], next: n1}
          n1: {type: http, url: "${dictionary.x}", headers: {Key: {secret: KEY}}, next: n2}
          n2: {type: http, url: "${dictionary.x}/orders", headers: {Key: {secret: KEY}}, next: n3}
          n3: {type: http, url: "${dictionary.x}://shop.example/", headers: {Key: {secret: KEY}}, next: n4}
          n4: {type: http, url: "https://${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n5}
          n5: {type: http, url: "https://${dictionary.x}.shop.example/", headers: {Key: {secret: KEY}}, next: n6}
          n6: {type: http, url: "https://shop.example${dictionary.x}", headers: {Key: {secret: KEY}}, next: n7}
          n7: {type: http, url: "https://shop.example:${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n8}
          n8: {type: http, url: "https://ann@${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n9}
          n9: {type: http, url: "https://${dictionary.x}/@shop.example", headers: {Key: {secret: KEY}}, next: n10}
          n10: {type: http, url: "https:/${dictionary.x}", headers: {Key: {secret: KEY}}, next: n11}
          n11: {type: http, url: "https:///${dictionary.x}", headers: {Key: {secret: KEY}}, next: n12}
          n12: {type: http, url: "{{ const.base }}${dictionary.x}", headers: {Key: {secret: KEY}}, next: n13}
          n13: {type: http, url: "{{ const.scheme }}${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n14}
          n14: {type: http, url: "https://shop.example{{ const.folder }}${dictionary.x}", headers: {Key: {secret: KEY}}, next: n15}
          n15: {type: http, url: "{{ shop }}${dictionary.x}", headers: {Key: {secret: KEY}}, next: n16}
          n16: {type: http, url: "{{ shop }}:${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n17}
          n17: {type: http, url: "{{ tenant }}://${dictionary.x}/", headers: {Key: {secret: KEY}}, next: n18}
          n18: {type: http, url: "{{ tenant }}//${dictionary.x}/", headers: {Key: {secret: KEY}}}
    expect:
      findings:
        - {code: secret-origin, line: 11}
        - {code: secret-origin, line: 12}
        - {code: secret-origin, line: 13}
        - {code: secret-origin, line: 14}
        - {code: secret-origin, line: 15}
        - {code: secret-origin, line: 16}
        - {code: secret-origin, line: 17}
        - {code: secret-origin, line: 18}
        - {code: secret-origin, line: 19}
        - {code: secret-origin, line: 20}
        - {code: secret-origin, line: 21}
        - {code: secret-origin, line: 22}
        - {code: secret-origin, line: 23}
        - {code: secret-origin, line: 24}
        - {code: secret-origin, line: 25}
        - {code: secret-origin, line: 26}
        - {code: secret-origin, line: 27}
        - {code: secret-origin, line: 28}

  - name: an expression brings data into the origin
    files:
      App.flow.yaml: |
        const:
          base: https://shop.example
          folder: https://shop.example/orders/
          scheme: https://
          urls: {eu: https://eu.shop.example/, us: https://us.shop.example/}
          shops: [{url: https://a.example}, {url: https://b.example}]
          letters: abcdefghijklmnopqrstuvwxyz
        variables: [{name: shop, dataType: string, isRequired: true}, {name: tenant, dataType: string, isRequired: true}]
        nodes:
          main: {type: start, label: Main, input: [{name: x, isRequired: true}, {name: y, isRequired: true}], next: n1}
          n1: {type: http, url: "{{ const.base + dictionary.x }}", headers: {Key: {secret: KEY}}, next: n2}
          n2: {type: http, url: "{{ f'https://{dictionary.x}@shop.example/' }}", headers: {Key: {secret: KEY}}, next: n3}
          n3: {type: http, url: "{{ const.base if dictionary.x else dictionary.y }}/orders", headers: {Key: {secret: KEY}}, next: n4}
          n4: {type: http, url: "{{ dictionary.x or const.base }}/orders", headers: {Key: {secret: KEY}}, next: n5}
          n5: {type: http, url: "{{ const.urls.get('eu', dictionary.x) }}", headers: {Key: {secret: KEY}}, next: n6}
          n6: {type: http, url: "{{ const.shops[dictionary.x].url }}${dictionary.y}", headers: {Key: {secret: KEY}}, next: n7}
          n7: {type: http, url: "{{ const.base.replace('shop', dictionary.x) }}/", headers: {Key: {secret: KEY}}, next: n8}
          n8: {type: http, url: "{{ const.folder[:dictionary.x] }}/", headers: {Key: {secret: KEY}}, next: n9}
          n9: {type: http, url: "https://{{ const.letters[dictionary.x] }}.example/", headers: {Key: {secret: KEY}}, next: n10}
          n10: {type: http, url: "{{ [const.base, dictionary.x][1] }}/", headers: {Key: {secret: KEY}}, next: n11}
          n11: {type: http, url: "{{ sys.query }}", headers: {Key: {secret: KEY}}, next: n12}
          n12: {type: http, url: "{{ result.next }}", headers: {Key: {secret: KEY}}}
    expect:
      findings:
        - {code: secret-origin, line: 11}
        - {code: secret-origin, line: 12}
        - {code: secret-origin, line: 13}
        - {code: secret-origin, line: 14}
        - {code: secret-origin, line: 15}
        - {code: secret-origin, line: 16}
        - {code: secret-origin, line: 17}
        - {code: secret-origin, line: 18}
        - {code: secret-origin, line: 19}
        - {code: secret-origin, line: 20}
        - {code: secret-origin, line: 21}
        - {code: secret-origin, line: 22}

  - name: the help shows how to list origins
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: url}], next: get}
          get: {type: http, url: $<dictionary.url>, headers: {Key: {secret: KEY}}}
    expect: {findings: [{code: secret-origin, severity: error, line: 3, column: 26, help: {$contains: 'secret: KEY, origins: ['}}]}

  - name: a local is as trusted as everything that is written to it
    files:
      App.flow.yaml: |
        const: {base: https://shop.example, mirrors: [https://a.example, https://b.example]}
        nodes:
          main: {type: start, label: Main, input: [{name: x}], params: [{name: given}], next: set}
          set: {type: var, set: {api: "{{ const.base }}/v1/${dictionary.x}", page: "{ const.base }"}, next: each}
          each: {type: for, each: mirror, in: "{ const.mirrors }", body: a, next: b}
          a: {type: http, url: "{{ mirror }}/orders", headers: {Key: {secret: KEY}}, next: each.continue}
          b: {type: http, url: "{{ api }}", headers: {Key: {secret: KEY}}, extract: [{name: link}], next: c}
          c: {type: http, url: "{{ link }}", headers: {Key: {secret: KEY}}, next: d}
          d: {type: http, url: "{{ given }}", headers: {Key: {secret: KEY}}, next: e}
          e: {type: http, url: "{{ page }}", headers: {Key: {secret: KEY}}, next: turn}
          turn: {type: var, set: {page: "{ result.next }"}, next: e}
    expect: {findings: [{code: secret-origin, line: 8}, {code: secret-origin, line: 9}, {code: secret-origin, line: 10}]}

  - name: data in a Host header chooses the origin too
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: a}
          a: {type: http, url: https://shop.example, headers: {Host: eu.shop.example, Key: {secret: KEY}}, next: b}
          b: {type: http, url: https://shop.example, headers: {host: $<dictionary.x>, Key: {secret: KEY}}, next: c}
          c: {type: http, url: $<dictionary.x>, headers: {Host: $<dictionary.x>}}
    expect: {findings: [{code: secret-origin, line: 4, message: {$contains: Host}}]}

  - name: every secret of a request needs its own list
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: a}
          a: {type: http, url: $<dictionary.x>, headers: {A: {secret: ONE, origins: [https://a.example]}, B: {secret: TWO}}}
    expect: {findings: [{code: secret-origin, message: {$contains: TWO}}]}

  - name: the list goes to the host with the request
    files:
      App.flow.yaml: |
        const: {eu: "https://eu.shop.example:8443"}
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: a}
          a: {type: http, url: $<dictionary.x>, headers: {Key: {secret: KEY, origins: ["http://[2001:db8::1]", "{{ const.eu }}"]}}}
    input: {x: "https://eu.shop.example:8443/orders"}
    mocks: {a: {result: 1}}
    expect:
      findings: []
      requests:
        - payload: {headers: {Key: {secret: KEY, prefix: "", origins: ["http://[2001:db8::1]", "https://eu.shop.example:8443"]}}}

  - name: each entry must be an origin
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: a}
          a:
            type: http
            url: $<dictionary.x>
            headers:
              Empty: {secret: KEY, origins: []}
              Single: {secret: KEY, origins: https://shop.example}
              Key:
                secret: KEY
                origins:
                  - shop.example
                  - ftp://shop.example
                  - https://shop.example/orders
                  - https://*.shop.example
                  - https://ann@shop.example
                  - https://shop.example:99999
                  - https://
                  - 7
                  - $<dictionary.x>
    expect:
      findings:
        - {code: invalid-value, line: 7}
        - {code: invalid-value, line: 8}
        - {code: invalid-value, line: 12}
        - {code: invalid-value, line: 13}
        - {code: invalid-value, line: 14}
        - {code: invalid-value, line: 15}
        - {code: invalid-value, line: 16}
        - {code: invalid-value, line: 17}
        - {code: invalid-value, line: 18}
        - {code: invalid-value, line: 19}
        - {code: secret-origin, line: 20}

  - name: a known origin must be in the list
    files:
      App.flow.yaml: |
        const: {base: https://shop.example}
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: a}
          a: {type: http, url: "{{ const.base }}/x", headers: {Key: {secret: KEY, origins: ["HTTPS://Shop.example:443/"]}}, next: b}
          b: {type: http, url: "{{ const.base }}${dictionary.x}", headers: {Key: {secret: KEY, origins: [https://shop.example.org]}}, next: c}
          c: {type: http, url: "{{ const.base }}/x", headers: {Key: {secret: KEY, origins: [http://shop.example]}}}
    expect: {findings: [{code: secret-origin, line: 6}]}
