"""`Program.run_many`. The engine's own rules are tested through the command; these are about what Python adds."""

import asyncio
import contextvars
import http.server
import itertools
import json
import pickle
import signal
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import flowc
import pytest
from flows import program

PATIENCE = 60
CALL = program("a: {type: tool, name: f, args: {n: '{{ dictionary.n }}'}, next: done}")
AGENT = program("a: {type: agent, prompts: [{role: user, content: '{{ str(dictionary.n) }}'}], next: done}")
ASK = program("a: {type: ask, prompt: 'Add to {{ dictionary.n }}', next: b}", "b: {type: tool, name: f, args: {n: '{{ result }}'}, next: done}")
ECHO = {"f": lambda n: n}


def rows(count):
    return [{"n": n} for n in range(count)]


def results(outcomes):
    return [outcome.result for outcome in outcomes]


def prompt(request):
    return request["messages"][-1]["content"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["blocking", "async"])
def run_many(request):
    if request.param == "blocking":
        return flowc.Program.run_many
    return lambda flows, given, **options: asyncio.run(flows.run_many_async(given, **options))


def test_each_row_gets_its_own_answer_in_order(run_many):
    def f(n):
        time.sleep(n % 7 / 1000)
        return 100 // (n % 50)

    outcomes = run_many(CALL, iter(rows(300)), tools=[f])
    assert results(outcomes) == [100 // (n % 50) if n % 50 else None for n in range(300)]
    for n in 0, 1:
        assert outcomes[n].to_dict() == CALL.run({"n": n}, tools=[f]).to_dict()
    with pytest.raises(flowc.RunError, match="ZeroDivisionError"):
        outcomes[50].raise_for_status()
    assert run_many(CALL, []) == [] and not list(Path().iterdir())


@pytest.mark.parametrize("style", ["plain", "async", "stream"])
def test_calls_overlap_up_to_the_concurrency_and_no_further(run_many, style):
    # This is more than an executor has threads.
    size, under_way, counts = 50, set(), []
    barrier, async_barrier = threading.Barrier(size, timeout=PATIENCE), asyncio.Barrier(size)

    def plain(request):
        under_way.add(prompt(request))
        barrier.wait()
        counts.append(len(under_way))
        under_way.remove(prompt(request))
        return prompt(request)

    async def awaited(request):
        under_way.add(prompt(request))
        await asyncio.wait_for(async_barrier.wait(), PATIENCE)
        counts.append(len(under_way))
        under_way.remove(prompt(request))
        return prompt(request)

    def stream(request):
        yield plain(request)

    model = {"plain": plain, "async": awaited, "stream": stream}[style]
    assert results(run_many(AGENT, rows(3 * size), model=model, concurrency=size)) == [str(n) for n in range(3 * size)]
    assert max(counts) == size


def test_a_model_calls_functions_in_the_callers_context(run_many):
    user = contextvars.ContextVar("user")

    def greet(n: int) -> str:
        return f"{user.get()} {n}"

    def model(request):
        assert request["tools"][0]["name"] == "greet"
        return prompt(request) if len(request["messages"]) > 1 else {"toolCalls": [{"name": "greet", "args": {"n": prompt(request)}}]}

    user.set("Ann")
    flows = program("a: {type: agent, prompts: [{role: user, content: '{{ str(dictionary.n) }}'}], tools: [{tool: greet}], next: done}")
    assert results(run_many(flows, rows(20), model=model, tools=[greet])) == [f"Ann {n}" for n in range(20)]


def test_which_loop_runs_async_functions():
    async def main():
        here = asyncio.get_running_loop()

        async def f(n):
            return asyncio.get_running_loop() is here

        return results(await CALL.run_many_async(rows(1), tools=[f]) + CALL.run_many(rows(1), tools=[f]))

    assert asyncio.run(main()) == [True, False]


def test_a_timeout_cancels_an_async_function(run_many):
    cancelled = []

    async def f(n):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(n)

    outcomes = run_many(program("a: {type: tool, name: f, args: {n: '{{ dictionary.n }}'}, timeoutMs: 20}"), rows(3), tools=[f])
    assert [outcome.error["type"] for outcome in outcomes] == ["TimeoutError"] * 3 and sorted(cancelled) == [0, 1, 2]


def test_the_options_of_run_apply_to_every_row(run_many):
    events = []
    outcomes = run_many(CALL, [{"n": 1}, {"n": 2}, None], mocks={"a": {"result": 5}}, trace=True, on_event=events.append)
    assert results(outcomes) == [5, 5, None]
    assert len({event["run"] for event in events if event["event"] == "runEnd"}) == 3
    spin = program("a: {type: say, text: again, next: b}", "b: {type: fail, message: again, onError: b}")
    assert run_many(spin, rows(1), limits={"steps": 100})[0].error["type"] == "LimitError"


@pytest.mark.parametrize("raises", [False, True])
def test_a_batch_waits_for_a_slow_on_event(raises):
    ends = []

    def on_event(event):
        if not ends:
            time.sleep(1)
            if raises:
                raise LookupError
        ends.append(event["event"] == "runEnd")

    flows = program("a: {type: say, text: Hi}")
    if raises:
        with pytest.raises(LookupError) as raised:
            flows.run_many(rows(3000), on_event=on_event, trace=True)
        assert len(raised.value.outcomes) < 3000
    else:
        assert len(flows.run_many(rows(3000), on_event=on_event, trace=True)) == sum(ends) == 3000


def test_the_rate_limits_a_model_function():
    calls = []

    async def main():
        batch = asyncio.create_task(AGENT.run_many_async(rows(5), model=lambda request: calls.append(1) or "ok", rate="1/h"))
        while not calls and not batch.done():
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        assert batch.cancel()
        await asyncio.wait([batch])

    asyncio.run(main())
    assert calls == [1]


def test_a_file_is_read_by_the_declared_input(run_many, caplog):
    flows = flowc.compile({"t.flow.yaml": """nodes:
      main: {type: start, label: Main, input: [{name: id}, {name: n, dataType: number}], next: done}
      done: {type: end, return: '{ [dictionary.id, dictionary.n + 1] }'}"""})
    Path("rows.csv").write_text("Orders of May\n\nid;n\n007;1\n008;many\n")
    first, second = run_many(flows, Path("rows.csv"))
    assert (first.result, second.status) == (["007", 2], "failed") and "rows.csv" in caplog.text
    Path("rows.json").write_text('[{"id": 1')
    with pytest.raises(flowc.LoadError, match="rows.json"):
        run_many(flows, "rows.json")
    with pytest.raises(FileNotFoundError):
        run_many(flows, "missing.csv")


@pytest.mark.parametrize(
    ("given", "options", "error", "text"),
    [
        ({"n": 1}, {}, TypeError, "rows must be an iterable of dicts or a path, not dict"),
        (5, {}, TypeError, "rows must be"),
        ([{"n": 1}, "n"], {}, TypeError, r"rows\[1\] must be a dict, not str"),
        ([{"n": 1}, {"n": float("nan")}], {}, ValueError, r'rows\[1\]\["n"\] is not a finite number'),
        (rows(1), {"concurrency": 0}, ValueError, "concurrency must be from 1"),
        (rows(1), {"concurrency": True}, TypeError, "concurrency must be an int"),
        (rows(1), {"budget_tokens": 2**70}, ValueError, "budget_tokens must be from 1"),
        (rows(1), {"rate": 500}, TypeError, "500/min"),
        (rows(1), {"rate": "fast"}, ValueError, "rate: "),
        (rows(1), {"store": "runs.db"}, TypeError, "store must be a flowc.Store"),
        (rows(1), {"retry_failed": True}, TypeError, "needs store="),
        (rows(1), {"run_id": "one"}, TypeError, "no option run_id="),
        (rows(1), {"entry": "t-Other"}, ValueError, "t-Other"),
        (rows(1), {"model": "gpt"}, TypeError, "model must be a function"),
    ],
)
def test_bad_arguments_are_refused_before_any_row_runs(given, options, error, text):
    calls = []
    with pytest.raises(error, match=text):
        CALL.run_many(given, tools={"f": lambda n: calls.append(n)}, **options)
    assert not calls


def test_a_budget_stops_the_batch_and_a_store_goes_on(run_many):
    asked = []

    def model(request):
        asked.append(prompt(request))
        return {"result": prompt(request), "usage": {"inputTokens": 9, "outputTokens": 1}}

    options = {"model": model, "concurrency": 1, "store": flowc.Store("runs.db")}
    with pytest.raises(flowc.BatchStopped, match="30 tokens") as raised:
        run_many(AGENT, rows(6), budget_tokens=30, **options)
    assert (raised.value.reason, results(raised.value.outcomes)) == ("budget", ["0", "1", "2"])
    assert pickle.loads(pickle.dumps(raised.value)).reason == "budget"
    assert results(run_many(AGENT, rows(6), **options)) == asked == list("012345")


def test_a_bad_key_stops_the_batch(run_many, monkeypatch):
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(401)
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": "Incorrect API key"}}).encode())

    flows = program("a: {type: agent, provider: openai, model: m, prompts: [{role: user, content: Hi}]}")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_API_KEY", "a wrong key")
        try:
            with pytest.raises(flowc.BatchStopped, match="Incorrect API key") as raised:
                run_many(flows, rows(500), concurrency=2)
            assert raised.value.reason == "setup" and 10 <= len(raised.value.outcomes) < 500
            assert [outcome.status for outcome in run_many(flows, rows(30), concurrency=2, keep_going=True)] == ["failed"] * 30
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("flows", "options"),
    [(CALL, {"tools": {}}), (AGENT, {"model": lambda _: {"error": "bad key", "details": {"status": 401}}})],
)
def test_functions_can_show_that_the_setup_is_broken(flows, options):
    with pytest.raises(flowc.BatchStopped) as raised:
        flows.run_many(rows(500), concurrency=2, **options)
    assert raised.value.reason == "setup"


def test_a_store_retries_failures_and_notices_changes():
    store, seen = flowc.Store("runs.db"), []
    again = {"store": store, "tools": {"f": lambda n: seen.append(n) or n}}
    failed = CALL.run_many(rows(3), store=store, tools={"f": lambda n: n // n})[0]
    assert store.load(failed.run_id).error == failed.error is not None
    assert (results(CALL.run_many(rows(3), **again)), seen) == ([None, 1, 1], [])
    assert (results(CALL.run_many(rows(3), retry_failed=True, **again)), seen) == ([0, 1, 1], [0])
    with pytest.raises(flowc.StoreError, match="allow_changes=True"):
        CALL.run_many(rows(4), **again)
    assert (results(CALL.run_many(rows(4), allow_changes=True, **again)), seen) == ([0, 1, 1, 3], [0, 3])


@pytest.mark.parametrize("path", [None, "runs.db"])
def test_a_row_that_waits_is_a_stored_run(run_many, path):
    first, second, third = run_many(ASK, rows(3), tools=ECHO, store=path and flowc.Store(path))
    store = flowc.Store(path or ".flowc/store.db")
    assert [outcome.pending[0]["prompt"] for outcome in (first, second, third)] == ["Add to 0", "Add to 1", "Add to 2"]
    assert first.resume("a").result == "a"
    assert store.load(second.run_id, tools=ECHO).resume("b").result == "b"
    assert ASK.restore(third.snapshot(), tools=ECHO).resume("c").result == "c"
    assert sorted(run["status"] for run in store.runs()) == ["done", "done", "waiting"]
    if path:
        assert results(run_many(ASK, rows(3), tools=ECHO, store=store)) == ["a", "b", None]


@pytest.mark.parametrize("how", ["cancel", "on_event", "exit"])
def test_an_exception_keeps_the_finished_rows_and_fails_no_other(how):
    """Two rows run at a time and row 1 never ends, so row 4 starts only when rows 0, 2 and 3 have finished."""
    store = flowc.Store("runs.db")

    def on_event(event):
        if how == "on_event" and event.get("payload", {}).get("args") == {"n": 4}:
            raise LookupError

    async def main():
        task = asyncio.current_task()

        async def f(n):
            if n == 4 and how == "cancel":
                task.cancel()
            if n == 4 and how == "exit":
                sys.exit(1)
            return await asyncio.Event().wait() if n in (1, 4) else n

        with pytest.raises({"cancel": asyncio.CancelledError, "on_event": LookupError, "exit": SystemExit}[how]) as raised:
            await CALL.run_many_async(rows(9), tools=[f], on_event=on_event, concurrency=2, store=store)
        assert asyncio.all_tasks() == {task}
        return raised.value.outcomes

    outcomes = asyncio.run(main())
    assert [outcome.status for outcome in outcomes] == ["done", "interrupted", "done", "done"]
    with pytest.raises(RuntimeError, match="call run_many again"):
        asyncio.run(outcomes[1].resume_async())
    assert results(CALL.run_many(rows(9), tools={"f": lambda n: -n}, store=store)) == [0, -1, 2, 3, -4, -5, -6, -7, -8]


def test_ctrl_c_keeps_the_finished_rows_and_waits_for_no_function():
    code = """
import signal, threading
from test_python_batch import *
signal.signal(signal.SIGINT, signal.default_int_handler)
def f(n):
    if n == 4:
        print(flush=True)
    return threading.Event().wait() if n in (1, 4) else n
try:
    CALL.run_many(rows(9), tools=[f], concurrency=2)
except KeyboardInterrupt as error:
    print(results(error.outcomes))
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE)[0] == "[0, None, 2, 3]\n"
        finally:
            process.kill()


def test_an_error_of_the_iterable_runs_no_row():
    calls = []
    with pytest.raises(ZeroDivisionError):
        CALL.run_many(({"n": 1 // n} for n in itertools.count(3, -1)), tools={"f": lambda n: calls.append(n)})
    assert not calls


class RateLimitError(Exception):
    """Has the attributes of the errors that the SDKs of OpenAI and Anthropic raise."""

    status_code = 429

    def __init__(self, code=None, headers=None):
        self.code, self.response = code, types.SimpleNamespace(headers=headers or {})


def test_a_model_function_that_raises_a_429_is_called_again(run_many, caplog):
    refused = set()

    def model(request):
        if prompt(request) in refused:
            return prompt(request)
        refused.add(prompt(request))
        raise RateLimitError(headers={"retry-after": "soon"})

    assert results(run_many(AGENT, rows(2), model=model)) == ["0", "1"]
    assert caplog.messages == ["the model: the rate limit was reached, so the batch slows down"]


@pytest.mark.parametrize("error", [RateLimitError("insufficient_quota"), RateLimitError(headers={"retry-after": "86400"})])
def test_a_429_that_would_last_too_long_fails_the_row(error):
    def model(_request):
        raise error

    [outcome] = AGENT.run_many(rows(1), model=model)
    assert outcome.error["details"]["status"] == 429
