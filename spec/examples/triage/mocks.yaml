classify:
  - result: {topic: bug, blocked: true}
