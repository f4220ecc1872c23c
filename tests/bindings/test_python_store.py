"""Stored runs and conversations in the Python package, and sharing a store with the command.

FLOWC is the path of the command, by default that of `cargo build`.
"""

import asyncio
import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import flowc
import pytest
from cases import ROOT
from flows import ASK, CALL, program

COMMAND = Path(os.environ.get("FLOWC", ROOT / "target/debug/flowc")).resolve()
LATER = datetime.now(UTC) + timedelta(days=1)
ECHO = {"f": lambda n: n}

TWO_QUESTIONS = program("a: {type: ask, prompt: First, next: b}", "b: {type: ask, prompt: Second, next: done}")
TWO_CALLS = program(
    "a: {type: tool, name: first, next: b}",
    "b: {type: tool, name: second, args: {key: '{ command.key }'}, next: done}",
)
HELLO = program(
    "a: {type: condition, expression: \"{{ sys.exists('conv', 'name') }}\", onTrue: greet, onFalse: who}",
    "who: {type: ask, prompt: Name, next: remember}",
    "remember: {type: var, set: {conv.name: '{{ result }}'}, next: greet}",
    "greet: {type: say, text: 'Hello, {{ conv.name }}'}",
)


@pytest.fixture
def store(tmp_path: Path) -> flowc.Store:
    return flowc.Store(tmp_path / "runs.db")


def command(store: flowc.Store, *arguments: str | flowc.Program) -> Any:
    """Runs the command on the store, and returns the JSON that it prints, if any. A program is passed as a file."""
    file = Path(store.path).with_name("program.flowb")
    for argument in arguments:
        if isinstance(argument, flowc.Program):
            file.write_bytes(argument.to_bytes())
    words = [str(file) if isinstance(argument, flowc.Program) else argument for argument in arguments]
    done = subprocess.run([COMMAND, *words, "--store", store.path], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout or "null")


def statuses(store: flowc.Store) -> list[str]:
    return [run["status"] for run in store.runs()]


def interrupt(**_: object) -> None:
    raise KeyboardInterrupt


@contextmanager
def write_lock(store: flowc.Store) -> Iterator[None]:
    """Has another process hold SQLite's write lock, so that commits wait."""
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script, store.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout is not None and holder.stdout.readline()
        yield


def in_child(work: Callable[[], bool]) -> bool:
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_a_store_creates_no_file_until_it_saves_a_run(store: flowc.Store) -> None:
    with pytest.raises(flowc.StoreError, match="there is no run"):
        store.load("nothing")
    assert store.runs() == [] and not os.path.exists(store.path)


def test_a_loaded_run_is_what_run_returned(store: flowc.Store) -> None:
    waiting = ASK.run(store=store)
    loaded = store.load(waiting.run_id, tools=ECHO)
    assert (loaded.status, loaded.to_dict()) == ("waiting", waiting.to_dict())
    done = loaded.resume("Ann")
    assert (done.result, done.run_id) == ("Ann", waiting.run_id)
    again = store.load(done.run_id)
    assert (again.status, again.to_dict(), again.run_id) == ("done", done.to_dict(), done.run_id)
    with pytest.raises(RuntimeError, match="not waiting"):
        again.resume("Bob")


def test_a_failed_run_has_its_id_everywhere(store: flowc.Store) -> None:
    failed = program("a: {type: fail, message: broken}").run(store=store)
    assert failed.to_dict()["run"] == failed.run_id == store.runs()[0]["run"]
    for outcome in failed, store.load(failed.run_id):
        with pytest.raises(flowc.RunError, match="broken") as raised:
            outcome.raise_for_status()
        assert pickle.loads(pickle.dumps(raised.value)).run_id == failed.run_id
        assert outcome.to_dict() == failed.to_dict()


def test_the_command_finishes_a_run_that_python_still_references(store: flowc.Store) -> None:
    waiting = TWO_QUESTIONS.run(store=store)
    loaded = store.load(waiting.run_id)
    assert command(store, "runs", "--format", "json") == store.runs()
    command(store, "resume", waiting.run_id, "--answer", "one")
    printed = command(store, "resume", waiting.run_id, "--answer", "two")
    assert printed["result"] == "two"
    assert store.load(waiting.run_id).to_dict() == loaded.resume().to_dict() == printed


def test_python_finishes_a_run_of_the_command(store: flowc.Store) -> None:
    printed = command(store, "run", ASK)
    waiting = store.load(printed["run"], tools=ECHO)
    assert waiting.to_dict() == printed
    done = waiting.resume("Ann")
    assert (done.result, done.to_dict()) == ("Ann", command(store, "resume", printed["run"]))


@pytest.mark.parametrize("to", [None, "1", "a", "b"])
def test_a_stale_outcome_cannot_answer(store: flowc.Store, to: str | None) -> None:
    stale = TWO_QUESTIONS.run(store=store)
    second = store.load(stale.run_id).resume("one")
    with pytest.raises(flowc.ConflictError, match="has gone on") as raised:
        stale.resume("one", to=to)
    assert raised.value.run_id == stale.run_id
    assert second.resume("two").result == "two"
    with pytest.raises(flowc.ConflictError, match="already finished"):
        stale.resume("one", to=to)
    with pytest.raises(RuntimeError, match="resumed already"):
        second.resume("two")


def test_an_outcome_answers_its_question_after_someone_has_answered_another(store: flowc.Store) -> None:
    flow = program(
        "a: {type: parallelContext, flowName: t-One, contextCollection: dictionary.all}",
        "one: {type: start, label: One, next: b}",
        "b: {type: ask, prompt: Well}",
    )
    waiting = flow.run({"all": [{}, {}]}, store=store)
    one, other = (question["id"] for question in waiting.pending)
    command(store, "resume", waiting.run_id, "--to", one, "--answer", "yes")
    assert waiting.resume("yes", to=other).status == "done"


def test_of_racing_answers_one_is_used(store: flowc.Store) -> None:
    run_id = TWO_QUESTIONS.run(store=store).run_id
    copies, barrier = [store.load(run_id) for _ in range(6)], threading.Barrier(6)

    def answer(outcome: flowc.Outcome) -> bool:
        barrier.wait()
        try:
            return outcome.resume("one").status == "waiting"
        except flowc.ConflictError:
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(answer, copies)) == 1
    assert store.load(run_id).pending[0]["node"] == "b"


def test_a_refused_answer_leaves_the_question_open(store: flowc.Store) -> None:
    flow = program("a: {type: ask, to: boss, prompt: Sure, timeoutMs: 60000, extract: [{name: ok, dataType: boolean}]}")
    waiting = flow.run(store=store)
    with pytest.raises(ValueError, match="no open question is for the user"):
        waiting.resume("yes")
    with pytest.raises(ValueError, match="stays open"):
        waiting.resume("yse", to="a")
    with pytest.raises(TimeoutError):
        store.load(waiting.run_id, now=LATER).resume("yes", to="a")
    assert waiting.resume("yes", to="a").status == "done"


def test_an_interrupted_run_repeats_only_its_unanswered_call(store: flowc.Store) -> None:
    keys = []

    def second(key: str) -> None:
        keys.append(key)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        TWO_CALLS.run(store=store, run_id="r1", tools={"first": dict, "second": second})
    assert "store.load('r1'" in raised.value.__notes__[0]
    loaded = store.load("r1", tools={"second": lambda key: key})
    assert (loaded.status, loaded.pending, statuses(store)) == ("interrupted", [], ["interrupted"])
    assert [loaded.resume().result] == keys


def test_a_run_survives_the_death_of_its_process(store: flowc.Store) -> None:
    script = "import flowc, os, sys; flowc.load(sys.stdin.buffer.read()).run(store=flowc.Store(sys.argv[1]), tools={'first': dict, 'second': lambda key: os._exit(7)})"
    assert subprocess.run([sys.executable, "-c", script, store.path], input=TWO_CALLS.to_bytes(), check=False).returncode == 7
    assert store.load(store.runs()[0]["run"], tools={"second": lambda key: "paid"}).resume().result == "paid"


def test_an_answer_is_saved_before_its_event_can_raise(store: flowc.Store) -> None:
    def on_event(event: dict[str, Any]) -> None:
        if event["event"] == "answer":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TWO_CALLS.run(store=store, run_id="r1", tools={"first": dict, "second": interrupt}, on_event=on_event)
    assert store.load("r1", tools={"second": lambda key: "paid"}).resume().result == "paid"


def test_a_running_run_cannot_be_loaded(store: flowc.Store) -> None:
    def look(**_: object) -> list[str]:
        with pytest.raises(flowc.ConflictError):
            store.load("r1")
        return statuses(store)

    assert CALL.run(store=store, run_id="r1", tools={"f": look}).result == ["running"]


@pytest.mark.parametrize("options", [{}, {"tools": {"other": dict}}])
def test_a_forgotten_tool_does_not_end_a_stored_run(store: flowc.Store, options: dict[str, Any]) -> None:
    run_id, events = ASK.run(store=store).run_id, []
    with pytest.raises(flowc.SetupError, match="tools=") as raised:
        store.load(run_id, on_event=events.append, **options).resume("Ann")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.run_id, error.node, events[-1]["event"], statuses(store)) == (run_id, "b", "request", ["interrupted"])
    assert store.load(run_id, tools=ECHO).resume().result == "Ann"


def test_a_run_keeps_its_place_in_its_mocks(store: flowc.Store) -> None:
    flow = program("a: {type: tool, name: f, next: b}", "b: {type: ask, prompt: '{{ result }}', next: a}")
    first = flow.run(store=store, mocks={"a": [{"result": "one"}, {"result": "two"}]}, tools={"f": lambda: "real"})
    second = first.resume("more")
    third = store.load(first.run_id, mocks={"a": [{"result": "three"}, {"result": "four"}]}, tools={"f": lambda: "real"}).resume("more")
    fourth = third.resume("more")
    outcomes = first, second, third, fourth, fourth.resume("more", live=True)
    assert [outcome.pending[0]["prompt"] for outcome in outcomes] == ["one", "two", "three", "four", "real"]


def test_a_stored_run_has_the_events_of_one_in_memory(store: flowc.Store) -> None:
    flow = program("a: {type: ask, prompt: Well, next: b}", "b: {type: agent, prompts: [{role: user, content: Hi}], next: done}")

    def events(store: flowc.Store | None, is_async: bool) -> list[tuple[str, object]]:
        seen: list[dict[str, Any]] = []
        waiting = flow.run(store=store, model=lambda _: iter(["Hel", "lo"]), on_event=seen.append)
        assert (asyncio.run(waiting.resume_async("yes")) if is_async else waiting.resume("yes")).result == "Hello"
        return [(event["event"], event.get("text")) for event in seen]

    assert events(store, False) == events(store, True) == events(None, False)


def test_limits_apply_to_a_loaded_run(store: flowc.Store) -> None:
    flow = program("a: {type: ask, prompt: Well, next: b}", "b: {type: fail, message: again, onError: b}")
    error = store.load(flow.run(store=store).run_id, limits={"steps": 1234}).resume("yes").error
    assert error is not None and "1234" in error["message"].replace(",", "")


def test_python_and_the_command_take_turns_in_a_conversation(store: flowc.Store) -> None:
    assert HELLO.run(store=store, conversation_id="c1", message="Hi").status == "waiting"
    assert command(store, "run", HELLO, "--conversation", "c1", "--message", "Ann")["output"] == ["Hello, Ann"]
    assert HELLO.run(store=store, conversation_id="c1", message="Hi again").output == ["Hello, Ann"]

    run_id = command(store, "run", HELLO, "--conversation", "c2", "--message", "Hi")["run"]
    answered = asyncio.run(HELLO.run_async(store=store, conversation_id="c2", message="Bob"))
    assert (answered.output, answered.run_id) == (["Hello, Bob"], run_id)
    assert command(store, "run", HELLO, "--conversation", "c2", "--message", "Hi again")["output"] == ["Hello, Bob"]
    assert [run["conversation"] for run in store.runs()] == ["c1", "c1", "c2", "c2"]


def test_a_conversations_run_finishes_on_the_program_that_it_began_with(store: flowc.Store) -> None:
    ASK.run(store=store, conversation_id="c1")
    edited = program("a: {type: say, text: edited}", "other: {type: start, label: Other, next: a}")
    assert edited.run(store=store, conversation_id="c1").status == "waiting"
    assert edited.run(store=store, conversation_id="c1", message="Ann", tools=ECHO).result == "Ann"


def test_a_message_cannot_answer_for_someone_else(store: flowc.Store) -> None:
    flow = program("a: {type: ask, to: boss, prompt: Sure}")
    waiting = flow.run(store=store, conversation_id="c1")
    with pytest.raises(flowc.ConflictError, match="does not wait on the user") as raised:
        flow.run(store=store, conversation_id="c1", message="yes")
    assert raised.value.run_id == waiting.run_id
    assert waiting.resume("yes", to="a").status == "done"


@pytest.mark.parametrize(
    ("after_timeout", "output", "run_count"),
    [
        ("late: {type: say, text: Goodbye}", ["Goodbye", "Heard two"], 2),
        ("late: {type: ask, prompt: Still there, next: tell}", ["Heard one", "Told two"], 1),
    ],
)
def test_a_late_message_goes_to_what_follows_the_timeout(store: flowc.Store, after_timeout: str, output: list[str], run_count: int) -> None:
    flow = program(
        "a: {type: say, text: 'Heard {{ sys.query }}', next: b}",
        "b: {type: ask, prompt: Well, timeoutMs: 60000, onError: late, next: tell}",
        "tell: {type: say, text: 'Told {{ result }}'}",
        after_timeout,
    )
    for conversation in "c1", "c2":
        flow.run(store=store, conversation_id=conversation, message="one")
    printed = command(store, "run", flow, "--conversation", "c2", "--message", "two", "--now", LATER.isoformat())
    assert flow.run(store=store, conversation_id="c1", message="two", now=LATER).output == printed["output"] == output
    assert len(store.runs()) == 2 * run_count


def test_the_loop_runs_while_a_commit_waits(store: flowc.Store) -> None:
    """The lock is released by the loop itself, so the run succeeds only if it blocks neither the loop nor the GIL."""

    async def main() -> flowc.Outcome:
        with write_lock(store):
            task = asyncio.create_task(HELLO.run_async(store=store))
            await asyncio.sleep(0.1)
            assert not task.done()
        return await task

    HELLO.run(store=store)
    assert asyncio.run(main()).status == "waiting"


def test_many_tasks_share_a_store(store: flowc.Store) -> None:
    async def echo(n: str) -> str:
        await asyncio.sleep(0)
        return n

    async def one(name: str) -> object:
        return (await (await ASK.run_async(store=store, tools={"f": echo})).resume_async(name)).result

    async def main() -> list[object]:
        return await asyncio.gather(*map(one, "abcdefgh"))

    assert (asyncio.run(main()), statuses(store)) == (list("abcdefgh"), ["done"] * 8)


def test_a_cancelled_task_releases_its_run(store: flowc.Store) -> None:
    async def main() -> None:
        async def cancel(**_: object) -> None:
            task.cancel()
            await asyncio.Event().wait()

        task = asyncio.create_task(CALL.run_async(store=store, run_id="r1", tools={"f": cancel}))
        with pytest.raises(asyncio.CancelledError):
            await task
        assert store.load("r1", tools={"f": lambda **_: "again"}).resume().result == "again"

    asyncio.run(main())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_resumes_its_parents_outcome(store: flowc.Store) -> None:
    waiting = TWO_QUESTIONS.run(store=store)
    assert in_child(lambda: waiting.resume("one").status == "waiting")
    assert pickle.loads(pickle.dumps(store)).load(waiting.run_id).resume("two").result == "two"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_during_a_call_is_refused_that_store(store: flowc.Store, tmp_path: Path) -> None:
    def use_stores() -> bool:
        with pytest.raises(flowc.StoreError, match="forked"):
            store.runs()
        return HELLO.run(store=flowc.Store(tmp_path / "other.db")).status == "waiting"

    assert CALL.run(store=store, tools={"f": lambda **_: in_child(use_stores)}).result is True


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_a_tool_has_forked_does_not_keep_the_lock(store: flowc.Store) -> None:
    read_end, write_end = os.pipe()
    children = []

    def start_worker() -> None:
        if (child := os.fork()) == 0:
            os.close(write_end)
            os._exit(len(os.read(read_end, 1)))
        children.append(child)

    flow = program("a: {type: tool, name: f, next: b}", "b: {type: ask, prompt: Well, next: done}")
    try:
        assert flow.run(store=store, tools={"f": start_worker}).resume("yes").result == "yes"
    finally:
        os.close(write_end)
        os.close(read_end)
        os.waitpid(children[0], 0)


def test_an_unusable_store_raises_before_any_call(store: flowc.Store) -> None:
    Path(store.path).write_text("not a database, and long enough for SQLite to say so" * 9)
    with pytest.raises(flowc.StoreError, match="not a flowc store"):
        CALL.run(store=store, tools={"f": interrupt})
    with pytest.raises(flowc.StoreError, match="not a flowc store"):
        asyncio.run(CALL.run_async(store=store, conversation_id="c1"))


def test_a_run_id_is_used_once(store: flowc.Store) -> None:
    HELLO.run(store=store, run_id="r1")
    with pytest.raises(flowc.ConflictError, match="already a run"):
        CALL.run(store=store, run_id="r1", tools={"f": interrupt})


def test_a_wrong_argument_is_named(store: flowc.Store) -> None:
    waiting = ASK.run(store=store)
    cases: list[tuple[Callable[..., object], dict[str, Any], type[Exception], str]] = [
        (ASK.run, {"store": "runs.db"}, TypeError, "must be a flowc.Store"),
        (ASK.run, {"conversation_id": "c1"}, TypeError, "needs store="),
        (ASK.run, {"store": store, "conversation_id": 1}, TypeError, "must be a str"),
        (ASK.run, {"store": store, "conversation_id": ""}, ValueError, "empty"),
        (ASK.run, {"store": store, "conversation_id": "c1", "conversation": {}}, TypeError, "conversation= cannot"),
        (ASK.run, {"store": store, "entry": "t"}, ValueError, "the entries are"),
        (ASK.run, {"store": store, "vars": {"x": 1}}, ValueError, "no flow declares"),
        (ASK.run, {"store": store, "tools": len}, TypeError, "tools must be a list"),
        (ASK.restore, {"snapshot": waiting.snapshot(), "store": store}, TypeError, "only when a run starts"),
        (store.load, {"run_id": waiting.run_id, "message": "Hi"}, TypeError, "fixed when a run starts"),
        (store.load, {"run_id": waiting.run_id, "mocks": {"z": {"result": 1}}}, ValueError, "names no node"),
        (flowc.Store, {"path": ""}, ValueError, "empty"),
    ]
    for function, options, error, words in cases:
        with pytest.raises(error, match=words):
            function(**options)
    assert statuses(store) == ["waiting"]


@pytest.mark.parametrize("is_stored", [False, True])
def test_attachments_go_with_a_message_and_with_an_answer(tmp_path: Path, is_stored: bool) -> None:
    flows = program("a: {type: ask, prompt: More, data: '{ sys.files }', next: b}", "b: {type: end, return: '{ sys.files }'}")
    (tmp_path / "bill").write_bytes(b"%PDF-1.7")
    bill: flowc.File = {"name": "bill", "mediaType": "application/pdf", "data": "JVBERi0xLjc="}
    note: flowc.File = {"name": "note.txt", "mediaType": "text/plain", "data": "SGk="}
    store = flowc.Store(tmp_path / "runs.db") if is_stored else None

    waiting = flows.run(attachments=[tmp_path / "bill", note], store=store)
    assert waiting.pending[0]["data"] == [bill, note]
    with pytest.raises(FileNotFoundError):
        waiting.resume("Here", attachments=[tmp_path / "nothing"])
    with pytest.raises(ValueError, match="is not base64"):
        waiting.resume("Here", attachments=[{"name": "a", "mediaType": "image/png", "data": "?"}])
    assert waiting.resume(attachments=str(tmp_path / "bill")).result == [bill]
    if store:
        flows.run(message="Hi", store=store, conversation_id="c")
        assert flows.run(attachments=[note], store=store, conversation_id="c").result == [note]
