"""The option `mcp=` of the Python package, against the stand-in server of mcp_server.py."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import flowc
import pytest
from flows import program

ECHO = program("a: {type: tool, name: echo, args: {n: 1}, next: done}")
AROUND_A_QUESTION = program(
    "a: {type: tool, name: echo, args: {n: 1}, next: b}",
    "b: {type: ask, prompt: Again, next: c}",
    "c: {type: tool, name: echo, args: {said: '{{ result }}'}, next: done}",
)
SECRET = "sk-0123456789abcdefghij"


class Server:
    def __init__(self, folder: Path) -> None:
        self.log = folder / "server.log"
        self.log.touch()
        arguments = [str(Path(__file__).with_name("mcp_server.py")), str(self.log)]
        self.config = {"mcpServers": {"test": {"command": sys.executable, "args": arguments, "env": {"TOKEN": SECRET}}}}

    def history(self) -> list[str]:
        """What the servers did. It also checks that none of their processes is left."""
        lines = [line.split() for line in self.log.read_text().splitlines()]
        for process in (int(line[1]) for line in lines if line[0] == "start"):
            with pytest.raises(ProcessLookupError):
                os.kill(process, 0)
        return [line[0] for line in lines]


@pytest.fixture
def server(tmp_path: Path) -> Server:
    return Server(tmp_path)


def test_a_dict_or_a_file_names_the_servers(server: Server, tmp_path: Path) -> None:
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps(server.config))
    for mcp in server.config, path, str(path):
        assert ECHO.run(mcp=mcp).result == {"n": 1}
    assert asyncio.run(ECHO.run_async(mcp=path)).result == {"n": 1}
    assert server.history() == ["start", "echo", "stop"] * 4


@pytest.mark.parametrize("is_stored", [False, True])
def test_no_server_runs_while_a_run_waits(server: Server, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, is_stored: bool) -> None:
    monkeypatch.chdir(tmp_path)
    Path("mcp.json").write_text(json.dumps(server.config))
    waiting = AROUND_A_QUESTION.run(mcp="mcp.json", store=flowc.Store("runs.db") if is_stored else None)
    assert server.history() == ["start", "echo", "stop"]
    monkeypatch.chdir(tmp_path.parent)
    assert waiting.resume("yes").result == {"said": "yes"}
    assert server.history() == ["start", "echo", "stop"] * 2


def test_restore_and_load_take_servers(server: Server, tmp_path: Path) -> None:
    store = flowc.Store(tmp_path / "runs.db")
    waiting = AROUND_A_QUESTION.run(mcp=server.config, store=store)
    assert AROUND_A_QUESTION.restore(waiting.snapshot(), mcp=server.config).resume("one").result == {"said": "one"}
    with pytest.raises(flowc.SetupError, match="mcp="):
        store.load(waiting.run_id).resume("two")
    assert store.load(waiting.run_id, mcp=server.config).resume().result == {"said": "two"}


def test_a_function_comes_before_a_server(server: Server) -> None:
    assert ECHO.run(tools={"echo": lambda n: "own"}, mcp=server.config).result == "own"
    assert ECHO.run(mcp=server.config, tools={"echo": lambda n: "own"}).result == "own"
    assert server.history() == []
    assert ECHO.run(mcp=server.config, tools={"other": dict}).result == {"n": 1}


@pytest.mark.parametrize("options", [{"network": False}, {"mocks": {}}])
def test_an_offline_run_starts_no_server(server: Server, options: dict[str, Any]) -> None:
    assert (ECHO.run(mcp=server.config, **options).status, server.history()) == ("failed", [])


def test_an_exception_stops_the_servers(server: Server) -> None:
    def interrupt() -> None:
        raise KeyboardInterrupt

    flow = program("a: {type: tool, name: echo, args: {}, next: b}", "b: {type: tool, name: interrupt}")
    with pytest.raises(KeyboardInterrupt):
        flow.run(mcp=server.config, tools={"interrupt": interrupt})
    assert server.history() == ["start", "echo", "stop"]


def test_cancelling_the_task_stops_the_servers(server: Server) -> None:
    async def cancel_during_the_call() -> list[str]:
        task = asyncio.create_task(program("a: {type: tool, name: hang, args: {}}").run_async(mcp=server.config))
        while "hang" not in server.log.read_text() and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return server.history()

    assert asyncio.run(cancel_during_the_call()) == ["start", "hang", "stop"]


def test_a_servers_secret_reaches_neither_the_outcome_nor_the_store(server: Server, tmp_path: Path) -> None:
    outcome = program("a: {type: tool, name: token, args: {}}").run(mcp=server.config, store=flowc.Store(tmp_path / "runs.db"))
    assert outcome.error is not None and outcome.error["message"] == "rejected [secret TOKEN]"
    files = [path for path in tmp_path.glob("runs.db*") if path.is_file()]
    assert files and not any(SECRET.encode() in path.read_bytes() for path in files)


def test_an_unusable_configuration_is_refused(tmp_path: Path) -> None:
    (tmp_path / "broken.json").write_text("{")
    cases: list[tuple[Any, type[Exception], str]] = [
        (tmp_path / "missing.json", FileNotFoundError, "missing.json"),
        (tmp_path / "broken.json", flowc.LoadError, "broken.json: line 1"),
        ({"test": {"command": "x"}}, ValueError, "mcpServers"),
        (["x"], TypeError, "a path or a dict"),
    ]
    for mcp, error, words in cases:
        with pytest.raises(error, match=words):
            ECHO.run(mcp=mcp)


def test_the_rows_of_a_batch_share_one_server(server: Server) -> None:
    assert [outcome.result for outcome in ECHO.run_many([{}] * 3, mcp=server.config)] == [{"n": 1}] * 3
    assert server.history() == ["start", "echo", "echo", "echo", "stop"]
