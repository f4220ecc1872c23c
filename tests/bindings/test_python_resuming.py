"""Answers, timeouts and set-up in the Python package, and what a resumed run keeps."""

import asyncio
import concurrent.futures
import http.server
import threading
import time
from typing import Any

import flowc
import pytest
from flows import TIMEOUTS, clones, program

APPROVAL = program("a: {type: ask, to: boss, prompt: Sure, extract: [{name: ok, dataType: boolean}], next: done}")
THINK = program("a: {type: ask, prompt: Well, next: b}", "b: {type: agent, model: m, prompts: [{role: user, content: Hi}], next: done}")


@pytest.fixture
def server(monkeypatch):
    """Answers every request with `real`, and is the address of the model too."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            listener.seen.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(400 if "chat" in self.path else 200)
            self.end_headers()
            self.wfile.write(b"real")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.seen, listener.url = [], f"http://127.0.0.1:{listener.server_port}"
        monkeypatch.setenv("OPENAI_BASE_URL", listener.url)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener
        listener.shutdown()


def test_a_question_for_someone_else_takes_only_a_fitting_answer_that_names_it():
    waiting = APPROVAL.run()
    with pytest.raises(ValueError, match="no open question is for the user"):
        waiting.resume("yes")
    with pytest.raises(ValueError, match="stays open"):
        waiting.resume("yse", to="a")
    assert waiting.resume("Yes.", to="a").status == "done"


@pytest.mark.parametrize(("options", "kept"), [({"mocks": {"b": {"result": "mocked"}}}, "mocked"), ({"network": False}, None)])
def test_mocks_and_no_network_are_kept_until_the_run_is_live(server, options, kept):
    pay = program("a: {type: ask, prompt: Pay, next: b}", f"b: {{type: http, url: '{server.url}', json: 1, next: done}}")
    snapshot = pay.run(**options).snapshot()
    assert (pay.restore(snapshot).resume("yes").result, server.seen) == (kept, [])
    assert pay.restore(snapshot, live=True).resume("yes").result == "real"
    assert pay.restore(snapshot).resume("yes", live=True).result == "real"
    assert pay.run(**options).resume("yes", live=True).result == "real"


def test_a_run_with_its_own_model_does_not_fall_back_to_a_provider(server):
    snapshot = THINK.run(model=lambda _: "own").snapshot()
    assert "began with a model function" in THINK.restore(snapshot).resume("yes").error["message"]
    assert (THINK.restore(snapshot, model=lambda _: "own").resume("yes").result, server.seen) == ("own", [])
    THINK.restore(snapshot, live=True).resume("yes")
    assert len(server.seen) == 1


def test_a_timeout_does_not_run_while_its_call_waits_for_another():
    async def on_one_thread(flow: flowc.Program, **options: Any) -> flowc.Outcome:
        asyncio.get_running_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
        return await flow.run_async(**options)

    def succeeds_with(timeout: float) -> bool:
        """Each call takes a tenth of its timeout, and the last ones wait in the queue for longer than all of it."""
        flow = clones(f"b: {{type: tool, name: f, timeoutMs: {round(timeout * 1000)}}}")
        options = {"input": {"all": [{}] * 15}, "tools": {"f": lambda: time.sleep(timeout / 10)}}
        return flow.run(**options).error is None and asyncio.run(on_one_thread(flow, **options)).error is None

    assert any(map(succeeds_with, TIMEOUTS))


def test_a_call_times_out_when_hung_calls_hold_every_thread():
    flow, release = program("a: {type: tool, name: f, timeoutMs: 50, retry: {attempts: 2}}"), threading.Event()

    async def on_one_thread():
        asyncio.get_running_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
        try:
            return await flow.run_async(tools={"f": release.wait})
        finally:
            release.set()

    assert asyncio.run(on_one_thread()).error["type"] == "TimeoutError"


def test_a_tools_error_is_logged_and_a_missing_tool_is_not_told_to_the_model(caplog):
    flow = program(
        "a: {type: agent, prompts: [{role: user, content: Hi}], tools: [t-Act]}",
        "act: {type: start, label: Act, next: work}",
        "work: {type: tool, name: find}",
    )

    def model(request):
        return "Sorry" if request["messages"][-1]["role"] == "tool" else {"toolCalls": [{"name": "t-Act"}]}

    def find():
        raise flowc.ToolError("offline")

    assert flow.run(model=model, tools={"find": find}).output == ["Sorry"]
    assert "ToolError: offline (in t-Act, at work)" in caplog.text
    for tools in None, {"other": find}:
        assert flow.run(model=model, tools=tools).error["node"] == "work"
