"""Small programs for the tests of the Python package."""

import flowc


def program(*nodes):
    """Its entry leads to the node `a`, and `done` returns the latest result."""
    lines = ["main: {type: start, label: Main, next: a}", *nodes]
    if any("done" in node for node in nodes):
        lines.append("done: {type: end, return: '{ result }'}")
    return flowc.compile({"t.flow.yaml": "nodes:\n  " + "\n  ".join(lines)})


CALL = program("a: {type: tool, name: f, args: {n: 1, word: '{{ 2 }}x'}, next: done}")
AGENT = program("a: {type: agent, prompts: [{role: user, content: Hi}], next: done}")
ASK = program("a: {type: ask, prompt: Name, timeoutMs: 60000, next: b}", "b: {type: tool, name: f, args: {n: '{{ result }}'}, next: done}")
SPIN = program("a: {type: say, text: spinning, next: b}", "b: {type: fail, message: again, onError: b}")
NO_LIMIT = {"steps": 2**60}

# For a test in which a call must beat a real timeout. A busy machine can make any call late, so the test tries each of
# these, in seconds, until one works. Its other delays grow with the timeout, so that a fault fails at every size.
TIMEOUTS = (0.2, 2, 20)


def clones(node):
    return program(
        "a: {type: parallelContext, flowName: t-One, contextCollection: dictionary.all, maxConcurrency: 100}",
        "one: {type: start, label: One, next: b}",
        node,
    )
