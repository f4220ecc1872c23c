flow: Digest
description: Summarises documents side by side, then merges the summaries into one digest.
nodes:
  main:
    type: start
    label: Main
    input:
      - name: documents
        dataType: array
        isRequired: true
        item:
          dataType: object
          properties:
            - {name: title, dataType: string, isRequired: true}
            - {name: text, dataType: string, isRequired: true}
    next: map

  map:
    type: parallelContext
    flowName: Digest-Summarise
    contextCollection: dictionary.documents
    maxConcurrency: 4
    onBranchError: collect # one bad document does not lose the others
    next: gather

  gather:
    type: var
    set:
      notes: "{ [f'{d.title}: {d.summary}' for d in dictionary.documents if 'error' not in d] }"
      skipped: "{ [d.title for d in dictionary.documents if 'error' in d] }"
    next: anything

  anything:
    type: condition
    expression: "{{ notes }}"
    onTrue: reduce
    onFalse: nothing
  nothing:
    type: fail
    message: None of the {{ len(dictionary.documents) }} documents could be summarised.

  reduce:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 600
    history: false
    prompts:
      - role: user
        content: |-
          {{ '\n'.join(notes) }}

          Summarise these notes in two sentences.
    retry: {attempts: 2}
    next: done
    onError: unmerged
  done:
    type: end
    return: {digest: "{ result }", skipped: "{ skipped }"}
  unmerged:
    type: end
    return: {digest: "{ ' '.join(notes) }", skipped: "{ skipped }"}

  # Each clone's dictionary is one document.
  each:
    type: start
    label: Summarise
    next: summarise
  summarise:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 300
    history: false
    prompts:
      - role: user
        content: |-
          ${dictionary.text}

          Summarise this text in one short sentence.
    assignTo: dictionary.summary
    retry: {attempts: 2, backoffMs: 500}
