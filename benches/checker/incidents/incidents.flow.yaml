flow: Incidents
description: Finds the failing services in a log with inline scripts, and pages someone if that is needed.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: logText, dataType: string, isRequired: true}
      - {name: threshold, dataType: integer, defaultValue: 2}
      - {name: ignored, dataType: array, item: {dataType: string}}
    next: parse
  parse:
    type: script
    code: |
      export function exec() {
        const skipped = new Set(dictionary.ignored ?? []);
        dictionary.entries = dictionary.logText
          .split("\n")
          .map((line) => line.match(/^(\w+) (\w+) (.*)$/))
          .filter((parts) => parts && !skipped.has(parts[2]))
          .map((parts) => ({ level: parts[1], service: parts[2], detail: parts[3] }));
      }
    next: group
  group:
    type: script
    pairs:
      minimum: ${dictionary.threshold}
      wanted: ERROR
    code: |
      export function exec({ minimum, wanted }) {
        const counts = {};
        for (const entry of dictionary.entries) {
          if (entry.level === wanted) counts[entry.service] = (counts[entry.service] ?? 0) + 1;
        }
        dictionary.failing = Object.keys(counts)
          .filter((key) => counts[key] >= minimum)
          .map((key) => ({ service: key, errors: counts[key] }));
        dictionary.headline = `${dictionary.failing.length} of ${Object.keys(counts).length} services need attention`;
      }
    next: begin
  begin: {type: assignment, pairs: {actions: []}, next: services}
  services:
    type: loop
    readFrom: dictionary.failing
    setTo: dictionary.current
    body: assume
    next: report
  assume: {type: assignment, pairs: {action: watch}, next: diagnose}
  diagnose:
    type: agent
    model: gpt-6-luna
    history: false
    prompts:
      - role: user
        content: The service ${dictionary.current.service} logged ${dictionary.current.errors} errors. How bad is that?
    extract: [{name: severity, dataType: string, isRequired: true, enumValues: [minor, major, critical]}]
    next: serious
    onError: note
  serious: {type: condition, expression: "{{ severity in ['major', 'critical'] }}", onTrue: page, onFalse: note}
  page:
    type: tool
    name: page_on_call
    args: {service: $<dictionary.current.service>}
    next: paged
  paged: {type: assignment, pairs: {action: "paged {{ result.engineer }}"}, next: note}
  note:
    type: script
    pairs: {outcome: $<dictionary.action>}
    code: |
      export const exec = (props) => {
        dictionary.actions.push(`${dictionary.current.service}: ${props.outcome}`);
      };
    next: services.continue
  report:
    type: end
    return:
      headline: ${dictionary.headline}
      actions: ${dictionary.actions}
