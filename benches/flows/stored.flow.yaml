flow: Stored
description: Fetches pages one after another, and keeps them all.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: port, dataType: number, isRequired: true}
      - {name: requests, dataType: number, isRequired: true}
    next: begin
  begin: {type: var, set: {pages: []}, next: more}
  more: {type: condition, expression: "{{ len(pages) < dictionary.requests }}", onTrue: fetch, onFalse: done}
  fetch: {type: http, url: "http://127.0.0.1:{{ dictionary.port }}/{{ len(pages) }}", next: keep}
  keep: {type: var, set: {pages: "{ pages + [result] }"}, next: more}
  done: {type: end, return: "{ pages }"}
