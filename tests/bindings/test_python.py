"""What the Python package adds to the language: data, tools, models, events, errors, signals and threads."""

import asyncio
import contextvars
import http.server
import json
import os
import pickle
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import flowc
import pytest
from flows import AGENT, ASK, CALL, NO_LIMIT, SPIN, TIMEOUTS, clones, program

ROOT = Path(__file__).parents[2]
SAME = program("a: {type: end}")


@pytest.fixture(params=["blocking", "asyncio"])
def run(request):
    if request.param == "blocking":
        return lambda program, **options: program.run(**options)
    return lambda program, **options: asyncio.run(program.run_async(**options))


def test_the_examples_of_the_manual(tmp_path):
    folder = shutil.copytree(ROOT / "spec/examples/shop", tmp_path / "shop")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "spec/guide/embedding.md").read_text(), re.DOTALL)
    printed = [subprocess.check_output([sys.executable, "-c", block], cwd=folder, text=True) for block in blocks]
    assert printed == ["done tea costs 4 EUR\n", "done ['It has been shipped.']\n", "done ['Hello, Ann!']\n", "['Hello, Ann!']\n", "Hello, Ann"]


def test_seeded_data_comes_back_as_it_went():
    rng = random.Random(1)

    def data(depth):
        leaves = [None, True, False, 0, 1.0, -0.0, rng.random(), 2**63 - 1, -(2**63), 2**64 + 1, -(10**400), "", "\0é𝄞" * rng.randrange(99)]
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(leaves)
        items = [data(depth - 1) for _ in range(rng.choice([0, 1, 3, 20]))]
        return items if rng.random() < 0.5 else {str(rng.random()): item for item in items}

    for _ in range(200):
        given = {"x": data(3)}
        assert repr(SAME.run(given).dictionary) == repr(given)


def nested(levels):
    data = []
    for _ in range(levels):
        data = [data]
    return data


CYCLE = []
CYCLE += [CYCLE, CYCLE]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"input": {"a": [0, date.min]}}, TypeError, 'input["a"][1] has the type datetime.date'),
        ({"input": {"a": {1: 2}}}, TypeError, 'input["a"] has a key of the type int'),
        ({"input": {"a": 10**5000}}, ValueError, "too large"),
        ({"input": {"a": float("nan")}}, ValueError, "finite"),
        ({"input": {"a": "\ud800"}}, ValueError, "surrogate"),
        ({"input": {"a": CYCLE}}, ValueError, "holds itself"),
        ({"input": {"a": nested(127)}}, ValueError, "nesting limit"),
        ({"input": [1]}, TypeError, "input must be an object"),
        ({"message": 1}, TypeError, "message must be text"),
        ({"entry": "t"}, ValueError, "the entries are: t-Main"),
        ({"vars": {"x": 1}}, ValueError, "no flow declares"),
        ({"conversation": {"x": 1}}, ValueError, "conversation"),
        ({"tool": {}}, TypeError, "there is no option tool="),
        ({"tools": len}, TypeError, "tools must be a list"),
        ({"tools": [lambda: 1]}, TypeError, "a lambda in tools= has no name"),
        ({"tools": {"f": 1}}, TypeError, "the tool 'f' must be a function"),
        ({"tools": {"f": asyncio.sleep}}, TypeError, "use run_async"),
        ({"limits": {"step": 1}}, ValueError, "limits has no `step`"),
        ({"limits": {"steps": -1}}, ValueError, "steps"),
        ({"network": "no"}, TypeError, "True or False"),
        ({"now": "today"}, TypeError, "datetime"),
        ({"mocks": {"b": {"result": 1}}}, ValueError, "names no node"),
    ],
)
def test_a_wrong_argument_is_named(options, error, words):
    with pytest.raises(error, match=re.escape(words)):
        SAME.run(**options)


def test_a_result_that_is_huge_through_sharing_is_a_failure():
    doubling = program(
        "a: {type: var, set: {x: 1}, next: b}",
        "b: {type: for, each: n, in: '{ range(100) }', body: c, next: d}",
        "c: {type: var, set: {x: '{ [x, x] }'}, next: b.continue}",
        "d: {type: end, return: '{ x }'}",
    )
    outcome = doubling.run(limits={"output": 1 << 20})
    assert (outcome.error["type"], outcome.result) == ("LimitError", None)


def test_findings_travel_with_the_exception(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flows").mkdir()
    Path("flows/a.flow.yaml").write_text("nodes:\n  main: {type: start, label: Main, next: dnoe}\n  done: {type: end}")
    with pytest.raises(flowc.CompileError, match="flows/a.flow.yaml:2:42") as raised:
        flowc.compile("flows")
    finding = pickle.loads(pickle.dumps(raised.value)).findings[0]
    assert (finding["code"], finding["file"], finding["line"]) == ("unknown-node", "flows/a.flow.yaml", 2)
    with pytest.raises(FileNotFoundError):
        flowc.compile("flow")


def test_a_program_is_loaded_from_a_file_bytes_or_a_pickle(tmp_path):
    path = tmp_path / "a.flowb"
    path.write_bytes(CALL.to_bytes())
    for loaded in flowc.load(path), flowc.load(CALL.to_bytes()), pickle.loads(pickle.dumps(CALL)):
        assert loaded.run(tools={"f": dict}).result == {"n": 1, "word": "2x"}
    path.write_bytes(CALL.to_bytes()[:-1])
    with pytest.raises(flowc.LoadError, match="a.flowb: .*damaged"):
        flowc.load(path)


def test_a_tools_exception_is_a_tool_error_and_the_cause(run, caplog):
    outcome = run(CALL, tools={"f": lambda n, word: {}[word]})
    assert outcome.error == {"type": "ToolError", "message": "KeyError: '2x'", "flow": "t-Main", "node": "a"}
    with pytest.raises(flowc.RunError, match="t.flow.yaml:3") as raised:
        outcome.raise_for_status()
    assert isinstance(raised.value.__cause__, KeyError)
    assert [record.exc_info[1] for record in caplog.records] == [raised.value.__cause__]
    assert run(CALL, tools={"f": lambda **_: next(iter([]))}).error["message"] == "StopIteration"
    assert "result has the type set" in run(CALL, tools={"f": lambda **_: {1}}).error["message"]
    assert run(CALL, tools={"g": dict}).error["message"] == "nothing serves the tool `f`; tools= has: g"
    assert "pass it in tools=" in run(CALL).error["message"]


@pytest.mark.parametrize(("permanent", "attempts"), [(False, 3), (True, 1)])
def test_a_permanent_error_is_not_tried_again(run, permanent, attempts):
    calls = []

    def busy():
        calls.append(1)
        raise flowc.ToolError("busy", permanent=permanent)

    outcome = run(program("a: {type: tool, name: f, retry: {attempts: 3, backoffMs: 1}}"), tools={"f": busy})
    assert (outcome.error["message"], len(calls)) == ("busy", attempts)


def test_a_tool_sees_the_callers_context_and_may_run_a_flow(run):
    user = contextvars.ContextVar("user")
    user.set("Ann")
    assert run(CALL, tools={"f": lambda **_: CALL.run(tools={"f": lambda **_: user.get()}).result}).result == "Ann"
    assert CALL.run(tools={"f": lambda **_: threading.get_ident()}).result == threading.get_ident()


def test_the_tools_of_branches_overlap_under_asyncio():
    tasks, threads = asyncio.Barrier(50), threading.Barrier(3, timeout=60)

    async def meet():
        return await tasks.wait()

    for count, tool in (50, meet), (3, threads.wait):
        flow = clones("b: {type: tool, name: f, timeoutMs: 60000}")
        assert asyncio.run(flow.run_async({"all": [{}] * count}, tools={"f": tool})).status == "done"


def test_a_task_is_cancelled_with_its_node_and_with_the_run():
    seen = []

    async def hang():
        try:
            seen.append("begun")
            await asyncio.Event().wait()
        finally:
            seen.append("ended")

    async def main():
        outcome = await program("a: {type: tool, name: f, timeoutMs: 200}").run_async(tools={"f": hang})
        assert (outcome.error["type"], seen) == ("TimeoutError", ["begun", "ended"])
        running = asyncio.create_task(program("a: {type: tool, name: f}").run_async(tools={"f": hang}))
        while len(seen) < 3:
            await asyncio.sleep(0)
        running.cancel()
        await asyncio.wait([running])
        assert running.cancelled() and len(seen) == 4

    asyncio.run(main())


def test_a_tool_that_is_cancelled_from_elsewhere_fails_its_node():
    async def cancelled(**_):
        raise asyncio.CancelledError

    assert asyncio.run(CALL.run_async(tools={"f": cancelled})).error["message"] == "the call was cancelled"


def test_a_run_that_only_computes_lets_the_loop_go_on():
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(SPIN.run_async(limits=NO_LIMIT), 0.05))


def test_a_model_gives_text_an_answer_or_a_stream(run):
    assert run(AGENT, model=lambda request: request["messages"][0]["content"] + "!").result == "Hi!"
    assert run(AGENT, model=lambda _: 1 / 0).error["type"] == "ModelError"
    assert 'no field "text"' in run(AGENT, model=lambda _: {"text": "x"}).error["message"]
    heard, first = [], threading.Event()

    def model(_):
        yield "Hel"
        assert first.wait(60)
        yield from ["lo", {"usage": {"inputTokens": 3, "outputTokens": 2}}]

    def hear(event):
        if event["event"] == "text":
            heard.append(event["text"])
            first.set()

    outcome = run(AGENT, model=model, on_event=hear)
    assert (heard, outcome.result) == (["Hel", "lo"], "Hello")
    assert outcome.usage == {"inputTokens": 3, "outputTokens": 2, "cachedTokens": 0, "models": {}}


def test_a_stream_keeps_its_context_and_is_closed(run):
    variable, closed = contextvars.ContextVar("variable"), []

    def model(_):
        token = variable.set(1)
        yield from ["a", None, "b"]
        variable.reset(token)

    async def wrong(_):
        try:
            yield 1
        finally:
            closed.append(True)

    async def main():
        outcome = await AGENT.run_async(model=wrong)
        assert (outcome.error["message"], closed) == ("a model streams str or dict, not int", [True])

    assert run(AGENT, model=model).result == "ab"
    asyncio.run(main())


def test_an_answer_given_in_time_beats_its_timeout_though_on_event_is_slow():
    async def model(_):
        return "quick"

    def answers_within(timeout: float) -> bool:
        flow = program(f"a: {{type: agent, prompts: [{{role: user, content: Hi}}], timeoutMs: {round(timeout * 1000)}, next: done}}")
        return asyncio.run(flow.run_async(model=model, on_event=lambda _: asyncio.sleep(1.1 * timeout))).result == "quick"

    assert any(map(answers_within, TIMEOUTS))
    with pytest.raises(TypeError, match="on_event is async"):
        AGENT.run(model=str, on_event=lambda _: asyncio.sleep(0))


def test_an_interrupt_is_not_lost_while_a_tool_replies():
    code = """
import signal
from flows import *
flow, rows = program("a: {type: tool, name: f, next: b}", "b: {type: fail, message: x, onError: a}"), [{"a": 1}] * 2000
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(30):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        flow.run(limits=NO_LIMIT, tools={"f": lambda: rows})
    except KeyboardInterrupt:
        pass
"""
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, timeout=60, check=True)


@pytest.mark.parametrize(("source", "words"), [(b"a", "flowc.load"), ("a.flowb", "flowc.load"), ("a:\n b", "not a path"), ({"nodes": {}}, "json.dumps")])
def test_what_is_no_source_is_named(source, words):
    with pytest.raises((TypeError, ValueError), match=words):
        flowc.compile(source)


def test_a_timeout_ends_an_endless_stream(run):
    flow = program("a: {type: agent, prompts: [{role: user, content: Hi}], timeoutMs: 30}")
    assert run(flow, model=lambda _: iter(lambda: "x", None)).error["type"] == "TimeoutError"


def test_what_on_event_raises_ends_the_run(run):
    with pytest.raises(KeyError, match="spinning"):
        run(SPIN, limits=NO_LIMIT, on_event=lambda event: {}[event["text"]])


def test_a_waiting_run_is_resumed_once_and_a_snapshot_keeps_its_deadline():
    now, tools = datetime(2026, 3, 9, tzinfo=UTC), {"f": lambda n: [n]}
    waiting = ASK.run(tools=tools, now=now)
    snapshot = waiting.snapshot()
    assert [(ask["prompt"], ask["deadline"][:16]) for ask in waiting.pending] == [("Name", "2026-03-09T00:01")]
    with pytest.raises(ValueError, match="the open questions are: 1 \\(at a\\)"):
        waiting.resume("Ann", to="b")
    with pytest.raises(TypeError):
        waiting.resume(object())
    done = waiting.resume("Ann", to="a")
    assert (done.result, done.run_id) == (["Ann"], waiting.run_id)
    for spent in waiting.resume, waiting.snapshot, done.resume, done.snapshot:
        with pytest.raises(RuntimeError):
            spent()
    assert ASK.restore(snapshot, tools=tools, now=now).resume("Bob").result == ["Bob"]
    late = ASK.restore(snapshot, now=now + timedelta(hours=1))
    with pytest.raises(TimeoutError, match="the question has timed out"):
        late.resume("Bob")
    assert late.resume().error["type"] == "TimeoutError"
    with pytest.raises(flowc.LoadError, match="program"):
        CALL.restore(snapshot)


def test_other_threads_run_while_the_vm_does():
    # A thread that holds the GIL now keeps it for as long as it likes.
    code = """
import os, sys, threading
from flows import SPIN, NO_LIMIT
sys.setswitchinterval(3600)
threading.Thread(target=lambda: SPIN.run(limits=NO_LIMIT)).start()
os._exit(7)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, timeout=60, check=False).returncode == 7


BUSY = {
    "computing": "SPIN",
    "waiting to retry": "program('a: {type: say, text: x, next: b}', 'b: {type: tool, name: fail, retry: {backoffMs: 3600000}}')",
    "in a script": "program('a: {type: script, code: \"export function exec() { for (;;); }\"}')",
}


@pytest.mark.parametrize("call", ["{}.run(**options)", "asyncio.run({}.run_async(**options))"])
@pytest.mark.parametrize("state", BUSY)
def test_ctrl_c(state, call):
    code = f"""
import asyncio, signal
from flows import *
signal.signal(signal.SIGINT, signal.default_int_handler)
options = dict(limits=NO_LIMIT | dict(scriptTimeMs=3600000), tools=dict(fail=lambda: 1 / 0), on_event=lambda _: print(flush=True))
try:
    {call.format(BUSY[state])}
except KeyboardInterrupt:
    exit(7)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 7
        finally:
            process.kill()


@pytest.fixture
def address():
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply("application/json", json.dumps(self.headers["Key"]))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            chunk = {"choices": [{"delta": {"content": self.headers["Authorization"]}, "finish_reason": "stop"}]}
            self.reply("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

        def reply(self, kind, body):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_providers_follow_the_environment_unless_the_network_is_off(run, address, monkeypatch):
    flow = program("a: {type: agent, provider: openai, model: m, prompts: [{role: user, content: Hi}], next: done}")
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    for key in "first-key", "second-key":
        monkeypatch.setenv("OPENAI_API_KEY", key)
        assert run(flow).result == f"Bearer {key}"
    assert "nothing serves model" in run(flow, network=False).error["message"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_http_works_in_a_forked_process(address):
    flow = program(f"a: {{type: http, url: '{address}', method: GET, headers: {{Key: k}}, timeoutMs: 120000, next: done}}")
    assert flow.run().result == "k"
    assert "nothing serves http" in flow.run(network=False).error["message"]
    if (child := os.fork()) == 0:
        os._exit(flow.run().status != "done")
    assert os.waitpid(child, 0)[1] == 0
