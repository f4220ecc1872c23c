"""The C library under valgrind: its example, its misuse, and each conformance case that runs without a script engine.

FLOWC_LIBRARY is the folder of libflowc, by default that of `cargo build --profile quick -p flowc-c`.
The Python package compiles the flows.
"""

import json
import os
import subprocess
from datetime import timedelta
from pathlib import Path

import flowc
import pytest
from cases import CASES, ROOT, Conversation, compiled, only_checks, play
from flows import program

VALGRIND = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=all"]
HERE = Path(__file__).parent
LIBRARY = Path(os.environ.get("FLOWC_LIBRARY", ROOT / "target/quick")).resolve()
SHARED = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lflowc"]


def build(source, folder, libraries):
    program = folder / source.stem
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{ROOT}/crates/flowc-c/include"]
    subprocess.run(["cc", *strict, source, *libraries, "-o", program], check=True)
    return [*VALGRIND, program]


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.flowb").write_bytes(flowc.compile(ROOT / "spec/examples/shop").to_bytes())
    return tmp_path


def test_the_example(shop):
    command = build(ROOT / "spec/examples/shop/quote.c", shop, [LIBRARY / "libflowc.a", "-lcjson", "-lm"])
    assert json.loads(subprocess.check_output(command, cwd=shop))["result"] == "tea costs 4 EUR"


def test_every_wrong_argument_is_an_error_code(shop):
    subprocess.run(build(HERE / "misuse.c", shop, [*SHARED, "-pthread"]), cwd=shop, check=True)


def test_the_header_is_also_c_plus_plus():
    subprocess.run(["c++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", ROOT / "crates/flowc-c/include/flowc.h"], check=True)


class Refused(Exception):
    pass


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    command = build(HERE / "driver.c", tmp_path_factory.mktemp("c"), SHARED)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as driver:

        def call(*words):
            print(*words, file=driver.stdin, flush=True)
            code, _, text = driver.stdout.readline().rstrip("\n").partition(" ")
            if code != "0":
                raise Refused(text)
            return json.loads(text)

        yield call
    assert driver.returncode == 0, "valgrind found a fault"


def test_a_script_request_leads_to_its_source(call, tmp_path):
    code = "export function exec() {}"
    (tmp_path / "t.flowb").write_bytes(program(f"a: {{type: script, code: '{code}'}}").to_bytes())
    call("load", tmp_path / "t.flowb")
    call("start", "{}")
    call("advance")
    assert call("script", call("events")[0]["payload"]["module"]) == code


ANSWER, TIMER, DEADLINE = range(3)


class InC(Conversation):
    """A host with mocks and a virtual clock. It saves and restores the run at every wait."""

    def __init__(self, case, call):
        super().__init__(case)
        self.call = call

    def start(self, turn, run_id, session_id, request_id):
        self.scheduled, self.questions = {}, {}
        options = {name: turn.get(name) for name in ("entry", "input", "vars", "message", "attachments", "limits")}
        options |= {"runId": run_id, "sessionId": session_id, "requestId": request_id}
        options |= {"nowMs": round(self.now().timestamp() * 1000), "utcOffsetMinutes": self.began.utcoffset() // timedelta(minutes=1)}
        try:
            self.call("start", json.dumps(options | {"conversation": self.memory, "trace": self.traces}))
        except Refused as refusal:
            return str(refusal)
        self.drive()

    def deadlines(self):
        return [due for due, *_ in self.scheduled.values()]

    def wake(self):
        self.deliver()
        self.drive()

    def answer(self, question, reply, attachments):
        del self.questions[question]
        self.call("answer", question, json.dumps(self.timed({"result": reply} | ({"attachments": attachments} if attachments else {}))))
        self.drive()

    def drive(self):
        while True:
            status = self.call("advance")
            for event in self.call("events"):
                self.note(event)
                if event["event"] == "request":
                    self.dispatch(event)
                elif event["event"] == "cancel":
                    self.scheduled.pop(event["id"], None)
                    self.questions.pop(event["id"], None)
            if status == "finished":
                self.state, self.memory = self.call("outcome"), self.call("conversation")
                return
            if status == "waiting":
                self.call("reload")
                assert {event["id"] for event in self.call("events")} == self.scheduled.keys() | self.questions.keys()
                if all(reason == DEADLINE for _, reason, *_ in self.scheduled.values()):
                    self.state = {"status": "waiting", "pending": list(self.questions.values())}
                    return
                self.deliver()

    def deliver(self):
        self.clock, _, number, answer = min(self.scheduled.values())
        del self.scheduled[str(number)]
        self.call("answer", number, json.dumps(self.timed(answer)))

    def timed(self, answer):
        return answer | {"nowMs": round(self.now().timestamp() * 1000)}

    def dispatch(self, request):
        kind, payload = request["kind"], request["payload"]
        reason, delay = ANSWER, 0
        if kind == "timer":
            reason, delay, answer = TIMER, payload["delayMs"], {"result": None}
            question = self.questions.get(str(int(request["id"]) - 1))
            if question and question["branch"] == request["branch"]:
                reason, due = DEADLINE, self.now() + timedelta(milliseconds=delay)
                question["deadline"] = (due - due.utcoffset()).strftime("%Y-%m-%dT%H:%M:%SZ")
        elif mock := self.mocks.take(request):
            delay, answer = mock.get("delayMs", 0), {key: mock[key] for key in mock if key not in ("delayMs", "match")}
        elif kind == "ask":
            self.questions[request["id"]] = request | {"deadline": None} | payload
            return
        elif kind == "script":
            pytest.skip("it runs a script")
        else:
            wanted = f"the tool `{payload['name']}`" if kind == "tool" else f"{kind} requests"
            answer = {"error": f"there is no mock for `{self.mocks.keys_of(request)[0]}`, and nothing else serves {wanted}", "permanent": True, "missingSetup": True}
        self.scheduled[request["id"]] = self.clock + delay, reason, int(request["id"]), answer


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not only_checks(case)])
def test_runs(name, call, tmp_path):
    case = CASES[name]
    if any(limit.startswith("script") for limit in case["limits"]):
        pytest.skip("it runs a script")
    if any("answerError" in (turn.get("expect") or {}) for turn in case["turns"]):
        pytest.skip("the bare VM takes any answer")
    if "tokens" in case["limits"] and case.get("entry") == "App-Fan":
        pytest.skip("the bare VM does not hold back parallel model calls")
    (tmp_path / "case.flowb").write_bytes(compiled(case).to_bytes())
    call("load", tmp_path / "case.flowb")
    play(case, InC(case, call), {}, unknown=["findings", "rendered", "renderedError"])
