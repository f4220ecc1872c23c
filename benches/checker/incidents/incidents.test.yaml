cases:
  - name: only a serious failure pages someone
    input: {logText: "ERROR db slow\nERROR db down\nINFO web up\nERROR web 500\nERROR web 502\nERROR mail late"}
    mocks:
      diagnose: [{result: {severity: critical}}, {result: {severity: minor}}]
      page: {result: {engineer: Bo}}
    expect: {result: {headline: 2 of 3 services need attention, actions: ["db: paged Bo", "web: watch"]}}
  - name: a service can be ignored
    input: {logText: ERROR db slow, threshold: 1, ignored: [db]}
    expect: {result: {headline: 0 of 0 services need attention, actions: []}}
