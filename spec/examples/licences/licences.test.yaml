cases:
  - name: packages are own, accepted or left for review
    input:
      packages:
        - {name: app, version: 0.1.0, license: null, source: null}
        - {name: first, version: 1.0.0, license: MIT, source: registry}
        - {name: last, version: 1.0.0, license: GPL-2.0-only OR Zlib, source: registry}
        - {name: both, version: 2.1.0, license: MIT AND GPL-3.0-only, source: registry}
        - {name: silent, version: 0.3.0, license: null, source: git}
    expect:
      findings: []
      result:
        own: 1
        accepted: 2
        review:
          - {package: both 2.1.0, licence: MIT AND GPL-3.0-only}
          - {package: silent 0.3.0, licence: null}
