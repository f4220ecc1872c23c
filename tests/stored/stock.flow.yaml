nodes:
  check:
    type: start
    label: Check
    params: [{name: least, dataType: number, isRequired: true}]
    next: look
  look:
    type: tool
    name: stock
    args: {item: "{ dictionary.n }", least: "{ least }", key: "{ command.key }"}
    timeoutMs: 50
    retry: {attempts: 3, backoffMs: 10}
    extract: [{name: count, dataType: number}]
    next: keep
  keep: {type: assignment, pairs: {count: "{{ count }}"}}
  refuse: {type: start, label: Refuse, next: away}
  away: {type: jumpFlow, flowName: stock-Fail}
  failing: {type: start, label: Fail, next: fail}
  fail: {type: fail, message: sold out}
