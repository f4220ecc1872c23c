"""Reads the conformance files and judges a binding by them, as spec/reference/test-files.md describes."""

import base64
import json
import mimetypes
from datetime import datetime, timedelta
from pathlib import Path

import flowc
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
SHARED = ["files", "flows", "entry", "input", "vars", "message", "attachments", "conversation", "now", "limits", "mocks", "keyOrder"]
MERGED = ["files", "vars", "limits", "mocks"]
SHORT_FOR = {"error": "type", "pending": "node", "requests": "node", "findings": "code"}


def inherit(outer, own):
    merged = {key: (outer.get(key) or {}) | (own.get(key) or {}) for key in MERGED}
    return {key: outer[key] for key in SHARED if key in outer} | own | merged


def attachment(folder, file):
    if not isinstance(file, str):
        return file
    data = base64.b64encode((folder / file).read_bytes()).decode()
    return {"name": Path(file).name, "mediaType": mimetypes.guess_type(file)[0], "data": data}


def load():
    yaml = YAML(typ="safe", pure=True)
    yaml.constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    cases = {}
    for path in sorted([*ROOT.glob("tests/conformance/**/*.test.yaml"), *ROOT.glob("spec/examples/**/*.test.yaml")]):
        # Through JSON, which joins surrogate pairs and makes keys text.
        top = json.loads(json.dumps(yaml.load(path.read_text())))
        for own in top["cases"]:
            case = inherit(top, own) | {"folder": path.parent}
            turns = [inherit(case, turn) for turn in own.get("turns", [own])]
            for turn, given in zip(turns[1:], own.get("turns", [])[1:], strict=True):
                turn["message"], turn["attachments"] = given.get("message"), given.get("attachments")
            for turn in turns:
                turn["attachments"] = [attachment(path.parent, file) for file in turn.get("attachments") or []]
            cases[f"{path.relative_to(ROOT)}: {own['name']}"] = case | {"turns": turns}
    return cases


CASES = load()


def only_checks(case):
    return len(case["turns"]) == 1 and set(case["turns"][0]["expect"]) <= {"findings", "rendered"}


def compiled(case):
    flows = case.get("flows") or ([] if case["files"] else ["."])
    paths = [case["folder"] / path for path in ([flows] if isinstance(flows, str) else flows)]
    assert not (paths and case["files"]), "this harness takes files or flows"
    return flowc.compile(paths or case["files"])


def play(case, conversation, checked, unknown=()):
    """`checked` has the facts about findings. `unknown` are the expectations that the binding has no means to tell."""
    for turn in case["turns"]:
        facts = checked | conversation.take(turn)
        expect = turn.get("expect") or {}
        assert facts.get("status") != "failed" or expect.keys() & {"status", "error", "renderedError"}, facts["error"]
        assert "startError" not in facts or "startError" in expect, facts["startError"]
        judge(case, {name: expected for name, expected in expect.items() if name not in unknown}, facts)


def judge(case, expect, facts):
    for name, expected in expect.items():
        actual = facts.get(name)
        if name == "renderedError" and isinstance(expected, str):
            expected, actual = ([line.rstrip() for line in text.rstrip().splitlines()] for text in (expected, actual))
        assert fits(expected, actual, case.get("keyOrder"), name), f"{name}: expected {expected!r}, got {actual!r}"


def fits(expected, actual, ordered, name=None):
    """`name` is that of the expectation or field, where only the fields that are given count."""
    is_record = name in SHORT_FOR or name in ("payload", "usage")

    def has(fields):
        def inner(key):
            return "payload" if (name, key) == ("requests", "payload") else None

        return all((is_record or key in actual) and fits(field, actual.get(key), ordered, inner(key)) for key, field in fields.items())

    if isinstance(expected, dict) and list(expected) == ["$contains"]:
        part = expected["$contains"]
        parts = part if isinstance(part, list) else [part]
        if isinstance(actual, list):
            rest = iter(actual)
            return all(any(fits(each, item, ordered, name) for item in rest) for each in parts)
        return has(part) if isinstance(actual, dict) else isinstance(actual, str) and all(each in actual for each in parts)
    match expected, actual:
        case str(), dict() if name in SHORT_FOR:
            return actual[SHORT_FOR[name]] == expected
        case dict(), dict():
            return has(expected) and (is_record or (list(expected) == list(actual) if ordered else len(expected) == len(actual)))
        case list(), list():
            return len(expected) == len(actual) and all(fits(*pair, ordered, name) for pair in zip(expected, actual, strict=True))
        case int(), float() if abs(expected) > 2**53:
            return float(expected) == actual
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def repeated(answers):
    """The answers that can come again, the last one first."""
    kept = []
    for answer in reversed(answers):
        if all(later.get("match") not in (None, answer.get("match")) for later in kept):
            kept.append(answer)
    return kept


class Mocks:
    def __init__(self, given):
        self.lists = {key: answers if isinstance(answers, list) else [answers] for key, answers in given.items()}
        self.unused = {key: list(answers) for key, answers in self.lists.items()}
        self.agents = set()

    def is_from_agent(self, request):
        """An agent calls its model before it makes any other request."""
        if request["kind"] == "model":
            self.agents.add((request["flow"], request["node"]))
        return (request["flow"], request["node"]) in self.agents

    def keys_of(self, request):
        """The keys that may answer a request, the most specific first. The controller can precede those that name the node."""
        node, payload = request["node"], request["payload"]
        if not self.is_from_agent(request) or request["kind"] == "model":
            return [f"{node}.summary" if payload.get("summary") else node]
        if request["kind"] == "ask":
            tool = payload["data"]["tool"]
            return [f"{node}.{tool}.approve", f"{tool}.approve", f"{node}.approve"]
        parts = payload["name"].split("/")
        names = [payload["name"], *("/".join([*parts[:end], "*"]) for end in range(len(parts) - 1, 0, -1))]
        if payload["name"] in ("summary", "approve"):
            return [f"{node}.tool.{payload['name']}", payload["name"]]
        return [key for name in names for key in (f"{node}.{name}", name) if key != node]

    def key_for(self, request):
        for wanted in self.keys_of(request):
            qualified = [key for key in self.lists if request["flow"].startswith(key.removesuffix(f".{wanted}") + "-") and key.endswith(f".{wanted}")]
            if qualified or wanted in self.lists:
                return next(iter(qualified), wanted)
        return None

    def take(self, request):
        if (key := self.key_for(request)) is None:
            return None
        written = json.dumps(request["payload"], separators=(",", ":"), ensure_ascii=False)

        def suits(answer):
            wanted = answer.get("match", "")
            return wanted in written or json.dumps(wanted, ensure_ascii=False)[1:-1] in written

        for index, answer in enumerate(self.unused[key]):
            if suits(answer):
                return self.unused[key].pop(index)
        return next(filter(suits, reversed(self.lists[key])), None)

    def remaining(self):
        """Lists that go on from here, for a host that begins each at its start. Once all are used, the last that suits repeats."""
        return {key: self.unused[key] + repeated(all_) for key, all_ in self.lists.items()}


class Conversation:
    """The turns of a case. A binding adds `start`, `answer`, `deadlines` and `wake`, which keep the fields below up to date."""

    def __init__(self, case):
        self.case = case
        self.began = datetime.fromisoformat(case.get("now") or "2026-03-09T14:05:00Z")
        self.mocks = Mocks(case["mocks"])
        self.traces = any("nodes" in (turn.get("expect") or {}) for turn in case["turns"])
        self.runs = 0
        self.clock = 0
        self.memory = case.get("conversation")
        # What `flowc run` would print now.
        self.state = {}

    def now(self):
        return self.began + timedelta(milliseconds=self.clock)

    def is_waiting(self):
        return self.state.get("status") == "waiting"

    def take(self, turn):
        self.journal = {"nodes": [], "output": [], "requests": []}
        was_waiting, until = self.is_waiting(), self.clock + turn.get("waitMs", 0)
        while self.is_waiting() and (due := [due for due in self.deadlines() if due <= until]):
            self.clock = min(due)
            self.wake()
        self.clock = max(self.clock, until)
        has_reply = "answer" in turn or turn.get("message") is not None or turn["attachments"]
        if has_reply and self.is_waiting():
            meant = [ask for ask in self.state["pending"] if turn.get("to") in (None, ask["node"], ask["to"])]
            question = next(ask for ask in meant if "answer" in turn or ask["to"] is None)
            if refusal := self.answer(question["id"], turn.get("answer", turn.get("message") or ""), turn["attachments"]):
                return self.state | self.journal | {"answerError": refusal}
        elif has_reply or not was_waiting:
            self.runs += 1
            if refusal := self.start(turn, f"run-{self.runs}", "session-1", f"request-{self.runs}"):
                return {"startError": refusal}
        error = {"error": {"details": {}} | self.state["error"]} if "error" in self.state else {}
        return {"pending": []} | self.state | error | self.journal

    def note(self, event):
        if event["event"] == "node":
            self.journal["nodes"].append(event["node"])
        elif event["event"] == "output":
            self.journal["output"].append(event["text"])
        elif event["event"] == "request" and event["kind"] != "timer":
            self.journal["requests"].append(event | {"atMs": self.clock, "cancelled": False})
        elif event["event"] == "cancel":
            for request in self.journal["requests"][::-1]:
                if request["id"] == event["id"]:
                    request["cancelled"] = True
                    break
