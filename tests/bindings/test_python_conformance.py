"""Every conformance case, through the Python package's public calls. Between turns, a waiting run is a snapshot."""

import asyncio
import os
from datetime import datetime, timedelta

import flowc
import pytest
from cases import CASES, Conversation, compiled, judge, only_checks, play


class InPython(Conversation):
    def __init__(self, case, program, is_async):
        super().__init__(case)
        self.program, self.is_async, self.kinds = program, is_async, {}
        self.has_only_keywords = True
        self.has_host_tools = False

    def call(self, method, *arguments, **options):
        self.zero = None
        if self.is_async:
            outcome = asyncio.run(getattr(method.__self__, method.__name__ + "_async")(*arguments, **options))
        else:
            outcome = method(*arguments, **options)
        self.state = {"status": outcome.status, "result": outcome.result, "pending": outcome.pending}
        if outcome.status == "waiting":
            self.snapshot = outcome.snapshot()
            return
        self.memory = outcome.conversation
        self.state |= {"dictionary": outcome.dictionary, "session": outcome.session, "usage": outcome.usage}
        try:
            outcome.raise_for_status()
        except flowc.RunError as failure:
            self.state |= {"error": failure.error, "renderedError": self.unrooted(str(failure).partition("\n")[2])}

    def unrooted(self, text):
        return text.replace(os.path.relpath(self.case["folder"]) + "/", "")

    def options(self):
        shared = {"limits": self.case["limits"], "trace": self.traces, "on_event": self.hear}
        return shared | {"now": self.now(), "mocks": self.mocks.remaining()}

    def hear(self, event):
        self.zero = self.clock - event["atMs"] if self.zero is None else self.zero
        self.clock = self.zero + event["atMs"]
        if event["event"] == "request":
            # A restored run tells of its open requests again.
            if event["id"] in self.seen:
                return
            self.seen.add(event["id"])
            if event["kind"] == "tool" and not isinstance(event["payload"]["args"], dict):
                self.has_only_keywords = False
            # A model is told about the functions that it may call, which the tests of tools cover.
            self.has_host_tools |= "hostTools" in event["payload"]
            if event["kind"] != "timer":
                self.kinds.setdefault(self.mocks.key_for(event), set()).add(event["kind"])
                self.asked(event, self.mocks.take(event))
        self.note(event)

    def asked(self, request, mock):
        pass

    def start(self, turn, run_id, session_id, request_id):
        self.seen = set()
        given = {name: turn.get(name) for name in ("entry", "input", "vars", "message", "attachments")}
        ids = {"run_id": run_id, "session_id": session_id, "request_id": request_id}
        try:
            self.call(self.program.run, conversation=self.memory, **given, **ids, **self.options())
        except ValueError as refusal:
            return str(refusal).removesuffix("; name one with entry=")

    def deadlines(self):
        due = [datetime.fromisoformat(ask["deadline"]) for ask in self.state["pending"] if ask["deadline"]]
        return [(moment - self.began) // timedelta(milliseconds=1) for moment in due]

    def wake(self):
        self.call(self.program.restore(self.snapshot, **self.options()).resume)

    def answer(self, question, reply, attachments):
        try:
            self.call(self.program.restore(self.snapshot, **self.options()).resume, reply, to=question, attachments=attachments)
        except ValueError as refusal:
            return str(refusal)


class WithFunctions(InPython):
    """The mocks with these keys answer as Python's tools and model. Those are called in the order of the requests."""

    def __init__(self, case, program, is_async, keys):
        super().__init__(case, program, is_async)
        self.keys, self.answers, self.tools = keys, [], {}

    def options(self):
        options = super().options() | {"tools": self.tools, "model": lambda _: self.answers.pop(0)}
        return options | {"mocks": {key: mock for key, mock in options["mocks"].items() if key not in self.keys}}

    def asked(self, request, mock):
        if self.mocks.key_for(request) in self.keys:
            self.answers.append(mock)
            self.tools[request["payload"].get("name", "")] = self.tool

    def tool(self, **_):
        if "error" in (answer := self.answers.pop(0)):
            raise flowc.ToolError(answer["error"])
        return answer["result"]


def check(case):
    try:
        program = compiled(case)
    except flowc.CompileError as error:
        return None, error.findings
    return program, program.findings


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if only_checks(case)])
def test_findings(name):
    case = CASES[name]
    expect = {key: expected for key, expected in case["turns"][0]["expect"].items() if key != "rendered"}
    program, findings = check(case)
    judge(case, expect, {"findings": findings})
    assert (program is None) == any(finding["severity"] == "error" for finding in findings)


@pytest.mark.parametrize("is_async", [False, True], ids=["blocking", "asyncio"])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not only_checks(case)])
def test_runs(name, is_async):
    case = CASES[name]
    program, findings = check(case)
    play(case, mocked := InPython(case, program, is_async), {"findings": findings}, unknown=["rendered"])

    fields = {"tool": {"result", "error"}, "model": {"result", "error", "toolCalls", "usage"}}
    served = {key: kinds for key, kinds in mocked.kinds.items() if kinds & fields.keys()}
    lists = mocked.mocks.lists
    can_use_functions = served and mocked.has_only_keywords and not mocked.has_host_tools
    if can_use_functions and all(key and mock.keys() <= fields[kind] for key in served for kind in served[key] for mock in lists.get(key, [{}])):
        play(case, WithFunctions(case, program, is_async, served.keys()), {"findings": findings}, unknown=["rendered"])
